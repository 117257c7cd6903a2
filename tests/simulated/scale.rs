//! Thousands of ranks, each with one chunk of 20 x 20 x 20.

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_engine::properties::DatasetCreation;
use h5keel_format::Extent;
use h5keel_format::filter::Filter;
use h5keel_io::{Memory, Opening, Storage, Volume};
use h5keel_judge::Stock;
use h5keel_protocol::Rank;
use h5keel_sim::Simulation;

use crate::harness::*;
use crate::meter::{self, Usage};
use crate::one_thread::OneThread;

pub const SIDE: u64 = 20;
pub const PER_NODE: Rank = 64;

/// The debug profile is too slow for the full size.
pub const MANY: Rank = if cfg!(debug_assertions) { 2048 } else { 16_384 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Contiguous,
    Plain,
    Independent,
    Deflated,
}

/// A power of two of cubes, as nearly a cube as they can be.
pub fn lattice(ranks: Rank) -> [u64; 3] {
    [2, 1, 0].map(|axis| 1 << ((ranks.ilog2() + axis) / 3))
}

pub fn corner(ranks: Rank, rank: Rank) -> [u64; 3] {
    let ([_, b, c], rank) = (lattice(ranks), u64::from(rank));
    [rank / (b * c), rank / c % b, rank % c].map(|at| at * SIDE)
}

fn ramp(dims: &[u64], start: &[u64], count: &[u64], first: i32) -> Vec<i32> {
    let rows = indices(&dims[..2], (0..2).map(|axis| (start[axis]..start[axis] + count[axis]).collect()));
    rows.iter()
        .flat_map(|row| (start[2]..start[2] + count[2]).map(move |at| (row * dims[2] + at) as i32 + first))
        .collect()
}

/// Writes one file after another. Element i of file n holds i + n.
pub fn write_cubes(ranks: Rank, case: Case, paths: &[PathBuf]) -> Vec<Usage> {
    write_cubes_reported(ranks, case, paths, None)
}

pub fn write_cubes_reported(ranks: Rank, case: Case, paths: &[PathBuf], report: Option<&Path>) -> Vec<Usage> {
    let (paths, report) = (paths.to_vec(), report.map(|report| ("H5KEEL_REPORT", report.display().to_string())));
    meter::run(ranks, PER_NODE, move |mut seat| {
        seat.settings.extend(report.clone());
        let (dims, start) = (lattice(ranks).map(|along| along * SIDE), corner(ranks, seat.comm.rank()));
        let creation = match case {
            Case::Contiguous => DatasetCreation::default(),
            Case::Plain | Case::Independent => chunked(&[SIDE; 3], &[]),
            Case::Deflated => chunked(&[SIDE; 3], &[Filter::SHUFFLE, Filter::DEFLATE]),
        };
        for (first, path) in (0..).zip(&paths) {
            let file = seat.open(path, Open::Create).unwrap();
            let dataset = create(&file, "field", &Extent::fixed(&dims), &creation).unwrap();
            write(
                &dataset,
                block(&dataset, &start, &[SIDE; 3]),
                &ramp(&dims, &start, &[SIDE; 3], first),
                case != Case::Independent,
            )
            .unwrap();
            file.close().unwrap();
        }
    })
}

/// Reads the first file of [`write_cubes`] on any power of two of ranks, up to the writers'.
pub fn read_cubes(ranks: Rank, path: &Path) -> Vec<Usage> {
    let path = path.to_owned();
    meter::run(ranks, PER_NODE, move |seat| {
        let file = seat.open(&path, Open::Read).unwrap();
        let dataset = dataset(&file, "field").unwrap();
        let dims = dataset.description().unwrap().extent.dims().to_vec();
        let count: Vec<_> = dims.iter().zip(lattice(ranks)).map(|(dim, along)| dim / along).collect();
        let start: Vec<_> =
            corner(ranks, seat.comm.rank()).iter().zip(&count).map(|(at, count)| at / SIDE * count).collect();
        assert!(read(&dataset, block(&dataset, &start, &count), true).unwrap() == ramp(&dims, &start, &count, 0));
        file.close().unwrap();
    })
}

