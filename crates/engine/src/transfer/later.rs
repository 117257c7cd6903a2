//! Hands the filtered chunks of a window to the thread that writes in the background, which filters them too.

use h5keel_format::chunks::Entry;

use super::{Chunks, Filters, Queue, Run, Window};
use crate::background::Batch;
use crate::error::{Error, Result};

/// Adds the chunks to the `written`, each with its own of the `placeholders`. None may be in its stored form already.
/// Returns why a chunk that is written in part is left out, if one is.
pub(super) fn hand_over(
    chunks: &mut Chunks<'_>,
    window: &mut Window,
    placeholders: Run,
    written: &mut Vec<Run>,
) -> Result<Option<Error>> {
    let Some(ready) = chunks.make_whole(window, u64::MAX, false)?.pop() else { return Ok(None) };
    let (disk, geometry) = (chunks.disk, chunks.geometry);
    let Filters { codec, cores, chunk } = &*chunks.filters();
    let recipe = codec.recipe().expect("only our own filters get placeholders");
    let most = disk.backlog.get().map_or(0, |backlog| backlog.piece() as usize / chunk).max(1);
    for piece in ready.chunks.chunk_by(|a, b| a.0 + 1 == b.0).flat_map(|neighbours| neighbours.chunks(most)) {
        let numbers = piece[0].0..piece[0].0 + piece.len() as u64;
        let run = placeholders.within(numbers.clone()).expect("each chunk of the write has a placeholder");
        let positions = geometry.positions(numbers);
        let elements = window.elements(positions.start - window.range.start..positions.end - window.range.start);
        let (recipe, cores, chunk) = (recipe.clone(), cores.for_thread(), *chunk);
        let filter = move |elements: &[u8]| filter(Filters { codec: recipe.codec(), cores: &cores, chunk }, elements);
        disk.write_chunks_later((run.addr..run.addr_of(run.end()), elements), filter)?;
        run.push_to(written);
    }
    Ok(ready.refusal)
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
