//! One outcome on all ranks: a rank that fails keeps taking part, and tells the others at the next agreement.

use serde::{Deserialize, Serialize};

use super::{Rank, Team, Wire};
use crate::error::{Error, Failure, Result, caught};

/// Reduces to the lowest rank's value, and the lowest rank that has another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spread<T> {
    pub first: (Rank, T),
    pub other: Option<(Rank, T)>,
}

impl<T: PartialEq> Spread<T> {
    pub fn new(rank: Rank, value: T) -> Self {
        Self { first: (rank, value), other: None }
    }

    pub fn merge(self, upper: Self) -> Self {
        let other = self.other.or(if upper.first.1 == self.first.1 { upper.other } else { Some(upper.first) });
        Self { first: self.first, other }
    }
}

/// This rank's part in one collective call.
pub struct Call<'a> {
    pub team: &'a Team,
    error: Option<Error>,
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.team.raise_alarm();
        }
    }
}

impl<'a> Call<'a> {
    pub fn new(team: &'a Team) -> Self {
        Self { team, error: None }
    }

    /// Runs a local step, unless one has failed. An error or a panic is kept for the next agreement.
    pub fn attempt<T>(&mut self, step: impl FnOnce() -> Result<T>) -> Option<T> {
        if self.error.is_some() {
            return None;
        }
        caught(step).map_err(|error| self.error = Some(error)).ok()
    }

    /// Takes on the failure of steps that ran inside one of this call's own.
    pub fn absorb(&mut self, mut inner: Call<'_>) {
        self.error = self.error.take().or(inner.error.take());
    }

    /// The error of the step that failed, for a call that turns out to involve no other rank.
    pub fn take_error(&mut self) -> Error {
        self.error.take().expect("a step has failed")
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// # Collective
    /// Fails everywhere if any rank has failed, and clears the failure.
    pub fn check(&mut self) -> Result<()> {
        self.agree((), |(), ()| ()).1
    }

    /// # Collective
    /// [`Call::check`] and a reduction in one.
    pub fn agree<T: Wire>(&mut self, value: T, mut combine: impl FnMut(T, T) -> T) -> (T, Result<()>) {
        let ballot = (self.failure(), value);
        let (failure, value) =
            self.team.reduce(ballot, |lower, upper| (lower.0.or(upper.0), combine(lower.1, upper.1)));
        (value, self.verdict(failure))
    }

    /// # Collective
    /// Rank 0 runs `step`, and all get its value or its error. No other rank may have failed since the last agreement.
    pub fn by_root<T: Wire>(&mut self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let news = self.team.is_root().then(|| (self.attempt(step), self.failure()));
        match self.team.broadcast(news) {
            (Some(value), _) => Ok(value),
            (None, failure) => self.verdict(failure).map(|()| unreachable!("rank 0 has a value or a failure")),
        }
    }

    fn failure(&self) -> Option<Failure> {
        let error = self.error.as_ref().filter(|_| !self.team.is_solo())?;
        Some(Failure { rank: self.team.rank(), host: self.team.comm.host(), message: error.to_string() })
    }

    fn verdict(&mut self, failure: Option<Failure>) -> Result<()> {
        match (failure, self.error.take()) {
            (Some(failure), error) => {
                let cause = error.filter(|_| failure.rank == self.team.rank()).map(Box::new);
                Err(Error::Agreed { failure, cause })
            }
            (None, Some(error)) => Err(error),
            (None, None) => Ok(()),
        }
    }
}
