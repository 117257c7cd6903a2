//! An HDF5 file of a trial. Every function is collective, and fails on all ranks if a call fails on any.

use std::cell::RefCell;
use std::ffi::CStr;

use h5keel_io::Mode;

use super::hdf5::{self, Id, Region, Shape, Transfer};
use super::job::Job;
use super::tried::Tried;
use super::values::{self, Pattern};

pub struct File<'a, 'b> {
    job: &'a Job<'b>,
    pub id: Id,
    datasets: RefCell<Vec<Id>>,
}

#[derive(Clone, Copy)]
pub struct Dataset<'a, 'b> {
    job: &'a Job<'b>,
    pub id: Id,
    name: &'static CStr,
}

impl<'a, 'b> File<'a, 'b> {
    pub fn open(job: &'a Job<'b>, name: &str, mode: Mode) -> Tried<Self> {
        let call = if matches!(mode, Mode::Read | Mode::Write) { "H5Fopen" } else { "H5Fcreate" };
        Ok(Self { job, id: job.agree(call, hdf5::open(&job.path(name), mode))?, datasets: RefCell::default() })
    }

    /// Opens the file for `work`, and closes it whatever comes of that.
    pub fn with<T>(job: &'a Job<'b>, name: &str, mode: Mode, work: impl FnOnce(&Self) -> Tried<T>) -> Tried<T> {
        let file = Self::open(job, name, mode)?;
        let outcome = work(&file);
        let closed = job.agree("H5Fclose", file.close());
        outcome.and_then(|value| closed.map(|()| value))
    }

    /// The outcome is this rank's alone.
    pub fn close(self) -> Tried<()> {
        hdf5::close(self.id, &self.datasets.take())
    }

    pub fn flush(&self) -> Tried<()> {
        self.job.agree("H5Fflush", hdf5::flush(self.id))
    }

    pub fn create(&self, name: &'static CStr, shape: Shape) -> Tried<Dataset<'a, 'b>> {
        self.keep("H5Dcreate2", name, hdf5::create_dataset(self.id, name, shape))
    }

    pub fn dataset(&self, name: &'static CStr) -> Tried<Dataset<'a, 'b>> {
        self.keep("H5Dopen2", name, hdf5::open_dataset(self.id, name))
    }

    fn keep(&self, call: &str, name: &'static CStr, id: Tried<Id>) -> Tried<Dataset<'a, 'b>> {
        self.datasets.borrow_mut().extend(id.as_ref().ok());
        Ok(Dataset { job: self.job, id: self.job.agree(call, id)?, name })
    }
}

impl Dataset<'_, '_> {
    pub fn extend(self, dims: [u64; 3]) -> Tried<()> {
        self.job.agree("H5Dset_extent", hdf5::extend(self.id, dims))
    }

    pub fn write(self, region: Region, transfer: Transfer, pattern: Pattern) -> Tried<()> {
        let mut values = values::room(self.job, region)?;
        pattern.fill(region, &mut values);
        self.job.agree("H5Dwrite", hdf5::write(self.id, region, transfer, &values))
    }

    /// Reads a region on each rank, and returns how many values all have found to be right.
    pub fn verify(self, region: Region, transfer: Transfer, pattern: Pattern) -> Tried<u64> {
        let mut values = values::room(self.job, region)?;
        self.job.agree("H5Dread", hdf5::read(self.id, region, transfer, &mut values))?;
        pattern.check(self.job, &format!("the dataset {:?}", self.name), region, &values)
    }
}

/// A contiguous dataset with a plane of `len` values for each rank.
pub fn slabs(job: &Job<'_>, len: u64) -> Shape {
    Shape { dims: [job.ranks(), 1, len], chunk: None, is_compressed: false }
}

/// One rank's part of [`slabs`].
pub fn slab(rank: u64, len: u64) -> Region {
    Region { start: [rank, 0, 0], count: [1, 1, len] }
}

/// The names of two datasets that differ only in whether they are compressed.
pub const TWINS: [(&CStr, bool); 2] = [(c"plain", false), (c"compressed", true)];
