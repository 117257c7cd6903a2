//! Transfers of values, to and from datasets of integers or of strings that spell them.

use std::cell::RefCell;

use h5keel_engine::Dataset;
use h5keel_engine::dataset::Request;
use h5keel_format::Extent;
use h5keel_format::datatype::{Conversion, Datatype, MemoryHeap, Text, TypeError};
use h5keel_format::selection::{Dataspace, Placement};

use super::model::{Point, points_of};
use crate::harness::{self, int, transfer};

#[derive(Clone, Debug)]
pub enum Selection {
    /// A start and a count.
    Block(Point, Point),
    Points(Vec<Point>),
}

impl Selection {
    pub const NONE: Self = Self::Points(Vec::new());

    pub fn points(&self) -> Vec<Point> {
        match self {
            Self::Block(start, count) => points_of(*start, *count).collect(),
            Self::Points(points) => points.clone(),
        }
    }

    fn space(&self, dataset: &Dataset) -> Dataspace {
        let mut space = Dataspace::new(dataset.description().unwrap().extent.clone());
        match self {
            Self::Block(start, count) if !count.contains(&0) => space.select_block(start, count),
            Self::Points(points) if !points.is_empty() => {
                space.select_points(Placement::Replace, points.as_flattened()).unwrap();
            }
            _ => space.select_none(),
        }
        space
    }
}

/// The strings of one transfer. A pointer is an index, counted from one.
#[derive(Default)]
struct Strings {
    given: Vec<String>,
    taken: RefCell<Vec<Vec<u8>>>,
}

impl MemoryHeap for Strings {
    fn string(&self, pointer: usize) -> &[u8] {
        self.given[pointer - 1].as_bytes()
    }

    fn bytes(&self, pointer: usize, len: usize) -> &[u8] {
        &self.string(pointer)[..len]
    }

    fn allocate(&self, bytes: &[u8], _: bool) -> Result<usize, TypeError> {
        self.taken.borrow_mut().push(bytes.to_vec());
        Ok(self.taken.borrow().len())
    }
}

pub fn datatype(is_text: bool) -> Datatype {
    if is_text { Datatype::var_string(Text::C) } else { int() }
}

fn request(conversion: Conversion, file_space: Dataspace, strings: &Strings) -> Request<'_> {
    let memory_space = Dataspace::new(Extent::fixed(&[file_space.selected()]));
    Request { conversion, file_space, memory_space, memory_heap: Some(strings) }
}

pub fn write(dataset: &Dataset, selection: &Selection, values: &[i32], collective: bool) {
    let (space, stored) = (selection.space(dataset), dataset.description().unwrap().datatype.clone());
    if !stored.has_heap_data() {
        return harness::write(dataset, Ok(space), values, collective).unwrap();
    }
    let given = values.iter().map(|value| format!("{value:0width$}", width = *value as usize % 30)).collect();
    let strings = Strings { given, ..Strings::default() };
    let pointers: Vec<u8> = (1..=values.len()).flat_map(usize::to_ne_bytes).collect();
    let request = request(Conversion::new(&datatype(true), &stored).unwrap(), space, &strings);
    dataset.write(Ok((&request, pointers.as_slice().into())), &transfer(collective)).unwrap();
}

/// A string that was never written gives zero.
pub fn read(dataset: &Dataset, selection: &Selection, collective: bool) -> Vec<i32> {
    let (space, stored) = (selection.space(dataset), dataset.description().unwrap().datatype.clone());
    if !stored.has_heap_data() {
        return harness::read(dataset, Ok(space), collective).unwrap();
    }
    let (strings, mut pointers) = (Strings::default(), vec![0x5a; size_of::<usize>() * space.selected() as usize]);
    let request = request(Conversion::new(&stored, &datatype(true)).unwrap(), space, &strings);
    dataset.read(Ok((&request, pointers.as_mut_slice().into())), &transfer(collective)).unwrap();
    let taken = strings.taken.take();
    let value = |pointer: &[u8; size_of::<usize>()]| {
        let index = usize::from_ne_bytes(*pointer).checked_sub(1);
        index.map_or(0, |index| str::from_utf8(&taken[index]).unwrap().parse().unwrap())
    };
    pointers.as_chunks().0.iter().map(value).collect()
}
