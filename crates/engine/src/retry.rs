//! How calls to a file system are cut to size, tried again and waited for.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use h5keel_common::report::{Count, Meter, Phase};
use h5keel_io::Stopped;

/// The pauses before each new try, in milliseconds.
pub const PAUSES: [u64; 3] = [0, 10, 100];

const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// The file offset and the place in the buffer of each call. A transfer that needs several has them meet at block edges.
pub fn pieces(start: u64, len: usize, most: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let lead = if len > most { start as usize % most } else { 0 };
    let part = move |edge: usize| edge.saturating_sub(lead)..len.min(edge + most - lead);
    (0..lead + len).step_by(most).map(part).map(move |part| (start + part.start as u64, part))
}

/// Whether a new try may succeed. That is so for a refused lock too, because a writer holds an exclusive one for a
/// moment while it looks for readers.
pub fn may_pass(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
        || matches!(error.raw_os_error(), Some(libc::EIO | libc::ETIMEDOUT | libc::ESTALE | libc::ENOBUFS))
}

pub fn retry<T>(
    meter: &Meter,
    pauses: &[u64],
    passing: impl Fn(&io::Error) -> bool,
    mut call: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let _span = meter.phase(Phase::Io);
    for pause in pauses {
        match call() {
            Err(error) if passing(&error) => wait_to_retry(meter, &error, *pause),
            outcome => return outcome,
        }
    }
    call()
}

/// Moves many ranges. `call` moves those from an index on. Each range gets as many tries as it would alone, and none that
/// has succeeded is repeated.
pub fn retry_ranges(
    meter: &Meter,
    pauses: &[u64],
    mut call: impl FnMut(usize) -> Result<(), Stopped>,
) -> Result<(), Stopped> {
    let _span = meter.phase(Phase::Io);
    let mut from = 0;
    let mut left = pauses.iter();
    while let Err(Stopped { at, cause }) = call(from) {
        if at > 0 {
            from += at;
            left = pauses.iter();
        }
        match left.next() {
            Some(pause) if may_pass(&cause) => wait_to_retry(meter, &cause, *pause),
            _ => return Err(Stopped { at: from, cause }),
        }
    }
    Ok(())
}

pub fn wait_to_retry(meter: &Meter, cause: &io::Error, milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
    // The system's own `EAGAIN` is of the same kind as a refused lock, but has a number.
    let is_lock = cause.kind() == io::ErrorKind::WouldBlock && cause.raw_os_error().is_none();
    meter.count_all([(Count::Retries, 1), (Count::LockRetries, is_lock.into())]);
}

/// Asks until the answer is yes. The pauses grow, and add at most an eighth to a long wait.
pub fn poll<E>(mut is_ready: impl FnMut() -> Result<bool, E>) -> Result<(), E> {
    let mut began = None;
    while !is_ready()? {
        let waited = began.get_or_insert_with(Instant::now).elapsed();
        std::thread::sleep((waited / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
    Ok(())
}
