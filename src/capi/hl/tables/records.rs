//! Reading, writing, inserting and deleting a table's records.

use super::super::exports::*;
use super::super::handle::{Dataset, Member, Type, done};
use super::super::lite::dataset;
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, args};

/// The bytes of records that a copy holds at once.
const BLOCK: usize = 4 << 20;

/// Which fields the program's records have.
enum Fields {
    All,
    /// Separated by commas. As in stock HDF5, the program's arrays follow the table's order and not this one.
    Named(*const c_char),
    Numbered(*const c_int, hsize_t),
}

/// The program's record: its size, and the offset and size of each field. Without offsets, the field is at the start.
struct Layout(size_t, *const size_t, *const size_t);

/// Opens a table, with the memory type for the program's records.
///
/// # Safety
/// The pointers are null or as the reference manual says.
unsafe fn open(
    location: hid_t,
    name: *const c_char,
    fields: Fields,
    Layout(size, offsets, sizes): Layout,
) -> Result<(Dataset, Type)> {
    // SAFETY: the caller's contract.
    unsafe {
        let table = dataset(location, name)?;
        let mut members = table.datatype()?.native()?.members()?;
        match fields {
            Fields::All => {}
            Fields::Named(list) => {
                let list = args::string(list, "field_names")?.to_bytes();
                members.retain(|member| list.split(|&byte| byte == b',').any(|name| name == member.name.to_bytes()));
            }
            Fields::Numbered(numbers, count) => {
                let mut all: Vec<Option<Member>> = members.into_iter().map(Some).collect();
                let take = |&number: &c_int| {
                    let member = all.get_mut(number as usize).and_then(Option::take);
                    member.ok_or_else(|| {
                        ApiError::bad_range("field_index", format!("{number} is repeated or is no field"))
                    })
                };
                members =
                    args::array(numbers, count as usize, "field_index")?.iter().map(take).collect::<Result<_>>()?;
            }
        }
        if members.is_empty() {
            return Err(ApiError::bad_value("the list of fields", "the table has none of them"));
        }
        let offsets = args::optional_array(offsets, members.len(), "field_offset")?;
        let sizes = args::array(sizes, members.len(), "field_sizes")?;
        for (index, member) in members.iter_mut().enumerate() {
            member.offset = offsets.map_or(0, |offsets| offsets[index]);
            if member.datatype.size()? != sizes[index] {
                done(H5Tset_size(member.datatype.id(), sizes[index]))?;
            }
        }
        Ok((table, Type::of_members(size, &members)?))
    }
}

/// Copies the fields of `record`, a block at a time. The two ranges may overlap.
pub(super) fn copy(
    record: &Type,
    count: hsize_t,
    (from, start): (&Dataset, hsize_t),
    (to, at): (&Dataset, hsize_t),
) -> Result<()> {
    let size = record.size()?;
    let step = ((BLOCK / size) as hsize_t).min(count).max(1);
    let mut buffer = vec![0u128; (step as usize * size).div_ceil(size_of::<u128>())];
    let values = buffer.as_mut_ptr().cast();
    let blocks = count.div_ceil(step);
    for block in 0..blocks {
        let first = step * if at > start { blocks - 1 - block } else { block };
        let len = step.min(count - first);
        // SAFETY: the buffer has room for `step` records.
        unsafe {
            from.read_records(start + first, len, record, values)?;
            let written = to.write_records(at + first, len, record, values);
            written.and_then(|()| record.reclaim(len, values))?;
        }
    }
    Ok(())
}

/// Moves the records from `start` on, to make room for `count`.
fn open_gap(table: &Dataset, start: hsize_t, count: hsize_t) -> Result<()> {
    table.check_records(start, 0)?;
    let len = table.grow(count)?;
    copy(&table.datatype()?.native()?, len - start, (table, start), (table, start + count))
}

