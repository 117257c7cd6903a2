//! The properties of a read or a write.

use h5keel_engine::properties::Transfer;
use h5keel_format::datatype::Transform;
use h5keel_format::selection::Dataspace;
use h5keel_format::{Extent, MAX_RANK};

use super::accessors::{get, set};
use crate::capi::args::require;
use crate::capi::h5s::select::select_hyperslab;
use crate::capi::lists::{Callback, H5T_conv_except_func_t, H5Z_filter_func_t, Selection, TransferList};
use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, args};

pub type H5MM_allocate_t = Option<unsafe extern "C" fn(size: size_t, alloc_info: *mut c_void) -> *mut c_void>;
pub type H5MM_free_t = Option<unsafe extern "C" fn(mem: *mut c_void, free_info: *mut c_void)>;

/// `H5FD_mpio_xfer_t`, and `H5Z_EDC_t`.
const OFF_OR_ON: &[(c_int, bool)] = &[(0, false), (1, true)];

stored! {
    /// Sets the function that decides about a value that a conversion cannot represent.
    H5Pset_type_conv_cb, H5Pget_type_conv_cb(TransferList) {
        op: H5T_conv_except_func_t => conversion_exception.function,
        operate_data: *mut c_void => conversion_exception.data,
    }
    /// Sets the functions that provide and free the memory of variable-length data.
    H5Pset_vlen_mem_manager, H5Pget_vlen_mem_manager(TransferList) {
        alloc_func: H5MM_allocate_t => memory.allocate,
        alloc_info: *mut c_void => memory.allocate_info,
        free_func: H5MM_free_t => memory.free,
        free_info: *mut c_void => memory.free_info,
    }
    /// Records whether stock HDF5 would hand whole selections to its driver.
    H5Pset_selection_io, H5Pget_selection_io(TransferList) { mode: c_int => tuning.selection_io }
    /// Records that a write may change the caller's buffer. None does.
    H5Pset_modify_write_buf, H5Pget_modify_write_buf(TransferList) { modify: bool => tuning.modify_write_buffer }
}

getters! {
    /// Gives whether transfers are collective.
    H5Pget_dxpl_mpio(transfer: Transfer) { xfer_mode: c_int = transfer.collective.into() }
    /// Gives whether the last transfer with this list was collective, and of which layout.
    H5Pget_mpio_actual_io_mode(list: TransferList) { actual_io_mode: c_int = list.outcome.io_mode }
    /// Gives `H5D_MPIO_LINK_CHUNK` after a collective transfer of chunks, which always move together.
    H5Pget_mpio_actual_chunk_opt_mode(list: TransferList) { mode: c_int = list.outcome.has_linked_chunks().into() }
    /// Gives why the last transfer with this list was not collective. No cause holds for one rank only.
    H5Pget_mpio_no_collective_cause(list: TransferList) {
        local_cause: u32 = list.outcome.no_collective_cause,
        global_cause: u32 = list.outcome.no_collective_cause,
    }
    /// Gives the kinds of I/O by which the last transfer with this list moved raw data.
    H5Pget_actual_selection_io_mode(list: TransferList) { mode: u32 = list.outcome.selection_io_mode }
    /// Gives why the last transfer with this list did not count as selection or vector I/O.
    H5Pget_no_selection_io_cause(list: TransferList) { cause: u32 = list.outcome.no_selection_io_cause }
    /// Gives what `H5Pset_btree_ratios` set.
    H5Pget_btree_ratios(list: TransferList) {
        left: c_double = list.tuning.split_ratios[0],
        middle: c_double = list.tuning.split_ratios[1],
        right: c_double = list.tuning.split_ratios[2],
    }
    /// Gives what `H5Pset_hyper_vector_size` set.
    H5Pget_hyper_vector_size(list: TransferList) { size: size_t = list.tuning.vector_size }
}

/// Sets whether all ranks make each transfer together.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_dxpl_mpio(dxpl_id: hid_t, xfer_mode: c_int) -> herr_t {
    set("H5Pset_dxpl_mpio", dxpl_id, |transfer: &mut Transfer| {
        args::choice(xfer_mode, OFF_OR_ON, "xfer_mode").map(|collective| transfer.collective = collective)
    })
}

/// Defines exports that steer stock HDF5's choice among ways to make a collective transfer, and have no getter.
macro_rules! advice {
    ($($name:ident($type:ty)),*) => {$(
        /// Checks the list and succeeds. The planner chooses how data moves from what the ranks select.
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(dxpl_id: hid_t, _advice: $type) -> herr_t {
            set(stringify!($name), dxpl_id, |_: &mut Transfer| Ok(()))
        }
    )*};
}

advice! {
    H5Pset_dxpl_mpio_collective_opt(c_int),
    H5Pset_dxpl_mpio_chunk_opt(c_int),
    H5Pset_dxpl_mpio_chunk_opt_num(c_uint),
    H5Pset_dxpl_mpio_chunk_opt_ratio(c_uint)
}

/// Sets whether a read verifies checksums.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_edc_check(plist_id: hid_t, check: c_int) -> herr_t {
    set("H5Pset_edc_check", plist_id, |transfer: &mut Transfer| {
        args::choice(check, OFF_OR_ON, "check").map(|verify| transfer.verify_checksums = verify)
    })
}

