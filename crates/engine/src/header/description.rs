//! What a dataset's header says, and what follows from it alone.

use std::ops::Range;

use h5keel_format::datatype::{Datatype, Sign};
use h5keel_format::filter::Pipeline;
use h5keel_format::message::{
    AllocationTime, Chunked, ExternalFile, Fill, FillTime, FillValue, LARGEST_CHUNK, Layout, Message, Shared,
    decode_pipeline, flag, kind,
};
use h5keel_format::selection::{Coords, Grid, Region};
use h5keel_format::{Addr, Damage, Encoder, Extent, FormatError, UNDEFINED, Widths};

use super::sharing::SharedMessages;
use super::types::Types;
use crate::error::{Error, Result};
use crate::index::Placed;
use crate::transfer::Geometry;

/// The most chunks in a dataset, and the most elements in the chunks that one transfer spans.
const MOST_POSITIONS: u64 = 1 << 62;

/// The journal cuts unchunked data into slices of this many bytes.
const SLICE: u64 = 32 << 10;

#[derive(Clone, Debug)]
pub struct Description {
    /// In file form.
    pub datatype: Datatype,
    /// The named datatype that it uses.
    pub committed: Option<Addr>,
    pub extent: Extent,
    pub fill: Fill,
    pub pipeline: Pipeline,
    pub layout: Layout,
    pub external: Vec<ExternalFile>,
    /// Of each mapping's source, for a virtual dataset that this program has created. The file has no place for them.
    pub source_extents: Vec<Extent>,
}

impl Description {
    /// The kinds of message that every dataset has, in stock's order. A new one's are made only when it is saved.
    pub const ESSENTIAL: [u16; 4] = [kind::DATASPACE, kind::DATATYPE, kind::FILL, kind::LAYOUT];

