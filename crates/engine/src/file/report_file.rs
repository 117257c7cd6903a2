//! Adds records to a report. Any number of processes may do so at once, and any may be killed.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use h5keel_common::report::record::{EXTENSION, Process, Record, SIGNATURE};
use h5keel_io::open_or_create;
use rustix::time::{ClockId, clock_gettime};

/// The pauses, in milliseconds, before the lock is asked for again. After the last, the record is added without it.
const PAUSES: [u64; 6] = [1, 4, 15, 60, 200, 700];

/// The most bytes of a name that are recorded.
const LONGEST_NAME: usize = 1024;

/// In seconds since 1970.
pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// A name with `\xNN` for each byte that is not UTF-8. A long one loses its beginning.
pub fn text(name: &[u8]) -> String {
    let cut = name.len().saturating_sub(LONGEST_NAME);
    let pieces = name[cut..].utf8_chunks().map(|piece| format!("{}{}", piece.valid(), piece.invalid().escape_ascii()));
    (cut > 0).then(|| "...".to_owned()).into_iter().chain(pieces).collect()
}

pub fn this_process() -> Process {
    let program = std::env::args_os().next().unwrap_or_default();
    Process {
        program: text(Path::new(&program).file_name().unwrap_or_default().as_bytes()),
        host: text(rustix::system::uname().nodename().to_bytes()),
        pid: std::process::id(),
        started: now() - age().unwrap_or(0.0),
    }
}

/// The seconds that this process has lived, rounded down.
fn age() -> Option<f64> {
    // proc(5): field 22 is the start in ticks since boot. Field 2 is a name in parentheses, and may hold anything.
    let stat = std::fs::read("/proc/self/stat").ok()?;
    let fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    let ticks: f64 = fields.split_whitespace().nth(19)?.parse().ok()?;
    let since_boot = Duration::try_from(clock_gettime(ClockId::Boottime)).ok()?.as_secs_f64();
    Some((since_boot - (ticks + 1.0) / rustix::param::clock_ticks_per_second() as f64).max(0.0))
}

/// If `report` is a directory, this process has a file of its own there.
pub fn append(report: &Path, record: &Record) -> io::Result<()> {
    if report.as_os_str().as_bytes().ends_with(b"/") {
        std::fs::create_dir_all(report)?;
    }
    // A pipe that nobody reads must not stop the job.
    let open =
        |path: &Path| open_or_create(path, OpenOptions::new().read(true).append(true).custom_flags(libc::O_NONBLOCK));
    let mut file = match report.is_dir() {
        true => open(&report.join(format!("{}.{}.{EXTENSION}", record.process.host, record.process.pid)))?,
        false => open(report)?,
    };
    // NFS has no atomic append, but a lock makes a client learn where the end is.
    for pause in PAUSES {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(pause)),
            _ => break,
        }
    }
    let mut line = if ends_in_mid_line(&file)? { vec![b'\n'] } else { Vec::new() };
    serde_json::to_writer(&mut line, record)?;
    line.push(b'\n');
    file.write_all(&line)
}

/// Fails for a file that is not a report: the name may have been meant for the job's data.
fn ends_in_mid_line(file: &File) -> io::Result<bool> {
    let Some(last) = file.metadata()?.len().checked_sub(1) else { return Ok(false) };
    let mut head = [0; SIGNATURE.len()];
    let mut tail = [0];
    let len = file.read_at(&mut head, 0)?;
    if !SIGNATURE.starts_with(head[..len].split(|byte| *byte == b'\n').next().unwrap_or_default()) || head[0] == b'\n' {
        return Err(io::Error::other("it exists and is not a report"));
    }
    file.read_exact_at(&mut tail, last).map(|()| tail != *b"\n")
}
