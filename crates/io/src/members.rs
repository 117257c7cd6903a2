//! A file that several files hold.

use std::io;
use std::ops::Range;

use parking_lot::Mutex;

use crate::identity::Identity;
use crate::seams::Seams;
use crate::storage::{Caching, Gaps, Storage, WriterLock};
use crate::volume::Mode;

/// Opens the member of some number.
pub type OpenMember = Box<dyn Fn(usize, Mode) -> io::Result<Box<dyn Storage>> + Send + Sync>;

/// The members after the first. `None` is one that is missing.
type Later = Vec<Option<Box<dyn Storage>>>;

/// The first member stands for the file wherever other programs are concerned.
///
/// Writes reach the members in the order in which they are made, and a sync covers all that have changed. So whatever
/// order protects one file from a kill or a power loss protects these too.
pub struct Members {
    seams: Seams,
    first: Member,
    /// `None` is one that is missing, in a file that can do without it for a while.
    later: Mutex<Vec<Option<Member>>>,
    /// For [`Seams::Every`], with the mode for the members that exist.
    more: Option<(OpenMember, Mode)>,
}

struct Member {
    storage: Box<dyn Storage>,
    is_unsynced: Mutex<bool>,
}

impl Member {
    /// Opening may have created or emptied it.
    fn new(storage: Box<dyn Storage>) -> Self {
        Self { storage, is_unsynced: true.into() }
    }

    fn to_change(&self) -> &dyn Storage {
        *self.is_unsynced.lock() = true;
        &*self.storage
    }

    fn resize(&self, len: u64) -> io::Result<()> {
        if self.storage.size()? == len { Ok(()) } else { self.to_change().set_size(len) }
    }
}

impl Members {
    /// Members that begin where the `seams` say, in that order.
    pub fn apart(seams: Seams, first: Box<dyn Storage>, later: Later) -> Self {
        let later = later.into_iter().map(|storage| storage.map(Member::new)).collect::<Vec<_>>().into();
        Self { seams, first: Member::new(first), later, more: None }
    }

    /// Gives back what [`Members::apart`] took.
    pub fn into_members(self) -> (Box<dyn Storage>, Later) {
        (self.first.storage, self.later.into_inner().into_iter().map(|member| Some(member?.storage)).collect())
    }

    /// Opens members for as long as there is a next one. Until [`Members::set_member_size`], all are taken to be as long as
    /// the first if it has a successor.
    pub fn numbered(open: OpenMember, mode: Mode) -> io::Result<Self> {
        let first = Member::new(open(0, mode)?);
        let is_new = matches!(mode, Mode::Truncate | Mode::CreateNew);
        let more = Some((open, if is_new { Mode::Write } else { mode }));
        let mut members = Self { seams: Seams::None, first, later: Mutex::default(), more };
        members.find_more()?;
        if let (true, Some((open, _))) = (is_new, &members.more) {
            // They are left from the file that this one replaces.
            for (number, member) in (1..).zip(members.later.get_mut()) {
                *member = None;
                *member = Some(Member::new(open(number, Mode::Truncate)?));
            }
        }
        let (len, mut has_successor) = (members.first.storage.size()?, false);
        for member in members.later.get_mut().iter().flatten() {
            has_successor |= member.storage.size()? > 0;
        }
        if has_successor && len > 0 {
            members.seams = Seams::Every(len);
        }
        Ok(members)
    }

    /// `size` is not zero.
    pub fn set_member_size(&mut self, size: u64) {
        self.seams = Seams::Every(size);
    }

