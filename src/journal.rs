//! Writes that one rank alone knows of: filtered, variable-length or compact data written independently, and data
//! for storage that is not allocated. They wait here, as parcels, for the file's next agreement.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use smallvec::SmallVec;

use crate::error::{Error, Result, resize};
use crate::format::Addr;
use crate::selection::{Coords, Grid};
use crate::storage::collect_errors;
use crate::transfer::plan::Summary;
use crate::transfer::{Ship, Supply, parcel};

/// Past this, the log moves to a private temporary file.
const IN_MEMORY: usize = 16 << 20;

/// What a slot costs beyond its bytes.
const SLOT_WEIGHT: u64 = 128;

/// Where some bytes are in the [`Log`].
#[derive(Clone, Copy)]
pub struct Slot {
    offset: u64,
    len: u64,
}

#[derive(Default)]
pub struct Log {
    spill: Option<File>,
    spilled: u64,
    recent: Vec<u8>,
    slots: u64,
}

impl Log {
    pub fn append(&mut self, bytes: &[u8]) -> Result<Slot> {
        if self.recent.len() + bytes.len() > IN_MEMORY && !self.recent.is_empty() {
            let spill =
                self.spill.take().map_or_else(tempfile::tempfile, Ok).map_err(|cause| failed("create", 0, cause))?;
            let spill = self.spill.insert(spill);
            // On NFS a full quota shows only later, and what was lost would read back as zeros.
            spill
                .write_all_at(&self.recent, self.spilled)
                .and_then(|()| collect_errors(spill))
                .map_err(|cause| failed("write", self.spilled, cause))?;
            self.spilled += self.recent.len() as u64;
            self.recent.clear();
        }
        let slot = Slot { offset: self.spilled + self.recent.len() as u64, len: bytes.len() as u64 };
        self.recent.extend_from_slice(bytes);
        self.slots += 1;
        Ok(slot)
    }

    /// Appends the slot's bytes to `out`.
    pub fn fetch(&self, slot: Slot, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        resize(out, start as u64 + slot.len)?;
        match self.spill.as_ref().filter(|_| slot.offset < self.spilled) {
            Some(spill) => spill
                .read_exact_at(&mut out[start..], slot.offset)
                .map_err(|cause| failed("read", slot.offset, cause))?,
            None => {
                out[start..].copy_from_slice(&self.recent[(slot.offset - self.spilled) as usize..][..slot.len as usize])
            }
        }
        Ok(())
    }
}

fn failed(operation: &'static str, offset: u64, cause: std::io::Error) -> Error {
    Error::Io { operation, offset, path: format!("a journal in {}", std::env::temp_dir().display()), cause }
}

/// A chunk, or for unchunked data a slice of its one chunk: the chunk's coordinates and the slice's first element.
type Cell = (Coords, u64);

/// The writes to one dataset.
#[derive(Default)]
pub struct Pending {
    /// Oldest first in each cell. A parcel's origin counts from its cell.
    cells: BTreeMap<Cell, SmallVec<[Slot; 1]>>,
    pub summary: Summary,
}

#[derive(Default)]
pub struct Journal {
    pub log: Log,
    pub datasets: BTreeMap<Addr, Pending>,
    /// The variable-length data that parcels lead to.
    pub blobs: Vec<Slot>,
    time: u64,
}

impl Journal {
    /// The wall clock in nanoseconds, always advancing. It alone can tell which of two ranks wrote last.
    pub fn now(&mut self) -> u64 {
        self.time = (self.time + 1).max(std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64));
        self.time
    }

    /// About the bytes that a replay would free.
    pub fn weight(&self) -> u64 {
        self.log.spilled + self.log.recent.len() as u64 + self.log.slots * SLOT_WEIGHT
    }
}

/// The parcels of one write, which join the dataset's only once all have been made.
pub struct Draft(Vec<(Cell, Slot)>);

impl Draft {
    /// Takes what `supply` has for the `wanted` chunks, cut into cells of `unit` positions. `keep` stores a parcel.
    pub fn new(
        supply: &mut dyn Supply,
        grid: &Grid,
        unit: u64,
        time: u64,
        wanted: impl Fn(u64) -> bool,
        mut keep: impl FnMut(&[u8]) -> Result<Slot>,
    ) -> Result<Self> {
        let (mut parcels, mut parcel, mut from, chunk) = (Vec::new(), Vec::new(), 0, grid.chunk_elements());
        while let Some(start) = supply.next(from).map(|position| position / unit * unit) {
            from = start.saturating_add(unit);
            if !wanted(start / chunk) {
                continue;
            }
            supply.pack(start..from, &mut parcel, &mut |parcel| {
                let origin = parcel::origin(parcel);
                parcel::set_origin(parcel, origin - start);
                parcel::set_time(parcel, time);
                parcels.push(((grid.region.coords(start / chunk), start % chunk), keep(parcel)?));
                Ok(())
            })?;
        }
        Ok(Self(parcels))
    }
}

impl Pending {
    pub fn add(&mut self, draft: Draft, summary: Summary) {
        self.summary = Summary { ranks: 1, fingerprint: None, ..std::mem::take(&mut self.summary).merge(summary) };
        draft.0.into_iter().for_each(|(cell, slot)| self.cells.entry(cell).or_default().push(slot));
    }

    pub fn slots(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.cells.values_mut().flatten()
    }

    /// The writes that lie in a grid and meet `span`, in its positions. Windows must be made of whole cells.
    pub fn view<'a>(&'a self, log: &'a Log, grid: &Grid, unit: u64, span: Range<u64>) -> Replay<'a> {
        let chunk = grid.chunk_elements();
        let cell = |position: u64| (grid.region.coords(position / chunk), position % chunk / unit * unit);
        let cells = self.cells.range(cell(span.start)..=cell(span.end - 1));
        let cells = cells.filter_map(|((coords, slice), slots)| {
            Some((grid.region.number(coords)? * chunk + slice, slots.as_slice()))
        });
        Replay { log, cells: cells.collect() }
    }
}

pub struct Replay<'a> {
    log: &'a Log,
    cells: Vec<(u64, &'a [Slot])>,
}

impl Replay<'_> {
    fn from(&self, position: u64) -> &[(u64, &[Slot])] {
        &self.cells[self.cells.partition_point(|(start, _)| *start < position)..]
    }
}

impl Supply for Replay<'_> {
    fn next(&self, position: u64) -> Option<u64> {
        self.from(position).first().map(|(start, _)| *start)
    }

    fn pack(&mut self, range: Range<u64>, parcel: &mut Vec<u8>, ship: Ship<'_>) -> Result<()> {
        for (start, slots) in self.from(range.start).iter().take_while(|(start, _)| *start < range.end) {
            for slot in *slots {
                parcel.clear();
                self.log.fetch(*slot, parcel)?;
                let origin = parcel::origin(parcel);
                parcel::set_origin(parcel, start + origin);
                ship(parcel)?;
            }
        }
        Ok(())
    }

    fn is_ordered(&self) -> bool {
        true
    }
}
