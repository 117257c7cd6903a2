//! Listing the space that a stored index of any kind takes, and that of its chunks.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use h5keel_format::audit::Audit;
use h5keel_format::{Addr, Filters, FormatError, Source, Widths};

use super::stored::Stored;
use super::tree::Tree;
use crate::error::Result;
use crate::space::{Former, Retired};

/// Notes the blocks that an audit claims.
struct Claims<'a> {
    source: &'a dyn Source,
    blocks: RefCell<Vec<Retired>>,
    bytes: Cell<u64>,
    fault: RefCell<Option<FormatError>>,
}

impl Source for Claims<'_> {
    fn widths(&self) -> Widths {
        self.source.widths()
    }

    fn end(&self) -> Addr {
        self.source.end()
    }

    fn end_at(&self, addr: Addr) -> Addr {
        self.source.end_at(addr)
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        self.source.read(addr, len)
    }

    fn filters(&self) -> Rc<dyn Filters> {
        self.source.filters()
    }
}

impl Audit for Claims<'_> {
    fn claim(&self, what: &'static str, addr: Addr, len: u64) -> bool {
        self.bytes.update(|bytes| bytes.saturating_add(len));
        self.blocks.borrow_mut().push(Retired::one(Former::Unchecked, addr, len));
        let inside = FormatError::check_inside(what, 0, self.bytes.get(), self.end());
        inside.map_err(|error| self.fault(error)).is_ok()
    }

    fn fault(&self, error: FormatError) {
        self.fault.borrow_mut().get_or_insert(error);
    }

    fn note(&self, _: Addr, _: &str) {}
}

impl Stored {
    /// The nodes of a version 1 B-tree, found without reading its leaves.
    pub fn nodes(&self, source: &dyn Source, tree: &Tree<'_>) -> Result<Vec<Retired>> {
        let mut unread = vec![(self.index.addr, None)];
        let mut nodes = BTreeSet::new();
        while let Some((addr, level)) = unread.pop() {
            if nodes.insert(addr) && level != Some(0) {
                let node = tree.read(source, addr, level)?.node;
                let below = node.head.level.checked_sub(1);
                unread.extend(node.entries.iter().filter(|_| below.is_some()).map(|(_, child)| (child.addr, below)));
            }
        }
        Ok(nodes
            .into_iter()
            .map(|addr| Retired::one(Former::Unchecked, addr, tree.geometry.node_size() as u64))
            .collect())
    }

    /// The index's own blocks, and the chunks that are `dropped`, by their coordinates. Fails if it is damaged.
    pub fn space(&self, source: &dyn Source, dropped: impl Fn(&[u64]) -> bool) -> Result<Vec<Retired>> {
        let claims = Claims { source, blocks: RefCell::default(), bytes: 0.into(), fault: None.into() };
        let mut chunks = Vec::<Retired>::new();
        self.index.audit(&claims, &mut |coords, entry| match chunks.last_mut() {
            _ if !dropped(coords) => {}
            Some(last) if last.end() == entry.addr => last.len = last.len.saturating_add(self.size_of(&entry)),
            _ => chunks.push(Retired::one(Former::Data, entry.addr, self.size_of(&entry))),
        })?;
        chunks.append(&mut claims.blocks.borrow_mut());
        claims.fault.take().map_or(Ok(chunks), |error| Err(error.into()))
    }
}
