//! Error stacks, and the classes and messages that their records refer to.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString};
use std::io::Write;
use std::ptr;
use std::rc::Rc;

use h5keel_mpi as mpi;

use super::types::*;

pub const H5E_DEFAULT: hid_t = 0;

pub type H5E_auto1_t = Option<unsafe extern "C" fn(client_data: *mut c_void) -> herr_t>;
pub type H5E_auto2_t = Option<unsafe extern "C" fn(estack: hid_t, client_data: *mut c_void) -> herr_t>;

/// Stock HDF5's limit. Later records are dropped, which keeps the causes.
const MAX_RECORDS: usize = 32;

/// A library or program that reports errors.
pub struct Class {
    pub name: CString,
    pub library: CString,
    pub version: CString,
}

pub struct Message {
    pub class: hid_t,
    pub is_major: bool,
    pub text: CString,
}

/// An identifier with its object, so that a record can be printed after the program has closed the identifier.
pub struct Held<T> {
    pub id: hid_t,
    pub object: Rc<T>,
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
    pub handler: Cell<Handler>,
    /// The handler's argument. For [`Handler::Print`] it is the stream.
    pub handler_data: Cell<*mut c_void>,
    /// Whether the handler was last set through the version 1 interface.
    pub is_v1: Cell<bool>,
    /// What that interface last set. It still reports this once the other has put the library's handler back.
    pub latest_v1: Cell<Option<H5E_auto1_t>>,
    /// Whether another rank prints the latest failure.
    pub is_quiet: Cell<bool>,
    pub pauses: Cell<u32>,
}

impl Stack {
    #[inline]
    pub fn clear(&self) {
        self.records.borrow_mut().clear();
    }

    pub fn len(&self) -> usize {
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
        self.latest_v1.take();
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
