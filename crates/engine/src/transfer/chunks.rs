//! The file's side of a transfer: loads and stores windows, through the filters if there are any.

use std::ops::Range;

use h5keel_common::report::{Count, Phase};
use h5keel_format::filter::Checksums;
use h5keel_format::{Addr, Damage, FormatError, Region};
use h5keel_io::FileSystem;

use super::coverage::Coverage;
use super::filtering::decoding_shares;
use super::window::EncodedChunk;
use super::{Cell, Company, Directory, Filters, Flow, Geometry, Queue, Run, Shelf, Window, Witness, parcel};
use crate::disk::{Disk, Writes};
use crate::error::{Error, Result, resize};

/// Reading a gap of this many bytes costs less than one more call.
const SIEVE: u64 = 16 << 10;

/// Reading and writing back a gap of this many bytes costs about as much as one more call to a local disk.
pub(super) const WIDEST_GAP: u64 = 6 << 10;

/// Reading this many bytes from a local disk costs much more than a call.
const LONG_STRETCH: u64 = 128 << 10;

/// Neighbouring filtered chunks are read together, up to this many bytes.
const BATCH: u64 = 4 << 20;

/// How often a reader tries again to read a chunk that a writer keeps moving.
const FOLLOWS: usize = 100;

pub struct Chunks<'a> {
    pub disk: &'a Disk,
    pub geometry: Geometry,
    pub directory: &'a dyn Directory,
    /// The element that chunks hold until they are allocated. If it is empty, they hold zeros.
    pub fill: &'a [u8],
    pub filters: Option<Filters<'a>>,
    pub verify: Checksums,
    /// Keeps the filtered chunks of which a part was read. It has no writes.
    pub shelf: Option<&'a mut Shelf>,
    /// The chunks that the directory counts.
    pub region: &'a Region,
    /// Tells where chunks are by now, if another program may be writing the file.
    pub witness: Option<&'a dyn Witness>,
    pub scratch: Vec<u8>,
    /// For the window of a rank's own I/O.
    pub room: Vec<u8>,
}

/// The chunks that some part of a window has to store.
#[derive(Default)]
pub(super) struct Ready {
    /// The number of each, and its stored form if the program has given that.
    pub chunks: Vec<(u64, Option<EncodedChunk>)>,
    /// Why a chunk that is written in part is left out.
    pub refusal: Option<Error>,
}

