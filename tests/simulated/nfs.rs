//! A model of NFS, after nfs(5). Each node is a client that caches pages and the file's size, writes back whole
//! pages at a sync or a close, reports a full disk only then, remembers that a name was absent or which
//! file had it, and has no locks.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_engine::disk::Disk;
use h5keel_io::{Caching, FileSystem, Identity, Memory, Mode, Opening, Storage, Volume};
use h5keel_protocol::Rank;
use h5keel_sim::Simulation;

use crate::harness::{Open, Seat};
use crate::job::{Job, Kind, NAME, STEPS, Story, verify};
use crate::one_thread::OneThread;

const PAGE: u64 = 4096;

struct Server {
    file: Memory,
    /// How many more writes it accepts.
    room: Cell<u64>,
    refused: Cell<bool>,
}

impl Server {
    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let room = self.room.get().checked_sub(1);
        self.refused.set(room.is_none());
        self.room.set(room.ok_or(io::Error::from_raw_os_error(libc::ENOSPC))?);
        self.file.write_at(offset, bytes)
    }
}

#[derive(Default)]
struct Cache {
    /// By offset, with whether each is dirty.
    pages: BTreeMap<u64, (Vec<u8>, bool)>,
    size: u64,
    beside: BTreeMap<PathBuf, Rc<RefCell<Cache>>>,
    /// How many more times it says that the file is absent.
    denials: u32,
    /// How many more times it then opens the file that used to have the name.
    recollections: u32,
}

#[derive(Clone)]
struct Client {
    server: Rc<Server>,
    cache: Rc<RefCell<Cache>>,
    /// What `statfs` says.
    kind: FileSystem,
    caching: Caching,
}

impl Client {
    /// Calls `touch` with each cached page's part of a range, and that part's place in the range.
    fn through_cache(&self, offset: u64, len: usize, dirty: bool, mut touch: impl FnMut(&mut [u8], usize)) {
        let (mut cache, end) = (self.cache.borrow_mut(), offset + len as u64);
        for start in (offset / PAGE * PAGE..end).step_by(PAGE as usize) {
            let page = cache.pages.entry(start).or_insert_with(|| {
                let mut bytes = vec![0; PAGE as usize];
                self.server.file.read_at(start, &mut bytes).unwrap();
                (bytes, false)
            });
            let (from, to) = (start.max(offset), end.min(start + PAGE));
            touch(&mut page.0[(from - start) as usize..(to - start) as usize], (from - offset) as usize);
            page.1 |= dirty;
        }
    }

    /// A page that the server refuses is lost, and a second try succeeds.
    fn write_back(&self) -> io::Result<()> {
        let Cache { pages, size, .. } = &mut *self.cache.borrow_mut();
        let mut outcome = Ok(());
        for (start, (bytes, dirty)) in pages {
            if std::mem::take(dirty) {
                outcome = outcome.and(self.server.write(*start, &bytes[..PAGE.min(*size - start) as usize]));
            }
        }
        outcome
    }
}

impl Volume for Client {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        let mut cache = self.cache.borrow_mut();
        if opening.mode != Mode::Truncate && cache.denials > 0 {
            cache.denials -= 1;
            return Err(io::ErrorKind::NotFound.into());
        }
        if opening.mode != Mode::Truncate && cache.recollections > 0 {
            cache.recollections -= 1;
            return Ok(OneThread::boxed(Self {
                caching: Caching::Bypassed,
                ..mount(1, self.kind, u64::MAX, 0).remove(0)
            }));
        }
        self.server.file.open(path, opening)?;
        cache.pages.retain(|_, (_, dirty)| *dirty);
        let dirty_size = if cache.pages.is_empty() { 0 } else { cache.size };
        (cache.size, cache.denials, cache.recollections) = (self.server.file.size()?.max(dirty_size), 0, 0);
        Ok(OneThread::boxed(Self { caching: opening.caching, ..self.clone() }))
    }

    /// A client that does not bypass its cache sees only what was there when it opened the file, and its own writes.
    fn open_beside(&self, path: &Path, caching: Caching) -> io::Result<Box<dyn Storage>> {
        let file = self.server.file.beside(path);
        let server = Rc::new(Server { file, room: u64::MAX.into(), refused: false.into() });
        let cache = self.cache.borrow_mut().beside.entry(path.into()).or_default().clone();
        Ok(OneThread::boxed(Self { server, cache, kind: self.kind, caching }))
    }

    fn file_system(&self, _: &Path) -> FileSystem {
        self.kind
    }
}

