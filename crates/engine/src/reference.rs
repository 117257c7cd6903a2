//! The references of HDF5 1.12 and later, as values.

use h5keel_format::selection::{Dataspace, Vintage};
use h5keel_format::{Addr, Decoder, Encoder, FormatError, Widths};

use crate::error::Result;

const WHAT: &str = "reference";

const OBJECT: u8 = 2;
const REGION: u8 = 3;
const ATTRIBUTE: u8 = 4;

const EXTERNAL: u8 = 1;

/// The value of a 1.12 reference (specification, VIII.B).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub addr: Addr,
    /// The width of addresses in the object's file.
    pub width: u8,
    /// The object's file, unless that is the one which holds the reference.
    pub file: Option<Vec<u8>>,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Object,
    /// The selection is in its stored form.
    Region {
        rank: u32,
        selection: Vec<u8>,
    },
    Attribute(Vec<u8>),
}

impl Part {
    pub fn region(space: &Dataspace, bounds: [Vintage; 2]) -> Result<Self> {
        let mut selection = Vec::new();
        space.encode_selection(&mut Encoder::new(&mut selection, Widths::DEFAULT), bounds[0], bounds[1])?;
        Ok(Self::Region { rank: space.rank() as u32, selection })
    }

    /// Numbered as `H5R_type_t`.
    pub fn class(&self) -> u8 {
        match self {
            Self::Object => OBJECT,
            Self::Region { .. } => REGION,
            Self::Attribute(_) => ATTRIBUTE,
        }
    }
}

impl Reference {
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<(), FormatError> {
        let e = &mut Encoder::new(out, Widths::DEFAULT);
        let name = |e: &mut Encoder<'_>, name: &[u8]| {
            FormatError::check_limit("the length of a name in a reference", name.len() as u64, u16::MAX.into())?;
            e.u16(name.len() as u16).bytes(name);
            Ok(())
        };
        e.u8(self.part.class()).u8(if self.file.is_some() { EXTERNAL } else { 0 });
        e.u8(self.width).bytes(&u128::from(self.addr).to_le_bytes()[..self.width.into()]);
        self.file.as_ref().map_or(Ok(()), |file| name(e, file))?;
        match &self.part {
            Part::Object => {}
            Part::Region { rank, selection } => {
                FormatError::check_limit(
                    "the size of a reference's selection",
                    selection.len() as u64,
                    u32::MAX.into(),
                )?;
                e.u32(selection.len() as u32).u32(*rank).bytes(selection);
            }
            Part::Attribute(attribute) => name(e, attribute)?,
        }
        Ok(())
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, FormatError> {
        let d = &mut Decoder::new(WHAT, bytes, Widths::DEFAULT);
        let name = |d: &mut Decoder<'_>| d.u16().and_then(|len| d.bytes(len)).map(<[u8]>::to_vec);
        let class = d.u8()?;
        let flags = d.flags(EXTERNAL)?;
        let width = d.u8()?;
        if !(1..=16).contains(&width) {
            return Err(d.invalid("token size", width));
        }
        let addr = d.take(width)?.uint(width.min(8))?;
        let file = (flags == EXTERNAL).then(|| name(d)).transpose()?;
        let part = match class {
            OBJECT => Part::Object,
            REGION => {
                let (len, rank) = (d.u32()?, d.u32()?);
                let selection = d.take(len)?;
                // One that was converted from the older kind has no rank but its selection's.
                let rank = if rank > 0 {
                    rank
                } else {
                    Dataspace::decode_selection(&mut selection.clone(), None)?.rank() as u32
                };
                Part::Region { rank, selection: { selection }.rest().to_vec() }
            }
            ATTRIBUTE => Part::Attribute(name(d)?),
            _ => return Err(d.invalid("type", class)),
        };
        Ok(Self { addr, width, file, part })
    }
}
