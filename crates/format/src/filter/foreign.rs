//! Filters written in C, whether registered by the program or loaded from a plugin.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::rc::Rc;

use super::transform::{Checksums, Failure, Outcome, Transform, append, copy};
use crate::pipeline::Filter;

/// `H5Z_can_apply_func_t` and `H5Z_set_local_func_t`: a creation list, a datatype and a chunk's dataspace.
pub type Prelude = unsafe extern "C" fn(i64, i64, i64) -> c_int;

/// `H5Z_func_t`.
pub type Function = unsafe extern "C" fn(c_uint, usize, *const c_uint, usize, *mut usize, *mut *mut c_void) -> usize;

const REVERSE: c_uint = 0x100;
const SKIP_CHECKSUMS: c_uint = 0x200;

/// `H5Z_CLASS_T_VERS`.
const CLASS_VERSION: c_int = 1;

/// The fields that end both `H5Z_class1_t` and `H5Z_class2_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Methods {
    name: *const c_char,
    can_apply: Option<Prelude>,
    set_local: Option<Prelude>,
    function: Option<Function>,
}

#[repr(C)]
struct Class1 {
    id: c_int,
    methods: Methods,
}

#[repr(C)]
struct Class2 {
    version: c_int,
    id: c_int,
    encoder_present: c_uint,
    decoder_present: c_uint,
    methods: Methods,
}

/// Why a C structure does not describe a filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClassError {
    #[error("a filter's identifier must be from 256 to 65535, not {0}")]
    Identifier(c_int),
    #[error("filter {0} has no filter function")]
    NoFunction(u16),
}

#[derive(Debug)]
pub struct Class {
    pub id: u16,
    pub name: Vec<u8>,
    pub encodes: bool,
    pub decodes: bool,
    pub can_apply: Option<Prelude>,
    pub set_local: Option<Prelude>,
    function: Function,
}

impl Class {
    /// Copies either version of `H5Z_class_t`. The first field tells them apart: in the old one it is
    /// the identifier, which cannot be 1.
    ///
    /// # Safety
    /// `class` points to one of them, and its functions keep HDF5's contract for as long as the copy is used.
    pub unsafe fn from_c(class: *const c_void) -> Result<Self, ClassError> {
        // SAFETY: both versions begin with an `int`, and that says which this is.
        let (id, encodes, decodes, methods) = unsafe {
            if *class.cast::<c_int>() == CLASS_VERSION {
                let class = &*class.cast::<Class2>();
                (class.id, class.encoder_present != 0, class.decoder_present != 0, class.methods)
            } else {
                let class = &*class.cast::<Class1>();
                (class.id, true, true, class.methods)
            }
        };
        let id = u16::try_from(id).ok().filter(|&id| id >= Filter::RESERVED).ok_or(ClassError::Identifier(id))?;
        let Methods { name, can_apply, set_local, function } = methods;
        // SAFETY: a name that is not null is a C string.
        let name = if name.is_null() { Vec::new() } else { unsafe { CStr::from_ptr(name) }.to_bytes().to_vec() };
        Ok(Self {
            id,
            name,
            encodes,
            decodes,
            can_apply,
            set_local,
            function: function.ok_or(ClassError::NoFunction(id))?,
        })
    }
}

/// A block from `malloc`, which a filter may free and replace.
struct Buffer(*mut c_void);

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or came from `malloc`, here or in the filter.
        unsafe { libc::free(self.0) }
    }
}

pub(super) struct Foreign {
    class: Rc<Class>,
    flags: c_uint,
    values: Vec<u32>,
}

impl Foreign {
    pub(super) fn new(class: Rc<Class>, filter: &Filter) -> Self {
        Self { class, flags: filter.flags.into(), values: filter.values.clone() }
    }

    fn run<T>(&self, flags: c_uint, input: &[u8], deliver: impl FnOnce(&[u8]) -> Outcome<T>) -> Outcome<T> {
        let mut capacity = input.len();
        // SAFETY: any size may be asked for.
        let mut buffer = Buffer(unsafe { libc::malloc(capacity.max(1)) });
        if buffer.0.is_null() {
            return Err(Failure::Memory);
        }
        let flags = self.flags | flags;
        let values = &self.values;
        // SAFETY: the buffer has room for `input`, and the function keeps the contract of `Class::from_c`.
        let len = unsafe {
            buffer.0.cast::<u8>().copy_from_nonoverlapping(input.as_ptr(), input.len());
            (self.class.function)(flags, values.len(), values.as_ptr(), input.len(), &mut capacity, &mut buffer.0)
        };
        if len == 0 || len > isize::MAX as usize || buffer.0.is_null() {
            return Err(Failure::Refused);
        }
        // SAFETY: a filter that succeeds returns how many bytes of the buffer are valid.
        deliver(unsafe { std::slice::from_raw_parts(buffer.0.cast(), len) })
    }
}

impl Transform for Foreign {
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        self.run(0, input, |result| append(out, result))
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], checksums: Checksums) -> Outcome<usize> {
        self.run(REVERSE | if checksums == Checksums::Verify { 0 } else { SKIP_CHECKSUMS }, input, |result| {
            copy(result, out)
        })
    }
}