impl Storage for OneThread<Client> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if self.caching == Caching::Bypassed {
            return self.server.file.read_at(offset, buffer);
        }
        self.through_cache(offset, buffer.len(), false, |part, at| buffer[at..][..part.len()].copy_from_slice(part));
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.cache.borrow_mut().size = self.size()?.max(offset + bytes.len() as u64);
        if self.caching == Caching::Bypassed {
            return self.server.write(offset, bytes);
        }
        self.through_cache(offset, bytes.len(), true, |part, at| part.copy_from_slice(&bytes[at..][..part.len()]));
        Ok(())
    }

    /// Stale, even for a descriptor that bypasses the cache of pages.
    fn size(&self) -> io::Result<u64> {
        Ok(self.cache.borrow().size)
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.write_back()?;
        self.cache.borrow_mut().size = size;
        self.server.file.set_size(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.write_back()
    }

    fn collect_errors(&self) -> io::Result<()> {
        self.write_back()
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        self.write_back()
    }

    fn identity(&self) -> Option<Identity> {
        let inode = Rc::as_ptr(&self.server).addr() as u64;
        Some(Identity { inode, len: inode, ..Identity::default() })
    }
}

/// The server's own disk, which like any local one refuses direct writes that are not aligned.
struct Exported(Memory);

impl Volume for Exported {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        if opening.caching == Caching::Bypassed {
            Err(io::Error::from_raw_os_error(libc::EINVAL))
        } else {
            self.0.open(path, opening)
        }
    }

    fn open_beside(&self, path: &Path, caching: Caching) -> io::Result<Box<dyn Storage>> {
        if caching == Caching::Bypassed {
            Err(io::Error::from_raw_os_error(libc::EINVAL))
        } else {
            self.0.open_beside(path, caching)
        }
    }
}

fn mount(nodes: Rank, kind: FileSystem, room: u64, denials: u32) -> Vec<Client> {
    let server = Rc::new(Server { file: Memory::default(), room: room.into(), refused: false.into() });
    let cache = || Rc::new(Cache { denials, ..Cache::default() }.into());
    (0..nodes).map(|_| Client { server: server.clone(), cache: cache(), kind, caching: Caching::Used }).collect()
}

/// Runs the job on four ranks, and checks on the server what all of them took to be safe.
fn run(job: Job, clients: &[Client], storage: &'static str) -> (Vec<Story>, Result<(), String>) {
    run_on(job, clients.iter().map(|client| Rc::new(client.clone()) as _).collect(), &clients[0].server, storage)
}

fn run_on(
    job: Job,
    mounts: Vec<Rc<dyn Volume>>,
    server: &Server,
    storage: &'static str,
) -> (Vec<Story>, Result<(), String>) {
    let per_node = 4 / mounts.len() as Rank;
    let outcomes = Simulation::new(4).ranks_per_node(per_node).run(move |comm| {
        let mut seat = Seat::new(comm.clone(), mounts[(comm.rank() / per_node) as usize].clone());
        seat.settings.push(("H5KEEL_STORAGE", storage.into()));
        job.run(&seat, &|_| ())
    });
    let stories: Vec<_> = outcomes.into_iter().map(|outcome| outcome.value).collect();
    let safe: Vec<_> = (0..STEPS).filter(|step| stories.iter().all(|story| story.safe.contains(step))).collect();
    (stories, verify(Rc::new(server.file.clone()), 4, &safe))
}

#[test]
fn naive_writes_undo_each_other() {
    let (clients, name) = (mount(2, FileSystem::Nfs, u64::MAX, 0), Path::new(NAME));
    let opening = Opening::plain(Mode::Write);
    let files = [0, 1].map(|node| clients[node].open(name, opening).unwrap());
    files[0].write_at(0, b"left").unwrap();
    files[1].write_at(4, b"right").unwrap();
    files.into_iter().for_each(|file| file.close().unwrap());
    assert_eq!(*clients[0].server.file.bytes(), b"\0\0\0\0right");
}

#[test]
fn a_job_that_takes_it_for_a_local_disk_is_corrupted() {
    let job = Job { kind: Kind::Contiguous, collective: false };
    let (stories, verdict) = run(job, &mount(2, FileSystem::Local, u64::MAX, 0), "auto");
    assert!(stories[0].safe.contains(&0) && verdict.is_err(), "{stories:?}");
}

#[test]
fn jobs_are_right_whether_it_is_found_or_named() {
    for job in Job::all() {
        for (nodes, kind, storage) in
            [(1, FileSystem::Nfs, "auto"), (2, FileSystem::Nfs, "auto"), (4, FileSystem::Local, "nfs")]
        {
            let (stories, verdict) = run(job, &mount(nodes, kind, u64::MAX, 2), storage);
            assert!(stories.iter().all(|story| story.safe.len() as u64 == STEPS), "{job:?} on {nodes}: {stories:?}");
            assert_eq!(verdict, Ok(()), "{job:?} on {nodes} nodes");
        }
    }
}

