//! Where to look for a file that another names.

use std::path::{Path, PathBuf};

use super::keeper::Keeper;
use super::opening::OpenFile;
use super::request::path_of;
use crate::file::File;

fn directory_of(file: &File) -> PathBuf {
    file.path().parent().map(Path::to_owned).unwrap_or_default()
}

/// A prefix, in which a leading `${ORIGIN}` stands for the directory of `parent`.
fn expand(prefix: &[u8], parent: &File) -> PathBuf {
    match prefix.strip_prefix(b"${ORIGIN}") {
        Some(rest) => directory_of(parent).join(path_of(rest.strip_prefix(b"/").unwrap_or(rest))),
        None => path_of(prefix).into(),
    }
}

/// Where the external raw data of a dataset in `parent` is. The environment overrides the program's `prefix`.
pub fn external_directory<K: Keeper>(parent: &OpenFile<K>, prefix: &[u8]) -> PathBuf {
    let given = parent.keeper().variable("HDF5_EXTFILE_PREFIX");
    expand(if given.is_empty() { prefix } else { &given }, parent.model())
}

/// The paths to try for `name`, in stock's order. The environment's `variable` lists prefixes to try before `prefix`.
pub fn candidates<K: Keeper>(name: &[u8], parent: &OpenFile<K>, variable: &str, prefix: &[u8]) -> Vec<PathBuf> {
    let name = path_of(name);
    let listed = parent.keeper().variable(variable);
    let parent = parent.model();
    let absolute = name.is_absolute().then(|| name.to_owned());
    let relative = if name.is_absolute() { Path::new(name.file_name().unwrap_or_default()) } else { name };
    let prefixes = listed.split(|byte| *byte == b':').chain([prefix]).filter(|prefix| !prefix.is_empty());
    let real = parent.path().canonicalize().ok().and_then(|path| path.parent().map(Path::to_owned));
    let directories =
        prefixes.map(|prefix| expand(prefix, parent)).chain([directory_of(parent), PathBuf::new()]).chain(real);
    absolute.into_iter().chain(directories.map(|directory| directory.join(relative))).collect()
}
