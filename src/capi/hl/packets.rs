//! H5PT: lists that grow at the end and are read with a cursor.
//!
//! A packet table's identifier is that of its dataset.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::exports::*;
use super::handle::{Dataset, Id, Space, Type, chunked, class, done};
use super::lite::dataset;
use crate::capi::types::*;
use crate::capi::{Library, Result, State, api_call, args};

struct Table {
    dataset: Dataset,
    memory_type: Type,
    next: Cell<hsize_t>,
}

#[derive(Default)]
struct PacketTables(RefCell<BTreeMap<hid_t, Rc<Table>>>);

impl State for PacketTables {
    fn release_ids(&self) {
        self.0.take();
    }
}

fn register(lib: &Library, dataset: Dataset, memory_type: Type) -> hid_t {
    let id = dataset.id();
    lib.state::<PacketTables>().0.borrow_mut().insert(id, Rc::new(Table { dataset, memory_type, next: Cell::new(0) }));
    id
}

fn table(lib: &Library, id: hid_t) -> Result<Rc<Table>> {
    lib.state::<PacketTables>().0.borrow().get(&id).cloned().ok_or_else(|| lib.bad_id(id, "a packet table"))
}

/// # Safety
/// `name` is null or a string.
unsafe fn create(lib: &Library, location: hid_t, name: *const c_char, datatype: hid_t, creation: &Id) -> Result<hid_t> {
    // SAFETY: the caller's contract.
    let name = unsafe { args::string(name, "dset_name") }?;
    let dataset = Dataset::create(location, name, datatype, &Space::growing(0)?, creation.get())?;
    Ok(register(lib, dataset, Type::copy(datatype)?))
}

/// A `chunk_size` of zero leaves that of `plist_id`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTcreate(
    loc_id: hid_t,
    dset_name: *const c_char,
    dtype_id: hid_t,
    chunk_size: hsize_t,
    plist_id: hid_t,
) -> hid_t {
    // SAFETY: the caller's contract, and the rank is 1.
    api_call("H5PTcreate", |lib| unsafe {
        let creation = if plist_id == H5P_DEFAULT { chunked(chunk_size, None) } else { Id::new(H5Pcopy(plist_id)) }?;
        if chunk_size > 0 {
            done(H5Pset_chunk(creation.get(), 1, &chunk_size))?;
        }
        create(lib, loc_id, dset_name, dtype_id, &creation)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTcreate_fl(
    loc_id: hid_t,
    dset_name: *const c_char,
    dtype_id: hid_t,
    chunk_size: hsize_t,
    compression: c_int,
) -> hid_t {
    api_call("H5PTcreate_fl", |lib| {
        let creation = chunked(chunk_size, (0..=9).contains(&compression).then_some(compression as c_uint))?;
        // SAFETY: the caller's contract.
        unsafe { create(lib, loc_id, dset_name, dtype_id, &creation) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTopen(loc_id: hid_t, dset_name: *const c_char) -> hid_t {
    api_call("H5PTopen", |lib| {
        // SAFETY: the caller's contract.
        let dataset = unsafe { dataset(loc_id, dset_name) }?;
        dataset.records()?;
        let memory_type = Type::copy(dataset.datatype()?.id())?;
        Ok(register(lib, dataset, memory_type))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5PTclose(table_id: hid_t) -> herr_t {
    api_call("H5PTclose", |lib| {
        // The last reference is given up here, where a failure to save the file can be reported.
        lib.retain(table(lib, table_id)?.dataset.id())?;
        let closed = lib.state::<PacketTables>().0.borrow_mut().remove(&table_id);
        drop(closed);
        lib.release(table_id).map(drop)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTappend(table_id: hid_t, nrecords: size_t, data: *const c_void) -> herr_t {
    api_call("H5PTappend", |lib| {
        let table = table(lib, table_id)?;
        // SAFETY: the caller's contract.
        unsafe { table.dataset.append_records(nrecords as hsize_t, &table.memory_type, data) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTread_packets(
    table_id: hid_t,
    start: hsize_t,
    nrecords: size_t,
    data: *mut c_void,
) -> herr_t {
    api_call("H5PTread_packets", |lib| {
        let table = table(lib, table_id)?;
        // SAFETY: the caller's contract.
        unsafe { table.dataset.read_records(start, nrecords as hsize_t, &table.memory_type, data) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTget_next(table_id: hid_t, nrecords: size_t, data: *mut c_void) -> herr_t {
    api_call("H5PTget_next", |lib| {
        let table = table(lib, table_id)?;
        // SAFETY: the caller's contract.
        done(unsafe { H5PTread_packets(table_id, table.next.get(), nrecords, data) })?;
        table.next.update(|next| next + nrecords as hsize_t);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5PTcreate_index(table_id: hid_t) -> herr_t {
    api_call("H5PTcreate_index", |lib| table(lib, table_id).map(|table| table.next.set(0)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5PTset_index(table_id: hid_t, pt_index: hsize_t) -> herr_t {
    api_call("H5PTset_index", |lib| {
        let table = table(lib, table_id)?;
        table.dataset.check_records(pt_index, 1).map(|_| table.next.set(pt_index))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTget_index(table_id: hid_t, pt_index: *mut hsize_t) -> herr_t {
    api_call("H5PTget_index", |lib| {
        // SAFETY: the caller's contract.
        table(lib, table_id).map(|table| unsafe { args::put_optional(pt_index, table.next.get()) })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTget_num_packets(table_id: hid_t, nrecords: *mut hsize_t) -> herr_t {
    api_call("H5PTget_num_packets", |lib| {
        // SAFETY: the caller's contract.
        table(lib, table_id)?.dataset.records().map(|len| unsafe { args::put_optional(nrecords, len) })
    })
}

/// Zero for a packet table, and otherwise a failure that is not printed: it is an answer.
#[unsafe(no_mangle)]
pub extern "C" fn H5PTis_valid(table_id: hid_t) -> herr_t {
    api_call("H5PTis_valid", |lib| Ok(if table(lib, table_id).is_ok() { 0 } else { -1 }))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5PTis_varlen(table_id: hid_t) -> herr_t {
    api_call("H5PTis_varlen", |lib| Ok(table(lib, table_id)?.memory_type.class()? == class::VLEN))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5PTfree_vlen_buff(table_id: hid_t, bufflen: size_t, buff: *mut c_void) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5PTfree_vlen_buff", |lib| unsafe { table(lib, table_id)?.memory_type.reclaim(bufflen as hsize_t, buff) })
}

/// The identifier stays the table's, and the program does not close it.
#[unsafe(no_mangle)]
pub extern "C" fn H5PTget_dataset(table_id: hid_t) -> hid_t {
    api_call("H5PTget_dataset", |lib| Ok(table(lib, table_id)?.dataset.id()))
}

/// The identifier stays the table's, and the program does not close it.
#[unsafe(no_mangle)]
pub extern "C" fn H5PTget_type(table_id: hid_t) -> hid_t {
    api_call("H5PTget_type", |lib| Ok(table(lib, table_id)?.memory_type.id()))
}
