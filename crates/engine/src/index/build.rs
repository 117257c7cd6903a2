//! Writes a version 1 B-tree in bulk, level by level, with the work shared among ranks.
//!
//! Each rank that holds entries packs them into nodes of its own; one scan a level gives it their address and their
//! neighbours. Its nodes are the entries of the level above, and move to fewer holders as they thin out.

use h5keel_format::chunks::btree1::{Head, LastKey};
use h5keel_format::message::ChunkIndex;
use h5keel_format::{Addr, PAGE, Sink, Source, UNDEFINED};
use h5keel_protocol::{Rank, Team};
use serde::{Deserialize, Serialize};

use super::patch::Growth;
use super::splice::{Root, Splice};
use super::tree::{Node, entry_of};
use super::{Placed, Stored, Tree, concat, count, overlay, split_off};
use crate::commit::{Commit, Echo, Leaf};
use crate::error::{Call, Error, Result};
use crate::space::Inner;
use crate::transfer::plan::SHARE;
use crate::transfer::{Run, runs_within};

/// The most entries that other ranks send to rank 0 to replace in place.
const MOST_REPLACED: usize = 1 << 17;

/// A level of up to this many nodes that one rank writes takes freed space node by node.
const FEW_NODES: u64 = 256;

pub type Cut<'a> = &'a dyn Fn(Rank) -> u64;

/// What is to go into it.
pub struct Update<'a> {
    pub source: &'a dyn Source,
    /// Makes the source read from the file again.
    pub forget: &'a dyn Fn(),
    pub stored: Option<Stored>,
    pub placed: &'a Placed,
    /// The dataset's header can switch twice in this commit, if its index needs that.
    pub may_detour: bool,
    /// Chunks that only their writers know, in the numbers of the whole extent: this rank's, and for any
    /// rank the number at which those of that rank and all higher ones begin.
    pub shard: Option<(Vec<Run>, Cut<'a>)>,
}

impl Update<'_> {
    /// Runs `step` once more if it finds damage, in case the bytes were stale. It must change nothing until it has read all.
    fn read<T>(&self, mut step: impl FnMut(&dyn Source) -> Result<T>) -> Result<T> {
        match step(self.source) {
            Err(Error::Format(_)) => {
                (self.forget)();
                step(self.source)
            }
            outcome => outcome,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Strategy {
    /// Chunks from `from` on go past the last key of a tree of `depth` levels. A new tree has none.
    Append { from: u64, depth: usize },
    /// About this many chunks of the old index go into a new tree.
    Rebuild(u64),
    /// Rank 0 has copied the paths that change.
    Spliced(Root),
}

/// What rank 0 has learnt of the old index.
#[derive(Default)]
struct Old {
    edges: Vec<Node>,
    replaced: Vec<Run>,
    runs: Vec<Run>,
}

/// The nodes of one level that a range of ranks holds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Stretch {
    nodes: u64,
    len: u64,
    first_key: u64,
    last_offset: u64,
}

/// Where a stretch lies, and what is on either side of it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Surroundings {
    /// Undefined if its nodes lie apart.
    addr: Addr,
    left: Addr,
    /// The first key and the address of the node that follows.
    right: Option<(u64, Addr)>,
    /// The new nodes of the whole level.
    nodes: u64,
}

