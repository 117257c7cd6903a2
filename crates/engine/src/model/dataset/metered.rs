//! What a transfer tells the report about itself.

use h5keel_common::report::{Count, Meter, Way};
use h5keel_format::message::Layout;

use super::{Dataset, Request, Target};
use crate::model::properties::Transfer;
use crate::transfer::plan::{Route, Summary};

impl Dataset {
    pub fn meter(&self) -> &Meter {
        &self.node.file.team.meter
    }

    /// The bytes that a request selects, if the report wants them.
    #[inline]
    pub(super) fn weigh(&self, request: Option<&Request<'_>>, writing: bool) -> u64 {
        request.filter(|_| self.meter().is_on()).map_or(0, |Request { conversion, file_space, .. }| {
            file_space
                .selected()
                .saturating_mul(if writing { conversion.dst_size() } else { conversion.src_size() } as u64)
        })
    }

    /// Runs a read or a write as one call of the report.
    #[inline]
    pub(super) fn metered<T>(&self, writing: bool, bytes: u64, transfer: &Transfer, call: impl FnOnce() -> T) -> T {
        let way = match transfer.collective {
            _ if self.node.file.team.is_solo() => Way::Serial,
            true => Way::Empty,
            false => Way::Asked,
        };
        self.meter().transfer(self.node.addr, writing, bytes, way, call)
    }
}

impl Target<'_> {
    #[inline]
    pub(super) fn note_selection(&self, mine: &Summary) {
        let meter = &self.file.team.meter;
        if meter.is_on() {
            meter.count_all([
                (Count::Bytes, self.description.geometry().bytes(mine.elements)),
                (Count::Runs, mine.runs),
            ]);
        }
    }

    /// `sharded` says that each rank was given only its part of the chunk index.
    #[inline]
    pub(super) fn note_route(&self, route: Route, summary: &Summary, sharded: bool) {
        self.file.team.meter.take(|| match route {
            _ if self.file.team.is_solo() => Way::Serial,
            Route::Direct => Way::LongRuns,
            Route::Single(_) if summary.ranks == 1 => Way::OneRank,
            Route::Single(_) => Way::SameElements,
            Route::Broadcast => Way::Broadcast,
            Route::Exchange if self.description.is_filtered() => Way::Filtered,
            Route::Exchange if sharded => Way::LargeIndex,
            Route::Exchange if summary.partial => Way::Members,
            Route::Exchange => Way::ShortRuns,
        });
    }

    pub(super) fn note_journal(&self) {
        self.file.team.meter.take(|| match &self.description {
            description if description.datatype.has_heap_data() => Way::JournalHeap,
            description if matches!(description.layout, Layout::Compact(_)) => Way::JournalCompact,
            description if description.is_filtered() => Way::JournalFiltered,
            _ => Way::JournalUnallocated,
        });
    }
}
