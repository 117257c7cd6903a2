//! The version 1 B-tree that indexes the chunks which h5keel writes.

use h5keel_format::chunks::btree1::Geometry;
use h5keel_format::selection::Region;
use h5keel_format::{Addr, Sink};

/// The shape of one dataset's tree.
pub struct Tree<'a> {
    pub geometry: Geometry<'a>,
    /// All the chunks of the extent.
    pub whole: Region,
    /// The file offset of address 0.
    pub base: u64,
    /// The space of the chunks that are replaced may be reused.
    pub frees_chunks: bool,
    /// Later commits may patch the tree, so its nodes keep clear of page edges.
    pub changeable: bool,
}

/// What building a tree needs beyond a [`Sink`].
pub trait NodeSink: Sink {
    fn allocate_at_page(&mut self, len: u64) -> Addr;

    /// Gives up `count` chunks that lie end to end, each of `size` bytes.
    fn release_chunks(&mut self, addr: Addr, size: u64, count: u64);

    /// A patch that needs no order against the one before it.
    fn patch_alongside(&mut self, addr: Addr, bytes: &[u8]);
}
