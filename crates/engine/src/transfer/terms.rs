//! The choices that a caller makes for one transfer.

/// Which way the data goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Read,
    Write,
}

/// Who else in the job may be writing between the elements that this rank writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Company {
    None,
    Peers,
    /// There are peers, but they wait for this rank, whose window has what they have written between its elements.
    Waiting,
}
