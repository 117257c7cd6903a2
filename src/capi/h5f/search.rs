//! Where to look for a file that another names.

use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::registry::{OpenFile, path_of};

fn directory_of(file: &OpenFile) -> PathBuf {
    file.model().path().parent().map(Path::to_owned).unwrap_or_default()
}

/// A prefix, in which a leading `${ORIGIN}` stands for the directory of `parent`.
fn expand(prefix: &[u8], parent: &OpenFile) -> PathBuf {
    match prefix.strip_prefix(b"${ORIGIN}") {
        Some(rest) => directory_of(parent).join(path_of(rest.strip_prefix(b"/").unwrap_or(rest))),
        None => path_of(prefix).into(),
    }
}

fn variable(name: &str) -> Vec<u8> {
    std::env::var_os(name).unwrap_or_default().into_vec()
}

/// Where the external raw data of a dataset in `parent` is. The environment overrides the program's `prefix`.
pub fn external_directory(parent: &OpenFile, prefix: &[u8]) -> PathBuf {
    let given = variable("HDF5_EXTFILE_PREFIX");
    expand(if given.is_empty() { prefix } else { &given }, parent)
}

/// The paths to try for `name`, in stock's order. `list` is the environment variable that holds more prefixes.
pub fn candidates(name: &[u8], parent: &OpenFile, list: &str, prefix: &[u8]) -> Vec<PathBuf> {
    let (name, listed) = (path_of(name), variable(list));
    let absolute = name.is_absolute().then(|| name.to_owned());
    let relative = if name.is_absolute() { Path::new(name.file_name().unwrap_or_default()) } else { name };
    let prefixes = listed.split(|byte| *byte == b':').chain([prefix]).filter(|prefix| !prefix.is_empty());
    let real = parent.model().path().canonicalize().ok().and_then(|path| path.parent().map(Path::to_owned));
    let directories =
        prefixes.map(|prefix| expand(prefix, parent)).chain([directory_of(parent), PathBuf::new()]).chain(real);
    absolute.into_iter().chain(directories.map(|directory| directory.join(relative))).collect()
}
