//! A file's image with damage, and with space given out as commits do.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use h5keel_format::checksum::lookup3;
use h5keel_format::{Addr, Filters, FormatError, PAGE, Sink, Source, Widths};
use h5keel_sim::Image;

/// Changes one byte of one read, and mends the closing checksum so that the damage reaches the decoder.
pub struct Damaged<'a> {
    image: &'a Image,
    read: u64,
    seed: u64,
}

impl<'a> Damaged<'a> {
    /// How many of `trials` runs of `walk` fail. None may panic or run on.
    pub fn failures(image: &'a Image, trials: u64, walk: impl Fn(&dyn Source) -> Result<(), FormatError>) -> usize {
        let before = image.reads.get();
        walk(image).unwrap();
        let reads = image.reads.get() - before;
        let damaged = |seed| Self { image, read: image.reads.get() + 1 + seed % reads.min(8), seed };
        (0..trials).filter(|seed| walk(&damaged(*seed)).is_err()).count()
    }
}

impl Source for Damaged<'_> {
    fn widths(&self) -> Widths {
        self.image.widths()
    }

    fn end(&self) -> Addr {
        self.image.end()
    }

    fn filters(&self) -> Rc<dyn Filters> {
        self.image.filters()
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>, FormatError> {
        let mut bytes = self.image.read(addr, len)?.to_vec();
        if self.image.reads.get() == self.read
            && let Some((covered @ [_, ..], checksum)) = bytes.split_last_chunk_mut()
        {
            let mut rng = fastrand::Rng::with_seed(self.seed);
            covered[rng.usize(..covered.len().min(150))] = [0, 1, 0xff, rng.u8(..64), rng.u8(..)][rng.usize(..5)];
            *checksum = lookup3(covered).to_le_bytes();
        }
        Ok(bytes.into())
    }
}

/// Gives out space as commits do, and holds what is written until the test applies it.
#[derive(Default)]
pub struct Space {
    /// Space before this predates the open, and is never reused.
    start: Addr,
    pub end: Addr,
    /// Lays across a page edge what should lie inside one, as stock may.
    pub straddle: bool,
    /// The length of each block that is in use.
    pub live: BTreeMap<Addr, u64>,
    /// Lengths and addresses.
    free: BTreeSet<(u64, Addr)>,
    cooling: Vec<(u64, Addr)>,
    released: Vec<(u64, Addr)>,
    pub writes: Vec<(Addr, Vec<u8>)>,
    pub patches: Vec<(Addr, Vec<u8>)>,
}

impl Space {
    pub fn after(image: &Image) -> Self {
        Self { start: image.end(), end: image.end(), ..Self::default() }
    }

    /// Makes the writes of a commit, and raises the end address.
    pub fn extend(&mut self, image: &mut Image) {
        image.allocate(self.end - image.end());
        self.writes.drain(..).for_each(|(addr, bytes)| image.write(addr, &bytes));
        image.superblock.end = self.end;
        image.write(0, &image.superblock.encode().unwrap());
    }

    /// Ends a commit. What it released is spoilt at once, and reused by the commit after next.
    pub fn settle(&mut self, image: &mut Image) {
        self.free.extend(self.cooling.drain(..).filter(|(_, addr)| *addr >= self.start));
        self.cooling = std::mem::take(&mut self.released);
        self.cooling.iter().for_each(|(len, addr)| image.write(*addr, &vec![0xdb; *len as usize]));
    }

    fn grow(&mut self, len: u64) -> Addr {
        self.end += len;
        self.live.insert(self.end - len, len);
        self.end - len
    }
}

impl Sink for Space {
    fn allocate(&mut self, len: u64) -> Addr {
        let Some((room, addr)) = self.free.range((len, 0)..).next().copied() else { return self.grow(len) };
        self.free.remove(&(room, addr));
        self.free.extend((room > len).then_some((room - len, addr + len)));
        self.live.insert(addr, len);
        addr
    }

    fn allocate_in_page(&mut self, len: u64) -> Addr {
        if self.end % PAGE + len > PAGE {
            self.end = self.end.next_multiple_of(PAGE);
        }
        if self.straddle {
            self.end = (self.end + 8).next_multiple_of(PAGE) - 8;
        }
        self.grow(len)
    }

    fn write(&mut self, addr: Addr, bytes: &[u8]) {
        assert_eq!(self.live.get(&addr), Some(&(bytes.len() as u64)));
        self.writes.push((addr, bytes.to_vec()));
    }

    fn patch(&mut self, addr: Addr, bytes: &[u8]) {
        assert!(addr % PAGE + bytes.len() as u64 <= PAGE);
        self.patches.push((addr, bytes.to_vec()));
    }

    fn release(&mut self, addr: Addr, len: u64) {
        assert!(addr < self.start || self.live.remove(&addr) == Some(len), "{len} bytes at {addr} are not a block");
        self.released.push((len, addr));
    }
}
