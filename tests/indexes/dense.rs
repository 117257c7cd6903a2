use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::ops::ControlFlow;

use fastrand::Rng;
use h5keel_format::checksum::lookup3;
use h5keel_format::dense::{Dense, DenseAddresses, Kind};
use h5keel_format::header::{Block, Header, Prefix};
use h5keel_format::message::{
    Attribute, AttributeInfo, Charset, GroupInfo, Info, Link, LinkInfo, MaybeShared, Message, Order, Target, kind,
};
use h5keel_format::superblock::Superblock;
use h5keel_format::{Extent, FormatError, Sink, Source, Widths};
use h5keel_judge::{Stock, describe_samples};
use h5keel_sim::Image;

use crate::doubles::{Damaged, Space};

const LINK: char = 'l';
const ATTRIBUTE: char = 'a';

/// The datatype message of an unsigned byte.
const BYTE: [u8; 12] = [0x10, 0, 0, 0, 1, 0, 0, 0, 0, 0, 8, 0];

/// As in `dense.c`.
fn value(sort: char, len: usize) -> Vec<u8> {
    (0..len).map(|i| if sort == ATTRIBUTE && i > len / 2 { 0 } else { b'a' + ((i + len) % 26) as u8 }).collect()
}

fn message(widths: Widths, sort: char, name: &str, len: usize, order: Option<u64>) -> Message {
    let data = value(sort, len);
    if sort == LINK {
        let link = Link { order, ..Link::new(name.as_bytes(), Target::Soft(data)) };
        return Message::try_build(kind::LINK, 0, widths, |e| link.encode(e)).unwrap();
    }
    let (datatype, extent) = (MaybeShared::Inline(BYTE.into()), MaybeShared::Inline(Extent::fixed(&[len as u64])));
    let attribute = Attribute { name: name.into(), charset: Charset::Ascii, datatype, extent, data };
    let message = Message::try_build(kind::ATTRIBUTE, 0, widths, |e| attribute.encode(e)).unwrap();
    Message { order: order.unwrap_or(0) as u16, ..message }
}

fn name_and_value(widths: Widths, message: &Message) -> (Vec<u8>, Vec<u8>) {
    if message.kind == kind::ATTRIBUTE {
        return Attribute::decode(&message.body, widths).map(|attribute| (attribute.name, attribute.data)).unwrap();
    }
    let link = Link::decode(&message.body, widths).unwrap();
    (link.name, if let Target::Soft(path) = link.target { path } else { Vec::new() })
}

fn storage(image: &Image, header: &Header, sort: char) -> (Kind, Option<DenseAddresses>) {
    if sort == LINK {
        let info = header.find(kind::LINK_INFO).map(|info| LinkInfo::decode(&info.body, image.widths()).unwrap());
        return (Kind::Links, info.and_then(|info| info.dense()));
    }
    let shared = image.superblock.read_extension(image).unwrap().shared;
    let info = header.find(kind::ATTRIBUTE_INFO).map(|info| AttributeInfo::decode(&info.body, image.widths()).unwrap());
    let shared_heap = shared.and_then(|table| table.heap_for(kind::ATTRIBUTE));
    (Kind::Attributes { shared_heap }, info.and_then(|info| info.dense()))
}

/// Every name and value in order of name, each also found by its name.
fn contents(image: &Image, dense: &Dense) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut all = Vec::new();
    let mut each = |message: &Message| {
        let (name, value) = name_and_value(image.widths(), message);
        assert_eq!(dense.find(image, &name).unwrap().as_ref(), Some(message));
        all.push((name, value));
        ControlFlow::Continue(())
    };
    dense.visit(image, &mut each).unwrap();
    assert_eq!(dense.count(), all.len() as u64);
    assert_eq!(dense.find(image, b"absent").unwrap(), None);
    all.sort();
    all
}

/// For each link or attribute that changes, its new length or `None` to remove it.
type Changes = BTreeMap<(char, String), Option<usize>>;

/// The root's links and attributes, each with its length and a serial number.
#[derive(Clone, Default)]
struct Model {
    entries: BTreeMap<(char, String), (usize, u64)>,
    serial: u64,
    indexed: bool,
}

