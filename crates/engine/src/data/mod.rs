//! Moving a dataset's raw data: by one rank alone, or by all in collective steps.
//!
//! A collective step takes only what all ranks are known to hold. Here that is a dataset from the replica, and the
//! summary from the agreement that opened the call:
//!
//! ```no_run
//! # use h5keel_engine::{data::write_together, error::Result, file::*, target::*};
//! fn step(call: &mut Collective<'_>, ballot: &Agreed<Ballot>, mine: &Checked) -> Result<()> {
//!     let mut target = AgreedTarget::load(call.structural(), 96)?;
//!     let summary = ballot.map(Ballot::summary);
//!     write_together(call, &mut target, &summary, None, Default::default())
//! }
//! ```
//!
//! A dataset that this rank has read alone does not compile there:
//!
//! ```compile_fail,E0308
//! # use h5keel_engine::{data::write_together, error::Result, file::*, target::*};
//! fn step(call: &mut Collective<'_>, ballot: &Agreed<Ballot>, mine: &Checked) -> Result<()> {
//!     let mut target = Target::private(call.file(), 96)?;
//!     let summary = ballot.map(Ballot::summary);
//!     write_together(call, &mut target, &summary, None, Default::default())
//! }
//! ```
//!
//! Nor does this rank's own selection:
//!
//! ```compile_fail,E0308
//! # use h5keel_engine::{data::write_together, error::Result, file::*, target::*};
//! fn step(call: &mut Collective<'_>, ballot: &Agreed<Ballot>, mine: &Checked) -> Result<()> {
//!     let mut target = AgreedTarget::load(call.structural(), 96)?;
//!     let summary = mine.summary.clone();
//!     write_together(call, &mut target, &summary, None, Default::default())
//! }
//! ```
//!
//! Nor can it be smuggled into an agreed value:
//!
//! ```compile_fail,E0308
//! # use h5keel_engine::{data::write_together, error::Result, file::*, target::*};
//! fn step(call: &mut Collective<'_>, ballot: &Agreed<Ballot>, mine: &Checked) -> Result<()> {
//!     let mut target = AgreedTarget::load(call.structural(), 96)?;
//!     let summary = ballot.map(|_| mine.summary.clone());
//!     write_together(call, &mut target, &summary, None, Default::default())
//! }
//! ```

mod allocate;
mod alone;
mod cached;
mod carried;
mod early;
mod edges;
mod heap;
mod joined;
mod later;
mod read;
mod replay;
mod write;
mod write_back;

pub(crate) use allocate::discard;
pub(crate) use alone::write_alone;
pub(crate) use carried::{cargo_of, write_cargo};
pub(crate) use early::{note_early_read, read_early};
pub(crate) use edges::clear_after_shrinks;
pub(crate) use heap::note_dead_elements;
pub(crate) use joined::{Skein, Strand};
pub(crate) use read::{read_alone, read_together};
pub(crate) use replay::replay;
pub(crate) use write::reserve_ahead;
pub use write::{Options, Share, write_together};
pub(crate) use write_back::{enter_batch, write_back_shelf};