impl Tree<'_> {
    /// # Collective
    /// Returns, on rank 0, the root.
    pub fn commit(&self, call: &mut Call<'_>, commit: &mut Commit<'_>, mut update: Update<'_>) -> Result<Root> {
        let team = call.team;
        let total = self.whole.count();
        let (pending, numbers) = update.placed.pending_extent(&self.whole);
        let (shard, shard_cuts) = update.shard.take().unzip();
        let mut shard = shard.unwrap_or_default();

        // An append usually begins inside the tree's last chunk, so its writers may hold replacements too.
        let mut old = Old::default();
        let stored_end = call.by_root(|| self.inspect(&update, &mut old))?;
        let overwritten = shard_cuts.map_or(Some(Vec::new()), |_| {
            let mine = Some(runs_within(&shard, 0..stored_end).collect::<Vec<_>>());
            let join =
                |lower: Option<_>, upper| Some(concat(lower?, upper?)).filter(|runs| runs.len() <= MOST_REPLACED);
            team.gather(mine, join).flatten()
        });
        update.may_detour &= shard_cuts.is_none();
        let strategy = call.by_root(|| self.choose(commit, &update, stored_end, overwritten, &mut old))?;
        let (from, numbers, entries, depth) = match strategy {
            Strategy::Append { from, depth } => (from, numbers.start.max(from)..numbers.end.max(from), pending, depth),
            Strategy::Rebuild(kept) => (0, 0..total, pending + kept, 0),
            Strategy::Spliced(root) => return Ok(root),
        };
        if !team.is_solo() {
            // Other ranks write nodes too.
            commit.echo = Echo::default();
        }
        let shard = split_off(&mut shard, from);
        let ranks = u64::from(team.size());
        let group = group_for(team, entries);
        let cut = |rank: Rank| match shard_cuts {
            _ if rank == 0 => from,
            _ if rank == team.size() => total,
            Some(cuts) => cuts(rank).max(from),
            None => {
                let share = u128::from(numbers.end - numbers.start) * u128::from(u64::from(rank).div_ceil(group));
                numbers.start + (share / u128::from(ranks.div_ceil(group))) as u64
            }
        };
        let mine = cut(team.rank())..cut(team.rank() + 1);
        let pending = if mine.is_empty() { Vec::new() } else { update.placed.find_pending(&self.whole, mine) };
        let kept = match strategy {
            Strategy::Rebuild(_) => team
                .scatter(team.is_root().then_some(std::mem::take(&mut old.runs)), |runs, rank| {
                    split_off(runs, cut(rank))
                }),
            _ => Vec::new(),
        };
        let mut replaced = Vec::new();
        let items = overlay(overlay(shard, pending, |_| ()), kept, |old| replaced.push(old));
        if matches!(strategy, Strategy::Rebuild(1..)) && self.replaced.is_some() {
            team.gather(replaced, concat).into_iter().flatten().for_each(|old| self.release_replaced(commit, old));
        }
        Ok(self.build(team, commit, items, depth, &old).into())
    }

    /// Returns the number after the old tree's last chunk, or 0 if that tree cannot be appended to.
    fn inspect(&self, update: &Update<'_>, old: &mut Old) -> Result<u64> {
        let appendable = |stored: &&Stored| stored.index.kind == ChunkIndex::BtreeV1 && !update.placed.shrunk;
        let Some(stored) = update.stored.as_ref().filter(appendable) else { return Ok(0) };
        let edge = update.read(|source| self.right_edge(source, stored.index.addr))?;
        let is_sound = |(edges, last): &(Vec<Node>, u64)| {
            stored.valid.number(&self.whole.coords(*last)).is_some()
                && edges.iter().all(|edge| edge.node.last <= self.ceiling)
        };
        let Some((edges, last)) = edge.filter(is_sound) else { return Ok(0) };
        old.edges = edges;
        Ok(last + 1)
    }

    /// `overwritten` are the shards' chunks before `stored_end`, unless they are too many.
    fn choose(
        &self,
        commit: &mut Commit<'_>,
        update: &Update<'_>,
        stored_end: u64,
        overwritten: Option<Vec<Run>>,
        old: &mut Old,
    ) -> Result<Strategy> {
        let Some(stored) = &update.stored else { return Ok(Strategy::Append { from: 0, depth: 0 }) };
        let root = stored.index.addr;
        if let Some(overwritten) = overwritten.filter(|_| stored_end > 0) {
            let replaced = overlay(overwritten, update.placed.find_pending(&self.whole, 0..stored_end), |_| ());
            // A rebuild switches all chunks at once, and costs little more once many of them change.
            let few = count(&replaced) <= 1 || count(&replaced) < (stored_end - 1) / 4;
            if few && update.read(|source| self.replace(source, commit, root, &replaced))? {
                old.replaced = replaced;
                return Ok(Strategy::Append { from: stored_end, depth: old.edges.len() });
            }
        }
        old.edges.clear();
        if update.may_detour && stored.index.kind == ChunkIndex::BtreeV1 {
            let pending = update.placed.find_pending(&self.whole, 0..self.whole.count());
            let plan = |_: &dyn Source| Splice::plan(self, update.source, (stored, &update.placed.indexed), &pending);
            if let Some(splice) = update.read(plan)? {
                return Ok(Strategy::Spliced(splice.write(commit)));
            }
        }
        old.runs = update.read(|source| stored.find(source, &self.whole, 0..self.whole.count(), usize::MAX))?.0;
        // The space of an index that can be read, and yet is damaged, is left alone.
        let blocks = match stored.index.kind {
            ChunkIndex::BtreeV1 if !update.placed.shrunk => stored.nodes(update.source, self),
            _ => stored.space(update.source, |coords| stored.valid.number(coords).is_none()),
        };
        blocks.into_iter().flatten().for_each(|block| commit.space.retire(block));
        Ok(Strategy::Rebuild(count(&old.runs)))
    }

    fn build(&self, team: &Team, commit: &mut Commit<'_>, mut items: Vec<Run>, depth: usize, old: &Old) -> Addr {
        let mut total = team.reduce(count(&items), |lower, upper| lower + upper);
        let old_root = old.edges.last().map_or(UNDEFINED, |edge| edge.addr);
        if total == 0 {
            return old_root;
        }
        let mut growth = Vec::new();
        for level in 0usize.. {
            items = team.gather_groups(group_for(team, total), items, concat).unwrap_or_default();
            let edge = old.edges.get(level);
            let room = edge.map_or(0, |edge| self.geometry.capacity().saturating_sub(edge.node.entries.len()));
            let taken: Vec<_> = items.iter().flat_map(|run| run.singly()).take(room).collect();
            if let Some(last_taken) = taken.last() {
                items = split_off(&mut items, last_taken.end());
            }

            let nodes = count(&items).div_ceil(self.geometry.capacity() as u64);
            let left = edge.map_or(UNDEFINED, |edge| edge.addr);
            let has_gaps = commit.space.has_freed(self.geometry.node_size() as u64);
            let (addrs, place, first) = if team.is_solo() && nodes <= FEW_NODES && has_gaps {
                let addrs: Vec<_> = (1..=nodes).map(|node| self.allocate(commit, node == nodes)).collect();
                let first = items.first().zip(addrs.first()).map(|(item, addr)| (item.first, *addr));
                (addrs, Surroundings { addr: UNDEFINED, left, right: None, nodes }, first)
            } else {
                let offsets = self.offsets(nodes);
                let (place, first) = self.place(team, commit, &items, &offsets, left);
                (offsets.iter().map(|offset| place.addr.saturating_add(*offset)).collect(), place, first)
            };
            let key_of = |next: Option<(u64, Addr)>| {
                next.map_or(self.ceiling.clone(), |(key, _)| LastKey { coords: self.whole.coords(key), after: false })
            };
            if edge.is_some() {
                growth.push(Growth {
                    entries: taken,
                    right: first.map_or(UNDEFINED, |(_, addr)| addr),
                    last: key_of(first),
                });
            }
            items = self.write_nodes(commit, level as u8, &items, &addrs, place, key_of);
            total = place.nodes;

            if level + 1 == depth && total > 0 {
                let old_root = edge.map(|edge| (self.first_of(edge).expect("checked with the edge"), edge.addr));
                items.splice(..0, old_root.map(|(first, addr)| node_item(first, addr)));
                total += 1;
            } else if level + 1 == depth || level >= depth && total == 1 {
                if !old.edges.is_empty() {
                    self.append(commit, &old.edges, &growth, &old.replaced);
                }
                return first.map_or(old_root, |(_, addr)| addr);
            }
        }
        unreachable!("each level has fewer nodes than the last")
    }

    /// Where a rank's nodes lie, counted from the start of a page.
    fn offsets(&self, nodes: u64) -> Vec<u64> {
        let size = self.geometry.node_size() as u64;
        let mut end = 0;
        let offset = |node| {
            let offset = end + self.shift(PAGE - end % PAGE, node + 1 == nodes);
            end = offset + size;
            offset
        };
        (0..nodes).map(offset).collect()
    }

    /// # Collective
    /// Returns this rank's place and, on rank 0, the first key and the address of the level's first new node.
    fn place(
        &self,
        team: &Team,
        commit: &mut Commit<'_>,
        items: &[Run],
        offsets: &[u64],
        left: Addr,
    ) -> (Surroundings, Option<(u64, Addr)>) {
        let mine = items.first().zip(offsets.last()).map_or(Stretch::default(), |(first, last)| Stretch {
            nodes: offsets.len() as u64,
            len: last + self.geometry.node_size() as u64,
            first_key: first.first,
            last_offset: *last,
        });
        let after = |lower: &Stretch| if self.changeable { lower.len.next_multiple_of(PAGE) } else { lower.len };
        let join = |lower: &Stretch, upper: &Stretch| match (lower.nodes, upper.nodes) {
            (0, _) => *upper,
            (_, 0) => *lower,
            (a, b) => Stretch {
                nodes: a + b,
                len: after(lower) + upper.len,
                last_offset: after(lower) + upper.last_offset,
                ..*lower
            },
        };
        let mut first = None;
        let allocate = |all: &Stretch| {
            let inner = if all.nodes == mine.nodes { Inner::At(offsets) } else { Inner::Unknown };
            let alignment = if self.changeable { PAGE } else { 1 };
            let addr = match all.nodes {
                0 => 0,
                1 => self.allocate(commit, true),
                _ => commit.space.metadata(all.len, inner, &|addr| self.rules.aligned(addr, alignment)),
            };
            first = (all.nodes > 0).then_some((all.first_key, addr));
            Surroundings { addr, left, right: None, nodes: all.nodes }
        };
        let split = |place: Surroundings, lower: &Stretch, upper: &Stretch| {
            let addr = place.addr.saturating_add(after(lower));
            let right = if upper.nodes > 0 { Some((upper.first_key, addr)) } else { place.right };
            let left = if lower.nodes > 0 { place.addr.saturating_add(lower.last_offset) } else { place.left };
            (Surroundings { right, ..place }, Surroundings { addr, left, ..place })
        };
        (team.scan(mine, join, allocate, split), first)
    }

    /// Returns the entries that lead to the nodes.
    fn write_nodes(
        &self,
        commit: &mut Commit<'_>,
        level: u8,
        items: &[Run],
        addrs: &[Addr],
        place: Surroundings,
        key_of: impl Fn(Option<(u64, Addr)>) -> LastKey,
    ) -> Vec<Run> {
        let mut chunks = items.iter().flat_map(|run| run.singly()).peekable();
        let mut parents = Vec::with_capacity(addrs.len());
        let mut batch = Vec::new();
        let mut bytes = Vec::new();
        let mut left = place.left;
        let mut coords = self.whole.cursor();
        for (node, &addr) in addrs.iter().enumerate() {
            batch.clear();
            batch.extend(chunks.by_ref().take(self.geometry.capacity()));
            let right = chunks.peek().map(|next| (next.first, addrs[node + 1])).or(place.right);
            let head = Head { level, left, right: right.map_or(UNDEFINED, |(_, addr)| addr) };
            // A stretch is written with its padding, so that a rank's nodes are one write.
            if node > 0 && place.addr != UNDEFINED {
                commit.pad(left + bytes.len() as u64, addr - left - bytes.len() as u64);
            }
            bytes.clear();
            let entries = batch.iter().map(|chunk| (coords(chunk.first), entry_of(*chunk)));
            self.geometry.encode(&mut bytes, head, entries, &key_of(right));
            commit.write(addr, &bytes);
            if commit.space.loan.is_some() {
                let chunks = batch.iter().enumerate().filter(|(_, chunk)| chunk.placeholders().is_some());
                let blanks = Vec::from_iter(chunks.map(|(at, chunk)| (self.geometry.entry_range(at), chunk.addr)));
                let widths = self.geometry.widths;
                commit.leaves.extend((!blanks.is_empty()).then(|| Leaf { addr, bytes: bytes.clone(), widths, blanks }));
            }
            left = addr;
            parents.push(node_item(batch[0].first, left));
        }
        parents
    }
}

fn node_item(first: u64, addr: Addr) -> Run {
    Run { first, count: 1, addr, size: 0, mask: 0 }
}

/// How many ranks pool their entries, for each holder to have about [`SHARE`] or more.
fn group_for(team: &Team, entries: u64) -> u64 {
    u64::from(team.size()).div_ceil((entries / SHARE).max(1)).next_power_of_two()
}
