//! Bytes that are found by lying just below a file's end address, and that prove themselves.
//!
//! They are a body, its length in 4 bytes, its XXH3 hash in 8, and a signature. The hash is seeded with the end address,
//! so those of a file that is stored inside another do not count.

use h5keel_format::Addr;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::Result;

/// Most are shorter, and then take one read.
const FIRST_READ: u64 = 4096;

/// No longer body is read.
const MOST_BYTES: u64 = 32 << 20;

/// One kind of them, by its signature. Another layout of the body would take another last byte.
pub struct Trailer(pub &'static [u8; 8]);

impl Trailer {
    /// What it adds to a body.
    pub const LEN: u64 = 20;

    /// The last bytes of a file that has this `end` address. The `body` is in postcard's encoding.
    pub fn seal(&self, body: &[u8], end: Addr) -> Vec<u8> {
        let hash = xxh3_64_with_seed(body, end);
        [body, &(body.len() as u32).to_le_bytes()[..], &hash.to_le_bytes(), self.0].concat()
    }

    /// The body and all the bytes, if a file with this `end` address has them. `read` fills a buffer from an address.
    pub fn read<T: DeserializeOwned>(
        &self,
        end: Addr,
        read: impl Fn(Addr, &mut [u8]) -> Result<()>,
    ) -> Result<Option<(T, Vec<u8>)>> {
        let last = |len: u64| {
            let mut bytes = vec![0; len as usize];
            read(end - len, &mut bytes).map(|()| bytes)
        };
        let mut bytes = last(FIRST_READ.min(end))?;
        let trailer = bytes.strip_suffix(self.0).and_then(|rest| {
            let (rest, hash) = rest.split_last_chunk()?;
            Some((u64::from(u32::from_le_bytes(*rest.last_chunk()?)) + Self::LEN, u64::from_le_bytes(*hash)))
        });
        let Some((len, hash)) = trailer.filter(|(len, _)| *len <= end.min(MOST_BYTES)) else { return Ok(None) };
        if len > FIRST_READ {
            bytes = last(len)?;
        }
        let bytes = bytes.split_off(bytes.len() - len as usize);
        let body = &bytes[..bytes.len() - Self::LEN as usize];
        let body = (xxh3_64_with_seed(body, end) == hash).then(|| postcard::from_bytes(body).ok()).flatten();
        Ok(body.map(|body| (body, bytes)))
    }
}
