//! Error stacks, and the classes and messages that their records refer to.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString};
use std::io::Write;
use std::panic::Location;
use std::ptr;
use std::rc::Rc;

use h5keel_mpi as mpi;

use super::codes::OWN_CLASS;
use super::{H5E_DEFAULT, H5E_auto1_t, H5E_auto2_t};
use crate::capi::types::*;
use crate::capi::{ApiError, Kind, Library, Major, Minor, Object, Result, release};

/// Stock HDF5's limit. Later records are dropped, which keeps the causes.
const MAX_RECORDS: usize = 32;

/// A library or program that reports errors.
pub struct Class {
    pub name: CString,
    pub library: CString,
    pub version: CString,
}

impl Object for Class {
    const KIND: Kind = Kind::ERROR_CLASS;

    fn predefined(index: usize) -> Option<Self> {
        let [major, minor, patch] = release::version();
        let version = c_string(&format!("{major}.{minor}.{patch}"));
        (index == 0).then(|| Self { name: c"HDF5".into(), library: c"HDF5".into(), version })
    }

    fn close(self: Rc<Self>, lib: &Library, id: hid_t) -> Result<()> {
        for message in lib.ids_of(Kind::ERROR_MESSAGE) {
            if lib.get::<Message>(message)?.class == id {
                lib.forget(message);
            }
        }
        Ok(())
    }
}

pub struct Message {
    pub class: hid_t,
    pub is_major: bool,
    pub text: CString,
}

impl Object for Message {
    const KIND: Kind = Kind::ERROR_MESSAGE;

    fn predefined(index: usize) -> Option<Self> {
        let &text = Major::TEXTS.iter().chain(Minor::TEXTS).nth(index)?;
        Some(Self { class: OWN_CLASS, is_major: index < Major::TEXTS.len(), text: text.into() })
    }
}

/// An identifier with its object, so that a record can be printed after the program has closed the identifier.
pub struct Held<T> {
    pub id: hid_t,
    pub object: Rc<T>,
}

impl<T: Object> Held<T> {
    pub fn new(lib: &Library, id: hid_t) -> Result<Self> {
        Ok(Self { id, object: lib.get(id)? })
    }
}

pub struct Record {
    pub class: Held<Class>,
    pub major: Held<Message>,
    pub minor: Held<Message>,
    pub file: CString,
    pub function: CString,
    pub line: c_uint,
    pub description: CString,
}

/// What happens when a call fails.
#[derive(Clone, Copy, Default)]
pub enum Handler {
    /// The library prints the stack.
    #[default]
    Print,
    V1(H5E_auto1_t),
    V2(H5E_auto2_t),
}

#[derive(Default)]
pub struct Stack {
    /// The innermost cause comes first.
    records: RefCell<Vec<Rc<Record>>>,
    pub(super) handler: Cell<Handler>,
    /// The handler's argument. For [`Handler::Print`] it is the stream.
    pub(super) handler_data: Cell<*mut c_void>,
    /// Whether the handler was last set through the version 1 interface.
    pub(super) is_v1: Cell<bool>,
    /// Whether another rank prints the latest failure.
    pub is_quiet: Cell<bool>,
    pub(super) pauses: Cell<u32>,
}

impl Object for Stack {
    const KIND: Kind = Kind::ERROR_STACK;
}

impl Stack {
    #[inline]
    pub fn clear(&self) {
        self.records.borrow_mut().clear();
    }

    pub(in crate::capi) fn len(&self) -> usize {
        self.records.borrow().len()
    }

    /// A copy, which a callback cannot disturb.
    pub fn records(&self) -> Vec<Rc<Record>> {
        self.records.borrow().clone()
    }

    pub fn push(&self, record: Rc<Record>) {
        if self.pauses.get() == 0 && self.len() < MAX_RECORDS {
            self.records.borrow_mut().push(record);
        }
    }

    pub fn pop(&self, count: usize) {
        let kept = self.len().saturating_sub(count);
        self.records.borrow_mut().truncate(kept);
    }

    pub fn reset_handler(&self) {
        self.handler.take();
        self.handler_data.set(ptr::null_mut());
        self.is_v1.set(false);
    }

    /// Prints in one write, so that the stacks of several ranks do not mix.
    ///
    /// # Safety
    /// `stream` is open, or null for standard error.
    pub unsafe fn print(&self, stream: *mut libc::FILE) {
        unsafe extern "C" {
            static stderr: *mut libc::FILE;
        }
        let mut text = Vec::new();
        self.write_to(&mut text).expect("a vector takes every write");
        // SAFETY: the caller's contract, and the C library's own stream.
        unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), if stream.is_null() { stderr } else { stream }) };
    }

    fn write_to(&self, out: &mut impl Write) -> std::io::Result<()> {
        let show = CStr::to_string_lossy;
        let mut heading = None;
        for (number, record) in self.records.borrow().iter().rev().enumerate() {
            let Class { name, library, version } = &*record.class.object;
            if heading.replace(library) != Some(library) {
                let (name, library, version) = (show(name), show(library), show(version));
                writeln!(out, "{name}-DIAG: Error detected in {library} ({version}) {}:", process())?;
            }
            let (file, function, description) = (show(&record.file), show(&record.function), show(&record.description));
            let colon = if description.is_empty() { "" } else { ": " };
            writeln!(out, "  #{number:03}: {file} line {} in {function}(){colon}{description}", record.line)?;
            writeln!(out, "    major: {}", show(&record.major.object.text))?;
            writeln!(out, "    minor: {}", show(&record.minor.object.text))?;
        }
        Ok(())
    }
}

fn process() -> String {
    mpi::world_rank().map_or_else(|| "thread 0".into(), |rank| format!("MPI-process {rank}"))
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Records why the export `name` failed.
pub fn push_failure(lib: &Library, name: &str, place: &Location<'_>, error: &ApiError) -> Result<()> {
    if let Some(cause) = error.below() {
        push_failure(lib, name, place, cause)?;
    }
    let (major, minor) = error.codes(Major::of_export(name));
    lib.errors.push(Rc::new(Record {
        class: Held::new(lib, OWN_CLASS)?,
        major: Held::new(lib, major.id())?,
        minor: Held::new(lib, minor.id())?,
        file: c_string(&format!("h5keel/{}", place.file())),
        function: c_string(name),
        line: place.line(),
        description: c_string(&error.to_string()),
    }));
    Ok(())
}

/// Runs the handler. The program's own hears of a quiet failure too, for it may be how this rank learns of it.
pub fn report(lib: &Library, is_quiet: bool) {
    let data = lib.errors.handler_data.get();
    // SAFETY: the contract of `H5Eset_auto`.
    unsafe {
        match lib.errors.handler.get() {
            Handler::Print if !is_quiet => lib.errors.print(data.cast()),
            Handler::V1(Some(function)) => _ = function(data),
            Handler::V2(Some(function)) => _ = function(H5E_DEFAULT, data),
            _ => {}
        }
    }
}
