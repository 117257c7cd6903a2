//! Where one member of a file ends and the next begins.

use std::ops::Range;

/// The most members that [`Seams::At`] can have.
pub const MOST_APART: usize = 6;

/// How the offsets of a file are dealt out to the files that hold it, its *members*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seams {
    /// It is one file.
    None,
    /// Each member holds this many bytes, which is not zero, and is full before the next is begun.
    Every(u64),
    /// The members begin at these rising offsets, the first at zero, and each has a length of its own. The places that
    /// are left over hold `u64::MAX`.
    At([u64; MOST_APART]),
}

impl Seams {
    /// `None` unless the `starts` differ, are few enough, and include zero.
    pub fn at(starts: impl IntoIterator<Item = u64>) -> Option<Self> {
        let mut starts: Vec<_> = starts.into_iter().collect();
        starts.sort_unstable();
        let is_sound = starts.first() == Some(&0)
            && starts.len() <= MOST_APART
            && starts.is_sorted_by(|a, b| a < b)
            && starts.last() != Some(&u64::MAX);
        starts.resize(MOST_APART, u64::MAX);
        starts.try_into().ok().filter(|_| is_sound).map(Self::At)
    }

    /// The number of the member that holds `offset`, and all offsets that it can hold.
    pub fn member(&self, offset: u64) -> (usize, Range<u64>) {
        match *self {
            Self::None => (0, 0..u64::MAX),
            Self::Every(size) => {
                let start = offset - offset % size;
                ((offset / size) as usize, start..start.saturating_add(size))
            }
            Self::At(starts) => {
                let next = starts.partition_point(|start| *start <= offset && *start < u64::MAX);
                (next - 1, starts[next - 1]..starts.get(next).copied().unwrap_or(u64::MAX))
            }
        }
    }

    /// The offset from which members have lengths of their own, which the length of the file does not cover.
    pub fn far(&self) -> u64 {
        if let Self::At(starts) = self { starts[1] } else { u64::MAX }
    }

    /// Where each of those members begins.
    pub fn far_starts(&self) -> impl Iterator<Item = u64> {
        let starts = if let Self::At(starts) = self { &starts[1..] } else { &[] };
        starts.iter().copied().filter(|start| *start < u64::MAX)
    }
}
