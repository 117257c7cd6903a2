//! Reading a dataset's index, of whatever kind the file has.

use std::ops::{ControlFlow, Range};

use h5keel_format::Source;
use h5keel_format::chunks::{self, ChunkIndex, Entry};
use h5keel_format::selection::{Coords, Region};

use crate::error::Result;
use crate::transfer::Run;

/// A dataset's index in the file.
#[derive(Clone)]
pub struct Stored {
    pub index: ChunkIndex,
    /// The chunks that count. A killed writer, or a shrink that is not yet committed, leaves entries outside.
    pub valid: Region,
    /// If chunks that reach past the extent skipped the filters: how many along each dimension do not.
    pub filtered_within: Option<Coords>,
}

impl Stored {
    /// The chunks among `numbers` of `region`, in at most about `limit` runs, and the number at which the search stopped.
    pub fn find(
        &self,
        source: &dyn Source,
        region: &Region,
        numbers: Range<u64>,
        limit: usize,
    ) -> Result<(Vec<Run>, u64)> {
        let common = region.intersection(&self.valid);
        let mut runs = Vec::new();
        let mut until = numbers.end;
        let wanted = common.translate(region, numbers.start)..common.translate(region, numbers.end);
        if wanted.is_empty() {
            return Ok((runs, until));
        }
        let same = common == *region;
        chunks::visit(source, &self.index, &common, wanted.start, &mut |number, entry| {
            let first = if same { number } else { region.translate(&common, number) };
            if number >= wanted.end || runs.len() >= limit {
                until = until.min(first);
                return ControlFlow::Break(());
            }
            let size = self.size_of(&entry);
            let at_edge =
                |within: &Coords| common.coords(number).iter().zip(within).any(|(coord, along)| coord >= along);
            let mask = if self.filtered_within.as_ref().is_some_and(at_edge) { u32::MAX } else { entry.mask };
            Run { first, count: 1, addr: entry.addr, size, mask }.push_to(&mut runs);
            if number + 1 < wanted.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok((runs, until))
    }

    /// An unfiltered chunk is as large as its shape says, whatever its entry claims.
    pub(super) fn size_of(&self, entry: &Entry) -> u64 {
        if self.index.filtered {
            entry.size
        } else {
            self.index.chunk.iter().product::<u64>() * self.index.element_size
        }
    }
}
