//! Puts the ranks' journals in the file, through the collective path.

use std::collections::BTreeMap;

use serde_bytes::ByteBuf;

use super::Target;
use super::write::{Job, Load, Options};
use crate::comm::Call;
use crate::datatype::{Conversion, HeapSink};
use crate::error::Result;
use crate::format::Addr;
use crate::format::global_heap::{Builder, Plan};
use crate::format::message::Layout;
use crate::journal::{Journal, Replay};
use crate::model::File;
use crate::model::heap::{Fetcher, relocate};
use crate::transfer::plan::Summary;
use crate::transfer::{Supply, Window, parcel};

impl File {
    /// # Collective
    /// Follows an agreement. A dataset that fails does not hold back the others.
    pub(in crate::model) fn replay(&self) -> Result<()> {
        let mut journal = self.journal.take();
        let mine: BTreeMap<Addr, Summary> =
            journal.datasets.iter().map(|(addr, pending)| (*addr, pending.summary.clone())).collect();
        let all = self.team.reduce(mine, |mut lower, upper| {
            for (addr, summary) in upper {
                let merged = lower.remove(&addr).unwrap_or_default().merge(summary);
                lower.insert(addr, merged);
            }
            lower
        });
        let mut outcome = Ok(());
        for (addr, summary) in all {
            let _span = self.team.meter.replay(addr);
            let replayed =
                self.check_writable().and_then(|()| Target::shared(self, addr)?.replay(&mut journal, &summary));
            outcome = outcome.and(replayed);
        }
        outcome.inspect_err(|error| self.note_lost_data(error))
    }
}

impl Target<'_> {
    fn replay(mut self, journal: &mut Journal, summary: &Summary) -> Result<()> {
        let mut call = Call::new(&self.file.team);
        let (grid, span) = self.description.grid(summary.bounds.as_ref().expect("nothing empty is journaled"))?;
        let cell = self.description.cell();
        let span = span.start / cell * cell..span.end;
        if self.description.datatype.has_heap_data() {
            self.place_heap_data(&mut call, journal)?;
        }
        let mine =
            journal.datasets.get(&self.addr).map(|pending| pending.view(&journal.log, &grid, cell, span.clone()));
        if matches!(self.description.layout, Layout::Compact(_)) {
            return self.merge_compact(&mut call, mine, summary.partial);
        }
        let job = Job {
            summary,
            grid: &grid,
            span,
            journaled: true,
            options: Options { verify: true, existing_only: false },
        };
        self.store(&mut call, &job, mine.map(Load::Journal))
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
    /// Compact data is part of the header, which every rank holds. The lowest rank that changed an element wins.
    fn merge_compact(&mut self, call: &mut Call<'_>, mine: Option<Replay<'_>>, partial: bool) -> Result<()> {
        let (Layout::Compact(old), geometry) = (&self.description.layout, self.description.geometry()) else {
            unreachable!()
        };
        let old = &old[..geometry.bytes(geometry.chunk) as usize];
        let changed = mine.and_then(|mut mine| {
            call.attempt(|| {
                let mut window = Window::new(geometry.element);
                window.begin(0..geometry.chunk)?;
                window.bytes_mut().copy_from_slice(old);
                mine.deposit(&mut window).map(|()| ByteBuf::from(window.bytes()))
            })
        });
        let grain = if partial { 1 } else { geometry.element };
        let (merged, outcome) = call.agree(changed, |lower, upper| match (lower, upper) {
            (Some(mut lower), Some(upper)) => {
                let pieces = lower.chunks_mut(grain).zip(upper.chunks(grain)).zip(old.chunks(grain));
                pieces
                    .filter(|((ours, _), old)| ours == old)
                    .for_each(|((ours, theirs), _)| ours.copy_from_slice(theirs));
                Some(lower)
            }
            (lower, upper) => lower.or(upper),
        });
        outcome?;
        merged
            .map_or(Ok(()), |bytes| self.describe(|description| description.layout = Layout::Compact(bytes.into_vec())))
    }
}
