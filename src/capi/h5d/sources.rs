//! Finding the sources of a virtual dataset. Each rank does so alone.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use h5keel_engine::Scope;
use h5keel_engine::dataset::{Survey, has_unlimited_mapping};
use h5keel_engine::error::Error;
use h5keel_engine::properties::VirtualMapping;
use h5keel_format::message::Layout;
use h5keel_format::selection::Dataspace;
use h5keel_format::{Extent, FormatError};
use rustc_hash::FxHashMap;

use crate::capi::h5f::search;
use crate::capi::h5p::FileAccessList;
use crate::capi::location::{DatasetObject, Location, OpenFile};
use crate::capi::{ApiError, Kind, Library, Result, h5f};

/// How many virtual datasets may each be the source of the one before. Stock has no limit, and crashes on a loop.
const DEEPEST: u32 = 16;

/// How many times one source may lead on to virtual datasets, at any depth, in one transfer or look at its extent.
/// Mappings that overlap could otherwise multiply the work at each level.
const MOST_NESTED: u32 = 1 << 12;

/// How many sources of one dataset stay open.
const KEPT_OPEN: usize = 64;

/// What the identifier of a virtual dataset remembers.
#[derive(Default)]
pub struct Sources {
    depth: u32,
    /// Counts towards [`MOST_NESTED`], for all the datasets below the one that the program opened.
    nested: Rc<Cell<u32>>,
    /// Whether a mapping is unlimited, once that has been looked up.
    follows: Cell<Option<bool>>,
    /// The extent that the sources gave when the program last asked. Until it asks, the stored extent holds.
    reported: RefCell<Option<Extent>>,
    survey: RefCell<Option<Rc<Survey>>>,
    open: RefCell<FxHashMap<[Vec<u8>; 2], Rc<DatasetObject>>>,
}

impl Sources {
    fn forget(&self) {
        self.reported.take();
        self.survey.take();
    }
}

impl DatasetObject {
    pub(super) fn is_virtual(&self) -> Result<bool> {
        Ok(matches!(self.dataset.description()?.layout, Layout::Virtual(_)))
    }

    /// Whether the extent follows the sources. It may do so from its maximum too.
    fn may_follow_sources(&self) -> Result<bool> {
        let follows = match self.sources.follows.get() {
            Some(known) => known,
            None => self.is_virtual()? && has_unlimited_mapping(&self.dataset)?,
        };
        self.sources.follows.set(Some(follows));
        Ok(follows)
    }

    /// The other identifiers that the program holds for this dataset. They have one extent, as in stock HDF5.
    fn twins(&self, lib: &Library) -> Vec<Rc<Self>> {
        let is_twin = |other: &Rc<Self>| !std::ptr::eq(self, &**other) && other.is_at(&self.dataset.node);
        let ids = if self.sources.depth == 0 { lib.ids_of(Kind::DATASET) } else { Vec::new() };
        ids.into_iter().filter_map(|id| lib.find(id)).filter(is_twin).collect()
    }

    /// The extent that the program knows, and has sized its buffers for. Only its own calls change that.
    pub(super) fn known_extent(&self, lib: &Library) -> Result<Extent> {
        let reported = |object: &Self| object.sources.reported.borrow().clone();
        let known = match self.may_follow_sources()? {
            true => reported(self).or_else(|| self.twins(lib).iter().find_map(|twin| reported(twin))),
            false => None,
        };
        known.map_or_else(|| Ok(self.dataset.description()?.extent.clone()), Ok)
    }

    /// Brings the extent of an unlimited virtual dataset up to date with its sources, and returns it.
    pub fn extent(&self, lib: &Library) -> Result<Extent> {
        if !self.may_follow_sources()? {
            return Ok(self.dataset.description()?.extent.clone());
        }
        let survey = self.survey_with(lib, None)?;
        let extent = survey.extent.clone();
        self.sources.survey.replace(Some(survey));
        self.sources.reported.replace(Some(extent.clone()));
        for twin in self.twins(lib) {
            twin.sources.survey.take();
            twin.sources.reported.replace(Some(extent.clone()));
        }
        // Stock stores the extent here, so a later program may read the whole without asking. One rank of many cannot
        // do that, and a program that has only read the file must not become its writer.
        let file = &self.dataset.node.file;
        if self.sources.depth == 0 && file.is_owner() && file.ranks() == 1 {
            let _ = self.dataset.set_extent(extent.dims());
        }
        Ok(extent)
    }

    /// # Structural
    pub(super) fn set_extent(&self, lib: &Library, dims: &[u64]) -> Result<(), Error> {
        self.dataset.set_extent(dims)?;
        if matches!(self.dataset.description()?.layout, Layout::Virtual(_)) {
            self.sources.forget();
            self.twins(lib).iter().for_each(|twin| twin.sources.forget());
        }
        Ok(())
    }

