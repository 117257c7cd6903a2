//! A file made of nothing but our encoders, for stock to judge.

use std::path::Path;
use std::process::Command;

use h5keel_format::datatype::{Datatype, Sign, Text};
use h5keel_format::filter::{ChunkFacts, Codec, Filter, Pipeline, Registry};
use h5keel_format::global_heap::{Builder, Collection, Plan};
use h5keel_format::header::{Prefix, Times};
use h5keel_format::message::*;
use h5keel_format::superblock::Superblock;
use h5keel_format::{Addr, Encoder, Extent, Source, UNDEFINED, UNLIMITED, Widths};
use h5keel_judge::{h5py, output, stock_tools};
use h5keel_sim::Image;

use super::samples::{EDIT_AND_UNDO, walk};

pub(super) fn group_messages(widths: Widths, order: Order, links: &[Link]) -> Vec<Message> {
    let mut messages = vec![
        Message::build(kind::LINK_INFO, 0, widths, |e| LinkInfo::compact(order, links.len() as u64).encode(e)),
        Message::build(kind::GROUP_INFO, flag::CONSTANT, widths, |e| GroupInfo::DEFAULT.encode(e)),
    ];
    messages.extend(links.iter().map(|link| Message::try_build(kind::LINK, 0, widths, |e| link.encode(e)).unwrap()));
    messages
}

fn dataset(image: &mut Image, datatype: &Datatype, extent: Extent, layout: Layout, more: &[Message]) -> Addr {
    let widths = image.widths();
    let value = if datatype.size() == 2 { FillValue::Set(vec![7, 0]) } else { FillValue::Default };
    let fill = Fill { allocation: AllocationTime::Early, time: FillTime::IfSet, value };
    let messages = [
        Message::build(kind::DATASPACE, 0, widths, |e| extent.encode(e)),
        Message::new(kind::DATATYPE, flag::CONSTANT, datatype.encode(widths)),
        Message::build(kind::FILL, flag::CONSTANT, widths, |e| fill.encode(e)),
        Message::try_build(kind::LAYOUT, 0, widths, |e| layout.encode(e)).unwrap(),
    ];
    image.add_object(&Prefix::default(), &[&messages, more].concat())
}

/// Strings that fill several collections, one of which holds a single large string.
fn strings(image: &mut Image) -> Addr {
    let widths = image.widths();
    let strings: Vec<_> =
        (0..3000).map(|n| vec![b'a' + (n % 26) as u8; if n == 9 { 70_000 } else { n % 41 }]).collect();
    let (mut builder, mut plan) = (Builder::new(image.end(), widths), Plan::new(widths));
    let ids: Vec<_> = strings.iter().map(|string| builder.push(string)).collect();
    strings.iter().for_each(|string| _ = plan.push(string.len() as u64));
    let heap = builder.finish();
    assert_eq!(heap.len() as u64, plan.total_len());
    image.append(&heap);
    for (string, id) in strings.iter().zip(&ids).step_by(97) {
        assert_eq!(Collection::read(image, id.collection).unwrap().get(id.index).unwrap(), string);
    }
    let data =
        Encoder::collect(widths, |e| strings.iter().zip(&ids).for_each(|(it, id)| id.encode(e.u32(it.len() as u32))));
    let layout = Layout::Contiguous { addr: image.append(&data), len: data.len() as u64 };
    dataset(image, &Datatype::var_string(Text::C).to_file(widths).unwrap(), Extent::fixed(&[3000]), layout, &[])
}

