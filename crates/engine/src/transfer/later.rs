//! Hands chunks to the thread that writes in the background, which filters them too.

use std::borrow::Cow;

use h5keel_format::Addr;
use h5keel_format::chunks::Entry;

use super::window::EncodedChunk;
use super::{Chunks, Filters, Queue, Run, Window};
use crate::background::Batch;
use crate::error::{Error, Result};

/// Adds the chunks of a window to the `written`. They take the window's `placeholders` without a gap, so that chunks
/// which lie apart still share a job, a lock and a write. Returns why a chunk that is written in part is left out, if one is.
pub(super) fn hand_over_window(
    chunks: &mut Chunks<'_>,
    window: &mut Window,
    placeholders: Run,
    written: &mut Vec<Run>,
) -> Result<Option<Error>> {
    let Some(ready) = chunks.make_whole(window, u64::MAX, false)?.pop() else { return Ok(None) };
    let Some(&(lowest, _)) = ready.chunks.first() else { return Ok(ready.refusal) };
    let (most, geometry, start) = (most_at_a_time(chunks), chunks.geometry, window.range.start);
    let (stored, plain): (Vec<_>, Vec<_>) = ready.chunks.iter().partition(|(_, stored)| stored.is_some());
    let mut runs = Vec::new();
    for piece in plain.chunks(most).chain(stored.chunks(most)) {
        let first = placeholders.addr_of(lowest) + runs.len() as u64;
        let stored = Vec::from_iter(piece.iter().filter_map(|(_, stored)| stored.as_ref()));
        if stored.is_empty() {
            let stretches = piece.chunk_by(|a, b| a.0 + 1 == b.0).map(|stretch| {
                let positions = geometry.positions(stretch[0].0..stretch[0].0 + stretch.len() as u64);
                window.elements(positions.start - start..positions.end - start)
            });
            hand_over(chunks, first, &Vec::from_iter(stretches))?;
        } else {
            hand_over_stored(chunks, first, &stored)?;
        }
        runs.extend(piece.iter().zip(first..).map(|((number, _), addr)| Run::placeholders_at(addr, *number, 1)));
    }
    runs.sort_unstable_by_key(|run| run.first);
    runs.into_iter().for_each(|run| run.push_to(written));
    Ok(ready.refusal)
}

/// How many chunks [`hand_over`] takes.
pub fn most_at_a_time(chunks: &Chunks<'_>) -> usize {
    let chunk = chunks.geometry.bytes(chunks.geometry.chunk);
    chunks.disk.backlog.get().map_or(0, |backlog| backlog.piece() / chunk).max(1) as usize
}

/// Hands over the elements of whole chunks, in some `stretches`. They have the placeholders from `first` on.
pub fn hand_over(chunks: &mut Chunks<'_>, first: Addr, stretches: &[&[u8]]) -> Result<()> {
    let Filters { codec, cores, chunk } = &*chunks.filters();
    let recipe = codec.recipe().expect("only our own filters get placeholders");
    let (cores, chunk) = (cores.for_thread(), *chunk);
    let filter = move |elements: &[u8]| filter(Filters { codec: recipe.codec(), cores: &cores, chunk }, elements);
    let elements = joined(stretches);
    chunks.disk.write_chunks_later((first..first + (elements.len() / chunk) as u64, &elements), filter)
}

/// [`hand_over`], for chunks that the program has filtered itself.
fn hand_over_stored(chunks: &Chunks<'_>, first: Addr, stored: &[&EncodedChunk]) -> Result<()> {
    let mut end = 0;
    let entries = Vec::from_iter(stored.iter().map(|EncodedChunk { bytes, mask, .. }| {
        let (addr, size) = (end, bytes.len() as u64);
        end += size;
        Entry { addr, size, mask: *mask }
    }));
    let parts = Vec::from_iter(stored.iter().map(|chunk| &chunk.bytes[..]));
    let keep = move |bytes: &[u8]| Ok((bytes.to_vec(), entries));
    chunks.disk.write_chunks_later((first..first + stored.len() as u64, &joined(&parts)), keep)
}

fn joined<'a>(parts: &[&'a [u8]]) -> Cow<'a, [u8]> {
    if let [only] = parts { Cow::Borrowed(only) } else { parts.concat().into() }
}

fn filter(mut filters: Filters<'_>, elements: &[u8]) -> Result<Batch> {
    let mut queue = Queue::from_iter(elements.chunks(filters.chunk));
    filters.work_ahead(std::slice::from_mut(&mut queue))?;
    let (mut bytes, mut entries) = Batch::default();
    for _ in 0..elements.len() / filters.chunk {
        let addr = bytes.len() as u64;
        let mask = filters.encode_next(&mut queue, &mut bytes)?;
        entries.push(Entry { addr, size: bytes.len() as u64 - addr, mask });
    }
    Ok((bytes, entries))
}
