//! H5IM: images and palettes, as the HDF5 Image and Palette Specification 1.2 describes them.

use std::ffi::CStr;

use super::exports::*;
use super::handle::{Attribute, Dataset, Space, class, dereference, reference, truth};
use super::lite::dataset;
use crate::capi::objects::Predefined;
use crate::capi::types::*;
use crate::capi::{ApiError, Result, api_call, args};

const BYTE: hid_t = Predefined::NATIVE_UCHAR.id();
const REFERENCE: hid_t = Predefined::STD_REF_OBJ.id();
const IMAGE: &CStr = c"IMAGE";
/// Both the class of a palette, and the attribute in which an image lists its own.
const PALETTE: &CStr = c"PALETTE";
const INTERLACE: &CStr = c"INTERLACE_MODE";
const BY_PIXEL: &CStr = c"INTERLACE_PIXEL";
const BY_PLANE: &CStr = c"INTERLACE_PLANE";

/// # Safety
/// `name` is null or a string, and `bytes` is null or holds every element.
unsafe fn make(
    location: hid_t,
    name: *const c_char,
    dims: &[hsize_t],
    bytes: *const u8,
    texts: &[(&CStr, &CStr)],
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        let dataset =
            Dataset::create(location, args::string(name, "the name")?, BYTE, &Space::simple(dims)?, H5P_DEFAULT)?;
        dataset.write(BYTE, bytes.cast())?;
        texts.iter().try_for_each(|(name, text)| Attribute::set_text(dataset.id(), name, text))
    }
}

fn palettes(image: &Dataset) -> Result<Vec<haddr_t>> {
    match Attribute::find(image.id(), PALETTE)? {
        // SAFETY: an object reference is an address.
        Some(list) if list.datatype()?.class()? == class::REFERENCE => unsafe { list.values(REFERENCE, 0) },
        _ => Ok(Vec::new()),
    }
}

fn palette(image: &Dataset, number: c_int) -> Result<Dataset> {
    let palettes = palettes(image)?;
    let missing =
        || ApiError::bad_range("pal_number", format!("it is {number}, and the image has {} palettes", palettes.len()));
    dereference(image.id(), *palettes.get(number as usize).ok_or_else(missing)?).map(Dataset)
}

