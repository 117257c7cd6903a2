//! Trials in which ranks write beside each other, and read what others wrote. Stale caches lose values in these.

use std::fs;

use h5keel_common::tool::Outcome;
use h5keel_io::Mode;

use super::file::{File, TWINS, slab, slabs};
use super::hdf5::Transfer::{Collective, Independent};
use super::hdf5::{Region, Shape};
use super::job::{Finding, Job};
use super::size::Size;
use super::tried::Tried;
use super::values::Pattern;

fn passed(job: &Job<'_>, values: u64) -> Tried<Finding> {
    let reach = match job.team.topology.nodes {
        1 if job.ranks() == 1 => "with only one rank",
        1 => "within one node",
        _ => "across nodes",
    };
    Ok((Outcome::Passed, format!("All {values} values are right, {reach}.")))
}

/// A few ranks take turns to append a row, so each chunk is written four times and from several nodes.
pub fn turns(job: &Job<'_>, _: Size) -> Tried<Finding> {
    const ROWS: u64 = 24;
    const WIDTH: u64 = 3000;
    let rows = |first, count| Region { start: [first, 0, 0], count: [count, 1, WIDTH] };
    File::with(job, "turns.h5", Mode::CreateNew, |file| {
        let shape = |is_compressed| Shape { dims: [0, 1, WIDTH], chunk: Some([4, 1, 350]), is_compressed };
        let [plain, compressed] = TWINS.map(|(name, is_compressed)| file.create(name, shape(is_compressed)));
        let datasets = [plain?, compressed?];
        for row in 0..ROWS {
            let is_mine = job.seat() == Some(row as usize % job.few.len());
            for dataset in datasets {
                dataset.extend([row + 1, 1, WIDTH])?;
                dataset.write(rows(row, is_mine.into()), Collective, Pattern(1))?;
            }
        }
        Ok(())
    })?;
    let [first, end] = [job.partner(), job.partner() + 1].map(|rank| ROWS * rank / job.ranks());
    let values = File::with(job, "turns.h5", Mode::Read, |file| {
        TWINS.iter().map(|(name, _)| file.dataset(name)?.verify(rows(first, end - first), Collective, Pattern(1))).sum()
    })?;
    passed(job, values)
}

/// A few ranks write neighbouring values independently. After a barrier each reads them all, and then overwrites another's.
pub fn independent(job: &Job<'_>, _: Size) -> Tried<Finding> {
    const EACH: u64 = 37;
    const ROUNDS: u64 = 4;
    let seats = job.few.len() as u64;
    let seat = job.seat().map(|seat| seat as u64);
    let all = seat.map_or(Region::default(), |_| Region { start: [0; 3], count: [seats, 1, EACH] });
    let kinds = [(c"contiguous", None), (c"chunked", Some([2, 1, 16]))];
    let mut values = 0;
    File::with(job, "independent.h5", Mode::CreateNew, |file| {
        for (name, chunk) in kinds {
            let dataset = file.create(name, Shape { dims: [seats, 1, EACH], chunk, is_compressed: false })?;
            for round in 1..=ROUNDS {
                let mine = seat.map_or(Region::default(), |seat| slab((seat + round) % seats, EACH));
                // Each of these ends in a barrier of the test's own, of which the library knows nothing.
                dataset.write(mine, Independent, Pattern(round))?;
                values += dataset.verify(all, Independent, Pattern(round))?;
            }
        }
        Ok(())
    })?;
    let after: u64 = File::with(job, "independent.h5", Mode::Read, |file| {
        kinds.iter().map(|(name, _)| file.dataset(name)?.verify(all, Independent, Pattern(ROUNDS))).sum()
    })?;
    passed(job, values + after)
}

/// A restart opens its checkpoint, moves it aside, writes the next under the same name, and reads the old one.
pub fn renamed(job: &Job<'_>, _: Size) -> Tried<Finding> {
    const EACH: u64 = 8192;
    let (mine, theirs) = (slab(job.rank(), EACH), slab(job.partner(), EACH));
    let write = |pattern| {
        File::with(job, "restart.h5", Mode::Truncate, |file| {
            file.create(c"x", slabs(job, EACH))?.write(mine, Collective, pattern)
        })
    };
    write(Pattern(1))?;
    let old = File::with(job, "restart.h5", Mode::Read, |old| {
        let moved = if job.team.is_root() { fs::rename(job.path("restart.h5"), job.path("old.h5")) } else { Ok(()) };
        job.agree("Renaming the file", moved)?;
        write(Pattern(2))?;
        old.dataset(c"x")?.verify(theirs, Independent, Pattern(1))
    })?;
    let new =
        File::with(job, "restart.h5", Mode::Read, |new| new.dataset(c"x")?.verify(theirs, Independent, Pattern(2)))?;
    passed(job, old + new)
}
