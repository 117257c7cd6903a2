//! The H5D calls that visit a selection of a program's buffer, and touch no file.
//!
//! Each works on its own copy of the selection, so a callback may change or close the dataspace.

use std::ptr;

use h5keel_format::datatype::Heaps;
use h5keel_format::selection::Sequences;

use crate::capi::h5t::find_conversion;
use crate::capi::lists::MemoryManager;
use crate::capi::objects::{dataspace_of, datatype_of, sequences};
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{ApiError, Context, Library, Major, Minor, Result, api_call, args};

pub type H5D_operator_t = unsafe extern "C" fn(*mut c_void, hid_t, c_uint, *const hsize_t, *mut c_void) -> herr_t;
pub type H5D_scatter_func_t = unsafe extern "C" fn(*mut *const c_void, *mut size_t, *mut c_void) -> herr_t;
pub type H5D_gather_func_t = unsafe extern "C" fn(*const c_void, size_t, *mut c_void) -> herr_t;

/// The selected elements of a buffer, in the selection's order.
struct Selected {
    buffer: *mut u8,
    /// Of an element, in bytes.
    size: usize,
    sequences: Sequences,
}

impl Selected {
    fn new(lib: &Library, buffer: *const c_void, name: &'static str, datatype: hid_t, space: hid_t) -> Result<Self> {
        let size = datatype_of(lib, datatype)?.size();
        let sequences = sequences(lib, space, size)?;
        if buffer.is_null() {
            return Err(ApiError::Null(name));
        }
        Ok(Self { buffer: buffer.cast_mut().cast(), size, sequences })
    }

    fn remaining(&self) -> usize {
        self.sequences.remaining() as usize
    }

    /// Visits the next `count` elements a run at a time, giving its address, the bytes before it and its own bytes.
    fn take(&mut self, count: usize, mut each: impl FnMut(*mut u8, usize, usize)) {
        let mut done = 0;
        while let Some(run) = self.sequences.next_up_to((count - done) as u64) {
            let first = self.buffer.wrapping_add(run.start as usize * self.size);
            let len = run.count();
            each(first, done * self.size, len * self.size);
            done += len;
        }
    }

    /// Each element's row-major place and address.
    fn elements(self) -> impl Iterator<Item = (u64, *mut u8)> {
        self.sequences.flatten().map(move |place| (place, self.buffer.wrapping_add(place as usize * self.size)))
    }
}

/// Sets each selected element of a buffer to a value, or to zero if `fill` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dfill(
    fill: *const c_void,
    fill_type: hid_t,
    buf: *mut c_void,
    buf_type: hid_t,
    space: hid_t,
) -> herr_t {
    api_call("H5Dfill", |lib| {
        let mut selected = Selected::new(lib, buf, "buf", buf_type, space)?;
        let (from, to) = (datatype_of(lib, fill_type)?, datatype_of(lib, buf_type)?);
        // SAFETY: `fill` is null or one element of its type.
        let fill = unsafe { args::optional_array(fill.cast::<u8>(), from.size(), "fill") }?;
        // The value is copied because it may lie in the buffer.
        let fill =
            fill.map(|fill| find_conversion(lib, &from, &to, H5P_DEFAULT).map(|it| (it, fill.to_vec()))).transpose();
        let fill = fill.context(Major::DATASET, Minor::UNSUPPORTED, "the fill value cannot be converted")?;
        // SAFETY: the pointers in the fill value are valid.
        let memory = unsafe { ProgramMemory::new(MemoryManager::default()) };
        let mut heaps = Heaps { memory: Some(&memory), ..Heaps::default() };
        let mut make = |value: &mut [u8]| match &fill {
            Some((conversion, fill)) => conversion.run(1, fill, value, &mut heaps),
            None => Ok(()),
        };
        let mut value = vec![0; to.size()];
        if !to.has_heap_data() {
            make(&mut value)?;
        }
        if to.has_heap_data() || to.has_gaps() {
            let parts = to.occupied()?;
            for (_, element) in selected.elements() {
                // The program frees each element by itself, so each needs a copy of what the value leads to.
                if to.has_heap_data() {
                    make(&mut value)?;
                }
                // SAFETY: `buf` covers the selection.
                parts.iter().for_each(|part| unsafe { args::put_array(element.add(part.start), &value[part.clone()]) });
            }
            return Ok(());
        }
        let pattern = value.repeat((4096 / value.len()).max(1));
        selected.take(selected.remaining(), |run, _, len| {
            for done in (0..len).step_by(pattern.len()) {
                // SAFETY: `buf` covers the selection.
                unsafe { args::put_array(run.add(done), &pattern[..pattern.len().min(len - done)]) };
            }
        });
        Ok(())
    })
}

