//! Follows the test from a second thread, and ends it if it is stuck or interrupted.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use h5keel_common::tool::{News, Outcome, Reply};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::account::Account;
use crate::terminal::{self, COULD_NOT, Plain};

/// How long rank 0 has to remove the files. The other ranks stay that long, since their exit would have it killed.
const GRACE: Duration = Duration::from_secs(3);

/// How often rank 0 says that a long step is still under way.
const REMINDER: Duration = Duration::from_secs(10);

/// MPI can take this long to start or end a large job, however quick the file system is.
const START_UP: Duration = Duration::from_secs(180);

struct State {
    patience: Duration,
    /// False until MPI has started.
    is_follower: bool,
    step: String,
    began: Instant,
    heard: Instant,
    scratch: Option<PathBuf>,
    has_failed: bool,
}

pub struct Watch {
    patience: Duration,
    /// It is never held during I/O, which is what may be stuck.
    state: Mutex<State>,
    /// Only rank 0 has one.
    account: Mutex<Option<Account>>,
}

fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn warn(line: &str) {
    let _ = io::stderr().write_all(format!("h5keel: {}\n", Plain(line)).as_bytes());
}

impl Watch {
    pub fn start(patience: Duration) -> Result<Arc<Self>, String> {
        let signal = Arc::new(AtomicUsize::new(0));
        for number in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)
                .map_err(|error| error.to_string())?;
        }
        let step = "Starting MPI".into();
        let now = Instant::now();
        let state = State {
            patience: patience.max(START_UP),
            is_follower: false,
            step,
            began: now,
            heard: now,
            scratch: None,
            has_failed: false,
        };
        let watch = Arc::new(Self { patience, state: state.into(), account: None.into() });
        let watcher = watch.clone();
        thread::Builder::new().spawn(move || watcher.keep(&signal)).map_err(|error| error.to_string())?;
        Ok(watch)
    }

    /// Rank 0 creates the report.
    pub fn take_part(&self, is_first: bool, report: Option<&PathBuf>) -> Result<(), String> {
        self.hear(News::Began("Finding the nodes".into()));
        let mut state = held(&self.state);
        (state.is_follower, state.patience) = (!is_first, self.patience);
        drop(state);
        *held(&self.account) = is_first.then(|| Account::create(report)).transpose()?;
        Ok(())
    }

    pub fn fact(&self, label: &str, text: String) {
        self.hear(News::Fact { label: label.into(), text });
    }

    pub fn hear(&self, news: News) {
        let mut state = held(&self.state);
        state.heard = Instant::now();
        match &news {
            News::Began(step) => (state.step, state.began) = (step.clone(), state.heard),
            News::Made(path) => state.scratch = Some(path.into()),
            News::Ended(Outcome::Failed, _) => state.has_failed = true,
            _ => {}
        }
        drop(state);
        if let Some(account) = &mut *held(&self.account) {
            account.hear(news);
        }
    }

    /// Gives the verdict, and the exit status, which is the same on all ranks.
    pub fn conclude(&self, last: Reply) -> ExitCode {
        let account = held(&self.account).take();
        let mut state = held(&self.state);
        (state.scratch, state.step, state.patience) = (None, "Ending MPI".into(), self.patience.max(START_UP));
        let (is_follower, has_failed) = (state.is_follower, state.has_failed);
        drop(state);
        if let Reply::Tested { nodes } = last {
            account.into_iter().for_each(|mut account| account.give_verdict(nodes));
            return u8::from(has_failed).into();
        }
        account.into_iter().for_each(Account::discard);
        if is_follower { COULD_NOT.into() } else { terminal::give_up(last.complaint()) }
    }

    fn keep(self: Arc<Self>, signal: &AtomicUsize) {
        let mut reminded = Instant::now();
        loop {
            thread::sleep(Duration::from_millis(50));
            let state = held(&self.state);
            let step = state.step.clone();
            let is_follower = state.is_follower;
            let patience = state.patience;
            let (running, silent) = (state.began.elapsed(), state.heard.elapsed());
            drop(state);
            let signal = signal.load(Ordering::Relaxed) as i32;
            if signal != 0 {
                self.abandon(128 + signal, format!("INTERRUPTED during \"{step}\"."));
            }
            // Rank 0 speaks for all, unless it is itself past speaking.
            if silent > patience.saturating_add(if is_follower { GRACE } else { Duration::ZERO }) {
                let waited = humantime::format_duration(patience);
                let advice = "If the file system is only slow, give a longer --patience or a smaller --size.";
                self.abandon(1, format!("FAILED: \"{step}\" is stuck, with no progress for {waited}. {advice}"));
            }
            if !is_follower && running.min(reminded.elapsed()) > REMINDER {
                warn(&format!("\"{step}\" has run for {} s", running.as_secs()));
                reminded = Instant::now();
            }
        }
    }

    /// Ends the process without MPI, in which the other thread may be waiting.
    fn abandon(self: Arc<Self>, status: i32, verdict: String) -> ! {
        let state = held(&self.state);
        let is_follower = state.is_follower;
        let scratch = state.scratch.clone();
        drop(state);
        if is_follower {
            thread::sleep(GRACE);
            signal_hook::low_level::exit(status);
        }
        warn(&verdict);
        // On yet another thread, because the file system may never answer.
        let (done, wait) = mpsc::channel();
        let doomed = scratch.clone();
        let _ = thread::Builder::new().spawn(move || {
            // It stays held, which stops the other thread before it reports the loss of its files as a failure.
            let mut account = held(&self.account);
            account.iter_mut().for_each(|account| account.close(std::slice::from_ref(&verdict)));
            let _ = done.send(doomed.is_none_or(|scratch| remove(&scratch)));
            std::mem::forget(account);
        });
        let is_removed = wait.recv_timeout(GRACE) == Ok(true);
        if let Some(scratch) = scratch.filter(|_| !is_removed) {
            warn(&format!("{} could not be removed. It holds nothing of yours.", scratch.display()));
        }
        signal_hook::low_level::exit(status)
    }
}

/// Other ranks may still be creating files in it, and a network file system keeps those that are open.
fn remove(scratch: &Path) -> bool {
    (0..10).any(|tries| {
        thread::sleep(Duration::from_millis(20 * tries));
        fs::remove_dir_all(scratch).map_or_else(|_| !scratch.exists(), |()| true)
    })
}
