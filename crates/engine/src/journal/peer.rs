//! What one rank has read of another's journal.

use std::collections::BTreeMap;

use h5keel_format::Addr;
use h5keel_protocol::Rank;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::cells::{Cell, Cells};
use super::log::{Slot, fetch_stored};
use crate::disk::Disk;
use crate::error::{Error, Result};

/// One write, as its rank's log describes it to peers.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub previous: Option<Slot>,
    pub dataset: Addr,
    pub time: u64,
    pub parcels: Vec<(Cell, Slot)>,
    /// The variable-length data since the previous record.
    pub blobs: Vec<Slot>,
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(self).expect("writing to memory cannot fail");
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (body, _) =
            bytes.split_last_chunk().filter(|(body, checksum)| xxh3_64(body).to_le_bytes() == **checksum)?;
        postcard::from_bytes(body).ok()
    }
}

pub(super) struct Peer {
    pub disk: Disk,
    /// The latest record that has been read.
    known: Option<Slot>,
    pub datasets: BTreeMap<Addr, Cells>,
    pub blobs: Vec<Slot>,
}

impl Peer {
    pub fn new(disk: Disk) -> Self {
        Self { disk, known: None, datasets: BTreeMap::new(), blobs: Vec::new() }
    }

    /// Reads back from the `latest` record to the last that is known.
    pub fn catch_up(&mut self, rank: Rank, latest: Slot) -> Result<()> {
        let mut records = Vec::new();
        let mut next = Some(latest);
        while let Some(slot) = next.filter(|_| next != self.known) {
            let mut bytes = Vec::new();
            fetch_stored(&self.disk, slot, &mut bytes)?;
            let record = Record::decode(&bytes).ok_or(Error::Journal { rank })?;
            next = record.previous;
            records.push(record);
        }
        for Record { dataset, time, parcels, blobs, .. } in records.into_iter().rev() {
            self.datasets.entry(dataset).or_default().add(time, parcels);
            self.blobs.extend(blobs);
        }
        self.known = Some(latest);
        Ok(())
    }
}
