//! H5TB: making a table, and asking what it is made of.

use std::ffi::{CStr, CString};

use super::super::exports::*;
use super::super::handle::{Attribute, Dataset, Member, Space, Type, chunked, done};
use super::super::lite::dataset;
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, args};

/// `HLTB_MAX_FIELD_LEN`: the room that a program gives a field's name.
const NAME_ROOM: size_t = 255;

/// `FIELD_2_NAME`, for instance.
fn field_attribute(index: usize, what: &str) -> CString {
    CString::new(format!("FIELD_{index}_{what}")).unwrap_or_default()
}

pub(super) fn describe(table: &Dataset, title: &CStr) -> Result<()> {
    for (name, text) in [(c"CLASS", c"TABLE"), (c"VERSION", c"3.0"), (c"TITLE", title)] {
        Attribute::set_text(table.id(), name, text)?;
    }
    let mut names = table.datatype()?.member_names()?.into_iter().enumerate();
    names.try_for_each(|(index, name)| Attribute::set_text(table.id(), &field_attribute(index, "NAME"), &name))
}

/// # Safety
/// `value` holds a `datatype`.
pub(super) unsafe fn set_fill(table: &Dataset, field: usize, datatype: hid_t, value: *const c_void) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe { Attribute::set(table.id(), &field_attribute(field, "FILL"), datatype, &Space::scalar()?, value) }
}

/// The fields as a C structure would hold them.
fn native_fields(table: &Dataset) -> Result<(Vec<Member>, size_t)> {
    let record = table.datatype()?.native()?;
    Ok((record.members()?, record.size()?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBmake_table(
    table_title: *const c_char,
    loc_id: hid_t,
    dset_name: *const c_char,
    nfields: hsize_t,
    nrecords: hsize_t,
    type_size: size_t,
    field_names: *mut *const c_char,
    field_offset: *const size_t,
    field_types: *const hid_t,
    chunk_size: hsize_t,
    fill_data: *mut c_void,
    compress: c_int,
    buf: *const c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBmake_table", |_| unsafe {
        let title = args::string(table_title, "table_title")?;
        let name = args::string(dset_name, "dset_name")?;
        let names = args::array(field_names, nfields as usize, "field_names")?;
        let offsets = args::array(field_offset, names.len(), "field_offset")?;
        let types = args::array(field_types, names.len(), "field_types")?;
        let field = |index: usize| Ok((args::string(names[index], "a field's name")?, offsets[index], types[index]));
        let record = Type::compound(type_size, (0..names.len()).map(field).collect::<Result<Vec<_>>>()?)?;

        let creation = chunked(chunk_size, (compress != 0).then_some(6))?;
        if !fill_data.is_null() {
            done(H5Pset_fill_value(creation.get(), record.id(), fill_data))?;
        }
        let table = Dataset::create(loc_id, name, record.id(), &Space::growing(nrecords)?, creation.get())?;
        table.write(record.id(), buf)?;
        describe(&table, title)?;
        let mut filled = (0..names.len()).filter(|_| !fill_data.is_null());
        filled.try_for_each(|index| set_fill(&table, index, types[index], fill_data.byte_add(offsets[index])))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBget_table_info(
    loc_id: hid_t,
    dset_name: *const c_char,
    nfields: *mut hsize_t,
    nrecords: *mut hsize_t,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBget_table_info", |_| unsafe {
        let table = dataset(loc_id, dset_name)?;
        args::put_optional(nfields, table.datatype()?.member_names()?.len() as hsize_t);
        args::put_optional(nrecords, table.records()?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBget_field_info(
    loc_id: hid_t,
    dset_name: *const c_char,
    field_names: *mut *mut c_char,
    field_sizes: *mut size_t,
    field_offsets: *mut size_t,
    type_size: *mut size_t,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBget_field_info", |_| unsafe {
        let (fields, size) = native_fields(&dataset(loc_id, dset_name)?)?;
        let rooms = args::optional_array(field_names, fields.len(), "field_names")?.unwrap_or_default();
        for (&room, field) in rooms.iter().zip(&fields) {
            args::put_string(room, NAME_ROOM, field.name.to_bytes());
        }
        args::put_array(field_sizes, &fields.iter().map(|field| field.datatype.size()).collect::<Result<Vec<_>>>()?);
        args::put_array(field_offsets, &fields.iter().map(|field| field.offset).collect::<Vec<_>>());
        args::put_optional(type_size, size);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBAget_title(loc_id: hid_t, table_title: *mut c_char) -> herr_t {
    api_call("H5TBAget_title", |_| {
        let title = Attribute::text(loc_id, c"TITLE")?.ok_or(ApiError::bad_value("loc_id", "it has no title"))?;
        // SAFETY: the caller's contract.
        unsafe { args::put_array(table_title.cast(), title.to_bytes_with_nul()) };
        Ok(())
    })
}

/// Gives the fill values as one record, and says whether there were any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBAget_fill(
    loc_id: hid_t,
    dset_name: *const c_char,
    dset_id: hid_t,
    dst_buf: *mut u8,
) -> htri_t {
    // SAFETY: the caller's contract; each read is of one field.
    api_call("H5TBAget_fill", |_| unsafe {
        args::not_null(dst_buf, "dst_buf")?;
        let mut found = false;
        for (index, field) in native_fields(&dataset(loc_id, dset_name)?)?.0.iter().enumerate() {
            if let Some(fill) = fill(dset_id, index)? {
                fill.read(field.datatype.id(), dst_buf.add(field.offset).cast())?;
                found = true;
            }
        }
        Ok(found)
    })
}

/// The attribute with a field's fill value, if it holds exactly one.
pub(super) fn fill(table: hid_t, field: usize) -> Result<Option<Attribute>> {
    let Some(fill) = Attribute::find(table, &field_attribute(field, "FILL"))? else { return Ok(None) };
    Ok((fill.space()?.elements()? == 1).then_some(fill))
}