fn two_files_in_succession(case: Case) {
    let dir = tempfile::tempdir().unwrap();
    let paths = ["first.h5", "second.h5"].map(|name| dir.path().join(name));
    let usage = write_cubes(MANY, case, &paths);
    // The only read is rank 0's of the superblock, at each close, which would show a second writer.
    // But a job that is small enough to gather independent writes looks at a beacon before each.
    let beacons = if case == Case::Independent && MANY <= 4096 { 2 } else { 0 };
    assert_eq!(usage[0].operations.reads, 2 + beacons);
    assert!(usage[1..].iter().all(|rank| rank.operations.reads == beacons));
    crate::growth::check_costs(case, &usage, 2);
    let stocks = Stock::all("simulated/judge");
    for (first, (path, stock)) in paths.iter().zip(stocks.iter().cycle()).enumerate() {
        let values = u64::from(MANY) * SIDE.pow(3);
        assert_eq!(stock.run(path, &format!("ramp field {first}\n")), format!("{values} values, 0 wrong\n"));
    }
    if case == Case::Independent {
        return;
    }
    let metadata_reads = |ranks| {
        let usage = read_cubes(ranks, &paths[0]);
        let reads = |rank: &Usage| rank.operations.index_reads + rank.operations.header_reads;
        (reads(&usage[0]), usage[1..].iter().map(reads).sum::<u64>())
    };
    let (few, many) = (metadata_reads(2 * PER_NODE), metadata_reads(MANY));
    println!("{case:?}: metadata reads on rank 0 and on all others: {few:?} on two nodes, {many:?} at {MANY}");
    assert!(few.0 > 0 && many.0 <= few.0 && few.1 == 0 && many.1 == 0);
}

#[test]
fn plain_chunks() {
    two_files_in_succession(Case::Plain);
}

#[test]
fn plain_chunks_written_independently() {
    two_files_in_succession(Case::Independent);
}

#[test]
fn deflated_chunks() {
    two_files_in_succession(Case::Deflated);
}

/// Spoils one read, by an error or with bytes from before the file was written.
#[derive(Clone)]
struct Flaky {
    file: Memory,
    countdown: Rc<Cell<i64>>,
    stale: bool,
}

impl Volume for Flaky {
    fn open(&self, _: &Path, _: Opening) -> io::Result<Box<dyn Storage>> {
        Ok(OneThread::boxed(self.clone()))
    }
}

impl Storage for OneThread<Flaky> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self.countdown.replace(self.countdown.get() - 1) {
            0 if self.stale => Memory::default().read_at(offset, buffer),
            0 => Err(io::Error::from_raw_os_error(libc::EIO)),
            _ => self.file.read_at(offset, buffer),
        }
    }

    fn write_at(&self, _: u64, _: &[u8]) -> io::Result<()> {
        panic!("a reader wrote");
    }

    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn set_size(&self, _: u64) -> io::Result<()> {
        panic!("a reader changed the size");
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn any_one_read_may_fail_or_be_stale() {
    const EACH: u64 = 4000;
    let (file, values) =
        (Memory::default(), |rank: u64| (rank * EACH..(rank + 1) * EACH).map(|at| at as i32).collect::<Vec<_>>());
    let volume = file.clone();
    Simulation::new(4).run(move |comm| {
        let (rank, file) =
            (comm.rank().into(), Seat::new(comm, Rc::new(volume.clone())).open("f", Open::Create).unwrap());
        let dataset = create(&file, "d", &Extent::fixed(&[4 * EACH]), &chunked(&[4], &[Filter::DEFLATE])).unwrap();
        write(&dataset, block(&dataset, &[rank * EACH], &[EACH]), &values(rank), true).unwrap();
        file.close().unwrap();
    });
    for (stale, collective) in [(false, false), (false, true), (true, false), (true, true)] {
        for spoiled in 0.. {
            let volume = Flaky { file: file.clone(), countdown: Rc::new(spoiled.into()), stale };
            let countdown = volume.countdown.clone();
            Simulation::new(4).run(move |comm| {
                let (rank, file) =
                    (comm.rank().into(), Seat::new(comm, Rc::new(volume.clone())).open("f", Open::Read).unwrap());
                let dataset = dataset(&file, "d").unwrap();
                assert!(read(&dataset, block(&dataset, &[rank * EACH], &[EACH]), collective).unwrap() == values(rank));
                file.close().unwrap();
            });
            if countdown.get() >= 0 {
                // Each rank reads its thousand chunks together.
                assert!(spoiled > 8 && spoiled < 200, "{spoiled} reads");
                break;
            }
        }
    }
}

/// Whole chunks are long runs in the file, and a packed buffer is one in memory, but their rows are not.
#[test]
fn rows_of_whole_chunks_are_gathered() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("f.h5");
    let usage = meter::run(2, 2, move |seat| {
        let (file, dims, count) = (seat.open(&path, Open::Create).unwrap(), [40, 40, 200], [40, 40, 100]);
        let dataset = create(&file, "field", &Extent::fixed(&dims), &chunked(&[SIDE; 3], &[])).unwrap();
        let start = [0, 0, 100 * u64::from(seat.comm.rank())];
        let values = ramp(&dims, &start, &count, 0);
        write(&dataset, block(&dataset, &start, &count), &values, true).unwrap();
        assert!(read(&dataset, block(&dataset, &start, &count), true).unwrap() == values);
        file.close().unwrap();
    });
    // Each rank has four runs of five chunks, and a window's edge can cut one.
    assert!(usage[1].operations.writes <= 6 && usage[1].operations.reads <= 6, "{:?}", usage[1].operations);
}

