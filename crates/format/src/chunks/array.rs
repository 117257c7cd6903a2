//! What the indexes have in common that number their chunks within the dataset's greatest extent.

use std::ops::Range;
use std::rc::Rc;

use super::index::{ChunkIndex, Entry, EntryCodec, WHAT};
use super::wanted::Wanted;
use crate::error::Result;
use crate::{Addr, Coords, Decoder, FormatError, Region, Source, UNLIMITED, checksum};

const PAGE: &str = "array data block page";

/// Finds a region's chunks among the slots of an array.
pub(super) struct Slots {
    region: Region,
    /// The slots between neighbours along each dimension.
    strides: Coords,
    /// How many of the region's chunks lie in adjacent slots at a time.
    run: u64,
    scratch: Coords,
}

/// Chunks that are adjacent both in the region and in the array.
struct Run {
    number: u64,
    slots: Range<u64>,
}

impl Slots {
    /// The array holds `limits` chunks along each dimension, in row-major order.
    pub fn new(index: &ChunkIndex, region: Region, limits: &[u64]) -> Result<Self> {
        let mut strides = Coords::from_slice(limits);
        let (mut stride, mut run) = (1_u64, 1);
        for (d, limit) in limits.iter().enumerate().rev() {
            let reach = region.origin[d] + region.shape[d];
            if reach > *limit {
                return Err(index.invalid("extent in chunks", reach));
            }
            if run == stride {
                run *= region.shape[d];
            }
            strides[d] = stride;
            let slots = stride.checked_mul(if d == 0 { reach } else { *limit });
            stride = slots.ok_or_else(|| index.invalid("greatest extent in chunks", *limit))?;
        }
        Ok(Self { scratch: strides.clone(), region, strides, run })
    }

    /// What is left of the run that holds chunk `number`.
    #[inline]
    fn run(&self, number: u64) -> Run {
        let (mut rest, mut slot) = (number, 0);
        for ((origin, along), stride) in self.region.origin.iter().zip(&self.region.shape).zip(&self.strides).rev() {
            slot += (origin + rest % along) * stride;
            rest /= along;
        }
        Run { number, slots: slot..slot + (self.run - number % self.run) }
    }

    /// How many of the region's chunks lie before `slot`.
    fn count_before(&mut self, mut slot: u64) -> u64 {
        for (coord, stride) in self.scratch.iter_mut().zip(&self.strides) {
            (*coord, slot) = (slot / stride, slot % stride);
        }
        self.region.count_before(&self.scratch)
    }

    /// Yields the wanted chunks. `span` gives the span around a slot, and is asked in ascending order.
    pub fn scan(
        &mut self,
        source: &dyn Source,
        codec: EntryCodec,
        wanted: &mut Wanted<'_, '_>,
        mut span: impl FnMut(u64) -> Result<Span>,
    ) -> Result<()> {
        while !wanted.is_done() {
            let mut run = self.run(wanted.next);
            let Span { slots, stored } = span(run.slots.start)?;
            let Some((bytes, start)) = stored else {
                wanted.next = self.count_before(slots.end);
                continue;
            };
            while run.slots.start < slots.end {
                let mut d = Decoder::new(WHAT, &bytes[start..], source.widths());
                d.skip((run.slots.start - slots.start) * codec.len as u64)?;
                for number in run.number..run.number + (run.slots.end.min(slots.end) - run.slots.start) {
                    wanted.give(number, codec.decode(&mut d)?);
                    if wanted.is_done() {
                        return Ok(());
                    }
                }
                run = self.run(wanted.next);
            }
        }
        Ok(())
    }
}

/// Slots that are stored together, or are absent together.
pub(super) struct Span {
    pub slots: Range<u64>,
    /// The verified block, and where in it the first slot lies.
    pub stored: Option<(Rc<[u8]>, usize)>,
}

impl Span {
    pub fn absent(slots: Range<u64>) -> Self {
        Self { slots, stored: None }
    }
}

/// How many chunks the greatest extent has along each dimension.
pub(super) fn limits(index: &ChunkIndex) -> Coords {
    let along = |(max, chunk): (&u64, &u64)| if *max == UNLIMITED { u64::MAX } else { max.div_ceil(*chunk) };
    index.max_dims.iter().zip(&index.chunk).map(along).collect()
}

