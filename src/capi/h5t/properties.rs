//! H5T: sizes, and the properties of numbers, strings and opaque types.
//!
//! An enumeration, array, sequence or complex type answers with its innermost type's properties.

use h5keel_format::datatype::{
    Bits, ByteOrder, Charset, Class, Datatype, FloatFields, Norm, Pad, StringPad, Text, TypeError,
};

use super::classes::{H5T_VARIABLE, character};
use crate::capi::objects::{datatype_of, replace_datatype};
use crate::capi::release::{Release, release};
use crate::capi::types::*;
use crate::capi::{ApiError, Library, Result, api_call, args};

const H5T_ORDER_MIXED: c_int = 3;
const H5T_ORDER_NONE: c_int = 4;

const ORDERS: &[(c_int, Option<ByteOrder>)] =
    &[(0, Some(ByteOrder::Little)), (1, Some(ByteOrder::Big)), (2, Some(ByteOrder::Vax)), (H5T_ORDER_NONE, None)];
const PADS: &[(c_int, Pad)] = &[(0, Pad::Zero), (1, Pad::One), (2, Pad::Background)];
const SIGNS: &[(c_int, bool)] = &[(0, false), (1, true)];
const NORMS: &[(c_int, Norm)] = &[(0, Norm::Implied), (1, Norm::MsbSet), (2, Norm::None)];
const CHARSETS: &[(c_int, Charset)] = &[(0, Charset::Ascii), (1, Charset::Utf8)];
const STRING_PADS: &[(c_int, StringPad)] =
    &[(0, StringPad::NullTerminated), (1, StringPad::NullPadded), (2, StringPad::SpacePadded)];

/// The type whose bits answer for `datatype`.
fn atom(datatype: &Datatype) -> Datatype {
    let inner = datatype.innermost();
    if let Class::VarString { order, .. } = inner.class() { character(*order) } else { inner.clone() }
}

fn bits(lib: &Library, id: hid_t) -> Result<Bits> {
    let atom = atom(&datatype_of(lib, id)?);
    match atom.class() {
        Class::Reference { .. } if release() >= Release::V2 => {
            Err(atom.wrong_class("a precision, offset or padding").into())
        }
        Class::String(_) | Class::Reference { .. } => Ok(Bits::low(8 * atom.size(), ByteOrder::NATIVE)),
        class => Ok(*class.bits().ok_or_else(|| atom.wrong_class("a precision, offset or padding"))?),
    }
}

fn fields(lib: &Library, id: hid_t) -> Result<FloatFields> {
    let datatype = datatype_of(lib, id)?;
    match datatype.innermost().class() {
        Class::Float { fields, .. } => Ok(*fields),
        _ => Err(datatype.wrong_class("an exponent or mantissa").into()),
    }
}

fn set_fields(lib: &Library, id: hid_t, change: impl FnOnce(&mut FloatFields)) -> Result<()> {
    replace_datatype(lib, id, |datatype| {
        datatype.with_property("an exponent or mantissa", |class| {
            let Class::Float { fields, .. } = class else { return None };
            change(fields);
            Some(())
        })
    })
}

