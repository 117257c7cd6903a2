//! Which writes of filtered data leave their filters to the thread in the background.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::selection::Region;

use super::allocate::discard;
use crate::error::Result;
use crate::file::{Collective, learn_places, take_placeholders};
use crate::target::{AgreedTarget, may_replicate};
use crate::transfer::later::{hand_over, most_at_a_time};
use crate::transfer::{Chunks, Run};

/// # Collective
/// The first of `count` placeholders, if the threads are to filter the chunks into which all ranks write `len` bytes.
pub fn placeholders_for(
    call: &Collective<'_>,
    target: &AgreedTarget<'_>,
    count: u64,
    len: u64,
) -> Result<Option<Addr>> {
    let (disk, geometry) = (target.file.disk(), target.description.geometry());
    let Some(backlog) = disk.backlog.get().filter(|_| may_replicate(call.team, count as usize)) else {
        return Ok(None);
    };
    let is_willing = backlog.takes_chunks(len / u64::from(call.team.size()), geometry.bytes(geometry.chunk))
        && target.codec().and_then(|codec| codec.recipe()).is_some_and(|recipe| recipe.never_refuses());
    take_placeholders(call, count, is_willing)
}

/// # Collective
/// Comes before a write that may replace the chunks among `numbers` of a `region`. If threads were to place the old
/// and the new ones by turns, the space of the old would be freed in pieces too small to use again.
pub fn await_replaced(
    call: &Collective<'_>,
    target: &AgreedTarget<'_>,
    region: &Region,
    numbers: Range<u64>,
) -> Result<()> {
    let placed = (target.file.replica().placeholders > 0).then(|| target.placed()).flatten();
    let old = placed.map_or(Vec::new(), |placed| placed.find_pending(region, numbers));
    if old.iter().any(|run| run.placeholders().is_some()) { learn_places(call) } else { Ok(()) }
}

/// For a serial file: hands over some `cells`, with the placeholders from `first` on, and makes them the dataset's chunks.
/// Each is its number in the `whole` extent, whether it was written in part, and its elements.
pub fn enter_cells(
    (target, whole): (&AgreedTarget<'_>, &Region),
    chunks: &mut Chunks<'_>,
    first: Addr,
    cells: &[(u64, bool, &[u8])],
) -> Result<()> {
    let most = most_at_a_time(chunks);
    for (piece, first) in cells.chunks(most).zip((first..).step_by(most)) {
        hand_over(chunks, first, &Vec::from_iter(piece.iter().map(|cell| cell.2)))?;
    }
    let mut runs = Vec::new();
    for (&(number, ..), addr) in cells.iter().zip(first..) {
        Run::placeholders_at(addr, number, 1).push_to(&mut runs);
    }
    target.place(|placed| {
        placed.is_amended |= cells.iter().any(|(_, is_partial, _)| *is_partial);
        placed.add(whole.clone(), runs, |addr, len| discard(target.structural(), addr, len));
    })
}
