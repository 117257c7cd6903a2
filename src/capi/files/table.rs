//! The engine's table of open files as a state of the library, with what the process learns once for all files.

use std::cell::{Cell, OnceCell};

use h5keel_common::settings::Warned;
use h5keel_engine::hints::HintsFile;
use h5keel_engine::open_files::OpenFiles;

use super::keeper::FileState;
use crate::capi::state::ForkSide;
use crate::capi::{Library, Result, State};

pub struct Files {
    pub open: OpenFiles<FileState>,
    /// Whether MPI has been asked to say when it ends.
    pub(super) watches_finalize: Cell<bool>,
    pub(super) warned: Warned,
    /// It is read when this process is first rank 0 of a parallel file.
    pub(super) hints_file: OnceCell<HintsFile>,
}

impl Files {
    pub fn of(lib: &Library) -> &Self {
        lib.states.get_or_init(|| Self {
            open: OpenFiles::new(lib.reminder.clone()),
            watches_finalize: Cell::new(false),
            warned: Warned::default(),
            hints_file: OnceCell::new(),
        })
    }
}

impl State for Files {
    fn tidy(&self) -> Result<()> {
        self.open.close_released()
    }

    fn before_fork(&self) {
        self.open.all().iter().for_each(|file| file.keeper.forks.before_fork(&file.model));
    }

    fn after_fork(&self, side: ForkSide) {
        for file in self.open.all() {
            if let Some(bequest) = file.keeper.forks.take_bequest().filter(|_| side == ForkSide::Child) {
                file.rights.set(file.rights.get().to_read());
                file.keeper.backing.leave_to_parent();
                file.keeper.forks.inherit(&file.model, bequest);
            }
        }
    }

    fn close_together(&self) -> Result<()> {
        self.open.close_parallel()
    }
}
