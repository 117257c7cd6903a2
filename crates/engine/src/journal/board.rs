//! A file in which each rank has one *notice*, about its latest journaled write.
//!
//! A rank reads all notices before it writes, and takes a ticket above theirs. If a barrier lies between two writes,
//! the second has read the first's notice, and so has the higher ticket. No rank ever waits for another, and no clock
//! or lock is involved: it takes only what any independent write does, that a read sees a write which has returned.

use std::ops::RangeInclusive;

use h5keel_format::Addr;
use h5keel_protocol::Rank;
use xxhash_rust::xxh3::xxh3_64;

use super::log::Slot;
use crate::disk::Disk;
use crate::error::{Error, Result};

/// Eight words, of which the last is a checksum.
const NOTICE_LEN: usize = 64;

/// How many beacons follow the notices.
const BEACONS: u64 = 4096;

const NOTICES_PER_READ: u32 = 1024;

/// A read that races a write can get a mixture of both, though hardly so many times running.
const TRIES: usize = 100;

#[derive(Clone)]
pub(super) struct Notice {
    /// How many replays came before it. A replay does not wipe the board.
    pub epoch: u64,
    pub ticket: u64,
    /// The latest record in the rank's log.
    pub record: Slot,
    /// A bit for each dataset that the rank has written in this epoch, and what it has written along their first
    /// dimensions. A reader that wants none of that need not open the log.
    pub datasets: u64,
    pub rows: RangeInclusive<u64>,
}

pub(super) fn bit_of(dataset: Addr) -> u64 {
    1 << (xxh3_64(&dataset.to_le_bytes()) % 64)
}

/// The offset of the word that is the beacon of a saved `dataset`.
pub(super) fn beacon_of(dataset: Addr, ranks: Rank) -> u64 {
    u64::from(ranks) * NOTICE_LEN as u64 + 8 * (xxh3_64(&dataset.to_le_bytes()) % BEACONS)
}

impl Notice {
    pub fn pin(&self, board: &Disk, rank: Rank) -> Result<()> {
        let Slot { offset, len } = self.record;
        let words = [self.epoch, self.ticket, offset, len, self.datasets, *self.rows.start(), *self.rows.end()];
        let mut bytes = words.map(u64::to_le_bytes).as_flattened().to_vec();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        board.write(u64::from(rank) * NOTICE_LEN as u64, &bytes)
    }

    fn decode(bytes: &[u8; NOTICE_LEN]) -> Option<Self> {
        let [epoch, ticket, offset, len, datasets, first, last, checksum] =
            std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]));
        let notice = Self { epoch, ticket, record: Slot { offset, len }, datasets, rows: first..=last };
        (checksum == xxh3_64(&bytes[..NOTICE_LEN - 8])).then_some(notice)
    }
}

/// Shows `each` the notices of this `epoch`.
pub(super) fn read(board: &Disk, ranks: Rank, epoch: u64, mut each: impl FnMut(Rank, Notice)) -> Result<()> {
    let mut notices = vec![[0; NOTICE_LEN]; ranks.min(NOTICES_PER_READ) as usize];
    for first in (0..ranks).step_by(NOTICES_PER_READ as usize) {
        board.read(u64::from(first) * NOTICE_LEN as u64, notices.as_flattened_mut())?;
        for (rank, bytes) in (first..ranks).zip(&mut notices) {
            if let Some(notice) = settled(board, rank, bytes)?.filter(|notice| notice.epoch == epoch) {
                each(rank, notice);
            }
        }
    }
    Ok(())
}

/// Reads a notice again for as long as it is half written.
fn settled(board: &Disk, rank: Rank, bytes: &mut [u8; NOTICE_LEN]) -> Result<Option<Notice>> {
    for _ in 0..TRIES {
        if *bytes == [0; NOTICE_LEN] {
            return Ok(None);
        }
        if let Some(notice) = Notice::decode(bytes) {
            return Ok(Some(notice));
        }
        std::thread::yield_now();
        board.read(u64::from(rank) * NOTICE_LEN as u64, bytes)?;
    }
    Err(Error::Journal { rank })
}
