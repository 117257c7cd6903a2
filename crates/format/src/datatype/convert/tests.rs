//! What `capi-tests` cannot reach through `H5Tconvert`: file heaps, written ranges, and the fast loops against the
//! general one.

use std::rc::Rc;

use h5keel_judge::property::check;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::batch::BLOCK;
use super::conversion::Step;
use super::native::FastLoop;
use super::*;
use crate::Widths;
use crate::datatype::tree::Result;
use crate::datatype::{ByteOrder, Datatype, FloatFields, HeapId, ReferenceKind, Sign, Text, TypeError};

#[derive(Default)]
struct Heap(Vec<Vec<u8>>);

impl HeapSource for Heap {
    fn get(&mut self, id: HeapId, out: &mut Vec<u8>) -> Result<()> {
        out.extend(&self.0[id.index as usize]);
        Ok(())
    }
}

impl HeapSink for Heap {
    fn put(&mut self, bytes: &[u8]) -> Result<HeapId> {
        self.0.push(bytes.to_vec());
        Ok(HeapId { collection: 4096, index: self.0.len() as u32 - 1 })
    }
}

fn slot(len: u32, index: u32) -> Vec<u8> {
    [&len.to_le_bytes()[..], &4096_u64.to_le_bytes(), &index.to_le_bytes()].concat()
}

fn relocate(datatype: &Datatype, src: &[u8], mut from: Heap) -> Result<(Vec<u8>, Heap)> {
    let datatype = datatype.to_file(Widths::DEFAULT)?;
    let (mut dst, mut to) = (vec![0xee; src.len()], Heap::default());
    let mut heaps = Heaps { memory: None, source: Some(&mut from), sink: Some(&mut to) };
    Conversion::relocating(&datatype)?.run(src.len() / datatype.size(), src, &mut dst, &mut heaps)?;
    Ok((dst, to))
}

fn compound(size: usize, members: &[(&str, usize, &Datatype)]) -> Datatype {
    let mut compound = Datatype::compound(size).unwrap();
    for &(name, offset, datatype) in members {
        compound.insert(name.as_bytes(), offset, datatype.clone()).unwrap();
    }
    compound
}

#[test]
fn fast_loops_agree_with_the_general_one() {
    let mut types = Vec::new();
    for order in [ByteOrder::Little, ByteOrder::Big] {
        types.extend(
            [1, 2, 4, 8]
                .into_iter()
                .flat_map(|n| [true, false].map(|s| Datatype::integer(n, Sign::signed_if(s), order))),
        );
        types.extend([FloatFields::F32, FloatFields::F64].map(|fields| Datatype::float(fields, order)));
    }
    const COUNT: usize = 300;
    let byte = prop_oneof![4 => select(&[0, 0xff, 0x7f, 0x43]), 1 => any::<u8>()];
    check(2, vec(byte, 8 * COUNT), |bytes| {
        for (src, dst) in types.iter().flat_map(|src| types.iter().map(move |dst| (src, dst))) {
            let fast = Conversion::new(src, dst).unwrap();
            if !matches!(fast.step, Step::Fast(FastLoop::Cast(_) | FastLoop::Swapped(_))) {
                continue;
            }
            let is_cast = is_native_pair(src, dst, || false);
            let step = Step::General(Rc::new(general::General::new(src, dst, is_cast).unwrap()), None);
            let [expected, found] = [Conversion { step, ..fast.clone() }, fast].map(|conversion| {
                let mut out = vec![0; COUNT * dst.size()];
                conversion.run(COUNT, &bytes, &mut out, &mut Heaps::default()).unwrap();
                out
            });
            assert!(expected == found, "{src} to {dst}");
        }
    });
}

