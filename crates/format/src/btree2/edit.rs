//! Building a version 2 B-tree, and changing one by copying the paths that change.
//!
//! Stock HDF5 splits or merges a node only when its count *equals* a threshold, so a node that is already past one is
//! never repaired. Every node written here, but for the root, therefore lies between the two.

use std::cmp::Ordering;
use std::mem;

use super::tree::{Geometry, HEADER, NODE, Pointer, RecordType, Tree, header_size, signature};
use crate::error::Result;
use crate::search::skip_while;
use crate::{Addr, Damage, Decoder, Encoder, FormatError, Sink, Source, UNDEFINED, Widths};

/// What stock HDF5 gives the trees of links, attributes and huge objects.
const NODE_SIZE: u32 = 512;
const SPLIT_PERCENT: u8 = 100;
const MERGE_PERCENT: u8 = 40;

/// Compares a stored record with the one that is sought.
pub type Comparator<'a> = dyn FnMut(Decoder<'_>) -> Result<Ordering> + 'a;

/// A node in memory, which may be too full or too empty until it is balanced.
#[derive(Default)]
struct DraftNode {
    records: Vec<u8>,
    /// One more than the records, or none in a leaf.
    children: Vec<Child>,
}

enum Child {
    Stored(Pointer),
    Copied(DraftNode),
}

/// A tree being changed in memory. The stored one stays as it is.
pub struct Editor {
    nodes: NodeEditor,
    root: Child,
    depth: usize,
    /// The stored tree's header.
    original: Option<Addr>,
}

/// Copies, changes and writes single nodes. It is apart from [`Editor`] so that the root can be borrowed beside it.
struct NodeEditor {
    geometry: Geometry,
    /// The stored nodes that have been copied.
    superseded: Vec<Addr>,
}

impl Editor {
    /// A packed tree of `records`, which are in order.
    pub fn build(widths: Widths, kind: RecordType, record_size: usize, records: Vec<u8>) -> Result<Self> {
        let (node_size, split_percent, merge_percent) = (NODE_SIZE, SPLIT_PERCENT, MERGE_PERCENT);
        let geometry =
            Geometry { kind, widths, node_size, record_size, split_percent, merge_percent, levels: Vec::new() };
        let nodes = NodeEditor { geometry: geometry.with_levels(), superseded: Vec::new() };
        let root = Child::Copied(DraftNode { records, children: Vec::new() });
        let mut editor = Self { nodes, root, depth: 0, original: None };
        editor.fit_root()?;
        Ok(editor)
    }

    pub fn new(tree: &Tree) -> Result<Self> {
        let nodes = NodeEditor { geometry: tree.geometry.clone(), superseded: Vec::new() };
        let Geometry { split_percent, merge_percent, .. } = tree.geometry;
        let can_halve = |depth| nodes.least(depth) <= nodes.most(depth) / 2;
        if split_percent > 100 || !(0..tree.geometry.levels.len()).all(can_halve) {
            return Err(FormatError::invalid(HEADER, tree.addr, "merge percentage", merge_percent));
        }
        let (root, depth) = match tree.root.addr {
            UNDEFINED => (Child::Copied(DraftNode::default()), 0),
            _ => (Child::Stored(tree.root), tree.depth),
        };
        Ok(Self { nodes, root, depth, original: Some(tree.addr) })
    }

    /// Adds a record, which must not equal any other.
    pub fn insert(&mut self, source: &dyn Source, record: &[u8], compare: &mut Comparator<'_>) -> Result<()> {
        let root = self.nodes.copy(source, &mut self.root, self.depth)?;
        self.nodes.insert(source, root, self.depth, record, compare)?;
        self.fit_root()
    }

    /// Removes the record that `compare` finds equal, which must exist.
    pub fn remove(&mut self, source: &dyn Source, compare: &mut Comparator<'_>) -> Result<()> {
        let root = self.nodes.copy(source, &mut self.root, self.depth)?;
        self.nodes.remove(source, root, self.depth, Some(compare))?;
        self.fit_root()
    }

