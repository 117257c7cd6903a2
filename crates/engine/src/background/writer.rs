//! What all files of a process share: the thread, and the closes that have returned early.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use h5keel_io::{Identity, Ticket, Worker};

use crate::error::{Error, Result};

/// The first job for one file that failed. All later ones are left undone.
pub(super) struct Failure {
    pub ticket: Ticket,
    pub why: String,
    /// This rank has met the cause, and not only heard of another's.
    pub is_own: bool,
}

#[derive(Default)]
pub struct Writer {
    pub(super) worker: Worker,
    /// During an `_async` call, what it has left to the thread so far.
    asked: RefCell<Option<Vec<Receipt>>>,
    closings: RefCell<Vec<(Closing, Epilogue)>>,
}

/// Stands for all that one file has left to the thread, up to some moment.
#[derive(Clone)]
pub struct Receipt {
    pub(super) ticket: Ticket,
    pub(super) failure: Arc<OnceLock<Failure>>,
    /// An event set has told the program of the failure.
    pub(super) is_told: Rc<Cell<bool>>,
}

/// A close that has returned before the file was whole.
pub struct Closing {
    pub name: PathBuf,
    pub identity: Option<Identity>,
    /// This is rank 0 of the file.
    pub is_root: bool,
    /// An event set holds the receipt too.
    pub is_async: bool,
    pub receipt: Receipt,
}

/// Is given the outcome of a close, some time after it has ended.
pub type Epilogue = Box<dyn FnOnce(&Result<()>)>;

impl Receipt {
    /// It can be a success for as long as the work is not done.
    pub fn outcome(&self) -> Result<()> {
        match self.failure.get() {
            Some(Failure { ticket, why, .. }) if *ticket <= self.ticket => Err(Error::Background(why.clone())),
            _ => Ok(()),
        }
    }

    pub fn has_met_cause(&self) -> bool {
        self.failure.get().is_some_and(|failure| failure.is_own)
    }

    pub fn is_told(&self) -> bool {
        self.is_told.get()
    }

    pub fn set_told(&self) {
        self.is_told.set(true);
    }
}

impl Writer {
    /// Runs an `_async` call, which may leave work to the thread without `H5KEEL_BACKGROUND`.
    pub fn ask<T>(&self, call: impl FnOnce() -> T) -> (T, Vec<Receipt>) {
        let outer = self.asked.replace(Some(Vec::new()));
        let value = call();
        (value, self.asked.replace(outer).unwrap_or_default())
    }

    pub fn is_asked(&self) -> bool {
        self.asked.borrow().is_some()
    }

    pub(super) fn note(&self, receipt: impl FnOnce() -> Receipt) {
        if let Some(receipts) = &mut *self.asked.borrow_mut() {
            let receipt = receipt();
            receipts.retain(|earlier| !Arc::ptr_eq(&earlier.failure, &receipt.failure));
            receipts.push(receipt);
        }
    }

    pub(crate) fn follow(&self, closing: Closing, epilogue: Epilogue) {
        self.closings.borrow_mut().push((closing, epilogue));
    }

    pub fn has_thread(&self) -> bool {
        self.worker.has_thread()
    }

    pub fn is_busy(&self) -> bool {
        self.worker.done() < self.worker.issued()
    }

    /// Returns whether the work is done.
    pub fn wait_at_most(&self, receipt: &Receipt, time: Duration) -> bool {
        self.worker.wait_at_most(receipt.ticket, time)
    }

    pub fn wait_for_all(&self) {
        self.worker.wait(self.worker.issued());
    }

    /// Waits for the closes of the files that are `chosen`.
    pub fn wait_for_closes(&self, chosen: impl Fn(Option<Identity>) -> bool) {
        let closings = self.closings.borrow();
        closings.iter().filter(|(it, _)| chosen(it.identity)).for_each(|(it, _)| self.worker.wait(it.receipt.ticket));
    }

    /// Forgets the closes that have ended, and returns those of them that have failed.
    pub fn take_failed_closes(&self) -> Vec<Closing> {
        let done = self.worker.done();
        let closings = &mut *self.closings.borrow_mut();
        let ended = closings.extract_if(.., |(closing, _)| closing.receipt.ticket <= done);
        let failed = ended.filter_map(|(closing, epilogue)| {
            let outcome = closing.receipt.outcome();
            epilogue(&outcome);
            outcome.is_err().then_some(closing)
        });
        failed.collect()
    }

    /// Waits for all work, and gives up the thread and its memory until there is more.
    pub fn rest(&self) {
        self.worker.rest();
    }

    /// In a child of `fork`. The parent must have waited for all work.
    pub fn leave_to_parent(&self) {
        self.worker.leave_to_parent();
        self.closings.take();
    }
}
