//! H5DS: dimension scales.
//!
//! A dataset lists its scales, for each axis, in `DIMENSION_LIST`. A scale lists its users in `REFERENCE_LIST`.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::mem::offset_of;
use std::ptr;

use super::exports::*;
use super::handle::{Attribute, Dataset, Space, Type, dereference, reference};
use crate::capi::objects::Predefined;
use crate::capi::release::{Release, release};
use crate::capi::types::*;
use crate::capi::{ApiError, Major, Minor, Result, api_call, args};

const SCALE: &CStr = c"DIMENSION_SCALE";
const SCALES: &CStr = c"DIMENSION_LIST";
const USERS: &CStr = c"REFERENCE_LIST";
const LABELS: &CStr = c"DIMENSION_LABELS";

type H5DS_iterate_t = Option<unsafe extern "C" fn(hid_t, c_uint, hid_t, *mut c_void) -> herr_t>;

/// An `hvl_t` of object references.
#[repr(C)]
#[derive(Clone)]
struct Sequence {
    len: size_t,
    first: *mut haddr_t,
}

/// One axis of one dataset.
#[repr(C)]
#[derive(Clone, Default, PartialEq)]
struct User {
    dataset: haddr_t,
    axis: c_uint,
}

/// Stock HDF5 refuses without a record, for which h5py raises `RuntimeError`. It does the same for these codes.
fn refusal(text: impl Into<Cow<'static, str>>) -> ApiError {
    ApiError::refused(Major::DATASET, Minor::CANTOPERATE, text)
}

fn sequence_type() -> Result<Type> {
    Type::new(H5Tvlen_create(Predefined::STD_REF_OBJ.id()))
}

fn user_type() -> Result<Type> {
    let axis = if release() < Release::V1_12 { Predefined::NATIVE_INT } else { Predefined::NATIVE_UINT };
    let dataset = (c"dataset", offset_of!(User, dataset), Predefined::STD_REF_OBJ.id());
    Type::compound(size_of::<User>(), [dataset, (c"dimension", offset_of!(User, axis), axis.id())])
}

fn is_scale(dataset: &Dataset) -> Result<bool> {
    Ok(Attribute::text(dataset.id(), c"CLASS")?.as_deref() == Some(SCALE))
}

fn check_axis(rank: usize, axis: c_uint) -> Result<usize> {
    let fits = Some(axis as usize).filter(|&axis| axis < rank);
    fits.ok_or_else(|| refusal(format!("there is no dimension {axis}: the rank is {rank}")))
}

/// The scales of each of `rank` axes.
fn scales(dataset: &Dataset, rank: usize) -> Result<Vec<Vec<haddr_t>>> {
    let mut lists = Vec::new();
    if let Some(attribute) = Attribute::find(dataset.id(), SCALES)? {
        // SAFETY: the type describes a `Sequence`, whose elements come from `malloc`.
        unsafe {
            for sequence in attribute.values(sequence_type()?.id(), Sequence { len: 0, first: ptr::null_mut() })? {
                lists.push(args::array(sequence.first, sequence.len, "a list of scales")?.to_vec());
                libc::free(sequence.first.cast());
            }
        }
    }
    lists.resize(rank, Vec::new());
    Ok(lists)
}

fn scales_of_axis(dataset: &Dataset, axis: c_uint) -> Result<Vec<haddr_t>> {
    let rank = dataset.dims()?.len();
    let axis = check_axis(rank, axis)?;
    Ok(scales(dataset, rank)?.swap_remove(axis))
}

/// Writes one value for each axis. An attribute that is there keeps its place in the order of creation.
///
/// # Safety
/// `datatype` describes a `T`.
unsafe fn set_per_axis<T>(dataset: &Dataset, name: &CStr, datatype: &Type, values: &[T]) -> Result<()> {
    let first = values.as_ptr().cast();
    // SAFETY: the caller's contract, and the attribute has as many elements as `values`.
    unsafe {
        if let Some(attribute) = Attribute::find(dataset.id(), name)?
            && attribute.space()?.elements()? == values.len()
            && H5Tequal(attribute.datatype()?.id(), datatype.id()) > 0
        {
            return attribute.write(datatype.id(), first);
        }
        Attribute::set(dataset.id(), name, datatype.id(), &Space::simple(&[values.len() as hsize_t])?, first)
    }
}

