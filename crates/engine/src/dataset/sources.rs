//! Finding the sources of a virtual dataset, and the extent that they give it. Each rank does so alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_format::selection::Dataspace;
use h5keel_format::{Extent, FormatError};

use super::loan::Loan;
use super::mapped::{Mosaic, has_unlimited_mapping};
use super::opened::{DatasetHost, OpenDataset, SourceName};
use crate::causes::{Misuse, Named};
use crate::error::{Error, Result};
use crate::file::File;
use crate::objects::Scope;
use crate::open_files::{Keeper, Location, OpenFile, Rights, candidates};
use crate::properties::DatasetAccess;
use crate::properties::VirtualMapping;

/// How many virtual datasets may each be the source of the one before. Stock has no limit, and crashes on a loop.
const DEEPEST: u32 = 16;

/// How many times one source may lead on to virtual datasets, at any depth, in one transfer or look at its extent.
/// Mappings that overlap could otherwise multiply the work at each level.
const MOST_NESTED: u32 = 1 << 12;

/// How many sources of one dataset stay open.
const KEPT_OPEN: usize = 64;

/// How many parts of one write wait for their files. A selection of points has a part for each.
const MOST_DEFERRED: usize = 1 << 12;

/// The selections in one source and in memory.
type Part = [Dataspace; 2];

type Writer<'a, K> = &'a mut dyn FnMut(&OpenDataset<K>, Part) -> Result<(), <K as Keeper>::Error>;

/// The parts of one write whose files must be taken on loan, by file, each with the name of its dataset.
#[derive(Default)]
pub(super) struct Deferred {
    parts: BTreeMap<PathBuf, Vec<(Vec<u8>, Part)>>,
    count: usize,
}

impl<K: Keeper> OpenDataset<K> {
    /// Whether the extent follows the sources. It may do so from its maximum too.
    fn may_follow_sources(&self) -> Result<bool> {
        let follows = match self.sources.follows.get() {
            Some(known) => known,
            None => self.is_virtual()? && has_unlimited_mapping(&self.dataset)?,
        };
        self.sources.follows.set(Some(follows));
        Ok(follows)
    }

    /// Visits the program's other openings of this dataset. They all have one extent, as in stock HDF5.
    fn for_each_twin(&self, host: &dyn DatasetHost<K>, mut visit: impl FnMut(&Self)) {
        if self.sources.depth == 0 {
            host.for_each_dataset(&mut |other| {
                if !std::ptr::eq(self, other) && other.dataset.node.is(&self.dataset.node) {
                    visit(other);
                }
            });
        }
    }

    /// The extent that the program knows, and has sized its buffers for. Only its own calls change that.
    pub fn known_extent(&self, host: &dyn DatasetHost<K>) -> Result<Extent> {
        let mut known = None;
        if self.may_follow_sources()? {
            known = self.sources.reported.borrow().clone();
            if known.is_none() {
                self.for_each_twin(host, |twin| {
                    known = known.take().or_else(|| twin.sources.reported.borrow().clone());
                });
            }
        }
        known.map_or_else(|| Ok(self.dataset.description()?.extent.clone()), Ok)
    }

    /// Brings the extent of an unlimited virtual dataset up to date with its sources, and returns it.
    pub fn extent(&self, host: &dyn DatasetHost<K>) -> Result<Extent, K::Error> {
        if !self.may_follow_sources()? {
            return Ok(self.dataset.description()?.extent.clone());
        }
        let survey = self.survey_with(host, None)?;
        let extent = survey.extent.clone();
        self.sources.survey.replace(Some(survey));
        self.sources.reported.replace(Some(extent.clone()));
        self.for_each_twin(host, |twin| {
            twin.sources.survey.take();
            twin.sources.reported.replace(Some(extent.clone()));
        });
        // Stock stores the extent here, so a later program may read the whole without asking. One rank of many cannot
        // do that, and a program that has only read the file must not become its writer.
        let file = &self.dataset.node.file;
        if self.sources.depth == 0 && file.is_owner() && file.ranks() == 1 {
            let _ = self.dataset.set_extent(extent.dims());
        }
        Ok(extent)
    }

    /// # Structural
    pub fn set_extent(&self, host: &dyn DatasetHost<K>, dims: &[u64]) -> Result<()> {
        self.dataset.set_extent(dims)?;
        if self.is_virtual()? {
            self.sources.forget_extent();
            self.for_each_twin(host, |twin| twin.sources.forget_extent());
        }
        Ok(())
    }

