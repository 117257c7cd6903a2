//! Random types through the encoder, both forms and the decoder, whole and damaged.

use std::cell::Cell;

use h5keel_judge::property::check;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::datatype::Sign;
use crate::{FormatError, Widths};

/// A type that holds no other, but for the base of an enumeration or a complex type.
fn simple_type() -> BoxedStrategy<Datatype> {
    let order = || select(&[ByteOrder::Little, ByteOrder::Big]);
    let float = || {
        let fields = select(&[FloatFields::F16, FloatFields::F32, FloatFields::X87, FloatFields::F128]);
        (fields, order()).prop_map(|(fields, order)| Datatype::float(fields, order))
    };
    prop_oneof![
        (1..=16_u8, any::<bool>(), order()).prop_map(|(size, signed, order)| Datatype::integer(
            size,
            Sign::signed_if(signed),
            order
        )),
        float(),
        Just(Datatype::float(FloatFields::F64, ByteOrder::Vax)),
        (1..=8_u8, order()).prop_map(|(size, order)| Datatype::bitfield(size, order)),
        (1..300_usize).prop_map(|size| Datatype::string(size, Text::FORTRAN).unwrap()),
        Just(Datatype::var_string(Text { charset: Charset::Utf8, ..Text::C })),
        (0..18_usize).prop_map(|len| Datatype::opaque(3, &vec![b't'; len]).unwrap()),
        select(&[ReferenceKind::Object, ReferenceKind::Region, ReferenceKind::Any]).prop_map(Datatype::reference),
        float().prop_map(|part| Datatype::complex(part).unwrap()),
        (1..10_u8, order()).prop_map(|(count, order)| enumeration(count, order)),
    ]
    .boxed()
}

fn enumeration(count: u8, order: ByteOrder) -> Datatype {
    let mut names = Datatype::enumeration(Datatype::integer(2, Sign::Signed, order)).unwrap();
    (1..=count).for_each(|n| names.insert_name(&vec![b'e'; n.into()], &[n, 0]).unwrap());
    names
}

/// Each type comes with the length of the gap before it.
fn compound(parts: Vec<(usize, Datatype)>) -> Datatype {
    let mut end = 0;
    let mut members = Vec::new();
    for (number, (gap, datatype)) in parts.into_iter().enumerate() {
        let member = Member { name: vec![b'm'; 3 * number + 2].into(), offset: end + gap, datatype };
        end = member.range().end;
        members.push(member);
    }
    Datatype::new(end + 1, Class::Compound(members)).unwrap()
}

/// A type with at most `depth` levels of sequences, arrays and compounds.
fn nested_type(depth: usize) -> BoxedStrategy<Datatype> {
    if depth == 0 {
        return simple_type();
    }
    let inner = nested_type(depth - 1);
    prop_oneof![
        10 => simple_type(),
        1 => inner.clone().prop_map(|base| Datatype::sequence(base).unwrap()),
        1 => (inner.clone(), 1..=3_usize).prop_map(|(base, rank)| Datatype::array(base, &[2, 1, 3][..rank]).unwrap()),
        4 => vec((0..3_usize, inner), 1..=depth + 1).prop_map(compound),
    ]
    .boxed()
}

#[test]
fn a_type_survives_a_file_of_any_address_width() {
    check(1000, (nested_type(3), select(&[2, 4, 8, 16])), |(datatype, offset)| {
        let widths = Widths { offset, length: 8 };
        let stored = datatype.to_file(widths).unwrap();
        assert_eq!(Datatype::decode(&stored.encode(widths), widths).unwrap(), stored);
        assert_eq!(stored.to_memory().unwrap(), datatype);
        assert_eq!(Datatype::decode_to_memory(&datatype.encode(widths)).unwrap(), datatype);
    });
}

#[derive(Clone, Copy, Debug)]
enum ByteChange {
    FlipBit(u8),
    Set(u8),
}

#[test]
fn a_damaged_type_is_refused_or_safe_to_convert() {
    let datatype = prop_oneof![nested_type(0), nested_type(1), nested_type(2)];
    let change = prop_oneof![
        1 => (0..8_u8).prop_map(ByteChange::FlipBit),
        3 => select(&[0, 1, 0xff]).prop_map(ByteChange::Set),
    ];
    // The bytes of the elements repeat this pattern. A third of them are zeros, and a third are all ones.
    let pattern = vec((-256..512_i16).prop_map(|value| value.clamp(0, 0xff) as u8), 1..40);
    let (refused, converted) = (Cell::new(0), Cell::new(0));
    check(10_000, (datatype, vec((any::<Index>(), change), 1..3), pattern), |(datatype, changes, pattern)| {
        let sound = datatype.to_file(Widths::DEFAULT).unwrap();
        let mut bytes = sound.encode(Widths::DEFAULT);
        for (at, change) in changes {
            match change {
                ByteChange::FlipBit(bit) => *at.get_mut(&mut bytes) ^= 1 << bit,
                ByteChange::Set(value) => *at.get_mut(&mut bytes) = value,
            }
        }
        let Ok(damaged) = Datatype::decode(&bytes, Widths::DEFAULT) else {
            return refused.update(|count| count + 1);
        };
        let native = damaged.native(true).unwrap_or(sound);
        for (src, dst) in [(&damaged, &native), (&native, &damaged)] {
            if let (Ok(conversion), ..4096) = (Conversion::new(src, dst), src.size().max(dst.size())) {
                let elements: Vec<_> = pattern.iter().copied().cycle().take(2 * src.size()).collect();
                let outcome = conversion.run(2, &elements, &mut vec![0; 2 * dst.size()], &mut Heaps::default());
                converted.update(|count| count + usize::from(outcome.is_ok()));
            }
        }
    });
    let (refused, converted) = (refused.get(), converted.get());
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
    (0..2000)
        .for_each(|n| wide.insert(n.to_string().as_bytes(), n, Datatype::native_integer(1, Sign::Signed)).unwrap());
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

#[test]
fn the_padding_of_an_extended_float_is_no_part_of_its_value() {
    let extended = Datatype::float(FloatFields::X87, ByteOrder::Little);
    let with = |changed: usize| std::array::from_fn::<u8, 32, _>(|at| (at == changed).into());
    let is_same = |changed| extended.has_same_values(&[0; 32], &with(changed));
    assert_eq!([0, 9, 10, 15, 16, 25, 26].map(is_same), [false, false, true, true, false, false, true]);
}