/// Steps too large for every rank to learn of, each of which begins inside the last one's last chunk.
#[test]
fn unaligned_appends_cost_the_same_at_every_step() {
    const EACH: u64 = 2001;
    const RANKS: u64 = 33;
    let run = |steps: u64| {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("f.h5");
        let usage = meter::run(RANKS as Rank, 8, {
            let path = path.clone();
            move |seat| {
                let (file, extent) = (
                    seat.open(&path, Open::Create).unwrap(),
                    Extent::Simple { dims: [0][..].into(), max: [u64::MAX][..].into() },
                );
                let dataset = create(&file, "a", &extent, &chunked(&[2], &[Filter::FLETCHER32])).unwrap();
                for step in 0..steps {
                    let start = (step * RANKS + u64::from(seat.comm.rank())) * EACH;
                    dataset.set_extent(&[(step + 1) * RANKS * EACH]).unwrap();
                    let values: Vec<_> = (start..start + EACH).map(|at| at as i32).collect();
                    write(&dataset, block(&dataset, &[start], &[EACH]), &values, true).unwrap();
                }
                file.close().unwrap();
            }
        });
        for stock in Stock::all("simulated/judge") {
            assert_eq!(stock.run(&path, "ramp a 0\n"), format!("{} values, 0 wrong\n", steps * RANKS * EACH));
        }
        (usage[0].operations.reads, std::fs::metadata(&path).unwrap().len())
    };
    let (short, long) = (run(2), run(8));
    assert!(long.0 <= 8 * 8 && long.1 < short.1 * 9 / 2, "{short:?} {long:?}");
}

#[test]
fn an_implicit_index_can_shrink_before_its_first_commit() {
    let volume = Memory::default();
    Simulation::new(2).run(move |comm| {
        let mut seat = Seat::new(comm, Rc::new(volume.clone()));
        seat.access.oldest_format = h5keel_engine::properties::FormatVersion::V1_10;
        let file = seat.open("f", Open::Create).unwrap();
        let created = create(&file, "d", &Extent::fixed(&[6]), &chunked(&[2], &[])).unwrap();
        write(&created, block(&created, &[0], &[6]), &[1, 2, 3, 4, 5, 6], true).unwrap();
        created.set_extent(&[3]).unwrap();
        file.close().unwrap();
        let file = seat.open("f", Open::Read).unwrap();
        let reopened = dataset(&file, "d").unwrap();
        assert_eq!(read(&reopened, block(&reopened, &[0], &[3]), true).unwrap(), [1, 2, 3]);
        file.close().unwrap();
    });
}
