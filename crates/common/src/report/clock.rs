//! A stopwatch that is cheap however often it is read.
//!
//! Reading the exact time takes some 30 ns, which is too much for calls of a microsecond. So exact readings are
//! rationed. Once they run out, a lap only looks whether the kernel's tick has passed, and the lap that sees it takes
//! all the time since the last reading. Sums stay exact, a long stall goes to the right lap, and short laps are sampled.

use std::cell::Cell;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// One exact reading is earned in this many nanoseconds.
const PRICE: u64 = 20_000;

/// The most that can be saved up, and what a new clock has.
const SAVINGS: u64 = 512 * PRICE;

pub struct Clock {
    first: u64,
    last: Cell<u64>,
    credit: Cell<u64>,
}

#[inline]
fn nanoseconds(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

impl Clock {
    pub fn start() -> Self {
        let first = nanoseconds(ClockId::Monotonic);
        Self { first, last: first.into(), credit: SAVINGS.into() }
    }

    /// As of the last exact reading.
    pub fn age(&self) -> Duration {
        Duration::from_nanos(self.last.get() - self.first)
    }

    /// The nanoseconds since the last lap that gave any.
    #[inline]
    pub fn lap(&self) -> Option<u64> {
        (self.credit.get() >= PRICE || nanoseconds(ClockId::MonotonicCoarse) > self.last.get())
            .then(|| self.exact_lap())
    }

    pub fn exact_lap(&self) -> u64 {
        let now = nanoseconds(ClockId::Monotonic);
        let lap = now.saturating_sub(self.last.replace(now));
        self.credit.set((self.credit.get() + lap).saturating_sub(PRICE).min(SAVINGS));
        lap
    }
}
