//! One thread that runs jobs in the order in which they were given, and the memory for the bytes that they write.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::ring::Ring;
use crate::threads::{stop_preempting, without_signals};

/// The number of a job. The first has 1, so 0 is always done.
pub type Ticket = u64;

type Job = Box<dyn FnOnce() + Send>;

/// It has neither a thread nor memory until a job needs them. If it cannot get them, the caller runs the job.
#[derive(Default)]
pub struct Worker {
    issued: Cell<Ticket>,
    running: RefCell<Option<Running>>,
    ring: RefCell<Option<Ring>>,
}

struct Running {
    jobs: Sender<Job>,
    progress: Arc<Progress>,
    thread: JoinHandle<()>,
}

/// These are the standard library's, because `parking_lot` has a table of waiting threads that a fork would outdate.
struct Progress {
    done: Mutex<Ticket>,
    has_moved: Condvar,
}

impl Progress {
    fn done(&self) -> MutexGuard<'_, Ticket> {
        self.done.lock().unwrap_or_else(PoisonError::into_inner)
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
        let progress = Arc::new(Progress { done: done.into(), has_moved: Condvar::new() });
        let shared = progress.clone();
        let work = move || {
            stop_preempting();
            for job in queue {
                // A job answers for its own failure. Those who wait for later ones must not hang.
                let _ = catch_unwind(AssertUnwindSafe(job));
                *shared.done() += 1;
                shared.has_moved.notify_all();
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
        self.running.borrow().as_ref().map_or(self.issued(), |running| *running.progress.done())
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
            match ring.copy(self.issued() + 1, bytes) {
                Ok(piece) => break Copied(piece),
                Err(oldest) => wait(oldest),
            }
        };
        self.push(move || copied.lend(job));
    }

    pub fn wait(&self, ticket: Ticket) {
        while !self.wait_at_most(ticket, Duration::from_secs(3600)) {}
    }

    /// Returns whether the job is done.
    pub fn wait_at_most(&self, ticket: Ticket, time: Duration) -> bool {
        let Some(Running { progress, .. }) = &*self.running.borrow() else { return true };
        let waited = progress.has_moved.wait_timeout_while(progress.done(), time, |done| *done < ticket);
        *waited.unwrap_or_else(PoisonError::into_inner).0 >= ticket
    }

    /// Waits for all jobs, and gives up the thread and the memory until another job comes.
    pub fn rest(&self) {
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
