//! The fill value messages (specification, IV.A.2.e and f).

use crate::{Decoder, Encoder, FormatError, Widths};

const UNDEFINED_VALUE: u8 = 0x10;
const HAS_VALUE: u8 = 0x20;

/// Numbered as `H5D_alloc_time_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AllocationTime {
    Early = 1,
    Late = 2,
    Incremental = 3,
}

/// Numbered as `H5D_fill_time_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FillTime {
    OnAllocation = 0,
    Never = 1,
    IfSet = 2,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FillValue {
    Undefined,
    /// Zeros.
    Default,
    /// One element of the dataset's type, as the file holds it.
    Set(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fill {
    pub allocation: AllocationTime,
    pub time: FillTime,
    pub value: FillValue,
}

impl FillValue {
    /// The old message, which counts only where there is no new one.
    pub fn decode_old(body: &[u8]) -> Result<Self, FormatError> {
        match Self::decode_sized(&mut Decoder::new("old fill value message", body, Widths::DEFAULT))? {
            Self::Default => Ok(Self::Undefined),
            value => Ok(value),
        }
    }

    fn decode_sized(d: &mut Decoder<'_>) -> Result<Self, FormatError> {
        Ok(match d.u32()? as i32 {
            ..0 => Self::Undefined,
            0 => Self::Default,
            len => Self::Set(d.bytes(len)?.to_vec()),
        })
    }
}

impl Fill {
    pub fn decode(body: &[u8]) -> Result<Self, FormatError> {
        let mut d = Decoder::new("fill value message", body, Widths::DEFAULT);
        let (allocation, time, presence) = if d.version(1..=3)? < 3 {
            (d.u8()?, d.u8()?, if d.u8()? == 0 { UNDEFINED_VALUE } else { HAS_VALUE })
        } else {
            let flags = d.flags(0x3f)?;
            (flags & 3, flags >> 2 & 3, flags & (UNDEFINED_VALUE | HAS_VALUE))
        };
        Ok(Self {
            allocation: match allocation {
                1 => AllocationTime::Early,
                // The specification leaves 0 unused, but stock does not refuse it.
                0 | 2 => AllocationTime::Late,
                3 => AllocationTime::Incremental,
                _ => return Err(d.invalid("allocation time", allocation)),
            },
            time: match time {
                0 => FillTime::OnAllocation,
                1 => FillTime::Never,
                2 => FillTime::IfSet,
                _ => return Err(d.invalid("fill time", time)),
            },
            value: match presence {
                0 => FillValue::Default,
                UNDEFINED_VALUE => FillValue::Undefined,
                HAS_VALUE => FillValue::decode_sized(&mut d)?,
                _ => return Err(d.invalid("flags", presence)),
            },
        })
    }

    /// Version 3.
    pub fn encode(&self, e: &mut Encoder<'_>) {
        let flags = self.allocation as u8 | (self.time as u8) << 2;
        e.u8(3);
        match &self.value {
            FillValue::Default => e.u8(flags),
            FillValue::Undefined => e.u8(flags | UNDEFINED_VALUE),
            FillValue::Set(value) => e.u8(flags | HAS_VALUE).u32(value.len() as u32).bytes(value),
        };
    }
}