impl Model {
    /// Makes the changes, and returns the commands by which stock makes them.
    fn apply(&mut self, changes: &Changes) -> String {
        let mut script = String::new();
        for (key @ (sort, name), len) in changes {
            if self.entries.remove(key).is_some() {
                writeln!(script, "remove {sort} {name}").unwrap();
            }
            if let Some(len) = len {
                self.serial += 1;
                self.entries.insert(key.clone(), (*len, self.serial));
                writeln!(script, "add {sort} {name} {len}").unwrap();
            }
        }
        script
    }

    fn listing(&self) -> String {
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by_key(|((sort, name), (_, serial))| {
            (*sort == ATTRIBUTE, if self.indexed { *serial } else { lookup3(name.as_bytes()).into() })
        });
        entries.iter().map(|((sort, name), (len, _))| format!("{sort} {name} {len}\n")).collect()
    }

    fn check(&self, image: &Image) {
        let header = Header::read(image, image.superblock.root).unwrap();
        for sort in [LINK, ATTRIBUTE] {
            let (kind, addresses) = storage(image, &header, sort);
            let found = addresses.map(|addresses| contents(image, &Dense::open(image, kind, addresses).unwrap()));
            let entries = self.entries.iter().filter(|(key, _)| key.0 == sort);
            let expected = entries.map(|((_, name), (len, _))| (name.clone().into_bytes(), value(sort, *len)));
            assert!(found.unwrap_or_default().into_iter().eq(expected));
        }
    }

    /// Has stock list the file, change it, and list it again.
    fn hand_over(&mut self, stock: &Stock, image: &Image, changes: &Changes) -> Image {
        let path = stock.path("dense.h5");
        std::fs::write(&path, &image.bytes).unwrap();
        let before = self.listing();
        let listed = stock.run(&path, &format!("open list {} list", self.apply(changes)));
        assert!(listed == before + &self.listing(), "stock {} lists something else", stock.major);
        let image = Image::load(&path);
        self.check(&image);
        image
    }
}

/// Updates the root's links or attributes, and the info message of `info_kind` that leads to them.
fn update<const WIDTH: u8>(
    image: &Image,
    space: &mut Space,
    header: &mut Header,
    (sort, info_kind): (char, u16),
    changes: &Changes,
) {
    let (widths, order) = (image.widths(), header.prefix.attribute_order);
    let (kind, existing) = storage(image, header, sort);
    let stored = header.find(info_kind).map(|info| Info::<WIDTH>::decode(&info.body, widths).unwrap());
    let mut info = stored.unwrap_or(Info::compact(order, 0));
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for ((_, name), len) in changes.iter().filter(|(key, _)| key.0 == sort) {
        match len {
            Some(len) => added.push(message(widths, sort, name, *len, order.is_tracked().then_some(info.next_order))),
            None => removed.push(name.as_bytes()),
        }
        info.next_order += u64::from(len.is_some());
    }
    let info = info.with_dense(kind.update(image, space, existing, &removed, &added, order == Order::Indexed).unwrap());
    header.messages.retain(|message| message.kind != info_kind);
    header.messages.push(Message::build(info_kind, 0, widths, |e| info.encode(e)));
}

/// Commits changes to the root. `interrupted` sees the file before each patch and before the header's switch.
fn commit(image: &mut Image, space: &mut Space, changes: &Changes, mut interrupted: impl FnMut(&Image)) {
    let root = image.superblock.root;
    let mut header = Header::read(image, root).unwrap();
    update::<8>(image, space, &mut header, (LINK, kind::LINK_INFO), changes);
    update::<2>(image, space, &mut header, (ATTRIBUTE, kind::ATTRIBUTE_INFO), changes);
    let mut bytes = Vec::new();
    header.prefix.encode_body(&header.messages, &mut bytes).unwrap();
    let body = Block { addr: space.allocate(bytes.len() as u64), len: bytes.len() as u64 };
    space.write(body.addr, &bytes);
    header.continuations.iter().for_each(|old| space.release(old.addr, old.len));
    space.patches.push((root, header.prefix.encode_anchor(body, header.first_chunk_len, image.widths()).unwrap()));
    space.extend(image);
    for (addr, bytes) in space.patches.drain(..) {
        interrupted(image);
        image.write(addr, &bytes);
    }
    space.settle(image);
}

