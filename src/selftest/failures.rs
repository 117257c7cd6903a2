//! The five failures of stock HDF5 that `docs/design.md` begins with. Each rank reads back what another wrote.

use std::io;

use h5keel_common::settings::Backend;
use h5keel_common::tool::Outcome;
use h5keel_io::Mode;

use super::file::{File, TWINS, slab, slabs};
use super::hdf5::Transfer::{Collective, Independent};
use super::hdf5::{self, Region, Shape};
use super::job::{Finding, Job};
use super::size::{Bytes, FULL, Size};
use super::system;
use super::tried::Tried;
use super::values::Pattern;

/// F2 and F4 were reported from jobs of about this many ranks.
const MANY_RANKS: u64 = 16_000;

fn passed(text: String, is_full_size: bool, otherwise: &str) -> Tried<Finding> {
    Ok(if is_full_size { (Outcome::Passed, text) } else { (Outcome::PassedSmall, format!("{text} {otherwise}")) })
}

fn passed_on_these_ranks(job: &Job<'_>, text: String) -> Tried<Finding> {
    passed(
        text,
        job.ranks() >= MANY_RANKS,
        &format!("Stock fails at about {MANY_RANKS} ranks: start more to try that."),
    )
}

/// F1: all of a rank's data in one call, collective and then independent.
pub fn large_writes(job: &Job<'_>, size: Size) -> Tried<Finding> {
    let len = size.bytes / 8;
    for (pattern, writing, reading) in [(Pattern(1), Collective, Independent), (Pattern(2), Independent, Collective)] {
        File::with(job, "large.h5", Mode::Truncate, |file| {
            file.create(c"x", slabs(job, len))?.write(slab(job.rank(), len), writing, pattern)
        })?;
        File::with(job, "large.h5", Mode::Read, |file| {
            file.dataset(c"x")?.verify(slab(job.partner(), len), reading, pattern)
        })?;
    }
    let text = format!("{} a rank in one call is right, collective and independent.", Bytes(size.bytes));
    passed(text, size.bytes > 2 << 30, &format!("Stock fails past 2 GiB: {FULL} tries that."))
}

/// F2: one chunk of 20 x 20 x 20 values for each rank.
pub fn chunk_for_each(job: &Job<'_>, _: Size) -> Tried<Finding> {
    let cube = |rank: u64| Region { start: [20 * rank, 0, 0], count: [20; 3] };
    File::with(job, "cubes.h5", Mode::CreateNew, |file| {
        TWINS.iter().try_for_each(|&(name, is_compressed)| {
            let shape = Shape { dims: [20 * job.ranks(), 20, 20], chunk: Some([20; 3]), is_compressed };
            file.create(name, shape)?.write(cube(job.rank()), Collective, Pattern(1))
        })
    })?;
    File::with(job, "cubes.h5", Mode::Read, |file| {
        TWINS
            .iter()
            .try_for_each(|(name, _)| file.dataset(name)?.verify(cube(job.partner()), Collective, Pattern(1)).map(drop))
    })?;
    passed_on_these_ranks(job, "Each rank's chunk of 20x20x20 is right, plain and compressed.".into())
}

/// F3: 50 steps appended to compressed chunks of 100 values, which neighbouring ranks and steps share.
pub fn appended_steps(job: &Job<'_>, size: Size) -> Tried<Finding> {
    const STEPS: u64 = 50;
    /// The values of a rank in each step of `h5load append-deflate`. The least size at which stock fails is not known.
    const FULL_STEP: u64 = 240_000;
    // Small chunks cost far more than their bytes, and the cost of the index grows with the ranks.
    let most = if size.was_asked { FULL_STEP } else { 100_000 / job.ranks() };
    let each = (size.bytes / 8 / STEPS / 16).min(most).max(100) / 100 * 100 + 30;
    let step = each * job.ranks();
    let run = |first, len| Region { start: [first, 0, 0], count: [len, 1, 1] };
    File::with(job, "steps.h5", Mode::CreateNew, |file| {
        let series =
            file.create(c"series", Shape { dims: [0, 1, 1], chunk: Some([100, 1, 1]), is_compressed: true })?;
        (0..STEPS).try_for_each(|done| {
            series.extend([(done + 1) * step, 1, 1])?;
            series.write(run(done * step + job.rank() * each, each), Collective, Pattern(1))
        })
    })?;
    let values = File::with(job, "steps.h5", Mode::Read, |file| {
        file.dataset(c"series")?.verify(run(job.partner() * STEPS * each, STEPS * each), Collective, Pattern(1))
    })?;
    let text =
        format!("{STEPS} steps of {each} values a rank are right, in {} compressed chunks.", values.div_ceil(100));
    passed(text, each >= FULL_STEP, &format!("The full trial has {FULL_STEP}: {FULL} tries that."))
}