    /// Selects all that a transfer of the whole dataset moves.
    pub fn whole(&self, host: &dyn DatasetHost<K>) -> Result<Dataspace, K::Error> {
        let description = self.dataset.description()?;
        if !description.is_virtual() {
            return Ok(Dataspace::new(description.extent.clone()));
        }
        drop(description);
        Ok(Dataspace::new(self.survey(host)?.extent.clone()))
    }

    /// What is mapped into the [known extent](Self::known_extent).
    fn survey(&self, host: &dyn DatasetHost<K>) -> Result<Rc<Mosaic>, K::Error> {
        if let Some(survey) = &*self.sources.survey.borrow() {
            return Ok(survey.clone());
        }
        let survey = self.survey_with(host, Some(self.known_extent(host)?))?;
        self.sources.survey.replace(Some(survey.clone()));
        Ok(survey)
    }

    /// [`Self::survey`], unless `wanted` reaches further in a dataspace that the dataset could have. The program may
    /// have kept that from an earlier opening.
    pub(super) fn survey_for(&self, host: &dyn DatasetHost<K>, wanted: &Dataspace) -> Result<Rc<Mosaic>, K::Error> {
        let survey = self.survey(host)?;
        let dims = wanted.dims();
        let max = survey.extent.max();
        let is_possible = dims.len() == max.len() && dims.iter().zip(max).all(|(dim, max)| dim <= max);
        if !is_possible || wanted.check_within(survey.extent.dims()).is_ok() {
            return Ok(survey);
        }
        self.survey_with(host, Some(Extent::Simple { dims: dims.into(), max: max.into() }))
    }

    fn survey_with(&self, host: &dyn DatasetHost<K>, extent: Option<Extent>) -> Result<Rc<Mosaic>, K::Error> {
        let probe =
            &mut |piece: &VirtualMapping| self.source(host, piece)?.map(|source| source.extent(host)).transpose();
        let survey = Mosaic::of::<K::Error>(&self.dataset, &self.access, extent, probe);
        self.drop_shared_sources();
        Ok(Rc::new(survey?))
    }

    /// The file through which the program came to this dataset, if other ranks can write to the sources through it.
    fn parallel_file(&self) -> Option<Rc<File>> {
        let own = &self.dataset.node.file;
        self.sources.parallel.clone().or_else(|| (own.ranks() > 1 && own.is_writable()).then(|| own.clone()))
    }

    /// Lets go of the sources that a peer may change unseen, so that the next transfer opens them afresh.
    pub(super) fn drop_shared_sources(&self) {
        if self.parallel_file().is_some() {
            let stays_current =
                |source: &Self| source.dataset.node.file.is_writable() && source.is_virtual().is_ok_and(|it| !it);
            self.sources.open.borrow_mut().retain(|_, source| stays_current(source));
        }
    }

    /// Gives `write` the source of a piece, with its `part` of the transfer. If peers may write to that source too, the
    /// part joins the `deferred` ones instead.
    pub(super) fn write_source(
        &self,
        host: &dyn DatasetHost<K>,
        (piece, part): (&VirtualMapping, Part),
        deferred: &mut Deferred,
        write: Writer<'_, K>,
    ) -> Result<(), K::Error> {
        let source = self.source(host, piece)?.ok_or_else(|| Error::not_found(Named::Source, &piece.dataset))?;
        let file = &source.dataset.node.file;
        // A virtual source holds no elements, and takes the loans of its own sources one at a time.
        if self.parallel_file().is_none() || file.is_writable() || source.is_virtual()? {
            return write(&source, part);
        }
        deferred.parts.entry(file.path()).or_default().push((piece.dataset.clone(), part));
        deferred.count += 1;
        drop(source);
        if deferred.count < MOST_DEFERRED { Ok(()) } else { self.write_deferred(host, deferred, write) }
    }

    /// Opens each file once, for all of its parts.
    pub(super) fn write_deferred(
        &self,
        host: &dyn DatasetHost<K>,
        deferred: &mut Deferred,
        write: Writer<'_, K>,
    ) -> Result<(), K::Error> {
        let Some(parallel) = self.parallel_file().filter(|_| deferred.count > 0) else { return Ok(()) };
        // A file's freed space is not reused while it has a reader.
        self.drop_shared_sources();
        host.files().close_released()?;
        for (path, parts) in std::mem::take(deferred).parts {
            let loan = Loan::take(&parallel, &path)?;
            let written = self.write_and_close(host, &path, parts, write);
            let ended = loan.end();
            written.and(ended.map_err(K::Error::from))?;
        }
        Ok(())
    }

