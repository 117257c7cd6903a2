//! The loops that every byte passes through, each on about one window of data.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use h5keel_engine::transfer::{Converter, Outgoing, Supply, Window};
use h5keel_format::Extent;
use h5keel_format::datatype::{ByteOrder, Conversion, Datatype, FloatFields, Heaps};
use h5keel_format::filter::{Checksums, Codec, Filter, Pipeline, PluginSettings, Registry};
use h5keel_format::selection::{Dataspace, Grid, Mapping, Operator, Region, Stripe};

const SIDE: u64 = 48;
const ELEMENTS: u64 = SIDE.pow(3);

/// Floats that are smooth, and noisy in their low bits.
fn wave(elements: u64) -> Vec<u8> {
    let noise = |index: u64| (index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58) as f32 / 65536.0;
    (0..elements).flat_map(|index| ((index as f32 / 500.0).sin() + 2.0 + noise(index)).to_ne_bytes()).collect()
}

fn gather(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("gather");
    group.throughput(Throughput::Bytes(4 * ELEMENTS));
    for (name, halo, record, chunk) in [("halo", 2, 1, SIDE), ("records", 0, 8, SIDE), ("chunks", 0, 1, 12)] {
        let dims = [SIDE + 2 * halo, SIDE + 2 * halo, SIDE * record + 2 * halo];
        let (mut memory, values) = (Dataspace::new(Extent::fixed(&dims)), wave(dims.iter().product()));
        let stripes = [1, 1, record].map(|stride| Stripe { start: halo, stride, count: SIDE, block: 1 });
        memory.select_hyperslab(Operator::Set, &stripes).unwrap();
        let grid = Grid { chunk: [chunk; 3][..].into(), region: Region::covering(&[SIDE; 3], &[chunk; 3]) };
        let mapping = Mapping::new(&Dataspace::new(Extent::fixed(&[SIDE; 3])), &memory, &grid).unwrap();
        let mut outgoing = Outgoing { mapping, memory: values[..].into(), converter: &mut Converter::identity(4) };
        let mut window = Window::new(4);
        group.bench_function(name, |bencher| {
            bencher.iter(|| window.begin(0..ELEMENTS).and_then(|()| outgoing.deposit(&mut window)).unwrap());
        });
    }
}

fn convert(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("convert");
    group.throughput(Throughput::Elements(ELEMENTS));
    let (single, double, source) = (Datatype::native_f32(), Datatype::native_f64(), wave(2 * ELEMENTS));
    let swapped = Datatype::float(FloatFields::F64, ByteOrder::Big);
    for (name, from, to) in [("narrow", &double, &single), ("widen", &single, &double), ("swap", &double, &swapped)] {
        let (conversion, count) = (Conversion::new(from, to).unwrap(), ELEMENTS as usize);
        let (source, mut target) = (&source[..count * from.size()], vec![0; count * to.size()]);
        group.bench_function(name, |bencher| {
            bencher.iter(|| conversion.run(count, source, &mut target, &mut Heaps::default()).unwrap());
        });
    }
}

fn filter(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("filter");
    group.throughput(Throughput::Bytes(4 * ELEMENTS));
    let registry = Registry::new(PluginSettings::from_environment());
    let mut in_vacuum = wave(ELEMENTS / 8);
    in_vacuum.resize(4 * ELEMENTS as usize, 0);
    let (shuffle, deflate) = (Filter::new(Filter::SHUFFLE, 0, &[4]), Filter::new(Filter::DEFLATE, 0, &[4]));
    let pipelines = [
        ("shuffle", vec![shuffle.clone()], wave(ELEMENTS)),
        ("fletcher32", vec![Filter::new(Filter::FLETCHER32, 0, &[])], wave(ELEMENTS)),
        ("shuffle and deflate", vec![shuffle.clone(), deflate.clone()], wave(ELEMENTS)),
        ("shuffle and deflate in a vacuum", vec![shuffle, deflate], in_vacuum),
    ];
    for (name, filters, mut raw) in pipelines {
        let (mut codec, mut stored) = (Codec::new(&Pipeline(filters), &registry), Vec::new());
        let mut encode = || {
            stored.clear();
            codec.encode(&raw, &mut stored).unwrap()
        };
        let mask = encode();
        group.bench_function(format!("{name}, encode"), |bencher| bencher.iter(&mut encode));
        group.bench_function(format!("{name}, decode"), |bencher| {
            bencher.iter(|| codec.decode(&stored, mask, &mut raw, Checksums::Verify).unwrap());
        });
    }
}

criterion_group!(loops, gather, convert, filter);
criterion_main!(loops);
