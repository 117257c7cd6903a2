//! One object of an open file, and what its header tells: its times, its comment, its size and its count of links.

use std::rc::Rc;

use h5keel_format::datatype::Datatype;
use h5keel_format::dense::Dense;
use h5keel_format::global_heap::HeapId;
use h5keel_format::header::{ANCHOR_LEN, Header, MAX_MESSAGE_LEN, Times};
use h5keel_format::message::{self, Layout, Message, flag, kind};
use h5keel_format::selection::Dataspace;
use h5keel_format::{Addr, Decoder, Encoder, FormatError, UNDEFINED};

use super::counts::{adjust_link_count, pending_uses};
use crate::error::Result;
use crate::file::{File, Structural, heap_object};
use crate::header::{Body, Kind, Object, Place, Table};
use crate::lifecycle::tidy;
use crate::properties::ObjectCreation;

/// One object of an open file. It holds no state, so it stays good across commits. It keeps an object that has lost its
/// last link from being deleted.
#[derive(Clone)]
pub struct Node {
    pub file: Rc<File>,
    pub addr: Addr,
    /// Shared by all nodes of the object, and by the file's list of them.
    token: Rc<()>,
}

impl Drop for Node {
    fn drop(&mut self) {
        if Rc::strong_count(&self.token) == 2 {
            self.file.local.nodes.borrow_mut().remove(&self.addr);
        }
    }
}

/// Who takes part in a look-up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// This rank alone.
    Private,
    /// All ranks, as part of a structural call.
    Structural,
}

/// The size of an object's header as of the last commit. Before its first, that of what it holds so far.
pub struct HeaderSize {
    pub version: u8,
    pub chunks: usize,
    pub messages: usize,
    pub total: u64,
    /// The bytes in the bodies of messages.
    pub content: u64,
    /// A bit for each kind of message that it holds, and for each that is shared.
    pub present: u64,
    pub shared: u64,
}

impl File {
    pub fn root(self: &Rc<Self>) -> Node {
        Node::new(self, self.superblock().root)
    }
}

impl Node {
    fn new(file: &Rc<File>, addr: Addr) -> Self {
        let token = file.local.nodes.borrow_mut().entry(addr).or_default().clone();
        Self { file: file.clone(), addr, token }
    }

    /// The object as it is now, read by this rank alone if need be. Do not hold it across a change.
    pub fn object(&self) -> Result<Rc<Object>> {
        self.file.private_object(self.addr)
    }

    pub(crate) fn object_in(&self, scope: Scope) -> Result<Rc<Object>> {
        match scope {
            Scope::Private => self.object(),
            Scope::Structural => Structural::enter(&self.file).object(self.addr),
        }
    }

    /// Runs `look`. A damaged message that it meets has no address of its own, and gets this object's.
    pub(crate) fn within<T>(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        look().map_err(|error| error.at(self.addr))
    }

    /// Another object of the same file.
    pub fn at(&self, addr: Addr) -> Self {
        Self::new(&self.file, addr)
    }

    /// Whether the two are one object.
    pub fn is(&self, other: &Node) -> bool {
        self.addr == other.addr && self.shares_file_with(other)
    }

    pub fn shares_file_with(&self, other: &Node) -> bool {
        Rc::ptr_eq(&self.file, &other.file)
    }

    /// The link count that the next commit will store, as far as this rank knows.
    pub fn hard_links(&self) -> Result<u32> {
        let object = self.object()?;
        let pending = if object.kind() == Kind::Datatype { pending_uses(&self.file, self.addr)? } else { 0 };
        Ok(object.prefix.link_count.saturating_add_signed(pending))
    }

    /// # Structural
    /// `H5Oincr_refcount` and `H5Odecr_refcount`.
    pub fn force_link_count(&self, by: i32) -> Result<()> {
        let change = Structural::begin(&self.file)?;
        change.note(format_args!("changed a link count by {by}"), self.addr);
        adjust_link_count(change, self.addr, by)
    }

    /// # Structural
    /// Stores an encoded `selection` of this dataset, for an older reference to a region. The program gets the address
    /// at once, so all ranks must agree on it.
    pub fn refer_to_region(&self, selection: &[u8]) -> Result<HeapId> {
        let file = &*self.file;
        let change = Structural::begin(file)?;
        change.claim()?;
        change.take_end_back()?;
        let object = Encoder::collect(file.widths(), |e| _ = e.addr(self.addr).bytes(selection));
        let weight = 32 + object.len();
        let id = change.replica().regions.add(object, &mut change.space(), file.widths())?;
        file.local.gain_weight(weight);
        change.note(format_args!("created a region reference"), (self.addr, selection));
        tidy(file).map(|()| id)
    }

