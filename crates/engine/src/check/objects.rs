//! Every object that links lead to: its header, its links and attributes, and its link count.

use std::sync::Arc;

use h5keel_common::tool::Severity;
use h5keel_format::audit::{Audit, Claiming};
use h5keel_format::datatype::Datatype;
use h5keel_format::dense::{Dense, DenseAddresses, Kind};
use h5keel_format::header::Header;
use h5keel_format::message::{
    Attribute, AttributeInfo, ExternalFile, Link, LinkInfo, MaybeShared, Message, Target, decode_old_time, decode_time,
    kind,
};
use h5keel_format::symbol_table::SymbolTable;
use h5keel_format::{Addr, Damage, Extent, FormatError, Source, UNDEFINED};
use rustc_hash::FxHashSet;

use super::census::{FILE, text};
use super::checker::Checker;
use crate::error::Result;
use crate::header::{Body, Object, SharedMessages};

const HEADER: &str = "object header";

impl Checker<'_> {
    /// Breadth first, so that an object is named by its shortest path.
    pub(super) fn all_objects(&self, root: Addr) {
        self.census.borrow_mut().meet(root, FILE, Some(b""), 1);
        let mut number = FILE + 1;
        while number < self.census.borrow().members.len() && !self.is_exhausted() {
            self.current.set(number);
            self.findings.borrow_mut().totals.objects += 1;
            self.object(self.here());
            number += 1;
        }
        self.link_counts();
    }

    /// Reads a header, and claims its blocks.
    pub(super) fn header(&self, addr: Addr) -> Option<Header> {
        let header = self.passed(Header::read(self, addr))?;
        self.claim(HEADER, addr, header.first_chunk_len);
        header
            .continuations
            .iter()
            .for_each(|block| _ = self.claim("object header continuation", block.addr, block.len));
        Some(header)
    }

    fn sharing(&self) -> SharedMessages<'_> {
        SharedMessages { source: self, table: self.extension.shared.as_ref(), types: &self.types }
    }

    fn object(&self, addr: Addr) {
        let Some(header) = self.header(addr) else { return };
        self.census.borrow_mut().members[self.current.get()].link_count = Some(header.prefix.link_count);
        // One at a time, so that a bad message does not hide the objects that the others lead to.
        let mut names = FxHashSet::default();
        for message in &header.messages {
            if let Some(Some(name)) = self.passed(self.message(message))
                && !names.insert((message.kind, name))
            {
                self.fault(FormatError::damaged(HEADER, addr, Damage::Holds("one name twice")));
            }
        }
        match self.passed(Object::read(self.sharing(), addr)).map(|object| object.body) {
            Some(Body::Group(_)) | None => {}
            Some(_) if self.current.get() == FILE + 1 => {
                self.fault(FormatError::damaged(HEADER, addr, Damage::Missing("root group")));
            }
            Some(Body::Dataset(description)) => {
                description.committed.into_iter().for_each(|datatype| self.meet(datatype, None, 1));
                self.dataset(&description);
            }
            Some(Body::Datatype(_)) => {}
            Some(Body::Unreadable(_, cause)) => {
                _ = Arc::into_inner(cause).map(|cause| self.passed(Err::<(), _>(cause)))
            }
        }
    }

    /// Checks what opening the object does not. Returns the name of a link or an attribute.
    fn message(&self, message: &Message) -> Result<Option<Vec<u8>>> {
        let body = &message.body;
        let widths = self.widths();
        match message.kind {
            kind::LINK => return Ok(Some(self.link(Link::decode(body, widths)?))),
            kind::ATTRIBUTE => return self.attribute(&self.sharing().body(message)?.0).map(Some),
            kind::LINK_INFO => self.dense(Kind::Links, LinkInfo::decode(body, widths)?.dense())?,
            kind::ATTRIBUTE_INFO => {
                let kind = Kind::Attributes { shared_heap: self.shared_attributes() };
                self.dense(kind, AttributeInfo::decode(body, widths)?.dense())?;
            }
            kind::SYMBOL_TABLE => SymbolTable::audit(self, body, self.extension.k, &mut |link| _ = self.link(link))?,
            kind::EXTERNAL_FILES => _ = ExternalFile::read_list(&Claiming(self, "local heap"), body)?,
            kind::TIME => _ = decode_time(body)?,
            kind::OLD_TIME => _ = decode_old_time(body)?,
            _ => {}
        }
        Ok(None)
    }

    fn dense(&self, kind: Kind, addresses: Option<DenseAddresses>) -> Result<()> {
        if let Some(addresses) = addresses {
            Dense::open(self, kind, addresses)?.audit(self, &mut |message| _ = self.passed(self.message(message)));
        }
        Ok(())
    }

    fn shared_attributes(&self) -> Option<Addr> {
        self.extension.shared.as_ref()?.heap_for(kind::ATTRIBUTE)
    }

    fn meet(&self, addr: Addr, name: Option<&[u8]>, uses: u64) {
        self.census.borrow_mut().meet(addr, self.current.get(), name, uses);
    }

    fn link(&self, link: Link) -> Vec<u8> {
        if let Target::Hard(addr) = link.target {
            self.meet(addr, Some(&link.name), 1);
        }
        link.name
    }

    fn attribute(&self, body: &[u8]) -> Result<Vec<u8>> {
        let widths = self.widths();
        let Attribute { name, datatype, extent, data, .. } = Attribute::decode(body, widths)?;
        let (datatype, committed) = match datatype {
            MaybeShared::Inline(body) => (body, None),
            MaybeShared::Shared(shared) => self.sharing().follow(kind::DATATYPE, &shared)?,
        };
        // Attributes that are stored once count as one user, and are not told apart here.
        committed.into_iter().for_each(|addr| self.meet(addr, None, self.shared_attributes().is_none().into()));
        let datatype = Datatype::decode(&datatype, widths)?;
        let extent = match extent {
            MaybeShared::Inline(extent) => extent,
            MaybeShared::Shared(shared) => Extent::decode(&self.sharing().follow(kind::DATASPACE, &shared)?.0, widths)?,
        };
        let len = extent.elements().unwrap_or(u64::MAX).saturating_mul(datatype.size() as u64);
        let short = || FormatError::damaged("attribute message", UNDEFINED, Damage::Truncated);
        let data = data.get(..len as usize).ok_or_else(short)?;
        self.elements(&datatype, data, &|_| Some(format!("attribute {}", text(&name))));
        Ok(name)
    }

    fn link_counts(&self) {
        let totals = self.findings.borrow().totals;
        let saw_all = totals.damaged + totals.unchecked == 0 && self.shared_attributes().is_none();
        for (number, member) in self.census.borrow().members.iter().enumerate() {
            let Some(count) = member.link_count.map(u64::from).filter(|count| *count != member.uses) else { continue };
            let (addr, uses) = (member.addr, member.uses);
            let facts = format!("the object header at address {addr} has a link count of {count}, and {uses} uses");
            self.current.set(number);
            if count < uses {
                self.say(Severity::Damage, addr, format!("{facts}: removing one could free it under the others"));
            } else if saw_all {
                self.note(addr, &format!("{facts}: its space will never be freed"));
            }
        }
    }
}