impl<'a> Chunks<'a> {
    pub fn filters(&mut self) -> &mut Filters<'a> {
        self.filters.as_mut().expect("filtered data has filters")
    }

    /// As [`Filters::appetite`], for a count of elements.
    pub fn appetite(&self, flow: Flow, elements: u64) -> u64 {
        self.filters.as_ref().map_or(0, |filters| filters.appetite(flow, self.geometry.bytes(elements)))
    }

    /// The appetite for reading `elements` from `start` on, if the first chunks show that threads would gain.
    pub fn appetite_at(&self, start: u64, elements: u64) -> u64 {
        let appetite = self.appetite(Flow::Read, elements);
        let first = || self.directory.find(self.geometry.numbers(&(start..start + self.geometry.elements(appetite))));
        if appetite > 0 && first().is_ok_and(|runs| decoding_shares(&runs) > 1) { appetite } else { 0 }
    }

    /// The allocated stretches of `positions`, each with its address. For unfiltered data.
    pub fn segments(&self, positions: Range<u64>) -> Result<impl Iterator<Item = (Range<u64>, Addr)> + use<>> {
        let geometry = self.geometry;
        let runs = self.directory.find(geometry.numbers(&positions))?;
        Ok(runs.into_iter().map(move |run| run.part_of(&positions, geometry)))
    }

    /// The offset in the file of an element, or 0 if it has none.
    pub fn offset_of(&self, position: u64) -> Result<u64> {
        Ok(self.segments(position..position + 1)?.next().map_or(0, |(_, addr)| addr.saturating_add(self.disk.base)))
    }

    /// Says that all of `positions` is about to be written.
    pub fn reserve(&self, positions: Range<u64>) -> Result<()> {
        if self.geometry.bytes(positions.end - positions.start) >= Disk::WORTH_RESERVING {
            self.segments(positions)?
                .for_each(|(part, addr)| self.disk.reserve(addr, self.geometry.bytes(part.end - part.start)));
        }
        Ok(())
    }

    /// Gives `bytes` the contents from `position` on.
    pub fn read(&mut self, position: u64, bytes: &mut [u8]) -> Result<()> {
        self.load_where(position, bytes, None)
    }

    /// Gives the marked elements of a window their contents.
    pub fn load(&mut self, window: &mut Window) -> Result<()> {
        let start = window.range.start;
        let (bytes, coverage) = window.parts();
        self.load_where(start, bytes, Some(coverage))
    }

    /// For a rank whose peers wait: gives a window its contents from the first mark to the last, in as few reads as can be,
    /// if its gaps may be rewritten. Returns the company in which it is to be stored.
    pub(super) fn load_between(&mut self, window: &mut Window) -> Result<Company> {
        let (start, size) = (window.range.start, self.geometry.element);
        let (bytes, coverage) = window.parts();
        let len = (bytes.len() / size) as u64;
        let rewritable = self.disk.rewritable_from()?;
        let mut rest = Unlent::new(bytes, size);
        let mut company = Company::Waiting;
        self.disk.read_many(|reads| {
            for (part, addr) in self.segments(start..start + len)? {
                let part = shift(part, start);
                let Some(marked) = coverage.clusters(len, part.clone()).next() else { continue };
                let addr = addr.saturating_add(self.geometry.bytes(marked.start - part.start));
                if addr < rewritable {
                    company = Company::Peers;
                    break;
                }
                reads.add(addr, rest.take(marked))?;
            }
            Ok(())
        })?;
        Ok(company)
    }

    /// Gives the unmarked elements of a window their contents. For filtered data it must be whole chunks.
    pub fn complete(&mut self, window: &mut Window) -> Result<()> {
        let (start, all) = (window.range.start, 0..window.range.end - window.range.start);
        let (bytes, coverage) = window.parts();
        if !coverage.any(all.clone()) {
            return self.read(start, bytes);
        }
        if !coverage.all(all.clone()) {
            let mut old = Vec::new();
            resize(&mut old, bytes.len() as u64)?;
            self.read(start, &mut old)?;
            close_gaps(bytes, coverage, all, &old, self.geometry.element);
        }
        Ok(())
    }

    /// Adds unfiltered elements to the `writes`. Those in chunks that are not allocated are passed over.
    pub fn write<'b>(&self, writes: &mut Writes<'b>, position: u64, bytes: &'b [u8]) -> Result<()> {
        let size = self.geometry.element;
        self.segments(position..position + (bytes.len() / size) as u64)?
            .try_for_each(|(part, addr)| writes.add(addr, &bytes[byte_range(shift(part, position), size)]))
    }

    /// Writes the marked elements of an unfiltered window, and fences. Its gaps may be rewritten only by a rank that has no
    /// `company` in it, and only where no other program can be filling them and a read of them cannot be stale.
    pub fn store(&mut self, window: &mut Window, company: Company) -> Result<()> {
        let disk = self.disk;
        let written = disk.write_many(|writes| self.store_clusters(writes, window, company));
        written.and(disk.fence())
    }

    fn store_clusters<'b>(&mut self, writes: &mut Writes<'b>, window: &'b mut Window, company: Company) -> Result<()> {
        // Gaps may be rewritten from this address on. Asking the storage costs system calls, so it waits for the first gap.
        let mut rewritable = (company == Company::Peers).then_some(Addr::MAX);
        let range = window.range.clone();
        let size = self.geometry.element;
        let (bytes, coverage) = window.parts();
        let mut rest = Unlent::new(bytes, size);
        let widest = self.geometry.elements(if company == Company::Waiting { WIDEST_GAP } else { SIEVE });
        for (part, addr) in self.segments(range.clone())? {
            let part = shift(part, range.start);
            let addr_of = |at: u64| addr.saturating_add(self.geometry.bytes(at - part.start));
            for cluster in coverage.clusters(widest, part.clone()) {
                let has_gaps = company != Company::Waiting && !coverage.all(cluster.clone());
                let has_few_gaps = has_gaps && self.has_few_gaps(coverage, cluster.clone());
                if has_gaps && !has_few_gaps && rewritable.is_none() {
                    writes.flush()?;
                    rewritable = Some(self.disk.rewritable_from()?);
                }
                if has_few_gaps || has_gaps && rewritable.is_some_and(|from| addr_of(cluster.start) < from) {
                    for stretch in coverage.marked(cluster) {
                        writes.add(addr_of(stretch.start), rest.take(stretch))?;
                    }
                    continue;
                }
                let elements = rest.take(cluster.clone());
                if has_gaps {
                    writes.flush()?;
                    let room = elements.len().max(self.scratch.len());
                    resize(&mut self.scratch, room as u64)?;
                    let old = &mut self.scratch[..elements.len()];
                    self.disk.read(addr_of(cluster.start), old)?;
                    close_gaps(elements, coverage, cluster.clone(), old, size);
                }
                writes.add(addr_of(cluster.start), elements)?;
            }
        }
        Ok(())
    }

    /// Whether a call for each stretch of a `cluster` costs no more than reading all of it, and writing it back.
    fn has_few_gaps(&self, coverage: &Coverage, cluster: Range<u64>) -> bool {
        let is_local = self.disk.file_system() == FileSystem::Local;
        let more = if is_local { self.geometry.bytes(cluster.end - cluster.start) / LONG_STRETCH } else { 0 };
        coverage.marked(cluster).nth(2 + more as usize).is_none()
    }

    /// Turns the window's stored chunks into elements where later writes change a part of them.
    pub fn open_overwritten(&mut self, window: &mut Window) -> Result<()> {
        for (start, stored) in std::mem::take(&mut window.stored) {
            if !window.has_later(start..start + self.geometry.chunk, stored.time) {
                window.stored.insert(start, stored);
                continue;
            }
            let count = self.geometry.chunk;
            let (len, verify) = (self.geometry.bytes(count), self.verify);
            let codec = &mut self.filters().codec;
            let decode = |elements: &mut [u8]| Ok(codec.decode(&stored.bytes, stored.mask, elements, verify)?);
            parcel::deposit(&parcel::of_elements((start, stored.time), count, len, decode)?, window)?;
        }
        Ok(())
    }

    /// Makes each chunk of the window that has a mark whole. Returns them in parts of `part` elements.
    pub(super) fn make_whole(&mut self, window: &mut Window, part: u64, existing_only: bool) -> Result<Vec<Ready>> {
        let range = window.range.clone();
        let geometry = self.geometry;
        let within = |number| shift(geometry.positions(number..number + 1), range.start);
        let mut old = Vec::new();
        let mut stored = std::mem::take(&mut window.stored);
        let mut parts = Vec::new();
        parts.resize_with((range.end - range.start).div_ceil(part) as usize, Ready::default);
        let (bytes, coverage) = window.parts();
        for number in geometry.numbers(&range) {
            let chunk = within(number);
            let ready = &mut parts[(chunk.start / part) as usize];
            if let Some(stored) = stored.remove(&(number * geometry.chunk)) {
                ready.chunks.push((number, Some(stored)));
                continue;
            }
            if !coverage.any(chunk.clone()) || existing_only && self.directory.find(number..number + 1)?.is_empty() {
                continue;
            }
            if !coverage.all(chunk.clone()) {
                resize(&mut old, geometry.bytes(geometry.chunk))?;
                match self.read(number * geometry.chunk, &mut old) {
                    Err(error @ Error::Chunk { .. }) => {
                        ready.refusal.get_or_insert(error);
                        continue;
                    }
                    outcome => outcome?,
                }
                let elements = &mut bytes[byte_range(chunk.clone(), geometry.element)];
                close_gaps(elements, coverage, chunk, &old, geometry.element);
            }
            ready.chunks.push((number, None));
        }
        Ok(parts)
    }

    /// [`Chunks::make_whole`], and then has threads filter the chunks if that gains.
    pub(super) fn prepare<'w>(
        &mut self,
        window: &'w mut Window,
        part: u64,
        existing_only: bool,
    ) -> Result<Vec<(Ready, Queue<'w>)>> {
        let _span = self.disk.meter.phase(Phase::Filter);
        let parts = self.make_whole(window, part, existing_only)?;
        let (geometry, start) = (self.geometry, window.range.start);
        let within = |number| shift(geometry.positions(number..number + 1), start);
        let window = &*window;
        let queue = |ready: &Ready| {
            let unfiltered = ready.chunks.iter().filter(|(_, stored)| stored.is_none());
            unfiltered.map(|(number, _)| window.elements(within(*number))).collect()
        };
        let mut queues: Vec<_> = parts.iter().map(queue).collect();
        self.filters().work_ahead(&mut queues)?;
        Ok(parts.into_iter().zip(queues).collect())
    }

    /// Filters one part of a window onto `packed`. The runs' addresses count from its start.
    /// A chunk that a filter refuses is left out, so that the others are not lost with it. One refusal is returned.
    pub(super) fn encode(
        &mut self,
        (Ready { chunks, mut refusal }, mut queue): (Ready, Queue<'_>),
        packed: &mut Vec<u8>,
        runs: &mut Vec<Run>,
    ) -> Option<Error> {
        let _span = self.disk.meter.phase(Phase::Filter);
        for (number, stored) in chunks {
            let addr = packed.len() as u64;
            let encoded = match stored {
                Some(stored) => {
                    packed.extend_from_slice(&stored.bytes);
                    Ok(stored.mask)
                }
                None => self.encode_next(&mut queue, packed),
            };
            match encoded {
                Ok(mask) => runs.push(Run { first: number, count: 1, addr, size: packed.len() as u64 - addr, mask }),
                Err(error) => {
                    packed.truncate(addr as usize);
                    refusal.get_or_insert(error);
                }
            }
        }
        refusal
    }

    /// Filters the `queue`'s next chunk onto `packed`, and returns its filter mask.
    pub fn encode_next(&mut self, queue: &mut Queue<'_>, packed: &mut Vec<u8>) -> Result<u32> {
        let start = packed.len();
        let mask = self.filters().encode_next(queue, packed)?;
        let size = (packed.len() - start) as u64;
        if size > u32::MAX.into() {
            return Err(Error::Limit {
                what: "the size of a filtered chunk",
                value: size.into(),
                limit: u32::MAX.into(),
            });
        }
        self.disk.meter.filtered(self.geometry.bytes(self.geometry.chunk), size);
        Ok(mask)
    }

    fn load_where(&mut self, start: u64, bytes: &mut [u8], wanted: Option<&Coverage>) -> Result<()> {
        let geometry = self.geometry;
        let size = self.geometry.element;
        let range = start..start + (bytes.len() / size) as u64;
        let runs = self.directory.find(geometry.numbers(&range))?;
        let mut rest = Unlent::new(bytes, size);
        self.disk.read_many(|reads| {
            let mut done = 0;
            for run in &runs {
                let part = shift(overlap(&geometry.positions(run.first..run.end()), &range), start);
                spread(self.fill, rest.take(done..part.start));
                done = part.end;
                if geometry.filtered {
                    continue;
                }
                let mut read = |cluster: Range<u64>| {
                    let addr =
                        run.addr.saturating_add(geometry.bytes(start + cluster.start - run.first * geometry.chunk));
                    reads.add(addr, rest.take(cluster))
                };
                match wanted {
                    Some(coverage) => coverage.clusters(geometry.elements(SIEVE), part).try_for_each(read)?,
                    None => read(part)?,
                }
            }
            spread(self.fill, rest.take(done..range.end - start));
            Ok(())
        })?;
        if geometry.filtered { self.decode_where(&runs, range, bytes, wanted) } else { Ok(()) }
    }

    fn decode_where(
        &mut self,
        runs: &[Run],
        range: Range<u64>,
        bytes: &mut [u8],
        wanted: Option<&Coverage>,
    ) -> Result<()> {
        let geometry = self.geometry;
        let size = self.geometry.element;
        let mut batch = Vec::<Run>::new();
        let mut stored = 0;
        // Threads take chunks together that do not lie end to end.
        let appetite = self.appetite(Flow::Read, range.end - range.start);
        for chunk in runs.iter().flat_map(|run| run.singly()) {
            let whole = geometry.positions(chunk.first..chunk.end());
            let part = overlap(&whole, &range);
            let local = shift(part.clone(), range.start);
            if wanted.is_some_and(|coverage| !coverage.any(local.clone())) {
                continue;
            }
            // Small chunks cost more to look up in the cache than to decode again.
            let in_use =
                wanted.is_some_and(|coverage| !coverage.all(local.clone())) && geometry.bytes(geometry.chunk) >= 4096;
            if part != whole || in_use {
                let copied = self.through_cache(&chunk, shift(part, whole.start), &mut bytes[byte_range(local, size)]);
                // The error is that of the first bad chunk, however they are batched.
                copied.or_else(|error| self.decode_batch(&batch, range.start, bytes).and(Err(error)))?;
                continue;
            }
            if batch.last().is_some_and(|last| appetite == 0 && !adjoin(last, &chunk)) || stored >= BATCH.max(appetite)
            {
                self.decode_batch(&batch, range.start, bytes)?;
                batch.clear();
                stored = 0;
            }
            stored = chunk.size.saturating_add(stored);
            batch.push(chunk);
        }
        self.decode_batch(&batch, range.start, bytes)
    }

    fn through_cache(&mut self, chunk: &Run, part: Range<u64>, bytes: &mut [u8]) -> Result<()> {
        let key = (self.region.coords(chunk.first), 0);
        if let Some(cell) = self.shelf.as_mut().and_then(|shelf| shelf.get(&key)).filter(|cell| cell.is_loaded) {
            bytes.copy_from_slice(cell.window.elements(part));
            return Ok(());
        }
        self.check_decodable(chunk)?;
        let geometry = self.geometry;
        let spare = self.shelf.as_mut().and_then(|shelf| shelf.evict_for(geometry.bytes(geometry.chunk)).pop());
        let mut cell = spare.map_or_else(|| Cell::new(geometry.element, geometry.chunk), |(_, cell)| Ok(cell))?;
        self.decode_batch(&[*chunk], chunk.first * geometry.chunk, cell.window.bytes_mut())?;
        bytes.copy_from_slice(cell.window.elements(part));
        cell.is_loaded = true;
        self.shelf.as_mut().map(|shelf| shelf.insert(key, cell));
        Ok(())
    }

    /// Fails for a chunk that cannot hold as much as it claims, before room is found for that.
    pub fn check_decodable(&self, chunk: &Run) -> Result<()> {
        let len = self.geometry.bytes(self.geometry.chunk);
        let check =
            self.filters.as_ref().map_or(Ok(()), |filters| filters.codec.check_decodable(chunk.size, chunk.mask, len));
        check.map_err(|cause| Error::Chunk { addr: chunk.addr, cause })
    }

    /// Decodes single chunks, given in the order of their numbers. Bytes that do not decode are read once more, in case they were stale.
    fn decode_batch(&mut self, batch: &[Run], start: u64, bytes: &mut [u8]) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let _span = self.disk.meter.phase(Phase::Filter);
        self.disk.meter.count(Count::Decoded, self.geometry.bytes(self.geometry.chunk * batch.len() as u64));
        match self.read_and_decode(batch, start, bytes) {
            Err(Error::Chunk { .. }) => {
                self.disk.meter.count(Count::Rereads, 1);
                self.read_and_decode(batch, start, bytes)
            }
            outcome => outcome,
        }
    }

    fn read_and_decode(&mut self, batch: &[Run], start: u64, bytes: &mut [u8]) -> Result<()> {
        let first = batch[0];
        let last = batch[batch.len() - 1];
        let mut filled = 0;
        for stretch in batch.chunk_by(adjoin) {
            let len = stretch.iter().fold(0, |len, chunk| chunk.size.saturating_add(len));
            filled = self.read_stored(stretch[0].addr, len, filled)?;
        }
        // A writer may have given the space of a chunk that it replaced to anything else.
        let present = self.witness.map(|witness| witness.present(first.first..last.end())).transpose()?.flatten();
        let is_there = |chunk: &&Run| {
            present.as_ref().is_none_or(|runs| super::runs_within(runs, chunk.first..chunk.end()).eq([**chunk]))
        };
        let offsets = batch.iter().scan(0, |end, chunk| Some(std::mem::replace(end, *end + chunk.size as usize)));
        self.decode_read((batch.iter().zip(offsets).filter(|(chunk, _)| is_there(chunk)), batch), start, bytes)?;
        for chunk in batch.iter().filter(|chunk| !is_there(chunk)) {
            let moved = self.follow(chunk.first)?;
            self.decode_read(([(&moved, 0)].into_iter(), &[]), start, bytes)?;
        }
        Ok(())
    }

    /// Reads a chunk that a writer has moved, until it is found to have stayed where it was read.
    fn follow(&mut self, number: u64) -> Result<Run> {
        let witness = self.witness.expect("only a witness tells of moves");
        let mut read = None;
        for _ in 0..FOLLOWS {
            let present = witness.present(number..number + 1)?.and_then(|mut runs| runs.pop()).ok_or(Error::Changed)?;
            if read.replace(present) == Some(present) {
                return Ok(present);
            }
            self.read_stored(present.addr, present.size, 0)?;
        }
        Err(Error::Changed)
    }

    /// Reads to `offset` of the scratch buffer, and returns where that ends.
    fn read_stored(&mut self, addr: Addr, len: u64, offset: usize) -> Result<usize> {
        let end = addr.saturating_add(len);
        if len > 2 * BATCH && self.disk.end_for(end)? < end || end == u64::MAX {
            return Err(FormatError::damaged("chunk", addr, Damage::PastEnd { len, end: self.disk.end()? }).into());
        }
        let filled = len.saturating_add(offset as u64);
        if filled > self.scratch.len() as u64 {
            resize(&mut self.scratch, filled)?;
        }
        self.disk.read(addr, &mut self.scratch[offset..filled as usize]).map(|()| filled as usize)
    }

    /// Decodes `chunks` of a `batch`, each of which lies at an offset of the scratch buffer.
    fn decode_read<'r>(
        &mut self,
        (chunks, batch): (impl Iterator<Item = (&'r Run, usize)>, &[Run]),
        start: u64,
        bytes: &mut [u8],
    ) -> Result<()> {
        let mut rest = Unlent::new(bytes, self.geometry.element);
        let chunks = chunks.map(|(chunk, offset)| {
            let raw = rest.take(shift(self.geometry.positions(chunk.first..chunk.end()), start));
            (*chunk, &self.scratch[offset..][..chunk.size as usize], raw)
        });
        self.filters.as_mut().expect("filtered data has filters").decode((chunks, batch), self.verify)
    }
}