struct Editor {
    rng: Rng,
    names: Vec<String>,
}

impl Editor {
    /// Draws from `count` names, and some more whose hashes collide.
    fn new(seed: u64, count: usize) -> Self {
        let mut by_hash = HashMap::new();
        let candidates = (0..200_000).map(|i| format!("n{i}"));
        let pairs = candidates.filter_map(|name| Some([by_hash.insert(lookup3(name.as_bytes()), name.clone())?, name]));
        let mut names: Vec<_> = pairs.flatten().collect();
        assert!(names.len() >= 4);
        names.extend((0..count).map(|i| i.to_string()));
        Self { rng: Rng::with_seed(seed), names }
    }

    fn changes(&mut self, most: usize) -> Changes {
        let rng = &mut self.rng;
        let (count, removals) = (1 + (rng.usize(..most) >> rng.u8(..8)), [0.0, 0.3, 0.95][rng.usize(..3)]);
        let mut change = || {
            let pool = if rng.u8(..20) == 0 { 4 } else { self.names.len() };
            let key = (if rng.bool() { LINK } else { ATTRIBUTE }, self.names[rng.usize(..pool)].clone());
            let len = match rng.u32(..2000) {
                0 if key.0 == ATTRIBUTE => 70_000,
                ..60 => rng.usize(1000..6000),
                _ => rng.usize(1..60),
            };
            (key, (rng.f64() >= removals).then_some(len))
        };
        (0..count).map(|_| change()).collect()
    }
}

/// A file that is ours alone, whose root has nothing.
fn fresh(order: Order) -> (Image, Space) {
    let mut superblock = Superblock::new(2, Widths::DEFAULT, 0);
    superblock.root = 64;
    let mut image = Image { bytes: vec![0; 128], superblock, reads: Default::default() };
    let prefix = Prefix { attribute_order: order, ..Default::default() };
    let info = GroupInfo::DEFAULT;
    let group_info = Message::build(kind::GROUP_INFO, 0, Widths::DEFAULT, |e| info.encode(e));
    prefix.encode_body([&group_info], &mut image.bytes).unwrap();
    let body = Block { addr: 128, len: image.end() - 128 };
    image.write(64, &prefix.encode_anchor(body, 64, Widths::DEFAULT).unwrap());
    let space = Space::after(&image);
    (image, space)
}

fn numbered(sort: char, numbers: std::ops::Range<usize>, len: usize) -> Changes {
    numbers.map(|i| ((sort, format!("step{i}")), Some(len))).collect()
}

#[test]
fn stock_and_we_take_turns_editing() {
    let stocks = Stock::all("indexes/dense");
    let creator = &stocks[0];
    let rounds = std::env::var("H5KEEL_TEST_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    for (seed, settings) in (0..).zip(["8 8 0 0", "8 8 1 0", "4 4 1 1", "4 8 0 1"]) {
        let mut editor = Editor::new(seed, 900);
        let mut model = Model { indexed: settings.as_bytes()[4] == b'1', ..Model::default() };
        let first = if seed % 2 == 0 { model.apply(&editor.changes(9000)) } else { String::new() };
        creator.run(&creator.path("dense.h5"), &format!("create {settings} {first}"));
        let mut image = Image::load(&creator.path("dense.h5"));
        for stock in stocks.iter().cycle().take(rounds) {
            let mut space = Space::after(&image);
            for step in 0..3 {
                let changes = editor.changes(3000);
                commit(&mut image, &mut space, &changes, |interrupted| {
                    if step == 1 {
                        model.clone().hand_over(stock, interrupted, &editor.changes(1000));
                    }
                });
                model.apply(&changes);
            }
            image = model.hand_over(stock, &image, &editor.changes(3000));
        }
        let everything = model.entries.keys().map(|key| (key.clone(), None)).collect();
        model.hand_over(creator, &image, &everything);
    }
}

