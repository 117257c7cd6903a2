//! Whole pipelines, against stock HDF5 and against damage.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::process::Command;

use h5keel_format::datatype::{Datatype, Text};
use h5keel_format::filter::{Checksums, *};
use h5keel_format::header::Header;
use h5keel_format::message::{Attribute, Fill, FillValue, Layout, Target, decode_pipeline, kind};
use h5keel_format::selection::Region;
use h5keel_format::{Source, Widths, chunks};
use h5keel_judge::{h5py, output};
use h5keel_sim::Image;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// A chunk that stock wrote.
struct Case {
    name: String,
    datatype: Datatype,
    dims: Vec<u64>,
    fill: FillValue,
    pipeline: Pipeline,
    mask: u32,
    raw: Vec<u8>,
    stored: Vec<u8>,
    /// What stock reads, which differs from `raw` if a filter is lossy.
    back: Vec<u8>,
}

fn stock_cases() -> Vec<Case> {
    let file = tempfile::NamedTempFile::new().unwrap();
    h5py(include_str!("cases.py"), &[file.path()]);
    let (image, widths) = (Image::load(file.path()), Widths::DEFAULT);
    let links = image.links(&Header::read(&image, image.superblock.root).unwrap()).unwrap();
    let cases = links.into_iter().map(|link| {
        let Target::Hard(addr) = link.target else { panic!("{link:?}") };
        let header = Header::read(&image, addr).unwrap();
        let body = |kind| &header.find(kind).unwrap().body[..];
        let attribute = |name: &[u8]| {
            let mut all = header.all(kind::ATTRIBUTE).map(|message| Attribute::decode(&message.body, widths).unwrap());
            all.find(|attribute| attribute.name == name).unwrap().data
        };
        let Ok(Layout::Chunked(layout)) = Layout::decode(body(kind::LAYOUT), widths) else { panic!("{link:?}") };
        let (index, mut found) = (chunks::ChunkIndex::new(&layout, &layout.dims, true, 32), None);
        let mut keep = |_, entry| {
            found = Some(entry);
            ControlFlow::Break(())
        };
        chunks::visit(&image, &index, &Region::covering(&layout.dims, &layout.dims), 0, &mut keep).unwrap();
        let chunk = found.unwrap();
        Case {
            name: String::from_utf8(link.name).unwrap(),
            datatype: Datatype::decode(body(kind::DATATYPE), widths).unwrap(),
            dims: layout.dims.to_vec(),
            fill: Fill::decode(body(kind::FILL)).unwrap().value,
            pipeline: decode_pipeline(body(kind::PIPELINE)).unwrap(),
            mask: chunk.mask,
            raw: attribute(b"raw"),
            stored: image.read(chunk.addr, chunk.size).unwrap().to_vec(),
            back: attribute(b"back"),
        }
    });
    cases.collect()
}

fn check_against_stock(case: &Case, registry: &Registry) {
    let name = format!("{} ({}, {:?})", case.name, case.datatype, case.pipeline);
    let mut given = case.pipeline.clone();
    for filter in &mut given.0 {
        filter.values.truncate(if matches!(filter.id, Filter::SHUFFLE | Filter::NBIT) { 0 } else { 2 });
    }
    let fill = match &case.fill {
        FillValue::Undefined => None,
        FillValue::Default => Some(&[][..]),
        FillValue::Set(value) => Some(&value[..]),
    };
    let local = given.localize(registry, ChunkFacts { datatype: &case.datatype, dims: &case.dims, fill });
    assert_eq!(local.as_ref(), Ok(&case.pipeline), "{name}");

    let (mut codec, mut out) = (Codec::new(&case.pipeline, registry), b"kept".to_vec());
    assert_eq!(codec.encode(&case.raw, &mut out), Ok(case.mask), "{name}");
    assert!(out.starts_with(b"kept"));
    if case.pipeline.0[0].id == Filter::SCALE_OFFSET {
        // Bytes that no reader uses: the least value of signed bytes stored whole, and the byte after
        // codes of no width, which stock leaves uninitialised.
        let unused = match (case.stored[0], case.datatype.size()) {
            (8, 1) => 5..13,
            (0, _) => 21..22,
            _ => 0..0,
        };
        out[4..][unused.clone()].copy_from_slice(&case.stored[unused]);
    }
    // Two compressors need not find the same stream.
    if case.pipeline.find(Filter::DEFLATE).is_none() {
        assert_eq!(out[4..], case.stored, "{name}");
    }
    for stored in [&case.stored, &out[4..]] {
        let mut back = vec![0xa5; case.raw.len()];
        assert_eq!(codec.decode(stored, case.mask, &mut back, Checksums::Verify), Ok(()), "{name}");
        assert_eq!(back, case.back, "{name}");
    }
    for wrong_len in [case.raw.len() - 1, case.raw.len() + 1] {
        assert!(codec.decode(&case.stored, case.mask, &mut vec![0; wrong_len], Checksums::Verify).is_err(), "{name}");
    }
}