    /// This dataset's extent with an encoded `selection`.
    pub fn region(&self, selection: &[u8]) -> Result<Dataspace> {
        let extent = self.object()?.description()?.extent.clone();
        let mut decoder = Decoder::new("reference", selection, self.file.widths());
        self.within(|| Ok(Dataspace::decode_selection(&mut decoder, Some(extent))?))
    }

    /// Zeros for what is not recorded.
    pub fn times(&self) -> Result<Times> {
        self.within(|| self.object()?.times())
    }

    /// # Structural
    /// An empty comment removes it. Rank 0's is kept.
    pub fn set_comment(&self, comment: &[u8]) -> Result<()> {
        let file = &*self.file;
        let change = Structural::begin(file)?;
        FormatError::check_limit("the length of a comment", comment.len() as u64, MAX_MESSAGE_LEN as u64 - 1)?;
        change.note(format_args!("set a comment"), self.addr);
        let mut object = change.edit(self.addr)?;
        object.messages.retain(|message| message.kind != kind::COMMENT);
        if !comment.is_empty() {
            object
                .messages
                .push(Message::build(kind::COMMENT, 0, file.widths(), |e| message::encode_comment(comment, e)));
        }
        drop(object);
        tidy(file)
    }

    /// # Structural
    /// A named datatype that nothing links to yet, in this node's file.
    pub fn commit_datatype(&self, datatype: &Datatype, creation: &ObjectCreation) -> Result<Node> {
        let file = &*self.file;
        let change = Structural::begin(file)?;
        datatype.check_storable()?;
        file.limits().check_datatype(datatype)?;
        let datatype = datatype.to_file(file.widths())?;
        let body = datatype.encode(file.widths());
        FormatError::check_limit("the encoded size of a named datatype", body.len() as u64, MAX_MESSAGE_LEN as u64)?;
        change.note(format_args!("committed the datatype {datatype}"), &body);
        let message = Message::new(kind::DATATYPE, flag::CONSTANT | flag::DONT_SHARE, body);
        Ok(self.at(change.add_object(Object::new(creation, vec![message], Body::Datatype(datatype)))?))
    }

    pub fn header_size(&self) -> Result<HeaderSize> {
        let object = self.object()?;
        let header = object
            .stored
            .as_ref()
            .map(|_| self.file.metadata.read(|source| Ok(Header::read(source, self.addr)?)))
            .transpose()?;
        let mut unsaved = Vec::new();
        if header.is_none() {
            object.present_messages(&self.file.caches.types, self.file.widths(), &mut unsaved)?;
        }
        let messages = header.as_ref().map_or(&unsaved, |header| &header.messages);
        let (version, continuations, total) = match &header {
            Some(header) => {
                let blocks = &header.continuations;
                (
                    header.version,
                    blocks.len(),
                    header.first_chunk_len + blocks.iter().map(|block| block.len).sum::<u64>(),
                )
            }
            None => (2, 1, ANCHOR_LEN + object.prefix.body_len(messages)),
        };
        let bits = |flags| {
            let kinds = messages.iter().filter(|message| message.flags & flags == flags).map(|message| message.kind);
            kinds.fold(0, |bits, kind| bits | 1_u64.checked_shl(kind.into()).unwrap_or(0))
        };
        let content = messages.iter().map(|message| message.body.len() as u64).sum();
        let chunks = 1 + continuations;
        let messages = messages.len() + continuations;
        Ok(HeaderSize { version, chunks, messages, total, content, present: bits(0), shared: bits(flag::SHARED) })
    }

    /// The bytes in the indexes and in the heap of dense links, and of dense attributes, as of the last commit.
    /// A virtual dataset has its list of mappings in place of the first heap.
    pub fn dense_sizes(&self) -> Result<[[u64; 2]; 2]> {
        let object = self.object()?;
        let measure = |table: &Table| match table.place {
            Place::Dense(addresses) => {
                self.file.metadata.read(|source| Ok(Dense::open(source, table.kind, addresses)?.sizes(source)?))
            }
            _ => Ok([0; 2]),
        };
        let mut mappings = Vec::new();
        if let Body::Dataset(description) = &object.body
            && let Layout::Virtual(id) = description.layout
            && id.collection != UNDEFINED
        {
            heap_object(&self.file, id, &mut mappings)?;
        }
        let own = object.links().map_or(Ok([0, mappings.len() as u64]), |links| measure(&links.table))?;
        Ok([own, measure(&object.attributes)?])
    }
}
