//! What a transfer tells the report about itself.

use h5keel_common::report::{Count, Way};
use h5keel_format::message::Layout;

use super::private::Target;
use crate::transfer::plan::{Route, Summary};

#[inline]
pub fn note_selection(target: &Target<'_>, mine: &Summary) {
    let meter = &target.file.team.meter;
    if meter.is_on() {
        meter.count_all([(Count::Bytes, target.description.geometry().bytes(mine.elements)), (Count::Runs, mine.runs)]);
    }
}

/// `is_sharded` says that each rank was given only its part of the chunk index.
#[inline]
pub fn note_route(target: &Target<'_>, route: Route, summary: &Summary, is_sharded: bool) {
    target.file.team.meter.take(|| match route {
        _ if target.file.team.is_solo() => Way::Serial,
        Route::Direct => Way::LongRuns,
        Route::Single(_) if summary.ranks == 1 => Way::OneRank,
        Route::Single(_) => Way::SameElements,
        Route::Broadcast => Way::Broadcast,
        Route::Exchange if target.description.is_filtered() => Way::Filtered,
        Route::Exchange if is_sharded => Way::LargeIndex,
        Route::Exchange if summary.partial => Way::Members,
        Route::Exchange => Way::ShortRuns,
    });
}

pub fn note_journal(target: &Target<'_>) {
    target.file.team.meter.take(|| match &target.description {
        description if description.datatype.has_heap_data() => Way::JournalHeap,
        description if matches!(description.layout, Layout::Compact(_)) => Way::JournalCompact,
        description if description.is_filtered() => Way::JournalFiltered,
        _ if target.lacks_contiguous_storage() || target.may_have_holes() => Way::JournalUnallocated,
        _ => Way::JournalShortRuns,
    });
}
