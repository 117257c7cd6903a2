//! An edit of a header that stock has placed across the edge of a page is cut short, with either half of a write missing.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::rc::Rc;

use h5keel_common::tool::{Reply, Severity};
use h5keel_engine::properties::{Driver, LinkAccess, LinkCreation};
use h5keel_engine::{Durability, File, Scope};
use h5keel_format::header::Header;
use h5keel_format::message::Target;
use h5keel_format::{PAGE, Sink, Source};
use h5keel_io::{Memory, Storage};
use h5keel_judge::{assert_sound, h5py};
use h5keel_protocol::{Rank, Solo};
use h5keel_sim::{Image, Simulation};
use tempfile::TempDir;

use crate::harness::*;
use crate::watched::{Operation, Watched};

const NAME: &str = "torn.h5";

/// The root's header is of version 1, of version 2, and of version 2 with times and after a user block.
const MAKE: &str = "
import sys, h5py
from h5py import h5f, h5p
for path, oldest, times in zip(sys.argv[1:], [h5f.LIBVER_EARLIEST, h5f.LIBVER_LATEST, h5f.LIBVER_V18], [0, 0, 1]):
    creation, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
    creation.set_obj_track_times(times)
    creation.set_userblock(512 * times)
    access.set_libver_bounds(oldest, h5f.LIBVER_LATEST)
    with h5py.File(h5f.create(path.encode(), fcpl=creation, fapl=access)) as file:
        file.create_dataset('group/data', data=range(9), dtype='i4')
";

const READ_AND_EDIT: &str = "
import sys, h5py
for path in sys.argv[1:]:
    with h5py.File(path, 'r+') as file:
        assert list(file['group/data']) == list(range(9))
        file['more'] = 1
    with h5py.File(path, 'r') as file:
        print(*sorted(set(file) - {'more'}))
        assert file['more'][()] == 1
";

/// The root's links before the edit, after its first commit and after its second.
const STATES: [&str; 3] = ["group", "group itself", "group itself soft"];

enum Event {
    Write(u64, Vec<u8>),
    Resize(u64),
    Sync,
}

fn alone(memory: &Memory) -> Seat {
    Seat::new(Rc::new(Solo), Rc::new(memory.clone()))
}

fn link(file: &Rc<File>, name: &str, target: Target) {
    let (root, linking) = (file.root(), LinkCreation::default());
    root.prepare_link(name.as_bytes(), &linking, &LinkAccess::default()).unwrap().link(target).unwrap();
}

/// What `edit` and the close after it do to a file that begins as `start`.
fn record(start: &[u8], ranks: Rank, driver: Driver, edit: fn(&Rc<File>)) -> Vec<Event> {
    let (memory, events) = (Memory::from(start.to_vec()), Rc::new(RefCell::new(Vec::new())));
    let log = events.clone();
    let hook = Rc::new(move |operation: Operation<'_>| {
        log.borrow_mut().extend(match operation {
            Operation::Write(offset, bytes) => Some(Event::Write(offset, bytes.into())),
            Operation::Resize(size) => Some(Event::Resize(size)),
            Operation::Sync => Some(Event::Sync),
            _ => None,
        });
        Ok(())
    });
    let volume = Rc::new(Watched { memory: memory.clone(), hook });
    Simulation::new(ranks).run(move |comm| {
        let mut seat = Seat::new(comm, volume.clone());
        seat.access.driver = driver.clone();
        let file = seat.open(NAME, Open::Write).unwrap();
        edit(&file);
        file.close().unwrap();
    });
    assert_sound(Rc::new(memory), NAME.as_ref(), true);
    events.take()
}

fn after<'a>(start: &[u8], events: impl IntoIterator<Item = &'a Event>) -> Vec<u8> {
    let memory = Memory::from(start.to_vec());
    events.into_iter().for_each(|event| match event {
        Event::Write(offset, bytes) => memory.write_at(*offset, bytes).unwrap(),
        Event::Resize(size) => memory.set_size(*size).unwrap(),
        Event::Sync => {}
    });
    memory.take()
}

