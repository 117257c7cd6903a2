//! The record of free space, which is the last bytes of a closed file. It is always safe to lose.
//!
//! Nothing leads to the record or to the space that it lists, so other software takes both for space in use. Whatever
//! stock does to the file, that space stays free. Once stock adds to the file, the record is no longer last, and is lost.

use std::cmp::Reverse;

use h5keel_format::Addr;
use serde::{Deserialize, Serialize};

use super::free::FreeList;
use super::pool::Pool;
use super::retired::Retired;
use super::starts::{Starts, Stretch};
use super::trailer::Trailer;
use crate::error::Result;

/// It follows a [`Body`], which the limits below keep far shorter than the longest that is read.
const TRAILER: Trailer = Trailer(b"h5keelF1");

/// Of each list, this many entries are always kept, and at most [`MOST_ENTRIES`].
const FEW_ENTRIES: usize = 64;
const MOST_ENTRIES: usize = 1 << 16;

/// A list of forbidden starts or of small pieces has at most one entry for this many bytes of the file.
const BYTES_PER_ENTRY: u64 = 256;

/// Smaller pieces are mostly kept only among the [`FEW_ENTRIES`].
const WORTHWHILE: u64 = 256;

/// Each range of addresses is its distance from the end of the one before, and its length.
#[derive(Serialize, Deserialize)]
struct Body {
    /// Where the last block in use ends. Padding may lie between it and the record.
    end: Addr,
    commit: u64,
    /// [`Pool::free`] and [`Pool::for_chunks`].
    free: [Vec<(u64, u64)>; 2],
    /// Those of each family, and then the end addresses. Each also has its age in commits.
    starts: [Vec<(u64, u64, u64)>; 4],
    earlier: Vec<Retired>,
    links: Vec<Retired>,
    dead_objects: Vec<(Addr, Vec<u16>)>,
}

/// A record that a file has.
pub struct Found {
    pub pool: Pool,
    /// Where the last block in use ends.
    pub end: Addr,
    pub bytes: Vec<u8>,
}

/// A record that waits for its place.
pub struct Record(Vec<u8>);

impl Record {
    /// For a file whose last block ends at `end`. It leaves out what is not worth its bytes.
    pub fn of(pool: &mut Pool, end: Addr) -> Self {
        let most = ((end / BYTES_PER_ENTRY) as usize).clamp(FEW_ENTRIES, MOST_ENTRIES);
        pool.coarsen(FEW_ENTRIES, most);
        // The nodes on either side of a piece that is lost could never join, and one alone is of no use to another.
        let few = if pool.churning_len().is_some() { most } else { FEW_ENTRIES };
        let pieces = |list: &FreeList| {
            let wanted = list.largest().enumerate().take_while(|(n, (_, len))| *n < few || *len >= WORTHWHILE);
            let mut pieces: Vec<_> = wanted.take(MOST_ENTRIES).map(|(_, piece)| piece).collect();
            pieces.sort_unstable();
            let apart = |end: &mut Addr, (addr, len)| Some((addr - std::mem::replace(end, addr + len), len));
            pieces.into_iter().scan(0, apart).collect()
        };
        let stretches = |starts: &Starts| {
            let apart = |before: &mut Addr, Stretch { start, end, commit }| {
                Some((start - std::mem::replace(before, end), end - start, pool.commit - commit))
            };
            starts.stretches().scan(0, apart).collect()
        };
        let mut earlier = pool.earlier.clone();
        if earlier.len() > MOST_ENTRIES {
            earlier.sort_by_key(|blocks| Reverse(blocks.bytes()));
            earlier.truncate(MOST_ENTRIES);
        }
        let dead_objects = pool.dead_objects.iter().rev().take(FEW_ENTRIES);
        let [anchors, metadata, chunks] = pool.starts.each_ref().map(stretches);
        let body = Body {
            end,
            commit: pool.commit,
            free: [&pool.free, &pool.for_chunks].map(pieces),
            starts: [anchors, metadata, chunks, stretches(&pool.ends)],
            earlier,
            links: pool.links.iter().copied().collect(),
            dead_objects: dead_objects.map(|(addr, dead)| (*addr, dead.iter().copied().collect())).collect(),
        };
        Self(postcard::to_stdvec(&body).expect("it is plain data"))
    }

    pub(super) fn len(&self) -> u64 {
        self.0.len() as u64 + Trailer::LEN
    }

    /// The last bytes of a file that has this `end` address.
    pub fn sealed(self, end: Addr) -> Vec<u8> {
        TRAILER.seal(&self.0, end)
    }

    /// The record of a file with this `end` address, if it has one.
    pub fn read(end: Addr, read: impl Fn(Addr, &mut [u8]) -> Result<()>) -> Result<Option<Found>> {
        let found = TRAILER.read::<Body>(end, read)?.filter(|(body, bytes)| body.end <= end - bytes.len() as u64);
        Ok(found.and_then(|(body, bytes)| Some(Found { end: body.end, pool: body.into_pool()?, bytes })))
    }
}

/// The start of a range that lies `apart` from the one that ended at `end`, which then becomes its own end.
fn next_range(end: &mut Addr, apart: u64, len: u64) -> Option<Addr> {
    let start = end.checked_add(apart).filter(|_| len > 0 && (apart > 0 || *end == 0))?;
    *end = start.checked_add(len).filter(|end| *end <= i64::MAX as u64)?;
    Some(start)
}

impl Body {
    /// `None` unless it is well formed, and all its space lies below its end.
    fn into_pool(self) -> Option<Pool> {
        let limit = self.end;
        let commit = self.commit.min(i64::MAX as u64);
        let [free, for_chunks] = self.free.map(|pieces| {
            let mut end = 0;
            let pieces = pieces.into_iter().map(|(apart, len)| Some((next_range(&mut end, apart, len)?, len)));
            pieces.collect::<Option<FreeList>>().filter(|_| end <= limit)
        });
        let [anchors, metadata, chunks, ends] = self.starts.map(|stretches| {
            let mut end = 0;
            let stretch = |(apart, len, age)| {
                let start = next_range(&mut end, apart, len)?;
                Some(Stretch { start, end, commit: commit.checked_sub(age)? })
            };
            stretches.into_iter().map(stretch).collect::<Option<Starts>>()
        });
        let waiting = || self.earlier.iter().chain(&self.links);
        let bytes = waiting().try_fold(0_u64, |bytes, blocks| bytes.checked_add(blocks.bytes()))?;
        if bytes > limit || waiting().any(|blocks| blocks.len == 0 || blocks.end() > limit) {
            return None;
        }
        let mut pool = Pool::default();
        (pool.free, pool.for_chunks) = (free?, for_chunks?);
        (pool.starts, pool.ends) = ([anchors?, metadata?, chunks?], ends?);
        (pool.earlier, pool.links) = (self.earlier, self.links.into());
        pool.dead_objects =
            self.dead_objects.into_iter().map(|(addr, dead)| (addr, dead.into_iter().collect())).collect();
        (pool.commit, pool.freed) = (commit, pool.free.bytes());
        Some(pool)
    }
}
