//! Changing a version 1 B-tree by copying only the paths that change: insertions anywhere, and removals.
//!
//! Readers keep a whole tree throughout, since no entry of an old node moves. The difficulty is the sibling pointers.
//! Stock follows them as it shrinks a dataset, and gives wrong values if two nodes of the tree do not point at each
//! other, but no single write can change both. So a commit makes a detour, each step of which stock can edit:
//!
//! 1. The node to the left of each stretch of new nodes is *opened*: its last key becomes the tree's greatest. It then
//!    needs no right sibling to keep that key high enough.
//! 2. The dataset switches to interim copies of the new nodes, whose outer siblings are undefined.
//! 3. The old nodes beside them are pointed at the final copies, which are not in the tree yet.
//! 4. The dataset switches to those, so that every pair of pointers comes right at once.
//! 5. The opened keys are lowered again.

use std::collections::BTreeMap;
use std::rc::Rc;

use h5keel_format::chunks::Entry;
use h5keel_format::chunks::btree1::{Head, LastKey, Side};
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Addr, Encoder, Sink, Source, UNDEFINED};

use super::paths::{Path, Paths};
use super::stored::Stored;
use super::tree::{Node, Tree, chunk_of, entry_of};
use crate::commit::{Commit, Stage};
use crate::error::Result;
use crate::space::{Former, Retired};
use crate::transfer::Run;

/// A rebuild takes fewer steps, and so is better unless it would write this many times the leaves.
const ADVANTAGE: u64 = 3;

/// The root of a tree that has changed.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Root {
    pub addr: Addr,
    /// The root to which the dataset must switch first.
    pub interim: Option<Addr>,
}

impl From<Addr> for Root {
    fn from(addr: Addr) -> Self {
        Self { addr, interim: None }
    }
}

type Entries = Vec<(Coords, Entry)>;

enum Item {
    Kept(Coords, Entry),
    /// The new nodes of a stretch on the level below, by its number there.
    Stretch(usize),
}

/// Neighbouring nodes of one level that new ones replace.
struct Stretch {
    old: Vec<Path>,
    items: Vec<Item>,
    /// The address of the node before, and the count of its entries.
    left: Option<(Addr, usize)>,
    /// The key and the address of the node that follows.
    right: Option<(Coords, Addr)>,
}

/// All that a splice has read. Nothing has been written yet.
pub struct Splice<'a> {
    tree: &'a Tree<'a>,
    /// Leaves first.
    levels: Vec<Vec<Stretch>>,
    /// The last node of each level, root first.
    edge: Vec<Rc<Node>>,
    superseded: Vec<Addr>,
    replaced: Vec<Run>,
    dropped: Vec<Retired>,
}

/// The search for the leaves that change.
struct Search<'a, 'b> {
    paths: Paths<'a>,
    stored: &'b Stored,
    /// An entry that lies in one of these and is not valid must go.
    reaches: [&'b Region; 2],
    leaves: BTreeMap<Path, Entries>,
    /// How many more leaves may change.
    allowance: u64,
    replaced: Vec<Run>,
    dropped: Vec<Retired>,
}

impl Search<'_, '_> {
    fn may_drop(&self, from: &[u64], to: Option<&Coords>) -> bool {
        let between = |region: &Region, to| region.count_before(to).saturating_sub(region.count_before(from));
        to.is_none_or(|to| self.reaches.iter().any(|reach| between(reach, to) > between(&self.stored.valid, to)))
    }

    /// Visits the subtree that takes the `new` entries, and has no key from `to` on.
    fn visit(&mut self, path: &mut Path, mut new: &[(Coords, Entry)], to: Option<&Coords>) -> Result<()> {
        let node = &self.paths.node(path)?.node;
        if node.head.level == 0 {
            self.change_leaf(path, &node.entries, new);
            return Ok(());
        }
        for (slot, (key, _)) in node.entries.iter().enumerate() {
            let next = node.entries.get(slot + 1).map(|(next, _)| next);
            let own;
            (own, new) = new.split_at(new.partition_point(|(coords, _)| next.is_none_or(|next| coords < next)));
            if self.allowance > 0 && (!own.is_empty() || self.may_drop(key, next.or(to))) {
                path.push(slot);
                self.visit(path, own, next.or(to))?;
                path.pop();
            }
        }
        Ok(())
    }

