//! The C interface. [`lists`] parses the files in `abi/`, and each of the other public modules writes one kind of output.

mod banner;
pub mod headers;
pub mod lists;
pub mod stubs;
pub mod table;
