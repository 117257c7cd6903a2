//! Skipping a test, which Cargo's runner cannot do once the test has started.

use std::io::Write;

/// Says that the calling test has nothing to check. Cargo reports it as passed, and `tests/run` counts it as skipped.
#[track_caller]
pub fn skip<T>(why: &str) -> Option<T> {
    // The runner captures only what the printing macros write. The newline ends its row of dots.
    let line = format!("\nskipped the test at {}: {why}\n", std::panic::Location::caller());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    None
}
