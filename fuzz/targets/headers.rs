//! Superblocks, object headers and their messages. What decodes must encode, and decode again to the same.
//!
//! The input is a byte that chooses the widths, a message type, and the message. Two more types stand for the others.

#![no_main]

use std::fmt::Debug;

use h5keel::datatype::Datatype;
use h5keel::format::header::Header;
use h5keel::format::message::*;
use h5keel::format::superblock::Superblock;
use h5keel::format::symbol_table::SymbolTable;
use h5keel::format::{Encoder, Extent, FormatError, Widths};
use h5keel_fuzz::{Image, widths};

const SUPERBLOCK: u16 = 0xfe;
const HEADER: u16 = 0xff;

type Result<T> = std::result::Result<T, FormatError>;

fn round_trip<T: PartialEq + Debug>(
    (body, widths): (&[u8], Widths),
    decode: impl Fn(&[u8], Widths) -> Result<T>,
    encode: impl Fn(&T, &mut Encoder<'_>) -> Result<()>,
) -> Result<()> {
    let (value, mut again) = (decode(body, widths)?, Vec::new());
    encode(&value, &mut Encoder::new(&mut again, widths))?;
    assert_eq!(decode(&again, widths).unwrap(), value);
    Ok(())
}

fn always<T>(encode: impl Fn(&T, &mut Encoder<'_>)) -> impl Fn(&T, &mut Encoder<'_>) -> Result<()> {
    move |value, e| {
        encode(value, e);
        Ok(())
    }
}

/// Addresses in `body` lead into `image`.
fn message(kind: u16, body: &[u8], image: &Image<'_>) -> Result<()> {
    let input @ (_, widths) = (body, image.1);
    match kind {
        kind::DATASPACE => round_trip(input, Extent::decode, always(Extent::encode)),
        kind::LINK_INFO => round_trip(input, LinkInfo::decode, always(LinkInfo::encode)),
        kind::ATTRIBUTE_INFO => round_trip(input, AttributeInfo::decode, always(AttributeInfo::encode)),
        kind::GROUP_INFO => round_trip(input, |body, _| GroupInfo::decode(body), always(GroupInfo::encode)),
        kind::FILL => round_trip(input, |body, _| Fill::decode(body), always(Fill::encode)),
        kind::BTREE_K => round_trip(input, |body, _| BtreeK::decode(body), always(BtreeK::encode)),
        kind::LINK => round_trip(input, Link::decode, Link::encode),
        kind::ATTRIBUTE => round_trip(input, Attribute::decode, Attribute::encode),
        // These have old forms that say more than the one that is written.
        kind::LAYOUT => Layout::decode(body, widths)?.encode(&mut Encoder::new(&mut Vec::new(), widths)),
        kind::PIPELINE => encode_pipeline(&decode_pipeline(body)?, &mut Encoder::new(&mut Vec::new(), widths)),
        kind::DATATYPE => Datatype::decode(body, widths).map(drop),
        kind::OLD_FILL => FillValue::decode_old(body).map(drop),
        kind::TIME => decode_time(body).map(drop),
        kind::OLD_TIME => decode_old_time(body).map(drop),
        kind::COMMENT => round_trip(
            input,
            |body, _| Ok(decode_comment(body).to_vec()),
            always(|it: &Vec<u8>, e| encode_comment(it, e)),
        ),
        kind::DRIVER_INFO => decode_driver_name(body).map(drop),
        kind::FILE_SPACE_INFO => FileSpaceInfo::decode(body, widths).map(drop),
        kind::EXTERNAL_FILES => ExternalFile::read_list(image, body).map(drop),
        kind::SHARED_TABLE => SharedTable::read(image, body).map(drop),
        kind::SYMBOL_TABLE => SymbolTable::read(image, body).map(drop),
        _ => round_trip(input, Shared::decode, always(Shared::encode)),
    }
}

fn header(image: &Image<'_>, addr: u64) -> Result<()> {
    let header = Header::read(image, addr)?;
    for entry in &header.messages {
        _ = entry.content(image.1).and_then(|content| match content {
            MaybeShared::Inline(body) => message(entry.kind, body, image),
            MaybeShared::Shared(shared) => shared.read(image, entry.kind, None).map(drop),
        });
    }
    let mut body = Vec::new();
    header.prefix.encode_body(&header.messages, &mut body)?;
    assert_eq!(body.len() as u64, header.prefix.body_len(&header.messages));
    header.check_unknown(true)
}

fn superblock(bytes: &[u8]) -> Result<()> {
    let block = Superblock::decode(bytes, 0)?;
    assert_eq!(Superblock::decode(&block.encode()?, 0).unwrap(), block);
    let image = Image(bytes, block.widths);
    block.read_extension(&image)?;
    header(&image, block.root)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, kind, rest @ ..] = bytes else { return };
    let image = Image(rest, widths(*choice));
    let outcome = match (*kind).into() {
        SUPERBLOCK => superblock(rest),
        HEADER => header(&image, 0),
        kind => message(kind, rest, &image),
    };
    assert!(!matches!(outcome, Err(FormatError::PastEnd { .. })), "no structure is named: {outcome:?}");
});
