//! The outcome of a step of the self-test.

/// An error is a sentence for the user. Unless a function says otherwise, it is the same on all ranks.
pub type Tried<T> = Result<T, String>;
