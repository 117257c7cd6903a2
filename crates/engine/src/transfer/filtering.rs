//! Runs the filters over many chunks, on several threads where that gains. No result depends on how many there are.

use std::vec;

use h5keel_format::filter::{Checksums, Codec, FilterError, Recipe};

use super::{Flow, Run};
use crate::cores::Cores;
use crate::error::{Error, Result};

/// The most that a rank takes in at a time to feed its threads. The stored form may take as much again.
pub const MOST_HELD: u64 = 8 << 20;

/// The most that the codecs of all further threads take.
const CODEC_MEMORY: usize = 16 << 20;

/// Threads take chunks in *pieces* of about this many bytes.
const PIECE: usize = 32 << 10;

/// Compressing this many bytes, or decoding this many stored ones, takes several times as long as starting a thread.
const WRITE_SHARE: u64 = 128 << 10;
const READ_SHARE: u64 = 256 << 10;

/// Beginning to decode a chunk takes about as long as this many stored bytes.
const CHUNK_COST: u64 = 256;

/// How many threads would gain in decoding these chunks. What was compressed well is decoded as quickly as it is copied.
pub(super) fn decoding_shares(runs: &[Run]) -> u64 {
    let cost = |run: &Run| run.count.saturating_mul(run.size.saturating_add(CHUNK_COST));
    runs.iter().map(cost).fold(0, u64::saturating_add) / READ_SHARE
}

/// The filters of one transfer.
pub struct Filters<'a> {
    pub codec: Codec,
    pub cores: &'a Cores,
    /// The bytes of a chunk's elements.
    pub chunk: usize,
}

/// A chunk's stored bytes, and the room for its elements.
pub(super) type Decoding<'a> = (Run, &'a [u8], &'a mut [u8]);

impl Filters<'_> {
    /// How many bytes of elements it wants at a time, of `total`, to keep its threads busy. Without threads it is 0.
    pub fn appetite(&self, flow: Flow, total: u64) -> u64 {
        let share = if flow == Flow::Write { WRITE_SHARE } else { READ_SHARE };
        let Some((_, helpers)) = self.helpers(total / share, total / self.chunk.max(1) as u64) else { return 0 };
        (((helpers + 1) * (2 * self.chunk).max(1 << 20)) as u64).min(MOST_HELD).min(total)
    }

    /// How many further threads are worth starting for so many `shares` of work in so many `chunks`, if any are.
    fn helpers(&self, shares: u64, chunks: u64) -> Option<(Recipe, usize)> {
        let shares = shares.min(chunks) as usize;
        let recipe = (shares > 1).then(|| self.codec.recipe())??;
        let helpers = (shares.min(self.cores.threads()) - 1).min(CODEC_MEMORY / self.codec.memory(self.chunk));
        (helpers > 0).then_some((recipe, helpers))
    }

    /// The chunks of a piece.
    fn piece(&self) -> usize {
        Codec::streak(self.chunk, PIECE)
    }

    /// Has threads filter the `queues`, if that gains. Otherwise each chunk is filtered when its turn comes.
    pub fn work_ahead(&mut self, queues: &mut [Queue<'_>]) -> Result<()> {
        let count: u64 = queues.iter().map(|queue| queue.chunks.len() as u64).sum();
        let Some((recipe, helpers)) = self.helpers(count * self.chunk as u64 / WRITE_SHARE, count) else {
            return Ok(());
        };
        let len = self.piece();
        let mut tasks: Vec<_> =
            queues.iter().flat_map(|queue| queue.chunks.chunks(len)).map(|raw| (raw, None)).collect();
        self.cores.share(helpers, &mut tasks, (&mut self.codec, || recipe.codec()), |codec, (raw, piece)| {
            *piece = Some(Piece::new(codec, raw));
        })?;
        let mut pieces = Vec::from_iter(tasks.into_iter().filter_map(|(_, piece)| piece)).into_iter();
        for queue in queues {
            queue.pieces = pieces.by_ref().take(queue.chunks.len().div_ceil(len)).collect();
        }
        Ok(())
    }

    /// Appends the stored form of the `queue`'s next chunk to `packed`, and returns its filter mask.
    pub(super) fn encode_next(&mut self, queue: &mut Queue<'_>, packed: &mut Vec<u8>) -> Result<u32> {
        let (number, len) = (queue.taken, self.piece());
        queue.taken += 1;
        if let Some(piece) = queue.pieces.get_mut(number / len) {
            return piece.take(packed);
        }
        if number.is_multiple_of(len) {
            self.codec.restart();
        }
        Ok(self.codec.encode(queue.chunks[number], packed)?)
    }

    /// Decodes some or all of a `batch`. The error is that of the first one that fails.
    pub(super) fn decode<'c>(
        &mut self,
        (mut chunks, batch): (impl Iterator<Item = Decoding<'c>>, &[Run]),
        verify: Checksums,
    ) -> Result<()> {
        let decode = |codec: &mut Codec, (chunk, stored, raw): &mut Decoding<'_>| {
            codec.decode(stored, chunk.mask, raw, verify).map_err(|cause| (chunk.addr, cause))
        };
        let outcome = match self.helpers(decoding_shares(batch), batch.len() as u64) {
            None => chunks.try_for_each(|mut chunk| decode(&mut self.codec, &mut chunk)),
            Some((recipe, helpers)) => {
                let mut chunks = Vec::from_iter(chunks);
                let mut tasks: Vec<_> = chunks.chunks_mut(self.piece()).map(|piece| (piece, Ok(()))).collect();
                self.cores.share(
                    helpers,
                    &mut tasks,
                    (&mut self.codec, || recipe.codec()),
                    |codec, (piece, outcome)| {
                        *outcome = piece.iter_mut().try_for_each(|chunk| decode(codec, chunk));
                    },
                )?;
                tasks.into_iter().try_for_each(|(_, outcome)| outcome)
            }
        };
        outcome.map_err(|(addr, cause)| Error::Chunk { addr, cause })
    }
}

/// Chunks to be filtered in order. The codec starts afresh with each piece of it, whichever thread has that.
pub struct Queue<'a> {
    chunks: Vec<&'a [u8]>,
    taken: usize,
    /// All of them, if threads have worked ahead.
    pieces: Vec<Piece>,
}

impl<'a> FromIterator<&'a [u8]> for Queue<'a> {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(chunks: I) -> Self {
        Self { chunks: Vec::from_iter(chunks), taken: 0, pieces: Vec::new() }
    }
}

/// Filtered chunks that lie end to end.
struct Piece {
    bytes: Vec<u8>,
    /// Where the next one begins.
    start: usize,
    /// The mask and the end of each.
    outcomes: vec::IntoIter<Result<(u32, usize), FilterError>>,
}

impl Piece {
    fn new(codec: &mut Codec, chunks: &[&[u8]]) -> Self {
        let mut bytes = Vec::new();
        codec.restart();
        let outcomes = chunks.iter().map(|raw| codec.encode(raw, &mut bytes).map(|mask| (mask, bytes.len())));
        let outcomes = Vec::from_iter(outcomes).into_iter();
        Self { bytes, start: 0, outcomes }
    }

    fn take(&mut self, packed: &mut Vec<u8>) -> Result<u32> {
        let (mask, end) = self.outcomes.next().expect("a piece has an outcome for each chunk")?;
        let stored = &self.bytes[std::mem::replace(&mut self.start, end)..end];
        packed.try_reserve(stored.len()).map_err(|_| Error::Memory(stored.len() as u64))?;
        packed.extend_from_slice(stored);
        Ok(mask)
    }
}
