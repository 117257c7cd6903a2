//! Walks that read the whole of a structure, hold it to the rules that a search takes on trust, and go on past damage.
//!
//! Each structure's walk lies beside its decoder. It reports to an [`Audit`], which the caller supplies.

mod bookkeeping;

pub use bookkeeping::extension;

pub use crate::auditor::{Audit, Claiming};