    fn write_and_close(
        &self,
        host: &dyn DatasetHost<K>,
        path: &Path,
        parts: Vec<(Vec<u8>, Part)>,
        write: Writer<'_, K>,
    ) -> Result<(), K::Error> {
        let root = Location::root(host.open_source_beside_peers(path, Rights::WRITE)?);
        let written = parts.into_iter().try_for_each(|(dataset, part)| {
            let node = root.node.resolve(&dataset, &self.access.link, Scope::Private)?;
            write(&self.open_below(host, root.unnamed(node))?, part)
        });
        let closed = root.file.model().close();
        written.and(closed.map_err(K::Error::from))
    }

    fn open_below(&self, host: &dyn DatasetHost<K>, location: Location<K>) -> Result<Self> {
        let access = DatasetAccess { chunk_cache: self.cache_size, ..self.access.clone() };
        let mut source = Self::open(host, location, access)?;
        source.sources.depth = self.sources.depth + 1;
        source.sources.nested = self.sources.nested.clone();
        source.sources.parallel = self.parallel_file();
        Ok(source)
    }

    /// Catches up with other processes, in the sources too.
    pub fn refresh(&self) -> Result<()> {
        self.sources.forget_extent();
        self.dataset.node.file.refresh()?;
        self.sources.open.borrow().values().try_for_each(|source| source.refresh())
    }

    /// `None` if the file or the dataset does not exist, which is no error.
    pub(super) fn source(
        &self,
        host: &dyn DatasetHost<K>,
        piece: &VirtualMapping,
    ) -> Result<Option<Rc<Self>>, K::Error> {
        let Some(source) = self.find_source(host, piece)? else { return Ok(None) };
        let nested = &self.sources.nested;
        nested.set(if self.sources.depth == 0 { 0 } else { nested.get() + u32::from(source.is_virtual()?) });
        let what = "the count of virtual datasets that one source leads through";
        FormatError::check_limit(what, nested.get().into(), MOST_NESTED.into()).map_err(Error::from)?;
        Ok(Some(source))
    }

    fn find_source(&self, host: &dyn DatasetHost<K>, piece: &VirtualMapping) -> Result<Option<Rc<Self>>, K::Error> {
        let name = SourceName { file: piece.file.clone(), dataset: piece.dataset.clone() };
        let open = &self.sources.open;
        if let Some(source) = open.borrow().get(&name).filter(|source| !source.dataset.node.file.is_closed()) {
            return Ok(Some(source.clone()));
        }
        if self.sources.depth >= DEEPEST {
            return Err(Error::Invalid(Misuse::VirtualTooDeep).into());
        }
        if open.borrow().len() >= KEPT_OPEN {
            open.take();
            host.files().close_released()?;
        }
        let Some(root) = self.source_file(host, &piece.file)?.map(Location::root) else { return Ok(None) };
        let node = match root.node.resolve(&piece.dataset, &self.access.link, Scope::Private) {
            Err(Error::NotFound { .. }) => return Ok(None),
            found => found?,
        };
        let source = Rc::new(self.open_below(host, root.unnamed(node))?);
        open.borrow_mut().insert(name, source.clone());
        Ok(Some(source))
    }

    fn source_file(&self, host: &dyn DatasetHost<K>, name: &[u8]) -> Result<Option<Rc<OpenFile<K>>>, K::Error> {
        let own = self.place.borrow().file.clone();
        if name == b"." {
            return Ok(Some(own));
        }
        let paths = candidates(name, &own, "HDF5_VDS_PREFIX", &self.access.virtual_prefix);
        let may_write = own.model().is_writable();
        for path in &paths {
            let to_read = || host.open_source_in_members(&own, path, own.rights().to_read());
            let to_write = || host.open_source_in_members(&own, path, Rights::WRITE).or_else(|_| to_read());
            if let Some(file) = if may_write { to_write() } else { to_read() }? {
                return Ok(Some(file));
            }
        }
        let Some(path) = paths.into_iter().find(|path| path.is_file()) else { return Ok(None) };
        // What this process has open only to read would not show the writes of peers.
        let has_peers = self.parallel_file().is_some();
        if let Some(open) = host.files().join(&path, has_peers) {
            return Ok(Some(open));
        }
        if has_peers {
            return host.open_source_beside_peers(&path, own.rights().to_read()).map(Some);
        }
        let to_read = || host.open_source(&path, own.rights().to_read());
        if may_write { host.open_source(&path, Rights::WRITE).or_else(|_| to_read()) } else { to_read() }.map(Some)
    }
}
