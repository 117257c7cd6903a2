//! Writes in place that cross the edge of a page, where a kill or a power loss can tear them.
//!
//! Only a header that stock has placed needs such a write. While it is being made, a *note* just below the end address
//! has the old bytes and the new, so that whoever finds half of each can put that right.

use h5keel_format::Addr;
use h5keel_format::superblock::Superblock;
use serde::{Deserialize, Serialize};

use super::steps::Step;
use crate::disk::Disk;
use crate::error::Result;
use crate::space::{Rules, Trailer};

/// Its body is a list of [`Crossing`]s.
const NOTE: Trailer = Trailer(b"h5keelT1");

/// The most bytes that postcard takes for a number.
const NUMBER_LEN: u64 = 10;

/// A search reads this many bytes at a time.
const SEARCHED: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Crossing {
    addr: Addr,
    /// How many of the bytes lie before the edge.
    edge: usize,
    old: Vec<u8>,
    new: Vec<u8>,
}

impl Crossing {
    /// What either half of the write leaves without the other. `None` unless both halves change something.
    fn mixtures(&self) -> Option<[Vec<u8>; 2]> {
        let (old, new) = (self.old.split_at_checked(self.edge)?, self.new.split_at_checked(self.edge)?);
        let can_tear = old.0 != new.0 && old.1 != new.1 && old.1.len() == new.1.len();
        can_tear.then(|| [[new.0, old.1].concat(), [old.0, new.1].concat()])
    }
}

/// The writes of a `step` that cross an edge, each with the count of its bytes before that.
fn crossings(rules: Rules, step: &Step) -> impl Iterator<Item = (Addr, usize, &[u8])> {
    let writes = step.iter().map(move |(addr, bytes)| (*addr, rules.left_in_page(*addr) as usize, &bytes[..]));
    writes.filter(|(_, edge, bytes)| *edge < bytes.len())
}

/// The most bytes that [`note`] can give for this `step`.
pub(super) fn room_for_note(rules: Rules, step: &Step) -> u64 {
    let entries: u64 = crossings(rules, step).map(|(.., bytes)| 4 * NUMBER_LEN + 2 * bytes.len() as u64).sum();
    if entries == 0 { 0 } else { NUMBER_LEN + entries + Trailer::LEN }
}

/// The bytes that must lie below the `end` address while the `step` is written, if it can be torn.
pub(super) fn note(disk: &Disk, rules: Rules, step: &Step, end: Addr) -> Result<Option<Vec<u8>>> {
    let mut listed = Vec::new();
    for (addr, edge, new) in crossings(rules, step) {
        let mut old = vec![0; new.len()];
        disk.read(addr, &mut old)?;
        listed.extend(Some(Crossing { addr, edge, old, new: new.into() }).filter(|it| it.mixtures().is_some()));
    }
    Ok((!listed.is_empty()).then(|| NOTE.seal(&postcard::to_stdvec(&listed).expect("it is plain data"), end)))
}

/// A write of which only one half has reached the file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tear {
    pub addr: Addr,
    found: Vec<u8>,
    whole: Vec<u8>,
}

impl Tear {
    /// Those of the file that has this `superblock`. Nothing is read of a file that was closed.
    pub fn find_all(disk: &Disk, superblock: &Superblock) -> Result<Vec<Self>> {
        // The disk may not have been told of the user block yet.
        let (origin, end) = (superblock.base - disk.base, superblock.end);
        if !superblock.is_being_changed() || disk.end_for(origin.saturating_add(end))?.saturating_sub(origin) < end {
            return Ok(Vec::new());
        }
        Self::noted_below(end, |addr, bytes| disk.read(origin + addr, bytes))
    }

    /// Once stock has added to a file, its note is no longer last. This reads all of the file to find it.
    pub fn search(disk: &Disk, end: Addr) -> Result<Vec<Self>> {
        let signature = NOTE.0;
        let mut tears = Vec::new();
        for start in (0..end).step_by(SEARCHED as usize) {
            let mut bytes = vec![0; (end - start).min(SEARCHED + signature.len() as u64 - 1) as usize];
            disk.read(start, &mut bytes)?;
            for (at, _) in bytes.windows(signature.len()).enumerate().filter(|(_, window)| window == signature) {
                let former_end = start + (at + signature.len()) as u64;
                tears.extend(Self::noted_below(former_end, |addr, bytes| disk.read(addr, bytes))?);
            }
        }
        Ok(tears)
    }

    fn noted_below(end: Addr, read: impl Fn(Addr, &mut [u8]) -> Result<()>) -> Result<Vec<Self>> {
        let (listed, _): (Vec<Crossing>, _) = NOTE.read(end, &read)?.unwrap_or_default();
        let mut tears = Vec::new();
        for crossing in listed.into_iter().filter(|it| it.addr.saturating_add(it.new.len() as u64) <= end) {
            let mut found = vec![0; crossing.new.len()];
            read(crossing.addr, &mut found)?;
            if crossing.mixtures().is_some_and(|mixtures| mixtures.contains(&found)) {
                tears.push(Self { addr: crossing.addr, found, whole: crossing.new });
            }
        }
        Ok(tears)
    }

    /// Finishes the writes, durably.
    pub fn mend_all(disk: &Disk, tears: &[Self]) -> Result<()> {
        tears.iter().try_for_each(|tear| disk.write(tear.addr, &tear.whole))?;
        if tears.is_empty() { Ok(()) } else { disk.sync() }
    }

    /// Corrects `bytes`, which were read at `addr`, if they are still torn. Another program may have gone on since.
    pub fn overlay(&self, addr: Addr, bytes: &mut [u8]) {
        let rest = self.addr.checked_sub(addr).and_then(|start| bytes.get_mut(start as usize..));
        if let Some(rest) = rest.filter(|rest| rest.starts_with(&self.found)) {
            rest[..self.whole.len()].copy_from_slice(&self.whole);
        }
    }
}
