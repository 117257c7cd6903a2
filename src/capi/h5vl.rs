//! H5VL: there is one connector, the native one, and it answers what programs ask of it.

use super::kind::Found;
use super::lists::{Builtin, check_list};
use super::types::*;
use super::{ApiError, Kind, Library, Major, Minor, Object, Result, api_call, args};

const NATIVE: hid_t = Kind::CONNECTOR.predefined(0);
const NATIVE_NAME: &[u8] = b"native";
const NATIVE_VALUE: c_int = 0;
/// Every `H5VL_CAP_FLAG_*` but those for threads, asynchronous calls and maps.
const NATIVE_CAPABILITIES: u64 = 0x1f_ffff_9ffc;

#[unsafe(no_mangle)]
static H5VL_NATIVE_g: GlobalId = GlobalId::new(NATIVE);

struct Native;

impl Object for Native {
    const KIND: Kind = Kind::CONNECTOR;

    fn predefined(index: usize) -> Option<Self> {
        (index == 0).then_some(Self)
    }
}

/// The native identifier with a reference for the caller to give up, if that is the connector that was asked for.
fn hand_out(lib: &Library, is_native: bool) -> Result<hid_t> {
    if !is_native {
        return Err(ApiError::Unsupported("a VOL connector other than the native one".into()));
    }
    lib.retain(NATIVE).map(|_| NATIVE)
}

/// # Safety
/// `name` is null or a string.
unsafe fn names_native(name: *const c_char) -> Result<bool> {
    // SAFETY: the caller's contract.
    Ok(unsafe { args::name(name, "name") }? == NATIVE_NAME)
}

fn check_object(lib: &Library, id: hid_t) -> Result<()> {
    match lib.identify(id) {
        Found::Open(Kind::FILE | Kind::GROUP | Kind::DATASET | Kind::DATATYPE | Kind::ATTRIBUTE) => Ok(()),
        _ => Err(lib.bad_id(id, "a file or an object in one")),
    }
}

/// Returns the native connector's identifier. HDF5 1.12's and 1.14's headers name it through this.
#[unsafe(no_mangle)]
pub extern "C" fn H5VL_native_register() -> hid_t {
    NATIVE
}

/// Returns the connector of some name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5VLregister_connector_by_name(name: *const c_char, _vipl_id: hid_t) -> hid_t {
    // SAFETY: `name` is null or a string.
    api_call("H5VLregister_connector_by_name", |lib| hand_out(lib, unsafe { names_native(name) }?))
}

/// Returns the connector of some number.
#[unsafe(no_mangle)]
pub extern "C" fn H5VLregister_connector_by_value(value: c_int, _vipl_id: hid_t) -> hid_t {
    api_call("H5VLregister_connector_by_value", |lib| hand_out(lib, value == NATIVE_VALUE))
}

/// Returns the registered connector of some name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5VLget_connector_id_by_name(name: *const c_char) -> hid_t {
    // SAFETY: `name` is null or a string.
    api_call("H5VLget_connector_id_by_name", |lib| hand_out(lib, unsafe { names_native(name) }?))
}

/// Returns the registered connector of some number.
#[unsafe(no_mangle)]
pub extern "C" fn H5VLget_connector_id_by_value(value: c_int) -> hid_t {
    api_call("H5VLget_connector_id_by_value", |lib| hand_out(lib, value == NATIVE_VALUE))
}

/// Tells whether a connector of some name is registered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5VLis_connector_registered_by_name(name: *const c_char) -> htri_t {
    // SAFETY: `name` is null or a string.
    api_call("H5VLis_connector_registered_by_name", |_| unsafe { names_native(name) })
}

/// Tells whether a connector of some number is registered.
#[unsafe(no_mangle)]
pub extern "C" fn H5VLis_connector_registered_by_value(value: c_int) -> htri_t {
    api_call("H5VLis_connector_registered_by_value", |_| Ok(value == NATIVE_VALUE))
}

/// Returns the connector of a file or an object.
#[unsafe(no_mangle)]
pub extern "C" fn H5VLget_connector_id(obj_id: hid_t) -> hid_t {
    api_call("H5VLget_connector_id", |lib| check_object(lib, obj_id).and_then(|()| hand_out(lib, true)))
}

