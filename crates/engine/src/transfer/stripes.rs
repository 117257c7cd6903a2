//! Who writes which stripe of a file that is dealt out to storage targets.
//!
//! Lustre's servers widen the locks that they grant, so nodes that write to one target take them from each other even
//! if their bytes are apart. Each target therefore has few writers, on one node, which share their locks. A stripe's
//! writer follows from its offset alone, so it is the same in every call, and can keep its locks from one to the next.

use std::ops::Range;

use h5keel_io::Stripes;
use h5keel_protocol::Rank;

use super::course::Course;
use super::plan::{Errands, LARGEST_ROUND, Route, Schedule, Site, Summary};

/// The most ranks that write to one storage target in a collective call, unless the user asks for more aggregators.
/// One rank cannot keep a target busy, since it does not write while it receives. PnetCDF goes up to the same number.
pub const WRITERS_PER_TARGET: u64 = 8;

/// Any further targets are treated as the first ones again.
const MOST_TARGETS: u64 = 1 << 20;

impl Site {
    /// Whether a write of unfiltered data, which would take `route` in any other file, goes to the writers of its stripes.
    pub fn writes_by_stripes(&self, route: Route, summary: &Summary) -> bool {
        let Some(layout) = self.stripes.as_ref().filter(|_| self.ranks > 1) else { return false };
        // Stripes this large stand for the units that a file system lends to one client at a time, as MooseFS does.
        let is_exclusive = layout.components().iter().any(|(_, stripes)| stripes.size > LARGEST_ROUND);
        let would_contend = self.topology.nodes > 1 && (u64::from(summary.ranks) > WRITERS_PER_TARGET || is_exclusive);
        route == Route::Exchange || route == Route::Direct && would_contend
    }

    /// A deal for each component of the layout that `course` reaches.
    pub fn deal(&self, course: &Course, density: Density) -> impl Iterator<Item = Deal> {
        let components = self.stripes.as_ref().map_or(&[][..], |layout| layout.components());
        let ends = components.iter().skip(1).map(|(start, _)| *start).chain([u64::MAX]);
        components.iter().zip(ends).filter_map(move |(&(start, stripes), end)| {
            let part = course.within(start..end);
            (!part.span.is_empty())
                .then(|| Deal::new(self, part, stripes, density == Density::Dense && course.is_compact()))
        })
    }
}

/// How much of a course is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Density {
    /// Nearly all.
    Dense,
    Sparse,
}

/// The ranks that write, in groups that each keep to their own targets. Writer `w` is in group `w % groups`.
///
/// Groups go to the nodes in turn, so that a short transfer uses many nodes too. No rank knows all the others' nodes,
/// which are taken to be equally full. If they are not, a group may lie on two.
#[derive(Clone, Debug)]
struct Writers {
    groups: u64,
    each: u64,
    ranks: u64,
    nodes: u64,
    blocked: bool,
}

impl Writers {
    fn new(site: &Site, targets: u64) -> Self {
        let ranks = u64::from(site.ranks);
        let nodes = u64::from(site.topology.nodes);
        let room = ranks / nodes / targets.div_ceil(nodes);
        let all = ranks / nodes * nodes;
        let (groups, each) = match site.aggregators.map(|wanted| wanted.clamp(1, all)) {
            None => (targets.min(all), room.clamp(1, WRITERS_PER_TARGET)),
            Some(wanted) if wanted < targets => (wanted, 1),
            Some(wanted) if wanted / targets <= room => (targets, wanted / targets),
            // The user wants more writers for a target than a node has ranks for.
            Some(wanted) => (wanted / targets * targets, 1),
        };
        Self { groups, each, ranks, nodes, blocked: site.topology.blocked }
    }

    fn count(&self) -> u64 {
        self.groups * self.each
    }

    fn rank_of(&self, writer: u64) -> Rank {
        let group = writer % self.groups;
        let node = group % self.nodes;
        let seat = group / self.nodes * self.each + writer / self.groups;
        (if self.blocked { node * self.ranks / self.nodes + seat } else { seat * self.nodes + node }) as Rank
    }

    fn writer_on(&self, rank: Rank) -> Option<u64> {
        let rank = u64::from(rank);
        let node = if self.blocked { ((rank + 1) * self.nodes - 1) / self.ranks } else { rank % self.nodes };
        let seat = if self.blocked { rank - node * self.ranks / self.nodes } else { rank / self.nodes };
        let group = seat / self.each * self.nodes + node;
        (group < self.groups).then_some(seat % self.each * self.groups + group)
    }
}

/// The windows of a course within one component.
///
/// Stripes are laid on *cells*, which go to the writers in turn. If the writers do not divide the targets, some cells
/// stay empty after the last target, so that the first comes to the same writer again. From the course's first cell
/// on, the cells form a table with a *column* for each writer. A window is a cell, or a *piece* of one that exceeds a round.
///
/// If all writers went down the table together, and each rank held a stretch of it, one rank at a time would have to
/// feed them all. So in a dense write the columns begin at different rows, and wrap around.
#[derive(Clone, Debug)]
pub struct Deal {
    course: Course,
    writers: Writers,
    size: u64,
    /// After this many stripes, and this many cells, both the targets and the writers repeat.
    period: (u64, u64),
    first_cell: u64,
    piece: u64,
    pieces: u64,
    /// The table has `starts * lag` rows, and column `c` begins at row `c % starts * lag`.
    starts: u64,
    lag: u64,
}