fn text(lib: &Library, id: hid_t) -> Result<Text> {
    let datatype = datatype_of(lib, id)?;
    match datatype.innermost().class() {
        Class::String(text) | Class::VarString { text, .. } => Ok(*text),
        _ => Err(datatype.wrong_class("a character set or string padding").into()),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_size(type_id: hid_t) -> size_t {
    api_call("H5Tget_size", |lib| Ok(datatype_of(lib, type_id)?.size()))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_size(type_id: hid_t, size: size_t) -> herr_t {
    let size = (size != H5T_VARIABLE).then_some(size);
    api_call("H5Tset_size", |lib| {
        replace_datatype(lib, type_id, |datatype| match datatype.class() {
            // Earlier releases resize the base type.
            Class::Array { .. } | Class::Sequence { .. } if release() >= Release::V2 => {
                Err(datatype.wrong_class("setting the size"))
            }
            _ => datatype.with_size(size),
        })
    })
}

fn order(datatype: &Datatype) -> c_int {
    match atom(datatype).class() {
        Class::Compound(members) => {
            let orders = members.iter().map(|member| order(&member.datatype)).filter(|&order| order != H5T_ORDER_NONE);
            orders.reduce(|a, b| if a == b { a } else { H5T_ORDER_MIXED }).unwrap_or(H5T_ORDER_NONE)
        }
        class => args::code_of(class.bits().map(|bits| bits.order), ORDERS),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_order(type_id: hid_t) -> c_int {
    api_call("H5Tget_order", |lib| Ok(order(&datatype_of(lib, type_id)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_order(type_id: hid_t, order: c_int) -> herr_t {
    api_call("H5Tset_order", |lib| {
        let order = args::choice(order, ORDERS, "order")?;
        replace_datatype(lib, type_id, |datatype| datatype.with_order(order))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_precision(type_id: hid_t) -> size_t {
    api_call("H5Tget_precision", |lib| Ok(bits(lib, type_id)?.precision))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_precision(type_id: hid_t, prec: size_t) -> herr_t {
    api_call("H5Tset_precision", |lib| replace_datatype(lib, type_id, |datatype| datatype.with_precision(prec)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_offset(type_id: hid_t) -> c_int {
    api_call("H5Tget_offset", |lib| Ok(bits(lib, type_id)?.offset as c_int))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_offset(type_id: hid_t, offset: size_t) -> herr_t {
    api_call("H5Tset_offset", |lib| replace_datatype(lib, type_id, |datatype| datatype.with_offset(offset)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tget_pad(type_id: hid_t, lsb: *mut c_int, msb: *mut c_int) -> herr_t {
    api_call("H5Tget_pad", |lib| {
        let bits = bits(lib, type_id)?;
        // SAFETY: the caller's contract.
        unsafe {
            args::put_optional(lsb, args::code_of(bits.low_pad, PADS));
            args::put_optional(msb, args::code_of(bits.high_pad, PADS));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_pad(type_id: hid_t, lsb: c_int, msb: c_int) -> herr_t {
    api_call("H5Tset_pad", |lib| {
        let pads = (args::choice(lsb, PADS, "lsb")?, args::choice(msb, PADS, "msb")?);
        replace_datatype(lib, type_id, |datatype| {
            datatype.with_property("padding of bits", |class| match class {
                // These have no unused bits to pad.
                Class::String(_) | Class::VarString { .. } | Class::Reference { .. } => Some(()),
                _ => class.bits_mut().map(|bits| (bits.low_pad, bits.high_pad) = pads),
            })
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_sign(type_id: hid_t) -> c_int {
    api_call("H5Tget_sign", |lib| {
        let atom = atom(&datatype_of(lib, type_id)?);
        let Class::Integer { signed, .. } = *atom.class() else { return Err(atom.wrong_class("signedness").into()) };
        Ok(args::code_of(signed, SIGNS))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_sign(type_id: hid_t, sign: c_int) -> herr_t {
    api_call("H5Tset_sign", |lib| {
        let sign = args::choice(sign, SIGNS, "sign")?;
        replace_datatype(lib, type_id, |datatype| {
            datatype.with_property("signedness", |class| {
                let Class::Integer { signed, .. } = class else { return None };
                *signed = sign;
                Some(())
            })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tget_fields(
    type_id: hid_t,
    spos: *mut size_t,
    epos: *mut size_t,
    esize: *mut size_t,
    mpos: *mut size_t,
    msize: *mut size_t,
) -> herr_t {
    api_call("H5Tget_fields", |lib| {
        let f = fields(lib, type_id)?;
        let values = [f.sign, f.exponent_at, f.exponent_bits, f.mantissa_at, f.mantissa_bits];
        for (out, value) in [spos, epos, esize, mpos, msize].into_iter().zip(values) {
            // SAFETY: the caller's contract.
            unsafe { args::put_optional(out, value) };
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_fields(
    type_id: hid_t,
    spos: size_t,
    epos: size_t,
    esize: size_t,
    mpos: size_t,
    msize: size_t,
) -> herr_t {
    api_call("H5Tset_fields", |lib| {
        let placed = FloatFields {
            sign: spos,
            exponent_at: epos,
            exponent_bits: esize,
            mantissa_at: mpos,
            mantissa_bits: msize,
            ..fields(lib, type_id)?
        };
        let bits = bits(lib, type_id)?;
        if placed.end() > bits.offset + bits.precision {
            return Err(TypeError::Invalid("a floating-point field outside the precision").into());
        }
        set_fields(lib, type_id, |fields| *fields = placed)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_ebias(type_id: hid_t) -> size_t {
    api_call("H5Tget_ebias", |lib| Ok(fields(lib, type_id)?.bias as size_t))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_ebias(type_id: hid_t, ebias: size_t) -> herr_t {
    api_call("H5Tset_ebias", |lib| {
        let bias = ebias.try_into().map_err(|_| ApiError::bad_range("ebias", "a file stores it in 32 bits"))?;
        set_fields(lib, type_id, |fields| fields.bias = bias)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_norm(type_id: hid_t) -> c_int {
    api_call("H5Tget_norm", |lib| Ok(args::code_of(fields(lib, type_id)?.norm, NORMS)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_norm(type_id: hid_t, norm: c_int) -> herr_t {
    api_call("H5Tset_norm", |lib| {
        let norm = args::choice(norm, NORMS, "norm")?;
        set_fields(lib, type_id, |fields| fields.norm = norm)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_inpad(type_id: hid_t) -> c_int {
    api_call("H5Tget_inpad", |lib| Ok(args::code_of(fields(lib, type_id)?.inner_pad, PADS)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_inpad(type_id: hid_t, pad: c_int) -> herr_t {
    api_call("H5Tset_inpad", |lib| {
        let pad = args::choice(pad, PADS, "pad")?;
        set_fields(lib, type_id, |fields| fields.inner_pad = pad)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_cset(type_id: hid_t) -> c_int {
    api_call("H5Tget_cset", |lib| Ok(args::code_of(text(lib, type_id)?.charset, CHARSETS)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_cset(type_id: hid_t, cset: c_int) -> herr_t {
    api_call("H5Tset_cset", |lib| {
        let charset = args::choice(cset, CHARSETS, "cset")?;
        replace_datatype(lib, type_id, |datatype| datatype.with_text("a character set", |text| text.charset = charset))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_strpad(type_id: hid_t) -> c_int {
    api_call("H5Tget_strpad", |lib| Ok(args::code_of(text(lib, type_id)?.pad, STRING_PADS)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tset_strpad(type_id: hid_t, strpad: c_int) -> herr_t {
    api_call("H5Tset_strpad", |lib| {
        let pad = args::choice(strpad, STRING_PADS, "strpad")?;
        replace_datatype(lib, type_id, |datatype| datatype.with_text("string padding", |text| text.pad = pad))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_tag(r#type: hid_t) -> *mut c_char {
    api_call("H5Tget_tag", |lib| {
        let datatype = datatype_of(lib, r#type)?;
        let Class::Opaque { tag } = datatype.innermost().class() else {
            return Err(datatype.wrong_class("a tag").into());
        };
        args::allocated_string(tag)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tset_tag(r#type: hid_t, tag: *const c_char) -> herr_t {
    api_call("H5Tset_tag", |lib| {
        // SAFETY: the caller's contract.
        let text = unsafe { args::string(tag, "tag") }?.to_bytes();
        replace_datatype(lib, r#type, |datatype| {
            datatype.with_property("a tag", |class| {
                let Class::Opaque { tag } = class else { return None };
                *tag = text.into();
                Some(())
            })
        })
    })
}
