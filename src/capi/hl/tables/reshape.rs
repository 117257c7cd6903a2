//! The calls that make a new table from old ones. The new one gets its name only when it is complete.

use std::ffi::CStr;

use super::super::exports::*;
use super::super::handle::{Attribute, Dataset, Id, Member, Space, Type, done};
use super::super::lite::dataset;
use super::definition::{describe, fill, set_fill};
use super::records::copy;
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, args};

/// A table without a name, stored like `old`, with the fill values of the fields that both have.
fn successor(location: hid_t, old: &Dataset, record: &Type, title: &CStr) -> Result<Dataset> {
    let creation = Id::new(H5Dget_create_plist(old.id()))?;
    let space = Space::growing(old.records()?)?;
    let new = Dataset::new(H5Dcreate_anon(location, record.id(), space.id(), creation.get(), H5P_DEFAULT))?;
    describe(&new, title)?;
    let old_names = old.datatype()?.member_names()?;
    for (index, field) in record.members()?.iter().enumerate() {
        let old_index = old_names.iter().position(|name| *name == field.name);
        if let Some(fill) = old_index.map_or(Ok(None), |old_index| fill(old.id(), old_index))? {
            let mut buffer = vec![0u128; field.datatype.size()?.div_ceil(size_of::<u128>())];
            let value = buffer.as_mut_ptr().cast();
            // SAFETY: the attribute and the buffer each hold one value of the field's type.
            unsafe {
                fill.read(field.datatype.id(), value)?;
                set_fill(&new, index, field.datatype.id(), value)?;
                field.datatype.reclaim(1, value)?;
            }
        }
    }
    copy(&old.datatype()?.native()?, old.records()?, (old, 0), (&new, 0))?;
    Ok(new)
}

/// A copy of `old` whose records have `fields`, without gaps between them, in `size` bytes.
fn with_fields(location: hid_t, old: &Dataset, mut fields: Vec<Member>, size: size_t) -> Result<Dataset> {
    let mut end = 0;
    for field in &mut fields {
        field.offset = end;
        end += field.datatype.size()?;
    }
    let title = Attribute::text(old.id(), c"TITLE")?.unwrap_or_default();
    successor(location, old, &Type::of_members(size, &fields)?, &title)
}

/// # Safety
/// `name` is null or a string.
unsafe fn link(table: &Dataset, location: hid_t, name: *const c_char) -> Result<()> {
    // SAFETY: the caller's contract.
    done(unsafe { H5Olink(table.id(), location, name, H5P_DEFAULT, H5P_DEFAULT) })
}

/// # Safety
/// As [`link`].
unsafe fn replace(table: &Dataset, location: hid_t, name: *const c_char) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe { done(H5Ldelete(location, name, H5P_DEFAULT)).and_then(|()| link(table, location, name)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBcombine_tables(
    loc_id1: hid_t,
    dset_name1: *const c_char,
    loc_id2: hid_t,
    dset_name2: *const c_char,
    dset_name3: *const c_char,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBcombine_tables", |_| unsafe {
        let (first, second) = (dataset(loc_id1, dset_name1)?, dataset(loc_id2, dset_name2)?);
        let both = successor(loc_id1, &first, &first.datatype()?, c"Merge table")?;
        let more = second.records()?;
        copy(&second.datatype()?.native()?, more, (&second, 0), (&both, both.grow(more)?))?;
        link(&both, loc_id1, dset_name3)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBinsert_field(
    loc_id: hid_t,
    dset_name: *const c_char,
    field_name: *const c_char,
    field_type: hid_t,
    position: hsize_t,
    fill_data: *const c_void,
    buf: *const c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBinsert_field", |_| unsafe {
        let old = dataset(loc_id, dset_name)?;
        let name = args::string(field_name, "field_name")?;
        let record = old.datatype()?;
        let datatype = Type::copy(field_type)?;
        let position = position as usize;
        let mut fields = record.members()?;
        let size = datatype.size()?;
        if position > fields.len() {
            return Err(ApiError::bad_range("position", format!("the table has {} fields", fields.len())));
        }
        fields.insert(position, Member { name: name.into(), offset: 0, datatype });
        let new = with_fields(loc_id, &old, fields, record.size()? + size)?;
        new.write(Type::compound(size, [(name, 0, field_type)])?.id(), buf)?;
        if !fill_data.is_null() {
            set_fill(&new, position, field_type, fill_data)?;
        }
        replace(&new, loc_id, dset_name)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5TBdelete_field(
    loc_id: hid_t,
    dset_name: *const c_char,
    field_name: *const c_char,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5TBdelete_field", |_| unsafe {
        let old = dataset(loc_id, dset_name)?;
        let name = args::string(field_name, "field_name")?;
        let record = old.datatype()?;
        let mut fields = record.members()?;
        let position = fields.iter().position(|field| *field.name == *name);
        let gone = fields.remove(
            position.ok_or_else(|| ApiError::bad_value("field_name", format!("the table has no field {name:?}")))?,
        );
        replace(&with_fields(loc_id, &old, fields, record.size()? - gone.datatype.size()?)?, loc_id, dset_name)
    })
}