    fn change_leaf(&mut self, path: &Path, old: &[(Coords, Entry)], new: &[(Coords, Entry)]) {
        let is_valid = |coords: &[u64]| self.stored.valid.number(coords).is_some();
        if new.is_empty() && old.iter().all(|(coords, _)| is_valid(coords)) {
            return;
        }
        let mut entries = Vec::with_capacity(old.len() + new.len());
        let mut new = new.iter().cloned().peekable();
        for (coords, entry) in old {
            entries.extend(std::iter::from_fn(|| new.next_if(|(first, _)| first < coords)));
            if !is_valid(coords) {
                self.dropped.push(Retired::one(Former::Data, entry.addr, self.stored.size_of(entry)));
            } else if new.peek().is_some_and(|(first, _)| first == coords) {
                self.replaced.push(chunk_of(*entry));
            } else {
                entries.push((coords.clone(), *entry));
            }
        }
        entries.extend(new);
        self.allowance -= 1;
        self.leaves.insert(path.clone(), entries);
    }
}

impl<'a> Splice<'a> {
    /// `None` if a rebuild is better, or if an old node cannot be patched. `indexed` is the extent that the tree was made for.
    pub fn plan(
        tree: &'a Tree<'a>,
        source: &'a dyn Source,
        (stored, indexed): (&Stored, &Region),
        pending: &[Run],
    ) -> Result<Option<Self>> {
        let mut paths = Paths::new(tree, source, stored.index.addr);
        let root = &paths.node(&[])?.node;
        if root.head.level == 0 || root.entries.is_empty() {
            return Ok(None);
        }
        let edge = paths.right_edge()?;
        // The last nodes may be nearly empty, so the first ones tell the size better.
        let (mut path, mut leaves) = (Path::new(), 1_u64);
        for _ in 1..edge.len() {
            leaves = leaves.saturating_mul(paths.node(&path)?.node.entries.len() as u64);
            path.push(0);
        }
        let added = super::count(pending) / tree.geometry.capacity() as u64;
        let allowance = (leaves / ADVANTAGE).saturating_sub(added);
        let can_raise = |edge: &Rc<Node>| {
            let key = tree.geometry.key_range(edge.node.entries.len());
            edge.node.last == tree.ceiling || edge.node.last < tree.ceiling && tree.is_switchable(edge.addr, key)
        };
        if allowance == 0 || !edge.iter().all(can_raise) {
            return Ok(None);
        }
        let mut coords = tree.whole.cursor();
        let new: Entries =
            pending.iter().flat_map(|run| run.singly()).map(|chunk| (coords(chunk.first), entry_of(chunk))).collect();
        let (leaves, replaced, dropped) = Default::default();
        let mut search =
            Search { paths, stored, reaches: [indexed, &tree.whole], leaves, allowance, replaced, dropped };
        search.visit(&mut Path::new(), &new, None)?;
        let Search { mut paths, leaves, allowance, replaced, dropped, .. } = search;
        if allowance == 0 {
            return Ok(None);
        }
        let mut splice = Self { tree, levels: Vec::new(), edge, superseded: Vec::new(), replaced, dropped };
        Ok(splice.find_stretches(&mut paths, leaves)?.then_some(splice))
    }

