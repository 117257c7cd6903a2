//! Who moves which bytes. Pure: a plan depends on the summary that all ranks share, and a rank's
//! part in it on its own selection. Nothing here grows with the number of ranks.

use std::ops::Range;

use h5keel_format::selection::Coords;
use h5keel_io::Layout;
use h5keel_protocol::{Rank, Topology};
use serde::{Deserialize, Serialize};

use super::{Flow, Geometry, MOST_HELD};

/// An aggregator serves no more ranks than this, unless the user says so or there is too little data to divide.
pub const SHARE: u64 = 1024;

/// On a shared file system, a run of more bytes is worth a call of its own, rather than being written twice.
const LONGEST_GATHERED: u64 = 32 << 10;

/// On one node, so many ranks can each read all that they span with fewer copies than an exchange makes.
const FEW_READERS: Rank = 3;

/// On a local disk, a rank makes a call for each of so many runs, however short they are.
const FEW_RUNS: u64 = 16;

/// The largest round, whatever the hints.
pub(super) const LARGEST_ROUND: u64 = 16 << 20;

/// What the ranks select, reduced in the opening agreement.
#[derive(Debug, Default, Hash, Serialize, Deserialize)]
pub struct Summary {
    /// How many ranks select anything, and the lowest of them.
    pub ranks: Rank,
    pub lowest: Rank,
    /// The corners, both included, of the box that holds it all.
    pub bounds: Option<(Coords, Coords)>,
    pub elements: u64,
    pub runs: u64,
    /// The most that any one rank has.
    pub most_elements: u64,
    pub most_runs: u64,
    /// Set if all those ranks select the same.
    pub fingerprint: Option<u64>,
    /// Some rank writes only some members of its elements.
    pub partial: bool,
}

/// `SmallVec`'s own `clone` goes element by element, and takes several times as long.
impl Clone for Summary {
    fn clone(&self) -> Self {
        let bounds = self.bounds.as_ref().map(|(low, high)| (Coords::from_slice(low), Coords::from_slice(high)));
        Self { bounds, ..*self }
    }
}

impl Summary {
    pub fn merge(mut self, upper: Self) -> Self {
        let (Some((low, high)), Some((upper_low, upper_high))) = (&mut self.bounds, &upper.bounds) else {
            return if self.bounds.is_some() { self } else { upper };
        };
        for (ours, theirs, pick) in [(low, upper_low, u64::min as fn(u64, u64) -> u64), (high, upper_high, u64::max)] {
            ours.truncate(theirs.len());
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = pick(*ours, *theirs));
        }
        Self {
            ranks: self.ranks + upper.ranks,
            lowest: self.lowest,
            bounds: self.bounds,
            elements: self.elements.saturating_add(upper.elements),
            runs: self.runs.saturating_add(upper.runs),
            most_elements: self.most_elements.max(upper.most_elements),
            most_runs: self.most_runs.max(upper.most_runs),
            fingerprint: self.fingerprint.filter(|_| self.fingerprint == upper.fingerprint),
            partial: self.partial | upper.partial,
        }
    }

    /// Whether `rank` must write what it selects. Of ranks that write the same elements, one is enough.
    pub fn needs_write_of(&self, rank: Rank) -> bool {
        self.fingerprint.is_none() || self.lowest == rank
    }

    /// True if the selections, laid end to end, would nearly fill `span`.
    pub fn is_dense(&self, span: &Range<u64>) -> bool {
        self.elements / 7 >= (span.end - span.start) / 8
    }
}

/// The job and its storage, as all ranks know them.
#[derive(Clone, Debug)]
pub struct Site {
    pub ranks: Rank,
    pub topology: Topology,
    /// The file system's block, or the stripe.
    pub block: u64,
    /// The file's layout, or what the user says that it is.
    pub stripes: Option<Layout>,
    /// Small writes cost little: one node, with a local file system.
    pub local: bool,
    pub round: Option<u64>,
    pub aggregators: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Each rank does its own I/O.
    Direct,
    /// One rank's I/O is all that is needed: the others select nothing, or write the same elements.
    Single(Rank),
    /// All read the same, and rank 0 does it for them.
    Broadcast,
    Exchange,
}

impl Site {
    /// The bytes that a rank handles at a time. On one node that is what stays in a core's cache.
    pub fn round(&self) -> u64 {
        self.round.unwrap_or(if self.local { 512 << 10 } else { self.block.max(4 << 20) }).min(LARGEST_ROUND)
    }

