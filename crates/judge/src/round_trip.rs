//! What decodes must encode, and decode again to the same.

use std::fmt::Debug;

use h5keel_format::message::*;
use h5keel_format::{Encoder, Extent, FormatError, Source, Widths};

type Result<T> = std::result::Result<T, FormatError>;

/// Decodes a body, and checks that the value survives being encoded.
pub fn round_trip<T: PartialEq + Debug>(
    body: &[u8],
    widths: Widths,
    decode: impl Fn(&[u8], Widths) -> Result<T>,
    encode: impl Fn(&T, &mut Encoder<'_>) -> Result<()>,
) -> Result<()> {
    let value = decode(body, widths)?;
    let mut again = Vec::new();
    encode(&value, &mut Encoder::new(&mut again, widths))?;
    assert_eq!(decode(&again, widths).unwrap(), value);
    Ok(())
}

pub fn always<T>(encode: impl Fn(&T, &mut Encoder<'_>)) -> impl Fn(&T, &mut Encoder<'_>) -> Result<()> {
    move |value, e| {
        encode(value, e);
        Ok(())
    }
}

/// Decodes a message whose addresses lead into `source`. Datatypes and symbol tables are left to the caller.
pub fn check_message(kind: u16, body: &[u8], source: &dyn Source) -> Result<()> {
    let widths = source.widths();
    match kind {
        kind::DATASPACE => round_trip(body, widths, Extent::decode, always(Extent::encode)),
        kind::LINK_INFO => round_trip(body, widths, LinkInfo::decode, always(LinkInfo::encode)),
        kind::ATTRIBUTE_INFO => round_trip(body, widths, AttributeInfo::decode, always(AttributeInfo::encode)),
        kind::GROUP_INFO => round_trip(body, widths, |body, _| GroupInfo::decode(body), always(GroupInfo::encode)),
        kind::FILL => round_trip(body, widths, |body, _| Fill::decode(body), always(Fill::encode)),
        kind::BTREE_K => round_trip(body, widths, |body, _| BtreeK::decode(body), always(BtreeK::encode)),
        kind::LINK => round_trip(body, widths, Link::decode, Link::encode),
        kind::ATTRIBUTE => round_trip(body, widths, Attribute::decode, Attribute::encode),
        kind::LAYOUT => round_trip(body, widths, Layout::decode, Layout::encode),
        kind::COMMENT => round_trip(
            body,
            widths,
            |body, _| Ok(decode_comment(body).to_vec()),
            always(|it: &Vec<u8>, e| encode_comment(it, e)),
        ),
        // Its old form says more than the one that is written.
        kind::PIPELINE => encode_pipeline(&decode_pipeline(body)?, &mut Encoder::new(&mut Vec::new(), widths)),
        kind::OLD_FILL => FillValue::decode_old(body).map(drop),
        kind::TIME => decode_time(body).map(drop),
        kind::OLD_TIME => decode_old_time(body).map(drop),
        kind::DRIVER_INFO => h5keel_format::driver_info::DriverInfo::decode_message(body).map(drop),
        kind::FILE_SPACE_INFO => FileSpaceInfo::decode(body, widths).map(drop),
        kind::EXTERNAL_FILES => ExternalFile::read_list(source, body).map(drop),
        kind::SHARED_TABLE => SharedTable::read(source, body).map(drop),
        _ => Ok(()),
    }
}
