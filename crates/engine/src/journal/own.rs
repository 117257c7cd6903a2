//! One rank's journal, with what it has learnt of its peers'.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind::{InvalidInput, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull, Unsupported};
use std::ops::{Range, RangeInclusive};

use h5keel_format::Addr;
use h5keel_format::selection::{Coords, Grid, Region};
use h5keel_io::Turn;
use h5keel_protocol::Rank;
use serde::{Deserialize, Serialize};

use super::board::{self, Notice};
use super::cells::{Cell, Cells};
use super::log::{self, Log, Slot};
use super::peer::{Peer, Record};
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::transfer::plan::Summary;
use crate::transfer::{Supply, parcel};

/// How many peers' logs stay open.
const OPEN_LOGS: usize = 32;

/// What all ranks must know of the writes to one dataset, to replay them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outline {
    pub summary: Summary,
    /// Some are chunks that the program has filtered itself.
    pub has_stored_chunks: bool,
    /// Some may change part of a chunk whose checksum is wrong.
    pub skips_checksums: bool,
}

impl Outline {
    pub fn merge(self, other: Self) -> Self {
        Self {
            summary: self.summary.merge(other.summary),
            has_stored_chunks: self.has_stored_chunks | other.has_stored_chunks,
            skips_checksums: self.skips_checksums | other.skips_checksums,
        }
    }
}

/// This rank's writes to one dataset.
#[derive(Default)]
pub struct Pending {
    cells: Cells,
    pub outline: Outline,
}

impl Pending {
    pub fn slots(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.cells.0.values_mut().flatten().map(|(_, slot)| slot)
    }
}

/// Whose journal holds a parcel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    Own,
    Peer(Rank),
}

/// Who must be able to see a write before the next replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// The file is serial, or the call that writes is collective and ends with a replay.
    Own,
    Peers,
}

/// A write that is being made. Its parcels join the dataset's only once all are there.
pub struct Draft {
    ticket: u64,
    /// The ticket, made unique. Of writes that no barrier has ordered, the lowest rank's wins.
    pub time: u64,
    audience: Audience,
    parcels: Vec<(Cell, Slot)>,
}

pub struct Journal {
    pub log: Log,
    pub datasets: BTreeMap<Addr, Pending>,
    /// The variable-length data that parcels lead to.
    pub blobs: Vec<Slot>,
    /// Who must see independent writes.
    pub audience: Audience,
    rank: Rank,
    pub(super) ranks: Rank,
    /// How many replays there have been.
    pub(super) epoch: u64,
    ticket: u64,
    pub(super) board: Disk,
    /// The datasets whose beacons this rank has lit, or found lit.
    pub(super) lit: RefCell<BTreeSet<Addr>>,
    /// What this rank has last pinned there, and how many blobs its records name.
    notice: Option<Notice>,
    recorded_blobs: usize,
    peers: BTreeMap<Rank, Peer>,
}

fn log_of(file: &Disk, rank: Rank) -> Disk {
    file.beside(&format!(".journal-{:08x}.{rank}", file.job))
}

/// Whether the board does not exist and cannot be made, so that no peer has used it either.
pub(super) fn is_absent(error: &Error) -> bool {
    matches!(error, Error::Open { cause, .. }
        if matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem | StorageFull | QuotaExceeded))
}

/// The range that a selection covers along the first dimension.
fn rows_of(summary: &Summary) -> RangeInclusive<u64> {
    let first = |corner: &Coords| corner.first().copied().unwrap_or(0);
    summary.bounds.as_ref().map_or(0..=0, |(low, high)| first(low)..=first(high))
}

impl Journal {
    pub fn new(file: &Disk, rank: Rank, ranks: Rank) -> Self {
        Self {
            log: Log::new(log_of(file, rank)),
            datasets: BTreeMap::new(),
            blobs: Vec::new(),
            audience: if ranks > 1 { Audience::Peers } else { Audience::Own },
            rank,
            ranks,
            epoch: 0,
            ticket: 0,
            board: file.beside(&format!(".journal-{:08x}", file.job)),
            lit: RefCell::default(),
            notice: None,
            recorded_blobs: 0,
            peers: BTreeMap::new(),
        }
    }

