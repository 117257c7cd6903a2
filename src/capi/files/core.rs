//! The core driver: a file in memory that the program's callbacks may manage, and that may be saved to disk.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;
use std::{io, ptr, slice};

use h5keel_io::{Mode, Opening, Posix, Storage, Volume, WriterLock};

use super::confined::Confined;
use crate::capi::lists::{FileAccessList, ImageCallbacks, Occasion};
use crate::capi::types::*;

const FILE_OPEN: Occasion = 5;
const FILE_RESIZE: Occasion = 6;
const FILE_CLOSE: Occasion = 7;

/// Clones share the memory.
#[derive(Clone)]
pub struct Core(Confined<Image>);

struct Image {
    /// Holds the image to start with, until the file is opened.
    list: Cell<Option<Box<FileAccessList>>>,
    callbacks: Rc<ImageCallbacks>,
    increment: usize,
    is_backed: bool,
    memory: Cell<*mut u8>,
    /// The bytes from `size` to `capacity` are not initialised.
    capacity: Cell<usize>,
    size: Cell<usize>,
    store: RefCell<Option<Box<dyn Storage>>>,
    /// A range that covers every byte which has changed since the store was last written.
    unsaved: Cell<Option<Range<usize>>>,
}

fn no_memory() -> io::Error {
    io::Error::from_raw_os_error(libc::ENOMEM)
}

impl Core {
    pub fn new(list: &FileAccessList, increment: usize, is_backed: bool) -> Self {
        Self(Confined::new(Image {
            list: Some(Box::new(list.clone())).into(),
            callbacks: list.image_callbacks.clone().unwrap_or_default(),
            increment: increment.max(1),
            is_backed,
            memory: ptr::null_mut::<u8>().into(),
            capacity: 0.into(),
            size: 0.into(),
            store: None.into(),
            unsaved: None.into(),
        }))
    }

    /// Points to the memory's address, which changes as the file grows.
    pub fn handle(&self) -> *mut c_void {
        self.0.memory.as_ptr().cast()
    }

    /// Lets go of the file on disk without saving anything to it.
    pub fn forget_store(&self) {
        drop(self.0.store.try_borrow_mut().map(|mut store| store.take()));
    }
}

impl Image {
    fn reserve(&self, needed: usize, occasion: Occasion) -> io::Result<()> {
        if needed <= self.capacity.get() {
            return Ok(());
        }
        // Growing by a share keeps the copying linear, whatever the increment.
        let ample = needed.max(self.capacity.get().saturating_add(self.capacity.get() / 8));
        let capacity =
            if occasion == FILE_OPEN { Some(needed) } else { ample.checked_next_multiple_of(self.increment) };
        let capacity = capacity.ok_or_else(no_memory)?;
        let old = self.memory.get().cast();
        let callbacks = &self.callbacks.0;
        // SAFETY: `old` is null or came from these functions, which keep the contract of `H5Pset_file_image_callbacks`.
        let new = unsafe {
            match (callbacks.image_malloc.filter(|_| occasion == FILE_OPEN), callbacks.image_realloc) {
                (Some(malloc), _) => malloc(capacity, occasion, callbacks.udata),
                (None, Some(realloc)) => realloc(old, capacity, occasion, callbacks.udata),
                (None, None) => libc::realloc(old, capacity),
            }
        };
        if new.is_null() {
            return Err(no_memory());
        }
        self.memory.set(new.cast());
        self.capacity.set(capacity);
        Ok(())
    }

    fn touch(&self, range: Range<usize>) {
        let joined =
            self.unsaved.take().map_or(range.clone(), |old| old.start.min(range.start)..old.end.max(range.end));
        self.unsaved.set(Some(joined));
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: that many bytes are initialised, and no caller keeps the slice across a resize.
        if self.size.get() == 0 { &[] } else { unsafe { slice::from_raw_parts(self.memory.get(), self.size.get()) } }
    }

