//! One simulated rank as the caller of the engine's open files: what the C interface is to a real one.
//!
//! The files are real, in a temporary folder, since files find each other by their names on disk.

use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_engine::causes::{Feature, Misuse};
use h5keel_engine::dataset::{Arguments, Buffer, DatasetHost, Member, OpenDataset, transfer_batch};
use h5keel_engine::error::{Error, Result};
use h5keel_engine::open_files::{
    ExternalTerms, FileRequest, Keeper, LinkHost, Location, Navigator, OpenFile, OpenFiles, OpenObjects, Provider,
    Rights,
};
use h5keel_engine::properties::*;
use h5keel_engine::transfer::Flow;
use h5keel_engine::{Environment, File, Scope};
use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, Datatype, MemoryHeap};
use h5keel_format::message::Link;
use h5keel_format::selection::Dataspace;
use h5keel_protocol::{Comm, Solo};
use h5keel_sim::Simulation;

use crate::harness::{self, bytes, int};

pub const RANKS: u64 = 3;

/// Keeps nothing with a file.
pub struct Plain;

impl Keeper for Plain {
    type Error = Error;
    type Handle = ();
}

pub type PlainFile = Rc<OpenFile<Plain>>;
pub type PlainDataset = OpenDataset<Plain>;

/// Opens files for the ranks of a communicator.
struct Among(Rc<dyn Comm>);

impl Provider<Plain> for Among {
    type Prepared = ();

    fn prepare(&self) -> Result<(Environment, ())> {
        let environment = Environment {
            comm: self.0.clone(),
            volume: None,
            variables: vec![("H5KEEL_WARN_AFTER".into(), "off".into())],
            mpi: None,
            filters: Default::default(),
            warned: Default::default(),
        };
        Ok((environment, ()))
    }

    fn keeper(&self, (): (), _: &File) -> Result<Plain> {
        Ok(Plain)
    }
}

pub struct Process {
    pub files: OpenFiles<Plain>,
    pub rank: u64,
    comm: Rc<dyn Comm>,
    folder: PathBuf,
    /// The datasets that this rank holds open, until a strong close takes them away.
    pub kept: RefCell<Vec<PlainDataset>>,
}

/// Runs `body` on each of [`RANKS`] ranks, and then closes what it has left open.
pub fn on_ranks(body: fn(&Process)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    Simulation::new(RANKS as u32).run(move |comm| {
        let files = OpenFiles::new(Rc::default());
        let process = Process { files, rank: comm.rank().into(), comm, folder: path.clone(), kept: RefCell::default() };
        body(&process);
        process.kept.take();
        process.files.close_released().unwrap();
        assert!(process.files.all().is_empty());
    });
}

pub fn parallel(close_degree: CloseDegree) -> FileAccess {
    FileAccess { driver: Driver::Mpi, close_degree, ..FileAccess::default() }
}

impl Process {
    fn request(&self, request: FileRequest<'_>, access: &FileAccess) -> Result<PlainFile> {
        let comm = if access.driver == Driver::Mpi { self.comm.clone() } else { Rc::new(Solo) };
        self.files.open(Ok(request), access, &Among(comm))
    }

    /// Creates a file and takes a handle for it.
    pub fn create(&self, name: &str, access: &FileAccess) -> Result<PlainFile> {
        let path = self.folder.join(name);
        let existing = FileRequest::existing(path.as_os_str().as_bytes(), Rights::WRITE);
        let request = FileRequest { creation: Some(FileCreation::default()), ..existing };
        self.request(request, access).inspect(|file| file.set_handle(()))
    }

    /// Opens a file and takes a handle for it.
    pub fn open(&self, name: &str, rights: Rights, access: &FileAccess) -> Result<PlainFile> {
        let path = self.folder.join(name);
        let request = FileRequest::existing(path.as_os_str().as_bytes(), rights);
        self.request(request, access).inspect(|file| file.set_handle(()))
    }

    /// Gives up the handle of a file, as `H5Fclose` does.
    pub fn close(&self, file: PlainFile) -> Result<()> {
        file.check_closable(self)?;
        file.release_handle(self)?;
        drop(file);
        self.files.close_released()
    }

    /// All ranks make a file with one dataset called "data", of which each writes `value` of its own rank.
    pub fn make_series(&self, name: &str, value: impl Fn(i32) -> i32) {
        let file = self.create(name, &parallel(CloseDegree::Default)).unwrap();
        let dataset = self.new_dataset(&file, "data");
        self.write(&dataset, self.rank, &[value(self.rank as i32)], Mode::Collective).unwrap();
        drop(dataset);
        self.close(file).unwrap();
    }

    /// Creates a dataset with one element for each rank.
    pub fn new_dataset(&self, file: &PlainFile, name: &str) -> PlainDataset {
        harness::create(file.model(), name, &Extent::fixed(&[RANKS]), &DatasetCreation::default()).unwrap();
        self.dataset(file, name).unwrap()
    }

    pub fn route(&self, file: &PlainFile) -> Navigator<Plain, &Self> {
        Navigator::new(self, Location::root(file.clone()), LinkAccess::default().max_links)
    }

    pub fn dataset(&self, file: &PlainFile, path: &str) -> Result<PlainDataset> {
        OpenDataset::open(self, self.route(file).find(path.as_bytes(), Scope::Private)?, DatasetAccess::default())
    }

