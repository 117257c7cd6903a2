//! How much each rank writes.

use std::fmt;

/// What the user should ask for to pass 2 GiB a rank.
pub const FULL: &str = "--size 2100M";

#[derive(Clone, Copy)]
pub struct Size {
    /// For each rank.
    pub bytes: u64,
    pub was_asked: bool,
}

pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.max(1).ilog(1024);
        let amount = self.0 as f64 / 1024f64.powi(power as i32);
        let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        write!(f, "{} {}", (amount * 100.0).round() / 100.0, unit[power as usize])
    }
}
