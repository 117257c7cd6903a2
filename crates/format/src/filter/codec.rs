//! Runs a pipeline over chunks.

use super::deflate::{self, Deflate};
use super::error::{FilterError, Result};
use super::foreign::Foreign;
use super::registry::Registry;
use super::shuffle::Shuffle;
use super::szip::Szip;
use super::transform::{Checksums, Failure, Transform, append, grow};
use super::{fletcher32, nbit, scale_offset};
use crate::pipeline::{Filter, Pipeline};
use crate::{Cause, Filters};

/// A pipeline ready to run. It keeps its buffers and compressor state, so that a chunk allocates nothing.
pub struct Codec {
    stages: Vec<Stage>,
    /// The output of the latest stage, and room for that of the next.
    scratch: [Vec<u8>; 2],
}

/// What another thread needs to make a [`Codec`] that gives the same results.
#[derive(Clone)]
pub struct Recipe(Pipeline);

impl Recipe {
    /// Whether it takes every chunk, since a filter that refuses one is skipped.
    pub fn never_refuses(&self) -> bool {
        self.0.0.iter().all(|filter| filter.is_optional() || filter.id == Filter::FLETCHER32)
    }

    pub fn codec(&self) -> Codec {
        Codec::new(&self.0, &Registry::default())
    }
}

struct Stage {
    filter: Filter,
    action: Action,
}

enum Action {
    /// Fletcher32, which needs no copy of the chunk.
    Checksum,
    Transform(Box<dyn Transform>),
    /// The error waits for a chunk that needs the filter, since one that skipped it can still be read.
    Unusable(FilterError),
}

impl Stage {
    fn new(filter: &Filter, registry: &Registry) -> Self {
        fn boxed(transform: impl Transform + 'static) -> Box<dyn Transform> {
            Box::new(transform)
        }
        let values = &filter.values[..];
        let checked =
            |built: Option<_>| built.map_or_else(|| Action::Unusable(filter.bad_parameters()), Action::Transform);
        let action = match filter.id {
            Filter::FLETCHER32 => Some(Action::Checksum),
            Filter::DEFLATE => Some(checked(Deflate::new(values).map(boxed))),
            Filter::SHUFFLE => Some(checked(Shuffle::new(values).map(boxed))),
            Filter::NBIT => Some(checked(nbit::transform(values))),
            Filter::SCALE_OFFSET => Some(checked(scale_offset::transform(values))),
            Filter::SZIP => registry.szip().map(|library| checked(Szip::new(library, values).map(boxed))),
            id => registry.class(id).map(|class| Action::Transform(boxed(Foreign::new(class, filter)))),
        };
        Self { filter: filter.clone(), action: action.unwrap_or_else(|| Action::Unusable(filter.unavailable())) }
    }

    fn is_checksum(&self) -> bool {
        matches!(self.action, Action::Checksum)
    }

    fn shuffles(&self) -> bool {
        self.filter.id == Filter::SHUFFLE && self.filter.values != [1]
    }

    /// Appends to `out` and returns true, or leaves `out` alone and returns false if the filter is skipped.
    fn encode(&mut self, input: &[u8], is_shuffled: bool, out: &mut Vec<u8>) -> Result<bool> {
        let start = out.len();
        let outcome = match &mut self.action {
            Action::Checksum => append(out, input).and_then(|()| fletcher32::seal(out, start)),
            Action::Transform(transform) if is_shuffled && transform.drops_bits() => Err(Failure::Refused),
            Action::Transform(transform) => transform.encode(input, out),
            Action::Unusable(_) if self.filter.is_optional() => return Ok(false),
            Action::Unusable(error) => return Err(error.clone()),
        };
        outcome.map(|()| true).or_else(|failure| {
            out.truncate(start);
            match failure {
                Failure::Memory => Err(no_memory(input.len())),
                Failure::Refused if self.filter.is_optional() => Ok(false),
                Failure::Refused => Err(FilterError::Encode(self.filter.label())),
            }
        })
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], checksums: Checksums) -> Result<usize> {
        match &mut self.action {
            Action::Transform(transform) => transform.decode(input, out, checksums).map_err(|failure| match failure {
                Failure::Memory => no_memory(out.len()),
                Failure::Refused => FilterError::Decode(self.filter.label()),
            }),
            Action::Unusable(error) => Err(error.clone()),
            Action::Checksum => unreachable!("a checksum is stripped in place"),
        }
    }
}

fn no_memory(len: usize) -> FilterError {
    FilterError::Memory(len as u64)
}

impl Codec {
    /// `pipeline` has been localized, or read from a file.
    pub fn new(pipeline: &Pipeline, registry: &Registry) -> Self {
        let stages = pipeline.0.iter().take(Pipeline::MAX_FILTERS).map(|filter| Stage::new(filter, registry));
        Self { stages: stages.collect(), scratch: Default::default() }
    }

    /// `None` if a filter is not our own code, which alone may leave the program's thread, or if none compresses:
    /// the others are as quick as a copy.
    pub fn recipe(&self) -> Option<Recipe> {
        let compresses = |filter: &Filter| matches!(filter.id, Filter::DEFLATE | Filter::NBIT | Filter::SCALE_OFFSET);
        let is_ours = |filter: &Filter| compresses(filter) || matches!(filter.id, Filter::SHUFFLE | Filter::FLETCHER32);
        let filters = || self.stages.iter().map(|stage| &stage.filter);
        (filters().all(is_ours) && filters().any(compresses)).then(|| Recipe(Pipeline(filters().cloned().collect())))
    }

