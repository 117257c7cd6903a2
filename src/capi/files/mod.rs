//! What the C interface adds to the engine's open files: property lists, drivers, communicators and forks.

mod background;
mod backing;
mod confined;
mod core;
mod flags;
mod fork;
mod handle;
mod keeper;
mod member_names;
mod members;
mod open;
mod page_buffer;
mod registered;
mod table;
mod variables;

pub use self::background::Background;
pub use self::backing::Backing;
pub use self::flags::{
    H5F_ACC_CREAT, H5F_ACC_EXCL, H5F_ACC_RDWR, H5F_ACC_SWMR_READ, H5F_ACC_SWMR_WRITE, H5F_ACC_TRUNC, flags_of,
    rights_of,
};
pub use self::fork::Closer;
pub use self::handle::DriverHandle;
pub use self::keeper::{FileState, KeptLocation, Location, OpenFile};
pub use self::members::Divided;
pub use self::open::{communicator, open_alone, open_file, open_or_create};
pub use self::page_buffer::check_page_buffer_of_new;
pub use self::table::Files;
pub use self::variables::variables;
