//! Where a dataset's elements are stored, and the elements themselves.

use h5keel_common::tool::Severity;
use h5keel_format::audit::Audit;
use h5keel_format::chunks::{ChunkIndex, Entry};
use h5keel_format::filter::{Checksums, Codec, FilterError};
use h5keel_format::message::{self, Chunked, FillValue, Layout};
use h5keel_format::selection::{Coords, Region};
use h5keel_format::{Addr, FormatError, Source, UNDEFINED};

use super::checker::Checker;
use crate::error::{Error, Result, resize};
use crate::header::{Description, decode_mappings};

/// Unfiltered data is read about this many bytes at a time.
const PIECE: u64 = 4 << 20;

/// One dataset's check.
struct DataCheck<'a, 'b> {
    checker: &'a Checker<'b>,
    description: &'a Description,
    is_read: bool,
    codec: Option<Codec>,
    stored: Vec<u8>,
    raw: Vec<u8>,
}

impl Checker<'_> {
    pub(super) fn dataset(&self, description: &Description) {
        let datatype = &description.datatype;
        if let FillValue::Set(element) = &description.fill.value {
            self.elements(datatype, element, &|_| Some("the fill value".to_owned()));
        }
        let is_read = self.reads_data || datatype.leads_to_heap();
        let codec = (is_read && description.is_filtered()).then(|| Codec::new(&description.pipeline, self.filters));
        self.passed(
            DataCheck { checker: self, description, is_read, codec, stored: Vec::new(), raw: Vec::new() }.check(),
        );
    }
}

impl DataCheck<'_, '_> {
    fn check(&mut self) -> Result<()> {
        let (checker, description) = (self.checker, self.description);
        let element = |number| Some(format!("element {number}"));
        match &description.layout {
            Layout::Compact(bytes) => {
                checker.elements(&description.datatype, &bytes[..description.len()? as usize], &element);
            }
            Layout::Contiguous { .. } if !description.external.is_empty() && self.is_read => {
                checker.say(Severity::Unchecked, checker.here(), "its data is in other files".to_owned());
            }
            Layout::Contiguous { addr: UNDEFINED, .. } => {}
            Layout::Contiguous { addr, .. } => self.unfiltered("data", *addr, description.len()?, &element)?,
            Layout::Chunked(chunked) => self.chunks(chunked)?,
            Layout::Virtual(id) if id.collection == UNDEFINED => {}
            Layout::Virtual(id) => {
                let collection = checker.collection(id.collection)?;
                decode_mappings(collection.get(id.index)?, checker.widths(), &description.extent)
                    .map_err(|error| error.at(id.collection))?;
            }
        }
        Ok(())
    }

    fn chunks(&mut self, chunked: &Chunked) -> Result<(), FormatError> {
        let (checker, description) = (self.checker, self.description);
        let index =
            ChunkIndex::new(chunked, description.extent.max(), description.is_filtered(), checker.extension.k.chunk);
        index.audit(checker, &mut |coords, entry| _ = checker.passed(self.chunk(chunked, coords, entry)))
    }

    fn chunk(&mut self, chunked: &Chunked, coords: &[u64], Entry { addr, size, mask }: Entry) -> Result<()> {
        let checker = self.checker;
        let description = self.description;
        let len = chunked.chunk_len();
        let dims = description.extent.dims();
        let is_filtered = description.is_filtered();
        checker.findings.borrow_mut().totals.chunks += 1;
        let origin: Coords = coords.iter().zip(&chunked.dims).map(|(at, along)| at.saturating_mul(*along)).collect();
        let is_within = |at: &[u64], dims: &[u64]| at.iter().zip(dims).all(|(at, along)| at < along);
        if !is_within(&origin, description.extent.max()) {
            let message = format!("the chunk at address {addr} begins at {origin:?}, past the greatest extent");
            checker.say(Severity::Damage, addr, message);
            return Ok(());
        }
        if size == 0 || !is_filtered && size < len {
            return Err(FormatError::invalid("chunk", addr, "size", size).into());
        }
        if !is_within(&origin, dims) {
            checker.claim("chunk", addr, if is_filtered { size } else { len });
            if !matches!(chunked.index, message::ChunkIndex::Implicit) {
                checker
                    .note(chunked.addr, "its index has chunks outside its extent, as a job that was killed can leave");
            }
            return Ok(());
        }
        // What a chunk holds outside the extent is never read, and need not mean anything.
        let element = |number| {
            let at = Region { origin: origin.clone(), shape: chunked.dims.clone() }.coords(number);
            is_within(&at, dims).then(|| format!("element {at:?}"))
        };
        let at_edge = || origin.iter().zip(&chunked.dims).zip(dims).any(|((at, along), dim)| dim - at < *along);
        if !is_filtered || chunked.unfiltered_edges && at_edge() {
            return self.unfiltered("chunk", addr, len, &element);
        }
        if !checker.claim("chunk", addr, size) || !self.is_read {
            return Ok(());
        }
        self.read(addr, size)?;
        let codec = self.codec.as_mut().expect("filtered data that is read has a codec");
        let decodable = codec.check_decodable(size, mask, len);
        if decodable.is_ok() {
            resize(&mut self.raw, len)?;
        }
        match decodable.and_then(|()| codec.decode(&self.stored, mask, &mut self.raw, Checksums::Verify)) {
            Ok(()) => checker.elements(&description.datatype, &self.raw, &element),
            // It is said once, since it is the same for every chunk.
            Err(cause @ (FilterError::Unavailable(_) | FilterError::NoSzip)) => {
                checker.say(Severity::Unchecked, checker.here(), cause.to_string())
            }
            Err(cause) => return Err(Error::Chunk { addr, cause }),
        }
        Ok(())
    }

    fn unfiltered(
        &mut self,
        what: &'static str,
        addr: Addr,
        len: u64,
        element: &dyn Fn(u64) -> Option<String>,
    ) -> Result<()> {
        let checker = self.checker;
        let datatype = &self.description.datatype;
        if !self.is_read || addr.saturating_add(len) > checker.end() {
            checker.claim(what, addr, len);
            return Ok(());
        }
        let size = datatype.size() as u64;
        let piece = PIECE.next_multiple_of(size);
        for offset in (0..len).step_by(piece as usize) {
            let len = piece.min(len - offset);
            if checker.claim(what, addr + offset, len) && checker.passed(self.read(addr + offset, len)).is_some() {
                checker.elements(datatype, &self.stored, &|number| element(offset / size + number));
            }
        }
        Ok(())
    }

    fn read(&mut self, addr: Addr, len: u64) -> Result<()> {
        resize(&mut self.stored, len)?;
        self.checker.metadata.disk.borrow().read(addr, &mut self.stored)?;
        self.checker.findings.borrow_mut().totals.data_bytes += len;
        Ok(())
    }
}
