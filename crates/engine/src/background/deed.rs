//! The calls that the thread makes to a file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use h5keel_common::report::Meter;
use h5keel_io::Storage;

use crate::causes::Attempt;
use crate::error::{Error, Result};
use crate::retry::{PAUSES, may_pass, retry};

/// Whoever holds it last can close it.
pub type SharedStorage = Arc<Box<dyn Storage>>;

#[derive(Clone, Copy)]
pub enum Deed {
    /// With the pauses before each new try.
    Write {
        offset: u64,
        len: u64,
        pauses: &'static [u64],
    },
    Reserve {
        offset: u64,
        len: u64,
    },
    Resize(u64),
    /// A resize that never shrinks the file.
    Extend(u64),
    Sync,
    CollectErrors,
}

impl Deed {
    /// The bytes that a later call must not touch before this is done. A change of length has them all.
    pub fn touches(self) -> Range<u64> {
        match self {
            Self::Write { offset, len, .. } => offset..offset + len,
            Self::Resize(_) | Self::Extend(_) => 0..u64::MAX,
            Self::Reserve { .. } | Self::Sync | Self::CollectErrors => 0..0,
        }
    }

    /// Other nodes see a write once this returns. It adds to the count of `retries`.
    pub fn run(self, storage: &dyn Storage, bytes: &[u8], path: &Path, retries: &AtomicU64) -> Result<()> {
        let (operation, offset, pauses) = match self {
            Self::Write { offset, pauses, .. } => (Attempt::Write, offset, pauses),
            Self::Reserve { offset, .. } => (Attempt::Write, offset, &[][..]),
            Self::Resize(size) | Self::Extend(size) => (Attempt::Resize, size, &PAUSES[..]),
            Self::Sync => (Attempt::Sync, 0, &[][..]),
            Self::CollectErrors => (Attempt::Close, 0, &[][..]),
        };
        let mut tries = 0;
        let outcome = retry(&Meter::default(), pauses, may_pass, || {
            tries += 1;
            match self {
                Self::Write { .. } => storage.write_at(offset, bytes),
                Self::Reserve { len, .. } => {
                    storage.reserve(offset, len);
                    Ok(())
                }
                Self::Extend(size) if storage.size()? >= size => Ok(()),
                Self::Resize(size) | Self::Extend(size) => storage.set_size(size),
                Self::Sync => storage.sync(),
                Self::CollectErrors => storage.collect_errors(),
            }
        });
        retries.fetch_add(tries - 1, Ordering::Relaxed);
        outcome.map_err(|cause| Error::Io { operation, offset, path: path.display().to_string(), cause })
    }
}
