//! Writing in the background. `docs/design.md` says how the ranks keep their order without a message.

mod backlog;
mod deed;
mod register;
mod roster;
mod shared;
mod writer;

pub(crate) use backlog::{Backlog, Batch};
pub(crate) use deed::{Deed, SharedStorage};
pub(crate) use register::Register;
pub(crate) use roster::{FIRST_PLACEHOLDER, Roster};
pub(crate) use writer::Epilogue;
pub use writer::{Closing, Receipt, Writer};
