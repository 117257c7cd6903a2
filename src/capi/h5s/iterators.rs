//! H5S: iterators that list a selection as byte ranges of a buffer.

use std::cell::RefCell;

use h5keel_format::selection::Sequences;

use crate::capi::objects::sequences;
use crate::capi::types::*;
use crate::capi::{ApiError, Kind, Object, api_call, args};

/// Each list ends before a point that would go backwards.
const SORTED: c_uint = 1;
/// Makes no difference here, where every copy of a selection is shared.
const SHARE_WITH_DATASPACE: c_uint = 2;

struct SelectionIterator {
    sequences: RefCell<Sequences>,
    element_size: u64,
    is_sorted: bool,
}

impl Object for SelectionIterator {
    const KIND: Kind = Kind::SELECTION_ITERATOR;
}

/// Creates an iterator over the selection as it is now, for elements of `element_size` bytes.
#[unsafe(no_mangle)]
pub extern "C" fn H5Ssel_iter_create(space: hid_t, element_size: size_t, flags: c_uint) -> hid_t {
    api_call("H5Ssel_iter_create", |lib| {
        if element_size == 0 {
            return Err(ApiError::bad_value("elmt_size", "it is zero"));
        } else if flags & !(SORTED | SHARE_WITH_DATASPACE) != 0 {
            return Err(ApiError::bad_value("flags", format!("{flags:#x} has unknown bits")));
        }
        let sequences = RefCell::new(sequences(lib, space, element_size)?);
        let element_size = element_size as u64;
        let is_sorted = flags & SORTED != 0;
        Ok(lib.register(SelectionIterator { sequences, element_size, is_sorted }))
    })
}

/// Starts an iterator afresh on a dataspace's selection.
#[unsafe(no_mangle)]
pub extern "C" fn H5Ssel_iter_reset(id: hid_t, space: hid_t) -> herr_t {
    api_call("H5Ssel_iter_reset", |lib| {
        let iterator = lib.get::<SelectionIterator>(id)?;
        iterator.sequences.replace(sequences(lib, space, iterator.element_size as usize)?);
        Ok(())
    })
}

/// Stores the offsets and lengths, in bytes, of the next `maxseq` runs or `maxelmts` elements, whichever is less.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ssel_iter_get_seq_list(
    id: hid_t,
    maxseq: size_t,
    maxelmts: size_t,
    nseq: *mut size_t,
    nelmts: *mut size_t,
    off: *mut hsize_t,
    len: *mut size_t,
) -> herr_t {
    api_call("H5Ssel_iter_get_seq_list", |lib| {
        let iterator = lib.get::<SelectionIterator>(id)?;
        let nulls =
            [("nseq", nseq.is_null()), ("nelmts", nelmts.is_null()), ("off", off.is_null()), ("len", len.is_null())];
        if let Some((name, _)) = nulls.into_iter().find(|&(_, is_null)| is_null) {
            return Err(ApiError::Null(name));
        }
        let sequences = &mut *iterator.sequences.borrow_mut();
        let size = iterator.element_size;
        let (mut runs, mut elements, mut previous) = (0, 0, 0);
        while runs < maxseq && !(iterator.is_sorted && sequences.peek() < Some(previous)) {
            let Some(run) = sequences.next_up_to(maxelmts as u64 - elements) else { break };
            // SAFETY: both arrays have room for `maxseq` values.
            unsafe {
                args::put_optional(off.add(runs), run.start * size);
                args::put_optional(len.add(runs), ((run.end - run.start) * size) as size_t);
            }
            (runs, elements, previous) = (runs + 1, elements + (run.end - run.start), run.start);
        }
        // SAFETY: the export's contract.
        unsafe { args::put(nseq, runs, "nseq").and(args::put(nelmts, elements as size_t, "nelmts")) }
    })
}

/// Gives up a reference to an iterator.
#[unsafe(no_mangle)]
pub extern "C" fn H5Ssel_iter_close(id: hid_t) -> herr_t {
    api_call("H5Ssel_iter_close", |lib| lib.close::<SelectionIterator>(id))
}
