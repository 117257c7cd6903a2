//! Probes of what the table in `h5keel_io::guarantees` says of a file system. Each runs between a few nodes.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use h5keel_common::tool::Outcome;
use h5keel_engine::disk::Disk;
use h5keel_io::{Caching, FileSystem, Length, Locks, Mode, Mount, OneMount, Opening, Size, Volume};

use super::job::{Finding, Job};
use super::system;
use super::tried::Tried;

/// How long a node waits for a new name to appear, in milliseconds.
const PAUSES: [u64; 6] = [10, 100, 400, 1500, 3000, 10_000];

const ROUNDS: usize = 8;

/// A probe begins no round after this time. Some file systems take seconds to hand a file from one writer to the next.
const LONG_ENOUGH: Duration = Duration::from_secs(5);

/// The bytes of one write. Many share a page, as the rows of a chunk do.
const PIECE: usize = 300;

/// What a probe found, as a sentence.
enum Found {
    Holds(String),
    Broken(String),
    /// The file system refuses the call, so the library is not misled by it.
    Refused(String),
}

fn alone() -> Finding {
    (Outcome::Untried, "It takes two nodes.".into())
}

/// # Collective
/// Every node must find, under one name, what rank 0 wrote there.
pub fn one_file(job: &Job<'_>) -> Tried<Finding> {
    let path = job.path("token");
    let token = job.scratch.as_os_str().as_bytes();
    job.agree("Writing a file", if job.team.is_root() { fs::write(&path, token) } else { Ok(()) })?;
    if !job.spans_nodes() {
        return Ok(alone());
    }
    let look = || match fs::read(&path)? {
        bytes if bytes == token => Ok(()),
        _ => Err(io::Error::other("the file holds other bytes")),
    };
    let mut seen = if job.leads_a_node() { look() } else { Ok(()) };
    for pause in PAUSES {
        if seen.is_err() && Mount::of(job.directory()).kind() != FileSystem::Local {
            sleep(Duration::from_millis(pause));
            seen = look();
        }
    }
    job.agree("Reading rank 0's file from each node", seen).map_err(|why| {
        format!(
            "{why}. The nodes do not share this directory, so nothing else was tried. Name one that they all mount."
        )
    })?;
    Ok((Outcome::Passed, format!("All {} nodes read what rank 0 wrote.", job.team.topology.nodes)))
}

/// # Collective
/// `taken` is what the library takes the file system for. With MPI-IO it relies on none of this.
pub fn probe(job: &Job<'_>, taken: Option<Mount>) {
    let (table, taken) = (taken.map(Mount::guarantees), taken.map(Mount::kind));
    let trusts_caches = taken.is_some_and(FileSystem::is_coherent);
    let locks = table.map(|table| table.locks);
    let trusts_flock = matches!(locks, Some(Locks::Everywhere | Locks::Merged | Locks::WholeFile))
        && job.settings.locking != Some(false);
    let trusts_records = locks.is_some_and(Locks::has_records);
    let trusts_size = table.is_some_and(|table| table.size == Size::Current);

    let vouched = taken == Some(FileSystem::Coherent);
    let name = taken.unwrap_or_default().name();
    let judge = |label: &str, is_relied_on: bool, danger: &str, probe: &dyn Fn() -> Tried<Found>| {
        let reason =
            if vouched { "H5KEEL_STORAGE=coherent tells it to".into() } else { format!("it takes this for {name}") };
        job.try_one(label, || {
            Ok(match job.spans_nodes().then(probe) {
                None => alone(),
                Some(Ok(Found::Holds(text))) if is_relied_on => (Outcome::Passed, text),
                Some(Ok(Found::Broken(text)) | Err(text)) if is_relied_on => {
                    (Outcome::Failed, format!("{text} h5keel relies on this, because {reason}. {danger}"))
                }
                Some(Ok(Found::Holds(text) | Found::Broken(text) | Found::Refused(text)) | Err(text)) => {
                    (Outcome::Noted, format!("{text} h5keel does not rely on this here."))
                }
            })
        });
    };
    let cure = if vouched { "unset H5KEEL_STORAGE" } else { "set H5KEEL_STORAGE=careful" };
    let lost = format!("Values can be lost without an error: {cure}.");
    judge("Plain calls", trusts_caches, &lost, &|| coherence(job, false));
    if !trusts_caches {
        let lost = "Values can be lost without an error: try another H5KEEL_STORAGE, or keep each file to one node.";
        judge("Past the caches", taken.is_some(), lost, &|| coherence(job, true));
    }
    let stale = format!("A sound file can be cut short or called damaged: {cure}.");
    judge("A file's size", trusts_size, &stale, &|| size(job, !trusts_caches));
    let second =
        "Nothing stops two programs from writing one file at once: have it mounted with locks that all nodes see.";
    judge("flock", trusts_flock, second, &|| lock(job, "flock", |file| Ok(file.try_lock()?)));
    judge("Record locks", trusts_records, second, &|| lock(job, "record", system::try_record_lock));
    job.try_one("A saved length", || {
        let means = match table.map(|table| table.length) {
            Some(Length::Truncation) => "h5keel takes ftruncate and fdatasync to save it",
            Some(Length::LastByte) => "h5keel writes the last byte and calls fsync",
            None => "MPI-IO answers for it",
        };
        Ok((Outcome::Untried, format!("Only losing a node would show what saves a file's length. Here {means}.")))
    });
}

