//! A datatype's text, spaced as stock HDF5 spaces it.

use std::ptr;

use super::super::exports::*;
use super::super::handle::{MAX_RANK, Type, checked, class, done, take_string, truth};
use super::names::{CHARACTER_SETS, NAMED, PADDINGS};
use crate::capi::objects::Predefined;
use crate::capi::types::*;
use crate::capi::{ApiError, Result};

/// `depth` is the number of braces around it.
pub fn datatype(datatype: &Type, depth: usize) -> Result<String> {
    let id = datatype.id();
    let equals = |other: Predefined| H5Tequal(id, other.id()) > 0;
    if let Some((name, _)) = NAMED.iter().find(|(_, named)| equals(*named)) {
        return Ok(name.to_string());
    }
    let base = || self::datatype(&datatype.base()?, depth + 1);
    let (name, lines) = match datatype.class()? {
        class::INTEGER | class::BITFIELD => return Ok("undefined integer".into()),
        class::FLOAT => return Ok("undefined float".into()),
        class::TIME => return Ok("H5T_TIME: not yet implemented".into()),
        class::REFERENCE if equals(Predefined::STD_REF_DSETREG) => {
            return Ok(" H5T_REFERENCE { H5T_STD_REF_DSETREG }".into());
        }
        class::REFERENCE => return Ok(" H5T_REFERENCE { H5T_STD_REF_OBJECT }".into()),
        class::STRING => ("H5T_STRING", string(datatype)?),
        class::OPAQUE => {
            // SAFETY: the tag is ours to free.
            let tag = unsafe { take_string(H5Tget_tag(id)) }.unwrap_or_default();
            (
                "H5T_OPAQUE",
                vec![format!("OPQ_SIZE {};", datatype.size()?), format!("OPQ_TAG \"{}\";", tag.to_string_lossy())],
            )
        }
        class::ENUM => ("H5T_ENUM", [vec![base()? + ";"], enumerators(datatype)?].concat()),
        class::VLEN => ("H5T_VLEN", vec![base()?]),
        class::COMPLEX => ("H5T_COMPLEX", vec![base()?]),
        class::ARRAY => {
            let mut dims = [0; MAX_RANK];
            // SAFETY: no array has more dimensions.
            let rank = checked(unsafe { H5Tget_array_dims2(id, dims.as_mut_ptr()) })?;
            let dims: String = dims[..rank as usize].iter().map(|len| format!("[{len}]")).collect();
            ("H5T_ARRAY", vec![format!("{dims} {}", base()?)])
        }
        _ => ("H5T_COMPOUND", members(datatype, depth)?),
    };
    let margin = "   ".repeat(depth + 1);
    let body: String = lines.iter().map(|line| format!("{margin}   {line}\n")).collect();
    Ok(format!("{name} {{\n{body}{margin}}}"))
}

fn string(string: &Type) -> Result<Vec<String>> {
    let id = string.id();
    let size = if truth(H5Tis_variable_str(id))? { "H5T_VARIABLE".into() } else { string.size()?.to_string() };
    let padding = PADDINGS.get(checked(H5Tget_strpad(id))? as usize).unwrap_or(&"H5T_STR_ERROR");
    let set = CHARACTER_SETS.get(checked(H5Tget_cset(id))? as usize).unwrap_or(&"unknown");
    Ok(vec![format!("STRSIZE {size};"), format!("STRPAD {padding};"), format!("CSET {set};"), "CTYPE H5T_C_S1;".into()])
}

fn members(compound: &Type, depth: usize) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for member in compound.members()? {
        let text = datatype(&member.datatype, depth + 1 + usize::from(member.datatype.class()? == class::COMPOUND))?;
        lines.push(format!("{text} \"{}\" : {};", member.name.to_string_lossy(), member.offset));
    }
    Ok(lines)
}

fn enumerators(enumeration: &Type) -> Result<Vec<String>> {
    let base = enumeration.base()?;
    let is_signed = checked(H5Tget_sign(base.id()))? != 0;
    let widest = if is_signed { Predefined::NATIVE_LLONG } else { Predefined::NATIVE_ULLONG };
    let mut value = vec![0u64; base.size()?.div_ceil(size_of::<u64>())];
    let line = |(index, name): (c_uint, std::ffi::CString)| {
        // SAFETY: there is room for a value of either type.
        unsafe {
            done(H5Tget_member_value(enumeration.id(), index, value.as_mut_ptr().cast()))?;
            done(H5Tconvert(base.id(), widest.id(), 1, value.as_mut_ptr().cast(), ptr::null_mut(), H5P_DEFAULT))?;
        }
        let number = if is_signed { i128::from(value[0] as i64) } else { value[0].into() };
        Ok::<_, ApiError>(format!("{:<16}   {number};", format!("\"{}\"", name.to_string_lossy())))
    };
    (0..).zip(enumeration.member_names()?).map(line).collect()
}