/// Opens an array's header, whose fields after the client identifier take `len` bytes.
pub(super) fn header<T>(
    source: &dyn Source,
    index: &ChunkIndex,
    (what, signature): (&'static str, &[u8; 4]),
    len: u64,
    fields: impl FnOnce(&mut Decoder<'_>) -> Result<T>,
) -> Result<T> {
    let bytes = source.block(what, index.addr, 6 + len + checksum::LEN)?;
    let mut d = Decoder::new(what, &bytes, source.widths()).at(index.addr).verified(signature, 0)?;
    d.expect_u8("client", index.filtered.into())?;
    fields(&mut d)
}

/// A verified block of an array, other than its header or a page.
pub(super) struct Block {
    pub bytes: Rc<[u8]>,
    /// Where the fields after the header's address begin.
    pub body: usize,
}

impl Block {
    /// The size of a block whose own fields take `body` bytes.
    pub fn size(source: &dyn Source, body: u64) -> u64 {
        body.saturating_add(6 + u64::from(source.widths().offset) + checksum::LEN)
    }

    pub fn read(
        source: &dyn Source,
        index: &ChunkIndex,
        (what, signature): (&'static str, &[u8; 4]),
        addr: Addr,
        body: u64,
    ) -> Result<Self> {
        let bytes = source.block(what, addr, Self::size(source, body))?;
        let mut d = Decoder::new(what, &bytes, source.widths()).at(addr).verified(signature, 0)?;
        d.expect_u8("client", index.filtered.into())?;
        match d.addr()? {
            header if header == index.addr => Ok(Self { body: d.position(), bytes }),
            header => Err(d.invalid("header address", header)),
        }
    }

    /// Bit `i` of the bitmap that begins `start` bytes into the body.
    pub fn bit(&self, start: u64, i: u64) -> bool {
        self.bytes[self.body + (start + i / 8) as usize] & (0x80 >> (i % 8)) != 0
    }

    /// Address `i` of the table that begins `start` bytes into the body.
    pub fn addr(&self, source: &dyn Source, start: u64, i: u64) -> Result<Addr> {
        let mut d = Decoder::new(WHAT, &self.bytes[self.body..], source.widths());
        d.skip(start + i * u64::from(source.widths().offset))?;
        d.addr()
    }
}

/// The pages that follow a data block: each holds `slots` entries, or fewer if it is the last, and a checksum.
#[derive(Clone, Copy)]
pub(super) struct Pages {
    pub slots: u64,
    pub entry_len: u64,
}

impl Pages {
    /// Reads the page of number `page`, which holds `slots`, from those that begin at `first`.
    pub fn read(&self, source: &dyn Source, first: Addr, page: u64, slots: Range<u64>) -> Result<Span> {
        let size = |slots: u64| slots.saturating_mul(self.entry_len).saturating_add(checksum::LEN);
        let addr = first.saturating_add(page.saturating_mul(size(self.slots)));
        let bytes = source.block(PAGE, addr, size(slots.end - slots.start))?;
        Decoder::new(PAGE, &bytes, source.widths()).at(addr).verify_checksum()?;
        Ok(Span { slots, stored: Some((bytes, 0)) })
    }
}

/// Format specification, appendix C: the implicit index, in which every chunk lies at its slot's offset.
pub(super) fn visit_implicit(
    source: &dyn Source,
    index: &ChunkIndex,
    size: u64,
    wanted: &mut Wanted<'_, '_>,
) -> Result<()> {
    let slots = Slots::new(index, wanted.region.clone(), &limits(index))?;
    let len = slots.run(wanted.end - 1).slots.end.saturating_mul(size);
    FormatError::check_inside("implicit chunk index", index.addr, len, source.end_at(index.addr))?;
    while !wanted.is_done() {
        let run = slots.run(wanted.next);
        for (number, slot) in (run.number..).zip(run.slots) {
            wanted.give(number, Entry { addr: index.addr + slot * size, size, mask: 0 });
            if wanted.is_done() {
                break;
            }
        }
    }
    Ok(())
}
