//! `h5keel mend`, which makes a file whose writer was stopped in the middle of a header fit for stock again.

use std::path::Path;
use std::rc::Rc;

use h5keel_io::Posix;

use super::open::{is_hdf5, open};
use super::request::{Environment, Intent};
use crate::commit::Tear;
use crate::error::{Error, Result};
use crate::file::{File, Takeover, keep_others_out};
use crate::properties::FileAccess;

/// Finishes the file's torn writes, changes nothing else, and returns how many there were. It is for one rank.
pub fn mend(environment: Environment, path: &Path) -> Result<usize> {
    // An empty file that is opened to write would be made a new one.
    if !is_hdf5(environment.volume.clone().unwrap_or_else(|| Rc::new(Posix)), path)? {
        return Err(Error::NotHdf5(path.display().to_string()));
    }
    let file = open(environment, Ok((path, Intent::Write)), &FileAccess::default())?;
    let (mended, closed) = (mend_open(&file), file.close());
    mended.and_then(|count| closed.map(|()| count))
}

fn mend_open(file: &File) -> Result<usize> {
    let tears = match &file.metadata.tears[..] {
        [] => Tear::search(&file.disk(), file.superblock().end)?,
        known => known.to_vec(),
    };
    if !tears.is_empty() {
        keep_others_out(file, Takeover::Always)?;
    }
    Tear::mend_all(&file.disk(), &tears).map(|()| tears.len())
}
