//! One thread that runs jobs in the order in which they were given, and the memory for the bytes that they write.
//!
//! A rank often has one core, which is busy during its output and idle afterwards. So the thread holds back while copies
//! keep coming, unless somebody waits for it or the memory runs short.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::ring::Ring;
use crate::threads::{stop_preempting, without_signals};

/// The number of a job. The first has 1, so 0 is always done.
pub type Ticket = u64;

/// After a copy the thread holds back for about as long as it will need to write all copies, so that another process
/// which waits for them loses no more than that.
const BYTES_IN_A_MICROSECOND: usize = 1000;

/// It does so for at most this long since it last had no copies.
const LONGEST_DELAY: Duration = Duration::from_millis(100);

type Job = Box<dyn FnOnce() + Send>;

/// It has neither a thread nor memory until a job needs them. If it cannot get them, the caller runs the job.
#[derive(Default)]
pub struct Worker {
    issued: Cell<Ticket>,
    running: RefCell<Option<Running>>,
    ring: RefCell<Option<Ring>>,
    /// When a copy last found the ring empty.
    first_copy: Cell<Option<Instant>>,
}

struct Running {
    jobs: Sender<Job>,
    progress: Arc<Progress>,
    thread: JoinHandle<()>,
}

/// These are the standard library's, because `parking_lot` has a table of waiting threads that a fork would outdate.
struct Progress {
    state: Mutex<State>,
    has_changed: Condvar,
}

struct State {
    done: Ticket,
    /// No job begins before this.
    not_before: Option<Instant>,
}

impl Progress {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn put_off(&self, state: &mut State, not_before: Option<Instant>) {
        if std::mem::replace(&mut state.not_before, not_before) > not_before {
            self.has_changed.notify_all();
        }
    }