fn set_scales(dataset: &Dataset, lists: &mut [Vec<haddr_t>]) -> Result<()> {
    if lists.iter().all(Vec::is_empty) {
        return Attribute::remove(dataset.id(), SCALES);
    }
    let sequences: Vec<_> =
        lists.iter_mut().map(|list| Sequence { len: list.len(), first: list.as_mut_ptr() }).collect();
    // SAFETY: the type describes a `Sequence`.
    unsafe { set_per_axis(dataset, SCALES, &sequence_type()?, &sequences) }
}

fn users(scale: &Dataset) -> Result<Vec<User>> {
    let Some(attribute) = Attribute::find(scale.id(), USERS)? else { return Ok(Vec::new()) };
    // SAFETY: the type describes a `User`.
    unsafe { attribute.values(user_type()?.id(), User::default()) }
}

fn set_users(scale: &Dataset, users: &[User]) -> Result<()> {
    if users.is_empty() {
        return Attribute::remove(scale.id(), USERS);
    }
    let space = Space::simple(&[users.len() as hsize_t])?;
    // SAFETY: the type describes a `User`.
    unsafe { Attribute::set(scale.id(), USERS, user_type()?.id(), &space, users.as_ptr().cast()) }
}

/// An axis of a dataset and a scale, with what each records.
struct Pair {
    dataset: Dataset,
    scale: Dataset,
    axis: usize,
    user: User,
    scale_address: haddr_t,
    scales: Vec<Vec<haddr_t>>,
    users: Vec<User>,
}

impl Pair {
    fn load(did: hid_t, dsid: hid_t, axis: c_uint) -> Result<Self> {
        let (dataset, scale) = (Dataset::share(did)?, Dataset::share(dsid)?);
        let (address, scale_address) = (reference(did, c".")?, reference(dsid, c".")?);
        if is_scale(&dataset)? {
            return Err(refusal("a dimension scale cannot have scales"));
        } else if address == scale_address {
            return Err(refusal("a dataset cannot be its own scale"));
        }
        // A scalar may have a scale too.
        let rank = dataset.dims()?.len().max(1);
        let user = User { dataset: address, axis };
        let scales = scales(&dataset, rank)?;
        let users = users(&scale)?;
        Ok(Self { axis: check_axis(rank, axis)?, dataset, scale, user, scale_address, scales, users })
    }

    /// Where the dataset lists the scale, and where the scale lists the dataset.
    fn places(&self) -> Option<(usize, usize)> {
        let in_dataset = self.scales[self.axis].iter().position(|&scale| scale == self.scale_address);
        in_dataset.zip(self.users.iter().position(|user| *user == self.user))
    }
}

