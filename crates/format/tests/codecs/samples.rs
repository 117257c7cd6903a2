//! Files that others wrote: decoded, damaged, and rewritten for stock to read and edit.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use h5keel_format::datatype::Datatype;
use h5keel_format::global_heap::Collection;
use h5keel_format::header::{Block, Header, Prefix};
use h5keel_format::message::*;
use h5keel_format::superblock::Superblock;
use h5keel_format::symbol_table::SymbolTable;
use h5keel_format::{Damage, FormatError, Sink, Source, Widths};
use h5keel_judge::property::check;
use h5keel_judge::round_trip::{always, check_message, round_trip};
use h5keel_judge::{h5py, output, skip, stock_tools, stock2};
use h5keel_sim::Image;
use proptest::prelude::*;
use proptest::sample::Index;

type Result<T> = std::result::Result<T, FormatError>;

/// Without them, the calling test is counted as skipped.
#[track_caller]
fn samples() -> Option<Vec<PathBuf>> {
    let folders = h5keel_judge::samples()?.read_dir().unwrap();
    let files = folders.flatten().flat_map(|folder| folder.path().read_dir()).flatten().flatten();
    let is_hdf5 = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "h5" || extension == "hdf5");
    let paths: BTreeSet<_> = files.map(|file| file.path()).filter(is_hdf5).collect();
    assert!(!paths.is_empty(), "the folder of samples holds none");
    Some(paths.into_iter().collect())
}

/// Decodes all of a file's metadata, and returns the kinds of message that it met.
pub(super) fn walk(image: &Image) -> Result<BTreeSet<u16>> {
    let (widths, extension) = (image.widths(), image.superblock.read_extension(image)?);
    let mut kinds = BTreeSet::new();
    let datatype = |body: &[u8]| {
        round_trip(body, widths, Datatype::decode, always(|t: &Datatype, e| _ = e.bytes(&t.encode(widths))))
    };
    for message in image.objects()?.values().flat_map(|header| &header.messages) {
        let body = &match message.content(widths)? {
            MaybeShared::Inline(body) => body.to_vec(),
            MaybeShared::Shared(shared) => shared.read(image, message.kind, extension.shared.as_ref())?,
        };
        check_message(message.kind, body, image)?;
        match message.kind {
            kind::DATATYPE => datatype(body)?,
            kind::ATTRIBUTE => {
                if let MaybeShared::Inline(body) = &Attribute::decode(body, widths)?.datatype {
                    datatype(body)?;
                }
            }
            kind::SYMBOL_TABLE => drop(SymbolTable::read(image, body)?.find(image, b"name")?),
            _ => {}
        }
        kinds.insert(message.kind);
    }
    let collections = image.bytes[image.superblock.base as usize..].windows(4).zip(0..);
    for (_, addr) in collections.take(1 << 14).filter(|(signature, _)| signature == b"GCOL") {
        assert!(Collection::read(image, addr)?.get(0).is_err());
    }
    Ok(kinds)
}

#[test]
fn every_sample_decodes_and_its_superblock_encodes_unchanged() {
    let Some(samples) = samples() else { return };
    for path in samples {
        let image = Image::load(&path);
        assert!(!walk(&image).unwrap_or_else(|error| panic!("{}: {error}", path.display())).is_empty());
        let stored = image.read(0, image.superblock.encoded_len()).unwrap();
        assert_eq!(image.superblock.encode().unwrap(), *stored, "{}", path.display());
        assert_eq!(image.superblock.end, image.end(), "{}", path.display());
    }
}