    /// Runs of this many bytes gain nothing by being joined with other ranks'.
    pub(super) fn long_run(&self) -> u64 {
        if self.local { 32 << 10 } else { self.block.max(1 << 20) }.min(self.round())
    }

    pub fn has_short_runs(&self, summary: &Summary, geometry: Geometry) -> bool {
        geometry.bytes(summary.elements) / summary.runs.max(1) < self.long_run()
    }

    /// Whether an independent write costs less by way of the journal, where it is written twice, than with a call for each run.
    pub fn gains_by_gathering(&self, summary: &Summary, geometry: Geometry) -> bool {
        // Each journaled write takes three calls, and reads a notice of every rank.
        let least_runs = 16 + u64::from(self.ranks) / 32;
        summary.runs >= least_runs && geometry.bytes(summary.elements) / summary.runs <= LONGEST_GATHERED
    }

    /// Whether a few short calls cost less than an exchange, and the user has not asked for one.
    fn has_cheap_calls(&self) -> bool {
        self.local && self.round.is_none()
    }

    /// Whether a rank's own transfer of one run takes no longer than a few messages.
    pub fn is_slight(&self, mine: &Summary, geometry: Geometry) -> bool {
        self.has_cheap_calls() && geometry.bytes(mine.elements) <= self.long_run()
    }

    /// Whether rank 0 reserves all the space of a write of `len` bytes. A local disk takes the ranks one at a time, so
    /// there it does, unless a peer could write much before that rank has come.
    pub fn reserves_at_once(&self, len: u64) -> bool {
        self.local && len / u64::from(self.ranks) <= 2 * self.round()
    }

    /// The part of a `span` for which one rank reserves space.
    pub fn share_to_reserve(&self, rank: Rank, geometry: Geometry, span: &Range<u64>) -> Range<u64> {
        let len = span.end - span.start;
        let shares = if self.reserves_at_once(geometry.bytes(len)) { 1 } else { self.ranks };
        let cut =
            |rank: Rank| span.start + (u128::from(len) * u128::from(rank.min(shares)) / u128::from(shares)) as u64;
        cut(rank)..cut(rank + 1)
    }

    /// Chooses a route for a collective transfer that touches `span`.
    pub fn route(&self, summary: &Summary, geometry: Geometry, span: &Range<u64>, flow: Flow) -> Route {
        let writing = flow == Flow::Write;
        let alike = summary.fingerprint.is_some();
        let runs = summary.runs.max(1);
        let scattered = geometry.bytes(span.end - span.start) / runs >= self.round();
        let few_readers = !writing && summary.ranks <= FEW_READERS && self.aggregators.is_none();
        let few = self.has_cheap_calls() && (summary.most_runs <= FEW_RUNS || few_readers);
        // Ranks that write different members of the same elements would undo each other.
        if writing && (geometry.filtered || summary.partial && summary.ranks > 1 && !alike) {
            Route::Exchange
        } else if summary.ranks == 1 || alike && writing {
            Route::Single(summary.lowest)
        } else if alike && summary.ranks == self.ranks && !self.local {
            Route::Broadcast
        } else if !geometry.filtered && (!self.has_short_runs(summary, geometry) || scattered || few) {
            Route::Direct
        } else {
            Route::Exchange
        }
    }

    /// Cuts `span` into windows and gives them to aggregators. With a `unit`, windows are multiples of that many
    /// elements from the span's start; without, they end at block edges, given that the span begins at `offset`.
    pub fn plan(&self, geometry: Geometry, span: Range<u64>, unit: Option<u64>, offset: u64) -> Plan {
        let ranks = u64::from(self.ranks);
        let element = geometry.element as u128;
        let bytes = u128::from(span.end - span.start) * element;
        let (wanted, worthwhile) = match self.local {
            // Filtering is the work, and every rank has a core for it.
            _ if geometry.filtered => (ranks, 16 << 10),
            true => (ranks, 64 << 10),
            false => (ranks.div_ceil(SHARE).max(4 * u64::from(self.topology.nodes)), self.block.max(256 << 10)),
        };
        let useful = bytes.div_ceil(worthwhile.min(self.round()).into()).max(ranks.div_ceil(SHARE).into());
        let chosen = self.aggregators.filter(|_| !geometry.filtered).unwrap_or(useful.min(wanted.into()) as u64);
        let aggregators = chosen.clamp(1, ranks);

        // A round of filtering ends when its slowest rank does, so longer rounds waste less.
        let round = if geometry.filtered && self.round.is_none() { 2 << 20 } else { self.round() };
        // The page cache takes an aligned window in one piece. Short stretches would be shared out too unevenly.
        let is_long = bytes / u128::from(aggregators) >= 8 * u128::from(round);
        let block = if self.local && is_long { round } else { self.block.min(round) };
        let grain = unit.map_or(u128::from(block).max(element), |unit| u128::from(unit) * element);
        let lead = if unit.is_some() { 0 } else { u128::from(offset) % grain };
        let share = (bytes + lead).div_ceil(aggregators.into());
        let window = share.div_ceil(share.div_ceil(round.into()).max(1)).div_ceil(grain).max(1) * grain;
        let rounds = (bytes + lead).div_ceil(window).div_ceil(aggregators.into()).max(1) as u64;
        let spaced = self.topology.blocked;
        Plan {
            span,
            element,
            window,
            part: window,
            stretch: window * u128::from(rounds),
            lead,
            aggregators,
            rounds,
            ranks,
            spaced,
        }
    }
}

