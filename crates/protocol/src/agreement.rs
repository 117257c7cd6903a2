//! One outcome on all ranks: a rank that fails keeps taking part, and tells the others at the next agreement.

use std::any::Any;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

use super::{Rank, Team, Wire};

/// An error as the other ranks hear of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub rank: Rank,
    pub host: String,
    pub message: String,
}

/// The error type of the calls that ranks make together.
pub trait Fault: Display + Sized {
    fn from_panic(text: String) -> Self;

    /// What every rank returns when one has failed. Only the rank that the `failure` names has the `cause`.
    fn agreed(failure: Failure, cause: Option<Self>) -> Self;
}

pub fn panic_text(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    text.unwrap_or("a panic").to_owned()
}

/// Runs `step`, and makes a panic in it an error.
pub fn caught<T, E: Fault>(step: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|panic| Err(E::from_panic(panic_text(&*panic))))
}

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
pub struct Call<'a, E> {
    pub team: &'a Team,
    error: Option<E>,
}

impl<E> Drop for Call<'_, E> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.team.raise_alarm();
        }
    }
}

impl<'a, E: Fault> Call<'a, E> {
    pub fn new(team: &'a Team) -> Self {
        Self { team, error: None }
    }

    /// Runs a local step, unless one has failed. An error or a panic is kept for the next agreement.
    pub fn attempt<T>(&mut self, step: impl FnOnce() -> Result<T, E>) -> Option<T> {
        if self.error.is_some() {
            return None;
        }
        caught(step).map_err(|error| self.error = Some(error)).ok()
    }

    /// Takes on the failure of steps that ran inside one of this call's own.
    pub fn absorb(&mut self, mut inner: Call<'_, E>) {
        self.error = self.error.take().or(inner.error.take());
    }

    /// The error of the step that failed, for a call that turns out to involve no other rank.
    pub fn take_error(&mut self) -> E {
        self.error.take().expect("a step has failed")
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// # Collective
    /// Fails everywhere if any rank has failed, and clears the failure.
    pub fn check(&mut self) -> Result<(), E> {
        self.agree((), |(), ()| ()).1
    }

    /// # Collective
    /// [`Call::check`] and a reduction in one.
    pub fn agree<T: Wire>(&mut self, value: T, combine: impl FnMut(T, T) -> T) -> (T, Result<(), E>) {
        let (failure, value) = self.poll(value, combine);
        (value, self.verdict(failure))
    }

    /// # Collective
    /// [`Call::agree`], repeated until its value `stands`. A failure is kept until then.
    pub fn agree_until<T: Wire>(
        &mut self,
        mut value: impl FnMut() -> T,
        mut combine: impl FnMut(T, T) -> T,
        stands: impl Fn(&T) -> bool,
    ) -> (T, Result<(), E>) {
        loop {
            let (failure, value) = self.poll(value(), &mut combine);
            if stands(&value) {
                return (value, self.verdict(failure));
            }
        }
    }

    fn poll<T: Wire>(&self, value: T, mut combine: impl FnMut(T, T) -> T) -> (Option<Failure>, T) {
        self.team.reduce((self.failure(), value), |lower, upper| (lower.0.or(upper.0), combine(lower.1, upper.1)))
    }

    /// # Collective
    /// Rank 0 runs `step`, and all get its value or its error. No other rank may have failed since the last agreement.
    pub fn by_root<T: Wire>(&mut self, step: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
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

    fn verdict(&mut self, failure: Option<Failure>) -> Result<(), E> {
        match (failure, self.error.take()) {
            (Some(failure), error) => {
                let cause = error.filter(|_| failure.rank == self.team.rank());
                Err(E::agreed(failure, cause))
            }
            (None, Some(error)) => Err(error),
            (None, None) => Ok(()),
        }
    }
}
