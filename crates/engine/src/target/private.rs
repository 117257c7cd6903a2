//! A dataset as one rank knows it, and the way to its raw data.

use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use h5keel_format::filter::Codec;
use h5keel_format::message::{AllocationTime, Layout};
use h5keel_format::{Addr, Extent, UNDEFINED};
use h5keel_io::{Memory, Mode};
use rustc_hash::FxBuildHasher;

use super::external;
use crate::causes::Misuse;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::file::{File, Subject, heap_object, store_held_alone};
use crate::header::{Description, decode_mappings};
use crate::index::Placed;
use crate::properties::{Driver, Holding, Manner, TransferReport, VirtualMapping};
use crate::transfer::Flow;
use crate::transfer::direct::Walk;

/// A dataset during one call. This rank may have read its header alone, so it cannot enter a collective step as it is.
#[derive(Clone)]
pub struct Target<'f> {
    pub(crate) file: &'f File,
    pub(crate) addr: Addr,
    pub(crate) description: Rc<Description>,
}

impl<'f> Target<'f> {
    pub fn private(file: &'f File, addr: Addr) -> Result<Self> {
        Ok(Self { file, addr, description: file.private_object(addr)?.description()?.clone() })
    }

    /// The chunks that this job has placed.
    pub(crate) fn placed(&self) -> Option<Rc<Placed>> {
        self.file.replica().placed.get(&self.addr).cloned()
    }

    pub(crate) fn codec(&self) -> Option<Codec> {
        self.description.is_filtered().then(|| Codec::new(&self.description.pipeline, &self.file.setup.filters))
    }

    /// [`Target::codec`], if the chunks that it makes can be stored.
    pub(crate) fn writing_codec(&self) -> Result<Option<Codec>> {
        let Some(codec) = self.codec() else { return Ok(None) };
        codec.check_writable()?;
        self.description.check_indexable().map(|()| Some(codec))
    }

    /// Where the raw data is, if that is not among the file's addresses.
    pub(crate) fn medium(&self, flow: Flow) -> Result<Option<Disk>> {
        self.store_if_held()?;
        match &self.description.layout {
            Layout::Compact(bytes) => {
                Disk::in_memory(Memory::from(bytes.clone()), &self.file.setup.name, Mode::Read).map(Some)
            }
            Layout::Virtual(_) => Err(Error::Invalid(Misuse::VirtualHasNoData)),
            _ if !self.description.external.is_empty() => {
                external::open(self.file, self.addr, &self.description.external, flow).map(Some)
            }
            &Layout::Contiguous { addr, .. } if addr != UNDEFINED => {
                self.file.check_inside("contiguous data", addr, self.description.len()?).map(|()| None)
            }
            _ => Ok(None),
        }
    }

    /// The address of a dataset whose elements lie in the file in one piece, as they are.
    pub(crate) fn plain_address(&self) -> Option<Addr> {
        let Layout::Contiguous { addr, .. } = self.description.layout else { return None };
        (addr != UNDEFINED && self.description.external.is_empty() && !self.needs_journal()).then_some(addr)
    }

    /// Comes before this rank goes to the dataset's place in the file.
    pub(crate) fn store_if_held(&self) -> Result<()> {
        if self.file.replica().held.has(self.addr) { store_held_alone(self.file) } else { Ok(()) }
    }

    pub(crate) fn is_unsaved(&self) -> bool {
        self.file.replica().is_unsaved(self.addr)
    }

    pub(crate) fn lacks_contiguous_storage(&self) -> bool {
        let description = &self.description;
        matches!(description.layout, Layout::Contiguous { addr: UNDEFINED, .. })
            && description.external.is_empty()
            && !description.is_empty()
    }

    /// Whether some unfiltered chunks may have no place in the file.
    pub(crate) fn may_have_holes(&self) -> bool {
        self.description.chunked().is_some()
            && !self.description.is_filtered()
            && !self.placed().is_some_and(|placed| placed.full)
    }

    /// The mappings of a virtual dataset. Any other has none.
    pub(crate) fn mappings(&self) -> Result<Vec<VirtualMapping>> {
        match self.description.layout {
            Layout::Virtual(id) if id.collection != UNDEFINED => {
                let mut list = Vec::new();
                heap_object(self.file, id, &mut list)?;
                decode_mappings(&list, self.file.widths(), &self.description.extent)
                    .map_err(|error| error.at(id.collection))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// What this rank tells the others of the dataset, so that they can find out whether all have read the same header.
    pub(crate) fn subject(&self) -> Subject {
        let place = match &self.description.layout {
            Layout::Chunked(chunked) => chunked.addr,
            Layout::Contiguous { addr, .. } => *addr,
            Layout::Compact(_) | Layout::Virtual(_) => 0,
        };
        Subject { addr: self.addr, version: FxBuildHasher.hash_one((place, &self.description.extent)) }
    }

    pub(crate) fn walk(&self, span: Range<u64>) -> Walk {
        Walk { span, round: self.file.setup.site.round() }
    }

    /// Whether it is chunked, and is sure to have no chunk.
    pub(crate) fn lacks_chunks(&self) -> bool {
        self.description.chunked().is_some_and(|chunked| chunked.addr == UNDEFINED)
            && self.placed().is_none_or(|placed| placed.is_void())
    }

    /// Whether the next write is to allocate every chunk.
    pub(crate) fn awaits_late_allocation(&self) -> bool {
        self.description.fill.allocation == AllocationTime::Late && !self.description.is_empty() && self.lacks_chunks()
    }

    /// What a transfer reports. It `is_busy` if it selects elements, or has allocated storage.
    pub(crate) fn report(&self, flow: Flow, manner: Manner, is_busy: bool) -> TransferReport {
        let holding = match self.description.layout {
            Layout::Chunked(_) if self.description.is_filtered() => Holding::FilteredChunks,
            Layout::Chunked(_) => Holding::Chunks,
            Layout::Contiguous { .. } => Holding::Contiguous,
            Layout::Compact(_) => Holding::Compact,
            Layout::Virtual(_) => Holding::Virtual,
        };
        let is_only_fill = || flow == Flow::Read && (self.lacks_chunks() || self.lacks_contiguous_storage());
        TransferReport {
            manner,
            holding,
            is_parallel: self.file.setup.access.driver == Driver::Mpi,
            is_null: self.description.extent == Extent::Null,
            has_moved_data: is_busy && holding != Holding::Compact && !is_only_fill(),
        }
    }
}