fn check_can_be_scale(scale: &Dataset) -> Result<()> {
    if Attribute::exists(scale.id(), SCALES)? {
        return Err(refusal("a dataset that has scales cannot be one"));
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DSset_scale(dsid: hid_t, dimname: *const c_char) -> herr_t {
    api_call("H5DSset_scale", |_| {
        check_can_be_scale(&Dataset::share(dsid)?)?;
        Attribute::set_text(dsid, c"CLASS", SCALE)?;
        // SAFETY: the caller's contract.
        unsafe { args::optional_string(dimname) }.map_or(Ok(()), |name| Attribute::set_text(dsid, c"NAME", name))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5DSattach_scale(did: hid_t, dsid: hid_t, idx: c_uint) -> herr_t {
    api_call("H5DSattach_scale", |_| {
        let mut pair = Pair::load(did, dsid, idx)?;
        check_can_be_scale(&pair.scale)?;
        if Attribute::text(did, c"CLASS")?.is_some_and(|class| [c"IMAGE", c"PALETTE", c"TABLE"].contains(&&*class)) {
            return Err(refusal("an image, a palette or a table cannot have scales"));
        }
        if !pair.scales[pair.axis].contains(&pair.scale_address) {
            pair.scales[pair.axis].push(pair.scale_address);
            set_scales(&pair.dataset, &mut pair.scales)?;
        }
        // Stock HDF5 lists a user again each time it is attached.
        pair.users.push(pair.user);
        set_users(&pair.scale, &pair.users)?;
        if is_scale(&pair.scale)? { Ok(()) } else { Attribute::set_text(dsid, c"CLASS", SCALE) }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5DSdetach_scale(did: hid_t, dsid: hid_t, idx: c_uint) -> herr_t {
    api_call("H5DSdetach_scale", |_| {
        let mut pair = Pair::load(did, dsid, idx)?;
        let (scale, user) = pair.places().ok_or(refusal("the scale is not attached to that dimension"))?;
        pair.scales[pair.axis].swap_remove(scale);
        pair.users.remove(user);
        set_scales(&pair.dataset, &mut pair.scales)?;
        set_users(&pair.scale, &pair.users)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5DSis_attached(did: hid_t, dsid: hid_t, idx: c_uint) -> htri_t {
    api_call("H5DSis_attached", |_| Ok(Pair::load(did, dsid, idx)?.places().is_some()))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5DSis_scale(did: hid_t) -> htri_t {
    api_call("H5DSis_scale", |_| is_scale(&Dataset::share(did)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5DSget_num_scales(did: hid_t, idx: c_uint) -> c_int {
    api_call("H5DSget_num_scales", |_| Ok(scales_of_axis(&Dataset::share(did)?, idx)?.len() as c_int))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DSiterate_scales(
    did: hid_t,
    dim: c_uint,
    idx: *mut c_int,
    visitor: H5DS_iterate_t,
    visitor_data: *mut c_void,
) -> herr_t {
    // SAFETY: the caller's contract.
    api_call("H5DSiterate_scales", |_| unsafe {
        let visitor = visitor.ok_or(ApiError::Null("visitor"))?;
        let scales = scales_of_axis(&Dataset::share(did)?, dim)?;
        let start = idx.as_ref().map(|&start| start as usize);
        if start.is_some_and(|start| start >= scales.len()) {
            return Err(refusal(format!("idx is out of range: the dimension has {} scales", scales.len())));
        }
        for (index, &address) in scales.iter().enumerate().skip(start.unwrap_or(0)) {
            let scale = dereference(did, address)?;
            args::put_optional(idx, index as c_int);
            match visitor(did, dim, scale.get(), visitor_data) {
                0 => {}
                status => return Ok(status),
            }
        }
        Ok(0)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DSget_scale_name(did: hid_t, name: *mut c_char, size: size_t) -> ssize_t {
    api_call("H5DSget_scale_name", |_| {
        if !is_scale(&Dataset::share(did)?)? {
            return Err(refusal("the dataset is not a dimension scale"));
        }
        let text = Attribute::text(did, c"NAME")?.unwrap_or_default();
        // SAFETY: the caller's contract.
        Ok(unsafe { args::put_string(name, size, text.to_bytes()) })
    })
}

/// The label of each axis, and the place of the one numbered `axis`.
fn labels(dataset: &Dataset, axis: c_uint) -> Result<(Vec<Option<CString>>, usize)> {
    let mut labels = Attribute::find(dataset.id(), LABELS)?.map_or(Ok(Vec::new()), |labels| labels.texts())?;
    labels.resize(dataset.dims()?.len(), None);
    let axis = check_axis(labels.len(), axis)?;
    Ok((labels, axis))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DSset_label(did: hid_t, idx: c_uint, label: *const c_char) -> herr_t {
    api_call("H5DSset_label", |_| {
        let dataset = Dataset::share(did)?;
        args::not_null(label, "label")?;
        let (labels, axis) = labels(&dataset, idx)?;
        let mut pointers: Vec<_> =
            labels.iter().map(|text| text.as_deref().map_or(ptr::null(), CStr::as_ptr)).collect();
        pointers[axis] = label;
        // SAFETY: each is null or a string.
        unsafe { set_per_axis(&dataset, LABELS, &Type::variable_string()?, &pointers) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DSget_label(did: hid_t, idx: c_uint, label: *mut c_char, size: size_t) -> ssize_t {
    api_call("H5DSget_label", |_| {
        let (labels, axis) = labels(&Dataset::share(did)?, idx)?;
        // SAFETY: the caller's contract.
        Ok(unsafe { args::put_string(label, size, labels[axis].as_deref().unwrap_or_default().to_bytes()) })
    })
}

/// Scales always use object references, as they do in stock HDF5's own file format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5DSwith_new_ref(obj_id: hid_t, with_new_ref: *mut hbool_t) -> herr_t {
    api_call("H5DSwith_new_ref", |lib| {
        lib.references(obj_id)?;
        // SAFETY: the caller's contract.
        unsafe { args::put(with_new_ref, false, "with_new_ref") }
    })
}
