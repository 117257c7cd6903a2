//! Hands chunks to the thread that writes in the background, which filters them too.

use h5keel_format::Addr;
use h5keel_format::chunks::Entry;

use super::{Chunks, Filters, Queue, Run, Window};
use crate::background::Batch;
use crate::error::{Error, Result};

/// Adds the chunks of a window to the `written`, each with its own of the `placeholders`.
/// Returns why a chunk that is written in part is left out, if one is.
pub(super) fn hand_over_window(
    chunks: &mut Chunks<'_>,
    window: &mut Window,
    placeholders: Run,
    written: &mut Vec<Run>,
) -> Result<Option<Error>> {
    let Some(ready) = chunks.make_whole(window, u64::MAX, false)?.pop() else { return Ok(None) };
    let most = most_at_a_time(chunks);
    let stretches = ready.chunks.chunk_by(|a, b| a.0 + 1 == b.0 && a.1.is_none() && b.1.is_none());
    for piece in stretches.flat_map(|stretch| stretch.chunks(most)) {
        let (first, stored) = &piece[0];
        let numbers = *first..first + piece.len() as u64;
        let run = placeholders.within(numbers.clone()).expect("each chunk of the write has a placeholder");
        if let Some(stored) = stored {
            let entry = Entry { addr: 0, size: stored.bytes.len() as u64, mask: stored.mask };
            let keep = move |bytes: &[u8]| Ok((bytes.to_vec(), vec![entry]));
            chunks.disk.write_chunks_later((run.addr..run.addr + 1, &stored.bytes), keep)?;
        } else {
            let (positions, start) = (chunks.geometry.positions(numbers), window.range.start);
            hand_over(chunks, run.addr, window.elements(positions.start - start..positions.end - start))?;
        }
        run.push_to(written);
    }
    Ok(ready.refusal)
}

/// How many chunks [`hand_over`] takes.
pub fn most_at_a_time(chunks: &Chunks<'_>) -> usize {
    let chunk = chunks.geometry.bytes(chunks.geometry.chunk);
    chunks.disk.backlog.get().map_or(0, |backlog| backlog.piece() / chunk).max(1) as usize
}

/// Hands over the `elements` of whole chunks, which have the placeholders from `first` on.
pub fn hand_over(chunks: &mut Chunks<'_>, first: Addr, elements: &[u8]) -> Result<()> {
    let Filters { codec, cores, chunk } = &*chunks.filters();
    let recipe = codec.recipe().expect("only our own filters get placeholders");
    let (cores, chunk) = (cores.for_thread(), *chunk);
    let filter = move |elements: &[u8]| filter(Filters { codec: recipe.codec(), cores: &cores, chunk }, elements);
    chunks.disk.write_chunks_later((first..first + (elements.len() / chunk) as u64, elements), filter)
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