/// # Collective
/// Like [`Job::agree`], for what only some ranks do. The error is a whole sentence.
fn step<T, E: std::fmt::Display>(job: &Job<'_>, what: &str, outcome: Option<Result<T, E>>) -> Tried<Option<T>> {
    job.agree(what, outcome.transpose()).map_err(|why| why + ".")
}

/// # Collective
/// Makes a file of `len` zeros, which the few ranks then open as the library would.
fn open_on_few(job: &Job<'_>, name: &str, len: usize, direct: bool) -> Tried<Option<Disk>> {
    let path = job.path(name);
    step(job, "Creating a file", job.team.is_root().then(|| fs::write(&path, vec![0; len])))?;
    let volume = Rc::new(OneMount::default());
    // On an NFS server's own disk, the cache is the one that all its clients go through.
    let applies = |told: &FileSystem| *told != FileSystem::Nfs || volume.file_system(&path) != FileSystem::Local;
    if let Some(told) = job.seat().and(FileSystem::told(job.settings.storage)).filter(applies) {
        volume.assume(told.into());
    }
    let opening = Opening { caching: Caching::bypassed_if(direct), ..Opening::plain(Mode::Write) };
    step(job, "Opening a file", job.seat().map(|_| Disk::open(volume, path, opening)))
}

/// # Collective
/// Nodes take turns to write beside each other's bytes, and after each turn all read the file.
fn coherence(job: &Job<'_>, direct: bool) -> Tried<Found> {
    let name = if direct { "direct" } else { "plain" };
    let turns = ROUNDS * job.few.len();
    let mut disk = open_on_few(job, name, turns * PIECE, direct)?;
    let mut expected = vec![0; turns * PIECE];
    let mut stale = 0;
    let differs = |disk: &Disk, expected: &[u8]| {
        let mut found = vec![0; expected.len()];
        disk.read(0, &mut found).map(|()| found != expected)
    };
    step(job, "A read", disk.as_ref().map(|disk| differs(disk, &expected)))?;
    let began = Instant::now();
    let mut reads = 0;
    for turn in 0..turns {
        if turn > 0 && turn % job.few.len() == 0 && job.on_root(|| began.elapsed() > LONG_ENOUGH) {
            break;
        }
        reads += job.few.len();
        let piece = &mut expected[turn * PIECE..][..PIECE];
        piece.fill(turn as u8 + 1);
        let writer = disk.as_ref().filter(|_| job.seat() == Some(turn % job.few.len()));
        step(job, "A write", writer.map(|disk| disk.write((turn * PIECE) as u64, piece)))?;
        stale += u64::from(step(job, "A read", disk.as_ref().map(|disk| differs(disk, &expected)))? == Some(true));
    }
    step(job, "Closing a file", disk.as_mut().map(|disk| disk.sync().and_then(|()| disk.close())))?;
    let last = step(job, "A read", job.team.is_root().then(|| fs::read(job.path(name))))?;
    let stale = job.sum(stale);
    let lost = job.sum(last.is_some_and(|last| last != expected).into()) > 0;
    let nodes = job.few.len();
    Ok(if stale == 0 && !lost {
        Found::Holds(format!("{nodes} nodes saw each other's writes at once, in all of {reads} reads."))
    } else {
        let after = if lost { ", and some were still missing after the close" } else { "" };
        Found::Broken(format!(
            "The nodes' caches are not coherent: {stale} of {reads} reads missed another node's writes{after}."
        ))
    })
}

/// # Collective
/// Nodes take turns to make a file longer, and after each turn all call `fstat`.
fn size(job: &Job<'_>, direct: bool) -> Tried<Found> {
    let disk = open_on_few(job, "size", 0, direct)?;
    let plain = step(job, "Opening a file", job.seat().map(|_| File::open(job.path("size"))))?;
    let mut stale = 0;
    for turn in 0..ROUNDS {
        let writer = disk.as_ref().filter(|_| job.seat() == Some(turn % job.few.len()));
        step(job, "A write", writer.map(|disk| disk.write((turn * PIECE) as u64, &[1; PIECE])))?;
        let facts = step(job, "fstat", plain.as_ref().map(File::metadata))?;
        stale += u64::from(facts.is_some_and(|facts| facts.len() != ((turn + 1) * PIECE) as u64));
    }
    let calls = ROUNDS * job.few.len();
    Ok(match job.sum(stale) {
        0 => Found::Holds(format!("fstat knew how far other nodes had written, in all of {calls} calls.")),
        stale => Found::Broken(format!("fstat gave a stale size in {stale} of {calls} calls.")),
    })
}

/// # Collective
/// Rank 0 takes a lock, and the other nodes try to. `take` must not wait.
fn lock(job: &Job<'_>, name: &str, take: fn(&File) -> io::Result<()>) -> Tried<Found> {
    let path = job.path(name);
    step(job, "Creating a file", job.team.is_root().then(|| fs::write(&path, [0])))?;
    let file = step(job, "Opening a file", job.seat().map(|_| File::options().read(true).write(true).open(&path)))?;
    let is_let_in = |file| match take(file) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        taken => taken.map(|()| true),
    };
    let let_in = step(job, "The lock", file.as_ref().filter(|_| job.team.is_root()).map(take))
        .and_then(|_| step(job, "The lock", file.as_ref().filter(|_| !job.team.is_root()).map(is_let_in)));
    Ok(match let_in.map(|let_in| job.sum((let_in == Some(true)).into())) {
        Ok(0) => Found::Holds("One node's lock kept the others out.".into()),
        Ok(_) => Found::Broken("A lock does not reach other nodes: two held it at once.".into()),
        Err(why) => Found::Refused(why),
    })
}
