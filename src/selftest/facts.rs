//! What the job and the file system are, and how the library treats them.

use std::fs::File;

use h5keel_common::settings::{ALL_TARGETS, Backend};
use h5keel_io::{Bypass, Clients, FileSystem, Mode, Mount, Opening, Posix, Volume};

use super::job::Job;
use super::size::Bytes;
use super::system;

/// Says how files are read and written on a file system, or through MPI-IO if there is `None`.
pub fn treatment(taken: Option<FileSystem>) -> String {
    let Some(kind) = taken else { return "all I/O of a parallel file goes through MPI-IO".into() };
    let name = kind.name();
    match kind.guarantees().clients {
        _ if kind == FileSystem::Local => "as a local file system: buffered writes from each rank".into(),
        _ if kind == FileSystem::Coherent => {
            "as coherent, on the word of H5KEEL_STORAGE: the caches are trusted".into()
        }
        Clients::Coherent => format!("as {name}: the caches are trusted, and writes are cut at blocks or stripes"),
        Clients::Cached(Bypass::Direct) => format!("as {name}: O_DIRECT when a job spans nodes"),
        Clients::Cached(Bypass::Careful) => {
            "with care: no cache, lock or size is trusted between nodes, which is safe and can be slow".into()
        }
    }
}

/// # Collective
/// Returns what the library takes the file system for, unless it leaves that to MPI-IO.
pub fn describe(job: &Job<'_>) -> Option<Mount> {
    let system = rustix::system::uname();
    let words = [system.sysname(), system.release(), system.machine()].map(|word| word.to_string_lossy());
    job.fact("System", words.join(" "));

    let [ranks, nodes] = [(job.team.size(), "rank"), (job.team.topology.nodes, "node")]
        .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
    job.fact("Job", format_args!("{ranks} on {nodes}; rank 0 is on {}", job.team.host()));
    let set = Vec::from_iter(job.settings.changed().map(|(name, value)| format!("{name}={value}")));
    job.fact("Settings", if set.is_empty() { "none is set".into() } else { set.join(" ") });
    job.complaints.iter().for_each(|complaint| job.fact("", complaint));

    job.fact("Directory", job.directory().display());
    if let Some([kind, place, options]) = job.team.is_root().then(|| system::mount_of(&job.scratch)).flatten() {
        job.fact("Mount", format_args!("{kind} at {place}, with {options}"));
    }
    if job.team.is_root() && File::create_new(job.path("layout")).is_ok() {
        layout(job, "layout", "of a plain new file");
    }
    // A server's own disk is local to it alone, and the other nodes say what it is to them.
    let mine = job.seat().map(|_| Mount::of(job.directory()));
    let found = job.reduce(mine, |lower, upper| lower.filter(|it| it.kind() != FileSystem::Local).or(upper).or(lower));
    let told = FileSystem::told(job.settings.storage).map(Mount::from);
    let taken = told.or(found).filter(|_| job.settings.storage != Backend::MpiIo);
    job.fact("Treatment", treatment(taken.map(Mount::kind)));
    taken
}

/// Tells the layout of one of the test's files, on a file system that has layouts.
pub fn layout(job: &Job<'_>, name: &str, whose: &str) {
    let opened = Posix.open(&job.path(name), Opening::plain(Mode::Read));
    let Some(layout) = opened.ok().and_then(|storage| storage.layout()) else { return };
    let parts = layout.components().iter().map(|(start, stripes)| {
        let count = if stripes.count == ALL_TARGETS { "all".into() } else { stripes.count.to_string() };
        format!("from {}, a stripe count of {count} and a stripe size of {}", Bytes(*start), Bytes(stripes.size))
    });
    job.fact("Layout", format_args!("{whose}: {}", Vec::from_iter(parts).join("; ")));
}