fn assemble(mut image: Image, outside: &Path) -> Image {
    let (widths, short) = (image.widths(), Datatype::native_integer(2, Sign::Signed));
    let numbers: Vec<_> = (0..100_i16).flat_map(i16::to_ne_bytes).collect();
    let hundred =
        |image: &mut Image, layout, more: &[Message]| dataset(image, &short, Extent::fixed(&[100]), layout, more);
    let chunked = |size, index, addr| Layout::Chunked(Chunked::new(&[size], 2, index, addr));

    let compact = hundred(&mut image, Layout::Compact(numbers.clone()), &[]);
    let addr = image.append(&numbers);
    let implicit = hundred(&mut image, chunked(25, ChunkIndex::Implicit, addr), &[]);

    let filters = [(Filter::SHUFFLE, &[][..]), (Filter::DEFLATE, &[6]), (Filter::FLETCHER32, &[]), (400, &[1])];
    let pipeline = Pipeline(filters.map(|(id, values)| Filter::new(id, Filter::OPTIONAL, values)).into());
    let (registry, mut chunk) = (Registry::default(), Vec::new());
    let pipeline = pipeline.localize(&registry, ChunkFacts { datatype: &short, dims: &[100], fill: None }).unwrap();
    let mask = Codec::new(&pipeline, &registry).encode(&numbers, &mut chunk).unwrap();
    let layout = chunked(100, ChunkIndex::Single { filtered: Some((chunk.len() as u64, mask)) }, image.append(&chunk));
    let message = Message::try_build(kind::PIPELINE, 0, widths, |e| encode_pipeline(&pipeline, e)).unwrap();
    assert_eq!(decode_pipeline(&message.body).unwrap(), pipeline);
    let filtered = hundred(&mut image, layout, &[message]);

    std::fs::write(outside, [b"skip", &numbers[..]].concat()).unwrap();
    let name = outside.as_os_str().as_encoded_bytes();
    let files = [(4, 50), (54, 150)].map(|(offset, len)| ExternalFile { name: name.into(), offset, len });
    let message =
        Message::try_build(kind::EXTERNAL_FILES, 0, widths, |e| ExternalFile::write_list(&files, &mut image, e));
    let message = message.unwrap();
    assert_eq!(ExternalFile::read_list(&image, &message.body).unwrap(), files);
    let external = hundred(&mut image, Layout::Contiguous { addr: UNDEFINED, len: 200 }, &[message]);

    // Stock does not recognise an unlimited dimension in a narrow length.
    let max = if widths.length == 8 { UNLIMITED } else { 9 };
    let extent = Extent::Simple { dims: [3][..].into(), max: [max][..].into() };
    let unwritten = dataset(&mut image, &short, extent, chunked(2, ChunkIndex::BtreeV1, UNDEFINED), &[]);
    let prefix = Prefix { link_count: 3, ..Prefix::default() };
    let committed = image.add_object(&prefix, &[Message::new(kind::DATATYPE, flag::CONSTANT, short.encode(widths))]);

    let targets = [
        ("compact", Target::Hard(compact)),
        ("implicit", Target::Hard(implicit)),
        ("filtered", Target::Hard(filtered)),
        ("external", Target::Hard(external)),
        ("unwritten", Target::Hard(unwritten)),
        ("strings", Target::Hard(strings(&mut image))),
        ("type", Target::Hard(committed)),
        (&"é".repeat(200), Target::Hard(committed)),
        ("soft", Target::Soft(b"/compact".into())),
        ("far", Target::External { file: b"other.h5".into(), path: b"/there".into() }),
    ];
    let links = targets.into_iter().zip(0..).map(|((name, target), order)| Link {
        charset: if name.is_ascii() { Charset::Ascii } else { Charset::Utf8 },
        order: Some(order),
        ..Link::new(name.as_bytes(), target)
    });
    let mut messages = group_messages(widths, Order::Indexed, &links.collect::<Vec<_>>());
    messages.push(Message::build(kind::COMMENT, 0, widths, |e| encode_comment(b"a comment", e)));
    messages
        .push(Message::build(kind::ATTRIBUTE_INFO, 0, widths, |e| AttributeInfo::compact(Order::Indexed, 2).encode(e)));
    let attributes = [
        ("z", MaybeShared::Shared(Shared::Committed(committed)), Extent::Scalar, &numbers[2..4]),
        ("a", MaybeShared::Inline(short.encode(widths)), Extent::Null, &[]),
    ];
    for ((name, datatype, extent, data), order) in attributes.into_iter().zip(0..) {
        let extent = MaybeShared::Inline(extent);
        let attribute = Attribute { name: name.into(), charset: Charset::Ascii, datatype, extent, data: data.into() };
        messages.push(Message {
            order,
            ..Message::try_build(kind::ATTRIBUTE, 0, widths, |e| attribute.encode(e)).unwrap()
        });
    }
    let prefix = Prefix {
        link_count: 1,
        attribute_order: Order::Indexed,
        attribute_phase_change: PhaseChange { max_compact: 20, min_dense: 10 },
        times: Some(Times { access: 1, modification: 2, change: 3, birth: 4 }),
    };
    image.superblock.root = image.add_object(&prefix, &messages);
    assert_eq!(image.objects().unwrap()[&image.superblock.root].prefix, prefix);
    image
}

const CHECK: &str = r#"
import sys, h5py
with h5py.File(sys.argv[1]) as f:
    root, order = f["/"], "compact implicit filtered external unwritten strings type".split()
    assert list(root) == order + ["é" * 200, "soft", "far"], list(root)
    for name in order[:4] + ["soft"]:
        assert list(f[name][:]) == list(range(100)), name
    assert list(f["unwritten"][:]) == [7, 7, 7]
    assert list(f["strings"][:]) == [bytes([97 + n % 26]) * (70000 if n == 9 else n % 41) for n in range(3000)]
    assert h5py.h5o.get_info(f["type"].id).rc == 3
    assert (f.get("far", getlink=True).filename, f.get("far", getlink=True).path) == ("other.h5", "/there")
    assert list(root.attrs) == ["z", "a"] and root.attrs["z"] == 1 and root.attrs["a"] == h5py.Empty("i2")
    assert root.id.get_comment(b".") == b"a comment"
    assert root.id.get_create_plist().get_attr_phase_change() == (20, 10)
"#;

#[test]
fn stock_reads_and_edits_what_the_encoders_write() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("assembled.h5");
    for (version, widths, base) in [(2, Widths::DEFAULT, 0), (3, Widths { offset: 4, length: 4 }, 512)] {
        assemble(Image::new(Superblock::new(version, widths, base)), &scratch.path().join("outside")).save(&path);
        walk(&Image::load(&path)).unwrap();
        for (h5dump, h5copy) in stock_tools("h5dump").iter().zip(stock_tools("h5copy")) {
            // Stock cannot copy even its own objects between files of different widths.
            if widths == Widths::DEFAULT {
                let copy = scratch.path().join("copy.h5");
                output(
                    Command::new(h5copy)
                        .arg("-i")
                        .arg(&path)
                        .arg("-o")
                        .arg(&copy)
                        .args(["-s", "compact", "-d", "copy"]),
                );
                assert!(output(Command::new(h5dump).arg(&copy)).contains(" 99\n"));
                std::fs::remove_file(copy).unwrap();
            }
            let names = ["compact", "implicit", "filtered", "external"].map(|name| ["-d", name]);
            assert_eq!(output(Command::new(h5dump).args(names.concat()).arg(&path)).matches(" 99\n").count(), 4);
        }
        h5py(CHECK, &[&path]);
        h5py(EDIT_AND_UNDO, &[&path]);
        h5py(CHECK, &[&path]);
    }
}
