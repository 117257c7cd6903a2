//! Small transfers of one rank, by way of the chunk cache.

use std::ops::Range;

use h5keel_format::filter::Checksums;
use h5keel_format::selection::{Grid, Mapping};

use super::replay::replay;
use super::write_back::{load, unit, write_back, write_back_shelf};
use crate::causes::Feature;
use crate::error::{Error, Result};
use crate::file::Alone;
use crate::properties::Driver;
use crate::target::Target;
use crate::transfer::plan::Summary;
use crate::transfer::{Cell, Flow, Incoming, Key, Loan, Outgoing, Shelf, Supply};

/// Runs of unfiltered data of this many bytes are worth a call each.
const LONG_RUN: u64 = 4 << 10;

/// Larger transfers go through the cache only if they touch twice the bytes that they move.
const SMALL: u64 = 1 << 20;

/// Larger reads do so only if they touch more than they move.
const SMALL_READ: u64 = 64 << 10;

/// On a local disk, a larger read of unfiltered data that takes one element in so many of its span reads that span
/// sooner than it fills cells.
const SPARSEST: u64 = 4;

/// Larger reads of whole filtered chunks are kept too, if they fit, and are of at most this many.
const FEW_CHUNKS: u64 = 512;

/// Small chunks in a row are loaded together, up to this many bytes.
const LOADED_TOGETHER: u64 = 256 << 10;

/// One transfer that has its dataset's shelf.
pub struct Cached<'a> {
    target: Target<'a>,
    loan: Loan<'a>,
    unit: u64,
    verify: Checksums,
    /// The rank may put writes in the file to make room. It may not inside a callback.
    may_store: bool,
}

impl<'a> Cached<'a> {
    /// `None` if the transfer is better made without the cache, which then holds no writes to the dataset.
    /// Storing those can change the `target`.
    pub fn admit(
        target: &mut Target<'a>,
        (summary, span): (&Summary, &Range<u64>),
        flow: Flow,
        (verify, may_store): (Checksums, bool),
    ) -> Result<Option<Self>> {
        let (file, description) = (target.file, &*target.description);
        let geometry = description.geometry();
        let needs_journal = target.needs_journal();
        let is_plain = !geometry.filtered && !needs_journal;
        // Other ranks, or other jobs, must see each write to a parallel file's unfiltered data.
        let is_shared = file.setup.access.driver == Driver::Mpi || !file.team.is_solo();
        let may_cache = match flow {
            _ if !description.external.is_empty() => false,
            Flow::Write => file.is_owner() && !(is_plain && is_shared),
            Flow::Read if target.lacks_contiguous_storage() => file.local.chunks.has_writes_to(target.addr),
            Flow::Read if geometry.filtered || !is_shared => true,
            Flow::Read if needs_journal => file.team.is_solo(),
            Flow::Read => !file.is_writable() && description.chunked().is_some(),
        };
        if !may_cache {
            return Ok(None);
        }
        let Some(mut loan) = file.local.chunks.lend(target.addr) else {
            let is_stale = file.local.chunks.has_writes_to(target.addr);
            return if is_stale { Err(Error::Unsupported(Feature::JournalReadFromCallback)) } else { Ok(None) };
        };
        if needs_journal || description.chunked().is_none() {
            loan.ignore_size();
        }
        let unit = unit(target);
        let cells = if unit == geometry.chunk {
            span.end.div_ceil(unit) - span.start / unit
        } else {
            (span.end - span.start) / unit + 2
        };
        let cells = cells.min(summary.runs + summary.elements / unit + 1);
        let touched = geometry.bytes(cells.saturating_mul(unit));
        let bytes = geometry.bytes(summary.elements);
        let is_small = bytes < if flow == Flow::Write || loan.has_writes() { SMALL } else { SMALL_READ };
        let is_compact = bytes >= SMALL_READ && span.end - span.start <= summary.elements.saturating_mul(SPARSEST);
        let is_worthwhile = match is_plain {
            true if flow == Flow::Read && is_compact && file.setup.site.local && !loan.has_writes() => false,
            // A dataset that is used once gains nothing.
            true => !loan.is_new && bytes <= SMALL && bytes / summary.runs.max(1) < LONG_RUN,
            false if flow == Flow::Read && loan.is_new && !loan.is_sized && touched > loan.capacity => false,
            false if is_small || bytes <= touched / 2 => true,
            false => {
                let may_recur = flow == Flow::Read && geometry.filtered && (loan.is_sized || !loan.is_new);
                may_recur && cells <= FEW_CHUNKS && touched <= loan.capacity
            }
        };
        let is_admitted = is_worthwhile && loan.make_room(touched);
        let may_store = may_store && (!loan.has_writes() || file.check_writable().is_ok());
        if is_admitted || loan.has_writes() && !may_store {
            // Variable-length data is stored only by a replay of all datasets, since they share the journal.
            let may_store = may_store && !needs_journal;
            return Ok(Some(Self { target: target.clone(), loan, unit, verify, may_store }));
        }
        if let Some(alone) = Alone::of(file).filter(|_| loan.has_writes()) {
            if needs_journal {
                drop(loan);
                replay(&alone.call())?;
            } else {
                write_back_shelf(alone, target.addr, &mut loan)?;
            }
            *target = Target::private(file, target.addr)?;
        }
        Ok(None)
    }

