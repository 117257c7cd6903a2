//! The state that each interface keeps for itself, and the events of the library that it is told of.

use std::any::{Any, TypeId};
use std::cell::OnceCell;

use super::Result;

/// Which of the two processes goes on after a `fork`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ForkSide {
    Parent,
    Child,
}

/// The state of one interface. The library holds at most one value of each such type, and never drops it.
///
/// The last four methods are the steps of `H5close`, in order. The identifiers close after the first two.
pub trait State: Any {
    /// Finishes what calls have left due. It runs at the end of a call, if the library's reminder is set.
    fn tidy(&self) -> Result<()> {
        Ok(())
    }

    fn before_fork(&self) {}

    fn after_fork(&self, _side: ForkSide) {}

    /// Whether data is missing that the program takes for written. The process then exits with a failing status.
    fn has_lost_data(&self) -> bool {
        false
    }

    /// Gives up the identifiers that the interface holds for the program.
    fn release_ids(&self) {}

    /// # Collective
    /// Closes what all ranks must close together, whichever identifiers each has left open.
    fn close_together(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for work that has outlasted its call. It passes on the outcome of the steps before, or a failure of its own.
    fn finish(&self, closed: Result<()>) -> Result<()> {
        closed
    }

    /// Forgets what the program has registered.
    fn reset(&self) {}
}

/// The states that have been used so far. The list only grows, so a reference into it lasts across callbacks.
#[derive(Default)]
pub struct States(OnceCell<Box<Listed>>);

struct Listed {
    id: TypeId,
    state: Box<dyn State>,
    rest: States,
}

impl States {
    /// `make` must not use the list.
    #[inline]
    pub fn get_or_init<S: State>(&self, make: impl FnOnce() -> S) -> &S {
        let id = TypeId::of::<S>();
        let mut list = self;
        while let Some(other) = list.0.get().filter(|listed| listed.id != id) {
            list = &other.rest;
        }
        let listed = list.0.get_or_init(|| Box::new(Listed { id, state: Box::new(make()), rest: Self::default() }));
        (&*listed.state as &dyn Any).downcast_ref().expect("a state is listed under its own type")
    }

    pub fn iter(&self) -> impl Iterator<Item = &dyn State> {
        std::iter::successors(self.0.get(), |listed| listed.rest.0.get()).map(|listed| &*listed.state)
    }

    pub fn finish(&self, closed: Result<()>) -> Result<()> {
        self.iter().fold(closed, |outcome, state| state.finish(outcome))
    }

    /// One failure does not keep the other states from their turn.
    pub fn try_each(&self, step: fn(&dyn State) -> Result<()>) -> Result<()> {
        self.iter().map(step).fold(Ok(()), Result::and)
    }
}
