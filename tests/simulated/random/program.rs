//! The steps of a turn, and how a rank takes them. A barrier follows each, and nothing else orders them.

use std::cell::Cell;
use std::rc::Rc;

use h5keel_engine::properties::*;
use h5keel_engine::{CopyOptions, Dataset, Durability, File, Scope};
use h5keel_format::filter::Filter;
use h5keel_format::message::Target;
use h5keel_format::{Extent, UNLIMITED};

use super::NAME;
use super::elements::{self, Selection};
use super::model::{Data, GROUPS, Id, Model, Point, group};
use crate::harness::{Open, Seat, bytes, chunked, int};
use crate::job::Kind;

/// The filters of a filtered dataset. A chunk that is written as stored skips them all.
const FILTERS: [u16; 2] = [Filter::SHUFFLE, Filter::DEFLATE];

/// One rank's share of a transfer. That rank is `actor`, modulo the size of the job.
#[derive(Debug)]
pub struct Part {
    pub actor: u32,
    pub id: Id,
    pub selection: Selection,
    pub values: Vec<i32>,
}

/// What a step leaves unsaid is in the model that follows it.
#[derive(Debug)]
pub enum Step {
    /// This actor reads the whole file.
    Checksums(u32),
    Create(Id),
    Copy {
        from: Id,
        to: Id,
    },
    Unlink(Id, &'static str),
    /// Out of this group.
    Move(Id, &'static str),
    Resize(Id),
    /// The parts do not overlap.
    Write {
        parts: Vec<Part>,
        collective: bool,
    },
    Read {
        parts: Vec<Part>,
        collective: bool,
    },
    /// The selection is one whole chunk.
    WriteChunk(Part),
    Flush,
    Reopen,
    Close,
}

impl Step {
    pub fn commits(&self) -> bool {
        matches!(self, Self::Flush | Self::Reopen | Self::Close)
    }

    pub fn written(&self) -> &[Part] {
        match self {
            Self::Write { parts, .. } => parts,
            Self::WriteChunk(part) => std::slice::from_ref(part),
            _ => &[],
        }
    }
}

/// Each step with the model after it. The first changes nothing, and the last closes the file.
pub struct Program {
    pub steps: Vec<(Step, Model)>,
}

pub fn create_file(seat: &Seat) {
    let file = seat.open(NAME, Open::Create).unwrap();
    for name in GROUPS {
        let created = file.root().create_group(&GroupCreation::default()).unwrap();
        let linking = LinkCreation::default();
        let spot = file.root().prepare_link(name.as_bytes(), &linking, &LinkAccess::default()).unwrap();
        spot.link(Target::Hard(created.addr)).unwrap();
    }
    file.close().unwrap();
}

fn description(data: &Data) -> (Extent, DatasetCreation) {
    let shape = data.shape;
    let mut creation = match shape.kind {
        Kind::Contiguous => DatasetCreation::default(),
        Kind::Compact => DatasetCreation { layout: Layout::Compact, ..DatasetCreation::default() },
        Kind::Chunked => chunked(&shape.chunk, &[]),
        Kind::Filtered => chunked(&shape.chunk, &FILTERS),
    };
    if shape.fill != 0 {
        creation.fill = Fill::Value { datatype: int(), bytes: bytes(&[shape.fill]).into() };
    }
    let max = if shape.is_chunked() { [UNLIMITED, shape.room[1]] } else { data.dims };
    (Extent::Simple { dims: data.dims[..].into(), max: max[..].into() }, creation)
}

struct Actor<'a> {
    seat: &'a Seat,
    file: Rc<File>,
}

impl Actor<'_> {
    fn plays(&self, actor: u32) -> bool {
        actor % self.seat.comm.size() == self.seat.comm.rank()
    }

