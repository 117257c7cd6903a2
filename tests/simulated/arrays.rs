//! Seeded histories of one dataset, against an array in memory.

use std::path::Path;
use std::rc::Rc;

use fastrand::Rng;
use h5keel_engine::dataset::Request;
use h5keel_engine::properties::{DatasetCreation, Fill, FormatVersion, Layout};
use h5keel_engine::{Dataset, Durability};
use h5keel_format::datatype::{Conversion, Datatype, Sign};
use h5keel_format::filter::Filter;
use h5keel_format::message::AllocationTime;
use h5keel_format::selection::{Dataspace, Operator, Placement, Stripe};
use h5keel_format::{Extent, UNLIMITED};
use h5keel_io::Memory;
use h5keel_judge::Stock;
use h5keel_sim::Simulation;

use crate::harness::*;

#[derive(Clone, Debug)]
struct Array {
    dims: Vec<u64>,
    values: Vec<i32>,
    fill: i32,
}

impl Array {
    fn resize(&mut self, dims: &[u64]) {
        let common = || self.dims.iter().zip(dims).map(|(old, new)| (0..*old.min(new)).collect());
        let mut values = vec![self.fill; dims.iter().product::<u64>() as usize];
        for (from, to) in indices(&self.dims, common()).into_iter().zip(indices(dims, common())) {
            values[to as usize] = self.values[from as usize];
        }
        (self.dims, self.values) = (dims.to_vec(), values);
    }
}

/// What stays the same through a history.
#[derive(Clone, Debug)]
struct Shape {
    longest: Vec<u64>,
    growing: bool,
    creation: DatasetCreation,
}

impl Shape {
    fn draw(random: &mut Rng, fill: i32) -> Self {
        let rank = random.usize(1..=3);
        let reach = [6000, 110, 22][rank - 1];
        let longest: Vec<_> = (0..rank).map(|_| random.u64(1..=reach)).collect();
        let tiny = random.bool();
        let chunk: Vec<_> = longest.iter().map(|dim| random.u64(1..=if tiny { 2.min(*dim) } else { *dim })).collect();
        let filters = [&[][..], &[], &[Filter::FLETCHER32], &[Filter::SHUFFLE, Filter::DEFLATE, Filter::FLETCHER32]]
            [random.usize(..4)];
        let mut creation = match random.u8(..8) {
            0 => DatasetCreation::default(),
            1 => DatasetCreation {
                layout: if random.bool() { Layout::Compact } else { Layout::Contiguous },
                ..Default::default()
            },
            _ => DatasetCreation {
                alloc_time: (random.u8(..4) == 0).then_some(AllocationTime::Early),
                ..chunked(&chunk, filters)
            },
        };
        creation.fill = Fill::Value { datatype: int(), bytes: bytes(&[fill]).into() };
        Self { longest, growing: creation.layout == Layout::Chunked && random.u8(..5) > 0, creation }
    }

    /// Mostly an append along one dimension.
    fn next_dims(&self, random: &mut Rng, dims: &[u64]) -> Vec<u64> {
        let (mut dims, axis) = (dims.to_vec(), if random.bool() { 0 } else { random.usize(..dims.len()) });
        if random.u8(..4) == 0 {
            return self.longest.iter().map(|longest| random.u64(..=*longest)).collect();
        }
        dims[axis] += random.u64(..=self.longest[axis].div_ceil(3));
        dims
    }
}

/// A selection, and the indices of its elements in the order of transfer.
fn select(random: &mut Rng, dims: &[u64], from: u64) -> (Dataspace, Vec<u64>) {
    let (mut space, total) = (Dataspace::new(Extent::fixed(dims)), dims.iter().product::<u64>());
    space.select_none();
    let kind = random.u8(..10);
    if total == 0 || kind == 0 || from >= dims[0] {
        return (space, Vec::new());
    }
    if kind == 1 {
        let points: Vec<Vec<_>> =
            (0..random.usize(1..40)).map(|_| dims.iter().map(|dim| random.u64(..*dim)).collect()).collect();
        space.select_points(Placement::Replace, &points.concat()).unwrap();
        return (space, points.iter().flat_map(|point| indices(dims, point.iter().map(|at| vec![*at]))).collect());
    }
    let mut all = Vec::new();
    for _ in 0..if kind == 2 { 3 } else { 1 } {
        let stripe = |(axis, dim): (usize, &u64)| {
            let least = if axis == 0 { from } else { 0 };
            let start = if kind >= 7 { least } else { random.u64(least..*dim) };
            let block = if kind >= 7 {
                dim - start
            } else {
                random.u64(1..=(dim - start).min(if kind < 5 { 3 } else { *dim }))
            };
            let stride = block + random.u64(..3);
            Stripe { start, stride, count: if kind < 5 { (dim - start - block) / stride + 1 } else { 1 }, block }
        };
        let slab: Vec<_> = dims.iter().enumerate().map(stripe).collect();
        space.select_hyperslab(Operator::Or, &slab).unwrap();
        let axis = |s: &Stripe| {
            (0..s.count).flat_map(|turn| (0..s.block).map(move |at| s.start + turn * s.stride + at)).collect()
        };
        all.extend(indices(dims, slab.iter().map(axis)));
    }
    all.sort_unstable();
    all.dedup();
    (space, all)
}

