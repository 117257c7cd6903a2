//! The chunks of one dataset that this job placed. Every rank has the same record, and it grows with the
//! calls that allocated, not with the chunks: a box of unfiltered chunks is one run.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::selection::Region;

use super::{count, overlay};
use crate::space::Places;
use crate::transfer::{Run, runs_within};

/// After a commit, layers are forgotten if there are more than this, or if they have more runs.
const KEPT_LAYERS: usize = 256;
const KEPT_RUNS: usize = 1 << 16;

/// What one call placed, or several that were merged.
#[derive(Clone, Debug)]
struct Layer {
    /// What the runs' numbers count in.
    region: Region,
    /// The part of it that no shrink has cut off.
    valid: Region,
    runs: Vec<Run>,
    committed: bool,
}

#[derive(Clone, Debug)]
pub struct Placed {
    /// Oldest first.
    layers: Vec<Layer>,
    /// The size of every chunk, if they are unfiltered. Their runs then give the distance between them,
    /// which alignment can make greater.
    chunk_len: Option<u64>,
    /// The layers hold every chunk, so the file's index need not be read.
    pub complete: bool,
    /// Every chunk of the extent is allocated.
    pub full: bool,
    /// The chunks of the extent that the file's index was made for, and the part of them that still counts.
    pub indexed: Region,
    pub stored: Region,
    /// A shrink has dropped or changed chunks, so the index must switch together with the extent.
    pub shrunk: bool,
    /// A shrink has given unfiltered chunks a second place, which hides the first.
    pub has_moved: bool,
    /// Filtered chunks have been written that may carry on values from those that they replace.
    pub is_amended: bool,
}

impl Layer {
    /// The part of `query` that this layer may hold, and how many chunks in a row of it are consecutive in both.
    fn common(&self, query: &Region) -> (Region, u64) {
        let common = self.valid.intersection(query);
        let mut row = 1;
        for (dimension, along) in common.shape.iter().enumerate().rev() {
            row *= along;
            if *along != query.shape[dimension] || *along != self.region.shape[dimension] {
                break;
            }
        }
        (common, row)
    }

    fn find(&self, query: &Region, numbers: &Range<u64>, found: &mut Vec<Run>) {
        if !self.valid.meets(query) {
            return;
        }
        let (common, row) = self.common(query);
        let (mut number, end) = (common.translate(query, numbers.start), common.translate(query, numbers.end));
        while number < end {
            let here = self.region.translate(&common, number);
            let there = query.translate(&common, number);
            let len = (row - number % row).min(end - number);
            runs_within(&self.runs, here..here + len)
                .for_each(|run| Run { first: run.first - here + there, ..run }.push_to(found));
            let Some(next) = runs_within(&self.runs, here + len..u64::MAX).next() else { return };
            number = common.translate(&self.region, next.first).max(number + len);
        }
    }

    /// About how many runs this layer has when numbered in `region`.
    fn runs_in(&self, region: &Region) -> u64 {
        self.runs.len() as u64 + count(&self.runs) / self.common(region).1.max(2)
    }
}

impl Placed {
    /// For a dataset whose index in the file covers `stored`, or that has none.
    pub fn new(chunk_len: Option<u64>, stored: Region, has_index: bool) -> Self {
        Self {
            layers: Vec::new(),
            chunk_len,
            complete: !has_index,
            full: false,
            indexed: stored.clone(),
            stored,
            shrunk: false,
            has_moved: false,
            is_amended: false,
        }
    }

    /// The dataset is sure to have no chunk, here or in the file.
    pub fn is_void(&self) -> bool {
        self.complete && self.layers.is_empty()
    }

    /// The chunks among `numbers` of `region`.
    pub fn find(&self, region: &Region, numbers: Range<u64>) -> Vec<Run> {
        self.spaced(self.search(self.layers.iter(), region, numbers))
    }

    /// The chunks among `numbers` of `region` that are not yet committed.
    pub fn find_pending(&self, region: &Region, numbers: Range<u64>) -> Vec<Run> {
        self.spaced(self.search(self.pending(), region, numbers))
    }