/// F4: all ranks overwrite chunks of a file that they have just opened, so each needs the index that is in it.
pub fn old_index(job: &Job<'_>, _: Size) -> Tried<Finding> {
    const CHUNKS: u64 = 64;
    const WIDTH: u64 = 64;
    let rows = |rank: u64| Region { start: [rank * CHUNKS, 0, 0], count: [CHUNKS, 1, WIDTH] };
    File::with(job, "index.h5", Mode::CreateNew, |file| {
        TWINS.iter().try_for_each(|&(name, is_compressed)| {
            let shape = Shape { dims: [job.ranks() * CHUNKS, 1, WIDTH], chunk: Some([1, 1, WIDTH]), is_compressed };
            file.create(name, shape)?.write(rows(job.rank()), Collective, Pattern(1))
        })
    })?;
    File::with(job, "index.h5", Mode::Write, |file| {
        TWINS.iter().try_for_each(|(name, _)| file.dataset(name)?.write(rows(job.partner()), Collective, Pattern(2)))
    })?;
    File::with(job, "index.h5", Mode::Read, |file| {
        TWINS
            .iter()
            .try_for_each(|(name, _)| file.dataset(name)?.verify(rows(job.rank()), Collective, Pattern(2)).map(drop))
    })?;
    passed_on_these_ranks(
        job,
        format!("{} chunks of a reopened file are right after an overwrite.", 2 * CHUNKS * job.ranks()),
    )
}

/// The values of each rank in F5.
const SPARED: u64 = 8192;

/// F5: the kernel fails one rank's writes. All ranks must hear of it, and what was flushed before must be safe.
pub fn one_error(job: &Job<'_>, _: Size) -> Tried<Finding> {
    // A rank may hand all its data to others to write. Rank 0 always writes something.
    for victim in [job.ranks() - 1, job.few[job.few.len() - 1].into(), 0] {
        let name = format!("error-{victim}.h5");
        let failed = write_with_a_victim(job, &name, victim)?;
        File::with(job, &name, Mode::Read, |file| {
            let saved = if failed.is_some() { &[c"flushed"][..] } else { &[c"flushed", c"doomed"] };
            saved.iter().try_for_each(|name| {
                file.dataset(name)?.verify(slab(job.partner(), SPARED), Collective, Pattern(1)).map(drop)
            })
        })?;
        if let Some(call) = failed {
            let text = format!("Rank {victim}'s I/O error made {call} fail on every rank, and flushed data is right.");
            return passed(text, job.ranks() > 1, "Stock fails with two ranks or more.");
        }
    }
    Ok((Outcome::Untried, "A limit on the size of files makes no write fail here, so no error could be caused.".into()))
}

/// Returns the first call that failed, if every call had one outcome on all ranks.
fn write_with_a_victim(job: &Job<'_>, name: &str, victim: u64) -> Tried<Option<&'static str>> {
    let file = File::open(job, name, Mode::Truncate)?;
    let mine = slab(job.rank(), SPARED);
    let ready = (|| {
        file.create(c"flushed", slabs(job, SPARED))?.write(mine, Collective, Pattern(1))?;
        file.flush()?;
        let doomed = file.create(c"doomed", slabs(job, SPARED))?.id;
        let limited = (job.rank() == victim).then(|| system::limit_file_size(8 * SPARED * job.ranks()));
        Ok((doomed, job.agree("Limiting the size of files", limited.transpose())?))
    })();
    let (doomed, old_limit) = match ready {
        Ok(ready) => ready,
        Err(why) => {
            let _ = file.close();
            return Err(why);
        }
    };
    let mut values = vec![0; SPARED as usize];
    Pattern(1).fill(mine, &mut values);
    let outcomes = [
        ("H5Dwrite", hdf5::write(doomed, mine, Collective, &values)),
        ("H5Fflush", hdf5::flush(file.id)),
        ("H5Fclose", file.close()),
    ];
    job.agree("Lifting the limit", old_limit.map(system::limit_file_size).transpose())?;
    // MPI-IO has its own words for the error.
    let cause = io::Error::from_raw_os_error(libc::EFBIG).to_string();
    let is_ours = |sentence: &str| sentence.contains(&cause) || job.settings.storage == Backend::MpiIo;
    let mut first = None;
    for (call, outcome) in outcomes {
        let Some((count, sentence)) = job.count_failures(call, &outcome) else { continue };
        if count < job.ranks() {
            return Err(format!("Not all ranks were told of an error: {sentence}"));
        }
        if first.is_none() && !is_ours(&sentence) {
            return Err(format!("The error is not the one that was caused: {sentence}"));
        }
        first = first.or(Some(call));
    }
    Ok(first)
}
