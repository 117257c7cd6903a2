//! Datatypes with their conversions, selections, references, and the three kinds of text.
//!
//! The input's first byte says which the rest is.

#![no_main]

use h5keel_format::datatype::Sign;
use std::ffi::CString;
use std::sync::Once;

use h5keel::capi::h5e::H5Eset_auto2;
use h5keel::capi::h5t::H5Tclose;
use h5keel_common::settings::Settings;
use h5keel_engine::reference::Reference;
use h5keel_format::datatype::{Conversion, Datatype, HeapId, HeapSource, Heaps, Transform, TypeError};
use h5keel_format::selection::{Dataspace, Vintage};
use h5keel_format::{Decoder, Encoder, Widths};
use h5keel_fuzz::values::{Forgetful, memory_types};
use h5keel_fuzz::widths;

unsafe extern "C" {
    fn H5LTtext_to_dtype(text: *const std::ffi::c_char, language: i32) -> i64;
}

/// A heap in which every object is some end of the input.
struct Ends<'a>(&'a [u8]);

impl HeapSource for Ends<'_> {
    fn get(&mut self, id: HeapId, out: &mut Vec<u8>) -> Result<(), TypeError> {
        out.extend_from_slice(&self.0[id.index as usize % self.0.len()..]);
        Ok(())
    }
}

/// A byte that chooses the widths, the length of a first message, two messages, and elements, which are taken from the end.
fn datatypes(bytes: &[u8]) -> Option<()> {
    let [choice, len, rest @ ..] = bytes else { return None };
    let widths = widths(*choice);
    _ = Datatype::decode_to_memory(rest);
    let stored = Datatype::decode(rest, widths).ok()?;
    assert_eq!(Datatype::decode(&stored.encode(widths), widths).unwrap(), stored);
    _ = stored.to_string();
    let other = rest.get(usize::from(*len)..).and_then(|bytes| Datatype::decode_to_memory(bytes).ok());
    let other = other.filter(|other| memory_types(other).next().is_some());
    let count = (rest.len() / stored.size()).min(4);
    let elements = &rest[rest.len() - count * stored.size()..];
    for wanted in memory_types(&stored).chain(other) {
        let Ok(conversion) = Conversion::new(&stored, &wanted) else { continue };
        let heaps = &mut Heaps { memory: Some(&Forgetful), source: Some(&mut Ends(rest)), sink: None };
        _ = conversion.run(count, elements, &mut vec![0; count * wanted.size()], heaps);
    }
    Some(())
}

fn selection(space: Dataspace) {
    let Some((low, high)) = space.bounds() else { return };
    _ = (space.fingerprint(), space.check_within(space.dims()), space.meets_block(&low, &high));
    // One hyperslab may stand for more blocks than any list can hold.
    if space.block_count().is_ok_and(|count| count > 256) {
        return;
    }
    for vintage in [Vintage::V18, Vintage::V112] {
        let mut bytes = Vec::new();
        if space.encode_selection(&mut Encoder::new(&mut bytes, Widths::DEFAULT), vintage, Vintage::V112).is_ok() {
            let d = &mut Decoder::new("selection", &bytes, Widths::DEFAULT);
            let again = Dataspace::decode_selection(d, Some(space.extent().clone())).unwrap();
            assert_eq!(again.fingerprint(), space.fingerprint());
        }
    }
}

fn transform(text: &[u8]) -> Option<()> {
    let transform = Transform::parse(text)?;
    for datatype in [Datatype::native_f32(), Datatype::native_integer(8, Sign::Signed)] {
        let conversion =
            transform.clone().around(Conversion::new(&datatype, &datatype).ok()?, &datatype, false).ok()?;
        _ = conversion.run(1, &[0x80; 8], &mut [0; 8], &mut Heaps::default());
    }
    Some(())
}

fn type_text(text: &[u8]) -> Option<()> {
    static START: Once = Once::new();
    START.call_once(|| {
        // The library's first call installs a hook that turns a panic into an error. Here one must stay a finding.
        let fuzzers = std::panic::take_hook();
        // SAFETY: null is a valid handler.
        unsafe { H5Eset_auto2(0, None, std::ptr::null_mut()) };
        std::panic::set_hook(fuzzers);
    });
    let text = CString::new(text).ok()?;
    // SAFETY: `text` is a C string.
    let datatype = unsafe { H5LTtext_to_dtype(text.as_ptr(), 0) };
    (datatype >= 0).then(|| assert_eq!(H5Tclose(datatype), 0))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((kind, rest)) = bytes.split_first() else { return };
    let mut d = Decoder::new("input", rest, Widths::DEFAULT);
    match kind {
        b'T' => _ = datatypes(rest),
        b'S' => _ = Dataspace::decode(&mut |len| d.bytes(len)).map(selection),
        b'V' => _ = Dataspace::decode_selection(&mut d, None).map(selection),
        b'R' => _ = Reference::decode(rest).map(|reference| reference.encode(&mut Vec::new())),
        b'X' => _ = transform(rest),
        b'L' => _ = type_text(rest),
        b'E' => {
            let pair = str::from_utf8(rest).ok().and_then(|text| text.split_once('='));
            Settings::parse(pair.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        _ => {}
    }
});
