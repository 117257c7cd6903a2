//! Puts the ranks' journals in the file, through the collective path.

use std::collections::BTreeMap;
use std::rc::Rc;

use h5keel_format::Addr;
use h5keel_format::datatype::{Conversion, HeapSink};
use h5keel_format::global_heap::{Builder, Plan};
use h5keel_format::message::Layout;
use h5keel_io::{Memory, Mode, Opening};
use serde_bytes::ByteBuf;

use super::Target;
use super::write::{Job, Load, Options};
use crate::disk::Disk;
use crate::error::{Call, Result};
use crate::journal::{Journal, Outline, View};
use crate::model::File;
use crate::model::heap::{Fetcher, relocate};
use crate::transfer::exchange::{self, Filtered, Storing};
use crate::transfer::parcel;

impl File {
    /// # Collective
    /// Follows an agreement. A dataset that fails does not hold back the others.
    pub(in crate::model) fn replay(&self) -> Result<()> {
        self.journal.borrow_mut().forget_peers();
        let mine: BTreeMap<Addr, Outline> =
            self.journal.borrow().datasets.iter().map(|(addr, pending)| (*addr, pending.outline.clone())).collect();
        let all = self.team.reduce(mine, |mut lower, upper| {
            for (addr, outline) in upper {
                let merged = lower.remove(&addr).unwrap_or_default().merge(outline);
                lower.insert(addr, merged);
            }
            lower
        });
        let mut outcome = Ok(());
        for (addr, outline) in all {
            let _span = self.team.meter.replay(addr);
            let replay = || {
                self.check_writable()?;
                self.claim(&mut Call::new(&self.team))?;
                Target::shared(self, addr)?.replay(&outline)
            };
            outcome = outcome.and(replay());
        }
        self.journal.borrow_mut().clear();
        outcome.inspect_err(|error| self.note_lost_data(error))
    }
}

impl Target<'_> {
    fn replay(mut self, outline: &Outline) -> Result<()> {
        let summary = &outline.summary;
        let (file, mut call) = (self.file, Call::new(&self.file.team));
        let (grid, span) = self.description.grid(summary.bounds.as_ref().expect("nothing empty is journaled"))?;
        let (cell, is_compact) = (self.description.cell(), matches!(self.description.layout, Layout::Compact(_)));
        let span = span.start / cell * cell..span.end;
        if self.description.datatype.has_heap_data() {
            self.place_heap_data(&mut call, &mut file.journal.borrow_mut())?;
        }
        // These elements are overwritten where a reader, or the next program after a kill, can find them.
        let is_exposed = !is_compact && !self.description.is_filtered() && file.space.borrow().is_public(self.addr);
        if is_exposed && self.leads_to_heap() {
            file.cover(&mut call)?;
        }
        let journal = file.journal.borrow();
        let mine = Some(journal.view(self.addr, &grid, cell, span.clone())).filter(|view| !view.is_empty());
        let by_time = summary.ranks > 1 || outline.has_stored_chunks;
        let options = Options { verify: !outline.skips_checksums, existing_only: false };
        let job = Job { summary, grid: &grid, span, journaled: true, by_time, options };
        if is_compact {
            self.store_compact(&mut call, &job, mine)
        } else {
            self.store(&mut call, &job, mine.map(Load::Journal))
        }
    }

    /// # Collective
    /// Each rank writes its variable-length data in collections of its own, and makes its parcels lead there.
    fn place_heap_data(&self, call: &mut Call<'_>, journal: &mut Journal) -> Result<()> {
        let file = self.file;
        let mut plan = Plan::new(file.widths());
        let measured = call.attempt(|| self.relocate_parcels(journal, &mut plan, false));
        let mut space = file.space.borrow_mut();
        let (addr, end) = call.team.stack(measured.map_or(0, |()| plan.total_len()), |total| {
            (if total > 0 { space.any(total) } else { 0 }, space.end())
        });
        space.follow(end);
        drop(space);
        call.attempt(|| {
            let mut builder = Builder::new(addr, file.widths());
            self.relocate_parcels(journal, &mut builder, true)?;
            file.metadata.disk.borrow().write(addr, &builder.finish())
        });
        file.metadata.forget_private();
        call.check()
    }

    fn relocate_parcels(&self, journal: &mut Journal, sink: &mut dyn HeapSink, keep: bool) -> Result<()> {
        let Journal { log, datasets, blobs, .. } = journal;
        let (relocation, mut bytes) = (Conversion::relocating(&self.description.datatype)?, Vec::new());
        for slot in datasets.get_mut(&self.addr).into_iter().flat_map(|pending| pending.slots()) {
            bytes.clear();
            log.fetch(*slot, &mut bytes)?;
            let source = &mut Fetcher {
                file: self.file,
                detached: |index, out: &mut Vec<u8>| Some(log.fetch(*blobs.get(index)?, out)),
            };
            parcel::edit(&mut bytes, relocation.src_size(), |_, elements| {
                relocate(&relocation, elements, source, sink)
            })?;
            if keep {
                *slot = log.append(&bytes)?;
            }
        }
        Ok(())
    }

    /// # Collective
    /// Compact data is part of the header, which every rank holds. Rank 0 takes all the writes, and tells the result.
    fn store_compact(&mut self, call: &mut Call<'_>, job: &Job<'_>, mut mine: Option<View<'_>>) -> Result<()> {
        let (Layout::Compact(old), geometry) = (&self.description.layout, self.description.geometry()) else {
            unreachable!()
        };
        let (memory, opening) = (Memory::from(old.clone()), Opening::plain(Mode::Write));
        let medium = Disk::open(Rc::new(memory.clone()), self.file.name.clone(), opening)?;
        let plan = self.file.site.plan(geometry, 0..geometry.chunk, Some(geometry.chunk), 0);
        let storing = Storing {
            partial: job.summary.partial,
            by_time: job.by_time,
            existing_only: false,
            place: &mut |_| unreachable!("compact data is not filtered"),
            site: &self.file.site,
            filtered: &mut Filtered::default(),
        };
        self.with_chunks(Some(&medium), (&*self.directory(&job.grid.region), &job.grid.region), true, |chunks| {
            exchange::write(call, &plan, mine.as_mut().map(|view| view as _), chunks, storing);
        });
        let (merged, outcome) = call.agree(call.team.is_root().then(|| ByteBuf::from(memory.bytes.take())), Option::or);
        outcome?;
        self.describe(|description| description.layout = Layout::Compact(merged.unwrap_or_default().into_vec()))
    }
}