    /// Records chunks. Those that they replace before any commit has led to them go to `discard`.
    pub fn add(&mut self, region: Region, runs: Vec<Run>, mut discard: impl FnMut(Addr, u64)) {
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return };
        if self.chunk_len.is_none() {
            let older = self.search(self.pending(), &region, first.first..last.end());
            if !older.is_empty() {
                overlay(runs.clone(), older, |run| discard(run.addr, run.count * run.size));
            }
        }
        self.layers.push(Layer { valid: region.clone(), region, runs, committed: false });
        self.merge();
    }

    /// Forgets every chunk outside `kept`. Those of the extent's `whole` region that await a commit go to `discard`.
    pub fn shrink(&mut self, whole: &Region, kept: &Region, mut discard: impl FnMut(Addr, u64)) {
        if kept == whole {
            return;
        }
        for part in whole.beyond(kept) {
            self.find_pending(&part, 0..part.count()).iter().for_each(|run| discard(run.addr, run.count * run.size));
        }
        self.layers.iter_mut().for_each(|layer| layer.valid = layer.valid.intersection(kept));
        self.layers.retain(|layer| layer.valid.count() > 0);
        let stored = self.stored.intersection(kept);
        self.shrunk |= stored.count() != self.stored.count();
        self.stored = stored;
    }

    /// At most how many chunks await a commit, and the numbers in `whole` between which they lie.
    pub fn pending_extent(&self, whole: &Region) -> (u64, Range<u64>) {
        let ends = |layer: &Layer| {
            let first = layer.runs.first().map_or(0, |run| run.first);
            let last = layer.runs.last().map_or(1, Run::end) - 1;
            [whole.translate(&layer.region, first), whole.count().min(whole.translate(&layer.region, last) + 1)]
        };
        let ends = self.pending().flat_map(ends);
        (self.pending().map(|layer| count(&layer.runs)).sum(), ends.clone().min().unwrap_or(0)..ends.max().unwrap_or(0))
    }

    /// The memory that a commit would let go, counting the copies that merging and committing make, and what
    /// layers add to each search.
    pub fn weight(&self) -> usize {
        let layers = self.pending().count();
        self.pending().map(|layer| 8 * size_of_val(&*layer.runs)).sum::<usize>() + layers * layers * 16
    }

    /// Only for a file that has placeholders: the addresses of a multi file's later members look like them.
    pub fn has_placeholders(&self) -> bool {
        self.pending().flat_map(|layer| &layer.runs).any(|run| run.placeholders().is_some())
    }

    pub(crate) fn replace_placeholders(&mut self, places: &Places) {
        for layer in self.layers.iter_mut().filter(|layer| !layer.committed) {
            for run in std::mem::take(&mut layer.runs) {
                match run.placeholders() {
                    Some(placeholders) => layer.runs.extend(run.at(places.of(placeholders))),
                    None => layer.runs.push(run),
                }
            }
        }
    }

    /// The file's index now covers `whole`.
    pub fn committed(&mut self, whole: Region) {
        (self.indexed, self.stored, self.shrunk, self.is_amended) = (whole.clone(), whole, false, false);
        self.layers.iter_mut().for_each(|layer| layer.committed = true);
        if self.layers.len() > KEPT_LAYERS || self.runs() > KEPT_RUNS {
            self.forget_layers();
        }
        self.merge();
    }

    /// For when the file's index has taken chunks that no layer has.
    pub fn forget_layers(&mut self) {
        self.layers = Vec::new();
        self.complete = false;
    }

    pub fn runs(&self) -> usize {
        self.layers.iter().map(|layer| layer.runs.len()).sum()
    }

    fn pending(&self) -> impl DoubleEndedIterator<Item = &Layer> + Clone {
        self.layers[self.layers.partition_point(|layer| layer.committed)..].iter()
    }

    fn search<'a>(
        &self,
        layers: impl DoubleEndedIterator<Item = &'a Layer>,
        region: &Region,
        numbers: Range<u64>,
    ) -> Vec<Run> {
        let mut found = Vec::new();
        let mut covered = 0;
        for layer in layers.rev() {
            let mut older = Vec::new();
            layer.find(region, &numbers, &mut older);
            covered += count(&older);
            if self.chunk_len.is_some() && !self.has_moved {
                // Each chunk has been placed once, so the layers do not overlap.
                found.append(&mut older);
            } else {
                found = overlay(found, older, |hidden| covered -= hidden.count);
            }
            if covered == numbers.end - numbers.start {
                break;
            }
        }
        found.sort_by_key(|run| run.first);
        found
    }

    fn spaced(&self, runs: Vec<Run>) -> Vec<Run> {
        let Some(size) = self.chunk_len else { return runs };
        let mut spaced = Vec::with_capacity(runs.len());
        for run in runs {
            if run.size == size {
                run.push_to(&mut spaced);
            } else {
                spaced.extend(run.singly().map(|chunk| Run { size, ..chunk }));
            }
        }
        spaced
    }

    /// Merges the newest layers while they are of like size, which leaves a logarithm of them. Boxes that would
    /// break into many rows stay apart.
    fn merge(&mut self) {
        while let [.., older, newer] = &self.layers[..] {
            let region = older.valid.hull(&newer.valid);
            let runs = older.runs.len() + newer.runs.len();
            let cheap = || older.runs_in(&region) + newer.runs_in(&region) <= 4 * runs as u64 + 16;
            if older.committed != newer.committed || older.runs.len() > 2 * newer.runs.len() || !cheap() {
                return;
            }
            let runs = self.search([older, newer].into_iter(), &region, 0..region.count());
            let merged = Layer { valid: region.clone(), region, runs, committed: older.committed };
            self.layers.truncate(self.layers.len() - 2);
            self.layers.extend(Some(merged).filter(|layer| !layer.runs.is_empty()));
        }
    }
}
