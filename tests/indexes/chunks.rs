use std::collections::{BTreeSet, HashSet};
use std::mem::discriminant;
use std::ops::ControlFlow;

use fastrand::Rng;
use h5keel_format::chunks::btree1::Geometry;
use h5keel_format::chunks::{ChunkIndex, Entry, visit};
use h5keel_format::header::Header;
use h5keel_format::message::{Layout, kind};
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Addr, Extent, Source, UNDEFINED, UNLIMITED};
use h5keel_judge::{Stock, describe_samples, numbers};
use h5keel_sim::Image;

use crate::doubles::Damaged;

fn open(image: &Image, addr: Addr) -> (ChunkIndex, Region) {
    let header = Header::read(image, addr).unwrap();
    let body = |kind| &header.find(kind).unwrap().body;
    let Layout::Chunked(layout) = Layout::decode(body(kind::LAYOUT), image.widths()).unwrap() else { panic!() };
    let extent = Extent::decode(body(kind::DATASPACE), image.widths()).unwrap();
    let k = image.superblock.read_extension(image).unwrap().k.chunk;
    let index = ChunkIndex::new(&layout, extent.max(), header.find(kind::PIPELINE).is_some(), k);
    (index, Region::covering(extent.dims(), &layout.dims))
}

fn list(image: &Image, index: &ChunkIndex, region: &Region, from: u64, most: usize) -> Vec<(u64, Entry)> {
    let mut found = Vec::new();
    let mut each = |number, entry| {
        found.push((number, entry));
        if found.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    visit(image, index, region, from, &mut each).unwrap();
    found
}

/// A dataset for stock to write.
struct Case {
    latest: bool,
    early: bool,
    filtered: bool,
    dims: Coords,
    max: Coords,
    chunk: Coords,
    /// The numbers of the chunks written, in the order written.
    written: Vec<u64>,
}

impl Case {
    fn new(rng: &mut Rng, [dims, max, chunk]: [&[u64]; 3], count: u64, [latest, early, filtered]: [bool; 3]) -> Self {
        let all = Region::covering(dims, chunk).count();
        let drawn: BTreeSet<_> = (0..count.min(all)).map(|i| if count < all { rng.u64(..all) } else { i }).collect();
        let mut written = Vec::from_iter(drawn);
        rng.shuffle(&mut written);
        Self { latest, early, filtered, dims: dims.into(), max: max.into(), chunk: chunk.into(), written }
    }

    fn size_and_mask(&self, number: u64) -> (u64, u32) {
        if self.filtered { (4 + number % 97, number as u32 % 2) } else { (4 * self.chunk.iter().product::<u64>(), 0) }
    }

    fn describe(&self, out: &mut Vec<u64>) {
        out.extend([self.latest, self.early, self.filtered].map(u64::from));
        out.push(self.dims.len() as u64);
        out.extend([&self.dims, &self.max, &self.chunk].into_iter().flatten());
        out.push(self.written.len() as u64);
        let region = Region::covering(&self.dims, &self.chunk);
        for number in &self.written {
            let (size, mask) = self.size_and_mask(*number);
            out.extend([size, mask.into()]);
            out.extend(region.coords(*number).iter().zip(&self.chunk).map(|(coord, along)| coord * along));
        }
    }

    fn check(&self, rng: &mut Rng, image: &Image, index: &ChunkIndex, whole: &Region) {
        image.reads.set(0);
        let all = list(image, index, whole, 0, usize::MAX);
        assert!(image.reads.get() <= 10 + 6 * all.len() as u64, "{index:?}");
        assert_eq!(all.len(), self.written.len(), "{index:?}");
        assert!(all.is_sorted_by(|a, b| a.0 < b.0));
        for (number, entry) in &all {
            let place = u32::from_le_bytes(*image.read(entry.addr, 4).unwrap().first_chunk().unwrap());
            assert_eq!(self.written[place as usize - 1], *number, "{index:?}");
            assert_eq!((entry.size, entry.mask), self.size_and_mask(*number), "{index:?}");
        }
        for round in 0..24 {
            let anchor = rng.choice(&all).filter(|_| rng.bool()).map_or(rng.u64(..whole.count()), |chunk| chunk.0);
            let origin = whole.coords(anchor);
            let room = whole.shape.iter().zip(&origin).map(|(along, start)| along - start);
            let shape = room.map(|room| if round < 8 { 1 } else { [1, room, rng.u64(1..=room)][rng.usize(..3)] });
            let region = Region { shape: shape.collect(), origin };
            let from = if rng.bool() { 0 } else { rng.u64(..region.count()) };
            let most = if rng.bool() { usize::MAX } else { rng.usize(1..50) };
            let inside = all.iter().filter_map(|(n, entry)| Some((region.number(&whole.coords(*n))?, *entry)));
            let expected: Vec<_> = inside.filter(|(number, _)| *number >= from).take(most).collect();
            image.reads.set(0);
            assert_eq!(list(image, index, &region, from, most), expected, "{index:?} {region:?} {from}");
            assert!(region.count() > 1 || image.reads.get() <= 4, "{index:?}");
        }
    }
}

fn write(stock: &Stock, widths: [u64; 2], cases: &[Case]) -> (Image, Vec<Addr>) {
    let mut input = vec![widths[0], widths[1], cases.len() as u64];
    cases.iter().for_each(|case| case.describe(&mut input));
    let input: Vec<_> = input.iter().map(u64::to_string).collect();
    let headers = numbers(&stock.run(&stock.path("chunks.h5"), &input.join(" ")));
    (Image::load(&stock.path("chunks.h5")), headers)
}

const U: u64 = UNLIMITED;

/// The extent, greatest extent and chunk shape, and how many chunks to write.
const SHAPES: &[([&[u64]; 3], u64)] = &[
    ([&[5, 3], &[5, 3], &[5, 3]], 1),
    ([&[5, 3], &[5, 3], &[2, 3]], 0),
    ([&[9, 10, 11], &[12, 10, 20], &[2, 3, 4]], U),
    ([&[50, 50], &[50, 70], &[1, 1]], U),
    ([&[300, 1000], &[300, 1000], &[1, 2]], 60),
    ([&[1500], &[U], &[1]], U),
    ([&[3_000_000], &[U], &[2]], 200),
    ([&[40, 7, 9], &[U, 8, 20], &[1, 2, 2]], 500),
    ([&[9, 40, 5], &[9, U, 9], &[2, 1, 2]], U),
    ([&[30, 20, 2000], &[40, 20, U], &[1, 2, 1]], 300),
    ([&[80, 80], &[U, U], &[1, 1]], U),
    ([&[1 << 20, 1 << 20, 1 << 20], &[U, U, U], &[1, 2, 3]], 700),
    ([&[3, 4, 3, 4, 5], &[U, 4, U, 4, 5], &[1, 1, 1, 1, 1]], 300),
];

#[test]
fn reads_every_index_that_stock_writes() {
    for stock in Stock::all("indexes/chunks") {
        let mut rng = Rng::with_seed(stock.major.into());
        let mut kinds = HashSet::new();
        for (widths, filtered) in [([8, 8], false), ([8, 8], true), ([4, 8], stock.major == 2)] {
            let mut cases = vec![Case::new(&mut rng, SHAPES[2].0, U, [true, true, false])];
            for (shape, count) in SHAPES {
                cases
                    .extend([false, true].map(|latest| Case::new(&mut rng, *shape, *count, [latest, false, filtered])));
            }
            let (image, headers) = write(&stock, widths, &cases);
            for (case, header) in cases.iter().zip(headers) {
                let (index, whole) = open(&image, header);
                kinds.insert(discriminant(&index.kind));
                case.check(&mut rng, &image, &index, &whole);
            }
        }
        assert_eq!(kinds.len(), 6);
    }
}

#[test]
fn reads_the_index_of_chunks_past_4_gib() {
    const N: u64 = 1 << 31;
    if let Some(stock) = &Stock::second("indexes/chunks") {
        let mut rng = Rng::with_seed(3);
        let cases = [[[1, N], [1, N]], [[3, N], [3, N]], [[3, N], [U, N]], [[3, N], [U, U]]]
            .map(|[dims, max]| Case::new(&mut rng, [&dims, &max, &[1, N]], U, [true, false, true]));
        let (image, headers) = write(stock, [8, 8], &cases);
        for (case, header) in cases.iter().zip(headers) {
            let (index, whole) = open(&image, header);
            case.check(&mut rng, &image, &index, &whole);
        }
    }
}

#[test]
fn a_damaged_index_fails_without_a_panic() {
    let stock = Stock::newest("indexes/chunks");
    let mut rng = Rng::with_seed(4);
    let cases = [(2, false), (2, true), (4, true), (6, true), (8, true), (10, false), (10, true)]
        .map(|(shape, latest)| Case::new(&mut rng, SHAPES[shape].0, 100, [latest, false, true]));
    let (image, headers) = write(&stock, [8, 8], &cases);
    for header in headers {
        let (index, mut region) = open(&image, header);
        region.shape[0] = region.shape[0].min(if index.chunk.len() == 1 { 200_000 } else { 20 });
        let walk = |source: &dyn Source| visit(source, &index, &region, 0, &mut |_, _| ControlFlow::Continue(()));
        assert!(Damaged::failures(&image, 300, walk) > 15, "{index:?}");
    }
}

#[test]
fn encodes_version_1_nodes_as_stock_does() {
    let stock = Stock::newest("indexes/chunks");
    let case = Case::new(&mut Rng::with_seed(5), [&[40, 60], &[U, U], &[2, 3]], U, [false, false, true]);
    let (image, headers) = write(&stock, [4, 8], &[case]);
    let (index, whole) = open(&image, headers[0]);
    let geometry = Geometry { widths: image.widths(), chunk: &index.chunk, element_size: 4, k: index.btree_k };
    let read = |addr| image.read(addr, geometry.node_size() as u64).unwrap();
    let root = geometry.decode(&read(index.addr), index.addr).unwrap();
    assert_eq!(root.head.level, 1);

    let (mut next, mut chunks) = (root.entries[0].1.addr, Vec::new());
    while next != UNDEFINED {
        let (stored, mut ours) = (read(next), Vec::new());
        let node = geometry.decode(&stored, next).unwrap();
        let entries = node.entries.iter().map(|(coords, entry)| (coords, *entry));
        let count = geometry.encode(&mut ours, node.head, entries, &node.last);
        assert_eq!((count, ours.len()), (node.entries.len(), stored.len()));
        // The size and mask of the last key mean nothing.
        let last = geometry.key_range(count);
        assert_eq!(ours[..last.start], stored[..last.start]);
        assert_eq!(ours[last.start + 8..last.end], stored[last.start + 8..last.end]);
        chunks.extend(node.entries.iter().map(|(coords, entry)| (whole.number(coords).unwrap(), *entry)));
        next = node.head.right;
    }
    assert_eq!(chunks, list(&image, &index, &whole, 0, usize::MAX));
}

#[test]
fn finds_the_chunks_that_stock_finds_in_the_samples() {
    let Some(files) = describe_samples("chunks") else { return };
    for (path, lines) in files {
        let image = Image::load(&path);
        for line in lines.lines().map(numbers) {
            let (index, whole) = open(&image, line[0]);
            let all = list(&image, &index, &whole, 0, usize::MAX);
            assert_eq!(all.len() as u64, line[1], "{path:?} {index:?}");
            for theirs in line[2..].chunks(3 + index.chunk.len()) {
                let entry = Entry { addr: theirs[0], size: theirs[1], mask: theirs[2] as u32 };
                let coords: Coords = theirs[3..].iter().zip(&index.chunk).map(|(at, along)| at / along).collect();
                assert!(all.contains(&(whole.number(&coords).unwrap(), entry)), "{path:?} {index:?}");
            }
        }
    }
}
