//! Datasets: creating and reshaping them, and choosing how a transfer reaches their storage.

mod allocate;
mod create;
mod description;
mod edges;
mod extent;
mod external;
mod lookup;
mod mapped;
mod metered;
mod pending;
mod pieces;
mod read;
mod replay;
mod request;
mod stored;
mod watch;
mod write;

use std::cell::RefMut;
use std::rc::Rc;

pub use description::Description;
pub(super) use external::Unsynced;
use h5keel_format::filter::{Codec, Filter};
use h5keel_format::message::Layout;
use h5keel_format::selection::Region;
use h5keel_format::{Addr, UNDEFINED};
use h5keel_io::{Memory, Mode, Opening};
pub(super) use lookup::Shard;
pub use mapped::{Remainder, Survey, decode as decode_mappings};
pub use request::Request;
pub use stored::StoredChunk;

use super::{File, Node};
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::index::Placed;
use crate::transfer::{Chunks, Directory, Run};

#[derive(Clone)]
pub struct Dataset {
    pub node: Node,
}

impl Dataset {
    pub fn open(node: Node) -> Result<Self> {
        node.object()?.description()?;
        Ok(Self { node })
    }

    /// As it is now. Do not hold it across a change.
    pub fn description(&self) -> Result<Rc<Description>> {
        Ok(self.target()?.description)
    }

    /// The allocated chunks among `numbers` of [`Description::whole_region`]. Unchunked storage is one chunk.
    /// In a parallel file, chunks that are still in a journal are not among them.
    pub fn chunks(&self, numbers: std::ops::Range<u64>) -> Result<Vec<Run>> {
        self.node.file.settle()?;
        let target = self.target()?;
        target.directory(&target.description.grid_of_all().region).find(numbers)
    }

    /// The bytes that the raw data takes in the file.
    pub fn storage_size(&self) -> Result<u64> {
        Ok(self
            .chunks(0..u64::MAX)?
            .iter()
            .fold(0, |sum: u64, run| sum.saturating_add(run.count.saturating_mul(run.size))))
    }

    /// For a dataset that is being closed. If a filter may refuse a serial file's journaled writes, it does so now.
    pub fn settle_if_fallible(&self) -> Result<()> {
        let file = &self.node.file;
        if file.is_closed() || file.busy.get() || !file.journal.borrow().datasets.contains_key(&self.node.addr) {
            return Ok(());
        }
        let is_sure = |filter: &Filter| filter.is_optional() || filter.is_lossless();
        if self.description()?.pipeline.0.iter().all(is_sure) { Ok(()) } else { file.settle() }
    }

    fn target(&self) -> Result<Target<'_>> {
        Target::private(&self.node.file, self.node.addr)
    }
}

/// A dataset during one call.
#[derive(Clone)]
struct Target<'a> {
    file: &'a File,
    addr: Addr,
    description: Rc<Description>,
}

impl<'a> Target<'a> {
    fn private(file: &'a File, addr: Addr) -> Result<Self> {
        Ok(Self { file, addr, description: file.object(addr)?.description()?.clone() })
    }

    /// # Structural
    fn shared(file: &'a File, addr: Addr) -> Result<Self> {
        Ok(Self { file, addr, description: file.shared_object(addr)?.description()?.clone() })
    }

    /// # Structural
    fn describe(&mut self, change: impl FnOnce(&mut Description)) -> Result<()> {
        let mut object = self.file.edit(self.addr)?;
        object.describe(self.file.widths(), change)?;
        self.description = object.description()?.clone();
        Ok(())
    }

    fn placed(&self) -> Option<Rc<Placed>> {
        self.file.state.borrow().placed.get(&self.addr).cloned()
    }

    /// # Structural
    /// Changes the record of a chunked dataset's chunks. The next commit brings its index up to date.
    fn place<T>(&self, change: impl FnOnce(&mut Placed) -> T) -> Result<T> {
        drop(self.file.edit(self.addr)?);
        self.file.state.borrow_mut().next_serial();
        let (mut weight, mut placed) = RefMut::map_split(self.file.state.borrow_mut(), |state| {
            let placed = state.placed.entry(self.addr).or_insert_with(|| Rc::new(self.description.nothing_placed()));
            (&mut state.weight, Rc::make_mut(placed))
        });
        let (before, value) = (placed.weight(), change(&mut placed));
        *weight = (*weight + placed.weight()).saturating_sub(before);
        Ok(value)
    }

    fn codec(&self) -> Option<Codec> {
        self.description.is_filtered().then(|| Codec::new(&self.description.pipeline, &self.file.filters))
    }

    /// [`Target::codec`], if the chunks that it makes can be stored.
    fn writing_codec(&self) -> Result<Option<Codec>> {
        let Some(codec) = self.codec() else { return Ok(None) };
        codec.check_writable()?;
        self.description.check_indexable().map(|()| Some(codec))
    }

    /// Where the raw data is, if that is not among the file's addresses.
    fn medium(&self, writing: bool) -> Result<Option<Disk>> {
        match &self.description.layout {
            Layout::Compact(bytes) => {
                let opening = Opening::plain(Mode::Read);
                Disk::open(Rc::new(Memory::from(bytes.clone())), self.file.name.clone(), opening).map(Some)
            }
            Layout::Virtual(_) => Err(Error::Invalid("a virtual dataset has no data but that of its sources")),
            _ if !self.description.external.is_empty() => self.external_medium(writing).map(Some),
            &Layout::Contiguous { addr, .. } if addr != UNDEFINED => {
                self.file.check_inside("contiguous data", addr, self.description.len()?).map(|()| None)
            }
            _ => Ok(None),
        }
    }

    /// Runs `job` with access to the storage. `medium` is what [`Target::medium`] gave, and `directory` counts in `region`.
    fn with_chunks<T>(
        &self,
        medium: Option<&Disk>,
        (directory, region): (&dyn Directory, &Region),
        verify: bool,
        job: impl FnOnce(&mut Chunks<'_>) -> T,
    ) -> T {
        let (disk, mut codec) = (self.file.metadata.disk.borrow(), self.codec());
        job(&mut Chunks {
            disk: medium.unwrap_or(&disk),
            geometry: self.description.geometry(),
            directory,
            fill: self.description.fill_element(),
            codec: codec.as_mut(),
            verify,
            cache: &self.file.chunk_cache,
            dataset: self.addr,
            witness: self.file.metadata.is_watched().then_some(&watch::Present { target: self, region }),
            scratch: Vec::new(),
        })
    }
}
