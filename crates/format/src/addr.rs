//! Addresses in a file.

/// An offset from the file's base address.
pub type Addr = u64;

/// The undefined address, whatever the file's address width.
pub const UNDEFINED: Addr = u64::MAX;

/// A write inside one page of this size is never torn by a kill.
pub const PAGE: u64 = 4096;
