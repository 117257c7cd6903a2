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
use crate::transfer::{Cell, Flow, Incoming, Key, Loan, Outgoing, Supply};

/// Runs of unfiltered data of this many bytes are worth a call each.
const LONG_RUN: u64 = 4 << 10;

/// Larger transfers go through the cache only if they touch twice the bytes that they move.
const SMALL: u64 = 1 << 20;

/// Larger reads do so only if they touch more than they move.
const SMALL_READ: u64 = 64 << 10;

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
        let touched = geometry.bytes(cells.min(summary.runs + summary.elements / unit + 1).saturating_mul(unit));
        let bytes = geometry.bytes(summary.elements);
        let is_small = bytes < if flow == Flow::Write || loan.has_writes() { SMALL } else { SMALL_READ };
        let is_worthwhile = match is_plain {
            // A dataset that is used once gains nothing.
            true => !loan.is_new && bytes <= SMALL && bytes / summary.runs.max(1) < LONG_RUN,
            false if flow == Flow::Read && loan.is_new && !loan.is_sized && touched > loan.capacity => false,
            false => is_small || bytes <= touched / 2,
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
            self.with_cell(key, (Flow::Read, true), |cell| incoming.extract(positions, cell.window.bytes()))?;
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
        let mut passing = None;
        let cell = match self.loan.get(&key) {
            Some(cell) => cell,
            None => {
                let has_room = self.may_store || !self.loan.has_writes();
                let cell = self.new_cell(&key, has_room)?;
                if has_room || flow == Flow::Write { self.loan.insert(key.clone(), cell) } else { passing.insert(cell) }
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

    fn new_cell(&mut self, key: &Key, may_evict: bool) -> Result<Cell> {
        let geometry = self.target.description.geometry();
        let elements = self.unit.min(geometry.chunk - key.1);
        let mut evicted = if may_evict { self.loan.evict_for(geometry.bytes(elements)) } else { Vec::new() };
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