/// A change to a stored chunk, or to what the file says about it.
#[derive(Clone, Copy, Debug)]
enum Harm {
    Truncate(Index),
    FlipBit(Index, u8),
    Mask(u32),
    /// Replaces one of the first filter's leading parameters.
    Parameter(Index, u32),
}

fn harm() -> impl Strategy<Value = Harm> {
    prop_oneof![
        1 => any::<Index>().prop_map(Harm::Truncate),
        1 => (any::<Index>(), 0..8_u8).prop_map(|(at, bit)| Harm::FlipBit(at, bit)),
        1 => any::<u32>().prop_map(Harm::Mask),
        2 => (any::<Index>(), select(&[0, 3, 64, u32::MAX])).prop_map(|(at, value)| Harm::Parameter(at, value)),
    ]
}

/// Returns whether the damage was noticed.
fn try_damage(case: &Case, registry: &Registry, harm: Harm) -> bool {
    let mut pipeline = case.pipeline.clone();
    let mut stored = case.stored.clone();
    let mut mask = case.mask;
    let values = &mut pipeline.0[0].values;
    match harm {
        Harm::Truncate(at) => stored.truncate(at.index(stored.len())),
        Harm::FlipBit(at, bit) => *at.get_mut(&mut stored) ^= 1 << bit,
        Harm::Mask(other) => mask = other,
        Harm::Parameter(..) if values.is_empty() => {}
        Harm::Parameter(at, value) => {
            let at = at.index(values.len().min(14));
            values[at] = value;
        }
    }
    let mut codec = Codec::new(&pipeline, registry);
    codec.encode(&case.raw, &mut Vec::new()).unwrap();
    codec.decode(&stored, mask, &mut vec![0; case.raw.len()], Checksums::Verify).is_err()
}

#[test]
fn parameters_and_chunks_match_stock_and_damage_never_panics() {
    let cases = stock_cases();
    let registry = Registry::default();
    let noticed = Cell::new(0);
    cases.iter().for_each(|case| check_against_stock(case, &registry));
    h5keel_judge::property::check(12 * cases.len(), (0..cases.len(), harm()), |(case, harm)| {
        noticed.update(|count| count + usize::from(try_damage(&cases[case], &registry, harm)));
    });
    let noticed = noticed.get();
    assert!(cases.len() > 400 && noticed > 3 * cases.len(), "{noticed} in {}", cases.len());
}

