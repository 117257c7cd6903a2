//! Where the k-th selected element of a buffer is.

use std::rc::Rc;

use smallvec::SmallVec;

use super::dataspace::{Dataspace, Elements};
use super::error::{Result, SelectionError};
use super::nest::Nest;
use super::points::Points;
use super::spans::{Memo, SpanNode};
use crate::Coords;

/// A function from ordinals to row-major places.
#[derive(Debug)]
pub(super) struct Places {
    /// In order of their ordinals. A regular hyperslab is one piece.
    pieces: Vec<Piece>,
}

#[derive(Debug)]
struct Piece {
    /// The ordinal of the first element.
    before: u64,
    base: u64,
    /// The digits of an ordinal within the piece, most significant first.
    digits: SmallVec<[Digit; 2]>,
    /// What places the remainder that the digits leave, if they leave any.
    inner: Option<Rc<Places>>,
}

#[derive(Clone, Copy, Debug)]
struct Digit {
    ordinals: u64,
    stride: u64,
}

impl Places {
    /// Fails if the selection leaves its extent.
    pub fn new(space: &Dataspace) -> Result<Rc<Self>> {
        if let Some(base) = space.first_of_run().filter(|_| space.selected() > 0) {
            let digits = SmallVec::from_elem(Digit { ordinals: 1, stride: 1 }, 1);
            return Ok(Rc::new(Self { pieces: vec![Piece { before: 0, base, digits, inner: None }] }));
        }
        space.check_within(space.dims())?;
        let elements = space.elements()?;
        if !matches!(elements, Elements::Empty) && space.extent().elements().is_none() {
            return Err(SelectionError::Overflow("the number of elements in the extent"));
        }
        Ok(match elements {
            Elements::Empty => Rc::new(Self { pieces: Vec::new() }),
            Elements::Points(points) => Rc::new(Self::of_points(&points, &pitches(space.dims()))),
            Elements::Tree(node) => Self::of_tree(&node, &pitches(space.dims()), &mut Memo::default()),
        })
    }

    fn of_points(points: &Points, pitches: &[u64]) -> Self {
        let mut pieces = Vec::<Piece>::new();
        let mut previous = 0;
        for (before, point) in (0..).zip(points.iter()) {
            let base: u64 = point.iter().zip(pitches).map(|(index, pitch)| index * pitch).sum();
            match (pieces.last_mut(), base.saturating_sub(previous)) {
                (Some(last), stride @ 1..) if last.digits.is_empty() => last.digits.push(Digit { ordinals: 1, stride }),
                (Some(last), stride @ 1..) if last.digits[0].stride == stride => {}
                _ => pieces.push(Piece { before, base, digits: SmallVec::new(), inner: None }),
            }
            previous = base;
        }
        Self { pieces }
    }

    fn of_tree(node: &Rc<SpanNode>, pitches: &[u64], memo: &mut Memo<Rc<Self>>) -> Rc<Self> {
        if let Some(known) = memo.get(&Rc::as_ptr(node)) {
            return known.clone();
        }
        let mut pieces = Vec::with_capacity(node.spans.len().max(1));
        for first in &node.spans {
            let mut piece = Piece { before: first.before, base: 0, digits: SmallVec::new(), inner: None };
            let mut span = first;
            for (dimension, pitch) in pitches.iter().enumerate() {
                let stripe = span.stripe;
                let each = span.child.elements;
                piece.base += stripe.start * pitch;
                if stripe.count > 1 {
                    piece.push(stripe.count, Digit { ordinals: stripe.block * each, stride: stripe.stride * pitch });
                }
                if stripe.block > 1 {
                    piece.push(stripe.block, Digit { ordinals: each, stride: *pitch });
                }
                match &span.child.spans[..] {
                    [] => {}
                    [only] => span = only,
                    _ => {
                        piece.inner = Some(Self::of_tree(&span.child, &pitches[dimension + 1..], memo));
                        break;
                    }
                }
            }
            pieces.push(piece);
        }
        if node.is_unit() {
            pieces.push(Piece { before: 0, base: 0, digits: SmallVec::new(), inner: None });
        }
        let places = Rc::new(Self { pieces });
        if Rc::strong_count(node) > 1 {
            memo.insert(Rc::as_ptr(node), places.clone());
        }
        places
    }

    /// The index of the piece that holds `ordinal`.
    fn find(&self, ordinal: u64) -> usize {
        self.pieces.partition_point(|piece| piece.before <= ordinal) - 1
    }

    /// The place of an element, and how many from it on, up to `most`, are surely adjacent.
    pub fn run(&self, ordinal: u64, mut most: u64) -> (u64, u64) {
        let at = self.find(ordinal);
        if let Some(next) = self.pieces.get(at + 1) {
            most = most.min(next.before - ordinal);
        }
        let piece = &self.pieces[at];
        let mut place = piece.base;
        let mut rest = ordinal - piece.before;
        for digit in &piece.digits {
            if (digit.ordinals, digit.stride) == (1, 1) {
                return (place + rest, most);
            }
            place += rest / digit.ordinals * digit.stride;
            rest %= digit.ordinals;
            most = most.min(digit.ordinals - rest);
        }
        let (inner, len) = piece.inner.as_ref().map_or((0, 1), |inner| inner.run(rest, most));
        (place + inner, len)
    }

    /// Takes the nest's inputs as ordinals and adds their places to its outputs, in as many parts as that takes.
    pub fn apply(&self, nest: &mut Nest, each: &mut dyn FnMut(&mut Nest)) {
        if let [piece] = &self.pieces[..] {
            return piece.apply(nest, each);
        }
        let room = |ordinal| self.pieces.get(self.find(ordinal) + 1).map_or(u64::MAX, |next| next.before - ordinal);
        nest.cut(&room, None, &mut |part| self.pieces[self.find(part.first.input)].apply(part, each));
    }
}

impl Piece {
    /// Adds a least significant digit with `count` values, or widens the last if this just continues it.
    fn push(&mut self, count: u64, digit: Digit) {
        if self.digits.last().is_some_and(|last| digit.stride.checked_mul(count) == Some(last.stride)) {
            self.digits.pop();
        }
        self.digits.push(digit);
    }

    fn apply(&self, nest: &mut Nest, each: &mut dyn FnMut(&mut Nest)) {
        nest.first.input -= self.before;
        nest.first.output += self.base;
        self.apply_digits(&self.digits, nest, each);
    }

    fn apply_digits(&self, digits: &[Digit], nest: &mut Nest, each: &mut dyn FnMut(&mut Nest)) {
        match (digits, &self.inner) {
            ([digit, rest @ ..], _) => {
                nest.divide(digit.ordinals, digit.stride, &mut |part| self.apply_digits(rest, part, each));
            }
            ([], Some(inner)) => inner.apply(nest, each),
            ([], None) => each(nest),
        }
    }
}

/// The distance between neighbours along each dimension of a row-major array that is not empty.
fn pitches(dims: &[u64]) -> Coords {
    (1..=dims.len()).map(|after| dims[after..].iter().product()).collect()
}
