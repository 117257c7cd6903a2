//! Files and datasets of 32-bit integers, on simulated ranks.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use h5keel_engine::dataset::Request;
use h5keel_engine::error::Result;
use h5keel_engine::properties::*;
use h5keel_engine::{Dataset, Environment, File, Intent, Scope};
use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, Datatype, Sign};
use h5keel_format::filter::{Filter, Pipeline};
use h5keel_format::message::Target;
use h5keel_format::selection::Dataspace;
use h5keel_io::Volume;
use h5keel_protocol::{Comm, Rank, Tag};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Open {
    Create,
    Write,
    Read,
}

/// One rank's way to files.
#[derive(Clone)]
pub struct Seat {
    pub comm: Rc<dyn Comm>,
    pub volume: Rc<dyn Volume>,
    pub settings: Vec<(&'static str, String)>,
    pub access: FileAccess,
}

impl Seat {
    pub fn new(comm: Rc<dyn Comm>, volume: Rc<dyn Volume>) -> Self {
        // A simulated rank waits for as long as thousands of others take to run.
        Self { comm, volume, settings: vec![("H5KEEL_WARN_AFTER", "off".into())], access: FileAccess::default() }
    }

    pub fn environment(&self) -> Environment {
        Environment {
            comm: self.comm.clone(),
            volume: Some(self.volume.clone()),
            variables: self.settings.iter().map(|(name, value)| (name.to_string(), value.clone())).collect(),
            mpi: None,
            filters: Rc::default(),
            warned: Default::default(),
        }
    }

    pub fn open(&self, path: impl AsRef<Path>, how: Open) -> Result<Rc<File>> {
        let properties = &FileCreation::default();
        let intent = match how {
            Open::Create => Intent::Create { properties, exclusive: false },
            Open::Write => Intent::Write,
            Open::Read => Intent::Read { beside_writer: false },
        };
        h5keel_engine::open(self.environment(), Ok((path.as_ref(), intent)), &self.access)
    }
}

/// The program's own barrier. The last rank to arrive wakes all, with the tag that a file uses only after a panic.
#[derive(Default)]
pub struct Barrier {
    arrivals: Cell<Rank>,
}

impl Barrier {
    pub fn wait(&self, comm: &dyn Comm) {
        self.arrivals.set((self.arrivals.get() + 1) % comm.size());
        if self.arrivals.get() == 0 {
            (0..comm.size()).for_each(|rank| comm.send(rank, Tag::Alarm, vec![0]));
        }
        while comm.receive(None, Tag::Alarm, &mut Vec::new()).is_none() {
            comm.idle(0);
        }
    }
}

pub fn int() -> Datatype {
    Datatype::native_integer(4, Sign::Signed)
}

/// `filters` are among shuffle, deflate and Fletcher32.
pub fn chunked(chunk: &[u64], filters: &[u16]) -> DatasetCreation {
    let filter = |id: &u16| Filter::new(*id, 0, if *id == Filter::DEFLATE { &[1] } else { &[] });
    let pipeline = Pipeline(filters.iter().map(filter).collect());
    DatasetCreation { layout: Layout::Chunked, chunk: chunk.into(), pipeline, ..DatasetCreation::default() }
}

pub fn create(file: &Rc<File>, name: &str, extent: &Extent, creation: &DatasetCreation) -> Result<Dataset> {
    let (root, linking) = (file.root(), LinkCreation::default());
    let spot = root.prepare_link(name.as_bytes(), &linking, &LinkAccess::default())?;
    let dataset = Dataset::create(&root, name.as_bytes(), (&int(), None), extent, creation, None)?;
    spot.link(Target::Hard(dataset.node.addr)).map(|_| dataset)
}

pub fn dataset(file: &Rc<File>, name: &str) -> Result<Dataset> {
    Dataset::open(file.root().resolve(name.as_bytes(), &LinkAccess::default(), Scope::Private)?)
}

pub fn transfer(collective: bool) -> Transfer {
    Transfer { collective, ..Transfer::default() }
}

/// One box of the dataset.
pub fn block(dataset: &Dataset, start: &[u64], count: &[u64]) -> Result<Dataspace> {
    let mut space = Dataspace::new(dataset.description()?.extent.clone());
    space.select_block(start, count);
    Ok(space)
}

fn packed(file_space: Dataspace) -> Request<'static> {
    let memory_space = Dataspace::new(Extent::fixed(&[file_space.selected()]));
    Request { conversion: Conversion::new(&int(), &int()).unwrap(), file_space, memory_space, memory_heap: None }
}

pub fn bytes(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

/// An error in `space` goes into the call, as that of a bad argument does.
pub fn write(dataset: &Dataset, space: Result<Dataspace>, values: &[i32], collective: bool) -> Result<()> {
    let bytes = bytes(values);
    let mut request = None;
    dataset
        .write(space.map(|space| (&*request.insert(packed(space)), bytes.as_slice().into())), &transfer(collective))
        .map(drop)
}

pub fn read(dataset: &Dataset, space: Result<Dataspace>, collective: bool) -> Result<Vec<i32>> {
    let mut bytes = vec![0x5a; 4 * space.as_ref().map_or(0, Dataspace::selected) as usize];
    let mut request = None;
    dataset.read(
        space.map(|space| (&*request.insert(packed(space)), bytes.as_mut_slice().into())),
        &transfer(collective),
    )?;
    Ok(bytes.as_chunks().0.iter().map(|value| i32::from_ne_bytes(*value)).collect())
}

/// The row-major indices, in an extent of `dims`, of the elements whose coordinates are taken from `axes`.
pub fn indices(dims: &[u64], axes: impl IntoIterator<Item = Vec<u64>>) -> Vec<u64> {
    dims.iter().zip(axes).fold(vec![0], |outer, (dim, axis)| {
        outer.iter().flat_map(|outer| axis.iter().map(move |at| outer * dim + at)).collect()
    })
}
