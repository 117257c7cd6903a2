//! Values that every rank is known to hold.

use std::ops::Deref;

/// A value that is the same on all ranks. Only an agreement, a structural call or a team of one can make one.
#[derive(Clone, Copy, Debug)]
pub struct Agreed<T>(pub(super) T);

impl<T> Agreed<T> {
    /// It takes a function and not a closure, so that nothing which one rank alone knows can be mixed in.
    pub fn map<U>(&self, derive: fn(&T) -> U) -> Agreed<U> {
        Agreed(derive(&self.0))
    }

    /// [`Agreed::map`], without a copy.
    pub fn part<U>(&self, pick: fn(&T) -> &U) -> Agreed<&U> {
        Agreed(pick(&self.0))
    }
}

impl<T> Deref for Agreed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: IntoIterator> IntoIterator for Agreed<T> {
    type Item = Agreed<T::Item>;
    type IntoIter = std::iter::Map<T::IntoIter, fn(T::Item) -> Self::Item>;

    /// The collection must have one order on all ranks, as a hash table does not.
    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(Agreed)
    }
}
