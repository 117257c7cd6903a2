//! The messages that say how links and attributes are kept (specification, IV.A.2.c, k and v).

use crate::{Addr, Decoder, Encoder, FormatError, UNDEFINED, Widths};

/// What is recorded of the order in which links or attributes were created.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Order {
    #[default]
    Untracked,
    Tracked,
    /// Tracked, and dense storage has an index for it.
    Indexed,
}

impl Order {
    /// From the low two bits, which are those of `H5P_CRT_ORDER_TRACKED` and `H5P_CRT_ORDER_INDEXED`.
    pub fn from_bits(bits: u8) -> Self {
        match bits & 3 {
            1 => Self::Tracked,
            3 => Self::Indexed,
            _ => Self::Untracked,
        }
    }

    pub fn bits(self) -> u8 {
        match self {
            Self::Untracked => 0,
            Self::Tracked => 1,
            Self::Indexed => 3,
        }
    }

    pub fn is_tracked(self) -> bool {
        self != Self::Untracked
    }
}

/// The counts at which links or attributes move out of a header into dense storage, and back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PhaseChange {
    pub max_compact: u16,
    pub min_dense: u16,
}

impl PhaseChange {
    pub const DEFAULT: Self = Self { max_compact: 8, min_dense: 6 };

    pub fn decode(d: &mut Decoder<'_>) -> Result<Self, FormatError> {
        Ok(Self { max_compact: d.u16()?, min_dense: d.u16()? })
    }

    pub fn encode(&self, e: &mut Encoder<'_>) {
        e.u16(self.max_compact).u16(self.min_dense);
    }
}

/// The link info and attribute info messages, which differ only in the width of their counter.
/// The addresses are [`UNDEFINED`] while the entries are messages in the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Info<const COUNTER_WIDTH: u8> {
    pub order: Order,
    /// The creation order that the next entry gets.
    pub next_order: u64,
    pub heap: Addr,
    pub name_index: Addr,
    pub order_index: Addr,
}

pub type LinkInfo = Info<8>;
pub type AttributeInfo = Info<2>;

impl<const COUNTER_WIDTH: u8> Info<COUNTER_WIDTH> {
    pub fn compact(order: Order, next_order: u64) -> Self {
        Self { order, next_order, heap: UNDEFINED, name_index: UNDEFINED, order_index: UNDEFINED }
    }

    pub fn is_dense(&self) -> bool {
        self.heap != UNDEFINED
    }

    pub fn decode(body: &[u8], widths: Widths) -> Result<Self, FormatError> {
        let what = if COUNTER_WIDTH == 8 { "link info message" } else { "attribute info message" };
        let mut d = Decoder::new(what, body, widths);
        d.version(0..=0)?;
        let order = Order::from_bits(d.flags(3)?);
        Ok(Self {
            order,
            next_order: if order.is_tracked() { d.uint(COUNTER_WIDTH)? } else { 0 },
            heap: d.addr()?,
            name_index: d.addr()?,
            order_index: if order == Order::Indexed { d.addr()? } else { UNDEFINED },
        })
    }

    pub fn encode(&self, e: &mut Encoder<'_>) {
        e.u8(0).u8(self.order.bits());
        if self.order.is_tracked() {
            e.uint(self.next_order, COUNTER_WIDTH);
        }
        e.addr(self.heap).addr(self.name_index);
        if self.order == Order::Indexed {
            e.addr(self.order_index);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupInfo {
    pub phase_change: PhaseChange,
    pub estimated_links: u16,
    pub estimated_name_len: u16,
}

impl GroupInfo {
    pub const DEFAULT: Self = Self { phase_change: PhaseChange::DEFAULT, estimated_links: 4, estimated_name_len: 8 };

    const HAS_PHASE_CHANGE: u8 = 1;
    const HAS_ESTIMATES: u8 = 2;

    pub fn decode(body: &[u8]) -> Result<Self, FormatError> {
        let mut d = Decoder::new("group info message", body, Widths::DEFAULT);
        d.version(0..=0)?;
        let flags = d.flags(Self::HAS_PHASE_CHANGE | Self::HAS_ESTIMATES)?;
        let mut info = Self::DEFAULT;
        if flags & Self::HAS_PHASE_CHANGE != 0 {
            info.phase_change = PhaseChange::decode(&mut d)?;
        }
        if flags & Self::HAS_ESTIMATES != 0 {
            (info.estimated_links, info.estimated_name_len) = (d.u16()?, d.u16()?);
        }
        Ok(info)
    }

    pub fn encode(&self, e: &mut Encoder<'_>) {
        let has_phase_change = self.phase_change != PhaseChange::DEFAULT;
        let has_estimates = Self { phase_change: PhaseChange::DEFAULT, ..*self } != Self::DEFAULT;
        e.u8(0).u8(u8::from(has_phase_change) * Self::HAS_PHASE_CHANGE + u8::from(has_estimates) * Self::HAS_ESTIMATES);
        if has_phase_change {
            self.phase_change.encode(e);
        }
        if has_estimates {
            e.u16(self.estimated_links).u16(self.estimated_name_len);
        }
    }
}