    /// Adds levels above a root that is too full, and drops one that has no record.
    fn fit_root(&mut self) -> Result<()> {
        while let Child::Copied(root) = &mut self.root {
            if self.nodes.count(root) > self.nodes.most(self.depth) {
                let deepest = self.nodes.geometry.levels.len() as u64 - 1;
                FormatError::check_limit("a version 2 B-tree's depth", self.depth as u64 + 1, deepest)?;
                *root = self.nodes.divide(mem::take(root), self.depth);
                self.depth += 1;
            } else if root.children.len() == 1 {
                self.root = root.children.remove(0);
                self.depth -= 1;
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Writes what changed, releases what that replaces, and returns the header's address.
    pub fn finish(self, sink: &mut dyn Sink) -> Addr {
        let Self { nodes, root, depth, original } = self;
        let size = header_size(nodes.geometry.widths);
        if let Some(addr) = original {
            if nodes.superseded.is_empty() && matches!(root, Child::Stored(_)) {
                return addr;
            }
            sink.release(addr, size);
        }
        for addr in &nodes.superseded {
            sink.release(*addr, nodes.geometry.node_size.into());
        }
        let root = match root {
            Child::Copied(node) if node.records.is_empty() => Pointer { addr: UNDEFINED, records: 0, total: 0 },
            root => nodes.write(sink, &root, depth, &mut Vec::new()),
        };
        let tree = Tree { addr: sink.allocate(size), geometry: nodes.geometry, root, depth };
        sink.write(tree.addr, &tree.encode_header());
        tree.addr
    }
}

impl NodeEditor {
    fn most(&self, depth: usize) -> usize {
        self.geometry.levels[depth].capacity * usize::from(self.geometry.split_percent) / 100
    }

    fn least(&self, depth: usize) -> usize {
        (self.geometry.levels[depth].capacity * usize::from(self.geometry.merge_percent) / 100).max(1)
    }

    fn count(&self, node: &DraftNode) -> usize {
        node.records.len() / self.geometry.record_size
    }

    /// The bytes of records `start..end`.
    fn span(&self, start: usize, end: usize) -> std::ops::Range<usize> {
        start * self.geometry.record_size..end * self.geometry.record_size
    }

    fn copy<'a>(&mut self, source: &dyn Source, child: &'a mut Child, depth: usize) -> Result<&'a mut DraftNode> {
        match child {
            Child::Copied(node) => Ok(node),
            Child::Stored(pointer) => {
                let stored = self.geometry.read(source, *pointer, depth)?;
                let children = (0..=stored.records).filter(|_| depth > 0).map(|i| stored.child(i).map(Child::Stored));
                let node =
                    DraftNode { records: stored.all_records().to_vec(), children: children.collect::<Result<_>>()? };
                self.superseded.push(pointer.addr);
                *child = Child::Copied(node);
                self.copy(source, child, depth)
            }
        }
    }

    /// The first record that is not before the one sought, and whether it is that one.
    fn locate(&self, node: &DraftNode, compare: &mut Comparator<'_>) -> Result<(usize, bool)> {
        let mut equal = false;
        let i = skip_while(0..self.count(node), |i| {
            let order = compare(Decoder::new(NODE, &node.records[self.span(i, i + 1)], self.geometry.widths))?;
            equal |= order.is_eq();
            Ok::<_, FormatError>(order.is_lt())
        })?;
        Ok((i, equal))
    }

    fn insert(
        &mut self,
        source: &dyn Source,
        node: &mut DraftNode,
        depth: usize,
        record: &[u8],
        compare: &mut Comparator<'_>,
    ) -> Result<()> {
        let (i, equal) = self.locate(node, compare)?;
        if equal {
            return Err(FormatError::Unsupported("a second record with one key in a version 2 B-tree"));
        }
        if depth == 0 {
            node.records.splice(self.span(i, i), record.iter().copied());
            return Ok(());
        }
        let child = self.copy(source, &mut node.children[i], depth - 1)?;
        self.insert(source, child, depth - 1, record, compare)?;
        self.balance(source, node, depth, i)
    }

    /// Removes and returns the record that `compare` finds equal, or the subtree's last record if `compare` is `None`.
    fn remove(
        &mut self,
        source: &dyn Source,
        node: &mut DraftNode,
        depth: usize,
        mut compare: Option<&mut Comparator<'_>>,
    ) -> Result<Vec<u8>> {
        let (i, here) = match (&mut compare, self.count(node)) {
            (Some(compare), _) => self.locate(node, compare)?,
            (None, count @ 1..) if depth == 0 => (count - 1, true),
            (None, count) => (count, false),
        };
        if depth == 0 && !here {
            return Err(FormatError::damaged(NODE, UNDEFINED, Damage::Missing("record where one belongs")));
        }
        if depth == 0 {
            return Ok(node.records.drain(self.span(i, i + 1)).collect());
        }
        let child = self.copy(source, &mut node.children[i], depth - 1)?;
        let mut record = self.remove(source, child, depth - 1, compare.filter(|_| !here))?;
        if here {
            node.records[self.span(i, i + 1)].swap_with_slice(&mut record);
        }
        self.balance(source, node, depth, i)?;
        Ok(record)
    }

    /// If child `i` is too full or too empty, pools it with a sibling and deals their records out again.
    fn balance(&mut self, source: &dyn Source, parent: &mut DraftNode, depth: usize, i: usize) -> Result<()> {
        let depth = depth - 1;
        let child = self.copy(source, &mut parent.children[i], depth)?;
        if (self.least(depth)..=self.most(depth)).contains(&self.count(child)) {
            return Ok(());
        }
        if parent.records.is_empty() {
            return Err(FormatError::invalid(NODE, UNDEFINED, "number of records", 0_u8));
        }
        let left = i.saturating_sub(1);
        let mut pool = mem::take(self.copy(source, &mut parent.children[left], depth)?);
        let right = self.copy(source, &mut parent.children[left + 1], depth)?;
        pool.records.extend_from_slice(&parent.records[self.span(left, left + 1)]);
        pool.records.append(&mut right.records);
        pool.children.append(&mut right.children);
        let dealt = self.divide(pool, depth);
        parent.records.splice(self.span(left, left + 1), dealt.records);
        parent.children.splice(left..left + 2, dealt.children);
        Ok(())
    }

    /// Cuts a node evenly into the fewest that hold it, and returns their parent.
    fn divide(&self, node: DraftNode, depth: usize) -> DraftNode {
        // A piece takes its records and the one that follows it, which the last piece lacks.
        let slots = self.count(&node) + 1;
        let pieces = slots.div_ceil(self.most(depth) + 1);
        let mut children = node.children.into_iter();
        let mut parent = DraftNode::default();
        let mut start = 0;
        for piece in 0..pieces {
            let end = start + slots / pieces + usize::from(piece < slots % pieces);
            let records = node.records[self.span(start, end - 1)].to_vec();
            let children = children.by_ref().take(end - start).collect();
            parent.children.push(Child::Copied(DraftNode { records, children }));
            parent.records.extend_from_slice(node.records.get(self.span(end - 1, end)).unwrap_or_default());
            start = end;
        }
        parent
    }

    fn write(&self, sink: &mut dyn Sink, child: &Child, depth: usize, buffer: &mut Vec<u8>) -> Pointer {
        let node = match child {
            Child::Stored(pointer) => return *pointer,
            Child::Copied(node) => node,
        };
        let pointers: Vec<_> = node.children.iter().map(|child| self.write(sink, child, depth - 1, buffer)).collect();
        let geometry = &self.geometry;
        buffer.clear();
        let mut e = Encoder::new(buffer, geometry.widths);
        e.checksummed(signature(depth), 0, |e| {
            e.u8(geometry.kind as u8).bytes(&node.records);
            for pointer in &pointers {
                e.addr(pointer.addr).uint(pointer.records as u64, geometry.count_width());
                e.uint(pointer.total, geometry.levels[depth - 1].total_width);
            }
        });
        e.pad_to(geometry.node_size as usize);
        let addr = sink.allocate(geometry.node_size.into());
        sink.write(addr, buffer);
        let records = self.count(node);
        let total = pointers.iter().fold(records as u64, |total, pointer| total.saturating_add(pointer.total));
        Pointer { addr, records, total }
    }
}