    fn find_more(&self) -> io::Result<()> {
        let Some((open, mode)) = &self.more else { return Ok(()) };
        let mut later = self.later.lock();
        loop {
            match open(later.len() + 1, *mode) {
                Ok(storage) => later.push(Some(Member::new(storage))),
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    /// A writer may have added members since a reader opened the file.
    fn follow_writer(&self) -> io::Result<()> {
        if matches!(self.more, Some((_, Mode::Read))) { self.find_more() } else { Ok(()) }
    }

    fn count(&self) -> usize {
        1 + self.later.lock().len()
    }

    fn with<T>(&self, number: usize, job: impl FnOnce(&Member) -> io::Result<T>) -> io::Result<T> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the member of the file that holds this is missing");
        match number {
            0 => job(&self.first),
            _ => job(self.later.lock().get(number - 1).and_then(Option::as_ref).ok_or_else(missing)?),
        }
    }

    /// Runs `job` on every member, even after a failure.
    fn with_all(&self, job: impl Fn(&Member) -> io::Result<()>) -> io::Result<()> {
        self.later.lock().iter().flatten().chain([&self.first]).map(job).fold(Ok(()), Result::and)
    }

    /// Makes the numbered members before this one full, and creates it.
    fn reach(&self, number: usize) -> io::Result<()> {
        let (Some((open, _)), Seams::Every(size)) = (&self.more, self.seams) else { return Ok(()) };
        let mut before = number.min(self.count());
        while before > 0 && self.with(before - 1, |member| member.storage.size())? < size {
            before -= 1;
        }
        for next in before..=number {
            if next == self.count() {
                let created = open(next, Mode::Truncate)?;
                self.later.lock().push(Some(Member::new(created)));
            }
            if next < number {
                self.with(next, |member| member.resize(size))?;
            }
        }
        Ok(())
    }

    /// For each member that a range meets: its number, the offset in it, and the part of the range.
    fn pieces(&self, offset: u64, len: u64) -> impl Iterator<Item = (usize, u64, Range<usize>)> {
        let (mut at, end) = (offset, offset.saturating_add(len));
        std::iter::from_fn(move || {
            let (number, span) = (at < end).then(|| self.seams.member(at))?;
            let from = std::mem::replace(&mut at, end.min(span.end));
            Some((number, from - span.start, (from - offset) as usize..(at - offset) as usize))
        })
    }
}

impl Storage for Members {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.pieces(offset, buffer.len() as u64).try_for_each(|(number, at, part)| {
            if number >= self.count() {
                self.follow_writer()?;
            }
            if number >= self.count() {
                buffer[part].fill(0);
                return Ok(());
            }
            self.with(number, |member| member.storage.read_at(at, &mut buffer[part]))
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.pieces(offset, bytes.len() as u64).try_for_each(|(number, at, part)| {
            self.reach(number)?;
            self.with(number, |member| member.to_change().write_at(at, &bytes[part]))
        })
    }

    fn set_caching(&self, caching: Caching) {
        self.later.lock().iter().flatten().chain([&self.first]).for_each(|member| member.storage.set_caching(caching));
    }

    fn size(&self) -> io::Result<u64> {
        let Seams::Every(size) = self.seams else { return self.first.storage.size() };
        self.follow_writer()?;
        for number in (0..self.count()).rev() {
            let len = self.with(number, |member| member.storage.size())?;
            if len > 0 {
                return Ok((number as u64).saturating_mul(size).saturating_add(len.min(size)));
            }
        }
        Ok(0)
    }

    fn present_size(&self) -> io::Result<u64> {
        self.with_all(|member| member.storage.present_size().map(drop))?;
        self.size()
    }

    /// Members that are no longer needed stay, empty.
    fn set_size(&self, size: u64) -> io::Result<()> {
        let (last, span) = self.seams.member(size.saturating_sub(1));
        if self.more.is_some() {
            (last + 1..self.count()).rev().try_for_each(|number| self.with(number, |member| member.resize(0)))?;
        }
        self.reach(last)?;
        self.with(last, |member| member.resize(size - span.start))
    }

    fn seams(&self) -> Seams {
        self.seams
    }

    fn end_at(&self, offset: u64) -> io::Result<u64> {
        if offset < self.seams.far() {
            return self.size();
        }
        let (number, span) = self.seams.member(offset);
        self.with(number, |member| Ok(span.start.saturating_add(member.storage.size()?).min(span.end)))
    }

    fn sync(&self) -> io::Result<()> {
        let is_due = |member: &Member| std::mem::take(&mut *member.is_unsynced.lock());
        self.with_all(|member| if is_due(member) { member.storage.sync() } else { Ok(()) })
    }

    fn collect_errors(&self) -> io::Result<()> {
        self.with_all(|member| if *member.is_unsynced.lock() { member.storage.collect_errors() } else { Ok(()) })
    }

    /// The first goes last, since its locks stand for all.
    fn close(self: Box<Self>) -> io::Result<()> {
        let (first, later) = self.into_members();
        later.into_iter().flatten().chain([first]).map(Storage::close).fold(Ok(()), Result::and)
    }

    fn has_readers(&self) -> bool {
        self.first.storage.has_readers()
    }

    fn take_writer_lock(&self) -> WriterLock {
        self.first.storage.take_writer_lock()
    }

    fn has_live_writer(&self) -> io::Result<bool> {
        self.first.storage.has_live_writer()
    }

    fn was_emptied(&self) -> bool {
        self.first.storage.was_emptied()
    }

    fn announce(&self, job: u32) {
        self.first.storage.announce(job);
    }

    fn has_other_jobs(&self, job: u32) -> bool {
        self.first.storage.has_other_jobs(job)
    }

    /// No one offset tells what is unpublished where each member has an end of its own.
    fn rewritable_gaps(&self, job: u32) -> Gaps {
        match self.first.storage.rewritable_gaps(job) {
            Gaps::Unpublished if matches!(self.seams, Seams::At(_)) => Gaps::Nowhere,
            gaps => gaps,
        }
    }

    fn is_slow(&self) -> bool {
        self.first.storage.is_slow()
    }

    fn identity(&self) -> Option<Identity> {
        self.first.storage.identity()
    }

    fn block_size(&self) -> u64 {
        self.first.storage.block_size()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::{Opening, Posix, Volume};

    fn family(directory: &Path, mode: Mode) -> Members {
        let directory = directory.to_owned();
        let open = move |number: usize, mode| Posix.open(&directory.join(number.to_string()), Opening::plain(mode));
        Members::numbered(Box::new(open), mode).unwrap()
    }

    #[test]
    fn numbered_members_are_full_up_to_the_last_that_holds_anything() {
        let scratch = tempfile::tempdir().unwrap();
        let lens = || (0..).map_while(|n| Some(scratch.path().join(format!("{n}")).metadata().ok()?.len())).collect();
        let has_lens = |expected: &[u64]| assert_eq!(expected, Vec::<u64>::as_slice(&lens()));
        let mut writer = family(scratch.path(), Mode::CreateNew);
        writer.set_member_size(4);
        writer.write_at(11, b"ab").unwrap();
        has_lens(&[4, 4, 4, 1]);

        let (reader, mut bytes) = (family(scratch.path(), Mode::Read), [9; 8]);
        writer.write_at(16, b"c").unwrap();
        reader.read_at(10, &mut bytes).unwrap();
        assert_eq!((&bytes, reader.size().unwrap()), (b"\0ab\0\0\0c\0", 17));

        writer.set_size(4).unwrap();
        has_lens(&[4, 0, 0, 0, 0]);
        writer.write_at(13, b"d").unwrap();
        has_lens(&[4, 4, 4, 2, 0]);
        family(scratch.path(), Mode::Truncate);
        has_lens(&[0; 5]);
    }
}
