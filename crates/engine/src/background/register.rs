//! Where the threads put the chunks that they filter.
//!
//! Nobody knows the size of such a chunk when its write returns, so all ranks know it by a *placeholder*: an address
//! that no file has. While there are any, the end of the file is kept here. A thread moves it to take room, writes its
//! chunks, and enters their places under their placeholders. The ranks of a parallel file keep all this in the roster.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use h5keel_format::Addr;
use h5keel_format::chunks::Entry;
use h5keel_io::read_padded;

use super::roster::FIRST_PLACEHOLDER;
use super::shared::Shared;
use crate::error::Result;

/// The end comes first. An entry is an address in 8 bytes, a size in 4 and a mask in 4.
const END_LEN: usize = 8;
const ENTRY_LEN: usize = 16;

pub struct Register {
    shared: Arc<Shared>,
    /// The bytes, if the file has no roster.
    memory: Mutex<Vec<u8>>,
    /// A rank shares its record locks with its thread, so those do not keep the two apart.
    turn: Mutex<()>,
    used: AtomicU64,
}

impl Register {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, memory: Mutex::default(), turn: Mutex::default(), used: FIRST_PLACEHOLDER.into() }
    }

    /// On rank 0, while there is no placeholder. Clears the entries that were last used.
    pub fn begin(&self, end: Addr) -> Result<()> {
        let mut bytes = end.to_le_bytes().to_vec();
        bytes.resize(offset_of(self.used.load(Ordering::Relaxed)), 0);
        self.write(0, &bytes).inspect(|()| self.note_used(FIRST_PLACEHOLDER))
    }

    /// On rank 0: the placeholders up to `until` have been given out.
    pub fn note_used(&self, until: Addr) {
        self.used.store(until, Ordering::Relaxed);
    }

    pub fn end(&self) -> Result<Addr> {
        self.move_end(|end| end)
    }

    /// Returns the end as it was. `to` is given that too, and must wait for nobody.
    pub fn move_end(&self, to: impl FnOnce(Addr) -> Addr) -> Result<Addr> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let step = || {
            let mut bytes = [0; END_LEN];
            self.read(0, &mut bytes)?;
            let old = Addr::from_le_bytes(bytes);
            let new = to(old);
            if new == old { Ok(old) } else { self.write(0, &new.to_le_bytes()).map(|()| old) }
        };
        match &self.shared.roster {
            Some(roster) => roster.alone(step),
            None => step(),
        }
    }

    /// [`Register::move_end`], for a caller that cannot fail. Instead the file does, as after a failure of the thread's.
    pub fn move_end_or_fail(&self, to: impl FnOnce(Addr) -> Addr) {
        let _ = self.move_end(to).map_err(|error| self.shared.fail(0, error));
    }

    pub(super) fn enter(&self, first: Addr, entries: &[Entry]) -> Result<()> {
        let encode =
            |entry: &Entry| u128::from(entry.addr) | u128::from(entry.size) << 64 | u128::from(entry.mask) << 96;
        self.write(offset_of(first), &Vec::from_iter(entries.iter().flat_map(|entry| encode(entry).to_le_bytes())))
    }

    /// Their threads must be done with them. A placeholder whose chunk was never written has the size 0.
    pub fn entries(&self, placeholders: Range<Addr>) -> Result<Vec<Entry>> {
        let mut bytes = vec![[0; ENTRY_LEN]; (placeholders.end - placeholders.start) as usize];
        self.read(offset_of(placeholders.start), bytes.as_flattened_mut())?;
        let decode = |bits| Entry { addr: bits as u64, size: ((bits >> 64) as u32).into(), mask: (bits >> 96) as u32 };
        Ok(bytes.into_iter().map(u128::from_le_bytes).map(decode).collect())
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        if let Some(roster) = &self.shared.roster {
            return roster.read(roster.after_signatures() + offset as u64, bytes);
        }
        read_padded(&self.memory.lock().unwrap_or_else(PoisonError::into_inner), offset as u64, bytes);
        Ok(())
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        if let Some(roster) = &self.shared.roster {
            return roster.write(roster.after_signatures() + offset as u64, bytes);
        }
        let memory = &mut *self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        memory.resize(memory.len().max(offset + bytes.len()), 0);
        memory[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

fn offset_of(placeholder: Addr) -> usize {
    END_LEN + (placeholder - FIRST_PLACEHOLDER) as usize * ENTRY_LEN
}
