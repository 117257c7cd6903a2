//! The members of a collective batch that are worth moving together, after one opening agreement for all.

use h5keel_common::report::Way;
use h5keel_format::datatype::Heaps;

use super::handle::Dataset;
use crate::data::{Skein, Strand};
use crate::error::Result;
use crate::file::{Agreed, Arrival, Collective, File, Purpose, Vote, claim_if_free};
use crate::lifecycle::begin;
use crate::properties::{Manner, TransferReport};
use crate::target::{AgreedTarget, Checked, Request, Target, note_selection};
use crate::transfer::{Buffer, Flow, Incoming, Outgoing};

/// A rank holds at most this many bytes of a batch at a time.
const HELD: u64 = 8 << 20;

/// A member that this rank has found no fault with.
pub struct Candidate<'a> {
    target: Target<'a>,
    request: Request<'a>,
    checked: Checked,
    buffer: Buffer<'a>,
}

impl<'a> Candidate<'a> {
    /// `None` for a member with a fault, which its own transfer will report.
    pub fn new(dataset: &'a Dataset, request: Request<'a>, buffer: Buffer<'a>) -> Option<Self> {
        let (target, written) = match buffer.flow() {
            Flow::Write => (dataset.target_to_write().ok()?, request.written(Flow::Write)),
            Flow::Read => (dataset.target().ok()?, None),
        };
        let checked = Checked::for_buffer(&target, &request, buffer.is_null(), written.as_deref()).ok()?;
        Some(Self { target, request, checked, buffer })
    }

    fn vote(&self) -> Vote {
        Vote::new(self.target.file.team.rank(), self.target.subject(), self.checked.summary.clone())
    }

    /// Copies the elements of its `strand` between the program's buffer and the `skein`.
    fn shuttle(&mut self, strand: Strand, skein: &mut Skein) -> Result<()> {
        let Self { target, request, checked, buffer } = self;
        let (meter, flow) = (&target.file.team.meter, buffer.flow());
        let bytes = target.description.geometry().bytes(checked.summary.elements);
        meter.transfer(target.addr, flow == Flow::Write, bytes, Way::Joined, || {
            note_selection(target, &checked.summary);
            let Some((mapping, places)) = strand.places(skein) else { return Ok(()) };
            let heaps = Heaps { memory: request.memory_heap, ..Heaps::default() };
            let converter = &mut request.converter(target.file, flow, heaps);
            let mut places = places.into_iter();
            match buffer.reborrow() {
                Buffer::Source(memory) => {
                    let mut outgoing = Outgoing { mapping, memory, converter };
                    places.try_for_each(|(positions, place)| outgoing.insert(positions, &mut skein.bytes[place]))
                }
                Buffer::Destination(memory) => {
                    let mut incoming = Incoming { mapping, memory, converter };
                    places.try_for_each(|(positions, place)| incoming.extract(positions, &skein.bytes[place]))
                }
            }
        })
    }
}

/// What has become of one member.
pub enum Fate {
    /// It is left to a transfer of its own.
    Left,
    Done(Result<TransferReport>),
    /// It was to move with an earlier member, which has the error.
    Lost,
}

/// Members that move together, each with its place in the batch.
#[derive(Default)]
struct Bundle<'b, 'a> {
    members: Vec<(usize, &'b mut Candidate<'a>)>,
    strands: Vec<Strand>,
    /// No rank has more bytes in it.
    weight: u64,
}

impl Bundle<'_, '_> {
    /// # Collective
    fn finish(mut self, call: &mut Collective<'_>, flow: Flow, fates: &mut [Fate]) {
        let Some(&(first, ref member)) = self.members.first() else { return };
        let _span = call.file().team.meter.dataset(member.target.addr, flow == Flow::Write, 0);
        let team = call.team;
        let mut skein = call.attempt(|| Skein::new(self.strands.iter(), team.spare())).unwrap_or_default();
        let shuttle_all = |call: &mut Collective<'_>, skein: &mut Skein| {
            let mut members = self.members.iter_mut().zip(self.strands);
            call.attempt(|| members.try_for_each(|((_, member), strand)| member.shuttle(strand, skein)));
            call.check()
        };
        // If a conversion or a read fails, the members are left to transfers of their own. Those tell which of them
        // has failed, and can follow a writer.
        let outcome = match flow {
            Flow::Write => shuttle_all(call, &mut skein).map(|()| skein.transfer(call, flow)),
            Flow::Read => skein.transfer(call, flow).and_then(|()| shuttle_all(call, &mut skein)).map(Ok),
        };
        let Ok(outcome) = outcome else { return };
        team.recycle(skein.bytes);
        for (number, Candidate { target, .. }) in &self.members {
            let report = || Fate::Done(Ok(target.report(flow, Manner::Collective, true)));
            fates[*number] = if outcome.is_ok() { report() } else { Fate::Lost };
        }
        if let Err(error) = outcome {
            fates[first] = Fate::Done(Err(error));
        }
    }
}

/// # Collective
/// Moves the `candidates` that all ranks have, and that gain by it. Fails if the ranks are not in one call.
pub fn move_jointly(file: &File, flow: Flow, candidates: &mut [Option<Candidate<'_>>]) -> Result<Vec<Fate>> {
    let _busy = file.occupy()?;
    let mut fates: Vec<_> = candidates.iter().map(|_| Fate::Left).collect();
    let saves = file.replica().history.saves;
    let votes = candidates.iter().map(|candidate| candidate.as_ref().map(Candidate::vote)).collect();
    let purpose = if flow == Flow::Write { Purpose::WriteBatch } else { Purpose::ReadBatch };
    let (mut call, ballot) = begin(Arrival::for_batch(file, votes), purpose, None)?;
    // A replay or a commit may have outdated what the ranks have read of the datasets.
    if ballot.journaled || ballot.is_atomic || saves != file.replica().history.saves {
        return Ok(fates);
    }
    if flow == Flow::Write {
        // The gaps between the members may be rewritten, and a thread may be about to put chunks in one.
        if file.replica().placeholders > 0 {
            return Ok(fates);
        }
        claim_if_free(&mut call)?;
    }
    let mut bundle = Bundle::default();
    for (number, (candidate, vote)) in candidates.iter_mut().zip(ballot.part(|ballot| &ballot.batch)).enumerate() {
        let Some((candidate, vote)) = candidate.as_mut().zip(vote.into_iter().next()) else { continue };
        let Some(strand) = strand_of(&mut call, candidate, vote, flow) else { continue };
        bundle.weight += candidate.target.description.geometry().bytes(vote.summary.most_elements);
        bundle.members.push((number, candidate));
        bundle.strands.push(strand);
        if bundle.weight >= HELD {
            std::mem::take(&mut bundle).finish(&mut call, flow, &mut fates);
        }
    }
    bundle.finish(&mut call, flow, &mut fates);
    Ok(fates)
}

/// # Collective
fn strand_of(call: &mut Collective<'_>, candidate: &Candidate<'_>, vote: Agreed<&Vote>, flow: Flow) -> Option<Strand> {
    let target = AgreedTarget::confirm(call, vote.map(|vote| vote.common_dataset()), &candidate.target)?;
    Strand::find(call, &target, &vote.map(|vote| vote.summary.clone()), &candidate.checked, flow)
}
