//! Which of the programs that have a file open for writing may change its metadata.
//!
//! Many open a file for writing only to read it, so nothing is decided at the open. The first to change the file
//! becomes its *owner*, and says so in the superblock. Any other is refused, unless it only overwrites raw data where
//! that lies, which needs no space and no commit.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use h5keel_format::cache_image::CacheImage;
use h5keel_io::{FileSystem, WriterLock};

use super::File;
use super::agree::Purpose;
use super::properties::Driver;
use super::watch::present_superblock;
use crate::commit;
use crate::error::{Call, Error, Result};

/// The same on every rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tenure {
    Unclaimed,
    /// Another program was first.
    Guest,
    /// Unless it `is_sure`, no lock keeps others out, and the superblock must be watched for signs of them.
    Owner {
        is_sure: bool,
    },
}

/// Whether to claim a file that has the mark of another writer, which may or may not have been killed.
#[derive(PartialEq)]
enum Takeover {
    Always,
    OnlyIfSure,
}

/// The most that a token adds to the end address.
const TOKENS: u64 = 1 << 14;

/// On a shared file system each look at the superblock goes to a server, so writes take one only this often. A commit
/// always does.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

impl File {
    /// Whether this program has created the file, or begun to change it.
    pub fn is_owner(&self) -> bool {
        matches!(self.state.borrow().tenure, Tenure::Owner { .. })
    }

    /// # Structural
    /// [`File::claim`], for a call that may have sent nothing so far.
    pub(super) fn claim_after_agreeing(&self) -> Result<()> {
        if self.is_owner() {
            return Ok(());
        }
        let mut call = Call::new(&self.team);
        self.agree(&mut call, Purpose::Load, None)?;
        self.claim(&mut call)
    }

    /// # Collective
    /// Follows an agreement. If another program was first, the file takes no more changes.
    pub(super) fn claim(&self, call: &mut Call<'_>) -> Result<()> {
        if self.is_owner() {
            return Ok(());
        }
        call.by_root(|| self.claim_on_root(Takeover::Always))
            .map(|is_sure| self.become_owner(is_sure))
            .inspect_err(|error| _ = self.state.borrow_mut().broken.get_or_insert(error.to_string()))
    }

    /// # Collective
    /// Follows an agreement, before raw data is overwritten. The claim lets `h5keel check` tell if the job was killed.
    pub(super) fn claim_if_free(&self, call: &mut Call<'_>) -> Result<()> {
        if self.state.borrow().tenure != Tenure::Unclaimed {
            return Ok(());
        }
        // A serial program writes through its cache and rewrites gaps, so where no lock has kept it out it is no guest.
        let locks = self.settings.locking.unwrap_or(self.access.use_locking);
        if locks && self.team.is_solo() && self.access.driver != Driver::Mpi && self.is_remote() {
            return self.claim(call);
        }
        let claim = || match self.claim_on_root(Takeover::OnlyIfSure) {
            Err(Error::SecondWriter | Error::Changed) => Ok(None),
            outcome => outcome.map(Some),
        };
        match call.by_root(claim)? {
            Some(is_sure) => self.become_owner(is_sure),
            None => self.state.borrow_mut().tenure = Tenure::Guest,
        }
        Ok(())
    }

    /// What one rank checks before it writes raw data. Only an owner that no lock protects reads the file each time.
    pub(super) fn check_tenure(&self) -> Result<()> {
        let tenure = self.state.borrow().tenure;
        match tenure {
            Tenure::Owner { is_sure: false } if self.team.is_root() && self.is_look_due() => self.check_superblock(),
            Tenure::Owner { .. } => Ok(()),
            _ if self.state.borrow().has_written => Ok(()),
            _ => self.metadata.look().map(|_| self.state.borrow_mut().has_written = true),
        }
    }

    fn is_remote(&self) -> bool {
        self.file_system() != FileSystem::Local
    }

    fn is_look_due(&self) -> bool {
        !self.is_remote() || self.state.borrow().last_look.elapsed() >= BETWEEN_LOOKS
    }

    /// On rank 0: fails if another program has committed to the file, or begun to change it.
    pub(super) fn check_superblock(&self) -> Result<()> {
        let (known, disk) = (self.superblock().clone(), self.metadata.disk.borrow());
        if known.end == 0 {
            return Ok(());
        }
        let present = disk.afresh(|| present_superblock(&disk, &known))?;
        self.state.borrow_mut().last_look = Instant::now();
        if present.flags != known.flags && (present.is_being_changed() || present.is_marked_open()) {
            Err(Error::SecondWriter)
        } else if (present.end, present.origin) != (known.end, known.origin) {
            Err(Error::Changed)
        } else if self.is_remote() && disk.has_lost_bytes_past(known.end)? {
            // Stock cuts a file to its end address as it closes one that it opened to write, and leaves no other trace.
            Err(Error::Changed)
        } else {
            Ok(())
        }
    }

    /// Returns whether a lock keeps others out.
    fn claim_on_root(&self, takeover: Takeover) -> Result<bool> {
        let (disk, mut space) = (self.metadata.disk.borrow(), self.space.borrow_mut());
        let is_unchanged = || match self.check_superblock() {
            Ok(()) if !space.predates_open(disk.end()?.saturating_sub(1)) => Err(Error::Changed),
            outcome => outcome,
        };
        // A program that is sure to be refused must not keep the lock from others.
        is_unchanged()?;
        if takeover == Takeover::Always && self.superblock().is_being_changed() && disk.has_live_writer()? {
            return Err(Error::SecondWriter);
        }
        let is_sure = match disk.take_writer_lock()? {
            WriterLock::Taken => return Err(Error::SecondWriter),
            lock => is_unchanged().map(|()| lock == WriterLock::Held)?,
        };
        // A mark that is there already may be a killed job's, or that of a job which no lock shows. The token tells
        // such a job to stop.
        let mut superblock = self.superblock().clone();
        if takeover == Takeover::OnlyIfSure && !is_sure && superblock.is_being_changed() {
            return Err(Error::SecondWriter);
        }
        let token =
            (!is_sure || superblock.is_being_changed()).then(|| (RandomState::new().hash_one(()) % TOKENS) as u16);
        commit::mark(&disk, &mut space, &mut superblock, token, || self.check_superblock())?;
        self.state.borrow_mut().superblock = superblock;
        // No reader looks at these addresses until the first commit drops the image.
        let image = self.metadata.image.borrow();
        image.iter().flat_map(CacheImage::blocks).try_for_each(|(home, block)| disk.write(home, block))?;
        Ok(is_sure)
    }

    fn become_owner(&self, is_sure: bool) {
        self.metadata.image.take();
        self.metadata.watch.take();
        self.metadata.disk.borrow().follow_writer(false);
        self.state.borrow_mut().tenure = Tenure::Owner { is_sure };
    }
}
