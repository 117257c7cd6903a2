//! The settings in the environment.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

/// The variables that the engine heeds.
pub fn variables() -> Vec<(String, String)> {
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // `vars_os` would copy every one of a job's hundreds of variables, at each open.
    // SAFETY: the list is null or ends with a null pointer. As with `getenv`, no thread may change it meanwhile.
    let entries = (0..).map_while(|index| unsafe {
        let entry = (!environ.is_null()).then(|| *environ.add(index)).filter(|entry| !entry.is_null())?;
        Some(entry.read().to_ne_bytes().eq_ignore_ascii_case(b"H").then(|| CStr::from_ptr(entry).to_bytes()))
    });
    h5keel_common::settings::among(entries.flatten().filter_map(|entry| {
        let (name, value) = entry.split_at(entry.iter().position(|byte| *byte == b'=')?);
        Some((OsStr::from_bytes(name).into(), OsStr::from_bytes(&value[1..]).into()))
    }))
}