#[test]
fn a_missing_filter_is_named_but_only_when_a_chunk_needs_it() {
    let (registry, datatype) = (Registry::default(), Datatype::native_f64());
    let pipeline = Pipeline(vec![Filter { name: b"zstd".into(), ..Filter::new(32015, 0, &[]) }]);
    let error = pipeline.localize(&registry, ChunkFacts { datatype: &datatype, dims: &[1], fill: None }).unwrap_err();
    assert!(error.to_string().starts_with("filter 32015 (zstd) is not available"));
    let (mut codec, mut raw) = (Codec::new(&pipeline, &registry), [0; 3]);
    assert_eq!(codec.check_writable(), Err(error.clone()));
    assert_eq!(codec.encode(&raw, &mut Vec::new()), Err(error.clone()));
    assert_eq!(codec.decode(b"abc", 0, &mut raw, Checksums::Verify), Err(error));
    assert_eq!((codec.decode(b"abc", 1, &mut raw, Checksums::Verify), &raw), (Ok(()), b"abc"));
}

#[test]
fn variable_length_data_skips_an_unsuitable_optional_filter() {
    let (registry, datatype) = (Registry::default(), Datatype::var_string(Text::C));
    let localize = |flags| {
        let facts = ChunkFacts { datatype: &datatype, dims: &[4], fill: None };
        Pipeline(vec![Filter::new(Filter::SCALE_OFFSET, flags, &[2, 0])]).localize(&registry, facts)
    };
    assert!(matches!(localize(0), Err(FilterError::Unsuitable { .. })));
    assert_eq!(Codec::new(&localize(Filter::OPTIONAL).unwrap(), &registry).encode(&[1; 64], &mut Vec::new()), Ok(1));
}

#[test]
fn scale_offset_keeps_a_chunk_with_a_nan_whole() {
    let (registry, datatype) = (Registry::default(), Datatype::native_f32());
    let pipeline = Pipeline(vec![Filter::new(Filter::SCALE_OFFSET, 0, &[0, 1])]);
    let pipeline = pipeline.localize(&registry, ChunkFacts { datatype: &datatype, dims: &[3], fill: Some(&[]) });
    let (raw, mut stored, mut back) = ([1.25, f32::NAN, 3.0].map(f32::to_ne_bytes).concat(), Vec::new(), [0; 12]);
    let mut codec = Codec::new(&pipeline.unwrap(), &registry);
    codec.encode(&raw, &mut stored).unwrap();
    codec.decode(&stored, 0, &mut back, Checksums::Verify).unwrap();
    assert_eq!(raw, back);
}

#[test]
fn szip_is_skipped_where_pixels_pass_its_precision() {
    // Options, the pixels in a block, the bits of a pixel, the pixels in a row.
    let szip = |options, bits| Filter::new(Filter::SZIP, Filter::OPTIONAL, &[options, 8, bits, 96]);
    let shuffle = Filter::new(Filter::SHUFFLE, 0, &[2]);
    let (little, big) = (128 | 32 | 8, 128 | 32 | 16);
    for (filters, element, mask) in [
        (vec![szip(little, 12)], &[0xff, 0x0f][..], 0),
        (vec![szip(big, 12)], &[0x0f, 0xff], 0),
        (vec![szip(big, 12)], &[0xff, 0x0f], 1),
        (vec![shuffle, szip(little, 12)], &[0xff, 0x0f], 2),
        (vec![szip(little, 24)], &[1, 2, 3], 1),
    ] {
        let (raw, mut codec) = (element.repeat(384), Codec::new(&Pipeline(filters), &Registry::default()));
        let (mut stored, mut back) = (Vec::new(), vec![0; raw.len()]);
        let skipped = codec.encode(&raw, &mut stored).unwrap();
        codec.decode(&stored, skipped, &mut back, Checksums::Verify).unwrap();
        assert!(back == raw && skipped == mask, "{codec:?}");
    }
}

