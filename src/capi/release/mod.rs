//! Which release of HDF5 a call is to follow.
//!
//! One process can hold callers of several: a program built with our headers may link a netCDF that was built for 1.10.
//! Each gets the enumerations, structures and error codes of its own release. What all of them share, such as the
//! defaults of a property list, follows the program's.

mod census;
mod series;
mod stock;

use std::sync::{Arc, OnceLock};

use self::census::{Build, Census};
pub use self::series::{Release, Version};
pub use self::stock::{stock_plugin_directory, stock_version};

/// The release that the code which made this call was built for.
pub fn release() -> Release {
    caller().release
}

/// What `H5get_libversion` reports. h5py warns unless it is exactly the version that it was built with.
pub fn version() -> Version {
    caller().version()
}

/// Whether the code which made this call has `_Float16` among its native types.
pub fn has_half() -> bool {
    caller().has_half()
}

/// The release of the program, or else of the first of its libraries that uses HDF5. It never changes.
pub fn program_release() -> Release {
    program().release
}

pub fn program_version() -> Version {
    program().version()
}

/// Code that was linked with no HDF5, such as an interpreter that calls it by name, is taken for the program's.
fn caller() -> Arc<Build> {
    Census::current().caller(program()).unwrap_or_else(|| program().clone())
}

fn program() -> &'static Arc<Build> {
    static PROGRAM: OnceLock<Arc<Build>> = OnceLock::new();
    PROGRAM.get_or_init(|| Census::current().first())
}