/// Calls `op` on each selected element of a buffer, until it returns something other than zero, and returns that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Diterate(
    buf: *mut c_void,
    datatype: hid_t,
    space: hid_t,
    op: Option<H5D_operator_t>,
    data: *mut c_void,
) -> herr_t {
    let mut status = 0;
    let outcome = api_call("H5Diterate", |lib| {
        let op = op.ok_or(ApiError::Null("op"))?;
        let selected = Selected::new(lib, buf, "buf", datatype, space)?;
        let space = dataspace_of(lib, space)?;
        for (place, element) in selected.elements() {
            // SAFETY: the export's contract.
            status =
                unsafe { op(element.cast(), datatype, space.rank() as c_uint, space.coords_of(place).as_ptr(), data) };
            if ApiError::check_callback("iteration", status)? > 0 {
                break;
            }
        }
        Ok(())
    });
    if status == 0 { outcome } else { status }
}

/// Packs the selected elements of `src` into `dst`, and calls `op` whenever that is full and at the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dgather(
    space: hid_t,
    src: *const c_void,
    datatype: hid_t,
    dst_size: size_t,
    dst: *mut c_void,
    op: Option<H5D_gather_func_t>,
    data: *mut c_void,
) -> herr_t {
    api_call("H5Dgather", |lib| {
        let mut selected = Selected::new(lib, src, "src_buf", datatype, space)?;
        let room = dst_size / selected.size;
        let needed = if op.is_some() { 1 } else { selected.remaining().max(1) };
        if dst.is_null() {
            return Err(ApiError::Null("dst_buf"));
        } else if room < needed {
            let why = format!("{dst_size} bytes hold {room} elements, and it must hold {needed}");
            return Err(ApiError::bad_value("dst_buf_size", why));
        }
        while let count @ 1.. = room.min(selected.remaining()) {
            // SAFETY: `src` covers the selection, and `dst` has room for `count` elements.
            selected.take(count, |run, done, len| unsafe { run.copy_to(dst.cast::<u8>().add(done), len) });
            if let Some(op) = op {
                // SAFETY: the export's contract.
                ApiError::check_callback("gather", unsafe { op(dst, count * selected.size, data) })?;
            }
        }
        Ok(())
    })
}

/// Fills the selected elements of `dst` from the packed buffers that `op` supplies in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dscatter(
    op: Option<H5D_scatter_func_t>,
    data: *mut c_void,
    datatype: hid_t,
    space: hid_t,
    dst: *mut c_void,
) -> herr_t {
    api_call("H5Dscatter", |lib| {
        let op = op.ok_or(ApiError::Null("op"))?;
        let mut selected = Selected::new(lib, dst, "dst_buf", datatype, space)?;
        while let left @ 1.. = selected.remaining() {
            let mut src = ptr::null();
            let mut bytes = 0;
            let size = selected.size;
            // SAFETY: the export's contract.
            ApiError::check_callback("scatter", unsafe { op(&mut src, &mut bytes, data) })?;
            if src.is_null() {
                return Err(ApiError::Null("the callback's src_buf"));
            } else if bytes % size != 0 || !(1..=left).contains(&(bytes / size)) {
                let why = format!("{bytes} bytes are not from 1 to {left} elements of {size}");
                return Err(ApiError::bad_value("the callback's src_buf_bytes_used", why));
            }
            // SAFETY: `dst` covers the selection, and `src` has `bytes` bytes.
            selected.take(bytes / size, |run, done, len| unsafe { run.copy_from(src.cast::<u8>().add(done), len) });
        }
        Ok(())
    })
}
