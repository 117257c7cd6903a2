//! Values that their fields cannot hold, and flags and values that forbid going on.

use h5keel_format::fractal::{Appender, Heap, Profile};
use h5keel_format::header::{ANCHOR_LEN, Block, Header, Prefix};
use h5keel_format::local_heap::LocalHeap;
use h5keel_format::message::*;
use h5keel_format::superblock::Superblock;
use h5keel_format::symbol_table::SymbolTable;
use h5keel_format::{Damage, Encoder, FormatError, Source, UNDEFINED, Widths, checksum};
use h5keel_sim::Image;

const NARROW: Widths = Widths { offset: 8, length: 2 };
const UNKNOWN: u16 = 0x7f;

fn empty(widths: Widths) -> Image {
    Image::new(Superblock::new(2, widths, 0))
}

fn external_files(image: &mut Image, name_len: usize) -> Result<Message, FormatError> {
    let files = [ExternalFile { name: vec![b'a'; name_len], offset: 0, len: 1 }];
    Message::try_build(kind::EXTERNAL_FILES, 0, image.widths(), |e| ExternalFile::write_list(&files, image, e))
}

#[test]
fn no_length_is_cut_short() {
    let layout = |layout: Layout| Message::try_build(kind::LAYOUT, 0, NARROW, |e| layout.encode(e)).map(drop);
    for (len, fits) in [(0xfff8, true), (0x1_0000, false)] {
        let single = ChunkIndex::Single { filtered: Some((len, 0)) };
        for outcome in [
            Prefix::default().encode_anchor(Block { addr: 0, len }, ANCHOR_LEN, NARROW).map(drop),
            layout(Layout::Contiguous { addr: 0, len }),
            layout(Layout::Chunked(Chunked::new(&[9], 1, single, 0))),
            external_files(&mut empty(NARROW), len as usize - 9).map(drop),
        ] {
            assert!(
                matches!((&outcome, fits), (Ok(()), true) | (Err(FormatError::Limit { .. }), false)),
                "{outcome:?}"
            );
        }
    }
    let space = |size| FileSpaceInfo { threshold: size, page_size: size, ..FileSpaceInfo::DEFAULT };
    let body = Encoder::collect(NARROW, |e| space(0x1_0000).encode(e));
    assert_eq!(FileSpaceInfo::decode(&body, NARROW).unwrap(), space(0xffff));
}

#[test]
fn an_unknown_message_can_forbid_the_extension_and_a_named_datatype() {
    for (flags, is_refused) in [(0, false), (flag::FAIL_IF_UNKNOWN_ON_WRITE, false), (flag::FAIL_IF_UNKNOWN, true)] {
        let mut image = empty(Widths::DEFAULT);
        let messages = [Message::new(kind::DATATYPE, 0, vec![1]), Message::new(UNKNOWN, flags, Vec::new())];
        let addr = image.add_object(&Prefix::default(), &messages);
        image.superblock.extension = addr;
        for outcome in [
            image.superblock.read_extension(&image).map(drop),
            Shared::Committed(addr).read(&image, kind::DATATYPE, None).map(drop),
        ] {
            assert!(matches!(
                (outcome, is_refused),
                (Ok(()), false) | (Err(FormatError::UnknownMessage(UNKNOWN)), true)
            ));
        }
    }
}

#[test]
fn a_message_type_of_two_bytes_forbids_only_edits() {
    let mut image = empty(Widths::DEFAULT);
    let version_1 = |e: &mut Encoder<'_>| _ = e.u16(1).u16(1).u32(1).u32(8).u32(0).u16(0x100).zeros(6);
    let addr = image.append(&Encoder::collect(Widths::DEFAULT, version_1));
    let header = Header::read(&image, addr).unwrap();
    header.check_unknown().unwrap();
    assert_eq!(header.forbidding(), Some(0x100));
}

fn is_invalid<T>(outcome: Result<T, FormatError>, name: &str) -> bool {
    matches!(outcome, Err(FormatError::Damaged { cause: Damage::Field { field, .. }, .. }) if field == name)
}

#[test]
fn a_symbol_of_an_undefined_type_is_not_taken_for_a_hard_link() {
    let (widths, mut image) = (Widths::DEFAULT, empty(Widths::DEFAULT));
    let (heap, names) = LocalHeap::write(&mut image, widths, [&b"name"[..]].into_iter()).unwrap();
    let mut links = |cache| {
        let symbols = image.append(&Encoder::collect(widths, |e| {
            e.bytes(b"SNOD").u16(1).u16(1).length(names[0]).addr(96).u32(cache).zeros(20);
        }));
        let tree = image.append(&Encoder::collect(widths, |e| {
            e.bytes(b"TREE").u16(0).u16(1).addr(UNDEFINED).addr(UNDEFINED).length(0).addr(symbols).length(names[0]);
        }));
        SymbolTable::read(&image, &Encoder::collect(widths, |e| _ = e.addr(tree).addr(heap)))?.links(&image)
    };
    assert_eq!(links(1).unwrap(), [Link::new(b"name", Target::Hard(96))]);
    assert!(is_invalid(links(3), "cache type"));
}

#[test]
fn external_files_cannot_outnumber_their_slots() {
    let mut image = empty(Widths::DEFAULT);
    let mut body = external_files(&mut image, 4).unwrap().body;
    body[4] = 0;
    assert!(is_invalid(ExternalFile::read_list(&image, &body), "number of used slots"));
}

#[test]
fn a_heap_identifier_of_a_later_version_is_not_called_damage() {
    let mut image = empty(Widths::DEFAULT);
    let source = image.clone();
    let profile = Profile { id_len: 8, first_block_size: 512, offset_bits: 32 };
    let addr = Appender::create(&mut image, Widths::DEFAULT, profile).finish(&source, &mut image).unwrap();
    let outcome = Heap::open(&image, addr).unwrap().object(&image, &[0x40; 8]);
    assert!(matches!(outcome, Err(FormatError::Version { version: 1, .. })));
}

#[test]
fn a_message_of_an_unknown_version_is_placed_by_what_holds_it() {
    let mut image = empty(Widths { offset: 8, length: 8 });
    let message = Message { kind: kind::CACHE_IMAGE, flags: 0, order: 0, body: vec![9; 17] };
    let extension = image.add_object(&Prefix::default(), &[message]);
    image.superblock.extension = extension;
    let outcome = image.superblock.read_cache_image(&image).map(drop);
    assert!(matches!(outcome, Err(FormatError::Version { addr, version: 9, .. }) if addr == extension), "{outcome:?}");

    // The header of a heap with a pipeline of two bytes.
    let mut header = b"FRHP\0\x07\0\x02\0".to_vec();
    header.resize(142 + 12, 0);
    header.extend([9, 0]);
    header.extend(checksum::lookup3(&header).to_le_bytes());
    let heap = image.append(&header);
    let outcome = Heap::open(&image, heap).map(drop);
    assert!(matches!(outcome, Err(FormatError::Version { addr, version: 9, .. }) if addr == heap), "{outcome:?}");
}