#[test]
fn the_server_may_run_any_of_the_ranks() {
    for job in Job::all() {
        for node in [0, 2] {
            let clients = mount(4, FileSystem::Nfs, u64::MAX, 0);
            let mut mounts: Vec<Rc<dyn Volume>> = clients.iter().map(|client| Rc::new(client.clone()) as _).collect();
            mounts[node] = Rc::new(Exported(clients[0].server.file.clone()));
            let (stories, verdict) = run_on(job, mounts, &clients[0].server, "auto");
            assert!(stories.iter().all(|story| story.safe.len() as u64 == STEPS), "{job:?}, {node}: {stories:?}");
            assert_eq!(verdict, Ok(()), "{job:?}, with the server as node {node}");
        }
    }
}

#[test]
fn a_client_whose_statfs_fails_follows_rank_0() {
    for job in Job::all() {
        let mut clients = mount(4, FileSystem::Unknown, u64::MAX, 0);
        clients[0].kind = FileSystem::Nfs;
        let (stories, verdict) = run(job, &clients, "auto");
        assert!(stories.iter().all(|story| story.safe.len() as u64 == STEPS), "{job:?}: {stories:?}");
        assert_eq!(verdict, Ok(()), "{job:?}");
    }
}

#[test]
fn a_name_is_waited_for_once() {
    let client = mount(1, FileSystem::Nfs, u64::MAX, 0).remove(0);
    let opening = Opening { caching: Caching::Bypassed, ..Opening::plain(Mode::Write) };
    let mut disk = Disk::lazy(Rc::new(client.clone()), NAME.into(), opening).on(FileSystem::Nfs);
    let denials_left = |disk: &Disk| {
        client.cache.borrow_mut().denials = 2;
        drop(disk.storage());
        client.cache.borrow().denials
    };
    assert_eq!(denials_left(&disk), 0);
    disk.close().unwrap();
    assert_eq!(denials_left(&disk), 1);
}

#[test]
fn no_rank_writes_to_the_file_that_used_to_have_the_name() {
    let clients = mount(2, FileSystem::Nfs, u64::MAX, 0);
    clients[1].cache.borrow_mut().recollections = 2;
    let (stories, verdict) = run(Job { kind: Kind::Contiguous, collective: false }, &clients, "auto");
    assert!(stories.iter().all(|story| story.safe.len() as u64 == STEPS), "{stories:?}");
    assert_eq!(verdict, Ok(()));
}

/// Counts its opens.
struct Counted(Memory, Rc<Cell<u32>>);

impl Volume for Counted {
    fn open(&self, path: &Path, opening: Opening) -> io::Result<Box<dyn Storage>> {
        self.1.set(self.1.get() + 1);
        self.0.open(path, opening)
    }
}

#[test]
fn one_rank_of_each_node_holds_the_file_from_the_open() {
    for (ranks, per_node) in [(6, 1), (24, 8), (1200, 2)] {
        let (file, opens) = (Memory::default(), Rc::new(Cell::new(0)));
        let volume = Rc::new(Counted(file, opens.clone()));
        Simulation::new(ranks).ranks_per_node(per_node).run(move |comm| {
            let file = Seat::new(comm, volume.clone()).open(NAME, Open::Create).unwrap();
            assert_eq!(volume.1.get(), ranks / per_node);
            file.close().unwrap();
        });
        assert_eq!(opens.get(), ranks / per_node);
    }
}

#[test]
fn a_server_that_fills_up_at_any_write_loses_nothing_that_was_flushed() {
    for job in Job::all().filter(|job| job.collective) {
        // Other file systems than NFS keep errors for the close too.
        for (nodes, kind) in [(1, FileSystem::Nfs), (2, FileSystem::Nfs), (1, FileSystem::Lustre)] {
            for room in 0.. {
                let clients = mount(nodes, kind, room, 0);
                let (stories, verdict) = run(job, &clients, "auto");
                assert_eq!(verdict, Ok(()), "{job:?} on {nodes} nodes of {kind:?}, with room for {room}");
                assert!(stories.iter().all(|story| story.outcomes() == stories[0].outcomes()), "{stories:?}");
                assert_eq!(stories[0].first_error().is_some(), clients[0].server.refused.get(), "{stories:?}");
                if !clients[0].server.refused.get() {
                    break;
                }
            }
        }
    }
}