    /// Begins a write, which will count as later than all that have returned on any rank.
    pub fn begin(&self, audience: Audience) -> Result<Draft> {
        let mut latest = self.ticket;
        if audience == Audience::Peers {
            board::read(&self.board, self.ranks, self.epoch, |_, notice| latest = latest.max(notice.ticket))?;
        }
        let time = (latest + 1) * u64::from(self.ranks) + u64::from(self.ranks - 1 - self.rank);
        Ok(Draft { ticket: latest + 1, time, audience, parcels: Vec::new() })
    }

    /// Ends a write.
    pub fn add(&mut self, dataset: Addr, mut draft: Draft, outline: Outline) -> Result<()> {
        self.ticket = draft.ticket;
        if draft.audience == Audience::Peers {
            draft.parcels = self.publish(dataset, draft.time, draft.parcels, rows_of(&outline.summary))?;
        }
        let pending = self.datasets.entry(dataset).or_default();
        pending.outline = std::mem::take(&mut pending.outline).merge(outline);
        (pending.outline.summary.ranks, pending.outline.summary.fingerprint) = (1, None);
        pending.cells.add(draft.time, draft.parcels);
        Ok(())
    }

    fn publish(
        &mut self,
        dataset: Addr,
        time: u64,
        parcels: Vec<(Cell, Slot)>,
        rows: RangeInclusive<u64>,
    ) -> Result<Vec<(Cell, Slot)>> {
        let last = self.notice.as_ref();
        let blobs = self.blobs[self.recorded_blobs..].to_vec();
        let record = Record { previous: last.map(|last| last.record), dataset, time, parcels, blobs };
        let hull = |last: &Notice| *last.rows.start().min(rows.start())..=*last.rows.end().max(rows.end());
        let notice = Notice {
            epoch: self.epoch,
            ticket: self.ticket,
            record: self.log.append(&record.encode())?,
            datasets: last.map_or(0, |last| last.datasets) | board::bit_of(dataset),
            rows: last.map_or(rows.clone(), hull),
        };
        self.log.store()?;
        notice.pin(&self.board, self.rank)?;
        (self.notice, self.recorded_blobs) = (Some(notice), self.blobs.len());
        Ok(record.parcels)
    }

    /// Learns of the peers' writes that may meet a selection of `dataset`. `file` is the one that this journal is for.
    pub fn catch_up(&mut self, file: &Disk, dataset: Addr, summary: &Summary) -> Result<()> {
        let rows = rows_of(summary);
        let mut news = Vec::new();
        let listed = board::read(&self.board, self.ranks, self.epoch, |rank, notice| {
            let meets = notice.rows.start() <= rows.end() && rows.start() <= notice.rows.end();
            if rank != self.rank && notice.datasets & board::bit_of(dataset) != 0 && meets {
                news.push((rank, notice.record));
            }
        });
        match listed {
            Err(error) if is_absent(&error) => {}
            outcome => outcome?,
        }
        for (rank, latest) in news {
            let is_crowded = self.peers.len() > OPEN_LOGS;
            let peer = self.peers.entry(rank).or_insert_with(|| Peer::new(log_of(file, rank)));
            peer.catch_up(rank, latest)?;
            if is_crowded {
                peer.disk.close()?;
            }
        }
        Ok(())
    }

    /// The numbers of the chunks of `region` that this rank, or a peer that it has learnt of, has written.
    pub fn written(&self, dataset: Addr, region: &Region) -> BTreeSet<u64> {
        let cells = self.cells_of(dataset).flat_map(|(_, cells)| cells.0.keys());
        cells.filter_map(|(coords, _)| region.number(coords)).collect()
    }

    /// Whether this rank, or a peer that it has learnt of, has written to the `dataset`.
    pub fn has_dataset(&self, dataset: Addr) -> bool {
        self.cells_of(dataset).next().is_some()
    }

    pub(super) fn cells_of(&self, dataset: Addr) -> impl Iterator<Item = (Writer, &Cells)> {
        let own = self.datasets.get(&dataset).map(|pending| (Writer::Own, &pending.cells));
        let peers =
            self.peers.iter().filter_map(move |(rank, peer)| Some((Writer::Peer(*rank), peer.datasets.get(&dataset)?)));
        own.into_iter().chain(peers)
    }

