//! How fast the library writes and reads one shared file, beside plain calls that move the same bytes from the same ranks.
//!
//! A time runs from before the open until the last rank has closed. Making and checking the values is outside it.

use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};
use std::{fs, io};

use h5keel_common::tool::Outcome;
use h5keel_io::Mode;

use super::file::{File, slab, slabs};
use super::hdf5::Transfer::Collective;
use super::job::{Finding, Job};
use super::size::{Bytes, Size};
use super::tried::Tried;
use super::values::{self, Pattern};
use super::{facts, hdf5, system};

/// The most that one plain call moves. Some file systems mishandle a call that nears 2 GiB.
const PIECE: usize = 64 << 20;

/// # Collective
/// Rank 0's time for `work`, which ends in an agreement.
fn timed(job: &Job<'_>, work: impl FnOnce() -> Tried<()>) -> Tried<Duration> {
    job.barrier();
    let began = Instant::now();
    work()?;
    Ok(job.on_root(|| began.elapsed()))
}

/// # Collective
fn plain_write(job: &Job<'_>, name: &str, values: &mut [u64]) -> Tried<()> {
    let path = job.path(name);
    let bytes = hdf5::as_bytes(values);
    job.agree("Creating a file", job.team.is_root().then(|| fs::File::create_new(&path).map(drop)).transpose())?;
    let written = fs::File::options().write(true).open(&path).and_then(|file| {
        let offsets = (job.rank() * bytes.len() as u64..).step_by(PIECE);
        bytes.chunks(PIECE).zip(offsets).try_for_each(|(piece, offset)| file.write_all_at(piece, offset))?;
        file.sync_data()
    });
    job.agree("A plain write", written)
}

/// # Collective
fn plain_read(job: &Job<'_>, name: &str, values: &mut [u64]) -> Tried<()> {
    let bytes = hdf5::as_bytes(values);
    let read: io::Result<()> = fs::File::open(job.path(name)).and_then(|file| {
        let offsets = (job.partner() * bytes.len() as u64..).step_by(PIECE);
        bytes.chunks_mut(PIECE).zip(offsets).try_for_each(|(piece, offset)| file.read_exact_at(piece, offset))
    });
    job.agree("A plain read", read)
}

/// # Collective
pub fn time_plain_write(job: &Job<'_>, name: &str, bytes: u64) -> Tried<Duration> {
    let mine = slab(job.rank(), bytes / 8);
    let mut values = values::room(job, mine)?;
    Pattern(1).fill(mine, &mut values);
    timed(job, || plain_write(job, name, &mut values))
}

type Move<'a> = &'a dyn Fn(&mut [u64]) -> Tried<()>;

/// # Collective
/// The times to write a file, and to read it from other ranks once the nodes have dropped their pages of it.
fn write_and_read(job: &Job<'_>, name: &str, len: u64, write: Move<'_>, read: Move<'_>) -> Tried<[Duration; 2]> {
    let mut values = values::room(job, slab(job.rank(), len))?;
    Pattern(1).fill(slab(job.rank(), len), &mut values);
    let writing = timed(job, || write(&mut values))?;
    if let Some(Ok(file)) = job.leads_a_node().then(|| fs::File::open(job.path(name))) {
        system::forget_pages(&file);
    }
    hdf5::as_bytes(&mut values).fill(0);
    let reading = timed(job, || read(&mut values))?;
    Pattern(1).check(job, name, slab(job.partner(), len), &values)?;
    Ok([writing, reading])
}

/// No rate is a failure, but a wrong value from the library is.
pub fn compare(job: &Job<'_>, size: Size) -> Tried<Finding> {
    let len = size.bytes / 8;
    let total = size.bytes * job.ranks();
    let floor = write_and_read(job, "floor", len, &|values| plain_write(job, "floor", values), &|values| {
        plain_read(job, "floor", values)
    });
    job.sweep();
    let write = |values: &mut [u64]| {
        File::with(job, "rates.h5", Mode::CreateNew, |file| {
            let dataset = file.create(c"x", slabs(job, len))?;
            job.agree("H5Dwrite", hdf5::write(dataset.id, slab(job.rank(), len), Collective, values))?;
            file.flush()
        })
    };
    let read = |values: &mut [u64]| {
        File::with(job, "rates.h5", Mode::Read, |file| {
            job.agree("H5Dread", hdf5::read(file.dataset(c"x")?.id, slab(job.partner(), len), Collective, values))
        })
    };
    let ours = write_and_read(job, "rates.h5", len, &write, &read)?;

    let rate = |time: Duration| Bytes((total as f64 / time.as_secs_f64()) as u64);
    for (way, label) in ["Write", "Read"].into_iter().enumerate() {
        let beside = floor.as_ref().map(|floor| {
            let ratio = floor[way].as_secs_f64() / ours[way].as_secs_f64();
            format!(", which is {ratio:.2} times the {}/s of plain calls", rate(floor[way]))
        });
        job.fact(label, format_args!("{}/s{}", rate(ours[way]), beside.unwrap_or_default()));
    }
    if job.team.is_root() {
        facts::layout(job, "rates.h5", "of h5keel's file");
    }
    let whence = if job.spans_nodes() { "from other nodes" } else { "on the same node" };
    let caveat = match floor {
        Err(why) => format!(" Plain calls have no rate: {why}"),
        Ok(floor) if floor[0].max(ours[0]) < Duration::from_secs(1) => " So short a run gives only rough rates.".into(),
        Ok(_) => String::new(),
    };
    Ok((
        Outcome::Passed,
        format!("A file of {} was written and synced, and is right when read {whence}.{caveat}", Bytes(total)),
    ))
}
