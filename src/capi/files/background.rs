//! The thread that writes in the background, as a state of the library: who waits for it, and how the failure of a close
//! that has returned reaches the program.

use std::cell::{Cell, RefCell};
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use h5keel_common::settings::{Log, Settings};
use h5keel_engine::background::{Closing, Writer};
use h5keel_engine::open_files::path_of;
use h5keel_io::Identity;

use super::table::Files;
use super::variables::variables;
use crate::capi::state::ForkSide;
use crate::capi::{ApiError, Library, Major, Minor, Result, State};

#[derive(Default)]
pub struct Background {
    pub writer: Rc<Writer>,
    /// The failed closes that an event set may still tell of.
    in_sets: RefCell<Vec<Closing>>,
    /// A failed close that the next open is to tell of.
    news: RefCell<Option<String>>,
    has_lost_data: Cell<bool>,
}

impl Background {
    /// Waits for what this process has left to the thread, of its work on the file with this `name`.
    pub fn wait_for_file(lib: &Library, name: &[u8]) {
        let writer = &lib.state::<Self>().writer;
        let Some(facts) = writer.is_busy().then(|| path_of(name).metadata().ok()).flatten() else { return };
        let is_it = |file: Option<Identity>| file.is_some_and(|it| (it.device, it.inode) == (facts.dev(), facts.ino()));
        writer.wait_for_closes(is_it);
        let open = Files::of(lib).open.all();
        open.iter().filter(|file| is_it(file.model.identity())).for_each(|file| file.model.catch_up());
    }

    /// Comes before `H5Fcreate` and `H5Fopen`. It fails once for a close that has failed since, on that file's rank 0.
    pub fn admit(lib: &Library, name: &[u8]) -> Result<()> {
        Self::wait_for_file(lib, name);
        let this = lib.state::<Self>();
        this.look_at_closes();
        this.news.take().map_or(Ok(()), |text| Err(ApiError::refused(Major::FILE, Minor::CANTCLOSEFILE, text)))
    }

    /// Waits for all work. It follows the library's own closing of what the program has left open, whose outcome is
    /// `closed`, and which the program does not get to see.
    pub fn wait_for_all(&self, closed: Result<()>) -> Result<()> {
        if closed.is_err() && self.writer.has_thread() {
            self.has_lost_data.set(true);
        }
        self.writer.wait_for_all();
        let mut lost = self.look_at_closes();
        for closing in self.in_sets.take().into_iter().filter(|closing| !closing.receipt.is_told()) {
            lost = Some(self.lose(&closing));
        }
        let refusal = |text| Err(ApiError::refused(Major::FILE, Minor::CANTCLOSEFILE, text).quiet());
        closed.and(self.news.take().or(lost).map_or(Ok(()), refusal))
    }

    /// Returns what there is to say of the last that has failed.
    fn look_at_closes(&self) -> Option<String> {
        let mut lost = None;
        for closing in self.writer.take_failed_closes() {
            if closing.is_async {
                self.in_sets.borrow_mut().push(closing);
                continue;
            }
            let text = lost.insert(self.lose(&closing));
            if closing.is_root {
                self.news.replace(Some(text.clone()));
            }
        }
        lost
    }

    /// The program believes that this close has succeeded.
    fn lose(&self, closing: &Closing) -> String {
        self.has_lost_data.set(true);
        let why = closing.receipt.outcome().err().map(|error| error.to_string()).unwrap_or_default();
        let text = format!("{:?} is incomplete, although its close has returned: {why}", closing.name);
        if closing.is_root || closing.receipt.has_met_cause() {
            Settings::parse(variables()).0.say(Log::Warn, &text);
        }
        text
    }
}

impl State for Background {
    /// The thread must hold no lock of a file's, and a child reads what its parent has written.
    fn before_fork(&self) {
        self.writer.wait_for_all();
    }

    fn after_fork(&self, side: ForkSide) {
        if side == ForkSide::Child {
            self.writer.leave_to_parent();
            self.in_sets.take();
            self.news.take();
            self.has_lost_data.set(false);
        }
    }

    fn finish(&self, closed: Result<()>) -> Result<()> {
        let outcome = self.wait_for_all(closed);
        self.writer.rest();
        outcome
    }

    fn has_lost_data(&self) -> bool {
        self.has_lost_data.get()
    }
}
