//! One dataset's part in a transfer: the checks, the agreement that opens the call, and the choice of a path.

use h5keel_common::report::Way;
use h5keel_format::datatype::Heaps;
use h5keel_format::filter::Checksums;
use h5keel_format::message::{FillTime, FillValue, Layout};
use h5keel_format::selection::Dataspace;
use h5keel_io::Turn;

use super::handle::Dataset;
use crate::data::{
    Options, Share, cargo_of, note_early_read, read_alone, read_early, read_together, replay, reserve_ahead,
    write_alone, write_cargo, write_together,
};
use crate::error::Result;
use crate::file::{Alone, Arrival, Ballot, Fetcher, Purpose, Vote, in_turn};
use crate::header::Description;
use crate::journal::Audience;
use crate::lifecycle::{begin, tidy};
use crate::properties::{Driver, Manner, Transfer, TransferReport};
use crate::target::{
    AgreedTarget, Borrowed, Checked, Request, Target, check_selections, chunk_selection, note_selection,
    placed_selection, skips_unwritten,
};
use crate::transfer::{Bytes, BytesMut, Flow, Run};

fn verify_of(transfer: &Transfer) -> Checksums {
    if transfer.verify_checksums { Checksums::Verify } else { Checksums::Skip }
}

impl Dataset {
    /// Collective if `transfer` says so. A rank whose arguments were bad passes the error, so that the others do not
    /// wait for it.
    pub fn write(&self, request: Result<(&Request<'_>, Bytes<'_>)>, transfer: &Transfer) -> Result<TransferReport> {
        let bytes = self.weigh(request.as_ref().ok().map(|(request, _)| *request), Flow::Write);
        self.metered(Flow::Write, bytes, transfer, || self.try_write(request, transfer))
            .inspect_err(|error| self.node.file.local.note_failed_transfer(Flow::Write, error))
    }

    /// Collective if `transfer` says so, and takes an error as [`Dataset::write`] does.
    pub fn read(&self, request: Result<(&Request<'_>, BytesMut<'_>)>, transfer: &Transfer) -> Result<TransferReport> {
        let bytes = self.weigh(request.as_ref().ok().map(|(request, _)| *request), Flow::Read);
        self.metered(Flow::Read, bytes, transfer, || self.try_read(request, transfer))
    }

    /// Whether this rank must meet others. A collective transfer of a team of one needs no agreement.
    fn has_company(&self, transfer: &Transfer) -> bool {
        transfer.collective && !self.node.file.team.is_solo()
    }

    /// The manner of a transfer in which no two ranks name different datasets. One rank is a whole team.
    fn manner(&self, transfer: &Transfer) -> Manner {
        let is_parallel = self.node.file.setup.access.driver == Driver::Mpi;
        if transfer.collective && is_parallel { Manner::Collective } else { Manner::Independent }
    }

