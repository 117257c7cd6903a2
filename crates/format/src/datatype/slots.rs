//! Where elements in file form lead into the global heap.

use super::{Class, Datatype, ReferenceKind};
use crate::global_heap::HeapId;
use crate::{Decoder, FormatError, Widths};

/// How a 1.12 reference begins that is all in its element: it is to an object, in the same file.
const INLINE_REFERENCE: [u8; 2] = [2, 0];

/// A part of an element that names an object of the global heap.
pub struct Slot<'a> {
    pub id: HeapId,
    /// The least bytes that the object has.
    pub len: usize,
    /// The type of the object's own elements, if they may lead further.
    pub nested: Option<&'a Datatype>,
    /// The object belongs to this element. That of a reference may be named by many, since stock copies it as it is.
    pub is_owner: bool,
}

/// Gives `each` the slots of one `element` that are not null.
pub fn slots<E: From<FormatError>>(
    datatype: &Datatype,
    element: &[u8],
    widths: Widths,
    each: &mut dyn FnMut(Slot<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let mut d = Decoder::new("global heap identifier", element, widths);
    let (count, base) = match datatype.class() {
        _ if !datatype.leads_to_heap() => return Ok(()),
        Class::Compound(members) => {
            return members.iter().try_for_each(|it| slots(&it.datatype, &element[it.range()], widths, each));
        }
        Class::Array { base, .. } => {
            return element.chunks_exact(base.size()).try_for_each(|part| slots(base, part, widths, each));
        }
        Class::Sequence { base, .. } => (d.u32()?, Some(base)),
        Class::Reference { kind: ReferenceKind::Region, .. } => (widths.offset.into(), None),
        Class::Reference { .. } if d.array()? == INLINE_REFERENCE => return Ok(()),
        _ => (d.u32()?, None),
    };
    let id = HeapId::decode(&mut d)?;
    if id.collection == 0 {
        return Ok(());
    }
    let len = count as usize * base.map_or(1, Datatype::size);
    each(Slot {
        id,
        len,
        nested: base.filter(|base| base.leads_to_heap()),
        is_owner: !matches!(datatype.class(), Class::Reference { .. }),
    })
}
