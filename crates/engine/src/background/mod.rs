//! Writing in the background. `docs/design.md` says how the ranks keep their order without a message.

mod backlog;
mod deed;
mod roster;
mod writer;

pub(crate) use backlog::Backlog;
pub(crate) use deed::{Deed, SharedStorage};
pub(crate) use roster::Roster;
pub(crate) use writer::Epilogue;
pub use writer::{Closing, Receipt, Writer};
