//! One attribute with its value, to and from its message.

use h5keel_format::datatype::{Conversion, Datatype, Heaps, MemoryHeap};
use h5keel_format::global_heap::Plan;
use h5keel_format::message::{self, Charset, MaybeShared, Shared, kind};
use h5keel_format::{Addr, Damage, Encoder, Extent, FormatError, SharedExtent, UNDEFINED};
use serde_bytes::ByteBuf;
use smallvec::SmallVec;

use super::heap::{Detacher, relocate, with_blobs};
use super::owner::File;
use crate::error::{Result, resize};
use crate::header::{Edits, Standing};

/// Most names and values are short enough to need no allocation.
type Short = SmallVec<[u8; SHORT]>;
const SHORT: usize = 24;

/// A copy of one attribute, value included.
pub struct Attribute {
    pub name: Short,
    pub charset: Charset,
    /// In file form.
    pub datatype: Datatype,
    /// The named datatype that it uses.
    pub committed: Option<Addr>,
    pub extent: SharedExtent,
    pub data: Short,
    /// Its place in the order of creation, if the object tracks that.
    pub order: Option<u16>,
    /// The variable-length data that the value leads to, until a commit puts that in the global heap.
    pub(crate) blobs: Vec<ByteBuf>,
}

/// `SmallVec`'s own `clone` goes byte by byte.
impl Clone for Attribute {
    fn clone(&self) -> Self {
        Self {
            name: Short::from_slice(&self.name),
            datatype: self.datatype.clone(),
            extent: self.extent.clone(),
            data: Short::from_slice(&self.data),
            blobs: if self.blobs.is_empty() { Vec::new() } else { self.blobs.clone() },
            ..*self
        }
    }
}

impl Attribute {
    /// With a value of zeros. `datatype` is in file form.
    pub fn new(
        name: &[u8],
        charset: Charset,
        datatype: Datatype,
        committed: Option<Addr>,
        extent: impl Into<SharedExtent>,
    ) -> Result<Self> {
        let extent = extent.into();
        datatype.check_storable()?;
        let len = extent.elements().unwrap_or(u64::MAX).saturating_mul(datatype.size() as u64);
        let data = if len <= SHORT as u64 {
            Short::from_buf_and_len([0; SHORT], len as usize)
        } else {
            let mut long = Vec::new();
            resize(&mut long, len).map(|()| long.into())?
        };
        Ok(Self {
            name: Short::from_slice(name),
            charset,
            datatype,
            committed,
            extent,
            data,
            order: None,
            blobs: Vec::new(),
        })
    }

    pub fn elements(&self) -> usize {
        self.data.len() / self.datatype.size()
    }

    /// Converts the value into `out`. `file` is the one that the attribute came from.
    pub fn read(
        &self,
        file: &File,
        conversion: &Conversion,
        memory: Option<&dyn MemoryHeap>,
        out: &mut [u8],
    ) -> Result<()> {
        if conversion.is_identity() && out.len() == self.data.len() {
            out.copy_from_slice(&self.data);
            return Ok(());
        }
        let source = &mut with_blobs(file, &self.blobs);
        Ok(conversion.run(self.elements(), &self.data, out, &mut Heaps { memory, source: Some(source), sink: None })?)
    }

    /// Converts `values` into this copy, for `Node::write_attribute`. Members that they lack keep their value.
    pub fn assign(
        &mut self,
        file: &File,
        conversion: &Conversion,
        memory: Option<&dyn MemoryHeap>,
        values: &[u8],
    ) -> Result<()> {
        if !conversion.needs_background() {
            self.blobs.clear();
        }
        let count = self.elements();
        let blobs = &mut self.blobs;
        let sink = &mut Detacher(|bytes: &[u8]| {
            Plan::new(file.widths()).check(bytes.len() as u64)?;
            blobs.push(bytes.to_vec().into());
            Ok(blobs.len() - 1)
        });
        Ok(conversion.run(
            count,
            values,
            &mut self.data,
            &mut Heaps { memory, source: Some(&mut with_blobs(file, &[])), sink: Some(sink) },
        )?)
    }

    /// Takes its variable-length data out of the file, so that it can be read after that has been freed.
    pub fn detach(&mut self, file: &File) -> Result<()> {
        if self.datatype.has_heap_data() {
            let (mut data, mut blobs) = (self.data.clone(), Vec::new());
            let sink = &mut Detacher(|bytes: &[u8]| {
                blobs.push(bytes.to_vec().into());
                Ok(blobs.len() - 1)
            });
            relocate(&Conversion::relocating(&self.datatype)?, &mut data, &mut with_blobs(file, &self.blobs), sink)?;
            (self.data, self.blobs) = (data, blobs);
        }
        Ok(())
    }

    /// Puts it among the `edits` of its object.
    pub(crate) fn enter(&self, file: &File, standing: Standing, edits: &mut Edits) -> Result<()> {
        let widths = file.widths();
        let inline;
        let datatype = match self.committed {
            Some(addr) => MaybeShared::Shared(Shared::Committed(addr)),
            None => {
                inline = file.caches.types.encode(&self.datatype, widths);
                MaybeShared::Inline(&inline[..])
            }
        };
        let extent = MaybeShared::Inline(Extent::clone(&self.extent));
        let message =
            message::Attribute { name: &self.name[..], charset: self.charset, datatype, extent, data: &self.data[..] };
        edits.insert_encoded(&self.name, (standing, &self.blobs), |out| {
            Ok(message.encode(&mut Encoder::new(out, widths))?)
        })
    }

    pub(crate) fn decode(file: &File, body: &[u8], order: Option<u16>, blobs: Vec<ByteBuf>) -> Result<Self> {
        let widths = file.widths();
        let message::Attribute { name, charset, datatype, extent, data } =
            message::Attribute::<&[u8]>::read(body, widths)?;
        let follow = |kind, shared| file.metadata.read(|source| Ok(file.sharing(source).follow(kind, &shared)?.0));
        let (datatype, committed) = match datatype {
            MaybeShared::Inline(bytes) => (file.caches.types.decode(bytes, widths)?, None),
            MaybeShared::Shared(Shared::Committed(addr)) => {
                (file.private_object(addr)?.datatype()?.clone(), Some(addr))
            }
            MaybeShared::Shared(shared) => (Datatype::decode(&follow(kind::DATATYPE, shared)?, widths)?, None),
        };
        let extent = match extent {
            MaybeShared::Inline(extent) => extent,
            MaybeShared::Shared(shared) => Extent::decode(&follow(kind::DATASPACE, shared)?, widths)?,
        };
        let len = extent
            .elements()
            .and_then(|elements| elements.checked_mul(datatype.size() as u64))
            .filter(|len| *len <= data.len() as u64);
        let len = len.ok_or_else(|| FormatError::damaged("attribute message", UNDEFINED, Damage::Truncated))?;
        let name = Short::from_slice(name);
        let data = Short::from_slice(&data[..len as usize]);
        Ok(Self { name, charset, datatype, committed, extent: extent.into(), data, order, blobs })
    }
}
