//! H5T: the members of compounds and enumerations.

use h5keel_format::datatype::{Class, Datatype, EnumMember, Member};

use super::classes::{H5T_class_t, public_class};
use crate::capi::objects::{datatype_of, edit_datatype, register_datatype, replace_datatype};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Major, Minor, Result, api_call, args};

fn fields(datatype: &Datatype) -> Result<&[Member]> {
    match datatype.class() {
        Class::Compound(members) => Ok(members),
        _ => Err(datatype.wrong_class("a member's type or offset").into()),
    }
}

fn values(datatype: &Datatype) -> Result<&[EnumMember]> {
    match datatype.class() {
        Class::Enum { members, .. } => Ok(members),
        _ => Err(datatype.wrong_class("a named value").into()),
    }
}

/// The names of a compound's or an enumeration's members.
fn names(datatype: &Datatype) -> Result<Box<dyn ExactSizeIterator<Item = &[u8]> + '_>> {
    match datatype.class() {
        Class::Compound(members) => Ok(Box::new(members.iter().map(|member| &*member.name))),
        Class::Enum { members, .. } => Ok(Box::new(members.iter().map(|member| &*member.name))),
        _ => Err(datatype.wrong_class("a member").into()),
    }
}

fn check_number(number: c_uint, len: usize) -> Result<usize> {
    if number as usize >= len {
        return Err(ApiError::bad_value("membno", format!("there is no member {number} among {len}")));
    }
    Ok(number as usize)
}

fn with_field<T>(lib: &Library, id: hid_t, number: c_uint, read: impl FnOnce(&Member) -> T) -> Result<T> {
    let datatype = datatype_of(lib, id)?;
    let members = fields(&datatype)?;
    Ok(read(&members[check_number(number, members.len())?]))
}

fn no_such_name(name: &[u8]) -> ApiError {
    ApiError::refused(Major::DATATYPE, Minor::NOTFOUND, format!("no member is named \"{}\"", name.escape_ascii()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tinsert(parent_id: hid_t, name: *const c_char, offset: size_t, member_id: hid_t) -> herr_t {
    api_call("H5Tinsert", |lib| {
        if parent_id == member_id {
            return Err(ApiError::bad_value("member_id", "a compound cannot be inserted in itself"));
        }
        // SAFETY: the caller's contract.
        let name = unsafe { args::name(name, "name") }?;
        let member = datatype_of(lib, member_id)?;
        edit_datatype(lib, parent_id, |parent| parent.insert(name, offset, member))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tpack(type_id: hid_t) -> herr_t {
    api_call("H5Tpack", |lib| {
        let datatype = datatype_of(lib, type_id)?;
        if !matches!(datatype.innermost().class(), Class::Compound(_)) {
            return Err(datatype.wrong_class("packing").into());
        }
        if datatype.is_packed() { Ok(()) } else { replace_datatype(lib, type_id, Datatype::packed) }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_nmembers(type_id: hid_t) -> c_int {
    api_call("H5Tget_nmembers", |lib| Ok(names(&datatype_of(lib, type_id)?)?.len() as c_int))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_member_name(type_id: hid_t, membno: c_uint) -> *mut c_char {
    api_call("H5Tget_member_name", |lib| {
        let datatype = datatype_of(lib, type_id)?;
        let index = check_number(membno, names(&datatype)?.len())?;
        args::allocated_string(match datatype.class() {
            Class::Compound(members) => &members[index].name,
            _ => &values(&datatype)?[index].name,
        })
    })
}

/// As in stock, a name that is absent gives -1 and is not an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tget_member_index(type_id: hid_t, name: *const c_char) -> c_int {
    api_call("H5Tget_member_index", |lib| {
        // SAFETY: the caller's contract.
        let name = unsafe { args::string(name, "name") }?.to_bytes();
        Ok(names(&datatype_of(lib, type_id)?)?.position(|other| other == name).map_or(-1, |index| index as c_int))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_member_offset(type_id: hid_t, membno: c_uint) -> size_t {
    api_call("H5Tget_member_offset", |lib| with_field(lib, type_id, membno, |member| member.offset))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_member_class(type_id: hid_t, membno: c_uint) -> H5T_class_t {
    api_call("H5Tget_member_class", |lib| with_field(lib, type_id, membno, |member| public_class(&member.datatype)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_member_type(type_id: hid_t, membno: c_uint) -> hid_t {
    api_call("H5Tget_member_type", |lib| {
        with_field(lib, type_id, membno, |member| register_datatype(lib, member.datatype.clone()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tenum_create(base_id: hid_t) -> hid_t {
    api_call("H5Tenum_create", |lib| {
        let base = datatype_of(lib, base_id)?;
        if !matches!(base.class(), Class::Integer { .. }) {
            return Err(base.wrong_class("an enumeration").into());
        }
        Ok(register_datatype(lib, Datatype::enumeration(base)?))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tenum_insert(r#type: hid_t, name: *const c_char, value: *const c_void) -> herr_t {
    api_call("H5Tenum_insert", |lib| {
        let size = datatype_of(lib, r#type)?.size();
        // SAFETY: the caller's contract, by which `value` is one element.
        let (name, value) = unsafe { (args::name(name, "name")?, args::array(value.cast(), size, "value")?) };
        edit_datatype(lib, r#type, |datatype| datatype.insert_name(name, value))
    })
}

unsafe fn put_value(out: *mut c_void, member: &EnumMember) -> Result<()> {
    // SAFETY: the caller's contract, by which `out` has room for one element.
    unsafe { args::array_mut(out.cast(), member.value.len(), "value") }?.copy_from_slice(&member.value);
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tget_member_value(type_id: hid_t, membno: c_uint, value: *mut c_void) -> herr_t {
    api_call("H5Tget_member_value", |lib| {
        let datatype = datatype_of(lib, type_id)?;
        let members = values(&datatype)?;
        // SAFETY: the caller's contract.
        unsafe { put_value(value, &members[check_number(membno, members.len())?]) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tenum_valueof(r#type: hid_t, name: *const c_char, value: *mut c_void) -> herr_t {
    api_call("H5Tenum_valueof", |lib| {
        let datatype = datatype_of(lib, r#type)?;
        // SAFETY: the caller's contract.
        let name = unsafe { args::name(name, "name") }?;
        let member =
            values(&datatype)?.iter().find(|member| *member.name == *name).ok_or_else(|| no_such_name(name))?;
        // SAFETY: the caller's contract.
        unsafe { put_value(value, member) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tenum_nameof(
    r#type: hid_t,
    value: *const c_void,
    name: *mut c_char,
    size: size_t,
) -> herr_t {
    api_call("H5Tenum_nameof", |lib| {
        let datatype = datatype_of(lib, r#type)?;
        let members = values(&datatype)?;
        if name.is_null() {
            return Err(ApiError::Null("name"));
        }
        // SAFETY: the caller's contract, by which `value` is one element.
        let value = unsafe { args::array(value.cast::<u8>(), datatype.size(), "value") }?;
        let found = members.iter().find(|member| *member.value == *value);
        // SAFETY: the caller's contract.
        let len = unsafe { args::put_string(name, size, found.map_or(b"", |member| &member.name)) };
        match found {
            None => Err(ApiError::refused(Major::DATATYPE, Minor::NOTFOUND, "no member has that value")),
            Some(_) if len as usize >= size => Err(ApiError::bad_range("size", format!("the name needs {}", len + 1))),
            Some(_) => Ok(()),
        }
    })
}