impl Deal {
    fn new(site: &Site, course: Course, stripes: Stripes, is_dense: bool) -> Self {
        let targets = stripes.count.min(MOST_TARGETS);
        let round = site.round();
        let writers = Writers::new(site, targets);
        // On a single target the stripes lie end to end, so a window can have several.
        let size = if targets == 1 { stripes.size * (round / stripes.size).max(1) } else { stripes.size };
        let columns = writers.count();
        let piece = size.min(round);
        let period = (targets.max(columns), targets.next_multiple_of(columns));
        let span = course.span.clone();
        let pieces = size.div_ceil(piece);
        let mut deal = Self { course, writers, size, period, first_cell: 0, piece, pieces, starts: 1, lag: 1 };
        deal.first_cell = deal.window_at(span.start) / pieces;
        let rows = deal.window_at(span.end - 1) / pieces / columns + 1;
        deal.lag = if is_dense { rows.div_ceil(columns) } else { rows };
        deal.starts = rows.div_ceil(deal.lag);
        deal
    }

    pub fn rounds(&self) -> u64 {
        self.rows() * self.pieces
    }

    fn rows(&self) -> u64 {
        self.starts * self.lag
    }

    fn window_at(&self, position: u64) -> u64 {
        let offset = self.course.offset_of(position);
        let (stripes, cells) = self.period;
        let stripe = offset / self.size;
        let inside = offset % self.size;
        (stripe / stripes * cells + stripe % stripes - self.first_cell) * self.pieces + inside / self.piece
    }

    fn edge(&self, window: u64) -> u64 {
        let cell = self.first_cell + window / self.pieces;
        let (stripes, cells) = self.period;
        let stripe = cell / cells * stripes + (cell % cells).min(stripes);
        let inside = if cell % cells < stripes { window % self.pieces * self.piece } else { 0 };
        self.course.position_from(stripe.saturating_mul(self.size).saturating_add(inside))
    }

    /// The first window of `round` from `window` on.
    fn next_window(&self, round: u64, window: u64) -> Option<u64> {
        let columns = self.writers.count();
        let turn = round / self.pieces;
        let piece = round % self.pieces;
        let cell = window / self.pieces + u64::from(window % self.pieces > piece);
        let mut row = cell / columns;
        let mut column = cell % columns;
        while row < self.rows() {
            // The columns that are in this row now are those that began at this one.
            let start = (row + self.rows() - turn) % self.rows();
            column += (start / self.lag + self.starts - column % self.starts) % self.starts;
            if start.is_multiple_of(self.lag) && column < columns {
                return Some((row * columns + column) * self.pieces + piece);
            }
            (row, column) = (row + self.lag - start % self.lag, 0);
        }
        None
    }
}

impl Schedule for Deal {
    fn window_of(&self, rank: Rank, round: u64) -> Option<Range<u64>> {
        let columns = self.writers.count();
        let column = (self.writers.writer_on(rank)? + columns - self.first_cell % columns) % columns;
        let row = (column % self.starts * self.lag + round / self.pieces) % self.rows();
        let window = (row * columns + column) * self.pieces + round % self.pieces;
        Some(self.edge(window)..self.edge(window + 1)).filter(|range| !range.is_empty())
    }