#[test]
fn stock_edits_what_was_built_in_bulk() {
    for stock in Stock::all("indexes/dense") {
        let (mut image, mut space) = fresh(Order::Indexed);
        let mut model = Model { indexed: true, ..Model::default() };
        // Past 512 KiB a heap has indirect blocks below its root.
        for changes in
            [numbered(LINK, 0..4000, 150), numbered(ATTRIBUTE, 0..300, 3000), numbered(LINK, 4000..4300, 3000)]
        {
            commit(&mut image, &mut space, &changes, |_| {});
            model.apply(&changes);
        }
        image = model.hand_over(&stock, &image, &numbered(LINK, 3000..5000, 400));
        let changes = numbered(LINK, 4900..5400, 900);
        let mut space = Space::after(&image);
        commit(&mut image, &mut space, &changes, |_| {});
        model.apply(&changes);
        let everything = model.entries.keys().map(|key| (key.clone(), None)).collect();
        model.hand_over(&stock, &image, &everything);
    }
}

#[test]
fn updates_match_a_map_and_leak_nothing() {
    for (seed, names, most, order) in [(0, 30, 20, Order::Untracked), (1, 1500, 2000, Order::Indexed)] {
        let (mut image, mut space) = fresh(order);
        let (mut editor, mut model) = (Editor::new(seed, names), Model::default());
        for step in 1..=60 {
            let changes = editor.changes(most);
            commit(&mut image, &mut space, &changes, |_| {});
            model.apply(&changes);
            if step % 10 == 0 {
                model.check(&image);
            }
        }
        let header = Header::read(&image, image.superblock.root).unwrap();
        for (kind, addresses) in [LINK, ATTRIBUTE].map(|sort| storage(&image, &header, sort)) {
            Dense::open(&image, kind, addresses.unwrap()).unwrap().release(&image, &mut space).unwrap();
        }
        assert_eq!(Vec::from_iter(space.live.into_keys()), [header.continuations[0].addr]);
    }
}

#[test]
fn one_change_costs_a_logarithm() {
    let (mut image, mut space) = fresh(Order::Indexed);
    commit(&mut image, &mut space, &numbered(LINK, 0..30_000, 8), |_| {});
    let header = Header::read(&image, image.superblock.root).unwrap();
    let (kind, addresses) = storage(&image, &header, LINK);
    image.reads.set(0);
    assert!(Dense::open(&image, kind, addresses.unwrap()).unwrap().find(&image, b"step29999").unwrap().is_some());
    assert!(image.reads.replace(0) <= 10);
    let added = [message(image.widths(), LINK, "new", 8, Some(30_000))];
    kind.update(&image, &mut space, addresses, &[b"step77"], &added, true).unwrap();
    assert!(image.reads.get() <= 40 && space.writes.len() <= 30 && space.patches.len() == 1);
}

#[test]
fn a_link_at_each_commit_takes_little_more_space_than_stock() {
    let stock = Stock::newest("indexes/dense");
    let count = std::env::var("H5KEEL_TEST_COUNT").map_or(1500, |count| count.parse().unwrap());
    let (mut image, mut space) = fresh(Order::Untracked);
    (0..count).for_each(|i| commit(&mut image, &mut space, &numbered(LINK, i..i + 1, 6), |_| {}));
    let script = Model::default().apply(&numbered(LINK, 0..count, 6));
    stock.run(&stock.path("dense.h5"), &format!("create 8 8 0 0 {script}"));
    let theirs = Image::load(&stock.path("dense.h5")).end();
    println!("{count} links: {} bytes, and stock {theirs}", image.end());
    assert!(image.end() < theirs * 3 / 2);
}

#[test]
fn rewriting_an_attribute_takes_bounded_space() {
    for len in [900, 20_000] {
        let (mut image, mut space) = fresh(Order::Untracked);
        commit(&mut image, &mut space, &numbered(ATTRIBUTE, 0..20, 8), |_| {});
        (0..400).for_each(|_| commit(&mut image, &mut space, &numbered(ATTRIBUTE, 0..1, len), |_| {}));
        assert!(image.end() < 150_000, "{}", image.end());
    }
}

