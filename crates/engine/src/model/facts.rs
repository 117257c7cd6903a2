//! What any object's header tells: its times, its comment, its size, and how it was created. Also named datatypes,
//! which are nothing but a header.

use std::time::SystemTime;

use h5keel_format::FormatError;
use h5keel_format::datatype::Datatype;
use h5keel_format::dense::Dense;
use h5keel_format::header::{ANCHOR_LEN, Header, MAX_MESSAGE_LEN, Times};
use h5keel_format::message::{self, Message, flag, kind};

use super::Node;
use super::object::{Body, Kind, Object};
use super::properties::{GroupCreation, ObjectCreation};
use super::table::{Place, Table};
use crate::error::Result;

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

pub(super) fn now() -> u32 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32)
}

impl Object {
    pub fn creation(&self) -> ObjectCreation {
        let prefix = &self.prefix;
        // A version 1 header has no flag for it, and stock says yes.
        let track_times = prefix.times.is_some() || self.stored.as_ref().is_some_and(|stored| stored.version == 1);
        ObjectCreation {
            attribute_order: prefix.attribute_order,
            attribute_phase_change: prefix.attribute_phase_change,
            track_times,
        }
    }

    pub fn group_creation(&self) -> Result<GroupCreation> {
        let links = self.links()?;
        Ok(GroupCreation {
            object: self.creation(),
            link_order: links.info.order,
            info: links.group_info,
            ..GroupCreation::default()
        })
    }

    fn times(&self) -> Result<Times> {
        let change = match (self.prefix.times, self.message(kind::TIME), self.message(kind::OLD_TIME)) {
            (Some(times), ..) => return Ok(times),
            (_, Some(time), _) => message::decode_time(time)?,
            (.., Some(time)) => message::decode_old_time(time)?,
            _ => 0,
        };
        Ok(Times { change, ..Times::default() })
    }

    /// Empty if it has none.
    pub fn comment(&self) -> &[u8] {
        self.message(kind::COMMENT).map_or(&[], message::decode_comment)
    }

    /// A named datatype, in file form.
    pub fn datatype(&self) -> Result<&Datatype> {
        if let Body::Datatype(datatype) = &self.body {
            Ok(datatype)
        } else {
            Err(self.refusal(Kind::Datatype, "named datatype"))
        }
    }

    fn message(&self, kind: u16) -> Option<&[u8]> {
        self.messages.iter().find(|message| message.kind == kind).map(|message| &message.body[..])
    }
}

impl Node {
    /// Zeros for what is not recorded.
    pub fn times(&self) -> Result<Times> {
        self.within(|| self.object()?.times())
    }

    /// # Structural
    /// An empty comment removes it. Rank 0's is kept.
    pub fn set_comment(&self, comment: &[u8]) -> Result<()> {
        let file = &*self.file;
        file.check_changeable()?;
        FormatError::check_limit("the length of a comment", comment.len() as u64, MAX_MESSAGE_LEN as u64 - 1)?;
        file.note(format_args!("set a comment"), self.addr);
        let mut object = file.edit(self.addr)?;
        object.messages.retain(|message| message.kind != kind::COMMENT);
        if !comment.is_empty() {
            object
                .messages
                .push(Message::build(kind::COMMENT, 0, file.widths(), |e| message::encode_comment(comment, e)));
        }
        drop(object);
        file.tidy()
    }

    /// # Structural
    /// A named datatype that nothing links to yet, in this node's file.
    pub fn commit_datatype(&self, datatype: &Datatype, creation: &ObjectCreation) -> Result<Node> {
        let file = &*self.file;
        file.check_changeable()?;
        datatype.check_storable()?;
        file.check_datatype(datatype)?;
        let datatype = datatype.to_file(file.widths())?;
        let body = datatype.encode(file.widths());
        FormatError::check_limit("the encoded size of a named datatype", body.len() as u64, MAX_MESSAGE_LEN as u64)?;
        file.note(format_args!("committed the datatype {datatype}"), &body);
        let message = Message::new(kind::DATATYPE, flag::CONSTANT | flag::DONT_SHARE, body);
        Ok(self.at(file.add(Object::new(creation, vec![message], Body::Datatype(datatype)))))
    }

    pub fn header_size(&self) -> Result<HeaderSize> {
        let object = self.object()?;
        let header = object
            .stored
            .as_ref()
            .map(|_| self.file.metadata.read(|source| Ok(Header::read(source, self.addr)?)))
            .transpose()?;
        let messages = header.as_ref().map_or(&object.messages, |header| &header.messages);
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
        let (chunks, messages) = (1 + continuations, messages.len() + continuations);
        Ok(HeaderSize { version, chunks, messages, total, content, present: bits(0), shared: bits(flag::SHARED) })
    }

    /// The bytes in the indexes and in the heap of dense links, and of dense attributes, as of the last commit.
    pub fn dense_sizes(&self) -> Result<[[u64; 2]; 2]> {
        let object = self.object()?;
        let measure = |table: &Table| match table.place {
            Place::Dense(addresses) => {
                self.file.metadata.read(|source| Ok(Dense::open(source, table.kind, addresses)?.sizes(source)?))
            }
            _ => Ok([0; 2]),
        };
        Ok([object.links().map_or(Ok([0; 2]), |links| measure(&links.table))?, measure(&object.attributes)?])
    }
}