/// The files in which a write at `offset` has reached one page of two, with all the other writes that could have
/// reached the disk by then, and with none of those.
fn halves(start: &[u8], events: &[Event], offset: u64) -> BTreeSet<Vec<u8>> {
    let (mut left, mut synced) = (BTreeSet::new(), start.to_vec());
    let edge = offset.next_multiple_of(PAGE);
    for unsynced in events.split(|event| matches!(event, Event::Sync)) {
        for (number, event) in unsynced.iter().enumerate() {
            let Event::Write(at, bytes) = event else { continue };
            let Some((head, tail)) = bytes.split_at_checked((edge - offset) as usize).filter(|_| *at == offset) else {
                continue;
            };
            for half in [Event::Write(offset, head.into()), Event::Write(edge, tail.into())] {
                left.insert(after(&synced, [&half]));
                left.insert(after(&synced, unsynced[..number].iter().chain([&half]).chain(&unsynced[number + 1..])));
            }
        }
        synced = after(&synced, unsynced);
    }
    left
}

/// The root's links, as each of the ranks finds them. They also read the data below.
fn state(bytes: &[u8], ranks: Rank) -> String {
    let (memory, found) = (Memory::from(bytes.to_vec()), Rc::new(RefCell::new(BTreeSet::new())));
    let told = found.clone();
    Simulation::new(ranks).run(move |comm| {
        let file = Seat::new(comm, Rc::new(memory.clone())).open(NAME, Open::Read).unwrap();
        let data = dataset(&file, "group/data").unwrap();
        assert!(read(&data, block(&data, &[0], &[9]), false).unwrap().into_iter().eq(0..9));
        let links = file.root().links(Scope::Private).unwrap();
        let names: BTreeSet<_> = links.iter().map(|link| String::from_utf8_lossy(&link.name)).collect();
        told.borrow_mut().insert(Vec::from_iter(names).join(" "));
        file.close().unwrap();
    });
    let [state] = Vec::from_iter(found.take()).try_into().expect("the ranks find the same");
    state
}

/// How many headers the check wants mended. It must find no other fault.
fn tears(memory: &Memory) -> usize {
    let mut hear = |reply| {
        if let Reply::Finding(it) = reply {
            assert!(it.severity == Severity::Note || it.message.contains("h5keel mend"), "{it:?}");
        }
    };
    let totals = h5keel_engine::check::check(Rc::new(memory.clone()), NAME.as_ref(), &Rc::default(), true, &mut hear);
    totals.unwrap().damaged as usize
}

fn mend(memory: &Memory) -> usize {
    h5keel_engine::mend(alone(memory).environment(), NAME.as_ref()).unwrap()
}

#[test]
fn a_header_at_any_distance_from_an_edge_survives() {
    // The root's count rises in a step of its own, so the first commit writes its header twice.
    let edit = |file: &Rc<File>| {
        link(file, "itself", Target::Hard(file.root().addr));
        file.flush(Durability::KilledProcess).unwrap();
        link(file, "soft", Target::Soft(b"group".into()));
    };
    let scratch = TempDir::new().unwrap();
    let made = ["1", "2", "times"].map(|name| scratch.path().join(name));
    h5py(MAKE, &made);
    let (mut paths, mut expected) = (Vec::new(), Vec::new());
    for (path, version, anchor_len) in [(&made[0], 1, 31), (&made[1], 2, 31), (&made[2], 2, 47)] {
        for distance in 1..=anchor_len {
            let mut image = Image::load(path);
            let (root, header) = (image.superblock.root, Header::read(&image, image.superblock.root).unwrap());
            assert_eq!(header.version, version);
            let offset = (image.bytes.len() as u64 + distance).next_multiple_of(PAGE) - distance;
            image.allocate(offset - image.bytes.len() as u64);
            image.superblock.root = image.append(&image.read(root, header.first_chunk_len).unwrap());
            image.save(&scratch.path().join(NAME));

            // The file of a registered driver has no spare room at its end, and so must grow to hold a note.
            let (ranks, driver) = if distance % 8 == 0 { (2, Driver::Mpi) } else { (1, Driver::Registered) };
            let events = record(&image.bytes, ranks, driver, edit);
            let mut mended = BTreeSet::new();
            for left in halves(&image.bytes, &events, offset) {
                let (found, memory) = (state(&left, ranks), Memory::from(left.clone()));
                assert!(STATES.contains(&&*found), "{path:?}, {distance}: {found}");
                if tears(&memory) == 0 {
                    continue;
                }
                assert_eq!((mend(&memory), tears(&memory)), (1, 0));
                mended.insert((memory.take(), found.clone()));

                // A change to another object mends it too.
                let memory = Memory::from(left);
                let file = alone(&memory).open(NAME, Open::Write).unwrap();
                link(&file, "group/later", Target::Soft(b"data".into()));
                file.close().unwrap();
                assert_eq!((tears(&memory), state(&memory.bytes(), 1)), (0, found));
            }
            // A version 2 header can begin as the anchor does, and the last bytes of the two can agree by chance.
            let must_tear = (version == 1 || distance > anchor_len - 20) && distance < anchor_len - 3;
            assert!(!mended.is_empty() || !must_tear, "{path:?}, {distance}");
            let is_noted = |event: &Event| matches!(event, Event::Write(_, bytes) if bytes.ends_with(b"h5keelT1"));
            assert_eq!(events.iter().any(is_noted), !mended.is_empty(), "{path:?}, {distance}");
            for (bytes, found) in mended {
                paths.push(scratch.path().join(format!("{}.h5", paths.len())));
                fs::write(paths.last().unwrap(), bytes).unwrap();
                expected.push(found);
            }
        }
    }
    assert_eq!(Vec::from_iter(h5py(READ_AND_EDIT, &paths).lines()), expected);
}

