//! Counts each simulated rank's memory and file operations.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Mutex;

use h5keel_io::{Caching, Lock, Mode, Opening, Posix, Storage, Volume};
use h5keel_protocol::Rank;
use h5keel_sim::{Simulation, Traffic};

use crate::harness::Seat;
use crate::one_thread::OneThread;

#[derive(Clone, Copy, Default)]
struct Heap {
    live: i64,
    peak: i64,
}

thread_local! {
    /// That of the rank that runs.
    static HEAP: Cell<Heap> = const { Cell::new(Heap { live: 0, peak: 0 }) };
    static RUNNING: Cell<Option<Rank>> = const { Cell::new(None) };
    static HEAPS: RefCell<Vec<Heap>> = const { RefCell::new(Vec::new()) };
}

struct Counting;

fn charge(bytes: i64) {
    let Heap { live, peak } = HEAP.get();
    HEAP.set(Heap { live: live + bytes, peak: peak.max(live + bytes) });
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        charge(layout.size() as i64);
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        charge(-(layout.size() as i64));
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        charge(size as i64 - layout.size() as i64);
        // SAFETY: the caller's contract.
        unsafe { System.realloc(pointer, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn switch(to: Option<Rank>) {
    HEAPS.with_borrow_mut(|heaps| match (RUNNING.replace(to), to) {
        (Some(from), _) => heaps[from as usize] = HEAP.get(),
        (None, Some(to)) => HEAP.set(heaps[to as usize]),
        (None, None) => {}
    });
}

/// The most memory that `job` holds at once.
pub fn peak_of(job: impl FnOnce()) -> u64 {
    HEAP.set(Heap::default());
    job();
    HEAP.get().peak as u64
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Operations {
    pub reads: u64,
    /// Reads that brought in a node of a chunk index, or an object header.
    pub index_reads: u64,
    pub header_reads: u64,
    pub writes: u64,
}

pub struct Usage {
    pub traffic: Traffic,
    /// Allocated from Rust. A compressor's state is not.
    pub peak_memory: u64,
    pub operations: Operations,
}

/// Real files, with one descriptor for all ranks: a process may not have thousands.
#[derive(Clone)]
struct Metered {
    files: Rc<RefCell<HashMap<PathBuf, Rc<dyn Storage>>>>,
    operations: Rc<Cell<Operations>>,
}

struct MeteredFile {
    file: Rc<dyn Storage>,
    operations: Rc<Cell<Operations>>,
}

impl Volume for Metered {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let mut files = self.files.borrow_mut();
        if !files.contains_key(path) || opening.mode == Mode::Truncate {
            let mode = if opening.mode == Mode::Read { Mode::Write } else { opening.mode };
            files.insert(path.into(), Posix.open(path, Opening { mode, lock: Lock::None, ..opening })?.into());
        }
        Ok(OneThread::boxed(MeteredFile { file: files[path].clone(), operations: self.operations.clone() }))
    }

    fn open_beside(&self, path: &Path, caching: Caching) -> io::Result<Box<dyn Storage>> {
        Ok(OneThread::boxed(MeteredFile {
            file: Posix.open_beside(path, caching)?.into(),
            operations: self.operations.clone(),
        }))
    }

    fn remove_beside(&self, path: &Path) -> io::Result<()> {
        Posix.remove_beside(path)
    }
}

impl Storage for OneThread<MeteredFile> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_at(offset, buffer)?;
        // Raw data is read in larger pieces than metadata.
        let holds =
            |signature: &[u8]| u64::from(buffer.len() <= 64 << 10 && buffer.windows(5).any(|five| five == signature));
        self.operations.update(|so_far| Operations {
            reads: so_far.reads + 1,
            index_reads: so_far.index_reads + holds(b"TREE\x01"),
            header_reads: so_far.header_reads + (holds(b"OHDR\x02") | holds(b"OCHK\x01")),
            ..so_far
        });
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.operations.update(|so_far| Operations { writes: so_far.writes + 1, ..so_far });
        self.file.write_at(offset, bytes)
    }

    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.file.set_size(size)
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps large simulations apart. Each rank's stack is two mappings, and Linux allows a process about 65,000.
pub fn make_room_for(ranks: Rank) -> impl Sized {
    static CROWD: Mutex<()> = Mutex::new(());
    (ranks > 1024).then(|| CROWD.lock())
}

/// Runs `body` on each rank, with real files.
pub fn run(ranks: Rank, per_node: Rank, body: impl Fn(Seat) + 'static) -> Vec<Usage> {
    let _alone = make_room_for(ranks);
    HEAPS.set(vec![Heap::default(); ranks as usize]);
    let files = Rc::default();
    let outcomes = Simulation::new(ranks).ranks_per_node(per_node).on_switch(switch).run(move |comm| {
        let operations = Rc::default();
        body(Seat::new(comm, Rc::new(Metered { files: Rc::clone(&files), operations: Rc::clone(&operations) })));
        (HEAP.get().peak as u64, operations.get())
    });
    let usage = |outcome: h5keel_sim::Outcome<_>| {
        let (peak_memory, operations) = outcome.value;
        Usage { traffic: outcome.traffic, peak_memory, operations }
    };
    outcomes.into_iter().map(usage).collect()
}
