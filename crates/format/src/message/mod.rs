//! Object header messages (specification, IV.A.2).
//!
//! Every version is decoded. What is encoded is the oldest compact form, which HDF5 1.8 introduced.
//! A decoder ignores trailing bytes, since version 1 headers pad their messages. The dataspace message
//! is [`Extent`](super::Extent), and the datatype message belongs to [`crate::datatype`].

mod attribute;
mod charset;
mod envelope;
mod external;
mod file;
mod fill;
pub mod flag;
mod group;
pub mod kind;
mod layout;
mod link;
mod note;
mod shared;

pub use attribute::Attribute;
pub use charset::Charset;
pub use envelope::{MAX_MESSAGE_LEN, Message};
pub use external::ExternalFile;
pub use file::{BtreeK, FileSpaceInfo};
pub use fill::{AllocationTime, Fill, FillTime, FillValue};
pub use group::{AttributeInfo, GroupInfo, Info, LinkInfo, Order, PhaseChange};
pub use layout::{ChunkIndex, Chunked, LARGEST_CHUNK, Layout};
pub use link::{Link, Target};
pub use note::{decode_comment, decode_old_time, decode_time, encode_comment, encode_time};
pub use shared::{MaybeShared, Shared, SharedIndex, SharedTable};

pub use crate::pipeline::{Filter, Pipeline, decode_pipeline, encode_pipeline};
