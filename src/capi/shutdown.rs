//! The library's end.

use super::panics::catch;
use super::{Kind, Library, Result, State};

/// Closes every identifier, and so every file. This is `H5close`, and it runs at `exit`.
///
/// One failure does not stop the rest from closing. The library can be used again afterwards.
pub fn shut_down(lib: &Library) -> Result<()> {
    if lib.is_terminating.replace(true) {
        return Ok(());
    }
    for (function, context) in lib.farewells.take().into_iter().rev() {
        // SAFETY: the contract of `H5atclose`.
        unsafe { function(context) };
    }
    lib.states.iter().for_each(State::release_ids);
    // What lives in a file goes before the file, and drivers after the files that use them.
    let first = [Kind::ATTRIBUTE, Kind::DATASET, Kind::GROUP, Kind::DATATYPE, Kind::FILE, Kind::PROPERTY_LIST];
    let mut outcome = lib.states.try_each(|state| state.close_together());
    for kind in first.into_iter().chain(Kind::all()) {
        for id in lib.ids_of(kind) {
            outcome = outcome.and(catch(|| lib.force_close(id)));
        }
        outcome = outcome.and(lib.tidy());
    }
    let outcome = lib.states.finish(outcome);
    lib.states.iter().for_each(State::reset);
    // The properties that the program has registered go too. A default list holds its class.
    [Kind::PROPERTY_CLASS, Kind::PROPERTY_LIST].into_iter().for_each(|kind| lib.renew_predefined(kind));
    // A program that has silenced errors should still hear that a file could not be saved.
    lib.errors.reset_handler();
    lib.is_terminating.set(false);
    outcome
}