    /// Returns the batch's outcome, and whether each member succeeded.
    pub fn batch<'a>(&self, members: Vec<Member<'a, Stretch<'_>>>, mode: Mode) -> (Result<()>, Vec<bool>) {
        let mut successes = Vec::new();
        let transfer = harness::transfer(mode == Mode::Collective);
        let outcome = transfer_batch(self, members.into_iter().map(Ok), &transfer, |_, outcome| {
            successes.push(outcome.is_ok());
            outcome.map(drop)
        });
        (outcome, successes)
    }

    pub fn write(&self, dataset: &PlainDataset, start: u64, values: &[i32], mode: Mode) -> Result<()> {
        let bytes = bytes(values);
        let arguments = Stretch { dataset, start, count: values.len() as u64 };
        self.batch(vec![Member { arguments, buffer: Buffer::Source(bytes.as_slice().into()) }], mode).0
    }

    pub fn read(&self, dataset: &PlainDataset, start: u64, count: u64, mode: Mode) -> Result<Vec<i32>> {
        let mut bytes = vec![0x5a; 4 * count as usize];
        let arguments = Stretch { dataset, start, count };
        self.batch(vec![Member { arguments, buffer: Buffer::Destination(bytes.as_mut_slice().into()) }], mode).0?;
        Ok(integers(&bytes))
    }

    /// What a file that is not open holds in a dataset with one element for each rank.
    pub fn stored(&self, name: &str, path: &str) -> Vec<i32> {
        let file = self.open(name, Rights::READ, &parallel(CloseDegree::Default)).unwrap();
        let values = self.read(&self.dataset(&file, path).unwrap(), 0, RANKS, Mode::Collective).unwrap();
        self.close(file).unwrap();
        values
    }
}

pub fn integers(bytes: &[u8]) -> Vec<i32> {
    bytes.as_chunks().0.iter().map(|value| i32::from_ne_bytes(*value)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Collective,
    Independent,
}

/// Consecutive integers of a dataset with one dimension.
pub struct Stretch<'a> {
    pub dataset: &'a PlainDataset,
    pub start: u64,
    pub count: u64,
}

impl Arguments<Plain> for Stretch<'_> {
    fn dataset(&self) -> &PlainDataset {
        self.dataset
    }

    fn selections(&self) -> Result<[Dataspace; 2]> {
        if self.count == 0 {
            return Err(Error::Invalid(Misuse::NoElements));
        }
        let in_file = harness::block(&self.dataset.dataset, &[self.start], &[self.count])?;
        Ok([in_file, Dataspace::new(Extent::fixed(&[self.count]))])
    }

    fn conversion(&self, stored: &Datatype, flow: Flow) -> Result<Conversion> {
        Ok(if flow == Flow::Write { Conversion::new(&int(), stored) } else { Conversion::new(stored, &int()) }?)
    }

    fn memory_heap(&self) -> Option<&dyn MemoryHeap> {
        None
    }
}

impl DatasetHost<Plain> for Process {
    fn files(&self) -> &OpenFiles<Plain> {
        &self.files
    }

    fn open_source(&self, path: &Path, rights: Rights) -> Result<PlainFile> {
        self.request(FileRequest::existing(path.as_os_str().as_bytes(), rights), &FileAccess::default())
    }

    fn open_source_beside_peers(&self, path: &Path, rights: Rights) -> Result<PlainFile> {
        let request = FileRequest::existing(path.as_os_str().as_bytes(), rights);
        self.files.open(Ok(request), &parallel(CloseDegree::Weak), &Among(Rc::new(Solo)))
    }

    fn for_each_dataset(&self, visit: &mut dyn FnMut(&PlainDataset)) {
        self.kept.borrow().iter().for_each(visit);
    }
}

fn is_in(dataset: &PlainDataset, file: &PlainFile) -> bool {
    Rc::ptr_eq(&dataset.place.borrow().file, file)
}

impl OpenObjects<Plain> for Process {
    fn has_any_in(&self, file: &PlainFile) -> bool {
        self.kept.borrow().iter().any(|dataset| is_in(dataset, file))
    }

    fn close_all_in(&self, files: &[PlainFile]) -> Result<()> {
        self.kept.borrow_mut().retain(|dataset| !files.iter().any(|file| is_in(dataset, file)));
        Ok(())
    }
}

pub struct LinkedAccess(FileAccess);

impl AsMut<FileAccess> for LinkedAccess {
    fn as_mut(&mut self) -> &mut FileAccess {
        &mut self.0
    }
}

impl LinkHost<Plain> for &Process {
    type Access = LinkedAccess;

    fn terms(&self, group: &Location<Plain>, _: &[u8], _: &[u8]) -> Result<ExternalTerms<LinkedAccess>> {
        let access = LinkedAccess(group.node.file.setup.access.clone());
        Ok(ExternalTerms { access, rights: group.file.rights(), prefix: Vec::new() })
    }

    fn open(&self, name: &[u8], rights: Rights, access: &LinkedAccess) -> Result<PlainFile> {
        self.request(FileRequest::existing(name, rights), &access.0)
    }

    fn follow_user_link(&self, _: &Location<Plain>, _: &Link) -> Result<Location<Plain>> {
        Err(Error::Unsupported(Feature::LeavingTheFile))
    }
}
