//! What a rank and its thread both hold of one file.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use h5keel_io::Ticket;
use h5keel_protocol::caught;

use super::deed::{Deed, SharedStorage};
use super::roster::Roster;
use super::writer::Failure;
use crate::causes::Attempt;
use crate::error::{Error, Result};

pub(super) struct Shared {
    pub path: PathBuf,
    /// A file of one rank has none.
    pub roster: Option<Roster>,
    pub failure: Arc<OnceLock<Failure>>,
    /// The offset up to which the thread has written.
    pub written: AtomicU64,
    pub retries: AtomicU64,
}

impl Shared {
    /// Makes a call to the file, and follows what that does to its length.
    pub fn run(&self, deed: Deed, storage: &SharedStorage, bytes: &[u8]) -> Result<()> {
        deed.run(&***storage, bytes, &self.path, &self.retries)?;
        match deed {
            Deed::Write { offset, len, .. } => _ = self.written.fetch_max(offset + len, Ordering::Relaxed),
            Deed::Resize(size) => _ = self.written.fetch_min(size, Ordering::Relaxed),
            _ => {}
        }
        Ok(())
    }

    /// Runs a step of the job with this `ticket`, unless an earlier one has failed.
    pub fn attempt(&self, ticket: Ticket, step: impl FnOnce() -> Result<()>) {
        if self.failure.get().is_some() {
            return;
        }
        let _ = caught(step).map_err(|error| self.fail(ticket, error));
    }

    pub fn fail(&self, ticket: Ticket, error: Error) {
        self.failure.get_or_init(|| match error {
            Error::Background(why) => Failure { ticket, why, is_own: false },
            own => Failure { ticket, why: own.to_string(), is_own: true },
        });
        self.roster.as_ref().inspect(|roster| roster.give_up());
    }

    /// Signs if all has gone well, and in any case lets those go on who wait for that.
    pub fn sign_off(&self, ticket: Ticket, roster: &Roster) {
        self.attempt(ticket, || roster.sign());
        let stopped = roster.stop_work();
        self.attempt(ticket, || stopped);
    }

    /// As in a close that waits, the other ranks close their openings only once rank 0 has completed the file.
    pub fn close(&self, ticket: Ticket, storage: Option<SharedStorage>) {
        if let Some(roster) = self.roster.as_ref().filter(|roster| !roster.is_root()) {
            let completed = roster.await_others();
            self.attempt(ticket, || completed);
        }
        let closed = storage.and_then(Arc::into_inner).map_or(Ok(()), |storage| storage.close());
        let path = self.path.display().to_string();
        self.attempt(ticket, || {
            closed.map_err(|cause| Error::Io { operation: Attempt::Close, offset: 0, path, cause })
        });
        if let Some(roster) = &self.roster {
            if roster.is_root() {
                self.sign_off(ticket, roster);
            }
            roster.leave();
        }
    }
}
