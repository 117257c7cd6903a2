//! A file in memory that shows each operation to a hook first, which can record it or make it fail.

use std::io;
use std::path::Path;
use std::rc::Rc;

use h5keel_io::{Caching, Memory, Opening, Storage, Volume};

use crate::one_thread::OneThread;

#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    Open,
    Read,
    Write(u64, &'a [u8]),
    Size,
    Resize(u64),
    Sync,
    Close,
    /// Anything that is done to a file beside it.
    Beside,
}

#[derive(Clone)]
pub struct Watched {
    pub memory: Memory,
    pub hook: Rc<dyn Fn(Operation<'_>) -> io::Result<()>>,
}

impl Volume for Watched {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        (self.hook)(Operation::Open)?;
        self.memory.open(path, opening)?;
        Ok(OneThread::boxed(self.clone()))
    }

    fn open_beside(&self, path: &Path, _: Caching) -> io::Result<Box<dyn Storage>> {
        (self.hook)(Operation::Beside)?;
        let memory = self.memory.beside(path);
        let hook = self.hook.clone();
        let hook = Rc::new(move |operation: Operation<'_>| match operation {
            Operation::Close => hook(operation),
            _ => hook(Operation::Beside),
        });
        Ok(OneThread::boxed(Self { memory, hook }))
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        self.memory.remove_beside(path)
    }
}

impl Storage for OneThread<Watched> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        (self.hook)(Operation::Read).inspect_err(|_| buffer.fill(0xee))?;
        self.memory.read_at(offset, buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        (self.hook)(Operation::Write(offset, bytes))?;
        self.memory.write_at(offset, bytes)
    }

    fn size(&self) -> io::Result<u64> {
        (self.hook)(Operation::Size)?;
        self.memory.size()
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        (self.hook)(Operation::Resize(size))?;
        self.memory.set_size(size)
    }

    fn sync(&self) -> io::Result<()> {
        (self.hook)(Operation::Sync)
    }

    fn collect_errors(&self) -> io::Result<()> {
        (self.hook)(Operation::Close)
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        (self.hook)(Operation::Close)
    }
}