/// Memory that holds every `stride`-th element, as 32-bit or 64-bit integers.
struct Buffer {
    width: usize,
    stride: usize,
    bytes: Vec<u8>,
}

impl Buffer {
    fn new(random: &mut Rng, values: &[i32]) -> Self {
        let (width, stride) = (if random.bool() { 4 } else { 8 }, random.usize(1..3));
        let mut bytes = vec![0x5a; (values.len() * stride + 1) * width];
        for (slot, value) in bytes[width..].chunks_mut(width * stride).zip(values) {
            slot[..width].copy_from_slice(&i64::from(*value).to_le_bytes()[..width]);
        }
        Self { width, stride, bytes }
    }

    fn request(&self, file_space: Dataspace, writing: bool) -> Request<'static> {
        let mut memory_space = Dataspace::new(Extent::fixed(&[(self.bytes.len() / self.width) as u64]));
        let stripe = Stripe { start: 1, stride: self.stride as u64, count: file_space.selected(), block: 1 };
        memory_space.select_hyperslab(Operator::Set, &[stripe]).unwrap();
        let ours = Datatype::native_integer(self.width as u8, Sign::Signed);
        let conversion = if writing { Conversion::new(&ours, &int()) } else { Conversion::new(&int(), &ours) }.unwrap();
        Request { conversion, file_space, memory_space, memory_heap: None }
    }
}

fn check(
    dataset: &Dataset,
    random: &mut Rng,
    array: &Array,
    (space, indices): (Dataspace, Vec<u64>),
    collective: bool,
) {
    let values: Vec<_> = indices.iter().map(|index| array.values[*index as usize]).collect();
    let (expected, mut buffer) =
        (Buffer::new(&mut random.clone(), &values), Buffer::new(random, &vec![-77; values.len()]));
    dataset
        .read(Ok((&buffer.request(space, false), buffer.bytes.as_mut_slice().into())), &transfer(collective))
        .unwrap();
    assert!(buffer.bytes == expected.bytes, "a read gave other values (collective: {collective})");
}

/// One opening of the file. Every rank draws the same, and takes its own part.
fn one_opening(seat: &mut Seat, random: &mut Rng, shape: &Shape, array: &mut Array, first: bool) {
    let (me, ranks) = (seat.comm.rank() as usize, seat.comm.size() as usize);
    for (name, most) in [
        ("H5KEEL_ROUND_SIZE", 3000),
        ("H5KEEL_AGGREGATORS", 5),
        ("H5KEEL_STRIPE_SIZE", 900),
        ("H5KEEL_STRIPE_COUNT", 4),
    ] {
        let value = random.u64(most / 30 + 1..most);
        seat.settings.extend((random.u8(..3) == 0).then(|| (name, value.to_string())));
    }
    seat.access.oldest_format = if random.bool() { FormatVersion::V1_8 } else { FormatVersion::V1_10 };
    seat.access.alignment = if random.u8(..8) == 0 { 24 } else { 1 };
    let file = seat.open("array.h5", if first { Open::Create } else { Open::Write }).unwrap();
    let max = array.dims.iter().map(|dim| if shape.growing { UNLIMITED } else { *dim }).collect();
    let extent = Extent::Simple { dims: array.dims.as_slice().into(), max };
    let dataset = if first { create(&file, "a", &extent, &shape.creation) } else { dataset(&file, "a") }.unwrap();
    let mut appended = 0;
    for _ in 0..random.usize(1..14) {
        let (own, alike, from) = (
            &mut Rng::with_seed(random.u64(..) ^ me as u64),
            random.u8(..6) == 0,
            if random.bool() { appended } else { 0 },
        );
        let mut selections: Vec<_> = (0..ranks).map(|_| select(random, &array.dims, from)).collect();
        if alike {
            selections = vec![selections[0].clone(); ranks];
        }
        match random.u8(..10) {
            0..5 => {
                let (salt, collective) = (random.i32(..1 << 20), random.u8(..3) > 0);
                selections
                    .iter()
                    .flat_map(|(_, indices)| indices)
                    .for_each(|index| array.values[*index as usize] = salt + *index as i32 / 3);
                let (space, indices) = &selections[me];
                let buffer =
                    Buffer::new(own, &indices.iter().map(|index| array.values[*index as usize]).collect::<Vec<_>>());
                dataset
                    .write(
                        Ok((&buffer.request(space.clone(), true), buffer.bytes.as_slice().into())),
                        &transfer(collective),
                    )
                    .unwrap();
                check(&dataset, own, array, selections[me].clone(), false);
            }
            5..8 if shape.growing => {
                let dims = shape.next_dims(random, &array.dims);
                appended = array.dims[0];
                dataset.set_extent(&dims).unwrap();
                array.resize(&dims);
                continue;
            }
            8 => check(&dataset, own, array, selections[me].clone(), false),
            _ => file.flush(Durability::KilledProcess).unwrap(),
        }
        // A serial file keeps its journal, and a parallel one needs an agreement before ranks see each other's data.
        if random.u8(..3) == 0 {
            file.flush(Durability::KilledProcess).unwrap();
        } else {
            check(&dataset, own, array, selections[(me + 1) % ranks].clone(), true);
        }
    }
    file.close().unwrap();
}

