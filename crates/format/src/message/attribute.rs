//! The attribute message (specification, IV.A.2.m).

use super::charset::{Charset, decode_charset};
use super::shared::MaybeShared;
use crate::codec::{short_len, until_nul};
use crate::{Addr, Decoder, Encoder, Extent, FormatError, Widths};

const SHARED_DATATYPE: u8 = 1;
const SHARED_EXTENT: u8 = 2;

/// It owns its bytes, or borrows them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute<Bytes = Vec<u8>> {
    pub name: Bytes,
    pub charset: Charset,
    /// The body of a datatype message.
    pub datatype: MaybeShared<Bytes>,
    pub extent: MaybeShared<Extent>,
    /// Exactly the elements, unless the datatype or the extent is shared: then their size is not
    /// known here, so this is all that the message holds, and the caller checks and trims it.
    pub data: Bytes,
}

/// The fields of a message, not yet interpreted.
struct Parts<'a> {
    flags: u8,
    charset: Charset,
    name: &'a [u8],
    datatype: &'a [u8],
    extent: &'a [u8],
    rest: Decoder<'a>,
}

impl<'a> Parts<'a> {
    #[inline(always)]
    fn split(body: &'a [u8], widths: Widths) -> Result<Self, FormatError> {
        let mut d = Decoder::new("attribute message", body, widths);
        let version = d.version(1..=3)?;
        let flags = if version == 1 { d.skip(1).map(|()| 0)? } else { d.flags(SHARED_DATATYPE | SHARED_EXTENT)? };
        let (name_len, datatype_len, extent_len) = (d.u16()?, d.u16()?, d.u16()?);
        let charset = if version == 3 { decode_charset(&mut d)? } else { Charset::Ascii };
        let mut field = |len: u16| {
            let len = usize::from(len);
            d.bytes(if version == 1 { len.next_multiple_of(8) } else { len }).map(|padded| &padded[..len])
        };
        let name = until_nul(field(name_len)?);
        let datatype = field(datatype_len)?;
        let extent = field(extent_len)?;
        Ok(Self { flags, charset, name, datatype, extent, rest: d })
    }
}

impl Attribute {
    /// The name alone, for a search that copies nothing.
    pub fn name_of(body: &[u8]) -> Result<&[u8], FormatError> {
        Ok(Parts::split(body, Widths::DEFAULT)?.name)
    }

    /// The address of the named datatype that the attribute uses, without a copy of its value.
    #[inline]
    pub fn committed_type_of(body: &[u8], widths: Widths) -> Result<Option<Addr>, FormatError> {
        if matches!(body, [2 | 3, flags, ..] if flags & SHARED_DATATYPE == 0) {
            return Ok(None);
        }
        let parts = Parts::split(body, widths)?;
        match MaybeShared::decode(parts.datatype, parts.flags & SHARED_DATATYPE != 0, widths, |_| Ok(()))? {
            MaybeShared::Shared(super::Shared::Committed(addr)) => Ok(Some(addr)),
            _ => Ok(None),
        }
    }

    pub fn decode(body: &[u8], widths: Widths) -> Result<Self, FormatError> {
        Self::read(body, widths)
    }
}

impl<Bytes: AsRef<[u8]>> Attribute<Bytes> {
    pub fn read<'a>(body: &'a [u8], widths: Widths) -> Result<Self, FormatError>
    where
        Bytes: From<&'a [u8]>,
    {
        let Parts { flags, charset, name, datatype, extent, rest: mut d } = Parts::split(body, widths)?;
        let datatype =
            MaybeShared::decode(datatype, flags & SHARED_DATATYPE != 0, widths, |body| Ok(Bytes::from(body)))?;
        let extent =
            MaybeShared::decode(extent, flags & SHARED_EXTENT != 0, widths, |body| Extent::decode(body, widths))?;
        let data = if let (MaybeShared::Inline(datatype), MaybeShared::Inline(extent)) = (&datatype, &extent) {
            // Every class of datatype has its size in its second word.
            let size = Decoder::new("datatype message", datatype.as_ref(), widths).u64()? >> 32;
            d.bytes(extent.elements().unwrap_or(u64::MAX).saturating_mul(size))?
        } else {
            d.rest()
        };
        Ok(Self { name: name.into(), charset, datatype, extent, data: data.into() })
    }

    /// Version 3. A message past [`MAX_MESSAGE_LEN`](super::MAX_MESSAGE_LEN) needs dense storage.
    pub fn encode(&self, e: &mut Encoder<'_>) -> Result<(), FormatError> {
        let mut flags = 0;
        let pointer = &mut Vec::new();
        let datatype = match &self.datatype {
            MaybeShared::Inline(body) => body.as_ref(),
            MaybeShared::Shared(shared) => {
                flags |= SHARED_DATATYPE;
                shared.encode(&mut Encoder::new(pointer, e.widths()));
                pointer
            }
        };
        let extent_len = match &self.extent {
            MaybeShared::Inline(extent) => extent.encoded_len(e.widths()),
            MaybeShared::Shared(shared) => {
                flags |= SHARED_EXTENT;
                Encoder::collect(e.widths(), |e| shared.encode(e)).len()
            }
        };
        let (name, data) = (self.name.as_ref(), self.data.as_ref());
        let name_len = short_len("the length of an attribute's name", name.len() + 1)?;
        let datatype_len = short_len("the encoded size of an attribute's datatype", datatype.len())?;
        e.u8(3).u8(flags).u16(name_len).u16(datatype_len).u16(extent_len as u16).u8(self.charset as u8);
        e.bytes(name).u8(0).bytes(datatype);
        match &self.extent {
            MaybeShared::Inline(extent) => extent.encode(e),
            MaybeShared::Shared(shared) => shared.encode(e),
        }
        e.bytes(data);
        Ok(())
    }
}
