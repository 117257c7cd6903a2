//! Messages that are stored once and pointed to (specification, III.I, IV.A.2 and IV.A.2.p).

use super::kind;
use crate::{Addr, Decoder, Encoder, FormatError, Source, Widths, checksum};

const TABLE: &str = "shared message table";

const IN_HEAP: u8 = 1;
const COMMITTED: u8 = 2;

/// Where a shared message's body is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shared {
    /// In this object's header, as a committed datatype is.
    Committed(Addr),
    /// Under this identifier, in the fractal heap that [`SharedTable::heap_for`] gives.
    Heap([u8; 8]),
}

impl Shared {
    pub fn decode(body: &[u8], widths: Widths) -> Result<Self, FormatError> {
        let mut d = Decoder::new("shared message", body, widths);
        match (d.version(1..=3)?, d.u8()?) {
            // Version 1 holds the start of a symbol table entry.
            (1, _) => d.skip(6 + widths.length)?,
            (3, IN_HEAP) => return d.array().map(Self::Heap),
            (2, _) | (_, COMMITTED) => {}
            (_, place) => return Err(d.invalid("type", place)),
        }
        d.addr().map(Self::Committed)
    }

    pub fn encode(&self, e: &mut Encoder<'_>) {
        match self {
            Self::Committed(addr) => e.u8(2).u8(COMMITTED).addr(*addr),
            Self::Heap(id) => e.u8(3).u8(IN_HEAP).bytes(id),
        };
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MaybeShared<T> {
    Inline(T),
    Shared(Shared),
}

impl<T> MaybeShared<T> {
    pub(super) fn decode<'a>(
        body: &'a [u8],
        is_shared: bool,
        widths: Widths,
        inline: impl FnOnce(&'a [u8]) -> Result<T, FormatError>,
    ) -> Result<Self, FormatError> {
        if is_shared { Shared::decode(body, widths).map(Self::Shared) } else { inline(body).map(Self::Inline) }
    }
}

/// One index of a [`SharedTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SharedIndex {
    /// Bit `n` stands for messages of kind `n`, as in `H5O_SHMESG_*_FLAG`.
    pub kinds: u16,
    pub min_message_len: u32,
    pub max_list: u16,
    pub min_btree: u16,
    pub heap: Addr,
}

/// The shared object header message table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SharedTable(pub Vec<SharedIndex>);

impl SharedTable {
    /// `body` is the superblock extension's message, which points to the table.
    pub fn read(source: &(impl Source + ?Sized), body: &[u8]) -> Result<Self, FormatError> {
        let widths = source.widths();
        let mut d = Decoder::new("shared message table message", body, widths);
        d.version(0..=0)?;
        let (addr, count) = (d.addr()?, d.u8()?);
        let bytes =
            source.block(TABLE, addr, 4 + u64::from(count) * (14 + 2 * u64::from(widths.offset)) + checksum::LEN)?;
        let mut d = Decoder::new(TABLE, &bytes, widths).at(addr);
        d.signature(b"SMTB")?;
        d.verify_checksum()?;
        let indexes = (0..count).map(|_| {
            d.version(0..=0)?;
            d.skip(1)?;
            let (kinds, min_message_len, max_list, min_btree) = (d.u16()?, d.u32()?, d.u16()?, d.u16()?);
            // The count of messages and the index of their hashes serve only a writer.
            d.skip(2 + widths.offset)?;
            Ok(SharedIndex { kinds, min_message_len, max_list, min_btree, heap: d.addr()? })
        });
        indexes.collect::<Result<_, _>>().map(Self)
    }

    /// The fractal heap that holds shared messages of a kind.
    pub fn heap_for(&self, kind: u16) -> Option<Addr> {
        let bit = 1_u16.checked_shl(if kind == kind::OLD_FILL { kind::FILL } else { kind }.into())?;
        self.0.iter().find(|index| index.kinds & bit != 0).map(|index| index.heap)
    }
}
