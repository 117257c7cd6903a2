//! Following a shared message to its body, which lies in a fractal heap or in another object's header.

use crate::fractal::Heap;
use crate::header::Header;
use crate::message::{MaybeShared, Shared, SharedTable};
use crate::{Damage, FormatError, Source, UNDEFINED};

impl Shared {
    /// Fetches the body, which is that of a message of `kind`. `table` is the superblock extension's.
    pub fn read(&self, source: &dyn Source, kind: u16, table: Option<&SharedTable>) -> Result<Vec<u8>, FormatError> {
        let missing = |addr, what| FormatError::damaged("shared message", addr, Damage::Missing(what));
        match *self {
            Self::Heap(id) => {
                let heap = table.and_then(|table| table.heap_for(kind)).ok_or_else(|| missing(UNDEFINED, "heap"))?;
                Ok(Heap::open(source, heap)?.object(source, &id)?.to_vec())
            }
            Self::Committed(addr) => {
                let header = Header::read(source, addr)?;
                header.check_unknown()?;
                match header.find(kind).map(|it| it.content(source.widths())).transpose()? {
                    Some(MaybeShared::Inline(body)) => Ok(body.to_vec()),
                    Some(MaybeShared::Shared(heap @ Self::Heap(_))) => heap.read(source, kind, table),
                    _ => Err(missing(addr, "body")),
                }
            }
        }
    }
}
