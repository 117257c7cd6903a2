//! Nests of loops, and how to carry one through a function that is affine only in pieces.
//!
//! Two such functions turn a selection into tiles: from an index to a position, which jumps at the edge of
//! each chunk, and from an element's ordinal to its place in memory, which jumps at the end of each row.

use smallvec::SmallVec;

/// Three numbers that advance together: a function's argument, its value so far, and a bystander.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Terms {
    pub input: u64,
    pub output: u64,
    pub carried: u64,
}

impl Terms {
    fn plus(self, times: u64, step: Self) -> Self {
        Self {
            input: self.input + times * step.input,
            output: self.output + times * step.output,
            carried: self.carried + times * step.carried,
        }
    }

    /// Moves whole multiples of `divisor` from the input to the output, where each is worth `worth`.
    fn divide(&mut self, divisor: u64, worth: u64) {
        if self.input >= divisor {
            self.output += self.input / divisor * worth;
            self.input %= divisor;
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub count: u64,
    pub step: Terms,
}

/// Levels are outermost first and have counts of at least 2. Among those whose input moves at all,
/// each steps further than the ones inside it reach.
#[derive(Debug, Default)]
pub(super) struct Nest {
    pub first: Terms,
    pub levels: SmallVec<[Level; 12]>,
}

impl Clone for Nest {
    fn clone(&self) -> Self {
        Self { first: self.first, levels: SmallVec::from_slice(&self.levels) }
    }
}

pub(super) fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

impl Nest {
    /// Adds an innermost level. `step` is not asked for unless it is taken, since it might overflow.
    pub fn push(&mut self, count: u64, step: impl FnOnce() -> Terms) {
        if count > 1 {
            self.levels.push(Level { count, step: step() });
        }
    }

    /// Adds `input * worth` to the output, which leaves no input.
    pub fn scale(&mut self, worth: u64) {
        for terms in self.levels.iter_mut().map(|level| &mut level.step).chain([&mut self.first]) {
            terms.output += std::mem::take(&mut terms.input) * worth;
        }
    }

    /// Adds `input / divisor * worth` to the output and leaves `input % divisor`, in as many parts as that
    /// takes. This and the parts are scratch for whoever receives them.
    pub fn divide(&mut self, divisor: u64, worth: u64, each: &mut dyn FnMut(&mut Self)) {
        if divisor == 1 {
            self.scale(worth);
            return each(self);
        }
        for Level { step, .. } in &mut self.levels {
            if step.input >= divisor && step.input % divisor == 0 {
                step.divide(divisor, worth);
            }
        }
        self.cut(&|input| divisor - input % divisor, Some((divisor, worth)), &mut |part| {
            part.first.divide(divisor, worth);
            each(part);
        });
    }

    /// Splits the nest so that no part's inputs cross a boundary. `room` gives the distance from an input to
    /// the next boundary. If boundaries are evenly spaced, `regular` gives the divisor and worth of
    /// [`Self::divide`], and parts that repeat from one boundary to another become one.
    pub fn cut(&mut self, room: &impl Fn(u64) -> u64, regular: Option<(u64, u64)>, each: &mut dyn FnMut(&mut Self)) {
        loop {
            let space = room(self.first.input);
            let reach: u64 = self.levels.iter().map(|level| (level.count - 1) * level.step.input).sum();
            let Some(at) = self.levels.iter().position(|level| level.step.input > 0).filter(|_| reach >= space) else {
                return each(self);
            };
            let Level { count, step } = self.levels[at];
            let inner = reach - (count - 1) * step.input;
            let fit = if inner < space { (space - 1 - inner) / step.input + 1 } else { 0 };
            let mut part = self.clone();
            let mut taken = fit.max(1);
            part.set_count(at, taken);
            if let Some((divisor, worth)) = regular {
                let cycle = divisor / gcd(divisor, step.input);
                // A short part that brings the rest into line with the boundaries goes first, by itself.
                let lines_up = divisor % step.input == 0 && (1..cycle).contains(&fit);
                if count / cycle >= 2 && !lines_up {
                    let mut whole = Terms::default().plus(cycle, step);
                    whole.divide(divisor, worth);
                    part.clone_from(self);
                    part.set_count(at, cycle);
                    part.levels.insert(at, Level { count: count / cycle, step: whole });
                    taken = count - count % cycle;
                }
            }
            part.cut(room, regular, each);
            if taken == count {
                return;
            }
            self.first = self.first.plus(taken, step);
            self.set_count(at, count - taken);
        }
    }

    fn set_count(&mut self, at: usize, count: u64) {
        if count == 1 {
            self.levels.remove(at);
        } else {
            self.levels[at].count = count;
        }
    }

    /// Joins each level with the next if it just continues it.
    pub fn merge(&mut self) {
        self.levels.dedup_by(|inner, outer| {
            let terms = |step: Terms| [step.input, step.output, step.carried].map(u128::from);
            let continues = terms(inner.step).map(|term| term * u128::from(inner.count)) == terms(outer.step);
            if continues {
                *outer = Level { count: outer.count * inner.count, step: inner.step };
            }
            continues
        });
    }
}
