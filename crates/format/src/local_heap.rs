//! Local heaps (specification, III.D): the names of an old-style group or of external files.

use std::rc::Rc;

use super::{Addr, Decoder, Encoder, FormatError, Sink, Source, Widths};

const WHAT: &str = "local heap";
const SIGNATURE: &[u8; 4] = b"HEAP";

/// Stock ends the free list with this offset, not with the undefined address of the specification.
const NO_FREE_BLOCK: u64 = 1;

#[derive(Clone, Debug)]
pub struct LocalHeap {
    addr: Addr,
    data: Rc<[u8]>,
}

fn header_len(widths: Widths) -> u64 {
    8 + 2 * u64::from(widths.length) + u64::from(widths.offset)
}

impl LocalHeap {
    pub fn read(source: &(impl Source + ?Sized), addr: Addr) -> Result<Self, FormatError> {
        let widths = source.widths();
        let bytes = source.block(WHAT, addr, header_len(widths))?;
        let mut d = Decoder::new(WHAT, &bytes, widths).at(addr);
        d.signature(SIGNATURE)?;
        d.version(0..=0)?;
        d.skip(3)?;
        let len = d.length()?;
        d.skip(widths.length)?;
        Ok(Self { addr, data: source.block("local heap data segment", d.addr()?, len)? })
    }

    pub fn string(&self, offset: u64) -> Result<&[u8], FormatError> {
        let mut d = Decoder::new(WHAT, &self.data, Widths::DEFAULT).at(self.addr);
        d.skip(offset)?;
        d.c_string()
    }

    /// Writes a full heap, and returns its address and each string's offset.
    pub fn write<'a>(
        sink: &mut (impl Sink + ?Sized),
        widths: Widths,
        strings: impl Iterator<Item = &'a [u8]>,
    ) -> Result<(Addr, Vec<u64>), FormatError> {
        // Stock expects the empty string at offset 0.
        let mut data = vec![0; 8];
        let offsets = strings.map(|string| {
            let offset = data.len() as u64;
            data.extend_from_slice(string);
            data.resize((data.len() + 1).next_multiple_of(8), 0);
            offset
        });
        let offsets = offsets.collect();
        // Stock takes data that directly follows this padded length as one block with the header.
        let start = header_len(widths).next_multiple_of(8);
        let len = data.len() as u64;
        widths.check_length("the size of a heap of names, with the file's size of lengths,", len)?;
        let addr = sink.allocate(start + len);
        let bytes = Encoder::collect(widths, |e| {
            e.bytes(SIGNATURE).zeros(4).length(len).length(NO_FREE_BLOCK).addr(addr + start);
            e.pad_to(start as usize).bytes(&data);
        });
        sink.write(addr, &bytes);
        Ok((addr, offsets))
    }
}
