//! An open file, in parts that are split by who may know them, and the rights to change those parts.
//!
//! | Part | Holds | Changed by | May steer a message or an allocation |
//! |---|---|---|---|
//! | [`Replica`] | What all ranks hold alike | A [`Structural`] call | Yes |
//! | [`Local`] | What this rank has done | Any call | Once an agreement has made it [`Agreed`] |
//! | [`Caches`] | What this rank has read | Anything, at any moment | Never |
//!
//! Any call can read the replica, and a structural call can change it:
//!
//! ```no_run
//! # use h5keel_engine::file::{File, Structural};
//! fn change(call: Structural<'_>) {
//!     call.replica().dirty.insert(96);
//! }
//! ```
//!
//! Without that right, the same change does not compile:
//!
//! ```compile_fail,E0596
//! # use h5keel_engine::file::{File, Structural};
//! fn change(file: &File) {
//!     file.replica().dirty.insert(96);
//! }
//! ```
//!
//! Nor does reaching around the right:
//!
//! ```compile_fail,E0616
//! # use h5keel_engine::file::{File, Structural};
//! fn change(file: &File) {
//!     file.replica.borrow_mut().dirty.insert(96);
//! }
//! ```

mod agreed;
mod allocation;
mod attribute;
mod ballot;
mod caches;
mod collective;
mod digest;
mod editing;
mod garbage;
mod heap;
mod held;
mod holding;
mod inquiry;
mod limits;
mod local;
mod owner;
mod placeholders;
mod regions;
mod replica;
mod report;
mod report_file;
mod structural;
mod tenure;
mod turns;

pub use agreed::Agreed;
pub(crate) use allocation::Allotment;
pub use attribute::Attribute;
pub use ballot::{Ballot, MOST_DIRTY, Purpose, Subject, Vote};
pub use caches::{CACHED_OBJECTS, Caches};
pub use collective::{Alone, Arrival, Collective, all_follow_link};
pub(crate) use digest::Deed;
pub(crate) use editing::OBJECT_WEIGHT;
pub(crate) use heap::{Detacher, Fetcher, collection, heap_object, list_owned, relocate, with_blobs};
pub(crate) use holding::{forget_held, hold, may_hold, store_held, store_held_alone};
pub use local::{Attributes, Local, Unsynced};
pub use owner::{File, Setup};
pub(crate) use placeholders::{enter_places, learn_places, take_placeholders, with_places};
pub use replica::{History, Replica, Tenure, TypeUses};
pub(crate) use report::{Reporter, Sequel};
pub use structural::Structural;
pub(crate) use tenure::{Takeover, check_superblock, check_tenure, claim, claim_if_free, keep_others_out};
pub(crate) use turns::{check_turns_reach, in_turn};
