//! Which rank of a parallel file may change a source of its virtual datasets.
//!
//! One rank may write alone, so the ranks cannot open a source together. Each opens it for itself, writes and closes
//! it, while it holds the source's [`Loan`].

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::causes::Attempt;
use crate::error::{Error, Result};
use crate::file::File;

const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// How long a rank waits for one holder, which may have failed to end its loan.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// An empty file beside the parallel one, which only one rank can have created. Unlike a lock, that holds between the
/// nodes of every file system. Its name has the number of the opening, so one that a killed job leaves stops no other.
pub struct Loan(Option<PathBuf>);

fn failure(operation: Attempt, path: &Path, cause: io::Error) -> Error {
    Error::Io { operation, offset: 0, path: path.display().to_string(), cause }
}

impl Loan {
    /// Waits until no other rank of `parallel` has the file at `source`. A holder waits for nothing, and has one loan.
    pub fn take(parallel: &File, source: &Path) -> Result<Self> {
        let inode = source.metadata().map_err(|cause| failure(Attempt::Stat, source, cause))?.ino();
        let suffix = format!(".loan-{:08x}.{inode}", parallel.disk().job);
        let path = parallel.disk().beside(&suffix).path().to_owned();

        let mut pause = SHORTEST_PAUSE;
        let (mut holder, mut since) = (None, Instant::now());
        loop {
            match fs::File::create_new(&path) {
                Ok(_) => return Ok(Self(Some(path))),
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists && since.elapsed() < PATIENCE => {}
                Err(cause) => return Err(failure(Attempt::Lock, &path, cause)),
            }
            let present = path.metadata().ok().map(|facts| (facts.ino(), facts.ctime(), facts.ctime_nsec()));
            if present != holder {
                (holder, since) = (present, Instant::now());
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    pub fn end(mut self) -> Result<()> {
        let remove = |path: PathBuf| fs::remove_file(&path).map_err(|cause| failure(Attempt::Delete, &path, cause));
        self.0.take().map_or(Ok(()), remove)
    }
}

impl Drop for Loan {
    /// Peers must not wait for a rank that a panic took away.
    fn drop(&mut self) {
        self.0.take().map(fs::remove_file);
    }
}