/// Windows, each with one aggregator and one round.
pub trait Schedule {
    /// The window that `rank` aggregates in `round`.
    fn window_of(&self, rank: Rank, round: u64) -> Option<Range<u64>>;

    /// Finds the windows of `round` that hold a selected position. `next` gives the first from a position on.
    fn errands(&self, round: u64, next: &dyn Fn(u64) -> Option<u64>) -> Errands;

    /// How many parts the windows of `round` have, and the elements of one. The filtered chunks of each part get their
    /// places as if it were a round.
    fn parts(&self, _round: u64) -> (u64, u64) {
        (1, u64::MAX)
    }
}

/// Gives each aggregator one stretch of the span, which is mostly its own data when ranks hold stretches too.
#[derive(Clone, Debug)]
pub struct Plan {
    pub span: Range<u64>,
    element: u128,
    /// In bytes, so that edges stay on the file's blocks whatever the size of an element.
    window: u128,
    /// The bytes of a window before it was widened, and of all an aggregator's windows.
    part: u128,
    stretch: u128,
    /// The bytes of window 0 that lie before the span.
    lead: u128,
    pub aggregators: u64,
    pub rounds: u64,
    ranks: u64,
    /// Aggregators are spread evenly over the ranks. Otherwise they are the first ranks.
    spaced: bool,
}

/// What a rank has for one round.
#[derive(Debug, Default)]
pub struct Errands {
    /// In the order of their aggregators.
    pub windows: Vec<(Rank, Range<u64>)>,
    /// The next round in which it may have anything.
    pub then: Option<u64>,
}

impl Schedule for Plan {
    fn window_of(&self, rank: Rank, round: u64) -> Option<Range<u64>> {
        let aggregator = self.aggregator_from(rank);
        let window = (aggregator < self.aggregators && self.rank_of(aggregator) == rank)
            .then(|| self.index(aggregator, round))?;
        Some(self.edge(window)..self.edge(window + 1)).filter(|range| !range.is_empty())
    }

    /// It asks `next` a few times for each aggregator that the selection touches.
    fn errands(&self, round: u64, next: &dyn Fn(u64) -> Option<u64>) -> Errands {
        let mut errands = Errands::default();
        let mut from = self.edge(self.index(0, round));
        while let Some(position) = next(from).filter(|position| *position < self.span.end) {
            let window = self.index_at(position);
            let aggregator = window / self.rounds;
            let its_round = window % self.rounds;
            if its_round < round {
                from = self.edge(self.index(aggregator, round));
            } else if its_round == round {
                from = self.edge(window + 1);
                errands.windows.push((self.rank_of(aggregator), self.edge(window)..from));
            } else {
                errands.then = Some(errands.then.map_or(its_round, |then| then.min(its_round)));
                from = self.edge(self.index(aggregator + 1, round));
            }
        }
        errands
    }

    fn parts(&self, round: u64) -> (u64, u64) {
        let len = self.window.min(self.stretch - u128::from(round) * self.window);
        ((len / self.part) as u64, (self.part / self.element) as u64)
    }
}

impl Plan {
    /// Whether aggregators that have this many elements `each` would fill wider windows, and have room for them.
    pub(super) fn is_worth_widening(&self, each: u64) -> bool {
        self.rounds > 1 && u128::from(each) * self.element > self.window && 2 * self.window <= MOST_HELD.into()
    }

    /// Joins rounds into windows of at most `bytes`. Each aggregator keeps its stretch.
    pub(super) fn widened(self, bytes: u64) -> Self {
        let window = self.part * (u128::from(bytes) / self.part).max(1);
        Self { window, rounds: self.stretch.div_ceil(window) as u64, ..self }
    }

