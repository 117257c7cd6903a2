//! An object's header and its lists of links and attributes, as values. Nothing here knows of an open file.

mod description;
mod edits;
mod listing;
mod mappings;
mod object;
mod sharing;
mod table;
mod types;

pub use description::Description;
pub use edits::{Edits, Entry, Standing, UNNUMBERED};
pub use listing::{AttributeName, Change, Direction, Indexing, Key, Listing, Listings, Sort};
pub use mappings::{check_holds, decode_mappings, reach};
pub use object::{Body, Footprint, Links, Object, now};
pub use sharing::SharedMessages;
pub use table::{Place, Reuse, Table, link_message};
pub use types::Types;

pub use crate::causes::Kind;