/// Returns whether a read verifies checksums.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_edc_check(plist_id: hid_t) -> c_int {
    get("H5Pget_edc_check", plist_id, |transfer: &Transfer| Ok(transfer.verify_checksums))
}

/// Sets the function that decides whether a filter's failure fails the transfer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_filter_callback(
    plist_id: hid_t,
    func: H5Z_filter_func_t,
    op_data: *mut c_void,
) -> herr_t {
    set("H5Pset_filter_callback", plist_id, |list: &mut TransferList| {
        list.filter_failure = Callback { function: func, data: op_data };
        Ok(())
    })
}

/// Sets an expression to apply to each element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_data_transform(plist_id: hid_t, expression: *const c_char) -> herr_t {
    set("H5Pset_data_transform", plist_id, |transfer: &mut Transfer| {
        // SAFETY: `expression` is null or a string.
        let text = unsafe { args::name(expression, "expression") }?;
        let why = "it must be made of numbers, names, parentheses and + - * /";
        require(Transform::parse(text).is_some(), "expression", why).map(|()| transfer.transform = Some(text.into()))
    })
}

/// Copies the expression that is applied to each element, and returns its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_data_transform(plist_id: hid_t, expression: *mut c_char, size: size_t) -> ssize_t {
    get("H5Pget_data_transform", plist_id, |transfer: &Transfer| {
        let unset = ApiError::refused(Major::PLIST, Minor::BADVALUE, "no data transform has been set");
        // SAFETY: `expression` is null or has `size` bytes.
        Ok(unsafe { args::put_string(expression, size, transfer.transform.as_ref().ok_or(unset)?) })
    })
}

/// Records buffers for conversion. A transfer converts in cache-sized blocks of its own.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_buffer(plist_id: hid_t, size: size_t, tconv: *mut c_void, bkg: *mut c_void) -> herr_t {
    set("H5Pset_buffer", plist_id, |list: &mut TransferList| {
        require(size > 0, "size", "it must be positive")?;
        (list.tuning.buffer_size, list.tuning.buffers) = (size, [tconv, bkg]);
        Ok(())
    })
}

/// Gives the buffers that `H5Pset_buffer` set, and returns their size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_buffer(plist_id: hid_t, tconv: *mut *mut c_void, bkg: *mut *mut c_void) -> size_t {
    get("H5Pget_buffer", plist_id, |list: &TransferList| {
        for (out, buffer) in [tconv, bkg].into_iter().zip(list.tuning.buffers) {
            // SAFETY: each is null or has room.
            unsafe { args::put_optional(out, buffer) };
        }
        Ok(list.tuning.buffer_size)
    })
}

/// Records how stock HDF5 would split B-tree nodes. Ours are built packed.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_btree_ratios(plist_id: hid_t, left: c_double, middle: c_double, right: c_double) -> herr_t {
    set("H5Pset_btree_ratios", plist_id, |list: &mut TransferList| {
        let ratios = [left, middle, right];
        require(ratios.iter().all(|ratio| (0.0..=1.0).contains(ratio)), "a ratio", "it must be from 0 to 1")?;
        list.tuning.split_ratios = ratios;
        Ok(())
    })
}

/// Records how many runs of a selection stock HDF5 would take at a time.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_hyper_vector_size(plist_id: hid_t, size: size_t) -> herr_t {
    set("H5Pset_hyper_vector_size", plist_id, |list: &mut TransferList| {
        require(size > 0, "size", "it must be positive").map(|()| list.tuning.vector_size = size)
    })
}

/// Records that the members of a compound which a transfer leaves out are to be kept. They always are.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_preserve(plist_id: hid_t, status: bool) -> herr_t {
    set("H5Pset_preserve", plist_id, |list: &mut TransferList| {
        list.tuning.preserve = status;
        Ok(())
    })
}

/// Returns what `H5Pset_preserve` set.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_preserve(plist_id: hid_t) -> c_int {
    get("H5Pget_preserve", plist_id, |list: &TransferList| Ok(list.tuning.preserve))
}

/// Changes the selection that `H5S_PLIST` stands for, as `H5Sselect_hyperslab` would.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pset_dataset_io_hyperslab_selection(
    plist_id: hid_t,
    rank: c_uint,
    op: c_int,
    start: *const hsize_t,
    stride: *const hsize_t,
    count: *const hsize_t,
    block: *const hsize_t,
) -> herr_t {
    set("H5Pset_dataset_io_hyperslab_selection", plist_id, |list: &mut TransferList| {
        require((1..=MAX_RANK).contains(&(rank as usize)), "rank", "it must be from 1 to 32")?;
        let mut space = match &list.selection {
            Some(old) if old.0.rank() == rank as usize => Dataspace::clone(&old.0),
            Some(_) if op != 0 => return Err(ApiError::bad_value("rank", "it is not that of the list's selection")),
            _ => Dataspace::new(Extent::fixed(&[i64::MAX as u64; MAX_RANK][..rank as usize])),
        };
        // SAFETY: each array is null or has `rank` values.
        unsafe { select_hyperslab(&mut space, op, [start, stride, count, block]) }?;
        list.selection = Some(Selection(space.into()));
        Ok(())
    })
}