    /// Returns whether all their neighbours can be patched.
    fn find_stretches(&mut self, paths: &mut Paths<'_>, mut leaves: BTreeMap<Path, Entries>) -> Result<bool> {
        // Old nodes can be pointed only at new ones, so where all the leaves of a stretch go, a neighbour is copied.
        for old in neighbourhoods(paths, leaves.keys().cloned())? {
            if old.iter().all(|path| leaves[path].is_empty()) {
                let left = paths.beside(&old[0], Side::Left)?;
                let Some(path) = left.or(paths.beside(&old[old.len() - 1], Side::Right)?) else { return Ok(false) };
                leaves.insert(path.clone(), paths.node(&path)?.node.entries.clone());
            }
        }
        let kept = |(coords, entry)| Item::Kept(coords, entry);
        let mut changed: BTreeMap<Path, Vec<Item>> =
            leaves.into_iter().map(|(path, entries)| (path, entries.into_iter().map(kept).collect())).collect();
        while !changed.is_empty() {
            let mut stretches = Vec::new();
            for old in neighbourhoods(paths, changed.keys().cloned())? {
                let items = old.iter().flat_map(|path| changed.remove(path)).flatten().collect();
                let left = paths.beside(&old[0], Side::Left)?.map(|path| paths.outline(&path)).transpose()?;
                let right =
                    paths.beside(&old[old.len() - 1], Side::Right)?.map(|path| paths.entry(&path)).transpose()?;
                for path in &old {
                    self.superseded.push(paths.node(path)?.addr);
                }
                stretches.push(Stretch { old, items, left, right });
            }
            changed = parents(paths, &stretches)?;
            self.levels.push(stretches);
        }
        let (tree, geometry) = (self.tree, &self.tree.geometry);
        let can_patch_left = |&(addr, entries): &(Addr, usize)| {
            let patches = [geometry.sibling_range(Side::Right), geometry.key_range(entries)];
            patches.into_iter().all(|bytes| tree.is_switchable(addr, bytes))
        };
        let can_patch_right = |(_, addr): &(_, Addr)| tree.is_switchable(*addr, geometry.sibling_range(Side::Left));
        let can_patch =
            |stretch: &Stretch| stretch.left.iter().all(can_patch_left) && stretch.right.iter().all(can_patch_right);
        Ok(self.levels.iter().flatten().all(can_patch))
    }

    pub fn write(self, commit: &mut Commit<'_>) -> Root {
        let tree = self.tree;
        if self.levels.is_empty() {
            return self.edge[0].addr.into();
        }
        // Stock would not raise a key that lies below an opened one, so the tree's last keys must be as high as those.
        let has_raised = tree.raise(commit, self.edge.iter().map(|node| &**node));
        let interim = commit.is_public().then(|| {
            commit.next_patches();
            for (left, entries) in self.levels.iter().flatten().filter_map(|stretch| stretch.left) {
                let (addr, key) = tree.last_key_patch(left, entries, &tree.ceiling);
                if has_raised { commit.patch_alongside(addr, &key) } else { commit.amend(addr, &key) }
            }
            self.write_version(commit, Version::Interim)
        });
        let addr = self.write_version(commit, Version::Final);
        self.superseded.iter().for_each(|addr| tree.release_node(commit, *addr));
        self.replaced.iter().for_each(|chunk| tree.release_replaced(commit, *chunk));
        self.dropped.iter().for_each(|chunk| commit.space.retire(*chunk));
        Root { addr, interim }
    }

    /// Writes the new nodes of all levels, and returns the root.
    fn write_version(&self, commit: &mut Commit<'_>, version: Version) -> Addr {
        let mut below = Vec::<Entries>::new();
        for (stretches, level) in self.levels.iter().zip(0..=u8::MAX) {
            let write = |stretch: &Stretch| {
                let mut entries = Vec::with_capacity(stretch.items.len());
                for item in &stretch.items {
                    match item {
                        Item::Kept(coords, entry) => entries.push((&coords[..], *entry)),
                        Item::Stretch(number) => entries.extend(borrowed(&below[*number])),
                    }
                }
                self.write_stretch(commit, version, level, &entries, Some(stretch))
            };
            below = stretches.iter().map(write).collect();
        }
        let (mut top, mut level) = (below.remove(0), self.edge[0].node.head.level);
        while top.len() > 1 {
            level = level.saturating_add(1);
            top = self.write_stretch(commit, version, level, &borrowed(&top).collect::<Vec<_>>(), None);
        }
        top[0].1.addr
    }