    /// What is mapped into the [known extent](Self::known_extent).
    pub(super) fn survey(&self, lib: &Library) -> Result<Rc<Survey>> {
        if let Some(survey) = &*self.sources.survey.borrow() {
            return Ok(survey.clone());
        }
        let survey = self.survey_with(lib, Some(self.known_extent(lib)?))?;
        self.sources.survey.replace(Some(survey.clone()));
        Ok(survey)
    }

    /// [`Self::survey`], unless `wanted` reaches further in a dataspace that the dataset could have. The program may
    /// have kept that from an earlier identifier.
    pub(super) fn survey_for(&self, lib: &Library, wanted: &Dataspace) -> Result<Rc<Survey>> {
        let survey = self.survey(lib)?;
        let (dims, max) = (wanted.dims(), survey.extent.max());
        let is_possible = dims.len() == max.len() && dims.iter().zip(max).all(|(dim, max)| dim <= max);
        if !is_possible || wanted.check_within(survey.extent.dims()).is_ok() {
            return Ok(survey);
        }
        self.survey_with(lib, Some(Extent::Simple { dims: dims.into(), max: max.into() }))
    }

    fn survey_with(&self, lib: &Library, extent: Option<Extent>) -> Result<Rc<Survey>> {
        let probe = &mut |piece: &VirtualMapping| self.source(lib, piece)?.map(|source| source.extent(lib)).transpose();
        Ok(Rc::new(Survey::of::<ApiError>(&self.dataset, &self.access.model, extent, probe)?))
    }

    /// Catches up with other processes, in the sources too.
    pub fn refresh(&self) -> Result<()> {
        self.sources.forget();
        self.dataset.node.file.refresh()?;
        self.sources.open.borrow().values().try_for_each(|source| source.refresh())
    }

    /// `None` if the file or the dataset does not exist, which is no error.
    pub(super) fn source(&self, lib: &Library, piece: &VirtualMapping) -> Result<Option<Rc<Self>>> {
        let Some(source) = self.find_source(lib, piece)? else { return Ok(None) };
        let Sources { depth, nested, .. } = &self.sources;
        nested.set(if *depth == 0 { 0 } else { nested.get() + u32::from(source.is_virtual()?) });
        let what = "the count of virtual datasets that one source leads through";
        FormatError::check_limit(what, nested.get().into(), MOST_NESTED.into()).map_err(Error::from)?;
        Ok(Some(source))
    }

    fn find_source(&self, lib: &Library, piece: &VirtualMapping) -> Result<Option<Rc<Self>>> {
        let names = [piece.file.clone(), piece.dataset.clone()];
        if let Some(source) =
            self.sources.open.borrow().get(&names).filter(|source| !source.dataset.node.file.is_closed())
        {
            return Ok(Some(source.clone()));
        }
        if self.sources.depth >= DEEPEST {
            return Err(Error::Invalid("virtual datasets are nested too deeply, or one is its own source").into());
        }
        if self.sources.open.borrow().len() >= KEPT_OPEN {
            self.sources.open.take();
            lib.close_released_files()?;
        }
        let Some(root) = self.source_file(lib, &piece.file)?.map(Location::root) else { return Ok(None) };
        let node = match root.node.resolve(&piece.dataset, &self.access.model.link, Scope::Private) {
            Err(Error::NotFound { .. }) => return Ok(None),
            found => found?,
        };
        let mut source = Self::open(lib, root.unnamed(node), self.access.clone())?;
        (source.sources.depth, source.sources.nested) = (self.sources.depth + 1, self.sources.nested.clone());
        let source = Rc::new(source);
        self.sources.open.borrow_mut().insert(names, source.clone());
        Ok(Some(source))
    }

    fn source_file(&self, lib: &Library, name: &[u8]) -> Result<Option<Rc<OpenFile>>> {
        let own = self.place.borrow().file.clone();
        if name == b"." {
            return Ok(Some(own));
        }
        let places = search::candidates(name, &own, "HDF5_VDS_PREFIX", &self.access.model.virtual_prefix);
        let Some(path) = places.into_iter().find(|path| path.is_file()) else { return Ok(None) };
        if let Some(open) = lib.join_open_file(&path) {
            return Ok(Some(open));
        }
        let open = |flags| lib.open_file(path.as_os_str().as_encoded_bytes(), flags, &FileAccessList::default());
        let to_read = own.flags() & h5f::H5F_ACC_SWMR_READ;
        // Ranks that each opened it to write would overwrite each other's changes.
        let may_write = own.model().is_writable() && own.model().ranks() == 1;
        if may_write { open(h5f::H5F_ACC_RDWR).or_else(|_| open(to_read)) } else { open(to_read) }.map(Some)
    }
}
