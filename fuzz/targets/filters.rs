//! The filters' decoders, with any parameters. A chunk that decodes is encoded again, as a partial write does.
//!
//! The input is a chunk's length in two bytes, a mask of skipped filters in one, the length of a pipeline message in
//! two, that message, and the stored chunk.

#![no_main]

use h5keel_format::filter::Checksums;
use h5keel_format::filter::{Codec, Filter, Registry};
use h5keel_format::message::decode_pipeline;
use h5keel_format::{Decoder, FormatError, Widths};

thread_local! {
    /// It keeps the szip library loaded.
    static REGISTRY: Registry = Registry::default();
}

fn run(mut d: Decoder<'_>) -> Result<(), FormatError> {
    let (len, mask, message_len) = (d.u16()?, d.u8()?.into(), d.u16()?);
    let (pipeline, stored) = (decode_pipeline(d.bytes(message_len)?)?, d.rest());
    let (mut codec, mut raw) = (REGISTRY.with(|registry| Codec::new(&pipeline, registry)), vec![0; len.into()]);
    _ = codec.decode(stored, mask, &mut raw, Checksums::Verify);
    if codec.decode(stored, mask, &mut raw, Checksums::Skip).is_err() {
        return Ok(());
    }
    codec.check_decodable(stored.len() as u64, mask, len.into()).expect("the limit admits every sound chunk");
    let (mut again, mut back) = (Vec::new(), vec![0; raw.len()]);
    let is_exact = |filter: &Filter| matches!(filter.id, Filter::DEFLATE | Filter::SHUFFLE | Filter::FLETCHER32);
    if let (Ok(mask), true) = (codec.encode(&raw, &mut again), pipeline.0.iter().all(is_exact)) {
        codec.decode(&again, mask, &mut back, Checksums::Verify).unwrap();
        assert_eq!(back, raw);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(run(Decoder::new("input", bytes, Widths::DEFAULT))));
