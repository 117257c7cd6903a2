//! H5T: converting a program's buffer in place.

use h5keel_format::datatype::{Class, Conversion, Heaps};

use super::registry::{Conversions, H5T_BKG_NO, H5T_BKG_YES, H5T_CONV_CONV, H5T_cdata_t, H5T_conv_t, find_conversion};
use crate::capi::lists::MemoryManager;
use crate::capi::objects::datatype_of;
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{Context, Library, Major, Minor, Result, api_call, api_call_or, args};

/// How many bytes are set aside at a time.
const BLOCK: usize = 64 * 1024;

fn conversion(lib: &Library, src_id: hid_t, dst_id: hid_t, dxpl: hid_t) -> Result<Conversion> {
    let (src, dst) = (datatype_of(lib, src_id)?, datatype_of(lib, dst_id)?);
    // In place, elements of equal types need no work, and so keep their gaps.
    let is_same = !src.has_heap_data() && src.equivalent(&dst);
    let conversion = if is_same { Conversion::new(&src, &dst) } else { find_conversion(lib, &src, &dst, dxpl) };
    conversion.context(Major::DATATYPE, Minor::NOTFOUND, "no conversion function applies")
}

/// # Safety
/// `buf` holds `count` source elements with valid pointers, and has room for as many of the destination.
/// `background` is null or holds `count` destination elements.
unsafe fn convert_in_place(
    conversion: &Conversion,
    count: usize,
    buf: *mut c_void,
    background: *const c_void,
    manager: MemoryManager,
) -> Result<()> {
    if conversion.is_identity() {
        return Ok(());
    }
    let (src_size, dst_size) = (conversion.src_size(), conversion.dst_size());
    let widest = src_size.max(dst_size);
    let keeps = conversion.written().is_some() || conversion.needs_background();
    // SAFETY: the caller's contract.
    let (buf, memory) = unsafe {
        (args::array_mut(buf.cast::<u8>(), count.saturating_mul(widest), "buf")?, ProgramMemory::new(manager))
    };
    let mut heaps = Heaps { memory: Some(&memory), ..Heaps::default() };

    let per_block = (BLOCK / widest).max(1);
    let blocks = count.div_ceil(per_block);
    let mut converted = Vec::new();
    for step in 0..blocks {
        // Elements that grow are taken from the end, so that none is overwritten before it is read.
        let first = per_block * if dst_size > src_size { blocks - 1 - step } else { step };
        let len = per_block.min(count - first);
        converted.clear();
        converted.resize(len * dst_size, 0);
        if keeps && !background.is_null() {
            // SAFETY: the caller's contract. No slice is made, for a program may pass `buf` itself.
            unsafe { background.cast::<u8>().add(first * dst_size).copy_to(converted.as_mut_ptr(), converted.len()) };
        }
        let outcome = conversion.run(len, &buf[first * src_size..], &mut converted, &mut heaps);
        outcome.context(Major::DATATYPE, Minor::CANTCONVERT, "the conversion failed")?;
        buf[first * dst_size..][..converted.len()].copy_from_slice(&converted);
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tconvert(
    src_id: hid_t,
    dst_id: hid_t,
    nelmts: size_t,
    buf: *mut c_void,
    background: *mut c_void,
    plist_id: hid_t,
) -> herr_t {
    api_call("H5Tconvert", |lib| {
        let manager = MemoryManager::of(lib, plist_id)?;
        // SAFETY: the caller's contract.
        unsafe { convert_in_place(&conversion(lib, src_id, dst_id, plist_id)?, nelmts, buf, background, manager) }
    })
}

/// What `H5Tfind` gives for every built-in conversion.
unsafe extern "C" fn built_in(
    src_id: hid_t,
    dst_id: hid_t,
    cdata: *mut H5T_cdata_t,
    nelmts: size_t,
    buf_stride: size_t,
    bkg_stride: size_t,
    buf: *mut c_void,
    bkg: *mut c_void,
    dxpl: hid_t,
) -> herr_t {
    api_call("H5Tconvert", |lib| {
        // SAFETY: the contract of `H5T_conv_t`.
        if unsafe { args::input(cdata, "cdata") }?.command != H5T_CONV_CONV {
            return Ok(());
        }
        let conversion = conversion(lib, src_id, dst_id, dxpl)?;
        let manager = MemoryManager::of(lib, dxpl)?;
        if buf_stride == 0 || buf.is_null() {
            // SAFETY: the contract of `H5T_conv_t`.
            return unsafe { convert_in_place(&conversion, nelmts, buf, bkg, manager) };
        }
        let bkg_stride = if bkg_stride == 0 { conversion.dst_size() } else { bkg_stride };
        (0..nelmts).try_for_each(|index| {
            let bkg = if bkg.is_null() { bkg } else { bkg.wrapping_byte_add(index * bkg_stride) };
            // SAFETY: the contract of `H5T_conv_t`, by which each stride holds an element of either type.
            unsafe { convert_in_place(&conversion, 1, buf.byte_add(index * buf_stride), bkg, manager) }
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tfind(src_id: hid_t, dst_id: hid_t, pcdata: *mut *mut H5T_cdata_t) -> H5T_conv_t {
    api_call_or("H5Tfind", None, |lib| -> Result<H5T_conv_t> {
        let conversion = conversion(lib, src_id, dst_id, H5P_DEFAULT)?;
        let (src, dst) = (datatype_of(lib, src_id)?, datatype_of(lib, dst_id)?);
        let registered = if conversion.is_identity() { None } else { lib.state::<Conversions>().path(lib, &src, &dst) };
        if let Some(path) = registered {
            // SAFETY: the caller's contract.
            return unsafe { args::put(pcdata, path.cdata(), "pcdata") }.map(|()| Some(path.function()));
        }
        let needs_background = conversion.needs_background()
            || conversion.written().is_some()
            || (matches!(dst.class(), Class::Compound(_)) && !conversion.is_identity());
        let cdata = &lib.state::<Conversions>().built_in_cdata[usize::from(needs_background)];
        let need_bkg = if needs_background { H5T_BKG_YES } else { H5T_BKG_NO };
        cdata.set(H5T_cdata_t { command: H5T_CONV_CONV, need_bkg, ..H5T_cdata_t::default() });
        // SAFETY: the caller's contract.
        unsafe { args::put(pcdata, cdata.as_ptr(), "pcdata") }?;
        Ok(Some(built_in))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcompiler_conv(src_id: hid_t, dst_id: hid_t) -> htri_t {
    api_call("H5Tcompiler_conv", |lib| {
        if conversion(lib, src_id, dst_id, H5P_DEFAULT)?.is_identity() {
            return Ok(false);
        }
        let (src, dst) = (datatype_of(lib, src_id)?, datatype_of(lib, dst_id)?);
        let registry = lib.state::<Conversions>();
        Ok(registry.path(lib, &src, &dst).map_or(registry.casts(&src, &dst), |path| path.is_hard()))
    })
}
