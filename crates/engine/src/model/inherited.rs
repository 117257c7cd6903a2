//! A file as it is in a process that has inherited it through `fork`. Nothing here writes or communicates.

use super::File;

impl File {
    /// Whether a commit would add anything to the file. In the middle of a call the answer is yes.
    pub fn has_uncommitted_changes(&self) -> bool {
        let (Ok(state), Ok(journal)) = (self.state.try_borrow(), self.journal.try_borrow()) else { return true };
        state.has_changes() || !journal.datasets.is_empty()
    }

    /// Makes every later change and commit fail for the reason `why`. The file can still be read.
    pub fn refuse_changes(&self, why: String) {
        self.state.borrow_mut().broken = Some(why);
    }

    /// Makes every later use fail as if the file were closed, without a commit.
    pub fn abandon(&self) {
        self.state.borrow_mut().closed = true;
    }

    /// Whether a transfer or a commit is under way, so that the caller is one of its callbacks.
    pub fn is_in_use(&self) -> bool {
        self.busy.get()
            || self.state.try_borrow_mut().is_err()
            || self.space.try_borrow_mut().is_err()
            || self.metadata.disk.try_borrow_mut().is_err()
    }
}
