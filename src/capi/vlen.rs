//! Variable-length data in the program's memory: reading it, allocating it and reclaiming it.

use std::ffi::CStr;
use std::rc::Rc;
use std::{ptr, slice};

use h5keel_format::datatype::{Class, Datatype, MemoryHeap, ReferenceKind, TypeError};

use super::files::OpenFile;
use super::lists::{MemoryManager, TransferList, settings_of};
use super::objects::{H5R_ref_t, datatype_of, sequences};
use super::types::*;
use super::{ApiError, Library, Result, api_call, args};

#[repr(C)]
#[derive(Clone, Copy)]
struct hvl_t {
    len: size_t,
    p: *mut c_void,
}

impl MemoryManager {
    /// The manager of a transfer list, or of `H5P_DEFAULT`.
    pub fn of(lib: &Library, dxpl: hid_t) -> Result<Self> {
        settings_of::<TransferList>(lib, dxpl).map(|list| list.memory)
    }

    /// Frees all that one element leads to, and leaves its pointers null.
    ///
    /// # Safety
    /// `element` is one of `datatype`, which is in memory form, and its pointers are null or this manager's to free.
    pub unsafe fn reclaim(&self, datatype: &Datatype, element: *mut u8) -> Result<()> {
        if !datatype.has_heap_data() {
            return Ok(());
        }
        // SAFETY: the caller's contract, which covers each member and each element of an array or a sequence.
        unsafe {
            match datatype.class() {
                Class::Compound(members) => {
                    return members.iter().try_for_each(|m| self.reclaim(&m.datatype, element.add(m.offset)));
                }
                Class::Array { base, .. } => return self.reclaim_each(base, element, datatype.size() / base.size()),
                Class::VarString { .. } => self.free(element.cast::<*mut c_void>().read_unaligned()),
                Class::Sequence { base, .. } => {
                    let hvl_t { len, p } = element.cast::<hvl_t>().read_unaligned();
                    // Programs leave the pointer of an empty sequence unset.
                    if len > 0 && !p.is_null() {
                        self.reclaim_each(base, p.cast(), len)?;
                        self.free(p);
                    }
                }
                Class::Reference { kind: ReferenceKind::Any, .. } => H5R_ref_t::destroy(element.cast())?,
                _ => {}
            }
            element.write_bytes(0, datatype.size());
        }
        Ok(())
    }

    /// # Safety
    /// As [`MemoryManager::reclaim`], for `count` packed elements.
    pub unsafe fn reclaim_each(&self, datatype: &Datatype, first: *mut u8, count: usize) -> Result<()> {
        let count = if datatype.has_heap_data() { count } else { 0 };
        // SAFETY: the caller's contract.
        (0..count).try_for_each(|index| unsafe { self.reclaim(datatype, first.add(index * datatype.size())) })
    }

    unsafe fn free(&self, pointer: *mut c_void) {
        // SAFETY: the caller's contract.
        unsafe {
            match self.free {
                _ if pointer.is_null() => {}
                Some(free) => free(pointer, self.free_info),
                None => libc::free(pointer),
            }
        }
    }
}

/// Follows the pointers in a program's elements, and allocates for it.
pub struct ProgramMemory(MemoryManager, Option<Rc<OpenFile>>);

impl ProgramMemory {
    /// # Safety
    /// While this lives, every source element in memory form that it is used to convert has pointers that are null or
    /// valid, and `manager`'s functions keep the contract of `H5Pset_vlen_mem_manager`.
    pub unsafe fn new(manager: MemoryManager) -> Self {
        Self(manager, None)
    }

    /// For elements that come from `file` or go to it. References into it are stored without its name.
    pub fn for_file(self, file: &Rc<OpenFile>) -> Self {
        Self(self.0, Some(file.clone()))
    }
}

impl MemoryHeap for ProgramMemory {
    fn string(&self, pointer: usize) -> &[u8] {
        // SAFETY: the contract of `new`.
        unsafe { CStr::from_ptr(ptr::with_exposed_provenance(pointer)) }.to_bytes()
    }

    fn bytes(&self, pointer: usize, len: usize) -> &[u8] {
        // SAFETY: the contract of `new`.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(pointer), len) }
    }

    fn encode_reference(&self, reference: &[u8], out: &mut Vec<u8>) -> Result<(), TypeError> {
        // SAFETY: the contract of `new`.
        unsafe { H5R_ref_t::encode(reference, self.1.as_deref(), out) }
    }

    fn decode_reference(&self, encoded: &[u8], reference: &mut [u8]) -> Result<(), TypeError> {
        H5R_ref_t::decode(encoded, self.1.as_ref(), reference)
    }

    fn allocate(&self, bytes: &[u8], terminated: bool) -> Result<usize, TypeError> {
        let size = bytes.len() + usize::from(terminated);
        // SAFETY: the contract of `new`, by which the result is null or has `size` bytes.
        unsafe {
            let memory =
                self.0.allocate.map_or_else(|| libc::malloc(size), |allocate| allocate(size, self.0.allocate_info));
            if memory.is_null() {
                return Err(TypeError::OutOfMemory(size));
            }
            args::put_array(memory.cast(), bytes);
            memory.cast::<u8>().add(bytes.len()).write_bytes(0, terminated.into());
            Ok(memory.expose_provenance())
        }
    }
}

unsafe fn reclaim_selected(
    lib: &Library,
    type_id: hid_t,
    space_id: hid_t,
    dxpl: hid_t,
    buf: *mut c_void,
) -> Result<()> {
    let datatype = datatype_of(lib, type_id)?;
    let manager = MemoryManager::of(lib, dxpl)?;
    let mut runs = sequences(lib, space_id, datatype.size())?;
    if buf.is_null() {
        return Err(ApiError::Null("buf"));
    }
    runs.try_for_each(|run| {
        // SAFETY: the caller's contract, by which `buf` covers the selection.
        unsafe {
            manager.reclaim_each(&datatype, buf.byte_add(run.start as usize * datatype.size()).cast(), run.count())
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Treclaim(type_id: hid_t, space_id: hid_t, plist_id: hid_t, buf: *mut c_void) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5Treclaim", |lib| unsafe { reclaim_selected(lib, type_id, space_id, plist_id, buf) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dvlen_reclaim(type_id: hid_t, space_id: hid_t, dxpl_id: hid_t, buf: *mut c_void) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5Dvlen_reclaim", |lib| unsafe { reclaim_selected(lib, type_id, space_id, dxpl_id, buf) })
}
