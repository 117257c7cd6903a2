//! Which of the programs that have a file open for writing may change its metadata.
//!
//! Many open a file for writing only to read it, so nothing is decided at the open. The first to change the file
//! becomes its *owner*, and says so in the superblock. Any other is refused, unless it only overwrites raw data where
//! that lies, which needs no space and no commit.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use h5keel_format::cache_image::CacheImage;
use h5keel_io::{Caching, FileSystem, WriterLock};

use super::collective::Collective;
use super::owner::File;
use super::replica::Tenure;
use super::structural::Structural;
use crate::commit::{self, Tear};
use crate::error::{Error, Result};
use crate::metadata::present_superblock;
use crate::properties::Driver;
use crate::space::Outlook;

/// Whether to claim a file that has the mark of another writer, which may or may not have been killed.
#[derive(PartialEq)]
pub enum Takeover {
    Always,
    OnlyIfSure,
}

/// The most that a token adds to the end address.
const TOKENS: u64 = 1 << 14;

/// On a shared file system each look at the superblock goes to a server, so writes take one only this often. A commit
/// always does.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// # Collective
/// Makes this program the owner. If another program was first, the file takes no more changes.
pub fn claim(call: &mut Collective<'_>) -> Result<()> {
    let change = call.structural();
    if call.file().is_owner() {
        return Ok(());
    }
    call.by_root(|| claim_on_root(change, Takeover::Always))
        .map(|claim| become_owner(change, claim))
        .inspect_err(|error| change.file().local.break_off(error))
}

/// # Collective
/// Comes before raw data is overwritten, which a guest may do too. The claim lets `h5keel check` tell if the job was killed.
pub fn claim_if_free(call: &mut Collective<'_>) -> Result<()> {
    let change = call.structural();
    let file = call.file();
    if file.replica().history.tenure != Tenure::Unclaimed {
        return Ok(());
    }
    // A serial program writes through its cache and rewrites gaps, so where no lock has kept it out it is no guest.
    let locks = file.setup.settings.locking.unwrap_or(file.setup.access.use_locking);
    if locks && file.team.is_solo() && file.setup.access.driver != Driver::Mpi && is_remote(file) {
        return claim(call);
    }
    let try_claim = || match claim_on_root(change, Takeover::OnlyIfSure) {
        Err(Error::SecondWriter | Error::Changed) => Ok(None),
        outcome => outcome.map(Some),
    };
    match call.by_root(try_claim)? {
        Some(claim) => become_owner(change, claim),
        None => change.replica().history.tenure = Tenure::Guest,
    }
    Ok(())
}

/// What one rank checks before it writes raw data. Only an owner that no lock protects reads the file each time.
pub fn check_tenure(file: &File) -> Result<()> {
    let tenure = file.replica().history.tenure;
    match tenure {
        Tenure::Owner { is_sure: false } if file.team.is_root() && is_look_due(file) => check_superblock(file),
        Tenure::Owner { .. } => Ok(()),
        _ if file.local.has_written.get() => Ok(()),
        _ => file.metadata.look().map(|_| file.local.has_written.set(true)),
    }
}

fn is_remote(file: &File) -> bool {
    file.disk().file_system() != FileSystem::Local
}

fn is_look_due(file: &File) -> bool {
    !is_remote(file) || file.local.last_look.get().elapsed() >= BETWEEN_LOOKS
}

/// On rank 0: fails if another program has committed to the file, or begun to change it.
pub fn check_superblock(file: &File) -> Result<()> {
    let known = file.superblock().clone();
    if known.end == 0 {
        return Ok(());
    }
    let disk = file.disk();
    let present = disk.afresh(|| present_superblock(&disk, &known))?;
    file.local.last_look.set(Instant::now());
    if present.flags != known.flags && (present.is_being_changed() || present.is_marked_open()) {
        Err(Error::SecondWriter)
    } else if (present.end, present.origin) != (known.end, known.origin) {
        Err(Error::Changed)
    } else if is_remote(file) && disk.has_lost_bytes_past(known.end)? {
        // Stock cuts a file to its end address as it closes one that it opened to write, and leaves no other trace.
        Err(Error::Changed)
    } else {
        Ok(())
    }
}

/// On rank 0: fails unless the file is as it was opened and has no other writer. Returns whether a lock keeps it so.
pub fn keep_others_out(file: &File, takeover: Takeover) -> Result<bool> {
    let disk = file.disk();
    let check_unchanged = || match check_superblock(file) {
        Ok(()) if !file.space().predates_open(disk.end()?.saturating_sub(1)) => Err(Error::Changed),
        outcome => outcome,
    };
    // A program that is sure to be refused must not keep the lock from others.
    check_unchanged()?;
    if takeover == Takeover::Always && file.superblock().is_being_changed() && disk.has_live_writer()? {
        return Err(Error::SecondWriter);
    }
    let is_sure = match disk.take_writer_lock()? {
        WriterLock::Taken => return Err(Error::SecondWriter),
        lock => check_unchanged().map(|()| lock == WriterLock::Held)?,
    };
    // A mark that is there already may be a killed job's, or that of a job which no lock shows. The token tells
    // such a job to stop.
    if takeover == Takeover::OnlyIfSure && !is_sure && file.superblock().is_being_changed() {
        return Err(Error::SecondWriter);
    }
    Ok(is_sure)
}

/// Returns whether a lock keeps others out, and what the file's record says of its space.
fn claim_on_root(change: Structural<'_>, takeover: Takeover) -> Result<(bool, Outlook)> {
    let file = change.file();
    let is_sure = keep_others_out(file, takeover)?;
    let disk = file.disk();
    let mut space = change.space();
    let mut superblock = file.superblock().clone();
    // The mark moves the end address away from a killed writer's note, which may be later than the open.
    Tear::mend_all(&disk, &disk.afresh(|| Tear::find_all(&disk, &superblock))?)?;
    // The record is taken from the server, since the client may have cached what lay there before.
    let read = |addr, bytes: &mut [u8]| disk.read(addr, bytes);
    let record = disk.afresh(|| space.recall((superblock.end, superblock.is_being_changed()), read))?;
    let token = (!is_sure || superblock.is_being_changed()).then(|| (RandomState::new().hash_one(()) % TOKENS) as u16);
    commit::mark(&disk, &mut space, &mut superblock, token, || check_superblock(file))?;
    file.local.superblock.replace(superblock);
    disk.write(record.start, &vec![0; (record.end - record.start) as usize])?;
    space.reclaim(record);
    // No reader looks at these addresses until the first commit drops the image.
    let image = file.metadata.image.borrow();
    image.iter().flat_map(CacheImage::blocks).try_for_each(|(home, block)| disk.write(home, block))?;
    Ok((is_sure, space.look_out(!file.team.is_solo())))
}

fn become_owner(change: Structural<'_>, (is_sure, outlook): (bool, Outlook)) {
    let file = change.file();
    change.space().adopt(outlook);
    file.metadata.image.take();
    file.metadata.watch.take();
    file.disk().set_caching(Caching::Used);
    change.replica().history.tenure = Tenure::Owner { is_sure };
}