/// Copies the name of the connector of a file or an object, and returns its length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5VLget_connector_name(id: hid_t, name: *mut c_char, size: size_t) -> ssize_t {
    api_call("H5VLget_connector_name", |lib| {
        // SAFETY: `name` is null or has `size` bytes.
        check_object(lib, id).map(|()| unsafe { args::put_string(name, size, NATIVE_NAME) })
    })
}

/// Gives true for any file or object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5VLobject_is_native(obj_id: hid_t, is_native: *mut bool) -> herr_t {
    api_call("H5VLobject_is_native", |lib| {
        // SAFETY: `is_native` is null or has room.
        check_object(lib, obj_id).and_then(|()| unsafe { args::put(is_native, true, "is_native") })
    })
}

/// Gives zero if two identifiers name the same connector, as any two do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5VLcmp_connector_cls(cmp: *mut c_int, connector_id1: hid_t, connector_id2: hid_t) -> herr_t {
    api_call("H5VLcmp_connector_cls", |lib| {
        lib.get::<Native>(connector_id1).and(lib.get::<Native>(connector_id2))?;
        // SAFETY: `cmp` is null or has room.
        unsafe { args::put(cmp, 0, "cmp") }
    })
}

/// Gives up a reference to a connector.
#[unsafe(no_mangle)]
pub extern "C" fn H5VLclose(connector_id: hid_t) -> herr_t {
    api_call("H5VLclose", |lib| lib.close::<Native>(connector_id))
}

/// Fails, as it does in stock HDF5 for the native connector.
#[unsafe(no_mangle)]
pub extern "C" fn H5VLunregister_connector(connector_id: hid_t) -> herr_t {
    api_call("H5VLunregister_connector", |lib| -> Result<()> {
        lib.get::<Native>(connector_id)?;
        Err(ApiError::refused(Major::VOL, Minor::BADVALUE, "the native connector cannot be unregistered"))
    })
}

/// Gives the token of the object whose header is at an address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5VLnative_addr_to_token(loc_id: hid_t, addr: haddr_t, token: *mut H5O_token_t) -> herr_t {
    api_call("H5VLnative_addr_to_token", |lib| {
        // SAFETY: `token` is null or has room.
        check_object(lib, loc_id).and_then(|()| unsafe { args::put(token, H5O_token_t::of_address(addr), "token") })
    })
}

/// Gives the address of the header of the object that a token names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5VLnative_token_to_addr(loc_id: hid_t, token: H5O_token_t, addr: *mut haddr_t) -> herr_t {
    api_call("H5VLnative_token_to_addr", |lib| {
        // SAFETY: `addr` is null or has room.
        check_object(lib, loc_id).and_then(|()| unsafe { args::put(addr, token.address(), "addr") })
    })
}

/// Chooses the connector of a file access list.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pset_vol(plist_id: hid_t, new_vol_id: hid_t, _new_vol_info: *const c_void) -> herr_t {
    api_call("H5Pset_vol", |lib| lib.get::<Native>(new_vol_id).and(check_list(lib, plist_id, Builtin::FileAccess)))
}

/// Gives the connector of a file access list, for the caller to close.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_vol_id(plist_id: hid_t, vol_id: *mut hid_t) -> herr_t {
    api_call("H5Pget_vol_id", |lib| {
        check_list(lib, plist_id, Builtin::FileAccess).and(args::not_null(vol_id, "vol_id"))?;
        // SAFETY: `vol_id` has room.
        unsafe { args::put(vol_id, hand_out(lib, true)?, "vol_id") }
    })
}

/// Gives null: the native connector has no settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_vol_info(plist_id: hid_t, vol_info: *mut *mut c_void) -> herr_t {
    api_call("H5Pget_vol_info", |lib| {
        check_list(lib, plist_id, Builtin::FileAccess)?;
        // SAFETY: `vol_info` is null or has room.
        unsafe { args::put(vol_info, std::ptr::null_mut(), "vol_info") }
    })
}

/// Gives the `H5VL_CAP_FLAG_*` bits of a file access list's connector.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pget_vol_cap_flags(plist_id: hid_t, cap_flags: *mut u64) -> herr_t {
    api_call("H5Pget_vol_cap_flags", |lib| {
        check_list(lib, plist_id, Builtin::FileAccess)?;
        // SAFETY: `cap_flags` is null or has room.
        unsafe { args::put(cap_flags, NATIVE_CAPABILITIES, "cap_flags") }
    })
}