    fn errands(&self, round: u64, next: &dyn Fn(u64) -> Option<u64>) -> Errands {
        let mut errands = Errands::default();
        let columns = self.writers.count();
        let mut from = self.next_window(round, 0);
        while let Some(position) = from.and_then(|from| next(self.edge(from))).filter(|at| *at < self.course.span.end) {
            let window = self.window_at(position);
            from = self.next_window(round, window);
            if from == Some(window) {
                let rank = self.writers.rank_of((self.first_cell + window / self.pieces) % columns);
                errands.windows.push((rank, self.edge(window)..self.edge(window + 1)));
                from = Some(window + 1);
                continue;
            }
            // In a later row, another column may need an earlier piece than this one.
            let row = window / self.pieces / columns;
            let needed = row * self.pieces + if row == round / self.pieces { window % self.pieces } else { 0 };
            errands.then = errands.then.into_iter().chain(Some(needed).filter(|needed| *needed > round)).min();
        }
        if self.starts > 1 {
            // The write is dense, so there is little to skip.
            errands.then = Some(round + 1).filter(|then| *then < self.rounds());
        }
        errands.windows.sort_unstable_by_key(|(rank, _)| *rank);
        errands
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use h5keel_io::Layout;
    use h5keel_protocol::Topology;
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn site(ranks: Rank, nodes: Rank, components: &[(u64, u64, u64)]) -> Site {
        let components = components.iter().map(|&(start, size, count)| (start, Stripes { size, count })).collect();
        let topology = Topology { leader: 0, members: 1, nodes, blocked: true };
        let stripes = Layout::new(components);
        Site { ranks, topology, block: 1 << 20, stripes, local: false, round: None, aggregators: None }
    }

    /// Follows the rounds that a selection of `points` asks for. Gives each point's round, writer and window.
    fn serve(deal: &Deal, points: &BTreeSet<u64>) -> Vec<(u64, u64, Rank, Range<u64>)> {
        let mut served = Vec::new();
        let mut round = Some(0);
        while let Some(now) = round {
            let errands = deal.errands(now, &|from| points.range(from..).next().copied());
            for (rank, window) in errands.windows {
                assert_eq!(deal.window_of(rank, now), Some(window.clone()));
                served.extend(points.range(window.clone()).map(|point| (*point, now, rank, window.clone())));
            }
            round = errands.then;
        }
        served
    }

    /// The start, the stripe size and the stripe count of a component of a layout.
    fn component(starts: Range<u64>) -> impl Strategy<Value = (u64, u64, u64)> {
        (starts, 20..900u64, (0..40u64, 1..9u64).prop_map(|(most, divisor)| 1 + most / divisor))
    }

    fn ranks_and_nodes() -> impl Strategy<Value = (Rank, Rank)> {
        let drawn = (1..70u32).prop_flat_map(|ranks| (Just(ranks), 1..=ranks, 1..9u32));
        drawn.prop_map(|(ranks, most, divisor)| (ranks, most.div_ceil(divisor)))
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn every_position_is_served_once_and_each_target_by_few(
            components in [component(0..1), component(1..9000), component(9000..40_000)],
            (ranks, nodes) in ranks_and_nodes(),
            blocked in any::<bool>(),
            round in option::of(30..2000u64),
            aggregators in option::weighted(0.25, 1..90u64),
            (offset, count, len, gap) in (0..20_000u64, 1..20u64, 1..3000u64, prop_oneof![Just(0), 0..2000u64]),
            points in vec(any::<u64>(), 0..90),
            in_stretches in any::<bool>(),
        ) {
            let mut site = Site { round, aggregators, ..site(ranks, nodes, &components) };
            site.topology.blocked = blocked;
            let course = Course::of_blocks(offset, count, len, len + gap).unwrap();
            let points: BTreeSet<_> = points.iter().map(|point| point % (count * len)).collect();
            let served: Vec<_> = site.deal(&course, if in_stretches { Density::Dense } else { Density::Sparse }).flat_map(|deal| serve(&deal, &points)).collect();
            assert!(served.len() == points.len() && points == served.iter().map(|(point, ..)| *point).collect());

            let mut of_target = BTreeMap::<_, BTreeSet<_>>::new();
            let mut of_stripe = BTreeMap::new();
            for (point, _, rank, window) in served {
                let offset = course.offset_of(point);
                let &(start, size, count) = components.iter().rfind(|(start, ..)| *start <= offset).unwrap();
                assert!(rank < ranks && window.end - window.start <= site.round());
                assert_eq!(*of_stripe.entry((start, offset / size)).or_insert(rank), rank);
                of_target.entry((start, offset / size % count)).or_default().insert(rank);
            }
            let most = site.aggregators.unwrap_or(WRITERS_PER_TARGET);
            assert!(of_target.values().all(|writers| writers.len() as u64 <= most));
        }
    }

    #[test]
    fn windows_past_20_terabytes_end_at_stripe_edges() {
        let site = site(16_384, 256, &[(0, 1 << 20, 48)]);
        let len = 28_000_000_000_012;
        let deal = site.deal(&Course::of_blocks(2048, 1, len, len).unwrap(), Density::Sparse).next().unwrap();
        let served = serve(&deal, &[1 << 31, 1 << 34, 20_000_000_000_000, len - (2 << 20)].into());
        assert_eq!(served.len(), 4);
        for (point, _, rank, window) in served {
            let stripe = (2048 + point) >> 20;
            assert_eq!(2048 + window.start..2048 + window.end, stripe << 20..(stripe + 1) << 20);
            assert_eq!(u64::from(rank) / 64, stripe % 48);
        }
    }

    #[test]
    fn ranks_that_hold_stretches_feed_the_writers_together() {
        const EACH: u64 = 64 << 20;
        let site = site(1024, 16, &[(0, 1 << 20, 8)]);
        let len = 1024 * EACH;
        let deal = site.deal(&Course::of_blocks(5 << 20, 1, len, len).unwrap(), Density::Dense).next().unwrap();
        assert_eq!(deal.rounds(), 1024);
        for round in [0, 1, 500, 1023] {
            let senders = (0..1024).filter_map(|rank| deal.window_of(rank, round)).map(|window| window.start / EACH);
            assert_eq!(senders.collect::<BTreeSet<_>>().len(), 64);
        }
    }
}
