//! The entry for a program's reads and writes: a batch, each member of which moves elements of one dataset.

use std::rc::Rc;

use h5keel_format::datatype::{Conversion, Datatype, MemoryHeap};
use h5keel_format::selection::Dataspace;
use rustc_hash::FxHashSet;

use super::handle::Dataset;
use super::joint::{Candidate, Fate, move_jointly};
use super::mapped::{Remainder, read_unmapped};
use super::opened::{DatasetHost, OpenDataset};
use super::sources::Deferred;
use crate::causes::Misuse;
use crate::error::{Error, Result};
use crate::header::Description;
use crate::open_files::{CallerError, Keeper};
use crate::properties::{Transfer, TransferReport};
use crate::target::Request;
use crate::transfer::{Buffer, Flow};

/// What one member of a batch moves. An error from any of these is carried into the collective call, since peers may
/// already be waiting for this rank.
pub trait Arguments<K: Keeper> {
    fn dataset(&self) -> &OpenDataset<K>;

    /// The selections in the dataset and in memory.
    fn selections(&self) -> Result<[Dataspace; 2], K::Error>;

    /// The conversion from the type in memory to `stored` for a write, and back for a read. Each source of a virtual
    /// dataset has a type of its own.
    fn conversion(&self, stored: &Datatype, flow: Flow) -> Result<Conversion, K::Error>;

    /// Reaches what variable-length elements in the buffer lead to.
    fn memory_heap(&self) -> Option<&dyn MemoryHeap>;
}

pub struct Member<'a, A> {
    pub arguments: A,
    pub buffer: Buffer<'a>,
}

/// # Collective
/// Moves the members of a batch, all ranks together if `transfer` says so. Then the small ones move jointly, and the
/// rest in turn.
///
/// Each member's outcome passes through `conclude`, and the first error that comes out is returned. A failure does not
/// stop the later members, since peers may not share it. A member that is an error names no dataset, and so no file
/// whose ranks could be told.
#[inline]
pub fn transfer_batch<'a, K: Keeper, A: Arguments<K>>(
    host: &dyn DatasetHost<K>,
    members: impl IntoIterator<Item = Result<Member<'a, A>, K::Error>, IntoIter: ExactSizeIterator>,
    transfer: &Transfer,
    mut conclude: impl FnMut(Flow, Result<TransferReport, K::Error>) -> Result<(), K::Error>,
) -> Result<(), K::Error> {
    let mut finish = |member: Result<Member<'a, A>, K::Error>, fate| {
        let Member { arguments, buffer } = member?;
        match fate {
            Fate::Left => conclude(buffer.flow(), Whole { host, arguments: &arguments }.run(buffer, transfer)),
            Fate::Done(outcome) => conclude(buffer.flow(), outcome.map_err(Into::into)),
            Fate::Lost => Ok(()),
        }
    };
    let members = members.into_iter();
    if members.len() < 2 || !transfer.collective {
        return members.map(|member| finish(member, Fate::Left)).fold(Ok(()), Result::and);
    }
    let mut members: Vec<_> = members.collect();
    let mut fates = join(host, &mut members).into_iter();
    members.into_iter().map(|member| finish(member, fates.next().unwrap_or(Fate::Left))).fold(Ok(()), Result::and)
}

/// # Collective
/// Moves jointly what can be so moved of the members in the first one's file. Those past the last fate are left.
fn join<K: Keeper, A: Arguments<K>>(
    host: &dyn DatasetHost<K>,
    members: &mut [Result<Member<'_, A>, K::Error>],
) -> Vec<Fate> {
    let first = members.iter().flatten().next();
    let first = first.map(|member| (member.arguments.dataset().dataset.node.file.clone(), member.buffer.flow()));
    let Some((file, flow)) = first.filter(|(file, _)| !file.team.is_solo()) else { return Vec::new() };
    // A member may not overtake an earlier one that can touch the same elements.
    let (mut named, mut has_virtual) = (FxHashSet::default(), false);
    let candidates = members.iter_mut().map(|member| {
        let Member { arguments, buffer } = member.as_mut().ok()?;
        let (whole, open) = (Whole { host, arguments: &*arguments }, arguments.dataset());
        let (node, description) = (&open.dataset.node, open.dataset.description().ok()?);
        has_virtual |= description.is_virtual();
        if has_virtual || !Rc::ptr_eq(&node.file, &file) || !named.insert(node.addr) {
            return None;
        }
        open.dataset.meter().name(node.addr, || open.place.borrow().path.clone());
        let request = whole.narrowed_request(&open.dataset, &description, arguments.selections().ok()?, flow).ok()?;
        Candidate::new(&open.dataset, request, buffer.reborrow())
    });
    move_jointly(&file, flow, &mut candidates.collect::<Vec<_>>()).unwrap_or_else(|error| {
        file.local.note_failed_transfer(flow, &error);
        let mut error = Some(error);
        let fate = |member: &Result<_, _>| error.take_if(|_| member.is_ok()).map(Err).map_or(Fate::Lost, Fate::Done);
        members.iter().map(fate).collect()
    })
}

/// What all parts of one member's transfer have in common. That of a virtual dataset has a part in each source.
struct Whole<'a, K: Keeper, A> {
    host: &'a dyn DatasetHost<K>,
    arguments: &'a A,
}

