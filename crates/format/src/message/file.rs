//! The messages of the superblock extension (specification, IV.A.2.t, u and x).

use crate::codec::max_of_width;
use crate::{Decoder, Encoder, FormatError, UNDEFINED, Widths};

/// Half the capacity of each kind of version 1 B-tree node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BtreeK {
    pub chunk: u16,
    pub group_internal: u16,
    pub group_leaf: u16,
}

impl BtreeK {
    pub const DEFAULT: Self = Self { chunk: 32, group_internal: 16, group_leaf: 4 };

    pub fn decode(body: &[u8]) -> Result<Self, FormatError> {
        let mut d = Decoder::new("B-tree K message", body, Widths::DEFAULT);
        d.version(0..=0)?;
        let k = Self { chunk: d.u16()?, group_internal: d.u16()?, group_leaf: d.u16()? };
        k.check(&d).map(|()| k)
    }

    /// A node counts its entries in two bytes.
    pub(crate) fn check(&self, d: &Decoder<'_>) -> Result<(), FormatError> {
        match [self.chunk, self.group_internal, self.group_leaf.min(1)].into_iter().find(|k| !(1..0x8000).contains(k)) {
            Some(k) => Err(d.invalid("B-tree K", k)),
            None => Ok(()),
        }
    }

    pub fn encode(&self, e: &mut Encoder<'_>) {
        e.u8(0).u16(self.chunk).u16(self.group_internal).u16(self.group_leaf);
    }
}

/// How the file's writer managed free space. The managers themselves are never read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileSpaceInfo {
    /// Numbered as `H5F_fspace_strategy_t`.
    pub strategy: u8,
    pub persist: bool,
    pub threshold: u64,
    pub page_size: u64,
}

impl FileSpaceInfo {
    pub const DEFAULT: Self = Self { strategy: 0, persist: false, threshold: 1, page_size: 4096 };
    pub const PAGED: u8 = 1;

    pub fn decode(body: &[u8], widths: Widths) -> Result<Self, FormatError> {
        let mut d = Decoder::new("file space info message", body, widths);
        match (d.version(0..=1)?, d.u8()?) {
            (1, strategy @ ..=3) => {
                Ok(Self { strategy, persist: d.u8()? != 0, threshold: d.length()?, page_size: d.length()? })
            }
            // HDF5 1.10.0 numbered the strategies differently, and had no pages.
            (0, old @ (1 | 2)) => Ok(Self { persist: old == 1, threshold: d.length()?, ..Self::DEFAULT }),
            (0, old @ (3 | 4)) => Ok(Self { strategy: old - 1, ..Self::DEFAULT }),
            (_, strategy) => Err(d.invalid("strategy", strategy)),
        }
    }

    /// Whether stock expects of the file what we do not keep up: stored free-space managers, or whole pages.
    pub fn binds_writers(&self) -> bool {
        self.persist || self.strategy == Self::PAGED
    }

    /// What a new file records of these wishes: all but what would [bind](Self::binds_writers) its writers.
    pub fn unbinding(self) -> Self {
        let strategy = if self.strategy == Self::PAGED { Self::DEFAULT.strategy } else { self.strategy };
        Self { strategy, persist: false, ..self }
    }

    /// For a message that [binds](Self::binds_writers) nobody. Its sizes are then only advice, so one that the
    /// file's lengths cannot hold becomes the largest that they can.
    pub fn encode(&self, e: &mut Encoder<'_>) {
        let [threshold, page_size] =
            [self.threshold, self.page_size].map(|size| size.min(max_of_width(e.widths().length)));
        e.u8(1).u8(self.strategy).u8(0).length(threshold).length(page_size).u16(0).addr(UNDEFINED);
    }
}
