//! The journaled writes that meet one transfer, in the order in which they count.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::selection::Grid;

use super::{Journal, Slot, Writer};
use crate::error::Result;
use crate::transfer::{Ship, Supply, parcel};

#[derive(Clone, Copy)]
struct Piece {
    /// The position at which its cell begins.
    pub start: u64,
    pub time: u64,
    pub writer: Writer,
    pub slot: Slot,
}

/// Changes a parcel on its way out of the journal.
pub type Adapt<'a> = &'a mut dyn FnMut(Writer, &mut Vec<u8>) -> Result<()>;

pub struct View<'a> {
    journal: &'a Journal,
    pieces: Vec<Piece>,
    pub adapt: Option<Adapt<'a>>,
}

impl Journal {
    /// The writes to `dataset` that lie in a grid and meet `span`, in its positions: this rank's, and those of the peers
    /// that it has learnt of. Windows must be made of whole cells, of `unit` positions each.
    pub fn view(&self, dataset: Addr, grid: &Grid, unit: u64, span: Range<u64>) -> View<'_> {
        let chunk = grid.chunk_elements();
        let mut pieces = Vec::new();
        let cell = |position: u64| (grid.region.coords(position / chunk), position % chunk / unit * unit);
        for (writer, cells) in self.cells_of(dataset) {
            for ((coords, slice), parcels) in cells.0.range(cell(span.start)..=cell(span.end - 1)) {
                let Some(start) = grid.region.number(coords).map(|number| number * chunk + slice) else { continue };
                pieces.extend(parcels.iter().map(|&(time, slot)| Piece { start, time, writer, slot }));
            }
        }
        pieces.sort_by_key(|piece| (piece.start, piece.time));
        View { journal: self, pieces, adapt: None }
    }
}

impl View<'_> {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// The parcel that counts last in the last cell.
    pub fn latest(&self) -> Result<Option<Vec<u8>>> {
        let Some(piece) = self.pieces.last() else { return Ok(None) };
        let mut parcel = Vec::new();
        self.journal.fetch(piece.writer, piece.slot, &mut parcel).map(|()| Some(parcel))
    }

    fn index_of(&self, position: u64) -> usize {
        self.pieces.partition_point(|piece| piece.start < position)
    }
}

impl Supply for View<'_> {
    fn next(&self, position: u64) -> Option<u64> {
        self.pieces.get(self.index_of(position)).map(|piece| piece.start)
    }

    fn pack(&mut self, range: Range<u64>, parcel: &mut Vec<u8>, ship: Ship<'_>) -> Result<()> {
        for piece in &self.pieces[self.index_of(range.start)..self.index_of(range.end)] {
            parcel.clear();
            self.journal.fetch(piece.writer, piece.slot, parcel)?;
            let origin = parcel::origin(parcel);
            parcel::set_origin(parcel, piece.start + origin);
            self.adapt.as_mut().map_or(Ok(()), |adapt| adapt(piece.writer, parcel))?;
            parcel::ship_in_parts(parcel, ship)?;
        }
        Ok(())
    }

    fn is_ordered(&self) -> bool {
        true
    }
}
