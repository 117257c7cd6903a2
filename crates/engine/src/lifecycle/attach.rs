//! How every rank comes to have the file that rank 0 has opened, without all of them asking a server at once.

use std::path::Path;
use std::rc::Rc;

use h5keel_io::{Caching, FileSystem, Identity, Likeness, Loan, Lock, Mode, Mount, Opening, Storage, Volume};
use h5keel_protocol::{Rank, Team};
use serde::{Deserialize, Serialize};

use crate::disk::Disk;
use crate::error::{Call, Result};
use crate::members::superblock_in;

/// About how many nodes open a file at the same time.
const NODES_AT_ONCE: Rank = 512;

fn bears_writers_mark(file: &dyn Storage, len: u64) -> bool {
    superblock_in(file, len).is_some_and(|superblock| superblock.is_being_changed())
}

/// What the first rank of a node has found, on opening the file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hold {
    pub mount: Mount,
    pub identity: Option<Identity>,
    loan: Option<Loan>,
}

/// A file that all ranks are opening.
pub struct Attachment<'a> {
    pub team: &'a Team,
    pub volume: Rc<dyn Volume>,
    pub path: &'a Path,
    /// The mode in which rank 0 opens the file.
    pub mode: Mode,
    /// What the user has said to take the file system for.
    pub told: Option<FileSystem>,
    /// It is opened through MPI, so other jobs may be writing their own parts of it.
    pub is_parallel: bool,
    /// MPI-IO's names stay relative, and ROMIO can open no file by the time that `MPI_Finalize` closes ours.
    pub must_open_now: bool,
}

