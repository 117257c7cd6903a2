//! What a rank says when it has waited long.

use std::cell::Cell;
use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::{Comm, Rank, Tag};

#[derive(Debug, Default)]
pub struct Watchdog {
    pub file: String,
    pub call: Cell<&'static str>,
    pub warn_after: Option<Duration>,
    pub abort_after: Option<Duration>,
}

#[derive(Clone, Debug)]
pub(super) enum Awaited {
    Children(Range<Rank>),
    Parent(Rank),
    Receivers,
}

impl Awaited {
    /// The rank whose message is awaited, and its tag.
    pub fn sender(&self) -> (Rank, Tag) {
        match self {
            Self::Children(ranks) => (ranks.start, Tag::Up),
            Self::Parent(parent) => (*parent, Tag::Down),
            Self::Receivers => unreachable!("receivers send nothing"),
        }
    }
}

impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Children(ranks) if ranks.len() == 1 => write!(f, "rank {}", ranks.start),
            Self::Children(ranks) => write!(f, "one of ranks {} to {}", ranks.start, ranks.end - 1),
            Self::Parent(parent) => write!(f, "rank {parent}, or a rank that it waits for"),
            Self::Receivers => write!(f, "a rank to take its message"),
        }
    }
}

/// One wait of one rank.
pub(super) struct Wait {
    awaited: Awaited,
    polls: u32,
    began: Option<Instant>,
    warnings: u32,
}

impl Wait {
    pub fn new(awaited: Awaited) -> Self {
        Self { awaited, polls: 0, began: None, warnings: 0 }
    }

    pub fn idle(&mut self, comm: &dyn Comm, watchdog: &Watchdog) {
        self.polls = self.polls.saturating_add(1);
        comm.idle(self.polls);
        if self.polls < 256 {
            return;
        }
        let waited = self.began.get_or_insert_with(Instant::now).elapsed();
        // Ranks deep in the tree know nothing that those above them do not say, so they keep quiet or act last.
        let informed = !matches!(self.awaited, Awaited::Parent(1..));
        let patience =
            if matches!(self.awaited, Awaited::Children(_)) { Duration::ZERO } else { Duration::from_secs(1) };
        if watchdog.abort_after.is_some_and(|limit| waited > limit.saturating_add(patience)) {
            self.say(comm, watchdog, waited, "; aborting, as H5KEEL_TIMEOUT asks");
            comm.abort();
        }
        let due = watchdog.warn_after.and_then(|first| first.checked_mul(4u32.checked_pow(self.warnings)?));
        if informed && due.is_some_and(|due| waited > due) {
            self.warnings += 1;
            self.say(comm, watchdog, waited, "");
        }
    }

    fn say(&self, comm: &dyn Comm, watchdog: &Watchdog, waited: Duration, ending: &str) {
        let line = format!(
            "h5keel: rank {} on {} has waited {:.0} s in {} on {:?} for {}{ending}\n",
            comm.rank(),
            comm.host(),
            waited.as_secs_f64(),
            watchdog.call.get(),
            watchdog.file,
            self.awaited,
        );
        // One write, so that ranks' lines do not mingle. A closed stderr is no reason to stop waiting.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}
