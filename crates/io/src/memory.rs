//! A file in memory. Clones share the bytes, and every path leads to them.

use std::collections::BTreeMap;
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::storage::{Caching, Storage, Threads};
use crate::volume::{Mode, Opening, Volume};

#[derive(Clone, Default)]
pub struct Memory(Arc<Contents>);

#[derive(Default)]
struct Contents {
    bytes: RwLock<Vec<u8>>,
    beside: Mutex<BTreeMap<PathBuf, Memory>>,
}

impl From<Vec<u8>> for Memory {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(Contents { bytes: bytes.into(), beside: Mutex::default() }))
    }
}

impl Memory {
    /// The bytes of the file. Every write waits until the value is dropped.
    pub fn bytes(&self) -> impl Deref<Target = Vec<u8>> + use<'_> {
        self.0.bytes.read_recursive()
    }

    /// Gives the file new contents, and returns the old.
    pub fn replace(&self, bytes: Vec<u8>) -> Vec<u8> {
        std::mem::replace(&mut self.0.bytes.write(), bytes)
    }

    /// Empties the file, and returns what it held.
    pub fn take(&self) -> Vec<u8> {
        self.replace(Vec::new())
    }

    /// The file of this name beside the main one. It is created if need be.
    pub fn beside(&self, path: &Path) -> Self {
        self.0.beside.lock().entry(path.to_owned()).or_default().clone()
    }

    pub fn has_files_beside(&self) -> bool {
        !self.0.beside.lock().is_empty()
    }
}

fn resize(bytes: &mut Vec<u8>, size: u64) -> io::Result<()> {
    let more = (size as usize).saturating_sub(bytes.len());
    bytes.try_reserve(more).map_err(|_| io::Error::from_raw_os_error(libc::ENOMEM))?;
    bytes.resize(size as usize, 0);
    Ok(())
}

/// Fills `buffer` from `offset` of `bytes`, and with zeros past their end.
pub fn read_padded(bytes: &[u8], offset: u64, buffer: &mut [u8]) {
    let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).unwrap_or_default();
    let (present, past) = buffer.split_at_mut(buffer.len().min(rest.len()));
    present.copy_from_slice(&rest[..present.len()]);
    past.fill(0);
}

impl Volume for Memory {
    fn open(&self, _: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        if matches!(opening.mode, Mode::Truncate | Mode::CreateNew) {
            self.0.bytes.write().clear();
        }
        Ok(Box::new(self.clone()))
    }

    fn open_beside(&self, path: &Path, _: Caching) -> io::Result<Box<dyn Storage>> {
        Ok(Box::new(self.beside(path)))
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        self.0.beside.lock().remove(path);
        Ok(())
    }
}

impl Storage for Memory {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        read_padded(&self.bytes(), offset, buffer);
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.0.bytes.write();
        let size = offset.saturating_add(bytes.len() as u64).max(file.len() as u64);
        resize(&mut file, size)?;
        file[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.bytes().len() as u64)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        resize(&mut self.0.bytes.write(), size)
    }

    fn threads(&self) -> Threads {
        Threads::Any
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
