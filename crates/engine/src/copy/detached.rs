//! Elements on their way from one file to another. They are in memory form, but their "pointers" only number the
//! blocks that travel with them.

use std::cell::RefCell;

use h5keel_format::datatype::{Class, Conversion, Datatype, MemoryHeap, ReferenceKind, TypeError};

use crate::error::{Result, resize};
use crate::file::{Attribute, File};

const WORD: usize = size_of::<usize>();

/// Takes blocks, numbered from 1, and once it is sealed gives them back.
#[derive(Default)]
pub struct Stored {
    taken: RefCell<Vec<Vec<u8>>>,
    sealed: Vec<Vec<u8>>,
}

fn word(bytes: &[u8], index: usize) -> usize {
    usize::from_ne_bytes(bytes.as_chunks::<WORD>().0[index])
}

impl Stored {
    pub fn seal(&mut self) {
        self.sealed = self.taken.take();
    }
}

impl MemoryHeap for Stored {
    fn string(&self, pointer: usize) -> &[u8] {
        &self.sealed[pointer - 1]
    }

    fn bytes(&self, pointer: usize, len: usize) -> &[u8] {
        &self.sealed[pointer - 1][..len]
    }

    fn allocate(&self, bytes: &[u8], _: bool) -> Result<usize, TypeError> {
        let mut taken = self.taken.borrow_mut();
        taken.push(bytes.to_vec());
        Ok(taken.len())
    }

    fn encode_reference(&self, reference: &[u8], out: &mut Vec<u8>) -> Result<(), TypeError> {
        out.extend_from_slice(self.string(word(reference, 0)));
        Ok(())
    }

    fn decode_reference(&self, encoded: &[u8], reference: &mut [u8]) -> Result<(), TypeError> {
        reference[..WORD].copy_from_slice(&self.allocate(encoded, false)?.to_ne_bytes());
        Ok(())
    }
}

pub struct Values {
    pub datatype: Datatype,
    pub bytes: Vec<u8>,
    pub stored: Stored,
}

/// Replaces the stored form of a reference that is not null. To leave nothing makes it null.
type Edit<'a> = &'a mut dyn FnMut(ReferenceKind, &mut Vec<u8>) -> Result<()>;

impl Values {
    /// `count` elements of a type in file form, as `read` converts them.
    pub fn read(
        in_file: &Datatype,
        count: u64,
        read: impl FnOnce(Conversion, &Stored, &mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let mut values = Self { datatype: in_file.to_memory()?, bytes: Vec::new(), stored: Stored::default() };
        resize(&mut values.bytes, count.saturating_mul(values.datatype.size() as u64))?;
        read(Conversion::new(in_file, &values.datatype)?, &values.stored, &mut values.bytes)?;
        values.stored.seal();
        Ok(values)
    }

    pub fn of_attribute(file: &File, attribute: &Attribute) -> Result<Self> {
        Self::read(&attribute.datatype, attribute.elements() as u64, |conversion, stored, out| {
            attribute.read(file, &conversion, Some(stored), out)
        })
    }

    /// At any depth.
    pub fn edit_references(&mut self, edit: Edit<'_>) -> Result<()> {
        edit_each(&self.datatype, &mut self.bytes, &mut self.stored.sealed, edit)
    }
}

fn edit_each(datatype: &Datatype, elements: &mut [u8], blocks: &mut [Vec<u8>], edit: Edit<'_>) -> Result<()> {
    if !datatype.has_references() {
        return Ok(());
    }
    for element in elements.chunks_exact_mut(datatype.size()).filter(|element| element.iter().any(|byte| *byte != 0)) {
        match datatype.class() {
            Class::Compound(members) => {
                members
                    .iter()
                    .try_for_each(|member| edit_each(&member.datatype, &mut element[member.range()], blocks, edit))?;
            }
            Class::Array { base, .. } => edit_each(base, element, blocks, edit)?,
            Class::Sequence { base, .. } => {
                let at = word(element, 1) - 1;
                let mut block = std::mem::take(&mut blocks[at]);
                edit_each(base, &mut block, blocks, edit)?;
                blocks[at] = block;
            }
            Class::Reference { kind: ReferenceKind::Any, .. } => {
                edit(ReferenceKind::Any, &mut blocks[word(element, 0) - 1])?
            }
            &Class::Reference { kind, .. } => {
                let mut bytes = element.to_vec();
                edit(kind, &mut bytes)?;
                bytes.resize(element.len(), 0);
                element.copy_from_slice(&bytes);
            }
            _ => {}
        }
    }
    Ok(())
}