    pub fn write(mut self, outgoing: &mut Outgoing<'_, '_>, grid: &Grid) -> Result<()> {
        let needs_contents = outgoing.converter.written.is_some();
        let mut from = 0;
        while let Some((key, positions)) = self.next_cell(&outgoing.mapping, grid, from) {
            from = positions.end;
            self.with_cell(key, (Flow::Write, needs_contents), |cell| {
                cell.window.move_to(positions.start);
                outgoing.deposit(&mut cell.window)
            })?;
        }
        Ok(())
    }

    pub fn read(mut self, incoming: &mut Incoming<'_, '_>, grid: &Grid) -> Result<()> {
        let mut from = 0;
        while let Some((key, positions)) = self.next_cell(&incoming.mapping, grid, from) {
            from = positions.end;
            if self.loan.get(&key).is_none() {
                self.load_row(&incoming.mapping, grid, positions.start)?;
            }
            self.with_cell(key, (Flow::Read, true), |cell| incoming.extract(positions, cell.window.bytes()))?;
        }
        Ok(())
    }

    /// Loads the selected chunks that follow each other from `start` on and are not in the cache, if there are several.
    fn load_row(&mut self, mapping: &Mapping, grid: &Grid, start: u64) -> Result<()> {
        let geometry = self.target.description.geometry();
        let (chunk, len) = (geometry.chunk, geometry.bytes(geometry.chunk));
        let most = if self.unit == chunk { LOADED_TOGETHER.min(self.loan.capacity) / len } else { 0 };
        let is_wanted = |(at, cell): (u64, Option<(Key, Range<u64>)>)| {
            cell.filter(|(key, positions)| positions.start == at && !self.loan.contains(key)).map(|(key, _)| key)
        };
        let starts = (0..most).map(|number| start + number * chunk);
        let keys: Vec<_> = starts.map(|at| (at, self.next_cell(mapping, grid, at))).map_while(is_wanted).collect();
        if keys.len() < 2 {
            return Ok(());
        }
        let (target, mut bytes) = (&self.target, vec![0; keys.len() * len as usize]);
        let (medium, directory) = (target.medium(Flow::Read)?, target.directory(&grid.region));
        target.with_chunks(medium.as_ref(), (&*directory, &grid.region), self.verify, |chunks| {
            chunks.read(start, &mut bytes)
        })?;
        drop(directory);
        for (key, bytes) in keys.into_iter().zip(bytes.chunks_exact(len as usize)) {
            let mut cell = self.new_cell(&key)?;
            cell.window.bytes_mut().copy_from_slice(bytes);
            cell.is_loaded = true;
            self.loan.insert(key, cell);
        }
        Ok(())
    }

    /// The first cell from position `from` on that has a selected element, and its positions.
    fn next_cell(&self, mapping: &Mapping, grid: &Grid, from: u64) -> Option<(Key, Range<u64>)> {
        let (position, chunk) = (mapping.next(from)?, grid.chunk_elements());
        let (number, offset) = (position / chunk, position % chunk / self.unit * self.unit);
        let start = number * chunk + offset;
        Some(((grid.region.coords(number), offset), start..start + self.unit.min(chunk - offset)))
    }

    fn with_cell(
        &mut self,
        key: Key,
        (flow, needs_contents): (Flow, bool),
        job: impl FnOnce(&mut Cell) -> Result<()>,
    ) -> Result<()> {
        let cell = match self.loan.get(&key) {
            Some(cell) => cell,
            None => {
                let cell = self.new_cell(&key)?;
                self.loan.insert(key.clone(), cell)
            }
        };
        if needs_contents {
            load(&self.target, &key, cell, self.verify)?;
        }
        let is_first_write = flow == Flow::Write && !std::mem::replace(&mut cell.has_writes, true);
        cell.skips_checksums |= flow == Flow::Write && self.verify == Checksums::Skip;
        let outcome = job(cell);
        // A conversion that fails leaves elements that it has changed and not marked.
        cell.is_loaded &= outcome.is_ok() || flow == Flow::Read;
        if is_first_write {
            self.loan.written.push(key);
        }
        outcome
    }

    fn new_cell(&mut self, key: &Key) -> Result<Cell> {
        let geometry = self.target.description.geometry();
        let elements = self.unit.min(geometry.chunk - key.1);
        let evict = if self.may_store { Shelf::evict_for } else { Shelf::evict_unwritten_for };
        let mut evicted = evict(&mut self.loan, geometry.bytes(elements));
        let spare = evicted.pop_if(|(_, cell)| !cell.has_writes).map(|(_, cell)| cell);
        evicted.retain(|(_, cell)| cell.has_writes);
        if !evicted.is_empty() {
            let file = self.target.file;
            let written =
                write_back(Alone::of(file).expect("only a lone rank has writes"), self.target.addr, &mut evicted);
            self.target = Target::private(file, self.target.addr)?;
            written?;
        }
        let mut cell = spare.map_or_else(|| Cell::new(geometry.element, elements), Ok)?;
        cell.window.begin(0..elements)?;
        cell.is_loaded = false;
        Ok(cell)
    }
}
