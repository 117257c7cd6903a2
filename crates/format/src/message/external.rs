//! The external data files message (specification, IV.A.2.h), whose names lie in a local heap.

use crate::codec::short_len;
use crate::local_heap::LocalHeap;
use crate::{Allowance, Decoder, Encoder, FormatError, Sink, Source, UNDEFINED};

const WHAT: &str = "external data files message";

/// One stretch of a contiguous dataset that is kept outside the file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ExternalFile {
    pub name: Vec<u8>,
    pub offset: u64,
    /// [`UNLIMITED`](crate::UNLIMITED) for the rest of the file.
    pub len: u64,
}

impl ExternalFile {
    pub fn read_list(source: &(impl Source + ?Sized), body: &[u8]) -> Result<Vec<Self>, FormatError> {
        let widths = source.widths();
        let mut d = Decoder::new(WHAT, body, widths);
        d.version(1..=1)?;
        d.skip(3)?;
        let (slots, count) = (d.u16()?, d.u16()?);
        if count > slots {
            return Err(d.invalid("number of used slots", count));
        }
        let heap = LocalHeap::read(source, d.addr()?)?;
        let mut allowance = Allowance::new(WHAT, UNDEFINED, source.end());
        (0..count)
            .map(|_| {
                let name = heap.string(d.length()?)?.to_vec();
                allowance.spend(name.len())?;
                Ok(Self { name, offset: d.length()?, len: d.uint_or_max(widths.length)? })
            })
            .collect()
    }

    /// Writes the names to `sink`, and the message to `e`.
    pub fn write_list(files: &[Self], sink: &mut (impl Sink + ?Sized), e: &mut Encoder<'_>) -> Result<(), FormatError> {
        let count = short_len("the number of external files", files.len())?;
        let (heap, names) = LocalHeap::write(sink, e.widths(), files.iter().map(|file| &file.name[..]))?;
        e.u8(1).zeros(3).u16(count).u16(count).addr(heap);
        for (file, name) in files.iter().zip(names) {
            e.length(name).length(file.offset);
            e.uint_or_max(file.len, e.widths().length);
        }
        Ok(())
    }
}
