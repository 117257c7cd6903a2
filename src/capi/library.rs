//! All of the library's state, and its end.

use std::cell::{Cell, RefCell};

use super::ids::Table;
use super::types::*;
use super::{Kind, Result, call, h5e, h5i};

/// A function given to `H5atclose`, and its argument.
pub(super) type Farewell = (unsafe extern "C" fn(*mut c_void), *mut c_void);

/// The one instance is reached through [`api_call`](super::api_call). A module with state of its own adds a field.
#[derive(Default)]
pub struct Library {
    pub(super) ids: RefCell<Table>,
    /// The stack that `H5E_DEFAULT` names.
    pub(super) errors: h5e::Stack,
    /// How many calls are under way, each inside a callback of the one before.
    pub(super) depth: Cell<u32>,
    pub(super) farewells: RefCell<Vec<Farewell>>,
    pub(super) user_kinds: h5i::UserKinds,
    pub(super) conversions: super::h5t::Registry,
    pub(super) filters: super::h5z::Filters,
    pub(super) files: super::h5f::registry::Files,
    pub(super) link_classes: super::h5l::class::Classes,
    pub(super) corked: super::h5o::Corked,
    pub(super) packet_tables: super::hl::PacketTables,
    /// How many files `H5LTopen_file_image` has named.
    pub(super) images_opened: Cell<u64>,
    pub(super) stays_open_at_exit: Cell<bool>,
    pub(super) is_terminating: Cell<bool>,
}

impl Library {
    /// Closes every identifier, and so every file. This is `H5close`, and it runs at `exit`.
    ///
    /// One failure does not stop the rest from closing. The library can be used again afterwards.
    pub(super) fn shut_down(&self) -> Result<()> {
        if self.is_terminating.replace(true) {
            return Ok(());
        }
        let farewells = self.farewells.take();
        for (function, context) in farewells.into_iter().rev() {
            // SAFETY: the contract of `H5atclose`.
            unsafe { function(context) };
        }
        self.packet_tables.clear();
        // What lives in a file goes before the file, and drivers after the files that use them.
        let first = [Kind::ATTRIBUTE, Kind::DATASET, Kind::GROUP, Kind::DATATYPE, Kind::FILE, Kind::PROPERTY_LIST];
        let mut outcome = self.close_parallel_files();
        for kind in first.into_iter().chain(Kind::all()) {
            for id in self.ids_of(kind) {
                outcome = outcome.and(call::catch(|| self.force_close(id)));
            }
            outcome = outcome.and(self.close_released_files());
        }
        self.user_kinds.clear();
        self.conversions.clear();
        self.filters.clear();
        self.link_classes.clear();
        // A program that has silenced errors should still hear that a file could not be saved.
        self.errors.reset_handler();
        self.is_terminating.set(false);
        outcome
    }
}
