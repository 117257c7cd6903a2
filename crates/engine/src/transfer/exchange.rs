//! Two-phase I/O in bounded rounds. In each, an aggregator handles one window, and rounds that nobody needs are skipped.
//!
//! A rank that fails stops sending, keeps receiving, and ends the exchange for all at the close of the round.
//! Its error is left in the [`Call`].

use std::ops::Range;

use h5keel_common::report::Phase;
use h5keel_protocol::{Rank, Team};
use serde_bytes::ByteBuf;

use super::buffer::mark;
use super::later::hand_over_window;
use super::packed::{self, Placement};
use super::plan::{Plan, Schedule, Site};
use super::rounds::Rounds;
use super::{Chunks, Company, Geometry, Incoming, Run, Supply, Window, parcel};
use crate::error::{Call, Error, Result};

/// Parcels below this size gain by being joined with their node's others.
const SMALL: u64 = 32 << 10;

/// The most that a node's leader holds for its members in one round.
const RELAYED_BYTES: u64 = 8 << 20;

/// A rank holds a second window only if it takes no more memory than this. That of a replay has a whole chunk.
const LARGEST_LATE: usize = 8 << 20;

/// Decides which parcels go to another node by way of this node's leader.
struct Relay {
    leader: Rank,
    /// The ranks of this node, if they are a range.
    neighbours: Range<Rank>,
    allowance: u64,
}

impl Relay {
    fn new(team: &Team, allowed: bool) -> Self {
        let node = team.topology;
        let useful = allowed && node.nodes > 1 && node.members > 1;
        Self {
            leader: node.leader,
            neighbours: node.known_members(),
            allowance: if useful { RELAYED_BYTES / u64::from(node.members) } else { 0 },
        }
    }

    fn admit(&mut self, to: Rank, len: u64) -> Option<Rank> {
        self.allowance = self.allowance.checked_sub(len).filter(|_| len < SMALL && !self.neighbours.contains(&to))?;
        Some(self.leader)
    }
}

/// How an exchange stores its windows.
pub struct Storing<'a> {
    /// Some parcels hold only some members, so a window is read before they are put in it.
    pub partial: bool,
    /// The parcels come from several journals, so the program may have ordered them with barriers.
    pub by_time: bool,
    /// Filtered chunks that are not allocated stay so.
    pub existing_only: bool,
    /// Collective, and called for each part of a round of filtered data: finds room for this rank's chunks, which lie end to end.
    pub place: &'a mut dyn FnMut(&[Run]) -> Placement,
    pub site: &'a Site,
    pub filtered: &'a mut Filtered,
}

/// What this rank has made of filtered chunks.
#[derive(Default)]
pub struct Filtered {
    /// Those for all chunks of the write, if the thread is to filter them.
    pub placeholders: Option<Run>,
    pub written: Vec<Run>,
    /// The first error with which a filter refused a chunk. That chunk is not among the written.
    pub refusal: Option<Error>,
}

/// # Collective
/// Joins the rounds of a `plan` for filtered `elements`, as far as every rank has the `appetite` to feed its threads.
pub fn widen(
    team: &Team,
    site: &Site,
    plan: Plan,
    (geometry, elements): (Geometry, u64),
    appetite: impl FnOnce(u64) -> u64,
) -> Plan {
    let each = elements / plan.aggregators;
    if !geometry.filtered || site.round.is_some() || !plan.is_worth_widening(each) {
        return plan;
    }
    plan.widened(team.reduce(appetite(each), u64::min))
}

