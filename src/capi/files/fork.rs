//! What becomes of the open files when the process forks.
//!
//! They stay the parent's. The child never writes to one, commits it, or holds a writer's lock on it. It may read a
//! serial file, with the changes that were made before the fork, and it may close the identifiers of any.

use std::cell::{Cell, OnceCell, RefCell};
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::ptr;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use h5keel_common::settings::Log;
use h5keel_engine::File;
use h5keel_engine::properties::Driver;
use h5keel_io::{Lock, Mode, Opening, Posix, Storage, Volume};

use crate::capi::{ApiError, Major, Minor, Result};

/// One file's part in forks.
#[derive(Default)]
pub struct Forks {
    /// How often the process that opened the file has flushed or closed it since its first fork.
    saves: OnceCell<Option<Counter>>,
    /// Set from just before a fork until just after it.
    bequest: RefCell<Option<Bequest>>,
    /// Set in a child, and so in its descendants.
    origin: Cell<Option<Origin>>,
}

/// Who closes a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closer {
    Program,
    /// The library does, because it is shutting down or because nothing holds the file any more.
    Library,
}

/// What a parent prepares for its child.
pub struct Bequest {
    origin: Origin,
    /// An opening to read, which takes the place of the descriptor that the two would otherwise share.
    reader: Option<Box<dyn Storage>>,
}

/// The process that opened a file, as it was at the fork.
#[derive(Clone, Copy)]
struct Origin {
    process: libc::pid_t,
    session: libc::pid_t,
    saves: u64,
    has_changes: bool,
}

/// A number in memory that a process shares with its descendants.
struct Counter(NonNull<AtomicU64>);

impl Counter {
    fn new() -> Option<Self> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: this asks for new memory, and changes none.
        let page = unsafe { libc::mmap(ptr::null_mut(), size_of::<AtomicU64>(), access, kind, -1, 0) };
        NonNull::new(page.cast()).filter(|_| page != libc::MAP_FAILED).map(Self)
    }

    fn value(&self) -> &AtomicU64 {
        // SAFETY: the page is aligned, starts as zeros, and stays mapped while `self` lives.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours. Other processes keep theirs.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of::<AtomicU64>()) };
    }
}

impl Origin {
    /// Whether that process has ended, or this one has left its session as a daemon does.
    fn is_left_behind(&self) -> bool {
        // SAFETY: neither call takes a pointer, and signal 0 is not delivered.
        unsafe {
            libc::getsid(0) != self.session || libc::getppid() != self.process && libc::kill(self.process, 0) != 0
        }
    }
}

impl Forks {
    pub fn is_inherited(&self) -> bool {
        self.origin.get().is_some()
    }

    /// Tells the children that the file now holds all that they have inherited.
    pub fn count_save(&self) {
        self.counter().inspect(|counter| _ = counter.fetch_add(1, Ordering::SeqCst));
    }

    /// Whether the file is inherited with changes that its parent has not saved since.
    pub fn is_ahead_of_file(&self) -> bool {
        self.origin.get().is_some_and(|origin| origin.has_changes && origin.saves == self.saves())
    }

    fn counter(&self) -> Option<&AtomicU64> {
        Some(self.saves.get()?.as_ref()?.value())
    }

    fn saves(&self) -> u64 {
        self.counter().map_or(0, |counter| counter.load(Ordering::SeqCst))
    }
}

/// Makes `descriptor` name what `replacement` does, and so gives up this process's share of its locks.
fn replace(descriptor: RawFd, replacement: RawFd) -> bool {
    // SAFETY: both are open, and `descriptor` stays open for its owner.
    unsafe { libc::dup3(replacement, descriptor, libc::O_CLOEXEC) >= 0 }
}

fn is_parallel(model: &File) -> bool {
    model.setup.access.driver == Driver::Mpi
}

impl Forks {
    pub fn before_fork(&self, model: &File) {
        let is_closed = !model.is_in_use() && model.is_closed();
        // A file that is only in memory is copied by the fork, and each process may do with its copy as it likes.
        let is_copied = model.setup.access.driver.is_only_in_memory();
        if !is_closed && !self.is_inherited() && !is_copied {
            self.bequest.replace(Some(self.bequeath(model)));
        }
    }

    /// Takes what [`Forks::before_fork`] prepared, if the file has a part in this fork.
    pub fn take_bequest(&self) -> Option<Bequest> {
        self.bequest.take()
    }

    fn bequeath(&self, model: &File) -> Bequest {
        let mut reader = None;
        let is_written = model.is_in_use() || model.is_writable();
        if is_written {
            self.saves.get_or_init(Counter::new);
        }
        if is_written && !is_parallel(model) && !model.is_in_use() {
            // A reader's lock keeps the parent from reusing space that the child may be led to.
            let locks = model.setup.settings.locking.unwrap_or(model.setup.access.use_locking);
            let opening = Opening { lock: if locks { Lock::Shared } else { Lock::None }, ..Opening::plain(Mode::Read) };
            let same_file = |descriptor| Posix.open(Path::new(&format!("/proc/self/fd/{descriptor}")), opening).ok();
            reader = model.descriptor().and_then(same_file);
            if reader.is_some() && !locks {
                model.keep_freed_space();
            }
        }
        // SAFETY: neither call takes a pointer.
        let (process, session) = unsafe { (libc::getpid(), libc::getsid(0)) };
        let has_changes = is_written && model.has_uncommitted_changes();
        Bequest { origin: Origin { process, session, saves: self.saves(), has_changes }, reader }
    }

    pub fn inherit(&self, model: &File, Bequest { origin, reader }: Bequest) {
        self.origin.set(Some(origin));
        if model.is_in_use() || !(is_parallel(model) || model.is_writable()) {
            return;
        }
        let process = origin.process;
        model.refuse_changes(format!("it belongs to process {process}, and this one inherited it through fork"));
        let descriptor = model.descriptor();
        let reader = reader.as_ref().and_then(|reader| reader.descriptor());
        let is_readable = match (descriptor, reader) {
            (Some(descriptor), Some(reader)) => replace(descriptor, reader),
            (Some(_), None) => false,
            (None, _) => !is_parallel(model),
        };
        if !is_readable {
            model.abandon();
            if let (Some(descriptor), Ok(nothing)) = (descriptor, std::fs::File::open("/dev/null")) {
                replace(descriptor, nothing.as_raw_fd());
            }
        }
    }

    /// Says, once, that closing an inherited file does not save the changes from before the fork. That is an error if
    /// the parent will not save them either, and otherwise a warning for a program that asked for the close.
    pub fn report_unsaved(&self, model: &File, closer: Closer) -> Result<()> {
        let Some(origin) = self.origin.get().filter(|_| self.is_ahead_of_file()) else { return Ok(()) };
        let text = format!(
            "{:?} was inherited through fork, so closing it saves nothing: only process {} can save the changes from \
             before the fork, with H5Fflush or H5Fclose",
            model.setup.name, origin.process
        );
        self.origin.set(Some(Origin { has_changes: false, ..origin }));
        if origin.is_left_behind() {
            return Err(ApiError::refused(Major::FILE, Minor::CANTCLOSEFILE, text));
        }
        if closer == Closer::Program {
            model.setup.settings.say(Log::Warn, text);
        }
        Ok(())
    }

    /// Refuses to commit an inherited file that its parent opened to write.
    pub fn flush_inherited(&self, model: &File) -> Result<()> {
        let text = "the file was inherited through fork, and only the process that opened it can save it";
        if model.is_writable() { Err(ApiError::refused(Major::FILE, Minor::CANTFLUSH, text)) } else { Ok(()) }
    }
}