impl<'a, K: Keeper, A: Arguments<K>> Whole<'a, K, A> {
    /// # Collective
    #[inline]
    fn run(&self, buffer: Buffer<'_>, transfer: &Transfer) -> Result<TransferReport, K::Error> {
        let open = self.arguments.dataset();
        self.run_part(open, self.arguments.selections(), buffer, transfer)
    }

    fn request(
        &self,
        description: &Description,
        selections: [Dataspace; 2],
        flow: Flow,
    ) -> Result<Request<'a>, K::Error> {
        let [file_space, memory_space] = selections;
        let conversion = self.arguments.conversion(&description.datatype, flow)?;
        Ok(Request { conversion, file_space, memory_space, memory_heap: self.arguments.memory_heap() })
    }

    /// [`Whole::request`], without the elements that a read passes over.
    #[inline]
    fn narrowed_request(
        &self,
        dataset: &Dataset,
        description: &Description,
        given: [Dataspace; 2],
        flow: Flow,
    ) -> Result<Request<'a>, K::Error> {
        let selections = if flow == Flow::Read { dataset.narrow_read(description, given)? } else { given };
        self.request(description, selections, flow)
    }

    /// # Collective
    /// Peers are told the text of an error in this rank's arguments, and this rank returns the error itself.
    fn run_part(
        &self,
        open: &OpenDataset<K>,
        selections: Result<[Dataspace; 2], K::Error>,
        buffer: Buffer<'_>,
        transfer: &Transfer,
    ) -> Result<TransferReport, K::Error> {
        let dataset = &open.dataset;
        let flow = buffer.flow();
        dataset.meter().name(dataset.node.addr, || open.place.borrow().path.clone());
        let mut refusal = None;
        let keep = |error: K::Error| refusal.insert(error).for_peers();
        let description = dataset.description();
        let outcome = if description.as_ref().is_ok_and(|it| it.is_virtual()) {
            let run = |selections: [Dataspace; 2]| {
                let is_busy = selections[0].selected() > 0;
                let outcome = self.run_through_sources(open, selections, buffer, transfer);
                open.drop_shared_sources();
                outcome.map(|()| is_busy)
            };
            let outcome = dataset.through_sources(flow, transfer, || selections.and_then(run).map_err(keep));
            outcome.inspect_err(|error| dataset.node.file.local.note_failed_transfer(flow, error))
        } else {
            // The description is let go before the transfer, which would have to copy it to change it.
            let mut kept = None;
            let request = selections
                .and_then(|given| Ok(&*kept.insert(self.narrowed_request(dataset, &*description?, given, flow)?)));
            let request = request.map_err(keep);
            match buffer {
                Buffer::Source(bytes) => dataset.write(request.map(|request| (request, bytes)), transfer),
                Buffer::Destination(bytes) => dataset.read(request.map(|request| (request, bytes)), transfer),
            }
        };
        outcome.map_err(|error| refusal.unwrap_or_else(|| error.into()))
    }

    /// Moves this rank's elements of a virtual dataset. A write changes no source until its
    /// block, or each point in turn, is known to be wholly mapped.
    fn run_through_sources(
        &self,
        open: &OpenDataset<K>,
        [in_file, in_memory]: [Dataspace; 2],
        mut buffer: Buffer<'_>,
        transfer: &Transfer,
    ) -> Result<(), K::Error> {
        let survey = open.survey_for(self.host, &in_file)?;
        let alone = Transfer { collective: false, ..transfer.clone() };
        let flow = buffer.flow();
        if flow == Flow::Write && !open.dataset.node.file.is_writable() && open.sources.parallel.is_none() {
            return Err(Error::ReadOnly.into());
        }
        let deferred = &mut Deferred::default();
        for remainder in Remainder::of(&survey.extent, &in_file, &in_memory)? {
            let mut remainder = remainder?;
            let mut writes = Vec::new();
            let pieces = survey.pieces(remainder.wanted())?;
            for piece in &pieces {
                let Some(source) = open.source(self.host, piece)? else { continue };
                let part = remainder.take(piece, &source.extent(self.host)?)?;
                match flow {
                    Flow::Write => writes.push((piece, part)),
                    Flow::Read => _ = self.run_part(&source, Ok(part), buffer.reborrow(), &alone)?,
                }
            }
            match (remainder.unmapped()?, buffer.reborrow()) {
                (None, _) => {}
                (Some(_), Buffer::Source(_)) => {
                    return Err(Error::Invalid(Misuse::VirtualUnmapped).into());
                }
                (Some(rest), Buffer::Destination(bytes)) => {
                    read_unmapped(
                        &open.dataset,
                        &survey.extent,
                        &self.request(&*open.dataset.description()?, rest, flow)?,
                        bytes,
                    )?;
                }
            }
            let write = &mut |source: &_, part| self.run_part(source, Ok(part), buffer.reborrow(), &alone).map(drop);
            writes
                .into_iter()
                .try_for_each(|(piece, part)| open.write_source(self.host, (piece, part), deferred, write))?;
        }
        let write = &mut |source: &_, part| self.run_part(source, Ok(part), buffer.reborrow(), &alone).map(drop);
        open.write_deferred(self.host, deferred, write)
    }
}