    fn load(&self, store: &dyn Storage) -> io::Result<()> {
        let size = usize::try_from(store.size()?).map_err(|_| no_memory())?;
        if size > 0 {
            self.reserve(size, FILE_OPEN)?;
            // SAFETY: the memory has `size` bytes, and they are initialised before they are borrowed.
            store.read_at(0, unsafe {
                self.memory.get().write_bytes(0, size);
                slice::from_raw_parts_mut(self.memory.get(), size)
            })?;
        }
        self.size.set(size);
        Ok(())
    }

    fn save(&self) -> io::Result<()> {
        let store = self.store.borrow();
        let bytes = self.bytes();
        let (Some(store), Some(range)) = (&*store, self.unsaved.take()) else { return Ok(()) };
        let changed = bytes.get(range.start..range.end.min(bytes.len())).unwrap_or_default();
        let saved = store.write_at(range.start as u64, changed).and_then(|()| store.set_size(bytes.len() as u64));
        saved.inspect_err(|_| self.touch(range))
    }

    fn free(&self) {
        let memory = self.memory.replace(ptr::null_mut());
        self.size.set(0);
        self.capacity.set(0);
        if !memory.is_null() {
            // SAFETY: it came from these callbacks, and is forgotten.
            unsafe { self.callbacks.free(memory.cast(), FILE_CLOSE) };
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.free();
    }
}

impl Volume for Core {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let image = &*self.0;
        let list = self.0.list.take();
        let is_saved = image.is_backed && opening.mode.is_writable();
        let store = match (opening.mode, list.as_ref().and_then(|list| list.image())) {
            (Mode::Truncate | Mode::CreateNew, _) => is_saved.then(|| Posix.open(path, opening)).transpose()?,
            (_, Some(_)) if path.exists() => return Err(io::Error::from_raw_os_error(libc::EEXIST)),
            (_, Some((start, size))) => {
                // SAFETY: the list's image has `size` bytes.
                let copy = unsafe { image.callbacks.copy(start, size, FILE_OPEN) };
                image.memory.set(copy.map_err(|error| io::Error::other(error.to_string()))?.cast());
                image.capacity.set(size);
                image.size.set(size);
                image.touch(0..size);
                is_saved.then(|| Posix.open(path, Opening { mode: Mode::CreateNew, ..opening })).transpose()?
            }
            (_, None) => {
                let store =
                    Posix.open(path, if is_saved { opening } else { Opening { mode: Mode::Read, ..opening } })?;
                image.load(&*store)?;
                is_saved.then_some(store)
            }
        };
        image.store.replace(store);
        Ok(Box::new(self.clone()))
    }
}

impl Storage for Core {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        h5keel_io::read_padded(self.0.bytes(), offset, buffer);
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let image = &*self.0;
        let start = usize::try_from(offset).map_err(|_| no_memory())?;
        let end = start.checked_add(bytes.len()).ok_or_else(no_memory)?;
        image.reserve(end, FILE_RESIZE)?;
        self.set_size(offset.max(image.size.get() as u64))?;
        // SAFETY: the memory reaches `end`.
        unsafe { image.memory.get().add(start).copy_from(bytes.as_ptr(), bytes.len()) };
        image.size.set(image.size.get().max(end));
        image.touch(start..end);
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.0.size.get() as u64)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        let image = &*self.0;
        let new = usize::try_from(size).map_err(|_| no_memory())?;
        image.reserve(new, FILE_RESIZE)?;
        let old = image.size.replace(new);
        if new > old {
            // SAFETY: the memory reaches `new`.
            unsafe { image.memory.get().add(old).write_bytes(0, new - old) };
        }
        if new != old {
            image.touch(old.min(new)..new);
        }
        Ok(())
    }

    fn take_writer_lock(&self) -> WriterLock {
        self.0.store.borrow().as_ref().map_or(WriterLock::Held, |store| store.take_writer_lock())
    }

    /// Saves the memory. As in stock HDF5, a program that chose this driver does not wait for the disk.
    fn sync(&self) -> io::Result<()> {
        self.0.save()
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        let saved = self.0.save();
        self.0.free();
        saved.and(self.0.store.take().map_or(Ok(()), Storage::close))
    }
}
