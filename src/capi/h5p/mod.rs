//! H5P: property lists.
//!
//! A list holds typed settings, not HDF5's table of named values: only properties that the program adds have names.
//! Other exports read a list with [`Library::settings`] and make one with [`Library::register_settings`].

// Two lists are equal when their callbacks have the same address, as in stock HDF5.
#![allow(unpredictable_function_pointer_comparisons)]

/// Defines exports that copy a list's settings to pointers, any of which may be null.
macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident($list:ident: $part:ty) { $($out:ident: $type:ty = $value:expr),* $(,)? })*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(plist_id: hid_t, $($out: *mut $type),*) -> herr_t {
            $crate::capi::h5p::get(stringify!($name), plist_id, |$list: &$part| {
                $(
                    let value: $type = $value;
                    // SAFETY: the pointer is null or has room.
                    unsafe { $crate::capi::args::put_optional($out, value) };
                )*
                Ok(())
            })
        }
    )*};
}

/// Defines the setter and the getter of settings that take any value.
macro_rules! stored {
    ($($(#[$doc:meta])* $set:ident, $get:ident($part:ty) { $($value:ident: $type:ty => $($field:ident).+),* $(,)? })*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub extern "C" fn $set(plist_id: hid_t, $($value: $type),*) -> herr_t {
            $crate::capi::h5p::set(stringify!($set), plist_id, |list: &mut $part| {
                $(list.$($field).+ = $value;)*
                Ok(())
            })
        }

        getters! {
            #[doc = concat!("Gives what `", stringify!($set), "` set.")]
            $get(list: $part) { $($value: $type = list.$($field).+),* }
        }
    )*};
}

mod absent_drivers;
pub(super) mod access;
mod cache;
mod class;
mod copy;
mod creation;
pub(super) mod dataset;
mod default_driver;
pub(super) mod drivers;
mod file_access;
pub(super) mod fill;
pub(super) mod filters;
mod generic;
pub(super) mod image;
pub(super) mod list;
mod mappings;
mod transfer;

pub use self::access::AccessList;
pub use self::cache::{H5AC_cache_config_t, check_config};
pub use self::class::Builtin;
pub use self::copy::ObjectCopy;
pub use self::drivers::{DriverInfo, Parallel};
pub use self::file_access::{FileAccessList, format_bounds};
pub use self::fill::owning_fill;
pub use self::image::{H5FD_file_image_callbacks_t, ImageCallbacks, Occasion};
pub use self::list::Part;
pub use self::transfer::TransferList;
use super::types::*;
use super::{ApiError, Library, Reply, Result, api_call};

/// A function of the program's, and the argument that it is to be given.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Callback<F> {
    pub function: F,
    pub data: *mut c_void,
}

/// The body of a getter.
#[track_caller]
fn get<P: Part, T: Reply>(name: &'static str, id: hid_t, read: impl FnOnce(&P) -> Result<T>) -> T::C {
    api_call(name, |lib| lib.inspect(id, read))
}

/// The body of a setter. `change` checks its arguments before it changes anything.
#[track_caller]
fn set<P: Part>(name: &'static str, id: hid_t, change: impl FnOnce(&mut P) -> Result<()>) -> herr_t {
    api_call(name, |lib: &Library| lib.edit(id, change))
}

fn require(holds: bool, name: &'static str, why: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(ApiError::bad_value(name, why)) }
}

fn require_range(holds: bool, name: &'static str, why: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(ApiError::bad_range(name, why)) }
}

/// The member of `items` that a caller's index names.
fn nth<'a, T>(items: &'a [T], index: usize, name: &'static str) -> Result<&'a T> {
    items
        .get(index)
        .ok_or_else(|| ApiError::bad_range(name, format!("it is {index}, and the list has {}", items.len())))
}