fn history(seed: u64) -> (Memory, Shape, Array) {
    let (mut random, volume) = (Rng::with_seed(seed), Memory::default());
    let fill = if random.bool() { 0 } else { -9 };
    let (shape, mut array) = (Shape::draw(&mut random, fill), Array { dims: Vec::new(), values: Vec::new(), fill });
    array.dims =
        shape.longest.iter().map(|longest| if shape.growing { random.u64(..=*longest) } else { *longest }).collect();
    array.values = vec![fill; array.dims.iter().product::<u64>() as usize];
    for opening in 0..random.usize(1..4) {
        let simulation =
            Simulation::new([1, 1, 2, 3, 5, 9][random.usize(..6)]).ranks_per_node(random.u32(1..10)).seed(seed);
        // With so little room, these few ranks ask for turns as thousands would.
        let simulation = if seed % 2 == 1 { simulation.room(1).dealt_out(seed % 4 == 1) } else { simulation };
        let (volume, shape, start, seed) = (volume.clone(), shape.clone(), array.clone(), random.u64(..));
        let outcomes = simulation.run(move |comm| {
            let (mut seat, mut array) = (Seat::new(comm, Rc::new(volume.clone())), start.clone());
            one_opening(&mut seat, &mut Rng::with_seed(seed), &shape, &mut array, opening == 0);
            array
        });
        array = outcomes.into_iter().next().unwrap().value;
    }
    (volume, shape, array)
}

/// Stock reads the file, shrinks and regrows it, and reads it again; then we do.
fn judge(stock: &Stock, volume: &Memory, shape: &Shape, mut array: Array, random: &mut Rng) {
    let path = stock.path("array.h5");
    std::fs::write(&path, &*volume.bytes()).unwrap();
    let (mut script, mut expected) = (String::new(), String::new());
    for step in 0..if shape.growing { 3 } else { 1 } {
        if step > 0 {
            let dims: Vec<_> = array
                .dims
                .iter()
                .map(|dim| if step == 1 { random.u64(dim / 2..=*dim) } else { dim + random.u64(..9) })
                .collect();
            script += &format!("resize a {}\n", dims.iter().map(u64::to_string).collect::<Vec<_>>().join(" "));
            array.resize(&dims);
        }
        let raw = stock.path(&format!("{step}.raw"));
        std::fs::write(&raw, bytes(&array.values)).unwrap();
        script += &format!("equal a {}\n", raw.display());
        expected += &format!("{} values, 0 wrong\n", array.values.len());
    }
    assert_eq!(stock.run(&path, &script), expected, "stock {}: {script}", stock.major);
    assert!(read_whole(&path) == array.values, "we read other values after stock's edits");
}

fn read_whole(path: &Path) -> Vec<i32> {
    let file = Seat::new(Rc::new(h5keel_protocol::Solo), Rc::new(h5keel_io::Posix)).open(path, Open::Read).unwrap();
    let dataset = dataset(&file, "a").unwrap();
    read(&dataset, Ok(Dataspace::new(dataset.description().unwrap().extent.clone())), false).unwrap()
}

/// `H5KEEL_TEST_SEEDS=FIRST..END` runs other seeds.
#[test]
fn histories_match_an_array_in_memory() {
    let seeds =
        std::env::var("H5KEEL_TEST_SEEDS").unwrap_or(if cfg!(debug_assertions) { "0..60" } else { "0..400" }.into());
    let (first, end) = seeds.split_once("..").unwrap();
    let stocks = Stock::all("simulated/judge");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        println!("seed {seed}");
        let (volume, shape, array) = history(seed);
        h5keel_judge::assert_sound(Rc::new(volume.clone()), "array.h5".as_ref(), true);
        if let Some(stock) = stocks.get(seed as usize % 6) {
            judge(stock, &volume, &shape, array, &mut Rng::with_seed(seed));
        }
    }
}