/// Has stock make a file, with a user block, in which the block of `group` with this signature begins `distances`
/// before an edge. Returns the file, and where the block is.
fn placed_by_stock(scratch: &TempDir, signature: &str, distances: &str) -> (Vec<u8>, u64) {
    let script = format!(
        "
import sys, h5py
for padding in range(0, 8192, 8):
    with h5py.File(sys.argv[1], 'w', libver='v108', userblock_size=512) as file:
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_layout(h5py.h5d.COMPACT)
        file.create_dataset('padding', (2048 + padding,), 'i1', dcpl=creation)
        file.create_dataset('group/data', data=range(9), dtype='i4')
        for number in range(12):
            file[f'group/{{number}}'] = h5py.SoftLink('data')
        group = 512 + h5py.h5o.get_info(file['group'].id).addr
    offset = open(sys.argv[1], 'rb').read().index(b'{signature}', group)
    if -offset % 4096 in {distances}:
        sys.exit(print(offset))
sys.exit('stock never placed it there')"
    );
    let path = scratch.path().join(NAME);
    let offset = h5py(&script, &[&path]).trim().parse().unwrap();
    (fs::read(path).unwrap(), offset)
}

fn add_to_group(file: &Rc<File>) {
    link(file, "group/new", Target::Soft(b"data".into()));
}

#[test]
fn a_header_can_be_mended_after_stock_has_added_to_the_file() {
    let scratch = TempDir::new().unwrap();
    let (start, offset) = placed_by_stock(&scratch, "OHDR", "range(24, 40)");
    let left = halves(&start, &record(&start, 1, Driver::Registered, add_to_group), offset);
    assert!(left.len() >= 2);
    let path = scratch.path().join(NAME);
    for bytes in left {
        fs::write(&path, bytes).unwrap();
        h5py("import sys, h5py\nwith h5py.File(sys.argv[1], 'r+') as file: file['added'] = range(999)", &[&path]);
        let memory = Memory::from(fs::read(&path).unwrap());
        assert_eq!((mend(&memory), tears(&memory)), (1, 0));
        fs::write(&path, memory.take()).unwrap();
        let script = "import sys, h5py; file = h5py.File(sys.argv[1]); print(*file['group/new'], file['added'][998])";
        assert_eq!(h5py(script, &[&path]), "0 1 2 3 4 5 6 7 8 998\n");
    }
}

#[test]
fn the_header_of_a_heap_is_not_rewritten_across_an_edge_that_a_user_block_has_moved() {
    let (start, offset) = placed_by_stock(&TempDir::new().unwrap(), "FRHP", "range(16, 128)");
    assert!(halves(&start, &record(&start, 1, Driver::Registered, add_to_group), offset).is_empty());
}
