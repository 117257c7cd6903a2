//! Access to the bytes of files. A [`Volume`] opens files, and a [`Storage`] is one open file.
//! Nothing here knows of HDF5 or of ranks.

mod aliasing;
mod cache;
mod guarantees;
mod identity;
mod layout;
mod locks;
mod lustre;
mod members;
mod memory;
mod mount;
mod posix;
mod posix_file;
mod pulse;
mod ring;
mod seams;
mod storage;
mod threads;
mod volume;
mod worker;

pub use aliasing::SKEW;
pub use cache::repeat;
pub use guarantees::{Bypass, Clients, FileSystem, Guarantees, Length, Locks, Size};
pub use identity::{Identity, Likeness, Loan};
pub use layout::{Layout, Stripes, Wish};
pub use locks::SPARE_LOCKS;
pub use members::{Members, OpenMember};
pub use memory::{Memory, read_padded};
pub use mount::{Mount, has_driver_prefix};
pub use posix::{OneMount, Posix, forget_names_beside, is_being_closed, open_or_create};
pub use seams::Seams;
pub use storage::{Caching, Gaps, MAX_FILE_LEN, Stopped, Storage, Threads, Turn, WriterLock};
pub use threads::without_signals;
pub use volume::{Lock, Mode, Opening, Volume};
pub use worker::{Ticket, Worker};