#[test]
fn a_stream_that_ends_early_gives_an_error_or_every_value() {
    let raw: Vec<u8> = (0..2008).map(|at| (at / 16) as u8).collect();
    let mut filters = vec![Filter::new(Filter::DEFLATE, 0, &[0]), Filter::new(Filter::DEFLATE, 0, &[6])];
    for (bits, row) in [8, 16, 31, 32, 64].into_iter().flat_map(|bits| [(bits, 96), (bits, 100)]) {
        filters.push(Filter::new(Filter::SZIP, 0, &[128 | 32 | 8, 8, bits, row]));
    }
    for filter in filters {
        let (mut codec, mut stored) = (Codec::new(&Pipeline(vec![filter]), &Registry::default()), Vec::new());
        codec.encode(&raw, &mut stored).unwrap();
        // The whole stream goes first, and leaves its values in the codec's buffers.
        for len in (0..=stored.len()).rev() {
            let mut back = vec![0xa5; raw.len()];
            match codec.decode(&stored[..len], 0, &mut back, Checksums::Verify) {
                // Szip's last bytes may hold only padding.
                Ok(()) => assert!(back == raw && len > stored.len() * 3 / 4, "{len} bytes of {codec:?}"),
                Err(error) => assert!(matches!(error, FilterError::Decode(_)) && len < stored.len(), "{error}"),
            }
        }
    }
}

#[test]
fn szip_does_not_make_up_a_partial_pixel() {
    let filter = Filter::new(Filter::SZIP, 0, &[128 | 32 | 8, 8, 32, 96]);
    let (mut codec, mut stored) = (Codec::new(&Pipeline(vec![filter]), &Registry::default()), Vec::new());
    codec.encode(&[7; 400], &mut stored).unwrap();
    stored[..4].copy_from_slice(&402u32.to_le_bytes());
    assert_eq!(
        codec.decode(&stored, 0, &mut [0; 402], Checksums::Verify),
        Err(FilterError::Size { expected: 402, actual: 400 })
    );
}

#[test]
fn a_plugin_is_found_and_run() {
    let directory = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/filters/plugin.c");
    let flags = ["-Wall", "-Werror", "-shared", "-fPIC", source, "-o"];
    output(Command::new("cc").args(flags).arg(directory.path().join("libtag.so")));
    std::fs::write(directory.path().join("libbroken.so"), "not a library").unwrap();

    let settings =
        PluginSettings { directories: vec!["absent".into(), directory.path().into()], kinds: 1, forbidden: false };
    let registry = Registry::new(PluginSettings { kinds: 0, ..settings.clone() });
    assert!(!registry.is_available(300));
    registry.set_plugin_settings(settings);
    assert!(!registry.is_available(301));

    let pipeline = Pipeline(vec![Filter::new(300, 0, &[b'!'.into()]), Filter::new(300, Filter::OPTIONAL, &[])]);
    let facts = ChunkFacts { datatype: &Datatype::native_f32(), dims: &[1], fill: None };
    let pipeline = pipeline.localize(&registry, facts).unwrap();
    assert_eq!(pipeline.0[0].name, b"tag");
    let (mut codec, mut stored, mut raw) = (Codec::new(&pipeline, &registry), Vec::new(), [0; 4]);
    assert_eq!((codec.encode(b"data", &mut stored), &stored[..]), (Ok(2), &b"data!"[..]));
    assert_eq!(codec.decode(b"data?", 2, &mut raw, Checksums::Verify), Err(FilterError::Decode(pipeline.0[0].label())));
    assert_eq!((codec.decode(b"data?", 2, &mut raw, Checksums::Skip), &raw), (Ok(()), b"data"));
    assert!(registry.is_in_use(300));
    drop(codec);
    assert!(!registry.is_in_use(300));
}

#[test]
fn only_our_own_compressing_filters_may_leave_the_thread() {
    let may_leave = |ids: &[u16]| {
        let filters = ids.iter().map(|id| Filter::new(*id, Filter::OPTIONAL, &[4])).collect();
        Codec::new(&Pipeline(filters), &Registry::default()).recipe().is_some()
    };
    assert!(may_leave(&[Filter::SHUFFLE, Filter::DEFLATE, Filter::FLETCHER32]));
    assert!(!may_leave(&[Filter::SHUFFLE, Filter::FLETCHER32]));
    assert!(!may_leave(&[Filter::DEFLATE, Filter::SZIP]));
    assert!(!may_leave(&[32_015, Filter::DEFLATE]));
}
