//! A selection in its own order, as runs of a row-major buffer.

use std::ops::Range;
use std::rc::Rc;

use super::dataspace::Dataspace;
use super::error::Result;
use super::memory::Places;

/// A cursor over the selected elements. As an iterator it yields maximal runs of places.
#[derive(Clone, Debug)]
pub struct Sequences {
    places: Rc<Places>,
    ordinals: Range<u64>,
}

impl Sequences {
    /// Fails if the selection leaves its extent.
    pub fn new(space: &Dataspace) -> Result<Self> {
        Ok(Self { places: Places::new(space)?, ordinals: 0..space.selected() })
    }

    /// How many elements are still to come.
    pub fn remaining(&self) -> u64 {
        self.ordinals.end - self.ordinals.start
    }

    /// The place of the next element.
    pub fn peek(&self) -> Option<u64> {
        (self.remaining() > 0).then(|| self.places.run(self.ordinals.start, 1).0)
    }

    /// The next run, cut short after `most` elements.
    pub fn next_up_to(&mut self, most: u64) -> Option<Range<u64>> {
        let end = self.ordinals.start + most.min(self.remaining());
        let mut run: Option<Range<u64>> = None;
        while self.ordinals.start < end {
            let (place, len) = self.places.run(self.ordinals.start, end - self.ordinals.start);
            let run = run.get_or_insert(place..place);
            if run.end != place {
                break;
            }
            run.end += len;
            self.ordinals.start += len;
        }
        run
    }
}

impl Iterator for Sequences {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        self.next_up_to(u64::MAX)
    }
}
