//! A job that goes through a file's whole life and, like real programs, carries on after an error.

use std::rc::Rc;

use h5keel_engine::error::{Error, Result};
use h5keel_engine::properties::*;
use h5keel_engine::{Dataset, Durability, File, Scope};
use h5keel_format::filter::Filter;
use h5keel_format::{Extent, UNLIMITED};
use h5keel_io::Volume;
use h5keel_protocol::Solo;

use crate::harness::*;

pub const NAME: &str = "job.h5";
pub const STEPS: u64 = 4;

/// What each step adds, and each rank writes of it. A step ends inside a chunk, and ranks share chunks.
const ROWS: u64 = 51;
const COLUMNS: u64 = 3;
const CHUNK: [u64; 2] = [2, 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Contiguous,
    /// With a fill value.
    Chunked,
    Filtered,
    Compact,
}

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub kind: Kind,
    pub collective: bool,
}

/// What one rank was told.
#[derive(Debug, Default)]
pub struct Story {
    /// Each collective call, and its error.
    pub calls: Vec<(&'static str, Option<Error>)>,
    /// The steps whose write and every call up to the next commit succeeded.
    pub safe: Vec<u64>,
}

impl Story {
    /// Catches a panic, as the C interface does.
    fn call<T>(&mut self, name: &'static str, call: impl FnOnce() -> Result<T>) -> Option<T> {
        let (value, error) = match caught(call) {
            Ok(value) => (Some(value), None),
            Err(error) => (None, Some(error)),
        };
        self.calls.push((name, error));
        value
    }

    pub fn outcomes(&self) -> Vec<(&'static str, bool)> {
        self.calls.iter().map(|(name, error)| (*name, error.is_none())).collect()
    }

    pub fn first_error(&self) -> Option<&Error> {
        self.calls.iter().find_map(|(_, error)| error.as_ref())
    }
}

fn caught<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    h5keel_protocol::caught(call)
}

fn values(step: u64, columns: std::ops::Range<u64>) -> Vec<i32> {
    let rows = step * ROWS..(step + 1) * ROWS;
    rows.flat_map(|row| columns.clone().map(move |column| (1 + 1000 * row + column) as i32)).collect()
}

impl Job {
    pub fn all() -> impl Iterator<Item = Self> {
        let kinds = [Kind::Contiguous, Kind::Chunked, Kind::Filtered, Kind::Compact];
        kinds.into_iter().flat_map(|kind| [true, false].map(|collective| Self { kind, collective }))
    }

    /// Two steps, each flushed; a close and an open; a step that is flushed, and one that is only closed.
    /// `committed` hears of each step that this rank takes to be safe.
    pub fn run(self, seat: &Seat, committed: &dyn Fn(u64)) -> Story {
        let (mut story, width) = (Story::default(), COLUMNS * u64::from(seat.comm.size()));
        for (how, steps) in [(Open::Create, 0..2), (Open::Write, 2..STEPS)] {
            let Some(file) = story.call("open", || seat.open(NAME, how)) else { break };
            let dataset = story.call("create or find", || match how {
                Open::Create => self.create(&file, width),
                _ => Ok(Dataset { node: file.root().resolve(b"data", &LinkAccess::default(), Scope::Structural)? }),
            });
            let mut is_open = true;
            for step in steps {
                let Some(dataset) = &dataset else { break };
                let before = story.calls.len();
                let written = self.step(seat, &mut story, dataset, step, width);
                is_open = step + 1 < STEPS;
                story.call("commit", || if is_open { file.flush(Durability::PowerLoss) } else { file.close() });
                if written && story.calls[before..].iter().all(|(_, error)| error.is_none()) {
                    story.safe.push(step);
                    committed(step);
                }
            }
            if is_open {
                story.call("close", || file.close());
            }
        }
        story
    }

    fn create(self, file: &Rc<File>, width: u64) -> Result<Dataset> {
        let (growing, fixed) = (
            Extent::Simple { dims: [0, width][..].into(), max: [UNLIMITED, width][..].into() },
            Extent::fixed(&[STEPS * ROWS, width]),
        );
        let fill = Fill::Value { datatype: int(), bytes: bytes(&[-1]).into() };
        let (extent, creation) = match self.kind {
            Kind::Contiguous => (fixed, DatasetCreation::default()),
            Kind::Compact => (fixed, DatasetCreation { layout: Layout::Compact, ..DatasetCreation::default() }),
            Kind::Chunked => (growing, DatasetCreation { fill, ..chunked(&CHUNK, &[]) }),
            Kind::Filtered => (growing, chunked(&CHUNK, &[Filter::SHUFFLE, Filter::FLETCHER32])),
        };
        create(file, "data", &extent, &creation)
    }

    /// False if an independent write failed, which only this rank hears.
    fn step(self, seat: &Seat, story: &mut Story, dataset: &Dataset, step: u64, width: u64) -> bool {
        if matches!(self.kind, Kind::Chunked | Kind::Filtered) {
            story.call("extend", || dataset.set_extent(&[(step + 1) * ROWS, width]));
        }
        let share = |rank: u32| {
            let first = COLUMNS * u64::from(rank % seat.comm.size());
            (caught(|| block(dataset, &[step * ROWS, first], &[ROWS, COLUMNS])), values(step, first..first + COLUMNS))
        };
        let (space, mine) = share(seat.comm.rank());
        if !self.collective {
            return caught(|| write(dataset, space, &mine, false)).is_ok();
        }
        if story.call("write", || write(dataset, space, &mine, true)).is_some() {
            let (space, neighbours) = share(seat.comm.rank() + 1);
            let found = story.call("read", || read(dataset, space, true));
            assert!(found.is_none_or(|found| found == neighbours), "{self:?} read a wrong value");
        }
        true
    }
}

/// Reads the file on one rank, and checks the steps that were safe.
pub fn verify(volume: Rc<dyn Volume>, ranks: u32, safe: &[u64]) -> Result<(), String> {
    let (seat, width) = (Seat::new(Rc::new(Solo), volume.clone()), COLUMNS * u64::from(ranks));
    let is_right = |step: u64| {
        let dataset = dataset(&seat.open(NAME, Open::Read)?, "data")?;
        Ok::<_, Error>(
            read(&dataset, block(&dataset, &[step * ROWS, 0], &[ROWS, width]), false)? == values(step, 0..width),
        )
    };
    safe.iter().try_for_each(|step| match is_right(*step) {
        Ok(true) => Ok(()),
        Ok(false) => Err(format!("step {step} has wrong values")),
        Err(error) => Err(format!("step {step} is lost: {error}")),
    })?;
    if !safe.is_empty() {
        h5keel_judge::assert_sound(volume, NAME.as_ref(), true);
    }
    Ok(())
}