    pub fn read(sharing: SharedMessages<'_>, messages: &[Message]) -> Result<Self> {
        let widths = sharing.source.widths();
        let find = |kind| {
            messages.iter().find(|message| message.kind == kind).map(|message| sharing.body(message)).transpose()
        };
        let need = |kind, what| {
            find(kind)?.ok_or_else(|| Error::from(FormatError::damaged("dataset", UNDEFINED, Damage::Missing(what))))
        };
        let (datatype, committed) = need(kind::DATATYPE, "datatype")?;
        let layout = Layout::decode(&need(kind::LAYOUT, "layout")?.0, widths)?;
        let mut fill = match find(kind::FILL)? {
            Some((body, _)) => Fill::decode(&body)?,
            None => Fill {
                allocation: match layout {
                    Layout::Compact(_) => AllocationTime::Early,
                    Layout::Contiguous { .. } => AllocationTime::Late,
                    _ => AllocationTime::Incremental,
                },
                time: FillTime::IfSet,
                value: find(kind::OLD_FILL)?
                    .map_or(Ok(FillValue::Undefined), |(body, _)| FillValue::decode_old(&body))?,
            },
        };
        if matches!(&fill.value, FillValue::Set(bytes) if bytes.is_empty()) {
            fill.value = FillValue::Default;
        }
        let description = Self {
            datatype: sharing.datatype(&datatype)?,
            committed,
            extent: Extent::decode(&need(kind::DATASPACE, "dataspace")?.0, widths)?,
            fill,
            pipeline: find(kind::PIPELINE)?.map_or(Ok(Pipeline::default()), |(body, _)| decode_pipeline(&body))?,
            layout,
            external: find(kind::EXTERNAL_FILES)?
                .map_or(Ok(Vec::new()), |(body, _)| ExternalFile::read_list(sharing.source, &body))?,
            source_extents: Vec::new(),
        };
        description.check_consistent()?;
        Ok(description)
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self.layout, Layout::Virtual(_))
    }

    /// The first `len` bytes of a file, as if they were a dataset.
    pub(crate) fn of_bytes(len: u64) -> Self {
        Self {
            datatype: Datatype::native_integer(1, Sign::Unsigned),
            committed: None,
            extent: Extent::fixed(&[len]),
            fill: Fill { allocation: AllocationTime::Early, time: FillTime::IfSet, value: FillValue::Default },
            pipeline: Pipeline::default(),
            layout: Layout::Contiguous { addr: 0, len },
            external: Vec::new(),
            source_extents: Default::default(),
        }
    }

    /// What the transfer layer relies on.
    fn check_consistent(&self) -> Result<()> {
        let size = self.datatype.size() as u64;
        let fault = match &self.layout {
            _ if matches!(&self.fill.value, FillValue::Set(bytes) if bytes.len() as u64 != size) => {
                "a fill value of another size than its type"
            }
            Layout::Chunked(chunked) if chunked.dims.len() != self.extent.rank() => {
                "chunks of another rank than its extent"
            }
            Layout::Chunked(chunked) if chunked.element_size != size => "chunks of another type than its own",
            Layout::Compact(bytes) if (bytes.len() as u64) < self.len()? => "less compact data than its extent",
            _ => return self.check_size(&self.extent),
        };
        Err(FormatError::damaged("dataset", UNDEFINED, Damage::Holds(fault)).into())
    }

    /// Fails if the dataset would be too large with this `extent`.
    pub fn check_size(&self, extent: &Extent) -> Result<()> {
        match self.chunked().map(|chunked| Region::covering(extent.dims(), &chunked.dims).count()) {
            Some(count) if count > MOST_POSITIONS => {
                Err(Error::Limit { what: "the count of chunks", value: count.into(), limit: MOST_POSITIONS })
            }
            Some(_) => Ok(()),
            None => self.len_of(extent).map(drop),
        }
    }

    /// Fails for chunks that the index which we write cannot hold. Only HDF5 2.0 and later store such.
    pub fn check_indexable(&self) -> Result<()> {
        let len = self.chunked().map_or(0, Chunked::chunk_len);
        Ok(FormatError::check_limit("the size of a chunk that is added, moved or dropped", len, LARGEST_CHUNK)?)
    }

    /// Writes the body of one of the [`Self::ESSENTIAL`] messages, and returns its flags.
    pub fn encode(&self, kind: u16, types: &Types, e: &mut Encoder<'_>) -> Result<u8> {
        match (kind, self.committed) {
            (kind::DATASPACE, _) => self.extent.encode(e),
            (kind::DATATYPE, Some(addr)) => Shared::Committed(addr).encode(e),
            (kind::DATATYPE, None) => _ = e.bytes(&types.encode(&self.datatype, e.widths())),
            (kind::FILL, _) => self.fill.encode(e),
            _ => self.layout.encode(e)?,
        }
        Ok(match kind {
            kind::DATATYPE if self.committed.is_some() => flag::CONSTANT | flag::SHARED,
            kind::DATATYPE | kind::FILL => flag::CONSTANT,
            _ => 0,
        })
    }

    /// One of the [`Self::ESSENTIAL`] messages.
    pub fn message(&self, kind: u16, types: &Types, widths: Widths) -> Result<Message> {
        let mut flags = Ok(0);
        let body = Encoder::collect(widths, |e| flags = self.encode(kind, types, e));
        Ok(Message::new(kind, flags?, body))
    }

    /// The bytes of all elements.
    pub fn len(&self) -> Result<u64> {
        self.len_of(&self.extent)
    }

    /// [`Description::len`], with another extent.
    pub fn len_of(&self, extent: &Extent) -> Result<u64> {
        let value = u128::from(extent.elements().unwrap_or(u64::MAX)) * self.datatype.size() as u128;
        let limit = i64::MAX as u64;
        u64::try_from(value).ok().filter(|len| *len <= limit).ok_or(Error::Limit {
            what: "the size of a dataset",
            value,
            limit,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.extent.elements() == Some(0)
    }

    pub fn chunked(&self) -> Option<&Chunked> {
        if let Layout::Chunked(chunked) = &self.layout { Some(chunked) } else { None }
    }

    pub fn can_change_extent(&self) -> bool {
        matches!(self.layout, Layout::Chunked(_) | Layout::Virtual(_)) || !self.external.is_empty()
    }

    pub fn is_filtered(&self) -> bool {
        !self.pipeline.is_empty() && self.chunked().is_some()
    }

    /// All the chunks of a chunked dataset.
    pub fn whole_region(&self) -> Option<Region> {
        Some(Region::covering(self.extent.dims(), &self.chunked()?.dims))
    }

    /// What unwritten elements read as. Empty means zeros.
    pub fn fill_element(&self) -> &[u8] {
        match &self.fill.value {
            FillValue::Set(bytes) if self.fill.time != FillTime::Never && bytes.iter().any(|byte| *byte != 0) => bytes,
            _ => &[],
        }
    }

    /// The shape of a chunk. Unchunked data is one chunk.
    pub fn chunk(&self) -> &[u64] {
        self.chunked().map_or(self.extent.dims(), |chunked| &chunked.dims)
    }

    /// The corner of the chunk at `coords`, and how far it reaches inside the extent.
    pub fn box_of_chunk(&self, coords: &[u64]) -> (Coords, Coords) {
        let corner: Coords = coords.iter().zip(self.chunk()).map(|(index, along)| index * along).collect();
        let inside = self.chunk().iter().zip(&corner).zip(self.extent.dims());
        let inside = inside.map(|((along, corner), dim)| *along.min(&(dim - corner))).collect();
        (corner, inside)
    }

    pub fn geometry(&self) -> Geometry {
        let chunk = self.chunk().iter().fold(1, |elements: u64, along| elements.saturating_mul(*along));
        Geometry { element: self.datatype.size(), chunk: chunk.max(1), filtered: self.is_filtered() }
    }

    /// The positions in one cell of the journal.
    pub fn cell(&self) -> u64 {
        let geometry = self.geometry();
        if self.chunked().is_some() { geometry.chunk } else { geometry.elements(SLICE).min(geometry.chunk) }
    }

    pub fn grid_of_all(&self) -> Grid {
        let one = || Region {
            origin: Coords::from_elem(0, self.extent.rank()),
            shape: Coords::from_elem(1, self.extent.rank()),
        };
        Grid { chunk: self.chunk().into(), region: self.whole_region().unwrap_or_else(one) }
    }

    /// The grid of the chunks that a box of elements touches, and the positions between the box's corners.
    pub fn grid(&self, (low, high): &(Coords, Coords)) -> Result<(Grid, Range<u64>)> {
        let grid = Grid { chunk: Coords::from_slice(self.chunk()), region: Region::around(low, high, self.chunk()) };
        let value = u128::from(grid.region.count()) * u128::from(self.geometry().chunk);
        if value > MOST_POSITIONS.into() {
            return Err(Error::Limit {
                what: "the count of elements in the box around a selection",
                value,
                limit: MOST_POSITIONS,
            });
        }
        let span = grid.position(low)..grid.position(high) + 1;
        Ok((grid, span))
    }

    pub fn nothing_placed(&self) -> Placed {
        let chunked = self.chunked().expect("only chunks are placed");
        Placed::new(
            (!self.is_filtered()).then(|| chunked.chunk_len()),
            self.grid_of_all().region,
            chunked.addr != UNDEFINED,
        )
    }
}