    fn hold_back(&self) {
        let mut state = self.state();
        while let Some(time) = state.not_before.and_then(|moment| moment.checked_duration_since(Instant::now())) {
            state = self.has_changed.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

/// A piece of the ring.
struct Copied(NonNull<[u8]>);

// SAFETY: the bytes are only read, and stay until the job that has them is done.
unsafe impl Send for Copied {}

impl Copied {
    fn lend(self, job: impl FnOnce(&[u8])) {
        // SAFETY: a piece is taken back, and the ring dropped, only after the piece's job.
        job(unsafe { self.0.as_ref() });
    }
}

impl Running {
    fn start(done: Ticket) -> Option<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        let progress =
            Arc::new(Progress { state: State { done, not_before: None }.into(), has_changed: Condvar::new() });
        let shared = progress.clone();
        let work = move || {
            stop_preempting();
            for job in queue {
                shared.hold_back();
                // A job answers for its own failure. Those who wait for later ones must not hang.
                let _ = catch_unwind(AssertUnwindSafe(job));
                shared.state().done += 1;
                shared.has_changed.notify_all();
            }
        };
        let thread = without_signals(|| thread::Builder::new().name("h5keel writer".into()).spawn(work));
        Some(Self { jobs, progress, thread: thread.ok()? })
    }
}

impl Worker {
    /// The latest job that was given.
    pub fn issued(&self) -> Ticket {
        self.issued.get()
    }

    /// The latest job that has ended, and has dropped all that it held.
    pub fn done(&self) -> Ticket {
        self.running.borrow().as_ref().map_or(self.issued(), |running| running.progress.state().done)
    }

    pub fn has_thread(&self) -> bool {
        self.running.borrow().is_some()
    }

    pub fn push(&self, job: impl FnOnce() + Send + 'static) {
        let running = &mut *self.running.borrow_mut();
        if running.is_none() {
            *running = Running::start(self.issued());
        }
        self.issued.set(self.issued() + 1);
        match running {
            Some(running) => running.jobs.send(Box::new(job)).expect("the thread lives as long as its queue"),
            None => job(),
        }
    }

    /// Gives the job a copy of `bytes`. All copies together take at most the largest `capacity` that has been asked
    /// for. Where that is used up, it calls `wait`, which must not return before the job that it is told of is done.
    pub fn push_with(
        &self,
        bytes: &[u8],
        capacity: usize,
        job: impl FnOnce(&[u8]) + Send + 'static,
        wait: impl Fn(Ticket),
    ) {
        if bytes.is_empty() {
            return self.push(move || job(&[]));
        }
        let ring = &mut *self.ring.borrow_mut();
        if ring.as_ref().is_none_or(|ring| ring.capacity() < capacity) {
            if ring.is_some() {
                self.wait(self.issued());
            }
            *ring = Ring::new(capacity);
        }
        let Some(ring) = ring.as_mut().filter(|ring| ring.capacity() >= bytes.len()) else {
            wait(self.issued());
            job(bytes);
            return self.push(|| ());
        };
        let copied = loop {
            ring.take_back(self.done());
            if ring.used() == 0 {
                self.first_copy.set(Some(Instant::now()));
            }
            match ring.copy(self.issued() + 1, bytes) {
                Ok(piece) => break Copied(piece),
                Err(oldest) => wait(oldest),
            }
        };
        if let Some(Running { progress, .. }) = &*self.running.borrow() {
            let lull = Instant::now() + Duration::from_micros((ring.used() / BYTES_IN_A_MICROSECOND) as u64);
            let first = self.first_copy.get().filter(|_| ring.used() <= ring.capacity() / 4 * 3);
            progress.put_off(&mut progress.state(), first.map(|first| lull.min(first + LONGEST_DELAY)));
        }
        self.push(move || copied.lend(job));
    }

    pub fn wait(&self, ticket: Ticket) {
        while !self.wait_at_most(ticket, Duration::from_secs(3600)) {}
    }

    /// Returns whether the job is done.
    pub fn wait_at_most(&self, ticket: Ticket, time: Duration) -> bool {
        let Some(Running { progress, .. }) = &*self.running.borrow() else { return true };
        let mut state = progress.state();
        if state.done < ticket && !time.is_zero() {
            progress.put_off(&mut state, None);
        }
        let waited = progress.has_changed.wait_timeout_while(state, time, |state| state.done < ticket);
        waited.unwrap_or_else(PoisonError::into_inner).0.done >= ticket
    }

    /// Waits for all jobs, and gives up the thread and the memory until another job comes.
    pub fn rest(&self) {
        self.wait(self.issued());
        if let Some(Running { jobs, thread, .. }) = self.running.take() {
            drop(jobs);
            let _ = thread.join();
        }
        self.ring.take();
    }

    /// In a child of `fork`, which has neither the thread nor the memory. All jobs count as done.
    pub fn leave_to_parent(&self) {
        std::mem::forget((self.running.take(), self.ring.take()));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.rest();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn jobs_get_their_own_bytes_in_order(pieces in prop::collection::vec((0..1200usize, 900..1100usize), 1..60)) {
            let worker = Worker::default();
            let (sender, seen) = mpsc::channel();
            let contents = || pieces.iter().zip(0..).map(|((len, _), number)| vec![number; *len]);
            for (bytes, (_, capacity)) in contents().zip(&pieces) {
                let sender = sender.clone();
                let job = move |copy: &[u8]| sender.send(copy.to_vec()).unwrap();
                worker.push_with(&bytes, *capacity, job, |ticket| worker.wait(ticket));
            }
            worker.wait(worker.issued());
            prop_assert_eq!(worker.done(), pieces.len() as u64);
            prop_assert!(seen.try_iter().eq(contents()));
        }
    }

    #[test]
    fn a_wait_can_time_out_and_a_panic_stops_no_later_job() {
        let worker = Worker::default();
        let (open, gate) = mpsc::channel::<()>();
        worker.push(move || gate.recv().expect("the gate is dropped"));
        worker.push(|| ());
        assert!(!worker.wait_at_most(1, Duration::from_millis(1)));
        drop(open);
        worker.wait(2);
    }
}
