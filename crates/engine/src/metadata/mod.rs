//! How a rank reads the metadata that has been committed, while another program may be changing the file.

mod blocks;
mod overlay;
mod recent;
mod superblock;
mod watch;

pub use blocks::{Blocks, CacheFigures, Metadata};
pub use superblock::{check_readable, find_superblock, present_superblock, readable_end};
pub use watch::Watch;