    /// Deals `entries` out evenly to the fewest nodes, and returns the entries that lead to those.
    fn write_stretch(
        &self,
        commit: &mut Commit<'_>,
        version: Version,
        level: u8,
        entries: &[(&[u64], Entry)],
        stretch: Option<&Stretch>,
    ) -> Entries {
        let (tree, geometry) = (self.tree, &self.tree.geometry);
        let (left, right) = stretch.map_or((None, None), |stretch| (stretch.left, stretch.right.as_ref()));
        let nodes = entries.len().div_ceil(geometry.capacity());
        let cut = |node: usize| entries.len() * node / nodes;
        let addrs: Vec<_> = (1..=nodes).map(|node| tree.allocate(commit, node == nodes && right.is_none())).collect();
        let before = |coords: &[u64]| LastKey { coords: coords.into(), after: false };
        let is_final = version == Version::Final;
        let mut bytes = Vec::new();
        for (node, &addr) in addrs.iter().enumerate() {
            let next = match addrs.get(node + 1) {
                Some(next) => Some((entries[cut(node + 1)].0, *next)),
                None => right.filter(|_| is_final).map(|(key, addr)| (&key[..], *addr)),
            };
            let previous = addrs[..node].last().copied().or(left.filter(|_| is_final).map(|(left, _)| left));
            let head =
                Head { level, left: previous.unwrap_or(UNDEFINED), right: next.map_or(UNDEFINED, |next| next.1) };
            let last = next.map_or_else(|| tree.ceiling.clone(), |(key, _)| before(key));
            bytes.clear();
            geometry.encode(&mut bytes, head, entries[cut(node)..cut(node + 1)].iter().copied(), &last);
            commit.write(addr, &bytes);
            if !is_final {
                tree.release_node(commit, addr);
            }
        }
        let relink = |commit: &mut Commit<'_>, node: Addr, side, sibling| {
            let bytes = Encoder::collect(geometry.widths, |e| _ = e.addr(sibling));
            commit.switch(Stage::Relinked, node + geometry.sibling_range(side).start as u64, bytes);
        };
        if let Some((left, count)) = left.filter(|_| is_final) {
            relink(commit, left, Side::Right, addrs[0]);
            let (addr, key) = tree.last_key_patch(left, count, &before(entries[0].0));
            commit.switch(Stage::Tidied, addr, key);
        }
        if let Some((_, right)) = right.filter(|_| is_final) {
            relink(commit, *right, Side::Left, addrs[nodes - 1]);
        }
        let entry = |(node, &addr): (usize, &Addr)| (entries[cut(node)].0.into(), Entry { addr, size: 0, mask: 0 });
        addrs.iter().enumerate().map(entry).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Interim,
    Final,
}

fn borrowed(entries: &Entries) -> impl Iterator<Item = (&[u64], Entry)> {
    entries.iter().map(|(coords, entry)| (&coords[..], *entry))
}

/// Groups the sorted paths of one level into stretches of neighbours.
fn neighbourhoods(paths: &mut Paths<'_>, sorted: impl Iterator<Item = Path>) -> Result<Vec<Vec<Path>>> {
    let (mut groups, mut next) = (Vec::<Vec<Path>>::new(), None);
    for path in sorted {
        let follows = std::mem::replace(&mut next, paths.beside(&path, Side::Right)?).is_some_and(|next| next == path);
        match groups.last_mut() {
            Some(group) if follows => group.push(path),
            _ => groups.push(vec![path]),
        }
    }
    Ok(groups)
}

/// What the nodes above these `stretches` come to hold. New nodes go to the parent of the first that they replace.
fn parents(paths: &mut Paths<'_>, stretches: &[Stretch]) -> Result<BTreeMap<Path, Vec<Item>>> {
    let mut replaced = BTreeMap::<Path, BTreeMap<usize, Option<usize>>>::new();
    for (number, stretch) in stretches.iter().enumerate() {
        for (place, (slot, above)) in stretch.old.iter().filter_map(|path| path.split_last()).enumerate() {
            replaced.entry(above.into()).or_default().insert(*slot, (place == 0).then_some(number));
        }
    }
    let items = |(path, slots): (Path, BTreeMap<_, Option<_>>)| {
        let item = |(slot, (coords, entry)): (usize, &(Coords, Entry))| match slots.get(&slot) {
            Some(stretch) => stretch.map(Item::Stretch),
            None => Some(Item::Kept(coords.clone(), *entry)),
        };
        let items = paths.node(&path)?.node.entries.iter().enumerate().filter_map(item).collect();
        Ok((path, items))
    };
    replaced.into_iter().map(items).collect()
}