/// Defines a read and a write of a range of records, which choose their fields in the same way.
macro_rules! transfers {
    ($($read:ident, $write:ident($($argument:ident: $type:ty),*) => $fields:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $read(
            loc_id: hid_t, dset_name: *const c_char, $($argument: $type,)* start: hsize_t, nrecords: hsize_t,
            type_size: size_t, field_offset: *const size_t, field_sizes: *const size_t, buf: *mut c_void,
        ) -> herr_t {
            // SAFETY: the caller's contract.
            api_call(stringify!($read), |_| unsafe {
                let (table, record) = open(loc_id, dset_name, $fields, Layout(type_size, field_offset, field_sizes))?;
                table.read_records(start, nrecords, &record, buf)
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $write(
            loc_id: hid_t, dset_name: *const c_char, $($argument: $type,)* start: hsize_t, nrecords: hsize_t,
            type_size: size_t, field_offset: *const size_t, field_sizes: *const size_t, buf: *const c_void,
        ) -> herr_t {
            // SAFETY: the caller's contract.
            api_call(stringify!($write), |_| unsafe {
                let (table, record) = open(loc_id, dset_name, $fields, Layout(type_size, field_offset, field_sizes))?;
                table.write_records(start, nrecords, &record, buf)
            })
        }
    )*};
}

transfers! {
    H5TBread_records, H5TBwrite_records() => Fields::All;
    H5TBread_fields_name, H5TBwrite_fields_name(field_names: *const c_char) => Fields::Named(field_names);
    H5TBread_fields_index, H5TBwrite_fields_index(nfields: hsize_t, field_index: *const c_int)
        => Fields::Numbered(field_index, nfields);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBread_table(
    loc_id: hid_t,
    dset_name: *const c_char,
    dst_size: size_t,
    dst_offset: *const size_t,
    dst_sizes: *const size_t,
    dst_buf: *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBread_table", |_| unsafe {
        let (table, record) = open(loc_id, dset_name, Fields::All, Layout(dst_size, dst_offset, dst_sizes))?;
        table.read(record.id(), dst_buf)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBappend_records(
    loc_id: hid_t,
    dset_name: *const c_char,
    nrecords: hsize_t,
    type_size: size_t,
    field_offset: *const size_t,
    field_sizes: *const size_t,
    buf: *const c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBappend_records", |_| unsafe {
        let (table, record) = open(loc_id, dset_name, Fields::All, Layout(type_size, field_offset, field_sizes))?;
        table.append_records(nrecords, &record, buf)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBinsert_record(
    loc_id: hid_t,
    dset_name: *const c_char,
    start: hsize_t,
    nrecords: hsize_t,
    dst_size: size_t,
    dst_offset: *const size_t,
    dst_sizes: *const size_t,
    buf: *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBinsert_record", |_| unsafe {
        let (table, record) = open(loc_id, dset_name, Fields::All, Layout(dst_size, dst_offset, dst_sizes))?;
        args::not_null(buf, "buf")?;
        open_gap(&table, start, nrecords)?;
        table.write_records(start, nrecords, &record, buf)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBdelete_record(
    loc_id: hid_t,
    dset_name: *const c_char,
    start: hsize_t,
    nrecords: hsize_t,
) -> herr_t {
    api_call("H5TBdelete_record", |_| {
        // SAFETY: the caller's contract.
        let table = unsafe { dataset(loc_id, dset_name) }?;
        let kept = table.check_records(start, nrecords)? - nrecords;
        copy(&table.datatype()?.native()?, kept - start, (&table, start + nrecords), (&table, start))?;
        table.resize(&[kept])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBadd_records_from(
    loc_id: hid_t,
    dset_name1: *const c_char,
    start1: hsize_t,
    nrecords: hsize_t,
    dset_name2: *const c_char,
    start2: hsize_t,
) -> herr_t {
    api_call("H5TBadd_records_from", |_| {
        // SAFETY: the caller's contract.
        let (from, to) = unsafe { (dataset(loc_id, dset_name1)?, dataset(loc_id, dset_name2)?) };
        let record = from.datatype()?.native()?;
        let len = from.check_records(start1, nrecords)?;
        open_gap(&to, start2, nrecords)?;
        // If the source grew it is the same table, and its records from the gap on have moved.
        let unmoved = if from.records()? == len { nrecords } else { start2.saturating_sub(start1).min(nrecords) };
        copy(&record, unmoved, (&from, start1), (&to, start2))?;
        copy(&record, nrecords - unmoved, (&from, start1 + unmoved + nrecords), (&to, start2 + unmoved))
    })
}
