//! Makes up a program, and works out the model after each of its steps. It is the same for any number of ranks.

use std::rc::Rc;

use fastrand::Rng;

use super::elements::Selection;
use super::model::{Data, GROUPS, Id, Model, Point, Shape, is_within, points_of};
use super::program::{Part, Program, Step};
use crate::job::Kind;

const DATASETS: usize = 4;
const ACTORS: u32 = 12;

struct Author<'a> {
    random: &'a mut Rng,
    model: Model,
    steps: Vec<(Step, Model)>,
}

impl Program {
    /// It has about `length` steps.
    pub fn draw(model: Model, length: usize, random: &mut Rng) -> Self {
        let mut author = Author { random, model, steps: Vec::new() };
        author.verify();
        while author.steps.len() < length {
            author.add_steps();
        }
        author.push(Step::Close);
        Self { steps: author.steps }
    }
}

impl Author<'_> {
    fn push(&mut self, step: Step) {
        for part in step.written() {
            Rc::make_mut(&mut self.data(part.id).values)
                .extend(part.selection.points().into_iter().zip(part.values.clone()));
        }
        self.steps.push((step, self.model.clone()));
    }

    fn data(&mut self, id: Id) -> &mut Data {
        self.model.datasets.get_mut(&id).unwrap()
    }

    fn fresh(&mut self) -> i32 {
        self.model.counter += 1;
        self.model.counter
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    fn add_steps(&mut self) {
        let Some(&id) = self.model.datasets.keys().nth(self.random.usize(..DATASETS)) else { return self.create() };
        match self.random.u32(..100) {
            0..20 => self.take_turns(id),
            20..36 => self.write(id, ACTORS),
            36..46 => self.read(id, ACTORS),
            46..66 => self.resize(id),
            66..72 => self.relink(id),
            72..77 => self.delete(id),
            77..81 => self.copy(id),
            81..84 => self.verify(),
            84..96 => self.push(Step::Flush),
            _ => self.push(Step::Reopen),
        }
    }

    fn verify(&mut self) {
        let actor = self.random.u32(..ACTORS);
        self.push(Step::Checksums(actor));
    }

    fn create(&mut self) {
        let kinds = [Kind::Contiguous, Kind::Compact, Kind::Chunked, Kind::Chunked, Kind::Filtered, Kind::Filtered];
        let (kind, is_text) = (self.random.choice(kinds).unwrap(), self.one_in(5));
        let room = [self.random.u64(2..=40), self.random.u64(1..=16)];
        let longest = if self.one_in(2) { 2 } else { 9 };
        let chunk = room.map(|room| self.random.u64(1..=room.min(longest)));
        let shape = Shape { kind, is_text, fill: if is_text || self.one_in(2) { 0 } else { -7 }, chunk, room };
        let dims = room.map(|room| self.random.u64(u64::from(!shape.is_chunked())..=room));
        let (id, groups) = (self.fresh(), vec![self.random.choice(GROUPS).unwrap()]);
        self.model.datasets.insert(id, Data { shape, groups, dims, values: Rc::default() });
        self.push(Step::Create(id));
    }

    fn copy(&mut self, from: Id) {
        if self.model.datasets.len() <= DATASETS {
            let (to, groups) = (self.fresh(), vec![self.random.choice(GROUPS).unwrap()]);
            let copy = Data { groups, ..self.data(from).clone() };
            self.model.datasets.insert(to, copy);
            self.push(Step::Copy { from, to });
        }
    }

    fn delete(&mut self, id: Id) {
        let from = self.data(id).groups.pop().unwrap();
        self.model.datasets.retain(|_, data| !data.groups.is_empty());
        self.push(Step::Unlink(id, from));
    }

    /// Moves it to the other group or, if it is in both, takes it out of one.
    fn relink(&mut self, id: Id) {
        let [from] = self.data(id).groups[..] else { return self.delete(id) };
        self.data(id).groups = GROUPS.into_iter().filter(|group| *group != from).collect();
        self.push(Step::Move(id, from));
    }

    fn resize(&mut self, id: Id) {
        let Data { shape, mut dims, .. } = *self.data(id);
        if !shape.is_chunked() {
            return;
        }
        for (dim, room) in dims.iter_mut().zip(shape.room) {
            *dim = match self.random.u32(..4) {
                0 => *dim,
                1 => self.random.u64(..=room),
                2 => self.random.u64(*dim..=room),
                _ => room.min(*dim + self.random.u64(..3)),
            };
        }
        let data = self.data(id);
        data.dims = dims;
        Rc::make_mut(&mut data.values).retain(|point, _| is_within(*point, dims));
        self.push(Step::Resize(id));
    }

    /// Ranks write and read one dataset alone, one after another, so that their writes pile up and overlap.
    fn take_turns(&mut self, id: Id) {
        for _ in 0..self.random.u32(2..8) {
            match self.random.u32(..6) {
                0 => self.write_chunk(id),
                1 | 2 => self.read(id, 1),
                _ => self.write(id, 1),
            }
        }
    }

    /// At most `most` selections that do not overlap. Some are empty.
    fn selections(&mut self, dims: Point, most: u32) -> Vec<Selection> {
        let count = self.random.usize(1..=most as usize);
        if dims.contains(&0) {
            return vec![Selection::NONE; count];
        }
        let start = dims.map(|dim| if self.one_in(2) { 0 } else { self.random.u64(..dim) });
        let lengths: Point = std::array::from_fn(|axis| {
            let rest = dims[axis] - start[axis];
            if self.one_in(2) { rest } else { self.random.u64(1..=rest) }
        });
        if self.one_in(3) {
            let mut points: Vec<_> = points_of(start, lengths).collect();
            self.random.shuffle(&mut points);
            points.truncate(self.random.usize(1..60));
            return points.chunks(points.len().div_ceil(count)).map(|some| Selection::Points(some.to_vec())).collect();
        }
        let axis = self.random.usize(..2);
        let mut cuts: Vec<u64> = (1..count).map(|_| self.random.u64(..=lengths[axis])).collect();
        cuts.extend([0, lengths[axis]]);
        cuts.sort();
        let share = |cut: &[u64]| {
            let (mut start, mut lengths) = (start, lengths);
            (start[axis], lengths[axis]) = (start[axis] + cut[0], cut[1] - cut[0]);
            Selection::Block(start, lengths)
        };
        cuts.windows(2).map(share).collect()
    }

    /// The parts of a transfer, whose values are fresh or else the model's. Now and then they are of two datasets.
    fn parts(&mut self, id: Id, most: u32, is_fresh: bool) -> Vec<Part> {
        let other = self.random.choice(self.model.datasets.keys().copied().collect::<Vec<_>>());
        let other = other.filter(|other| most > 1 && *other != id && self.one_in(4));
        let (first, mut parts) = (self.random.u32(..ACTORS), Vec::new());
        for id in std::iter::once(id).chain(other) {
            let data = self.data(id).clone();
            for selection in self.selections(data.dims, most) {
                let value = |point| if is_fresh { self.fresh() } else { data.value(point) };
                let values = selection.points().into_iter().map(value).collect();
                parts.push(Part { actor: first + parts.len() as u32, id, selection, values });
            }
        }
        parts
    }

    fn write(&mut self, id: Id, most: u32) {
        let (parts, collective) = (self.parts(id, most, true), most > 1 && self.one_in(2));
        self.push(Step::Write { parts, collective });
    }

    fn read(&mut self, id: Id, most: u32) {
        let (parts, collective) = (self.parts(id, most, false), most > 1 && self.one_in(2));
        self.push(Step::Read { parts, collective });
    }

    fn write_chunk(&mut self, id: Id) {
        let Data { shape, dims, .. } = *self.data(id);
        if !shape.is_chunked() || shape.is_text || dims[0] < shape.chunk[0] || dims[1] < shape.chunk[1] {
            return;
        }
        let corner = std::array::from_fn(|axis| self.random.u64(..dims[axis] / shape.chunk[axis]) * shape.chunk[axis]);
        let values = points_of(corner, shape.chunk).map(|_| self.fresh()).collect();
        let part =
            Part { actor: self.random.u32(..ACTORS), id, selection: Selection::Block(corner, shape.chunk), values };
        self.push(Step::WriteChunk(part));
    }
}