impl Attachment<'_> {
    /// Looks at the file system, on a rank that may be the first to.
    pub fn look(&self) -> Mount {
        let found = self.volume.mount(self.path);
        let Some(told) = self.told else { return found };
        // On an NFS server's own disk, the cache is the one that all its clients go through.
        if (told, found.kind()) != (FileSystem::Nfs, FileSystem::Local) {
            self.volume.assume(found.taken_for(told));
        }
        found.taken_for(told)
    }

    /// This rank's access to the file, which is not open yet.
    pub fn disk(&self, kind: FileSystem, mode: Mode, lock: Lock) -> Disk {
        // A client's cache is safe while no other node writes. Readers turn from it when they find that one does.
        let may_meet_writers = match self.mode {
            Mode::Read => false,
            Mode::Write => self.is_parallel,
            Mode::Truncate | Mode::CreateNew => self.team.topology.nodes > 1,
        };
        let caching = Caching::bypassed_if(may_meet_writers && !kind.is_coherent());
        let opening = Opening { mode, caching, lock, bears_writers_mark };
        Disk::lazy(self.volume.clone(), self.path.to_owned(), opening).on(kind).metered(&self.team.meter)
    }

    /// For a `disk` that is open.
    pub fn hold(&self, disk: &Disk, mount: Mount) -> Result<Hold> {
        let storage = disk.storage()?;
        let loan = (!self.team.is_solo() && mount.kind() != FileSystem::Local || self.team.topology.nodes > 1)
            .then(|| self.volume.lend(storage));
        Ok(Hold { mount, identity: storage.identity(), loan: loan.flatten() })
    }

    /// # Collective
    /// Rank 0 passes its `own` disk, and all pass what it has `found`. A failure may be left in the `call`.
    pub fn join(&self, call: &mut Call<'_>, own: Option<Disk>, found: &Hold) -> Result<Disk> {
        let team = self.team;
        let node = self.team.topology;
        if self.must_open_now || node.nodes == 1 {
            return Ok(own.unwrap_or_else(|| self.follow(call, found)));
        }
        let mut opened = own.map(|disk| (disk, Some(found.clone())));
        let waves = node.nodes.div_ceil(NODES_AT_ONCE);
        let turn = match node.blocked {
            true => (u64::from(team.rank()) * u64::from(waves) / u64::from(team.size())) as Rank,
            false => team.rank() % waves,
        };
        for wave in 0..waves {
            if wave == turn && team.rank() == node.leader && opened.is_none() {
                opened = Some(self.lead(call, found));
            }
            call.check()?;
        }
        let (own, hold) = opened.unzip();
        let hold = self.share_within_nodes(hold.flatten());
        Ok(own.unwrap_or_else(|| self.follow(call, &hold)))
    }

    /// A disk that must prove to have the file of this `hold`.
    fn disk_like(&self, hold: &Hold, kind: FileSystem) -> Disk {
        let is_read = self.mode == Mode::Read;
        let likeness = if is_read && hold.mount.kind() == FileSystem::Local { Likeness::Copy } else { Likeness::Same };
        self.disk(kind, if is_read { Mode::Read } else { Mode::Write }, Lock::None).like(hold.identity, likeness)
    }

    /// On the first rank of a node other than rank 0's.
    fn lead(&self, call: &mut Call<'_>, root: &Hold) -> (Disk, Option<Hold>) {
        // Where an NFS server runs ranks too, the file is local to some and not to others.
        let may_differ = matches!(root.mount.kind(), FileSystem::Local | FileSystem::Nfs);
        let own = may_differ.then(|| self.look()).filter(|own| own.kind() != FileSystem::Unknown);
        if own.is_none() {
            self.volume.assume(root.mount);
        }
        let mount = own.unwrap_or(root.mount);
        let disk = self.disk_like(root, mount.kind());
        let hold = call.attempt(|| self.hold(&disk, mount));
        (disk, hold)
    }

    /// On a rank that is not the first to open the file on its node.
    fn follow(&self, call: &mut Call<'_>, first: &Hold) -> Disk {
        if self.told == Some(FileSystem::Nfs) {
            self.look();
        } else {
            self.volume.assume(first.mount);
        }
        let disk = self.disk_like(first, first.mount.kind());
        // The program may rename or delete the file once it is open. Nothing is gained by waiting on a local disk.
        let is_near = self.team.topology.nodes == 1 && first.mount.kind() == FileSystem::Local;
        if self.must_open_now || is_near || !self.volume.borrow(first.loan.clone()) {
            call.attempt(|| disk.storage().map(drop));
        }
        disk
    }

    /// # Collective
    /// Gives every rank what the first of its node passes.
    fn share_within_nodes(&self, own: Option<Hold>) -> Hold {
        let team = self.team;
        let node = self.team.topology;
        let told = if node.nodes == team.size() {
            None
        } else if node.blocked {
            // The first rank of this node is the nearest below that has a hold.
            let nearest = |lower: &Option<Hold>, upper: &Option<Hold>| upper.clone().or_else(|| lower.clone());
            team.scan(own.clone(), nearest, |_| None, |below, lower, _| (below.clone(), nearest(&below, lower)))
        } else {
            self.ask_leader(own.as_ref())
        };
        own.or(told).expect("the first rank of each node has opened the file")
    }

    /// # Collective
    /// For ranks that were dealt out to the nodes. The first rank of a node does not know the others until they ask.
    fn ask_leader(&self, own: Option<&Hold>) -> Option<Hold> {
        let team = self.team;
        let mut members = Vec::new();
        let mut told = None;
        let mut post = team.post();
        let inbox = &mut |from, _: &[u8]| members.push(from);
        if own.is_none() {
            post.send(team.topology.leader, None, Vec::new(), inbox);
        }
        post.finish((), |(), ()| (), inbox);

        let answer = postcard::to_stdvec(&own).expect("it is plain data");
        let mut post = team.post();
        let inbox = &mut |_, answer: &[u8]| told = postcard::from_bytes(answer).ok();
        members.into_iter().for_each(|member| post.send(member, None, answer.clone(), inbox));
        post.finish((), |(), ()| (), inbox);
        told.flatten()
    }
}
