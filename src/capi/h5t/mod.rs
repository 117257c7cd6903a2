//! H5T: what a datatype identifier names, and the calls that make, copy, compare and close one.

pub(super) mod committed;
pub(super) mod convert;
mod exception;
pub(super) mod members;
mod predefined;
pub(super) mod properties;
mod registry;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::OnceLock;

use h5keel_format::datatype::{Class, Datatype, Text, TypeError};
use h5keel_format::{MAX_RANK, Widths};
pub use predefined::Predefined;
pub(super) use registry::Registry;

use super::location::DatasetObject;
use super::types::*;
use super::{ApiError, Context, Kind, Library, Major, Minor, Object, Result, api_call, args};

pub type H5T_class_t = c_int;
const H5T_STRING: H5T_class_t = 3;
const H5T_OPAQUE: H5T_class_t = 5;
const H5T_COMPOUND: H5T_class_t = 6;
const H5T_ENUM: H5T_class_t = 8;
const H5T_NCLASSES: H5T_class_t = 12;

const H5T_VARIABLE: size_t = size_t::MAX;

/// What `H5Tencode` puts before the datatype message: that message's number, and a version.
const ENCODING: [u8; 2] = [3, 0];

/// What a program may do with a datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Modifiable,
    /// It can be closed but not changed, like the type of a dataset or an attribute.
    ReadOnly,
    /// Predefined, or locked by `H5Tlock`: it can be neither changed nor closed.
    Immutable,
}

/// What a datatype identifier names. The type is always in memory form.
pub struct TypeObject {
    datatype: RefCell<Datatype>,
    access: Cell<Access>,
    committed: RefCell<Option<Rc<dyn Any>>>,
}

impl Object for TypeObject {
    const KIND: Kind = Kind::DATATYPE;

    fn predefined(index: usize) -> Option<Self> {
        predefined::datatype(index).map(|datatype| Self::new(datatype, Access::Immutable))
    }
}

impl TypeObject {
    pub fn new(datatype: Datatype, access: Access) -> Self {
        Self { datatype: datatype.into(), access: access.into(), committed: None.into() }
    }

    pub fn datatype(&self) -> Datatype {
        self.datatype.borrow().clone()
    }

    pub fn access(&self) -> Access {
        self.access.get()
    }

    /// Where the type is stored, if it is a committed one.
    pub fn committed<T: Any>(&self) -> Option<Rc<T>> {
        self.committed.borrow().clone()?.downcast().ok()
    }

    pub fn is_committed(&self) -> bool {
        self.committed.borrow().is_some()
    }

    /// Records where the type is stored, after which it cannot be changed.
    pub fn set_committed(&self, place: Rc<dyn Any>) {
        self.access.set(Access::ReadOnly);
        self.committed.replace(Some(place));
    }
}

impl Library {
    /// The type that `id` names, in memory form.
    pub fn datatype(&self, id: hid_t) -> Result<Datatype> {
        Ok(self.get::<TypeObject>(id)?.datatype())
    }

    /// A new identifier for a modifiable type in memory form.
    pub fn register_datatype(&self, datatype: Datatype) -> hid_t {
        self.register(TypeObject::new(datatype, Access::Modifiable))
    }

    /// Lends a callback identifiers for a source and a destination type.
    fn with_datatype_ids<T>(&self, types: [&Datatype; 2], callback: impl FnOnce([hid_t; 2]) -> T) -> Result<T> {
        let ids = types.map(|datatype| self.register_datatype(datatype.clone()));
        let outcome = callback(ids);
        ids.into_iter().try_for_each(|id| self.force_close(id)).map(|()| outcome)
    }

    fn edit_datatype(&self, id: hid_t, edit: impl FnOnce(&mut Datatype) -> Result<(), TypeError>) -> Result<()> {
        let object = self.get::<TypeObject>(id)?;
        if object.access() != Access::Modifiable {
            return Err(ApiError::refused(Major::ARGS, Minor::CANTSET, "the datatype is read-only: change a copy"));
        }
        Ok(edit(&mut object.datatype.borrow_mut())?)
    }

    fn replace_datatype(&self, id: hid_t, with: impl FnOnce(&Datatype) -> Result<Datatype, TypeError>) -> Result<()> {
        self.edit_datatype(id, |datatype| with(datatype).map(|changed| *datatype = changed))
    }
}

/// The class that programs see, in which a variable-length string is a string.
fn public_class(datatype: &Datatype) -> H5T_class_t {
    if matches!(datatype.class(), Class::VarString { .. }) { H5T_STRING } else { datatype.class().number().into() }
}

