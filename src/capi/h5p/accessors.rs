//! The bodies that most getters and setters of a property list share.

use crate::capi::lists::{Part, edit_list, inspect_list};
use crate::capi::types::*;
use crate::capi::{Library, Reply, Result, api_call};

/// Defines exports that copy a list's settings to pointers, any of which may be null.
macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident($list:ident: $part:ty) { $($out:ident: $type:ty = $value:expr),* $(,)? })*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(plist_id: hid_t, $($out: *mut $type),*) -> herr_t {
            $crate::capi::h5p::accessors::get(stringify!($name), plist_id, |$list: &$part| {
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
            $crate::capi::h5p::accessors::set(stringify!($set), plist_id, |list: &mut $part| {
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

/// The body of a getter.
#[track_caller]
pub(super) fn get<P: Part, T: Reply>(name: &'static str, id: hid_t, read: impl FnOnce(&P) -> Result<T>) -> T::C {
    api_call(name, |lib| inspect_list(lib, id, read))
}

/// The body of a setter. `change` checks its arguments before it changes anything.
#[track_caller]
pub(super) fn set<P: Part>(name: &'static str, id: hid_t, change: impl FnOnce(&mut P) -> Result<()>) -> herr_t {
    api_call(name, |lib: &Library| edit_list(lib, id, change))
}
