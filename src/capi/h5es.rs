//! H5ES: event sets. An `_async` call has finished when it returns, and reports its own failure, so every set is
//! empty. The same holds in stock HDF5 under its native connector.

use super::types::*;
use super::{Kind, Library, Object, Result, api_call, args};

pub const H5ES_NONE: hid_t = 0;

struct EventSet;

impl Object for EventSet {
    const KIND: Kind = Kind::EVENT_SET;
}

/// Fails unless `id` is an event set or `H5ES_NONE`. An `_async` export does this, then the plain call's work.
pub fn check_event_set(lib: &Library, id: hid_t) -> Result<()> {
    if id == H5ES_NONE { Ok(()) } else { lib.get::<EventSet>(id).map(drop) }
}

/// Defines exports whose every result is zero or false for an empty set.
macro_rules! of_an_empty_set {
    ($($(#[$doc:meta])* $name:ident($($unused:ident: $input:ty),*) -> ($($out:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(es_id: hid_t, $($unused: $input,)* $($out: *mut $type),*) -> herr_t {
            api_call(stringify!($name), |lib| {
                check_event_set(lib, es_id)?;
                $(
                    // SAFETY: the pointer is null or has room.
                    unsafe { args::put_optional($out, <$type>::default()) };
                )*
                Ok(())
            })
        }
    )*};
}

of_an_empty_set! {
    /// Returns at once, with nothing in progress and nothing failed.
    H5ESwait(_timeout: u64) -> (num_in_progress: size_t, err_occurred: bool);
    /// Finds nothing to cancel.
    H5EScancel() -> (num_not_canceled: size_t, err_occurred: bool);
    /// Gives the number of operations in a set.
    H5ESget_count() -> (count: size_t);
    /// Gives the number that the next operation to enter a set would have.
    H5ESget_op_counter() -> (counter: u64);
    /// Tells whether an operation in a set has failed.
    H5ESget_err_status() -> (err_occurred: bool);
    /// Gives the number of failed operations in a set.
    H5ESget_err_count() -> (num_errs: size_t);
    /// Describes the failed operations in a set, and gives how many it described.
    H5ESget_err_info(_num_err_info: size_t, _err_info: *mut c_void) -> (err_cleared: size_t);
    /// Lists the requests in a set, and gives their number.
    H5ESget_requests(_order: c_int, _connector_ids: *mut hid_t, _requests: *mut *mut c_void, _len: size_t) -> (count: size_t);
    /// Accepts a function to run when an operation enters a set.
    H5ESregister_insert_func(_func: *const c_void, _ctx: *mut c_void) -> ();
    /// Accepts a function to run when an operation in a set finishes.
    H5ESregister_complete_func(_func: *const c_void, _ctx: *mut c_void) -> ();
}

/// Creates an event set.
#[unsafe(no_mangle)]
pub extern "C" fn H5EScreate() -> hid_t {
    api_call("H5EScreate", |lib| Ok(lib.register(EventSet)))
}

/// Frees what `H5ESget_err_info` described, which is never anything.
#[unsafe(no_mangle)]
pub extern "C" fn H5ESfree_err_info(_num_err_info: size_t, err_info: *mut c_void) -> herr_t {
    api_call("H5ESfree_err_info", |_| args::not_null(err_info, "err_info"))
}

/// Closes an event set.
#[unsafe(no_mangle)]
pub extern "C" fn H5ESclose(es_id: hid_t) -> herr_t {
    api_call("H5ESclose", |lib| if es_id == H5ES_NONE { Ok(()) } else { lib.close::<EventSet>(es_id) })
}
