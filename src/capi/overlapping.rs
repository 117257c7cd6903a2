//! The `_async` forms of the calls that can return while the thread still writes. What they leave to it enters their
//! event set. With `H5ES_NONE` they are the plain calls.

use h5keel_engine::start_background;

use super::event_set::{EventSet, H5ES_NONE, Origin};
use super::files::Background;
use super::objects::containing_file;
use super::types::*;
use super::{ApiError, Library, Result, api_call, args, h5d, h5f};

/// A file of one rank need not have been opened by an `_async` call, since it has nobody to agree with.
fn prepare(lib: &Library, datasets: &[hid_t]) {
    let files = datasets.iter().filter_map(|id| containing_file(lib, *id).ok());
    for file in files.filter(|file| file.model().ranks() == 1) {
        // If it cannot be written in the background, the call finishes at once.
        let _ = start_background(file.model(), &lib.state::<Background>().writer);
    }
}

/// Runs the `plain` call. It is nested, so its failure is on the stack, and is reported as this call's.
fn run<T: Copy + Into<i64>>(lib: &Library, es_id: hid_t, origin: Origin, plain: impl FnOnce() -> T) -> Result<T> {
    let set = lib.get::<EventSet>(es_id)?;
    let (value, receipts) = lib.state::<Background>().writer.ask(plain);
    if value.into() < 0 {
        return Err(ApiError::OnStack);
    }
    set.insert(origin, receipts).map(|()| value)
}

/// Defines exports that take the caller's place in its source, the plain call's arguments, and an event set.
macro_rules! overlapping {
    ($($name:ident = $($plain:ident)::+($($argument:ident: $type:ty),*) -> $result:ty $(, writing $datasets:expr)?;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        pub unsafe extern "C" fn $name(
            app_file: *const c_char,
            app_func: *const c_char,
            app_line: c_uint,
            $($argument: $type,)*
            es_id: hid_t,
        ) -> $result {
            // SAFETY: the same contract.
            let plain = || unsafe { $($plain)::+($($argument),*) };
            if es_id == H5ES_NONE {
                return plain();
            }
            api_call(stringify!($name), |lib| {
                // SAFETY: the caller's contract.
                $(prepare(lib, unsafe { $datasets });)?
                // SAFETY: both are null or strings.
                let origin = unsafe { Origin::new(stringify!($name), app_file, app_func, app_line) };
                run(lib, es_id, origin, plain)
            })
        }
    )*};
}

overlapping! {
    H5Dclose_async = h5d::H5Dclose(dset_id: hid_t) -> herr_t;
    H5Dwrite_async = h5d::transfer::H5Dwrite(
        dataset: hid_t, memory_type: hid_t, memory_space: hid_t, file_space: hid_t, dxpl_id: hid_t, buf: *const c_void
    ) -> herr_t, writing std::slice::from_ref(&dataset);
    H5Dwrite_multi_async = h5d::transfer::H5Dwrite_multi(
        count: size_t, dset_id: *mut hid_t, mem_type_id: *mut hid_t, mem_space_id: *mut hid_t,
        file_space_id: *mut hid_t, dxpl_id: hid_t, buf: *mut *const c_void
    ) -> herr_t, writing args::array(dset_id, count, "dset_id").unwrap_or_default();
    H5Fclose_async = h5f::H5Fclose(file_id: hid_t) -> herr_t;
    H5Fcreate_async = h5f::H5Fcreate(filename: *const c_char, flags: c_uint, fcpl_id: hid_t, fapl_id: hid_t) -> hid_t;
    H5Fopen_async = h5f::H5Fopen(filename: *const c_char, flags: c_uint, fapl_id: hid_t) -> hid_t;
}