    /// Appends one blob of `writer`'s to `out`. `None` if there is no such blob.
    pub fn fetch_blob(&self, writer: Writer, index: usize, out: &mut Vec<u8>) -> Option<Result<()>> {
        let blobs = if let Writer::Peer(rank) = writer { &self.peers[&rank].blobs } else { &self.blobs };
        Some(self.fetch(writer, *blobs.get(index)?, out))
    }

    pub(super) fn fetch(&self, writer: Writer, slot: Slot, out: &mut Vec<u8>) -> Result<()> {
        let Writer::Peer(rank) = writer else { return self.log.fetch(slot, out) };
        let disk = &self.peers[&rank].disk;
        if disk.is_open() || self.peers.len() <= OPEN_LOGS {
            log::fetch_stored(disk, slot, out)
        } else {
            log::fetch_stored(&disk.another(), slot, out)
        }
    }

    /// In a replay each rank supplies only its own writes.
    pub fn forget_peers(&mut self) {
        self.peers.clear();
    }

    /// All ranks call this alike, once their writes are in the file.
    pub fn clear(&mut self) {
        self.log.clear();
        (self.datasets, self.blobs, self.notice, self.lit) = Default::default();
        (self.epoch, self.ticket, self.recorded_blobs) = (self.epoch + 1, 0, 0);
    }

    /// Locks the board, by which ranks take turns when the program has asked for atomic transfers.
    pub fn take_turn(&self, turn: Turn) -> Result<()> {
        self.board.take_turn(0..1, turn)
    }

    /// Takes a turn at some raw data, by a lock on its `addresses` of the board. Returns false if no rank can.
    pub fn take_turn_at(&self, addresses: Range<Addr>, turn: Turn) -> Result<bool> {
        match self.board.take_turn(addresses, turn) {
            Err(error) if is_absent(&error) => Ok(false),
            // The volume has no locks, or the kernel is too old for these.
            Err(Error::Io { cause, .. }) if matches!(cause.kind(), Unsupported | InvalidInput) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    pub fn is_turn_taken(&self) -> Result<bool> {
        self.board.is_turn_taken()
    }

    pub fn uses_board(&self) -> bool {
        self.board.is_open()
    }

    /// Removes this rank's files. `has_board` says that some rank has made the board.
    pub fn close(&mut self, has_board: bool) {
        self.forget_peers();
        self.clear();
        if self.log.disk.is_open() {
            self.log.disk.remove();
        }
        if has_board && self.rank == 0 {
            self.board.remove();
        } else {
            // What it held is no longer needed.
            let _ = self.board.close();
        }
    }
}

impl Draft {
    /// Takes what `supply` has for the `wanted` chunks, cut into cells of `unit` positions. `keep` stores a parcel.
    pub fn take(
        &mut self,
        supply: &mut dyn Supply,
        grid: &Grid,
        unit: u64,
        wanted: impl Fn(u64) -> bool,
        mut keep: impl FnMut(&[u8]) -> Result<Slot>,
    ) -> Result<()> {
        let mut parcel = Vec::new();
        let mut from = 0;
        let chunk = grid.chunk_elements();
        while let Some(start) = supply.next(from).map(|position| position / unit * unit) {
            from = start.saturating_add(unit);
            if !wanted(start / chunk) {
                continue;
            }
            supply.pack(start..from, &mut parcel, &mut |parcel| {
                let origin = parcel::origin(parcel);
                parcel::set_origin(parcel, origin - start);
                parcel::set_time(parcel, self.time);
                self.parcels.push(((grid.region.coords(start / chunk), start % chunk), keep(parcel)?));
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Takes some `elements` of one cell.
    pub fn take_run(&mut self, log: &mut Log, cell: Cell, elements: Range<u64>, bytes: &[u8]) -> Result<()> {
        let fill = |room: &mut [u8]| {
            room.copy_from_slice(bytes);
            Ok(())
        };
        let count = elements.end - elements.start;
        let parcel = parcel::of_elements((elements.start, self.time), count, bytes.len() as u64, fill)?;
        self.parcels.push((cell, log.append(&parcel)?));
        Ok(())
    }

    /// Takes a whole chunk as it is to be stored.
    pub fn take_stored(&mut self, log: &mut Log, coords: Coords, mask: u32, bytes: &[u8]) -> Result<()> {
        self.parcels.push(((coords, 0), log.append(&parcel::of_stored_chunk(0, self.time, mask, bytes))?));
        Ok(())
    }
}