/// # Collective
pub fn write(
    call: &mut Call<'_>,
    plan: &dyn Schedule,
    mut supply: Option<&mut dyn Supply>,
    chunks: &mut Chunks<'_>,
    storing: Storing<'_>,
) {
    let team = call.team;
    let _span = team.meter.phase(if team.is_solo() { Phase::Plan } else { Phase::Exchange });
    let new_window = if storing.by_time { Window::by_time } else { Window::new };
    let mut window = new_window(chunks.geometry.element).within(team.spare());
    // A local file takes one writer at a time. So every other rank fills its next window before it stores the last.
    let is_late = storing.site.local && !chunks.geometry.filtered && team.rank() % 2 == 1;
    let mut last = new_window(chunks.geometry.element).within(if is_late { team.spare() } else { Vec::new() });
    let mut is_last_due = false;
    let store = |call: &mut Call<'_>, chunks: &mut Chunks<'_>, window: &mut Window| {
        let disk = chunks.disk;
        call.attempt(|| disk.fenced(|| chunks.store(window, Company::None)));
    };
    let mut batch = Vec::new();
    let mut rounds = Rounds::new(plan);
    while let Some(round) = rounds.begin(call, |from| supply.as_ref()?.next(from)) {
        let mut post = team.post();
        let mut receiving = Call::new(team);
        let mut begun = false;
        let mut fill = |chunks: &mut Chunks<'_>, put: &mut dyn FnMut(&mut Window) -> Result<()>| {
            receiving.attempt(|| {
                if !std::mem::replace(&mut begun, true) {
                    window.begin(
                        plan.window_of(team.rank(), round.number).expect("parcels come only to a window's aggregator"),
                    )?;
                    if storing.partial {
                        chunks.read(window.range.start, window.bytes_mut())?;
                    }
                }
                put(&mut window)
            });
        };
        if let Some(supply) = &mut supply {
            let mut relay = Relay::new(team, !supply.is_ordered());
            let mut parcel = post.blank();
            for (to, range) in round.windows {
                if to == team.rank() {
                    fill(chunks, &mut |window| supply.deposit(window));
                    continue;
                }
                call.attempt(|| {
                    supply.pack(range, &mut parcel, &mut |parcel| {
                        let via = relay.admit(to, parcel.len() as u64);
                        let full = std::mem::replace(parcel, post.blank());
                        post.send(to, via, full, &mut |_, arrived| {
                            fill(chunks, &mut |window| parcel::deposit(arrived, window))
                        });
                        Ok(())
                    })
                });
            }
            post.recycle(parcel);
        }
        if std::mem::take(&mut is_last_due) {
            store(call, chunks, &mut last);
        }
        let flow =
            rounds.finish(call, post, &mut |_, arrived| fill(chunks, &mut |window| parcel::deposit(arrived, window)));
        call.absorb(receiving);
        if flow.is_break() {
            return;
        }
        call.attempt(|| chunks.open_overwritten(&mut window).and_then(|()| parcel::deposit_held(&mut window)));
        if let Filtered { placeholders: Some(placeholders), written, refusal } = storing.filtered {
            let refused = begun.then(|| call.attempt(|| hand_over_window(chunks, &mut window, *placeholders, written)));
            *refusal = refusal.take().or(refused.flatten().flatten());
        } else if chunks.geometry.filtered {
            let (count, part) = plan.parts(round.number);
            let window = Some(&mut window).filter(|_| begun);
            let parts = window.and_then(|window| call.attempt(|| chunks.prepare(window, part, storing.existing_only)));
            let mut parts = parts.unwrap_or_default().into_iter();
            for _ in 0..count {
                let Filtered { written, refusal, .. } = &mut *storing.filtered;
                let known = written.len();
                batch.clear();
                match parts.next().and_then(|part| call.attempt(|| Ok(chunks.encode(part, &mut batch, written)))) {
                    Some(refused) => *refusal = refusal.take().or(refused),
                    None => {
                        written.truncate(known);
                        batch.clear();
                    }
                }
                let placement = (storing.place)(&written[known..]);
                written[known..].iter_mut().for_each(|run| run.addr = run.addr.saturating_add(placement.addr()));
                packed::write(call, storing.site, chunks.disk, placement, &mut batch);
            }
        } else if begun && is_late && window.weight() <= LARGEST_LATE {
            std::mem::swap(&mut window, &mut last);
            is_last_due = true;
        } else if begun {
            store(call, chunks, &mut window);
        }
    }
    if is_last_due {
        store(call, chunks, &mut last);
    }
    team.recycle(last.into_buffer());
    team.recycle(window.into_buffer());
}

