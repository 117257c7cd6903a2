//! An open dataset, and what it tells of itself.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use h5keel_common::report::Meter;
use h5keel_format::UNDEFINED;
use h5keel_format::filter::Filter;
use h5keel_format::message::Layout;
use h5keel_format::selection::Coords;

use super::extent::set_extent;
use crate::data::write_back_shelf;
use crate::error::{Error, Result};
use crate::file::{Alone, Structural};
use crate::header::Description;
use crate::objects::Node;
use crate::target::Target;
use crate::transfer::Run;
use crate::transfer::plan::Summary;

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

    pub fn meter(&self) -> &Meter {
        &self.node.file.team.meter
    }

    /// # Structural
    /// Growing sends nothing, unless there is a fill value to write or it is the first of a dataset from before the open.
    pub fn set_extent(&self, dims: &[u64]) -> Result<()> {
        set_extent(Structural::begin(&self.node.file)?, self.node.addr, dims)
    }

    /// Says where external files with relative names are. As in stock HDF5, it holds for every opening of the dataset.
    pub fn set_external_directory(&self, directory: PathBuf) {
        self.node.file.local.external_directories.borrow_mut().insert(self.node.addr, directory);
    }

    /// The allocated chunks among `numbers` of [`Description::whole_region`]. Unchunked storage is one chunk.
    /// In a parallel file, chunks that are still in a journal are not among them.
    pub fn chunks(&self, numbers: Range<u64>) -> Result<Vec<Run>> {
        self.store_writes()?;
        let target = self.target()?;
        target.directory(&target.description.grid_of_all().region).find(numbers)
    }

    /// The bytes that the raw data takes in the file.
    pub fn storage_size(&self) -> Result<u64> {
        let runs = self.chunks(0..u64::MAX)?;
        Ok(runs.iter().fold(0, |sum: u64, run| sum.saturating_add(run.count.saturating_mul(run.size))))
    }

    /// Where in the file contiguous data starts, if it has a place. What has been written to it is there then.
    pub fn offset(&self) -> Result<Option<u64>> {
        self.store_writes()?;
        let target = self.target()?;
        target.store_if_held()?;
        target.file.local.has_told_offset.set(true);
        Ok(match target.description.layout {
            Layout::Contiguous { addr, .. } if addr != UNDEFINED => {
                Some(addr.saturating_add(target.file.superblock().base))
            }
            _ => None,
        })
    }

    /// Fails if any rank's journal has writes to this dataset, since its chunks cannot then all be listed.
    pub fn check_all_placed(&self) -> Result<()> {
        self.store_writes()?;
        let target = self.target()?;
        let is_placed = !target.has_no_place() && !target.may_have_holes();
        if is_placed || self.journaled_chunks()?.is_empty() { Ok(()) } else { Err(Error::ChunkPending) }
    }

    /// The numbers of the chunks to which any rank's journal has writes.
    pub(crate) fn journaled_chunks(&self) -> Result<BTreeSet<u64>> {
        self.store_writes()?;
        let target = self.target()?;
        if target.description.is_empty() {
            return Ok(BTreeSet::new());
        }
        let dims = target.description.extent.dims();
        let bounds = Some((Coords::from_elem(0, dims.len()), dims.iter().map(|dim| dim - 1).collect()));
        target.hear_of_peers(&Summary { bounds, ..Summary::default() })?;
        let whole = target.description.grid_of_all().region;
        Ok(target.file.local.journal.borrow().written(target.addr, &whole))
    }

    /// Puts a serial file's waiting writes to this dataset in the file. A parallel file's must wait.
    pub fn store_writes(&self) -> Result<()> {
        let (file, addr) = (&*self.node.file, self.node.addr);
        let Some(alone) = Alone::of(file).filter(|_| file.local.has_waiting_writes_to(addr)) else { return Ok(()) };
        if file.local.journal.borrow().datasets.contains_key(&addr) || self.target()?.needs_journal() {
            return file.replay_if_serial();
        }
        let _busy = file.occupy()?;
        file.local.chunks.lend(addr).map_or(Ok(()), |mut shelf| write_back_shelf(alone, addr, &mut shelf))
    }

    /// [`Dataset::store_writes`], for a dataset that is being closed. The program may open it again, so writes that are
    /// costly to store wait on, if that cannot change their outcome and they take up little of the cache.
    pub fn store_before_closing(&self) -> Result<()> {
        let file = &self.node.file;
        let local = &file.local;
        if !local.has_waiting_writes_to(self.node.addr) || local.is_busy.get() || file.check_writable().is_err() {
            return Ok(());
        }
        let target = self.target()?;
        let is_costly = target.description.is_filtered() || target.needs_journal();
        if is_costly && target.description.pipeline.0.iter().all(Filter::is_lossless) && !local.chunks.is_crowded() {
            Ok(())
        } else {
            self.store_writes()
        }
    }

    pub(crate) fn target(&self) -> Result<Target<'_>> {
        Target::private(&self.node.file, self.node.addr)
    }
}
