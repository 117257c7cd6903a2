//! Moves raw data between callers' buffers and the file.
//!
//! Everything is planned in *positions* (see [`h5keel_format::selection::Grid`]), so contiguous, chunked and
//! filtered data share one planner and one exchange. Only [`Chunks`] knows file addresses.

mod buffer;
mod cache;
pub mod cargo;
mod chunks;
pub mod course;
mod coverage;
pub mod direct;
pub mod exchange;
mod filtering;
pub mod later;
pub mod packed;
pub mod parcel;
pub mod plan;
mod rounds;
mod runs;
mod strided;
pub mod stripes;
mod terms;
mod window;

pub use buffer::{Buffer, Incoming, Outgoing, Supply, runs_of};
pub use cache::{Cell, ChunkCache, Key, Loan, Shelf};
pub use chunks::{Chunks, spread};
pub use filtering::{Filters, MOST_HELD, Queue};
pub use packed::TOLD_STARTS;
pub use parcel::Ship;
pub use runs::{Directory, Geometry, Run, Witness, runs_within};
pub use strided::{Bytes, BytesMut, Convert, Converter};
pub use terms::{Company, Flow};
pub use window::Window;