#[test]
fn a_look_up_finds_exactly_what_an_old_group_lists() {
    let Some(samples) = samples() else { return };
    for image in samples.iter().map(|path| Image::load(path)) {
        for table in image.objects().unwrap().values().filter_map(|header| header.find(kind::SYMBOL_TABLE)) {
            let table = SymbolTable::read(&image, &table.body).unwrap();
            assert_eq!(table.find(&image, b"").unwrap(), None);
            for link in table.links(&image).unwrap() {
                assert_eq!(table.find(&image, &[&link.name[..], b"\x01"].concat()).unwrap(), None);
                assert_eq!(table.find(&image, &link.name).unwrap(), Some(link));
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Harm {
    Truncate,
    EightBytesOfOnes,
    FlipBit(u8),
}

/// A checksum would catch most flipped bytes first, so messages are also damaged under a good one.
#[test]
fn damage_is_an_error_and_never_a_panic() {
    let Some(samples) = samples() else { return };
    let images: Vec<_> = samples.iter().map(|path| Image::load(path)).filter(|image| image.end() < 12_000).collect();
    let objects: Vec<_> = images.iter().map(|image| Vec::from_iter(image.objects().unwrap())).collect();
    let harm = prop_oneof![
        1 => Just(Harm::Truncate),
        1 => Just(Harm::EightBytesOfOnes),
        2 => (0..8_u8).prop_map(Harm::FlipBit),
    ];
    // The harm is done to a message of an object, or else to the bytes of the whole file.
    let victim = any::<Option<(Index, Index)>>();
    let tried = 45 * images.len();
    let refused = Cell::new(0);
    check(tried, (0..images.len(), victim, any::<Index>(), harm), |(sample, victim, at, harm)| {
        let damage = |bytes: &mut Vec<u8>| {
            let at = at.index(bytes.len());
            match harm {
                Harm::Truncate => bytes.truncate(at),
                Harm::EightBytesOfOnes => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
                Harm::FlipBit(bit) => bytes[at] ^= 1 << bit,
            }
        };
        let mut damaged = images[sample].clone();
        if let Some((object, message)) = victim {
            let (addr, mut header) = object.get(&objects[sample]).clone();
            damage(&mut message.get_mut(&mut header.messages).body);
            damaged.switch(addr, header.first_chunk_len, &header.prefix, &header.messages);
        } else {
            damage(&mut damaged.bytes);
        }
        let is_refused = Image::parse(damaged.bytes).and_then(|image| walk(&image)).is_err();
        refused.update(|count| count + usize::from(is_refused));
    });
    let refused = refused.get();
    assert!(refused >= tried / 4, "{refused} of {tried}");
}

#[test]
fn a_continuation_that_leads_to_itself_is_refused() {
    let mut image = Image::new(Superblock::new(2, Widths::DEFAULT, 0));
    let addr = image.allocate(1 << 16);
    let len = Prefix::default().body_len([&Message::new(kind::CONTINUATION, 0, vec![0; 16])]);
    let next = Block { addr: image.end(), len };
    let message = Message::build(kind::CONTINUATION, 0, image.widths(), |e| _ = e.addr(next.addr).length(next.len));
    image.switch(addr, 64, &Prefix::default(), &[message]);
    assert!(matches!(Header::read(&image, addr), Err(FormatError::Damaged { cause: Damage::Cycle, .. })));
}

/// Replaces every header in place, and turns every old-style group into link messages.
fn anchor_all(image: &mut Image) {
    let widths = image.widths();
    for (addr, mut header) in image.objects().unwrap() {
        if header.find(kind::SYMBOL_TABLE).is_some() {
            let links = image.links(&header).unwrap();
            header.messages.retain(|message| message.kind != kind::SYMBOL_TABLE);
            header.messages.extend(super::assemble::group_messages(widths, Order::Untracked, &links));
        }
        image.switch(addr, header.first_chunk_len, &header.prefix, &header.messages);
        let again = Header::read(image, addr).unwrap();
        assert_eq!((again.messages, again.prefix.link_count), (header.messages, header.prefix.link_count));
    }
}

/// Gives every object an attribute and a second link, then takes both away.
pub(super) const EDIT_AND_UNDO: &str = r#"
import sys, h5py
for path in sys.argv[1:]:
    with h5py.File(path, "r+") as f:
        names = ["/"]
        f.visit(names.append)
        names = names[:12]
        for number, name in enumerate(names):
            listed = []
            h5py.h5a.iterate(f[name].id, listed.append)
            assert len(f[name].attrs) == len(listed), (path, name)
            f[name].attrs["added"] = list(range(number, 100))
            f[f"added{number}"] = f[name]
    with h5py.File(path, "r+") as f:
        for number, name in enumerate(names):
            assert f[f"added{number}"].attrs["added"][0] == number, (path, name)
            del f[f"added{number}"], f[name].attrs["added"]
"#;

/// The same for the root and its first few members, through the HDF5 library that the first argument names.
const EDIT_AND_UNDO_BY_LIBRARY: &str = r#"
import sys
from ctypes import CDLL, c_int64 as Id, create_string_buffer
library, DEFAULT = CDLL(sys.argv[1]), Id(0)
def call(name, *arguments):
    function = getattr(library, name)
    function.restype = Id if name.endswith(("open", "create", "create_by_name")) else function.restype
    result = function(*arguments)
    assert result >= 0, (name, arguments)
    return Id(result)
scalar, name = call("H5Screate", 0), create_string_buffer(999)
library.H5Eset_auto2(DEFAULT, None, None)
for path in sys.argv[2:]:
    file, names = call("H5Fopen", path.encode(), 1, DEFAULT), [b"/"]
    for index in range(6):
        found = library.H5Lget_name_by_idx(file, b"/", 0, 0, Id(index), name, Id(999), DEFAULT) > 0
        if found and library.H5Lget_val(file, name, None, Id(0), DEFAULT) < 0:
            names.append(name.value)
    for number, it in enumerate(names):
        datatype = Id.in_dll(library, "H5T_STD_I32LE_g")
        call("H5Aclose", call("H5Acreate_by_name", file, it, b"added", datatype, scalar, DEFAULT, DEFAULT, DEFAULT))
        call("H5Lcreate_hard", file, it, file, b"added%d" % number, DEFAULT, DEFAULT)
    call("H5Fclose", file)
    file = call("H5Fopen", path.encode(), 1, DEFAULT)
    for number in range(len(names)):
        call("H5Adelete_by_name", file, b"added%d" % number, b"added", DEFAULT)
        call("H5Ldelete", file, b"added%d" % number, DEFAULT)
    call("H5Fclose", file)
"#;

/// Features that the samples lack.
const MORE_SAMPLES: &str = r#"
import ctypes, sys, h5py
stock = ctypes.CDLL(h5py.h5f.__file__)
for path, version in zip(sys.argv[1:], [h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST]):
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(version, h5py.h5f.LIBVER_LATEST)
    creation.set_sizes(4, 4)
    creation.set_userblock(1024)
    assert stock.H5Pset_istore_k(ctypes.c_int64(creation.id), 7) == 0
    if version == h5py.h5f.LIBVER_LATEST:
        creation.set_file_space_strategy(h5py.h5f.FSPACE_STRATEGY_AGGR, False, 1)
        assert stock.H5Pset_shared_mesg_nindexes(ctypes.c_int64(creation.id), 1) == 0
        assert stock.H5Pset_shared_mesg_index(ctypes.c_int64(creation.id), 0, 0x182A, 1) == 0
    with h5py.File(h5py.h5f.create(path.encode(), fcpl=creation, fapl=access)) as f:
        for name in "abc":
            f.create_dataset(name, data=range(9), chunks=(4,), compression=1, fillvalue=3).attrs["same"] = [1, 2]
        f.create_dataset("outside", (4,), "i1", external=[("one", 1, 2), ("two", 0, 2)])
"#;

#[test]
fn stock_reads_and_edits_its_own_headers_once_they_are_anchored() {
    let scratch = tempfile::tempdir().unwrap();
    let more = ["old.h5", "shared.h5"].map(|name| scratch.path().join(name));
    h5py(MORE_SAMPLES, &more);
    for (path, version) in more.iter().zip([1, 3]) {
        let image = Image::load(path);
        let extension = image.superblock.read_extension(&image).unwrap();
        assert_eq!((image.superblock.version, image.superblock.base, extension.k.chunk), (version, 1024, 7));
        assert_eq!(extension.file_space.map(|info| info.strategy), (version == 3).then_some(2));
        assert_eq!(extension.shared.is_some(), version == 3);
        assert!(walk(&image).unwrap().contains(&kind::EXTERNAL_FILES));
    }

    let tools = stock_tools("h5dump");
    let dump = |tool: &PathBuf, paths: &[PathBuf]| {
        // One of the samples' external links leads nowhere, which the exit status reports.
        let dumped = Command::new(tool).args(["-A", "-p"]).args(paths).output().unwrap().stdout;
        assert_eq!(dumped.windows(6).filter(|word| word == b"HDF5 \"").count(), paths.len());
        dumped
    };
    let mut paths = more.to_vec();
    // Without the samples the rest still runs, on the two files above.
    for path in samples().unwrap_or_default() {
        let mut image = Image::load(&path);
        // One writer marks every message constant, so that stock cannot edit its files in any case.
        let root = Header::read(&image, image.superblock.root).unwrap();
        let is_frozen = root.find(kind::ATTRIBUTE_INFO).is_some_and(|info| info.flags & flag::CONSTANT != 0);
        if image.end() < 40_000 && !image.superblock.is_marked_open() && !is_frozen {
            paths.push(scratch.path().join(path.file_name().unwrap()));
            image.save(paths.last().unwrap());
        }
    }
    let before: Vec<_> = tools.iter().map(|tool| dump(tool, &paths)).collect();
    for path in &paths {
        let mut image = Image::load(path);
        anchor_all(&mut image);
        image.save(path);
    }
    let unchanged = || tools.iter().zip(&before).all(|(tool, before)| dump(tool, &paths) == *before);
    assert!(unchanged());
    h5py(EDIT_AND_UNDO, &paths);
    assert!(unchanged());
    if let Some(prefix) = stock2() {
        h5py(EDIT_AND_UNDO_BY_LIBRARY, &[&[prefix.join("lib/libhdf5.so")], &paths[..]].concat());
        assert!(unchanged());
    }
}

#[test]
fn the_newest_layout_decodes() {
    let Some(prefix) = stock2().or_else(|| skip("stock HDF5 2.2.0 is absent")) else { return };
    let scratch = tempfile::tempdir().unwrap();
    let [old, new] = ["old.h5", "new.h5"].map(|name| scratch.path().join(name));
    h5py("import sys, h5py; h5py.File(sys.argv[1], 'w').create_dataset('a', data=range(9000), chunks=(300,))", &[&old]);
    output(Command::new(prefix.join("bin/h5repack")).args(["--low=5", "--high=5", "-f", "GZIP=1"]).args([&old, &new]));
    let image = Image::load(&new);
    let objects = image.objects().unwrap();
    let body = &objects.values().find_map(|header| header.find(kind::LAYOUT)).unwrap().body;
    let layout = Layout::decode(body, image.widths()).unwrap();
    assert!(matches!(&layout, Layout::Chunked(chunked) if chunked.wide_sizes && chunked.dims[..] == [300]));
    assert_eq!(&Message::try_build(kind::LAYOUT, 0, image.widths(), |e| layout.encode(e)).unwrap().body, body);
}
