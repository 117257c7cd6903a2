//! What the file should hold: datasets of two dimensions, each with a name of its own, in two groups.

use std::collections::BTreeMap;
use std::rc::Rc;

use h5keel_engine::properties::LinkAccess;
use h5keel_engine::{Dataset, File, Node, Scope};

use super::elements;
use crate::harness::dataset;
use crate::job::Kind;

pub const GROUPS: [&str; 2] = ["left", "right"];

pub type Id = i32;
pub type Point = [u64; 2];

/// What never changes about a dataset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub kind: Kind,
    /// Its elements are strings of variable length, which spell their values.
    pub is_text: bool,
    pub fill: i32,
    pub chunk: Point,
    /// The largest extent that it will get.
    pub room: Point,
}

#[derive(Clone, Debug)]
pub struct Data {
    pub shape: Shape,
    /// The groups that link to it. Only a killed move leaves two.
    pub groups: Vec<&'static str>,
    pub dims: Point,
    /// The elements that differ from the fill value.
    pub values: Rc<BTreeMap<Point, i32>>,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub datasets: BTreeMap<Id, Data>,
    /// The source of names and values, so that none comes twice.
    pub counter: i32,
}

pub fn points_of(start: Point, count: Point) -> impl Iterator<Item = Point> {
    (0..count[0]).flat_map(move |row| (0..count[1]).map(move |column| [start[0] + row, start[1] + column]))
}

pub fn is_within(point: Point, dims: Point) -> bool {
    point[0] < dims[0] && point[1] < dims[1]
}

pub fn group(file: &Rc<File>, name: &str, scope: Scope) -> Node {
    file.root().resolve(name.as_bytes(), &LinkAccess::default(), scope).unwrap()
}

/// Each dataset of the file, and the groups that link to it.
pub fn links(file: &Rc<File>) -> BTreeMap<Id, Vec<&'static str>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for name in GROUPS {
        for link in group(file, name, Scope::Private).links(Scope::Private).unwrap() {
            found.entry(String::from_utf8(link.name).unwrap().parse().unwrap()).or_default().push(name);
        }
    }
    found
}

impl Shape {
    pub fn is_chunked(self) -> bool {
        matches!(self.kind, Kind::Chunked | Kind::Filtered)
    }
}

impl Data {
    pub fn value(&self, point: Point) -> i32 {
        self.values.get(&point).copied().unwrap_or(self.shape.fill)
    }

    pub fn open(&self, file: &Rc<File>, id: Id) -> Dataset {
        dataset(file, &format!("{}/{id}", self.groups[0])).unwrap()
    }

    /// Reads all of a dataset, alone.
    pub fn observe(file: &Rc<File>, id: Id, shape: Shape, groups: Vec<&'static str>) -> Self {
        let empty = Self { shape, groups, dims: [0; 2], values: Rc::default() };
        let dataset = empty.open(file, id);
        let dims = dataset.description().unwrap().extent.dims().try_into().unwrap();
        let values =
            points_of([0; 2], dims).zip(elements::read(&dataset, &elements::Selection::Block([0; 2], dims), false));
        Self { dims, values: Rc::new(values.filter(|(_, value)| *value != shape.fill).collect()), ..empty }
    }

    /// How its extent or values differ from what is `expected`, apart from the values that are `excused`.
    pub fn difference(&self, expected: &Self, excused: impl Fn(Point, i32) -> bool) -> Option<String> {
        if self.dims != expected.dims {
            return Some(format!("the extent is {:?} for {:?}", self.dims, expected.dims));
        }
        let is_wrong = |at: &Point| self.value(*at) != expected.value(*at) && !excused(*at, self.value(*at));
        let at = points_of([0; 2], self.dims).find(is_wrong)?;
        Some(format!("{at:?} has {} for {}", self.value(at), expected.value(at)))
    }
}

impl Model {
    /// One rank does this alone.
    pub fn verify(&self, file: &Rc<File>) {
        assert_eq!(links(file), self.datasets.iter().map(|(id, data)| (*id, data.groups.clone())).collect());
        for (id, data) in &self.datasets {
            let found = Data::observe(file, *id, data.shape, data.groups.clone());
            assert_eq!(found.difference(data, |_, _| false), None, "dataset {id}, {:?}", data.shape);
        }
    }
}
