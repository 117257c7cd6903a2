//! What a dataset identifier names.

use std::cell::{Cell, RefCell};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use h5keel_engine::Dataset;
use h5keel_engine::dataset::{DatasetHost, OpenDataset};
use h5keel_engine::open_files::{OpenFiles, Rights};
use h5keel_engine::properties::{CloseDegree, DatasetAccess, Driver};
use h5keel_engine::transfer::Run;

use crate::capi::files::{Divided, FileState, Files, Location, OpenFile, open_alone, open_file};
use crate::capi::lists::{AccessList, DatasetTuning, FileAccessList};
use crate::capi::types::*;
use crate::capi::{Kind, Library, Object, Result, State};

pub struct DatasetObject {
    pub open: OpenDataset<FileState>,
    /// The list that it was opened with.
    pub access: AccessList,
    pub listed_chunks: Cell<Option<ChunkList>>,
}

impl Object for DatasetObject {
    const KIND: Kind = Kind::DATASET;

    fn close(self: Rc<Self>, _: &Library, _: hid_t) -> Result<()> {
        let is_inherited = self.open.place.borrow().file.keeper().forks.is_inherited();
        if is_inherited { Ok(()) } else { Ok(self.open.dataset.store_before_closing()?) }
    }
}

/// Opens the dataset at `location`. Fails if that is another kind of object.
pub fn register_dataset(lib: &Library, location: Location, mut access: AccessList) -> Result<hid_t> {
    let engine = DatasetAccess { chunk_cache: access.dataset.chunk_cache.chosen_size(), ..access.engine.clone() };
    let open = OpenDataset::open(&DatasetIds(lib), location, engine)?;
    let appenders = lib.state::<Appenders>();
    appenders.fit(lib, &open.dataset, &mut access.dataset)?;
    let appends = !access.dataset.append_boundary.is_empty();
    let id = lib.register(DatasetObject { open, access, listed_chunks: None.into() });
    appenders.0.borrow_mut().extend(appends.then_some(id));
    Ok(id)
}

/// The identifiers of the datasets that were opened with an append boundary.
#[derive(Default)]
struct Appenders(RefCell<Vec<hid_t>>);

impl State for Appenders {
    fn reset(&self) {
        self.0.take();
    }
}

impl Appenders {
    /// Leaves in `tuning` the boundary and the callback that hold for `dataset`, which are its first opening's.
    fn fit(&self, lib: &Library, dataset: &Dataset, tuning: &mut DatasetTuning) -> Result<()> {
        let mut ids = self.0.borrow_mut();
        ids.retain(|&id| lib.find::<DatasetObject>(id).is_some());
        let mut others = ids.iter().filter_map(|&id| lib.find::<DatasetObject>(id));
        let description = dataset.description()?;
        (tuning.append_boundary, tuning.append_callback) =
            match others.find(|other| other.open.dataset.node.is(&dataset.node)) {
                Some(first) => (first.access.dataset.append_boundary.clone(), first.access.dataset.append_callback),
                None if description.chunked().is_some() => return tuning.check_append_boundary(&description.extent),
                None => Default::default(),
            };
        Ok(())
    }
}

/// Shows the engine the datasets that have identifiers, and opens the sources of virtual ones.
pub struct DatasetIds<'a>(pub &'a Library);

impl DatasetHost<FileState> for DatasetIds<'_> {
    fn files(&self) -> &OpenFiles<FileState> {
        &Files::of(self.0).open
    }

    fn open_source(&self, path: &Path, rights: Rights) -> Result<Rc<OpenFile>> {
        open_file(self.0, path.as_os_str().as_bytes(), rights, &FileAccessList::default())
    }

    fn open_source_in_members(&self, own: &OpenFile, path: &Path, rights: Rights) -> Result<Option<Rc<OpenFile>>> {
        if own.model().setup.access.members.is_none() {
            return Ok(None);
        }
        let (name, access) = (path.as_os_str().as_bytes(), own.keeper().access());
        // A name that the driver cannot use may still be that of a plain file.
        let is_there = Divided::of(&access, name).is_ok_and(|it| it.is_some_and(|it| it.membership().first.is_file()));
        is_there.then(|| open_file(self.0, name, rights, &access)).transpose()
    }

    fn open_source_beside_peers(&self, path: &Path, rights: Rights) -> Result<Rc<OpenFile>> {
        let mut access = FileAccessList::default();
        (access.engine.driver, access.engine.close_degree) = (Driver::Mpi, CloseDegree::Weak);
        open_alone(self.0, path.as_os_str().as_bytes(), rights, &access)
    }

    fn for_each_dataset(&self, visit: &mut dyn FnMut(&OpenDataset<FileState>)) {
        let objects = self.0.ids_of(Kind::DATASET).into_iter().filter_map(|id| self.0.find::<DatasetObject>(id));
        objects.for_each(|object| visit(&object.open));
    }
}

pub fn dataset_of(lib: &Library, id: hid_t) -> Result<Rc<DatasetObject>> {
    lib.get(id)
}

/// The allocated chunks at one stamp of the file, kept because programs ask for each index in turn.
pub struct ChunkList {
    pub stamp: u64,
    /// Each with the count of chunks before it.
    runs: Vec<(u64, Run)>,
}

impl ChunkList {
    pub fn new(stamp: u64, runs: Vec<Run>) -> Self {
        let count = |before: &mut u64, run: Run| Some((std::mem::replace(before, *before + run.count), run));
        Self { stamp, runs: runs.into_iter().scan(0, count).collect() }
    }

    pub fn nth(&self, index: u64) -> Option<Run> {
        let (before, run) = self.runs[..self.runs.partition_point(|(before, _)| *before <= index)].last()?;
        let number = run.first.checked_add(index - before)?;
        run.within(number..number.saturating_add(1))
    }
}