    /// Where the windows of `rank` and all higher ranks begin.
    pub fn start_for(&self, rank: Rank) -> u64 {
        self.edge(self.index(self.aggregator_from(rank).min(self.aggregators), 0))
    }

    /// The window that holds `position`.
    pub fn window_at(&self, position: u64) -> Range<u64> {
        let window = self.index_at(position);
        self.edge(window)..self.edge(window + 1)
    }

    fn index(&self, aggregator: u64, round: u64) -> u64 {
        aggregator * self.rounds + round
    }

    fn index_at(&self, position: u64) -> u64 {
        let bytes = u128::from(position - self.span.start) * self.element + self.lead;
        self.index((bytes / self.stretch) as u64, (bytes % self.stretch / self.window) as u64)
    }

    fn edge(&self, window: u64) -> u64 {
        let bytes = u128::from(window / self.rounds) * self.stretch + u128::from(window % self.rounds) * self.window;
        let elements = bytes.saturating_sub(self.lead).div_ceil(self.element);
        self.span.start + elements.min((self.span.end - self.span.start).into()) as u64
    }

    fn rank_of(&self, aggregator: u64) -> Rank {
        (if self.spaced { aggregator * self.ranks / self.aggregators } else { aggregator }) as Rank
    }

    /// The first aggregator whose rank is not below `rank`.
    fn aggregator_from(&self, rank: Rank) -> u64 {
        if self.spaced { (u64::from(rank) * self.aggregators).div_ceil(self.ranks) } else { rank.into() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn site(ranks: Rank, per_node: Rank) -> Site {
        let topology = Topology { leader: 0, members: per_node, nodes: ranks.div_ceil(per_node), blocked: true };
        Site { ranks, topology, block: 4096, stripes: None, local: ranks <= per_node, round: None, aggregators: None }
    }

    /// Follows the rounds that a selection of `points` asks for, and checks that each is served once, by its window's owner.
    fn serve(plan: &Plan, points: &[u64]) {
        let next = |from| points.iter().copied().find(|point| *point >= from);
        let mut served = Vec::<u64>::new();
        let mut round = Some(0);
        while let Some(now) = round {
            let errands = plan.errands(now, &next);
            for (rank, window) in errands.windows {
                assert_eq!(plan.window_of(rank, now), Some(window.clone()));
                assert!(points.iter().any(|point| window.contains(point) && plan.window_at(*point) == window));
                served.extend(points.iter().filter(|point| window.contains(point)));
            }
            round = errands.then;
        }
        served.sort_unstable();
        assert_eq!(served, points);
    }

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn every_position_is_served_once(
            (ranks, per_node, blocked) in (1..40u32, 1..9u32, any::<bool>()),
            round in option::of(1..9000u64),
            aggregators in option::of(1..50u64),
            (element, chunk, filtered) in (1..30usize, 1..500u64, any::<bool>()),
            start in 0..1u64 << 40,
            len in (0..1u64 << 24, 1..100_000u64).prop_map(|(most, divisor)| 1 + most / divisor),
            offset in 0..1u64 << 40,
            points in vec(any::<u64>(), 0..30),
            wider in 0..100_000u64,
        ) {
            let mut site = Site { round, aggregators, ..site(ranks, per_node) };
            site.topology.blocked = blocked;
            let geometry = Geometry { element, chunk, filtered };
            let plan = site.plan(geometry, start..start + len, filtered.then_some(chunk), offset);
            let mut points: Vec<_> = points.iter().map(|point| start + point % len).collect();
            points.sort_unstable();
            points.dedup();
            serve(&plan, &points);
            let wide = plan.clone().widened(wider);
            serve(&wide, &points);
            assert!((0..ranks).all(|rank| wide.start_for(rank) == plan.start_for(rank)));
        }
    }

    #[test]
    fn windows_past_20_terabytes_end_at_block_edges() {
        let site = Site { block: 4 << 20, ..site(16_384, 64) };
        let elements = 7 * 1_000_000_000_003;
        let offset = 2048;
        let plan = site.plan(Geometry { element: 4, chunk: elements, filtered: false }, 0..elements, None, offset);
        let points = [0, (1 << 31) - 1, 1 << 32, 5_000_000_000_000, 6_999_000_000_000, elements - 1];
        serve(&plan, &points);
        for point in &points[1..5] {
            let window = plan.window_at(*point);
            let block = (offset + 4 * point) >> 22;
            assert_eq!(offset + 4 * window.start..offset + 4 * window.end, block << 22..(block + 1) << 22);
        }
    }
}