#[test]
fn a_heap_header_across_a_page_edge_is_replaced_and_never_patched() {
    let (mut image, mut space) = fresh(Order::Untracked);
    let mut model = Model::default();
    for (straddle, changes) in [(true, numbered(LINK, 0..50, 8)), (false, numbered(LINK, 40..60, 9))] {
        space.straddle = straddle;
        commit(&mut image, &mut space, &changes, |_| {});
        model.apply(&changes);
        model.check(&image);
    }
}

#[test]
fn narrow_addresses_put_objects_and_their_places_in_identifiers() {
    for stock in Stock::all("indexes/dense") {
        let mut model = Model::default();
        let script = model.apply(&numbered(LINK, 0..2, 4200));
        stock.run(&stock.path("dense.h5"), &format!("create 2 4 0 0 hard l x {script}"));
        let mut image = Image::load(&stock.path("dense.h5"));
        let root = image.superblock.root;
        let (kind, addresses) = storage(&image, &Header::read(&image, root).unwrap(), LINK);
        let tiny = Dense::open(&image, kind, addresses.unwrap()).unwrap().find(&image, b"x").unwrap().unwrap();
        assert_eq!(
            (tiny.body.len(), Link::decode(&tiny.body, image.widths()).unwrap().target),
            (6, Target::Hard(root))
        );

        let mut changes = numbered(LINK, 2..4, 4300);
        changes.extend(numbered(ATTRIBUTE, 0..2, 4400).into_iter().chain([((LINK, "x".into()), None)]));
        let mut space = Space::after(&image);
        commit(&mut image, &mut space, &changes, |_| {});
        model.apply(&changes);
        model.hand_over(&stock, &image, &numbered(LINK, 1..3, 4500));
    }
}

#[test]
fn a_repeated_name_is_refused() {
    let (image, mut space) = fresh(Order::Untracked);
    let twice = [1, 2].map(|len| message(image.widths(), LINK, "name", len, None));
    let error = Kind::Links.update(&image, &mut space, None, &[], &twice, false).unwrap_err();
    assert!(error.to_string().contains("of one name"));
}

#[test]
fn damaged_storage_fails_without_a_panic() {
    let (mut image, mut space) = fresh(Order::Indexed);
    let changes = numbered(LINK, 0..60, 20).into_iter().chain(numbered(LINK, 60..62, 5000)).collect();
    commit(&mut image, &mut space, &changes, |_| {});
    let (kind, addresses) = storage(&image, &Header::read(&image, image.superblock.root).unwrap(), LINK);
    let added = [(9, 100), (3000, 101), (5000, 102)]
        .map(|(len, order)| message(image.widths(), LINK, &len.to_string(), len, Some(order)));
    let read = |source: &dyn Source| {
        Dense::open(source, kind, addresses.unwrap())?.visit(source, &mut |_| ControlFlow::Continue(()))
    };
    let write = |source: &dyn Source| -> Result<(), FormatError> {
        kind.update(source, &mut Space::after(&image), addresses, &[b"step3", b"step60"], &added, true).map(drop)
    };
    assert!(Damaged::failures(&image, 3000, read) > 500);
    assert!(Damaged::failures(&image, 3000, write) > 500);
}

#[test]
fn finds_the_names_that_stock_finds_in_the_samples() {
    let Some(files) = describe_samples("names") else { return };
    let mut checked = 0;
    for (path, lines) in &files {
        let image = Image::load(path);
        for (addr, names) in lines.lines().filter_map(|line| line.split_once(' ')) {
            let header = Header::read(&image, addr.parse().unwrap()).unwrap();
            for (sort, names) in [LINK, ATTRIBUTE].into_iter().zip(names.split('/')) {
                let (kind, Some(addresses)) = storage(&image, &header, sort) else { continue };
                let found = contents(&image, &Dense::open(&image, kind, addresses).unwrap());
                let hex = |name: &[u8]| name.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
                assert!(found.iter().map(|(name, _)| hex(name)).eq(names.split_whitespace()), "{path:?} {addr}");
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}