    /// Fails if this rank may not write to the dataset.
    pub(super) fn target_to_write(&self) -> Result<Target<'_>> {
        let (file, object) = (&*self.node.file, self.node.object()?);
        let target = Target { file, addr: self.node.addr, description: object.description()?.clone() };
        file.check_writable()?;
        object.check_editable()?;
        // The filters were found fit when the waiting writes were made.
        if !file.local.chunks.has_writes_to(target.addr) {
            target.writing_codec()?;
        }
        target.check_tenure().map(|()| target)
    }

    fn try_write(&self, request: Result<(&Request<'_>, Bytes<'_>)>, transfer: &Transfer) -> Result<TransferReport> {
        let file = &*self.node.file;
        let options = Options { verify: verify_of(transfer), existing_only: false };
        let busy = file.occupy()?;
        let mut arrival = Arrival::new(file);
        let checked = arrival.attempt(|| {
            let (request, memory) = request?;
            let target = self.target_to_write()?;
            let written = request.written(Flow::Write);
            let checked = Checked::for_buffer(&target, request, memory.is_null(), written.as_deref())?;
            note_selection(&target, &checked.summary);
            Ok((request, memory, target, checked))
        });
        if !self.has_company(transfer) {
            let (request, memory, target, checked) = checked.ok_or_else(|| arrival.take_error())?;
            let audience = file.local.journal.borrow().audience;
            let is_busy = checked.summary.elements > 0;
            let mut report = target.report(Flow::Write, self.manner(transfer), is_busy);
            let write = || {
                if let Some(alone) = Alone::of(file).filter(|_| target.awaits_late_allocation()) {
                    AgreedTarget::alone(alone, target.clone()).allocate_late(&mut alone.call())?;
                    report.has_moved_data = true;
                }
                write_alone(target, request, memory, checked, options, audience)
            };
            arrival.attempt(|| in_turn(file, Turn::Exclusive, write)).ok_or_else(|| arrival.take_error())?;
            drop(busy);
            return tidy(file).map(|()| report);
        }

        let cargo = checked.as_ref().and_then(|(request, memory, target, checked)| {
            reserve_ahead(target, &checked.summary);
            arrival.attempt(|| Ok(cargo_of(target, request, checked, *memory))).flatten()
        });
        let checked = checked.map(|(request, memory, target, checked)| {
            (request, memory, target.report(Flow::Write, Manner::Apart, checked.summary.elements > 0), checked)
        });
        let mine = checked.as_ref().map(|(.., checked)| checked.summary.clone()).unwrap_or_default();
        let vote = Vote { cargo, ..Vote::new(file.team.rank(), self.node.addr.into(), mine) };
        let (mut call, ballot) = begin(arrival, Purpose::Write, Some(vote))?;
        let (request, memory, mut report, checked) = checked.expect("no rank has failed");
        if let Some(addr) = ballot.common_dataset() {
            let mut target = AgreedTarget::load(call.structural(), addr)?;
            let allocates = target.awaits_late_allocation();
            report = target.report(Flow::Write, Manner::Collective, allocates || ballot.selects_any());
            target.allocate_late(&mut call)?;
            // Where atomic writes overlap, one rank's must win throughout, as in a replay.
            if !target.needs_journal() && !ballot.is_atomic {
                if write_cargo(&mut call, &target, &ballot)? {
                    return Ok(report);
                }
                let converter = &mut request.converter(&self.node.file, Flow::Write, Heaps::default());
                let share = Share { checked, memory, converter };
                write_together(&mut call, &mut target, &ballot.map(Ballot::summary), Some(share), options)?;
                return Ok(report);
            }
        }
        self.meter().take(|| if ballot.common_dataset().is_none() { Way::Different } else { Way::Empty });
        let write = || write_alone(self.target()?, request, memory, checked, options, Audience::Own);
        call.attempt(|| in_turn(file, Turn::Exclusive, write));
        let written = call.check();
        written.and(replay(&call)).map(|()| report)
    }

    fn try_read(&self, request: Result<(&Request<'_>, BytesMut<'_>)>, transfer: &Transfer) -> Result<TransferReport> {
        let file = &*self.node.file;
        let verify = verify_of(transfer);
        let check = || -> Result<_> {
            let (request, memory) = request?;
            let target = self.target()?;
            let checked = Checked::for_buffer(&target, request, memory.is_null(), None)?;
            note_selection(&target, &checked.summary);
            Ok((request, memory, target, checked))
        };
        let borrowed = &Borrowed::default();
        let detached = |index, out: &mut Vec<u8>| borrowed.fetch(&file.local.journal.borrow(), index, out);
        let source = &mut Fetcher { file, detached };
        if !self.has_company(transfer) {
            // A conversion callback may read from the file, though not change it.
            let busy = file.occupy().ok();
            let (request, memory, target, checked) = check()?;
            let heaps = Heaps { memory: request.memory_heap, source: Some(source), sink: None };
            let converter = &mut request.converter(&self.node.file, Flow::Read, heaps);
            let report = target.report(Flow::Read, self.manner(transfer), checked.summary.elements > 0);
            let read = || {
                target.catch_up(&checked)?;
                read_alone(target, &checked, memory, converter, borrowed, (verify, busy.is_some()))
            };
            return in_turn(file, Turn::Shared, read).map(|()| report);
        }

        let _busy = file.occupy()?;
        let mut arrival = Arrival::new(file);
        let mut is_done = false;
        let checked = arrival.attempt(|| {
            let (request, mut memory, target, checked) = check()?;
            is_done = read_early(&target, request, &checked, memory.reborrow())?;
            Ok((request, memory, checked))
        });
        let saves = file.replica().history.saves;
        let mine = checked.as_ref().map(|(.., checked)| checked.summary.clone()).unwrap_or_default();
        let subject = self.target().map_or(self.node.addr.into(), |target| target.subject());
        let vote = Vote { is_done, ..Vote::new(file.team.rank(), subject, mine) };
        let (mut call, ballot) = begin(arrival, Purpose::Read, Some(vote))?;
        let (request, memory, checked) = checked.expect("no rank has failed");
        let heaps = Heaps { memory: request.memory_heap, source: Some(source), sink: None };
        let converter = &mut request.converter(&self.node.file, Flow::Read, heaps);
        // Every rank has just described the dataset, and reads it again only if the agreement led to a commit or a replay.
        let target = call.attempt(|| self.target());
        if ballot.journaled || saves != file.replica().history.saves {
            call.check()?;
        }
        let target = target.expect("no rank has failed");
        let agreed = AgreedTarget::confirm(&call, ballot.map(Ballot::common_dataset), &target);
        let report = match agreed {
            Some(_) => target.report(Flow::Read, Manner::Collective, ballot.selects_any()),
            None => target.report(Flow::Read, Manner::Apart, checked.summary.elements > 0),
        };
        match agreed {
            Some(target) if ballot.transfer.as_ref().is_some_and(|vote| vote.is_done) => {
                note_early_read(&target, &ballot.summary())
            }
            Some(target) if matches!(target.description.layout, Layout::Chunked(_) | Layout::Contiguous { .. }) => {
                read_together(&mut call, &target, &ballot.map(Ballot::summary), &checked, memory, converter, verify)?;
            }
            _ => {
                self.meter().take(|| if agreed.is_none() { Way::Different } else { Way::Compact });
                call.attempt(|| read_alone(target, &checked, memory, converter, borrowed, (verify, true)));
                call.check()?;
            }
        }
        Ok(report)
    }

    /// Runs this rank's own transfers through the sources of a virtual dataset. If `transfer` is collective, all ranks
    /// get one outcome. `alone` tells whether it has selected anything.
    pub(super) fn through_sources(
        &self,
        flow: Flow,
        transfer: &Transfer,
        alone: impl FnOnce() -> Result<bool>,
    ) -> Result<TransferReport> {
        let file = &*self.node.file;
        let (turn, purpose) = match flow {
            Flow::Write => (Turn::Exclusive, Purpose::Write),
            Flow::Read => (Turn::Shared, Purpose::Read),
        };
        let alone = || {
            let is_busy = in_turn(file, turn, alone)?;
            Ok(self.target()?.report(flow, self.manner(transfer), is_busy))
        };
        if !self.has_company(transfer) {
            return alone();
        }
        // These are the steps of ranks that are each given another dataset, which peers may have been.
        let busy = file.occupy()?;
        let saves = file.replica().history.saves;
        let vote = Vote::new(file.team.rank(), self.node.addr.into(), Default::default());
        let (mut call, ballot) = begin(Arrival::new(file), purpose, Some(vote))?;
        if flow == Flow::Read && (ballot.journaled || saves != file.replica().history.saves) {
            call.check()?;
        }
        drop(busy);
        let report = call.attempt(alone);
        let _busy = file.occupy();
        let outcome = call.check();
        outcome.and(if flow == Flow::Write { replay(&call) } else { Ok(()) })?;
        Ok(report.expect("no rank has failed"))
    }

    /// Narrows a read's selections, in the file and in memory, to the elements that it must set. If the dataset has no
    /// fill value to give, the caller's buffer keeps its own values wherever nothing is stored.
    pub(super) fn narrow_read(
        &self,
        description: &Description,
        [in_file, in_memory]: [Dataspace; 2],
    ) -> Result<[Dataspace; 2]> {
        let file = &*self.node.file;
        let has_fill = description.fill.time != FillTime::Never && description.fill.value != FillValue::Undefined;
        // Stock allocates every element of a dataset that several ranks can write.
        if has_fill || !file.team.is_solo() && file.is_writable() {
            return Ok([in_file, in_memory]);
        }
        let in_file = placed_selection(description, in_file)?;
        check_selections(&description.extent, &in_file, &in_memory)?;
        let Some(bounds) = in_file.bounds().filter(|_| !description.is_empty()) else {
            return Ok([in_file, in_memory]);
        };
        let (grid, _) = description.grid(&bounds)?;
        let stored = || self.target()?.directory(&grid.region).find(0..grid.region.count());
        let is_complete = |runs: &[Run]| crate::index::count(runs) == grid.region.count();
        if is_complete(&stored()?) {
            return Ok([in_file, in_memory]);
        }
        self.store_writes()?;
        let runs = stored()?;
        let has_storage = || Ok(!runs.is_empty() || !self.chunks(0..u64::MAX)?.is_empty());
        if is_complete(&runs) || !skips_unwritten(description, has_storage)? {
            return Ok([in_file, in_memory]);
        }
        let mut spaces = [in_file.with_offset_applied()?, in_memory.with_offset_applied()?];
        if runs.is_empty() {
            spaces.iter_mut().for_each(Dataspace::select_none);
            return Ok(spaces);
        }
        let [in_file, in_memory] = &spaces;
        let present = chunk_selection(&description.extent, &grid, &runs)?;
        Ok([in_file.project(&present, in_file)?, in_file.project(&present, in_memory)?])
    }

    /// The bytes that a request selects, if the report wants them.
    #[inline]
    fn weigh(&self, request: Option<&Request<'_>>, flow: Flow) -> u64 {
        request.filter(|_| self.meter().is_on()).map_or(0, |Request { conversion, file_space, .. }| {
            let size = if flow == Flow::Write { conversion.dst_size() } else { conversion.src_size() };
            file_space.selected().saturating_mul(size as u64)
        })
    }

    /// Runs a read or a write as one call of the report.
    #[inline]
    fn metered<T>(&self, flow: Flow, bytes: u64, transfer: &Transfer, call: impl FnOnce() -> T) -> T {
        let way = match transfer.collective {
            _ if self.node.file.team.is_solo() => Way::Serial,
            true => Way::Empty,
            false => Way::Asked,
        };
        self.meter().transfer(self.node.addr, flow == Flow::Write, bytes, way, call)
    }
}