fn has_class(dataset: &Dataset, class: &CStr) -> Result<bool> {
    Ok(Attribute::text(dataset.id(), c"CLASS")?.as_deref() == Some(class))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMmake_image_8bit(
    loc_id: hid_t,
    dset_name: *const c_char,
    width: hsize_t,
    height: hsize_t,
    buffer: *const u8,
) -> herr_t {
    let texts = [(c"CLASS", IMAGE), (c"IMAGE_VERSION", c"1.2"), (c"IMAGE_SUBCLASS", c"IMAGE_INDEXED")];
    // SAFETY: the caller's contract.
    api_call("H5IMmake_image_8bit", |_| unsafe { make(loc_id, dset_name, &[height, width], buffer, &texts) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMmake_image_24bit(
    loc_id: hid_t,
    dset_name: *const c_char,
    width: hsize_t,
    height: hsize_t,
    interlace: *const c_char,
    buffer: *const u8,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5IMmake_image_24bit", |_| unsafe {
        let mode = args::string(interlace, "interlace")?;
        let dims = match mode {
            _ if mode == BY_PIXEL => [height, width, 3],
            _ if mode == BY_PLANE => [3, height, width],
            _ => return Err(ApiError::bad_value("interlace", "it is neither INTERLACE_PIXEL nor INTERLACE_PLANE")),
        };
        let texts =
            [(c"CLASS", IMAGE), (c"IMAGE_VERSION", c"1.2"), (c"IMAGE_SUBCLASS", c"IMAGE_TRUECOLOR"), (INTERLACE, mode)];
        make(loc_id, dset_name, &dims, buffer, &texts)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMget_image_info(
    loc_id: hid_t,
    dset_name: *const c_char,
    width: *mut hsize_t,
    height: *mut hsize_t,
    planes: *mut hsize_t,
    interlace: *mut c_char,
    npals: *mut hssize_t,
) -> herr_t {
    // SAFETY: the caller's contract, which gives `interlace` room for either mode.
    api_call("H5IMget_image_info", |_| unsafe {
        let image = dataset(loc_id, dset_name)?;
        let mode = Attribute::text(image.id(), INTERLACE)?;
        let extents = match (mode.as_deref(), &image.dims()?[..]) {
            (None, &[rows, columns, ..]) => [columns, rows, 1],
            (Some(mode), &[rows, columns, depth]) if mode == BY_PIXEL => [columns, rows, depth],
            (Some(mode), &[depth, rows, columns]) if mode == BY_PLANE => [columns, rows, depth],
            _ => return Err(ApiError::bad_value("the image", "its rank and its interlace mode do not agree")),
        };
        [width, height, planes].into_iter().zip(extents).for_each(|(out, extent)| args::put_optional(out, extent));
        if let Some(mode) = mode {
            args::put_array(interlace.cast(), mode.to_bytes_with_nul());
        }
        args::put_optional(npals, palettes(&image)?.len() as hssize_t);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMread_image(loc_id: hid_t, dset_name: *const c_char, buffer: *mut u8) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5IMread_image", |_| unsafe { dataset(loc_id, dset_name)?.read(BYTE, buffer.cast()) })
}

/// As in stock HDF5, a palette that exists is left as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMmake_palette(
    loc_id: hid_t,
    pal_name: *const c_char,
    pal_dims: *const hsize_t,
    pal_data: *const u8,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5IMmake_palette", |_| unsafe {
        if truth(H5Lexists(loc_id, pal_name, H5P_DEFAULT))? {
            return Ok(());
        }
        make(
            loc_id,
            pal_name,
            args::array(pal_dims, 2, "pal_dims")?,
            pal_data,
            &[(c"CLASS", PALETTE), (c"PAL_VERSION", c"1.2")],
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMlink_palette(loc_id: hid_t, image_name: *const c_char, pal_name: *const c_char) -> herr_t {
    // SAFETY: the caller's contract, and an object reference is an address.
    api_call("H5IMlink_palette", |_| unsafe {
        let image = dataset(loc_id, image_name)?;
        let mut list = palettes(&image)?;
        list.push(reference(loc_id, args::string(pal_name, "pal_name")?)?);
        let space = if list.len() == 1 { Space::scalar() } else { Space::simple(&[list.len() as hsize_t]) }?;
        Attribute::set(image.id(), PALETTE, REFERENCE, &space, list.as_ptr().cast())
    })
}

/// As in stock HDF5, this unlinks all of the image's palettes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMunlink_palette(
    loc_id: hid_t,
    image_name: *const c_char,
    pal_name: *const c_char,
) -> herr_t {
    api_call("H5IMunlink_palette", |_| {
        // SAFETY: the caller's contract.
        let (image, _palette) = unsafe { (dataset(loc_id, image_name)?, dataset(loc_id, pal_name)?) };
        palette(&image, 0)?;
        Attribute::remove(image.id(), PALETTE)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMget_npalettes(loc_id: hid_t, image_name: *const c_char, npals: *mut hssize_t) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5IMget_npalettes", |_| unsafe {
        args::put(npals, palettes(&dataset(loc_id, image_name)?)?.len() as hssize_t, "npals")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMget_palette_info(
    loc_id: hid_t,
    image_name: *const c_char,
    pal_number: c_int,
    pal_dims: *mut hsize_t,
) -> herr_t {
    // SAFETY: the caller's contract, which gives room for two dimensions.
    api_call("H5IMget_palette_info", |_| unsafe {
        let dims = palette(&dataset(loc_id, image_name)?, pal_number)?.dims()?;
        let dims =
            <[hsize_t; 2]>::try_from(dims).map_err(|_| ApiError::bad_value("the palette", "its rank is not 2"))?;
        args::put(pal_dims.cast(), dims, "pal_dims")
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMget_palette(
    loc_id: hid_t,
    image_name: *const c_char,
    pal_number: c_int,
    pal_data: *mut u8,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5IMget_palette", |_| unsafe {
        palette(&dataset(loc_id, image_name)?, pal_number)?.read(BYTE, pal_data.cast())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMis_image(loc_id: hid_t, dset_name: *const c_char) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5IMis_image", |_| has_class(&unsafe { dataset(loc_id, dset_name) }?, IMAGE))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5IMis_palette(loc_id: hid_t, dset_name: *const c_char) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5IMis_palette", |_| has_class(&unsafe { dataset(loc_id, dset_name) }?, PALETTE))
}
