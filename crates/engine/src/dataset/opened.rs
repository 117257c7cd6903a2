//! A dataset that the program holds open, and what that needs from the caller of the engine.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;

use h5keel_format::Extent;
use h5keel_format::filter::foreign::Class;
use rustc_hash::FxHashMap;

use super::handle::Dataset;
use super::mapped::Mosaic;
use crate::error::{Error, Result};
use crate::file::File;
use crate::open_files::{Keeper, KeptLocation, Location, OpenFile, OpenFiles, Rights, external_directory};
use crate::properties::DatasetAccess;

/// The rest of the process, as an open dataset sees it.
pub trait DatasetHost<K: Keeper> {
    fn files(&self) -> &OpenFiles<K>;

    /// Opens the file of a virtual dataset's source for this rank alone, with the default properties.
    fn open_source(&self, path: &Path, rights: Rights) -> Result<Rc<OpenFile<K>>, K::Error>;

    /// Opens a source with the family or multi driver of the virtual dataset's `own` file, as stock does. `None` if
    /// `own` has another driver, or no such members are there.
    fn open_source_in_members(
        &self,
        _own: &OpenFile<K>,
        _path: &Path,
        _rights: Rights,
    ) -> Result<Option<Rc<OpenFile<K>>>, K::Error> {
        Ok(None)
    }

    /// Opens it as a parallel file of one rank, which shuts out no peer and is not shut out by one.
    fn open_source_beside_peers(&self, path: &Path, rights: Rights) -> Result<Rc<OpenFile<K>>, K::Error>;

    /// Visits the datasets that the program holds open, oldest first.
    fn for_each_dataset(&self, visit: &mut dyn FnMut(&OpenDataset<K>));
}

/// One opening of a dataset, with the properties that it was opened with.
pub struct OpenDataset<K: Keeper> {
    pub place: Rc<KeptLocation<K>>,
    pub dataset: Dataset,
    pub(super) access: DatasetAccess,
    pub(super) sources: Sources<K>,
    /// The size that it has asked of the chunk cache.
    pub(super) cache_size: Option<u64>,
    is_filtered: bool,
    /// Holding the program's filters keeps it from unregistering them.
    _filters: Vec<Rc<Class>>,
}

/// What an opening of a virtual dataset remembers.
pub(super) struct Sources<K: Keeper> {
    /// How many virtual datasets lie between the program and this one.
    pub depth: u32,
    /// How often the current source of the program's dataset has led on to virtual ones. All below it share the count.
    pub nested: Rc<Cell<u32>>,
    /// The file of the program's dataset, if several ranks can write that and this is one of its sources.
    pub parallel: Option<Rc<File>>,
    /// Whether a mapping is unlimited, once that has been looked up.
    pub follows: Cell<Option<bool>>,
    /// The extent that the sources gave when the program last asked. Until it asks, the stored extent holds.
    pub reported: RefCell<Option<Extent>>,
    pub survey: RefCell<Option<Rc<Mosaic>>>,
    pub open: RefCell<FxHashMap<SourceName, Rc<OpenDataset<K>>>>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct SourceName {
    pub file: Vec<u8>,
    pub dataset: Vec<u8>,
}

impl<K: Keeper> Sources<K> {
    fn new() -> Self {
        Self {
            depth: 0,
            nested: Rc::default(),
            parallel: None,
            follows: Cell::default(),
            reported: RefCell::default(),
            survey: RefCell::default(),
            open: RefCell::default(),
        }
    }

    pub fn forget_extent(&self) {
        self.reported.take();
        self.survey.take();
    }
}

impl<K: Keeper> OpenDataset<K> {
    /// Fails if the object at `location` is not a dataset.
    pub fn open(host: &dyn DatasetHost<K>, location: Location<K>, access: DatasetAccess) -> Result<Self> {
        let dataset = Dataset::open(location.node.clone())?;
        let description = dataset.description()?;
        if !description.external.is_empty() {
            let directory = external_directory(&location.file, &access.external_file_prefix);
            check_external_directory(host, &location, &directory)?;
            dataset.set_external_directory(directory);
        }
        let registry = &dataset.node.file.setup.filters;
        let filters = description.pipeline.0.iter().filter_map(|filter| registry.registered(filter.id)).collect();
        let file = &dataset.node.file;
        let cache_size = access.chunk_cache.or(file.setup.access.chunk_cache);
        file.local.chunks.open(dataset.node.addr, cache_size);
        dataset.meter().opened(dataset.node.addr, &location.path);
        let (place, sources) = (KeptLocation::new(location), Sources::new());
        Ok(Self {
            place,
            dataset,
            access,
            sources,
            cache_size,
            is_filtered: description.is_filtered(),
            _filters: filters,
        })
    }

    pub(super) fn is_virtual(&self) -> Result<bool> {
        Ok(self.dataset.description()?.is_virtual())
    }
}

impl<K: Keeper> Drop for OpenDataset<K> {
    fn drop(&mut self) {
        self.dataset.node.file.local.chunks.close(self.dataset.node.addr, self.is_filtered);
    }
}

/// Fails if the dataset at `location` is open with its external files elsewhere than in `directory`. A dataset has one
/// such directory, so the data of the earlier opening would go astray.
fn check_external_directory<K: Keeper>(
    host: &dyn DatasetHost<K>,
    location: &Location<K>,
    directory: &Path,
) -> Result<()> {
    let mut differs = false;
    host.for_each_dataset(&mut |open| {
        differs |= open.dataset.node.is(&location.node)
            && external_directory(&location.file, &open.access.external_file_prefix) != directory;
    });
    if differs { Err(Error::OtherExternalPrefix) } else { Ok(()) }
}