    /// About the most memory that it takes for chunks of `len` bytes.
    pub fn memory(&self, len: usize) -> usize {
        /// Those of libdeflate and of zlib-rs.
        const TABLES: usize = (704 + 384) << 10;
        let last = self.stages.iter().rposition(|stage| !stage.is_checksum()).unwrap_or(0);
        Self::room(&self.stages[..last], len).saturating_mul(last.min(2)).saturating_add(TABLES)
    }

    /// From here on it encodes as a new codec would. Otherwise a chunk's stored form can depend on the chunks before it.
    pub fn restart(&mut self) {
        for stage in &mut self.stages {
            if let Action::Transform(transform) = &mut stage.action {
                transform.restart();
            }
        }
    }

    /// How many chunks of `len` make about `bytes`, and may be followed by a restart at no cost.
    pub fn streak(len: usize, bytes: usize) -> usize {
        let period = if len <= deflate::SHORT { deflate::CHUNKS_PER_TRIAL as usize + 1 } else { 1 };
        bytes.div_ceil(len.max(1)).next_multiple_of(period)
    }

    /// Fails if a mandatory filter is missing, so that a write can stop before it moves any data.
    pub fn check_writable(&self) -> Result<()> {
        self.stages.iter().try_for_each(|stage| match &stage.action {
            Action::Unusable(error) if !stage.filter.is_optional() => Err(error.clone()),
            _ => Ok(()),
        })
    }

    /// Appends the stored form of `raw` to `out`, and returns the mask of the optional filters that were
    /// skipped. After an error, `out` is as it was.
    pub fn encode(&mut self, raw: &[u8], out: &mut Vec<u8>) -> Result<u32> {
        let start = out.len();
        // The last stage before the closing checksums writes straight to `out`.
        let transforms = self.stages.iter().rposition(|stage| !stage.is_checksum()).map_or(0, |last| last + 1);
        let [latest, next] = &mut self.scratch;
        let (mut mask, mut is_raw, mut is_shuffled, mut delivered) = (0, true, false, false);
        for (index, stage) in self.stages[..transforms].iter_mut().enumerate() {
            let is_last = index + 1 == transforms;
            next.clear();
            if !stage.encode(if is_raw { raw } else { latest }, is_shuffled, if is_last { out } else { next })? {
                mask |= 1 << index;
            } else if is_last {
                delivered = true;
            } else {
                std::mem::swap(latest, next);
                is_raw = false;
                is_shuffled |= stage.shuffles();
            }
        }
        let placed = if delivered { Ok(()) } else { append(out, if is_raw { raw } else { latest }) };
        let sealed =
            placed.and_then(|()| (transforms..self.stages.len()).try_for_each(|_| fletcher32::seal(out, start)));
        sealed.map(|()| mask).map_err(|_| {
            out.truncate(start);
            no_memory(raw.len())
        })
    }

    /// Fails if `stored` bytes that skipped the filters in `mask` cannot give a chunk of `raw` bytes.
    /// It comes before memory is taken for them.
    pub fn check_decodable(&self, stored: u64, mask: u32, raw: u64) -> Result<()> {
        let applied = self.stages.iter().enumerate().filter(|(index, _)| mask & 1 << index == 0);
        if let Some((_, Stage { action: Action::Unusable(error), .. })) =
            applied.clone().rfind(|(_, stage)| matches!(stage.action, Action::Unusable(_)))
        {
            return Err(error.clone());
        }
        super::inflation::check(applied.map(|(_, stage)| &stage.filter), stored, raw)
    }

    /// Fills all of `raw` from a chunk that skipped the filters in `mask`.
    pub fn decode(&mut self, stored: &[u8], mask: u32, raw: &mut [u8], checksums: Checksums) -> Result<()> {
        let applied = |index: &usize| mask & 1 << index == 0;
        let first = (0..self.stages.len()).find(applied);
        let mut len = stored.len();
        let mut is_stored = true;
        let mut delivered = false;
        for index in (0..self.stages.len()).rev().filter(applied) {
            let room = Self::room(&self.stages[..index], raw.len());
            let [latest, next] = &mut self.scratch;
            let stage = &mut self.stages[index];
            let input = if is_stored { &stored[..len] } else { &latest[..len] };
            if stage.is_checksum() {
                len = fletcher32::unseal(&stage.filter, input, checksums)?;
            } else if Some(index) == first {
                (len, delivered) = (stage.decode(input, raw, checksums)?, true);
            } else {
                grow(next, room.saturating_sub(next.len())).map_err(|_| no_memory(raw.len()))?;
                len = stage.decode(input, &mut next[..room], checksums)?;
                std::mem::swap(latest, next);
                is_stored = false;
            }
        }
        if len != raw.len() {
            return Err(FilterError::Size { expected: raw.len() as u64, actual: len as u64 });
        }
        if !delivered {
            raw.copy_from_slice(if is_stored { &stored[..len] } else { &self.scratch[0][..len] });
        }
        Ok(())
    }

    /// The most that `stages` are believed to make of `len` bytes, which bounds what damage can inflate to.
    fn room(stages: &[Stage], len: usize) -> usize {
        const HEADERS: usize = 64 << 10;
        if stages.iter().all(|stage| matches!(stage.filter.id, Filter::SHUFFLE | Filter::FLETCHER32)) {
            len + stages.len() * fletcher32::LEN
        } else {
            len.saturating_mul(2).saturating_add(HEADERS)
        }
    }
}

impl Filters for Registry {
    fn undo(&self, pipeline: &Pipeline, stored: &[u8], mask: u32, plain: &mut [u8]) -> std::result::Result<(), Cause> {
        Ok(Codec::new(pipeline, self).decode(stored, mask, plain, Checksums::Verify)?)
    }
}

impl std::fmt::Debug for Codec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.stages.iter().map(|stage| &stage.filter)).finish()
    }
}