    fn take(&mut self, step: &Step, model: &Model) {
        let (file, linking, access) = (self.file.clone(), LinkCreation::default(), LinkAccess::default());
        let path_of = |id: &Id| format!("{}/{id}", model.datasets[id].groups[0]).into_bytes();
        let open = |id: &Id| model.datasets[id].open(&file, *id);
        match step {
            Step::Checksums(actor) if self.plays(*actor) => model.verify(&file),
            Step::Create(id) => {
                let (root, path, data) = (file.root(), path_of(id), &model.datasets[id]);
                let ((extent, creation), datatype) = (description(data), elements::datatype(data.shape.is_text));
                let spot = root.prepare_link(&path, &linking, &access).unwrap();
                let created = Dataset::create(&root, &path, (&datatype, None), &extent, &creation, None).unwrap();
                spot.link(Target::Hard(created.node.addr)).unwrap();
            }
            Step::Copy { from, to } => {
                let path = path_of(to);
                let spot = file.root().prepare_link(&path, &linking, &access).unwrap();
                spot.copy_object(&open(from).node, &CopyOptions::new(&access)).unwrap();
            }
            Step::Unlink(id, from) => {
                group(&file, from, Scope::Structural).unlink(id.to_string().as_bytes()).unwrap();
            }
            Step::Move(id, from) => {
                let (from, path) = (group(&file, from, Scope::Structural), path_of(id));
                let link = from.link(id.to_string().as_bytes(), Scope::Structural).unwrap().unwrap();
                file.root().prepare_link(&path, &linking, &access).unwrap().take_link(&from, &link).unwrap();
            }
            Step::Resize(id) => open(id).set_extent(&model.datasets[id].dims).unwrap(),
            Step::Write { parts, collective } => self.share(parts, *collective, |id, selection, values| {
                elements::write(&open(id), selection, values, *collective);
            }),
            Step::Read { parts, collective } => self.share(parts, *collective, |id, selection, values| {
                assert_eq!(elements::read(&open(id), selection, *collective), values, "{selection:?} of dataset {id}");
            }),
            Step::WriteChunk(part) if self.plays(part.actor) => {
                let (dataset, shape) = (open(&part.id), model.datasets[&part.id].shape);
                let corner = part.selection.points()[0];
                let coords: Point = std::array::from_fn(|axis| corner[axis] / shape.chunk[axis]);
                let number = dataset.description().unwrap().whole_region().unwrap().number(&coords).unwrap();
                let skipped = if shape.kind == Kind::Filtered { (1 << FILTERS.len()) - 1 } else { 0 };
                dataset.write_chunk(number, skipped, &bytes(&part.values)).unwrap();
            }
            Step::Checksums(_) | Step::WriteChunk(_) => {}
            Step::Flush => file.flush(Durability::KilledProcess).unwrap(),
            Step::Reopen => {
                file.close().unwrap();
                self.file = self.seat.open(NAME, Open::Write).unwrap();
            }
            Step::Close => file.close().unwrap(),
        }
    }

    /// The actors of the parts are consecutive, so that each rank has at most one in a round.
    fn share(&self, parts: &[Part], collective: bool, transfer: impl Fn(&Id, &Selection, &[i32])) {
        for round in parts.chunks(self.seat.comm.size() as usize) {
            match round.iter().find(|part| self.plays(part.actor)) {
                Some(part) => transfer(&part.id, &part.selection, &part.values),
                None if collective => transfer(&round[0].id, &Selection::NONE, &[]),
                None => {}
            }
        }
    }
}

impl Program {
    /// On every rank. `current` is kept at the number of the step in progress.
    pub fn run(&self, seat: &Seat, current: &Cell<usize>, barrier: &dyn Fn()) {
        let mut actor = Actor { seat, file: seat.open(NAME, Open::Write).unwrap() };
        for (number, (step, model)) in self.steps.iter().enumerate() {
            current.set(number);
            barrier();
            if actor.plays(0) {
                println!("{number}: {:.200}", format!("{step:?}"));
            }
            actor.take(step, model);
        }
    }
}
