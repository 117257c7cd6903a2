//! Who writes where, in a simulation of storage that has a layout.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use h5keel_engine::properties::{DatasetCreation, Fill};
use h5keel_engine::transfer::stripes::WRITERS_PER_TARGET;
use h5keel_format::Extent;
use h5keel_format::filter::Filter;
use h5keel_io::{Layout, Memory, Opening, Storage, Stripes, Volume};
use h5keel_protocol::{Rank, Solo};
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::one_thread::OneThread;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// The start, stripe size and stripe count of each component.
type Components = &'static [(u64, u64, u64)];

const ONE_TARGET: Components = &[(0, 16 * KIB, 1)];
const PLAIN: Components = &[(0, 16 * KIB, 3)];
const WIDE: Components = &[(0, 4 * KIB, 67)];
const PROGRESSIVE: Components = &[(0, 16 * KIB, 1), (128 * KIB, 8 * KIB, 4), (512 * KIB, 64 * KIB, 5)];

/// A rank, and the bytes that it wrote.
type Write = (Rank, Range<u64>);

/// One rank's view of a file that records writes.
#[derive(Clone)]
struct Striped {
    file: Memory,
    layout: Option<Layout>,
    rank: Rank,
    is_watched: Rc<Cell<bool>>,
    writes: Rc<RefCell<Vec<Write>>>,
    /// A watched write fails if this many have gone before.
    failing: Option<usize>,
}

impl Volume for Striped {
    fn open(&self, _: &Path, _: Opening) -> io::Result<Box<dyn Storage>> {
        Ok(OneThread::boxed(self.clone()))
    }
}

