//! How a file's bytes are dealt out to storage targets.

use serde::{Deserialize, Serialize};

/// Blocks of `size` bytes go to `count` targets in turn. Block `offset / size` is on target `offset / size % count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stripes {
    pub size: u64,
    pub count: u64,
}

/// The stripes of each stretch of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Each with the offset at which it begins, in order. The first begins at 0, and the last has no end.
    components: Vec<(u64, Stripes)>,
}

impl Layout {
    /// `None` unless the components begin at 0 and rise, and each has a size and a count.
    pub fn new(components: Vec<(u64, Stripes)>) -> Option<Self> {
        let is_sound = components.first().is_some_and(|(start, _)| *start == 0)
            && components.is_sorted_by(|lower, upper| lower.0 < upper.0)
            && components.iter().all(|(_, stripes)| stripes.size > 0 && stripes.count > 0);
        is_sound.then_some(Self { components })
    }

    pub fn components(&self) -> &[(u64, Stripes)] {
        &self.components
    }

    pub fn at(&self, offset: u64) -> Stripes {
        self.components[self.components.partition_point(|(start, _)| *start <= offset) - 1].1
    }
}

/// What is known of a file that is being created, from which its layout is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wish {
    pub ranks: u32,
    pub nodes: u32,
    /// The user's stripe size.
    pub size: Option<u64>,
    /// The user's stripe count, which may be [`h5keel_common::settings::ALL_TARGETS`].
    pub count: Option<u64>,
}
