//! A file in memory. Clones share the bytes, and every path leads to them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Mode, Opening, Storage, Volume};

#[derive(Clone, Default)]
pub struct Memory {
    pub bytes: Rc<RefCell<Vec<u8>>>,
    pub beside: Rc<RefCell<BTreeMap<PathBuf, Self>>>,
}

impl From<Vec<u8>> for Memory {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes: Rc::new(bytes.into()), beside: Rc::default() }
    }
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
            self.bytes.borrow_mut().clear();
        }
        Ok(Box::new(self.clone()))
    }

    fn open_beside(&self, path: &Path, _: bool) -> io::Result<Box<dyn Storage>> {
        Ok(Box::new(self.beside.borrow_mut().entry(path.to_owned()).or_default().clone()))
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        self.beside.borrow_mut().remove(path);
        Ok(())
    }
}

impl Storage for Memory {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        read_padded(&self.bytes.borrow(), offset, buffer);
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.set_size(self.size()?.max(offset.saturating_add(bytes.len() as u64)))?;
        self.bytes.borrow_mut()[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.bytes.borrow().len() as u64)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        let mut bytes = self.bytes.borrow_mut();
        let more = (size as usize).saturating_sub(bytes.len());
        bytes.try_reserve(more).map_err(|_| io::Error::from_raw_os_error(libc::ENOMEM))?;
        bytes.resize(size as usize, 0);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
