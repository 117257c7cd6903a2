//! Superblocks, object headers and their messages. What decodes must encode, and decode again to the same.
//!
//! The input is a byte that chooses the widths, a message type, and the message. Two more types stand for the others.

#![no_main]

use h5keel_format::FormatError;
use h5keel_format::datatype::Datatype;
use h5keel_format::header::Header;
use h5keel_format::message::*;
use h5keel_format::superblock::Superblock;
use h5keel_format::symbol_table::SymbolTable;
use h5keel_fuzz::{Image, widths};
use h5keel_judge::round_trip::{always, check_message, round_trip};

const SUPERBLOCK: u16 = 0xfe;
const HEADER: u16 = 0xff;

type Result<T> = std::result::Result<T, FormatError>;

/// Addresses in `body` lead into `image`.
fn message(kind: u16, body: &[u8], image: &Image<'_>) -> Result<()> {
    match kind {
        kind::DATATYPE => Datatype::decode(body, image.1).map(drop),
        kind::SYMBOL_TABLE => SymbolTable::read(image, body).map(drop),
        kind::CACHE_IMAGE.. => round_trip(body, image.1, Shared::decode, always(Shared::encode)),
        _ => check_message(kind, body, image),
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
    header.check_unknown()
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