/// # Collective
/// A chunk that cannot be decoded stops only its aggregator's replies. So the error is that of the first such chunk,
/// however wide the windows are.
pub fn read(call: &mut Call<'_>, plan: &Plan, mut incoming: Option<&mut Incoming<'_, '_>>, chunks: &mut Chunks<'_>) {
    let team = call.team;
    let _span = team.meter.phase(if team.is_solo() { Phase::Plan } else { Phase::Exchange });
    let mut window = Window::new(chunks.geometry.element).within(team.spare());
    let mut damage = None;
    let mut rounds = Rounds::new(plan);
    while let Some(round) = rounds.begin(call, |from| incoming.as_ref()?.mapping.next(from)) {
        // A request ends with the rank that relays its reply, or with the sender's own.
        let mut post = team.post();
        let mut relay = Relay::new(team, true);
        let mut requests = Vec::new();
        let mut own = false;
        let inbox = &mut |from: Rank, request: &[u8]| requests.push((from, request.to_vec()));
        for (to, mut range) in round.windows {
            own |= to == team.rank();
            let Some(incoming) = incoming.as_deref().filter(|_| to != team.rank()) else { continue };
            let mut request = Vec::new();
            while let Some((part, len)) = call.attempt(|| Ok(incoming.request(range.clone(), &mut request))).flatten() {
                let via = relay.admit(to, len + request.len() as u64);
                request.extend(via.unwrap_or(team.rank()).to_le_bytes());
                post.send(to, via, std::mem::take(&mut request), inbox);
                range.start = part.end;
            }
        }
        let Some(ending) = rounds.finish(call, post, inbox).continue_value() else { return };

        let requests = requests.iter().filter_map(|(from, request)| {
            request
                .split_last_chunk()
                .map(|(request, via)| (*from, Some(Rank::from_le_bytes(*via)).filter(|via| via != from), request))
        });
        let is_wanted = damage.is_none() && (own || requests.clone().next().is_some());
        if let Some(range) = plan.window_of(team.rank(), round.number).filter(|_| is_wanted) {
            call.attempt(|| {
                window.begin(range)?;
                requests.clone().try_for_each(|(_, _, request)| parcel::mark(request, &mut window))?;
                incoming.as_deref().map_or(Ok(()), |incoming| mark(&incoming.mapping, &mut window))?;
                match chunks.load(&mut window) {
                    Err(error @ Error::Chunk { .. }) => damage = Some(error),
                    outcome => outcome?,
                }
                Ok(())
            });
        }
        own &= damage.is_none();
        // Where every rank reads its own window there are no replies to wait for.
        if !ending.has_parcels {
            if let Some(incoming) = incoming.as_deref_mut().filter(|_| own) {
                call.attempt(|| incoming.extract(window.range.clone(), window.bytes()));
            }
            continue;
        }
        let mut post = team.post_from(plan.aggregators);
        let mut receiving = Call::new(team);
        let mut take = |job: &mut dyn FnMut(&mut Incoming<'_, '_>) -> Result<()>| {
            receiving.attempt(|| job(incoming.as_deref_mut().expect("replies come only to ranks that asked")));
        };
        let unpack = |incoming: &mut Incoming<'_, '_>, reply: &[u8]| {
            incoming.unpack(reply, plan.window_at(parcel::origin(reply)).end)
        };
        for (to, via, request) in requests.filter(|_| damage.is_none()) {
            let mut reply = post.blank();
            if call.attempt(|| parcel::answer(request, &window, &mut reply)).is_some() {
                post.send(to, via, reply, &mut |_, reply| take(&mut |incoming| unpack(incoming, reply)));
            }
        }
        if own && !call.has_failed() {
            take(&mut |incoming| incoming.extract(window.range.clone(), window.bytes()));
        }
        post.finish((), |(), ()| (), &mut |_, reply| take(&mut |incoming| unpack(incoming, reply)));
        call.absorb(receiving);
    }
    team.recycle(window.into_buffer());
    call.attempt(|| damage.map_or(Ok(()), Err));
}

/// # Collective
/// Rank 0 reads for all ranks, which must have the same selection.
pub fn broadcast(
    call: &mut Call<'_>,
    span: Range<u64>,
    round: u64,
    mut incoming: Option<&mut Incoming<'_, '_>>,
    chunks: &mut Chunks<'_>,
) {
    let team = call.team;
    let geometry = chunks.geometry;
    let _span = team.meter.phase(Phase::Exchange);
    let mut window = Window::new(geometry.element);
    let mut from = span.start;
    loop {
        let mut load = || {
            let Some(incoming) = &incoming else { return Ok(None) };
            let Some(start) = incoming.mapping.next(from).filter(|start| *start < span.end) else { return Ok(None) };
            from = span.end.min(start.saturating_add(geometry.elements(round)));
            window.begin(start..from)?;
            mark(&incoming.mapping, &mut window)?;
            chunks.load(&mut window)?;
            Ok(Some((start..from, ByteBuf::from(window.bytes()))))
        };
        let Some((range, bytes)) = team.broadcast(team.is_root().then(|| call.attempt(&mut load).flatten())) else {
            return;
        };
        call.attempt(|| incoming.as_mut().map_or(Ok(()), |incoming| incoming.extract(range, &bytes)));
    }
}