impl Storage for OneThread<Striped> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_at(offset, buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.is_watched.get() {
            self.writes.borrow_mut().push((self.rank, offset..offset + bytes.len() as u64));
            if self.failing == Some(self.writes.borrow().len() - 1) {
                return Err(io::Error::from_raw_os_error(libc::ENOSPC));
            }
        }
        self.file.write_at(offset, bytes)
    }

    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.file.set_size(size)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn block_size(&self) -> u64 {
        if self.layout.is_some() { 4 * MIB } else { 4 * KIB }
    }

    fn layout(&self) -> Option<Layout> {
        self.layout.clone()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Data {
    Contiguous,
    Chunked,
    /// Chunks that `H5Pset_alignment` has moved apart.
    Aligned,
    Compressed,
    /// Nothing is written but a fill value.
    Filled,
}

const DATA: [Data; 5] = [Data::Contiguous, Data::Chunked, Data::Aligned, Data::Compressed, Data::Filled];

/// Each rank writes one stretch of a dataset, in each of two calls.
#[derive(Clone, Copy, Debug)]
struct Job {
    ranks: Rank,
    per_node: Rank,
    is_dealt_out: bool,
    components: Components,
    data: Data,
    /// The elements of a stretch, and the ones that lie before the first.
    each: u64,
    skipped: u64,
    settings: &'static [(&'static str, &'static str)],
    failing: Option<usize>,
}

const JOB: Job = Job {
    ranks: 48,
    per_node: 12,
    is_dealt_out: false,
    components: PLAIN,
    data: Data::Contiguous,
    each: 3000,
    skipped: 0,
    settings: &[],
    failing: None,
};

const FILL: i32 = 0x0102_0304;

/// Values that deflate cannot make much shorter.
fn noise(positions: Range<u64>) -> Vec<i32> {
    positions.map(|at| (at.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 36) as i32).collect()
}

impl Job {
    fn creation(&self) -> DatasetCreation {
        match self.data {
            Data::Contiguous => DatasetCreation::default(),
            Data::Chunked | Data::Aligned => chunked(&[1000], &[]),
            Data::Compressed => chunked(&[1000], &[Filter::DEFLATE]),
            Data::Filled => DatasetCreation {
                fill: Fill::Value { datatype: int(), bytes: bytes(&[FILL]).into() },
                ..chunked(&[999], &[])
            },
        }
    }

    fn node_of(&self, rank: Rank) -> Rank {
        if self.is_dealt_out { rank % self.ranks.div_ceil(self.per_node) } else { rank / self.per_node }
    }

    /// Checks the values, and returns the writes of raw data.
    fn run(self) -> Vec<Write> {
        let layout =
            Layout::new(self.components.iter().map(|&(start, size, count)| (start, Stripes { size, count })).collect());
        let (file, writes, step) = (Memory::default(), Rc::<RefCell<_>>::default(), u64::from(self.ranks) * self.each);
        let volume = Striped {
            file: file.clone(),
            layout,
            rank: 0,
            is_watched: Rc::default(),
            writes: writes.clone(),
            failing: self.failing,
        };
        let simulation = Simulation::new(self.ranks).ranks_per_node(self.per_node).dealt_out(self.is_dealt_out);
        let outcomes = simulation.room(16).run(move |comm| {
            let (rank, is_watched) = (comm.rank(), Rc::new(Cell::new(false)));
            let mut seat = Seat::new(comm, Rc::new(Striped { rank, is_watched: is_watched.clone(), ..volume.clone() }));
            seat.settings.extend(self.settings.iter().map(|(name, value)| (*name, value.to_string())));
            seat.access.alignment = if self.data == Data::Aligned { 4 * KIB } else { 1 };
            let file = seat.open("f", Open::Create).unwrap();
            is_watched.set(true);
            let dataset = create(&file, "d", &Extent::fixed(&[self.skipped + 2 * step]), &self.creation()).unwrap();
            let outcomes = [0, step].map(|start| {
                let start = self.skipped + start + u64::from(rank) * self.each;
                let (space, values) = (block(&dataset, &[start], &[self.each]), noise(start..start + self.each));
                self.data == Data::Filled || write(&dataset, space, &values, true).is_ok()
            });
            is_watched.set(false);
            (outcomes, file.close().is_ok())
        });
        let first = outcomes[0].value;
        assert!(outcomes.iter().all(|outcome| outcome.value == first), "{self:?}");
        assert_eq!(first == ([true; 2], true), self.failing.is_none(), "{self:?}");
        if self.failing.is_none() {
            self.check_values(file, self.skipped..self.skipped + 2 * step);
        }
        writes.take()
    }

    fn check_values(&self, file: Memory, positions: Range<u64>) {
        let file = Seat::new(Rc::new(Solo), Rc::new(file)).open("f", Open::Read).unwrap();
        let dataset = dataset(&file, "d").unwrap();
        let values =
            read(&dataset, block(&dataset, &[positions.start], &[positions.end - positions.start]), false).unwrap();
        assert!(
            values == if self.data == Data::Filled { vec![FILL; values.len()] } else { noise(positions) },
            "{self:?}"
        );
    }

    /// The component of each stripe that `bytes` touch, and its number.
    fn stripes(&self, bytes: Range<u64>) -> impl Iterator<Item = ((u64, u64, u64), u64)> {
        let at = |offset: u64| {
            let component = *self.components.iter().rfind(|(start, ..)| *start <= offset).unwrap();
            (component, offset / component.1)
        };
        let after = move |&((_, size, _), stripe): &(_, u64)| {
            Some((stripe + 1) * size).filter(|next| *next < bytes.end).map(at)
        };
        std::iter::successors(Some(at(bytes.start)), after)
    }

    /// Checks that each stripe has one writer, and that a write which touches two lies on one target.
    /// Returns the writers of each target of each component.
    fn writers(&self, writes: &[Write]) -> Vec<BTreeSet<Rank>> {
        let (mut of_target, mut of_stripe) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
        for (rank, bytes) in writes {
            let mut targets = BTreeSet::new();
            for (component, stripe) in self.stripes(bytes.clone()) {
                assert_eq!(of_stripe.entry((component, stripe)).or_insert(rank), &rank, "{self:?}");
                of_target.entry((component, stripe % component.2)).or_default().insert(*rank);
                targets.insert((component, stripe % component.2));
            }
            assert_eq!(targets.len(), 1, "{bytes:?} in {self:?}");
        }
        of_target.into_values().collect()
    }

    /// How many writes begin inside a stripe.
    fn unaligned(&self, writes: &[Write]) -> usize {
        let is_unaligned = |bytes: &Range<u64>| {
            self.stripes(bytes.clone()).take(1).any(|((_, size, _), stripe)| bytes.start != stripe * size)
        };
        writes.iter().filter(|(_, bytes)| is_unaligned(bytes)).count()
    }
}

#[test]
fn each_target_has_few_writers_on_one_node_and_gets_whole_stripes() {
    for (turn, components) in [ONE_TARGET, PLAIN, WIDE, PROGRESSIVE].into_iter().enumerate() {
        for (other, data) in DATA.into_iter().enumerate() {
            // One target takes whole rounds, so they must be short for it to have several writers.
            let settings = if turn == 0 { &[("H5KEEL_ROUND_SIZE", "32K")][..] } else { &[] };
            let job = Job { components, data, settings, is_dealt_out: (turn + other) % 2 == 1, skipped: 7000, ..JOB };
            let writes = job.run();
            for writers in job.writers(&writes) {
                let nodes: BTreeSet<_> = writers.iter().map(|rank| job.node_of(*rank)).collect();
                assert!(writers.len() as u64 <= WRITERS_PER_TARGET && nodes.len() == 1, "{writers:?} in {job:?}");
            }
            assert!(data == Data::Aligned || job.unaligned(&writes) <= 2, "{job:?}");
        }
    }
}

#[test]
fn long_runs_give_way_only_if_their_writers_would_contend() {
    let job = Job { components: &[(0, 4 * KIB, 2)], settings: &[("H5KEEL_ROUND_SIZE", "8K")], each: 6000, ..JOB };
    let writers = |job: Job| job.run().iter().map(|(rank, _)| *rank).collect::<BTreeSet<_>>().len();
    assert_eq!(writers(Job { ranks: 8, per_node: 1, ..job }), 8);
    assert_eq!(writers(Job { ranks: 9, per_node: 1, ..job }), 2);
    assert_eq!(writers(job), 2 * WRITERS_PER_TARGET as usize);
    assert_eq!(writers(Job { per_node: job.ranks, ..job }), job.ranks as usize);
}

#[test]
fn the_layout_overrides_hints_of_stripes_but_not_of_aggregators() {
    let job = Job { settings: &[("H5KEEL_STRIPE_SIZE", "5K"), ("H5KEEL_STRIPE_COUNT", "7")], ..JOB };
    assert!(job.writers(&job.run()).iter().all(|writers| writers.len() as u64 == WRITERS_PER_TARGET));
    for (settings, each) in [(&[("H5KEEL_AGGREGATORS", "2")], 1), (&[("H5KEEL_AGGREGATORS", "45")], 15)] {
        let job = Job { settings, ..JOB };
        assert!(job.writers(&job.run()).iter().all(|writers| writers.len() == each));
    }
}

/// This is how MooseFS is described, with half the size of its chunks.
#[test]
fn a_stripe_that_exceeds_every_round_has_one_writer() {
    let job = Job { ranks: 3, per_node: 1, components: &[(0, 32 * MIB, 1 << 16)], each: 40_000, ..JOB };
    for settings in [&[][..], &[("H5KEEL_ROUND_SIZE", "20K")]] {
        let job = Job { settings, skipped: 8 * MIB - 100_000, ..job };
        assert_eq!(job.writers(&job.run()), [[0].into(), [1].into()]);
        let job = Job { data: Data::Compressed, skipped: 0, ..job };
        assert_eq!(job.writers(&job.run()), [[0].into()]);
    }
}

#[test]
fn without_a_layout_short_compressed_batches_are_joined_across_nodes() {
    let job = Job { components: &[], data: Data::Compressed, each: 5000, ..JOB };
    let writes = job.run();
    assert!(writes.len() <= 8 && writes.iter().filter(|(_, bytes)| bytes.start % (4 * KIB) != 0).count() <= 2);
    // On one node, and if a batch fills a round, the rank that compressed it writes it.
    assert_eq!(Job { per_node: job.ranks, ..job }.run().len(), 2 * 48);
    let writes = Job { settings: &[("H5KEEL_ROUND_SIZE", "2K")], ..job }.run();
    assert_eq!(writes.iter().map(|(rank, _)| rank).collect::<BTreeSet<_>>().len(), 48);
}

#[test]
fn a_failed_write_fails_on_all_ranks() {
    for data in [Data::Contiguous, Data::Compressed] {
        let job = Job { ranks: 10, per_node: 5, components: PROGRESSIVE, data, ..JOB };
        (0..job.run().len()).for_each(|failing| drop(Job { failing: Some(failing), ..job }.run()));
    }
}
