//! Reading: by one rank alone, which sees the journals, or by all together.

use h5keel_common::report::Way;
use h5keel_format::datatype::Heaps;
use h5keel_format::message::Layout;
use h5keel_io::Turn;

use super::lookup::Survey;
use super::pending::Borrowed;
use super::request::Checked;
use super::{Dataset, Request, Target};
use crate::error::{Call, Result};
use crate::model::agree::Purpose;
use crate::model::heap::Fetcher;
use crate::model::properties::{Transfer, TransferReport};
use crate::transfer::plan::{Route, Summary};
use crate::transfer::{BytesMut, Converter, Incoming, direct, exchange};

impl Dataset {
    /// Collective if `transfer` says so. A rank whose arguments were bad passes the error, so that the others do not wait for it.
    pub fn read(&self, request: Result<(Request<'_>, BytesMut<'_>)>, transfer: &Transfer) -> Result<TransferReport> {
        let bytes = self.weigh(request.as_ref().ok().map(|(request, _)| request), false);
        self.metered(false, bytes, transfer, || self.try_read(request, transfer))
    }

    fn try_read(&self, request: Result<(Request<'_>, BytesMut<'_>)>, transfer: &Transfer) -> Result<TransferReport> {
        let (file, verify) = (&*self.node.file, transfer.verify_checksums);
        let check = || {
            let (request, memory) = request?;
            let checked = Checked::for_buffer(&self.target()?, &request, memory.is_null(), None)?;
            Ok((request, memory, checked))
        };
        let borrowed = &Borrowed::default();
        let source =
            &mut Fetcher { file, detached: |index, out: &mut Vec<u8>| self.fetch_detached(borrowed, index, out) };
        if !transfer.collective || file.team.is_solo() {
            // A conversion callback may read from the file, though not change it.
            let (_busy, (request, memory, checked)) = (file.occupy().ok(), check()?);
            let converter = &mut request.converter(
                self.meter(),
                false,
                Heaps { memory: request.memory_heap, source: Some(source), sink: None },
            );
            let target = self.target()?;
            let read = || {
                target
                    .catch_up(&checked)
                    .and_then(|()| target.read_alone(&checked, memory, converter, borrowed, verify))
            };
            return file.in_turn(Turn::Shared, read).map(|()| TransferReport::Independent);
        }

        let (_busy, mut call) = (file.occupy()?, Call::new(&file.team));
        let (checked, commits) = (call.attempt(check), file.state.borrow().commits);
        let summary = checked.as_ref().map(|(.., checked)| checked.summary.clone()).unwrap_or_default();
        let subject = self.target().map_or(self.node.addr.into(), |target| target.subject());
        let ballot = file.begin(&mut call, Purpose::Read, Some((subject, summary)))?;
        let ((request, memory, checked), (datasets, summary)) =
            checked.zip(ballot.transfer).expect("all ranks are reading");
        let converter = &mut request.converter(
            self.meter(),
            false,
            Heaps { memory: request.memory_heap, source: Some(source), sink: None },
        );
        // Every rank has just described the dataset, and reads it again only if the agreement led to a commit or a replay.
        let target = call.attempt(|| self.target());
        if ballot.journaled || commits != file.state.borrow().commits {
            call.check()?;
        }
        let target = target.expect("no rank has failed");
        let ordinary = matches!(target.description.layout, Layout::Chunked(_) | Layout::Contiguous { .. });
        if datasets.other.is_none() && ordinary {
            return target
                .read_together(&mut call, &summary, &checked, memory, converter, verify)
                .map(|()| target.collective_report());
        }
        self.meter().take(|| if datasets.other.is_some() { Way::Different } else { Way::Compact });
        call.attempt(|| target.read_alone(&checked, memory, converter, borrowed, verify));
        call.check()
            .map(|()| if datasets.other.is_none() { target.collective_report() } else { TransferReport::Independent })
    }
}

impl Target<'_> {
    pub(super) fn read_alone(
        &self,
        checked: &Checked,
        memory: BytesMut<'_>,
        converter: &mut Converter<'_>,
        borrowed: &Borrowed,
        verify: bool,
    ) -> Result<()> {
        let Some(bounds) = &checked.summary.bounds else { return Ok(()) };
        let ((grid, span), medium) = (self.description.grid(bounds)?, self.medium(false)?);
        let incoming = &mut Incoming { mapping: checked.mapping(&grid)?, memory, converter };
        let (directory, reads) = (self.directory(&grid.region), self.file.metadata.disk.borrow().reads());
        self.with_pending(&grid, span.clone(), borrowed, |pending| {
            self.with_chunks(medium.as_ref(), (&*directory, &grid.region), verify, |chunks| {
                direct::read(
                    incoming,
                    chunks,
                    &self.walk(span),
                    pending.map(|pending| (pending as _, self.description.cell())),
                )
            })
        })?;
        // What came from this rank's caches was checked when it was read.
        if reads == self.file.metadata.disk.borrow().reads() { Ok(()) } else { self.check_still_there(&bounds.1) }
    }

    /// # Collective
    pub(super) fn read_together(
        &self,
        call: &mut Call<'_>,
        summary: &Summary,
        checked: &Checked,
        memory: BytesMut<'_>,
        converter: &mut Converter<'_>,
        verify: bool,
    ) -> Result<()> {
        let Some(bounds) = &summary.bounds else { return Ok(()) };
        let ((grid, whole), medium) = (self.description.grid(bounds)?, call.attempt(|| self.medium(false)).flatten());
        let (site, geometry) = (&self.file.site, self.description.geometry());
        let mapping = (checked.summary.elements > 0).then(|| call.attempt(|| checked.mapping(&grid))).flatten();
        let (mut incoming, mut from) = (mapping.map(|mapping| Incoming { mapping, memory, converter }), whole.start);
        loop {
            let Survey { directory, span, plan, .. } = self.survey(call, &grid.region, from..whole.end, false)?;
            let route = if plan.is_some() { Route::Exchange } else { site.route(summary, geometry, &whole, false) };
            self.note_route(route, summary, plan.is_some());
            let until = span.end;
            self.with_chunks(medium.as_ref(), (&*directory, &grid.region), verify, |chunks| {
                match (route, &mut incoming) {
                    (Route::Exchange, incoming) => {
                        let plan = plan.unwrap_or_else(|| match geometry.filtered {
                            true => site.plan(
                                geometry,
                                geometry.positions(geometry.numbers(&span)),
                                Some(geometry.chunk),
                                0,
                            ),
                            false => site.plan(geometry, span.clone(), None, chunks.offset_of(span.start).unwrap_or(0)),
                        });
                        exchange::read(call, &plan, incoming.as_mut(), chunks);
                    }
                    (Route::Broadcast, incoming) => {
                        exchange::broadcast(call, span, site.round(), incoming.as_mut(), chunks)
                    }
                    (_, Some(incoming)) => _ = call.attempt(|| direct::read(incoming, chunks, &self.walk(span), None)),
                    (_, None) => {}
                }
            });
            if call.team.is_root() {
                call.attempt(|| self.check_still_there(&bounds.1));
            }
            let next =
                incoming.as_ref().filter(|_| until < whole.end).and_then(|incoming| incoming.mapping.next(until));
            let (next, outcome) = call.agree(next, |a, b| a.into_iter().chain(b).min());
            let Some(next) = outcome.map(|()| next)? else { return Ok(()) };
            from = next;
        }
    }
}