#[test]
fn absent_members_and_gaps_are_left_alone() {
    let (short, long) =
        (Datatype::integer(2, Sign::Signed, ByteOrder::Big), Datatype::integer(4, Sign::Signed, ByteOrder::Little));
    let src = compound(4, &[("b", 0, &short), ("a", 2, &short)]);
    let dst = compound(13, &[("a", 0, &long), ("kept", 4, &long), ("b", 8, &long)]);
    let [src, dst] = [src, dst].map(|element| Datatype::array(element, &[2]).unwrap());
    let conversion = Conversion::new(&src, &dst).unwrap();
    assert_eq!(conversion.written().unwrap(), [0..4, 8..12, 13..17, 21..25]);
    assert!(conversion.needs_background());

    let count = BLOCK / 8;
    let mut out = vec![9; count * dst.size()];
    conversion.run(count, &[0, 1, 0xff, 0xfe].repeat(2 * count), &mut out, &mut Heaps::default()).unwrap();
    assert!(out == [0xfe, 0xff, 0xff, 0xff, 9, 9, 9, 9, 1, 0, 0, 0, 9].repeat(2 * count));
}

#[test]
fn a_gap_alone_needs_no_background() {
    let byte = Datatype::native_integer(1, Sign::Unsigned);
    let conversion = Conversion::new(&compound(1, &[("a", 0, &byte)]), &compound(2, &[("a", 1, &byte)])).unwrap();
    assert!(conversion.written().is_some() && !conversion.needs_background());
}

#[test]
fn relocation_follows_nested_sequences_and_tells_null_from_empty() {
    let datatype = Datatype::sequence(Datatype::var_string(Text::C)).unwrap();
    let strings = [slot(2, 2), vec![0; 16], slot(0, 0)].concat();
    let from = Heap(vec![vec![], strings, b"hi".to_vec()]);
    let (dst, to) = relocate(&datatype, &[slot(3, 1), vec![0; 16]].concat(), from).unwrap();
    assert_eq!(dst, [slot(3, 2), vec![0; 16]].concat());
    assert_eq!(to.0, [b"hi".to_vec(), vec![], [slot(2, 0), vec![0; 16], slot(0, 1)].concat()]);
}

#[test]
fn relocation_moves_only_references_that_are_in_the_heap() {
    let object = [&[2, 0, 8, 0x60][..], &[0; 14]].concat();
    let attribute = |index| [vec![4, 0], slot(3, index)].concat();
    let src = [object.clone(), attribute(1)].concat();
    let (dst, to) = relocate(&Datatype::reference(ReferenceKind::Any), &src, Heap(vec![vec![], vec![7; 3]])).unwrap();
    assert_eq!((dst, to.0), ([object, attribute(0)].concat(), vec![vec![7; 3]]));
}

#[test]
fn a_length_past_its_heap_object_is_an_error() {
    let datatype = Datatype::sequence(Datatype::native_f64()).unwrap();
    let result = relocate(&datatype, &slot(u32::MAX, 0), Heap(vec![vec![0; 8]]));
    assert!(matches!(result, Err(TypeError::HeapLength { found: 8, .. })));
}

#[test]
fn a_missing_path_names_both_types() {
    let error = Conversion::new(&Datatype::native_f32(), &Datatype::string(3, Text::C).unwrap()).err().unwrap();
    assert_eq!(error.to_string(), "there is no conversion from f32 to ASCII string of 3 bytes");
}

#[test]
fn a_native_half_rounds_to_even_and_overflows_to_infinity() {
    struct WithHalf;
    impl Resolver for WithHalf {
        fn resolve(&self, _: &Datatype, _: &Datatype) -> Option<Rc<dyn UserConversion>> {
            None
        }

        fn casts(&self, src: &Datatype, dst: &Datatype) -> bool {
            is_native_pair(src, dst, || true)
        }
    }
    let convert = |src: Datatype, bytes: &[u8]| {
        let (half, mut out) = (Datatype::float(FloatFields::F16, ByteOrder::NATIVE), [0; 2]);
        Conversion::with(&src, &half, &WithHalf).unwrap().run(1, bytes, &mut out, &mut Heaps::default()).unwrap();
        u16::from_ne_bytes(out)
    };
    assert_eq!(convert(Datatype::native_f32(), &2049_f32.to_ne_bytes()), 0x6800);
    assert_eq!(convert(Datatype::native_integer(4, Sign::Signed), &100_000_i32.to_ne_bytes()), 0x7c00);
}
