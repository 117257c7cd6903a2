//! Journaled writes, as the rank that makes them and a rank that reads alone deal with them.

use std::cell::RefCell;
use std::ops::Range;

use h5keel_format::datatype::{Conversion, Heaps};
use h5keel_format::filter::Checksums;
use h5keel_format::message::Layout;
use h5keel_format::selection::{Grid, Mapping};

use super::gathering::is_gathering;
use super::lookup::missing;
use super::metered::note_journal;
use super::private::Target;
use super::request::{Checked, Request};
use crate::causes::Feature;
use crate::error::{Error, Result};
use crate::file::{Detacher, Fetcher, relocate};
use crate::journal::{Audience, Journal, Outline, Writer};
use crate::transfer::plan::Summary;
use crate::transfer::{Bytes, Flow, Outgoing, Supply, parcel};

/// The variable-length data that one read has taken from peers' journals. It is numbered on from this rank's own.
#[derive(Default)]
pub struct Borrowed(RefCell<Vec<Vec<u8>>>);

impl Borrowed {
    /// Appends detached data to `out`, by its number.
    pub fn fetch(&self, journal: &Journal, index: usize, out: &mut Vec<u8>) -> Option<Result<()>> {
        let Some(index) = index.checked_sub(journal.blobs.len()) else {
            return journal.fetch_blob(Writer::Own, index, out);
        };
        out.extend_from_slice(self.0.borrow().get(index)?);
        Some(Ok(()))
    }
}

impl Target<'_> {
    /// Whether even a collective write goes through the journal.
    pub(crate) fn needs_journal(&self) -> bool {
        self.description.datatype.leads_to_heap() || matches!(self.description.layout, Layout::Compact(_))
    }

    /// Whether every independent write goes through the journal.
    pub(crate) fn has_no_place(&self) -> bool {
        self.needs_journal() || self.description.is_filtered() || self.lacks_contiguous_storage()
    }

    /// Takes the chunks of `grid` whose numbers are `wanted`.
    pub(crate) fn write_to_journal(
        &self,
        (request, memory): (&Request<'_>, Bytes<'_>),
        (mapping, grid): (Mapping, &Grid),
        outline: Outline,
        audience: Audience,
        wanted: impl Fn(u64) -> bool,
    ) -> Result<()> {
        self.description.check_indexable()?;
        note_journal(self);
        let journal = &self.file.local.journal;
        let mut draft = journal.borrow().begin(audience)?;
        self.detaching((request, memory), mapping, |outgoing| {
            draft
                .take(outgoing, grid, self.description.cell(), wanted, |parcel| journal.borrow_mut().log.append(parcel))
        })?;
        journal.borrow_mut().add(self.addr, draft, outline)
    }

    /// Runs `job` with a write's elements. Their variable-length data goes to the journal as they are converted.
    pub(crate) fn detaching(
        &self,
        (request, memory): (&Request<'_>, Bytes<'_>),
        mapping: Mapping,
        job: impl FnOnce(&mut Outgoing<'_, '_>) -> Result<()>,
    ) -> Result<()> {
        let sink = &mut Detacher(|bytes: &[u8]| {
            let journal = &mut *self.file.local.journal.borrow_mut();
            journal.blobs.push(journal.log.append(bytes)?);
            Ok(journal.blobs.len() - 1)
        });
        let heaps = Heaps { memory: request.memory_heap, source: None, sink: Some(sink) };
        job(&mut Outgoing { mapping, memory, converter: &mut request.converter(self.file, Flow::Write, heaps) })
    }

    /// Before an independent read: learns of the peers' journaled writes, if any can meet the selection.
    pub(crate) fn catch_up(&self, checked: &Checked) -> Result<()> {
        let Some(bounds) = checked.summary.bounds.as_ref().filter(|_| self.has_peers()) else { return Ok(()) };
        if self.may_have_holes() && !self.has_no_place() && !is_gathering(self)? {
            let (grid, span) = self.description.grid(bounds)?;
            let mapping = checked.mapping(&grid)?;
            let directory = self.directory(&grid.region);
            if missing(|from| mapping.next(from), &*directory, self.description.geometry(), span)?.is_empty() {
                return Ok(());
            }
        }
        self.hear_of_peers(&checked.summary)
    }

    pub(crate) fn hear_of_peers(&self, summary: &Summary) -> Result<()> {
        if !self.has_peers() || !(self.has_no_place() || self.may_have_holes() || is_gathering(self)?) {
            return Ok(());
        }
        let busy = || Error::Unsupported(Feature::JournalReadFromCallback);
        self.file.local.journal.try_borrow_mut().map_err(|_| busy())?.catch_up(&self.file.disk(), self.addr, summary)
    }

    pub(super) fn has_peers(&self) -> bool {
        self.file.local.journal.borrow().audience == Audience::Peers && self.file.is_writable()
    }

    /// Runs `job` with the journaled writes that meet `span`, if there are any, as parcels of elements.
    pub(crate) fn with_pending<T>(
        &self,
        grid: &Grid,
        span: Range<u64>,
        borrowed: &Borrowed,
        job: impl FnOnce(Option<&mut dyn Supply>) -> Result<T>,
    ) -> Result<T> {
        let journal = self.file.local.journal.borrow();
        let description = &self.description;
        let geometry = description.geometry();
        let mut codec = None;
        let adapt = &mut |writer, bytes: &mut Vec<u8>| {
            if let Some((mask, stored)) = parcel::stored_chunk(bytes) {
                let codec = codec.get_or_insert_with(|| self.codec().expect("only filtered chunks are stored so"));
                let head = (parcel::origin(bytes), parcel::time(bytes));
                let len = geometry.bytes(geometry.chunk);
                *bytes = parcel::of_elements(head, geometry.chunk, len, |raw| {
                    Ok(codec.decode(stored, mask, raw, Checksums::Verify)?)
                })?;
            } else if writer != Writer::Own && description.datatype.has_heap_data() {
                let relocation = Conversion::relocating(&description.datatype)?;
                let detached = |index, out: &mut Vec<u8>| journal.fetch_blob(writer, index, out);
                let source = &mut Fetcher { file: self.file, detached };
                let sink = &mut Detacher(|blob: &[u8]| {
                    borrowed.0.borrow_mut().push(blob.to_vec());
                    Ok(journal.blobs.len() + borrowed.0.borrow().len() - 1)
                });
                parcel::edit(bytes, geometry.element, |_, elements| relocate(&relocation, elements, source, sink))?;
            }
            Ok(())
        };
        let mut view = journal.view(self.addr, grid, description.cell(), span);
        view.adapt = Some(adapt);
        job((!view.is_empty()).then_some(&mut view))
    }
}
