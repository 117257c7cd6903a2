//! Random types through the encoder, both forms and the decoder, whole and damaged.

use fastrand::Rng;

use super::*;
use crate::{FormatError, Widths};

fn random(rng: &mut Rng, depth: usize) -> Datatype {
    let order = [ByteOrder::Little, ByteOrder::Big][rng.usize(..2)];
    let fields = [FloatFields::F16, FloatFields::F32, FloatFields::X87, FloatFields::F128][rng.usize(..4)];
    let kinds = [ReferenceKind::Object, ReferenceKind::Region, ReferenceKind::Any];
    match rng.u8(..if depth == 0 { 10 } else { 16 }) {
        0 => Datatype::integer(rng.u8(1..=16), rng.bool(), order),
        1 => Datatype::float(fields, order),
        2 => Datatype::float(FloatFields::F64, ByteOrder::Vax),
        3 => Datatype::bitfield(rng.u8(1..=8), order),
        4 => Datatype::string(rng.usize(1..300), Text::FORTRAN).unwrap(),
        5 => Datatype::var_string(Text { charset: Charset::Utf8, ..Text::C }),
        6 => Datatype::opaque(3, &vec![b't'; rng.usize(..18)]).unwrap(),
        7 => Datatype::reference(kinds[rng.usize(..3)]),
        8 => Datatype::complex(Datatype::float(fields, order)).unwrap(),
        9 => {
            let mut names = Datatype::enumeration(Datatype::integer(2, true, order)).unwrap();
            (1..rng.u8(2..11)).for_each(|n| names.insert_name(&vec![b'e'; n.into()], &[n, 0]).unwrap());
            names
        }
        10 => Datatype::sequence(random(rng, depth - 1)).unwrap(),
        11 => Datatype::array(random(rng, depth - 1), &[2, 1, 3][..rng.usize(1..=3)]).unwrap(),
        _ => {
            let mut end = 0;
            let member = |number| {
                let (datatype, offset) = (random(rng, depth - 1), end + rng.usize(..3));
                end = offset + datatype.size();
                Member { name: vec![b'm'; 3 * number + 2].into(), offset, datatype }
            };
            let members = (0..depth + 1).map(member).collect();
            Datatype::new(end + 1, Class::Compound(members)).unwrap()
        }
    }
}

#[test]
fn a_type_survives_a_file_of_any_address_width() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let (datatype, widths) = (random(&mut rng, 3), Widths { offset: 2 << rng.u8(..4), length: 8 });
        let stored = datatype.to_file(widths).unwrap();
        assert_eq!(Datatype::decode(&stored.encode(widths), widths).unwrap(), stored);
        assert_eq!(stored.to_memory().unwrap(), datatype);
        assert_eq!(Datatype::decode_to_memory(&datatype.encode(widths)).unwrap(), datatype);
    }
}

#[test]
fn a_damaged_type_is_refused_or_safe_to_convert() {
    let (mut rng, mut refused, mut converted) = (Rng::with_seed(2), 0, 0);
    for _ in 0..10_000 {
        let depth = rng.usize(..3);
        let sound = random(&mut rng, depth).to_file(Widths::DEFAULT).unwrap();
        let mut bytes = sound.encode(Widths::DEFAULT);
        for _ in 0..rng.u8(1..3) {
            let at = rng.usize(..bytes.len());
            bytes[at] = [bytes[at] ^ 1 << rng.u8(..8), 0, 1, 0xff][rng.usize(..4)];
        }
        let Ok(damaged) = Datatype::decode(&bytes, Widths::DEFAULT) else {
            refused += 1;
            continue;
        };
        let native = damaged.native(true).unwrap_or(sound);
        for (src, dst) in [(&damaged, &native), (&native, &damaged)] {
            if let (Ok(conversion), ..4096) = (Conversion::new(src, dst), src.size().max(dst.size())) {
                let elements: Vec<_> = (0..2 * src.size()).map(|_| [0, 0xff, rng.u8(..)][rng.usize(..3)]).collect();
                let outcome = conversion.run(2, &elements, &mut vec![0; 2 * dst.size()], &mut Heaps::default());
                converted += usize::from(outcome.is_ok());
            }
        }
    }
    assert!(refused > 2000 && converted > 2000, "{refused} refused, {converted} converted");
}

#[test]
fn nesting_is_bounded() {
    let deepest = (0..MAX_DEPTH).fold(Datatype::native_f32(), |base, _| Datatype::sequence(base).unwrap());
    assert!(matches!(Datatype::sequence(deepest.clone()), Err(TypeError::Limit { .. })));
    let bytes = deepest.encode(Widths::DEFAULT);
    assert_eq!(Datatype::decode_to_memory(&bytes).unwrap(), deepest);
    let endless = bytes[..8].repeat(100_000);
    assert!(matches!(Datatype::decode(&endless, Widths::DEFAULT), Err(FormatError::Limit { .. })));
}

#[test]
fn a_compound_too_long_for_version_1_still_fits_a_message() {
    let mut wide = Datatype::compound(2000).unwrap();
    (0..2000).for_each(|n| wide.insert(n.to_string().as_bytes(), n, Datatype::native_integer(1, true)).unwrap());
    let bytes = wide.encode(Widths::DEFAULT);
    assert!(bytes.len() < u16::MAX.into());
    assert_eq!(Datatype::decode(&bytes, Widths::DEFAULT).unwrap(), wide);
}

#[test]
fn a_reference_in_another_encoding_is_refused() {
    let message = |flags| [0x47, flags, 0, 0, 18, 0, 0, 0];
    assert_eq!(Datatype::decode(&message(0x12), Widths::DEFAULT).unwrap().encode(Widths::DEFAULT), message(0x12));
    for flags in [0x02, 0x23] {
        assert!(matches!(Datatype::decode(&message(flags), Widths::DEFAULT), Err(FormatError::Version { .. })));
    }
}

#[test]
fn a_half_is_native_only_where_the_compiler_has_one() {
    let half = |order| Datatype::float(FloatFields::F16, order);
    assert_eq!(half(ByteOrder::Big).native(true).unwrap(), half(ByteOrder::NATIVE));
    assert_eq!(half(ByteOrder::Big).native(false).unwrap(), Datatype::native_f32());
    assert_eq!(Datatype::float(FloatFields::BFLOAT16, ByteOrder::Big).native(true).unwrap(), Datatype::native_f32());
}

#[test]
fn a_compound_has_gaps_until_its_members_fill_it() {
    let (mut pair, number) = (Datatype::compound(8).unwrap(), Datatype::native_f32());
    pair.insert(b"second", 4, number.clone()).unwrap();
    assert_eq!(Datatype::array(pair.clone(), &[2]).unwrap().occupied().unwrap(), [4..8, 12..16]);
    pair.insert(b"first", 0, number).unwrap();
    assert!(!pair.has_gaps() && Conversion::of_members(&pair).unwrap().is_identity());
}