/// A variable-length string is a sequence of these, to the calls that look beneath it.
fn character() -> Datatype {
    Datatype::native_integer(1, false)
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcreate(r#type: H5T_class_t, size: size_t) -> hid_t {
    api_call("H5Tcreate", |lib| {
        let datatype = match (r#type, size) {
            (H5T_COMPOUND, _) => Datatype::compound(size)?,
            (H5T_OPAQUE, _) => Datatype::opaque(size, b"")?,
            (H5T_STRING, H5T_VARIABLE) => Datatype::var_string(Text::C),
            (H5T_STRING, _) => Datatype::string(size, Text::C)?,
            (H5T_ENUM, 1 | 2 | 4 | 8) => Datatype::enumeration(Datatype::native_integer(size as u8, true))?,
            (H5T_ENUM, _) => return Err(ApiError::bad_value("size", format!("no native integer has {size} bytes"))),
            _ => {
                return Err(ApiError::bad_value(
                    "type",
                    "only compound, opaque, enumeration and string types begin here",
                ));
            }
        };
        Ok(lib.register_datatype(datatype))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcopy(type_id: hid_t) -> hid_t {
    api_call("H5Tcopy", |lib| {
        let datatype = match lib.find::<DatasetObject>(type_id) {
            Some(object) => object.dataset.description()?.datatype.to_memory()?,
            None => lib.datatype(type_id)?,
        };
        Ok(lib.register_datatype(datatype))
    })
}

fn close(lib: &Library, id: hid_t) -> Result<()> {
    if lib.get::<TypeObject>(id)?.access() == Access::Immutable {
        return Err(ApiError::bad_value("type_id", "a predefined or locked datatype cannot be closed"));
    }
    lib.release(id).map(drop)
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tclose(type_id: hid_t) -> herr_t {
    api_call("H5Tclose", |lib| close(lib, type_id))
}

/// Has finished when it returns, so it adds nothing to the event set.
#[unsafe(no_mangle)]
pub extern "C" fn H5Tclose_async(_: *const c_char, _: *const c_char, _: c_uint, type_id: hid_t, _es: hid_t) -> herr_t {
    api_call("H5Tclose_async", |lib| close(lib, type_id))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tequal(type1_id: hid_t, type2_id: hid_t) -> htri_t {
    api_call("H5Tequal", |lib| Ok(lib.datatype(type1_id)?.equivalent(&lib.datatype(type2_id)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tlock(type_id: hid_t) -> herr_t {
    api_call("H5Tlock", |lib| {
        let object = lib.get::<TypeObject>(type_id)?;
        if object.is_committed() {
            return Err(ApiError::bad_value("type_id", "a committed datatype cannot be locked"));
        }
        object.access.set(Access::Immutable);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcommitted(type_id: hid_t) -> htri_t {
    api_call("H5Tcommitted", |lib| Ok(lib.get::<TypeObject>(type_id)?.is_committed()))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_class(type_id: hid_t) -> H5T_class_t {
    api_call("H5Tget_class", |lib| Ok(public_class(&lib.datatype(type_id)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tdetect_class(type_id: hid_t, cls: H5T_class_t) -> htri_t {
    api_call("H5Tdetect_class", |lib| {
        if !(0..H5T_NCLASSES).contains(&cls) {
            return Err(ApiError::bad_value("cls", format!("{cls} is not a class")));
        }
        // To stock, a variable-length string that is a member is of both classes.
        Ok(lib.datatype(type_id)?.contains(&|datatype| {
            public_class(datatype) == cls
                || matches!(datatype.class(), Class::Compound(members)
                    if members.iter().any(|member| cls == c_int::from(member.datatype.class().number())))
        }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tis_variable_str(type_id: hid_t) -> htri_t {
    api_call("H5Tis_variable_str", |lib| Ok(matches!(lib.datatype(type_id)?.class(), Class::VarString { .. })))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_super(r#type: hid_t) -> hid_t {
    api_call("H5Tget_super", |lib| {
        let datatype = lib.datatype(r#type)?;
        let base = match datatype.class() {
            Class::VarString { .. } => character(),
            _ => datatype.base().ok_or_else(|| datatype.wrong_class("a base type"))?.clone(),
        };
        Ok(lib.register_datatype(base))
    })
}

/// Whether the program was built for a stock library that has `_Float16`, and so expects that for 16-bit floats.
fn stock_has_half() -> bool {
    static HAS_HALF: OnceLock<bool> = OnceLock::new();
    // SAFETY: the name is only looked up. Stock exports it if it was built with the type, and h5keel never does.
    *HAS_HALF
        .get_or_init(|| !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"H5T_NATIVE_FLOAT16_POS_INF_g".as_ptr()) }.is_null())
}

/// Both directions of search find the same types, for no two native ones of a class and size differ.
#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_native_type(type_id: hid_t, direction: c_int) -> hid_t {
    api_call("H5Tget_native_type", |lib| {
        let datatype = lib.datatype(type_id)?;
        args::choice(direction, &[(0, ()), (1, ()), (2, ())], "direction")?;
        Ok(lib.register_datatype(datatype.native(stock_has_half())?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tvlen_create(base_id: hid_t) -> hid_t {
    api_call("H5Tvlen_create", |lib| Ok(lib.register_datatype(Datatype::sequence(lib.datatype(base_id)?)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tcomplex_create(base_type_id: hid_t) -> hid_t {
    api_call("H5Tcomplex_create", |lib| Ok(lib.register_datatype(Datatype::complex(lib.datatype(base_type_id)?)?)))
}

unsafe fn create_array(lib: &Library, base_id: hid_t, ndims: i64, dim: *const hsize_t) -> Result<hid_t> {
    if !(1..=MAX_RANK as i64).contains(&ndims) {
        return Err(ApiError::bad_value("ndims", format!("an array has from 1 to {MAX_RANK} dimensions, not {ndims}")));
    }
    // SAFETY: the caller's contract.
    let dims: Vec<_> = unsafe { args::array(dim, ndims as usize, "dim") }?.iter().map(|&dim| dim as usize).collect();
    Ok(lib.register_datatype(Datatype::array(lib.datatype(base_id)?, &dims)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tarray_create2(base_id: hid_t, ndims: c_uint, dim: *const hsize_t) -> hid_t {
    // SAFETY: the caller's contract.
    api_call("H5Tarray_create2", |lib| unsafe { create_array(lib, base_id, ndims.into(), dim) })
}

/// No release of HDF5 has applied the permutation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tarray_create1(base_id: hid_t, ndims: c_int, dim: *const hsize_t, _: *const c_int) -> hid_t {
    // SAFETY: the caller's contract.
    api_call("H5Tarray_create1", |lib| unsafe { create_array(lib, base_id, ndims.into(), dim) })
}

unsafe fn array_dims(lib: &Library, id: hid_t, out: *mut hsize_t) -> Result<c_int> {
    let datatype = lib.datatype(id)?;
    let Class::Array { dims, .. } = datatype.class() else { return Err(datatype.wrong_class("a rank").into()) };
    // SAFETY: the caller's contract.
    unsafe { args::put_array(out, &dims.iter().map(|&dim| dim as hsize_t).collect::<Vec<_>>()) };
    Ok(dims.len() as c_int)
}

#[unsafe(no_mangle)]
pub extern "C" fn H5Tget_array_ndims(type_id: hid_t) -> c_int {
    // SAFETY: null is allowed.
    api_call("H5Tget_array_ndims", |lib| unsafe { array_dims(lib, type_id, std::ptr::null_mut()) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tget_array_dims2(type_id: hid_t, dims: *mut hsize_t) -> c_int {
    // SAFETY: the caller's contract.
    api_call("H5Tget_array_dims2", |lib| unsafe { array_dims(lib, type_id, dims) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tget_array_dims1(type_id: hid_t, dims: *mut hsize_t, _perm: *mut c_int) -> c_int {
    // SAFETY: the caller's contract.
    api_call("H5Tget_array_dims1", |lib| unsafe { array_dims(lib, type_id, dims) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tencode(obj_id: hid_t, buf: *mut c_void, nalloc: *mut size_t) -> herr_t {
    api_call("H5Tencode", |lib| {
        let datatype = lib.datatype(obj_id)?;
        datatype.check_encodable()?;
        let bytes = [&ENCODING[..], &datatype.encode(Widths::DEFAULT)].concat();
        // SAFETY: the caller's contract, by which `buf` is null or has `*nalloc` bytes.
        unsafe {
            if *args::input(nalloc, "nalloc")? < bytes.len() || buf.is_null() {
                return args::put(nalloc, bytes.len(), "nalloc");
            }
            args::put_array(buf.cast(), &bytes);
        }
        Ok(())
    })
}

unsafe fn decode(lib: &Library, buf: *const c_void, len: usize) -> Result<hid_t> {
    // SAFETY: the caller's contract.
    let bytes = unsafe { args::array(buf.cast::<u8>(), len, "buf") }?;
    let message =
        bytes.strip_prefix(&ENCODING).ok_or_else(|| ApiError::bad_value("buf", "it is no encoded datatype"))?;
    let datatype = Datatype::decode_to_memory(message);
    Ok(lib.register_datatype(datatype.context(Major::DATATYPE, Minor::CANTDECODE, "cannot decode the datatype")?))
}

/// The length to assume where a call gives none. Decoding goes forward, and touches no byte past the encoding's end.
const UNSTATED_LENGTH: usize = i32::MAX as usize;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tdecode2(buf: *const c_void, buf_size: size_t) -> hid_t {
    // SAFETY: the caller's contract.
    api_call("H5Tdecode2", |lib| unsafe { decode(lib, buf, buf_size.min(UNSTATED_LENGTH)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tdecode1(buf: *const c_void) -> hid_t {
    // SAFETY: the caller vouches for a whole encoding, and no more is read.
    api_call("H5Tdecode1", |lib| unsafe { decode(lib, buf, UNSTATED_LENGTH) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Tdecode(buf: *const c_void) -> hid_t {
    // SAFETY: as in `H5Tdecode1`.
    api_call("H5Tdecode", |lib| unsafe { decode(lib, buf, UNSTATED_LENGTH) })
}