/// Whether `next` lies right after `chunk` in the file.
fn adjoin(chunk: &Run, next: &Run) -> bool {
    chunk.addr_of(chunk.end()) == next.addr
}

/// Repeats one element over `bytes`. An empty one means zeros.
pub fn spread(element: &[u8], bytes: &mut [u8]) {
    if element.is_empty() || bytes.is_empty() {
        return bytes.fill(0);
    }
    bytes[..element.len()].copy_from_slice(element);
    let mut done = element.len();
    while done < bytes.len() {
        let more = done.min(bytes.len() - done);
        bytes.copy_within(..more, done);
        done += more;
    }
}

/// The part of a buffer that has not been handed out yet. It lets many ranges of the buffer be borrowed at once.
struct Unlent<'a> {
    bytes: &'a mut [u8],
    /// The element of the whole buffer at which `bytes` begin.
    start: u64,
    element: usize,
}

impl<'a> Unlent<'a> {
    fn new(bytes: &'a mut [u8], element: usize) -> Self {
        Self { bytes, start: 0, element }
    }

    /// The bytes of these `elements`, which must come after all that have been taken.
    fn take(&mut self, elements: Range<u64>) -> &'a mut [u8] {
        let wanted = byte_range(shift(elements.clone(), self.start), self.element);
        let (taken, rest) = std::mem::take(&mut self.bytes).split_at_mut(wanted.end);
        self.bytes = rest;
        self.start = elements.end;
        &mut taken[wanted.start..]
    }
}

/// Gives the unmarked elements of `range` their old contents. Both `bytes` and `old` hold just that range.
fn close_gaps(bytes: &mut [u8], coverage: &Coverage, range: Range<u64>, old: &[u8], size: usize) {
    for gap in coverage.gaps(range.clone()) {
        let gap = byte_range(shift(gap, range.start), size);
        bytes[gap.clone()].copy_from_slice(&old[gap]);
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

fn shift(range: Range<u64>, origin: u64) -> Range<u64> {
    range.start - origin..range.end - origin
}

fn byte_range(elements: Range<u64>, size: usize) -> Range<usize> {
    elements.start as usize * size..elements.end as usize * size
}
