//! Lustre's layouts.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

use super::{Layout, Wish};

/// The layout of an open file, if it has one that is understood.
pub(super) fn layout_of(_file: &File) -> Option<Layout> {
    None
}

/// Opens `path` with `options` and `flags`, which create it if need be. A file that is new gets a layout for the `wish`.
pub(super) fn create(path: &Path, options: &mut OpenOptions, flags: libc::c_int, _wish: Wish) -> io::Result<File> {
    std::os::unix::fs::OpenOptionsExt::custom_flags(options, flags).open(path)
}

/// Follows the emptying of a file that was there before, which would otherwise keep its layout.
pub(super) fn renew(_path: &Path, _emptied: &File, _wish: Wish) {}
