//! An object's header, as read from the file or as changed since.

use std::rc::Rc;
use std::sync::Arc;

use h5keel_format::datatype::Datatype;
use h5keel_format::header::{Block, Header, Prefix, Times};
use h5keel_format::message::{
    AttributeInfo, GroupInfo, LinkInfo, MaybeShared, Message, Order, Shared, SharedTable, flag, kind,
};
use h5keel_format::{Addr, Allowance, Damage, FormatError, Source, Widths, dense};

use super::dataset::Description;
use super::properties::{GroupCreation, ObjectCreation};
use super::table::{Edits, Place, Table};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Group,
    Dataset,
    Datatype,
}

#[derive(Clone)]
pub struct Object {
    pub prefix: Prefix,
    /// All but the links, the attributes and the messages that say where those are. Unknown ones are kept.
    pub messages: Vec<Message>,
    pub body: Body,
    pub attribute_info: AttributeInfo,
    pub(super) attributes: Table,
    /// `None` until its first commit.
    pub stored: Option<Footprint>,
    /// How often its link count has risen since then.
    pub links_gained: u32,
}

#[derive(Clone)]
pub enum Body {
    Group(Links),
    Dataset(Rc<Description>),
    Datatype(Datatype),
    /// A dataset or a named datatype whose definition is refused, and why. It cannot be opened, but it does not stop
    /// a visit, and it can be described, renamed and deleted.
    Unreadable(Kind, Arc<Error>),
}

impl Body {
    /// Trouble with reading another block stays an error, since a second try may cure it.
    fn or_unreadable(decoded: Result<Self>, kind: Kind, addr: Addr) -> Result<Self> {
        let cause = match decoded {
            Err(Error::Format(
                cause @ (FormatError::Damaged { cause: Damage::Field { .. } | Damage::Holds(_), .. }
                | FormatError::Version { .. }
                | FormatError::Limit { .. }
                | FormatError::Unsupported(_)),
            )) => cause.at(addr).into(),
            Err(cause @ (Error::Limit { .. } | Error::Type(_))) => cause,
            other => return other,
        };
        Ok(Self::Unreadable(kind, Arc::new(cause)))
    }
}

#[derive(Clone)]
pub struct Links {
    pub info: LinkInfo,
    pub group_info: GroupInfo,
    pub(super) table: Table,
    pub(super) edits: Edits,
}

/// The header as the file has it.
#[derive(Clone)]
pub struct Footprint {
    pub version: u8,
    pub link_count: u32,
    pub first_chunk_len: u64,
    pub continuations: Vec<Block>,
    /// The kind of a message that we do not know and that forbids edits.
    pub forbidding: Option<u16>,
}

/// Follows pointers to messages that are stored elsewhere.
#[derive(Clone, Copy)]
pub struct Sharing<'a> {
    pub source: &'a dyn Source,
    pub table: Option<&'a SharedTable>,
}

impl Sharing<'_> {
    /// The message's real body, and the committed object that has it.
    pub fn body(&self, message: &Message) -> Result<(Vec<u8>, Option<Addr>)> {
        match message.content(self.source.widths())? {
            MaybeShared::Inline(body) => Ok((body.to_vec(), None)),
            MaybeShared::Shared(shared) => self.follow(message.kind, &shared),
        }
    }

    pub fn follow(&self, kind: u16, shared: &Shared) -> Result<(Vec<u8>, Option<Addr>)> {
        let committed = if let Shared::Committed(addr) = shared { Some(*addr) } else { None };
        Ok((shared.read(self.source, kind, self.table)?, committed))
    }

    fn attribute_kind(&self) -> dense::Kind {
        dense::Kind::Attributes { shared_heap: self.table.and_then(|table| table.heap_for(kind::ATTRIBUTE)) }
    }
}

impl Object {
    /// An object that nothing links to yet.
    pub fn new(creation: &ObjectCreation, messages: Vec<Message>, body: Body) -> Self {
        let prefix = Prefix {
            link_count: 0,
            attribute_order: creation.attribute_order,
            attribute_phase_change: creation.attribute_phase_change,
            // Those of rank 0 are stored.
            times: creation.track_times.then(super::facts::now).map(|now| Times {
                access: now,
                modification: now,
                change: now,
                birth: now,
            }),
        };
        let attributes = Table::new(dense::Kind::Attributes { shared_heap: None }, Place::Compact(Vec::new()));
        Self {
            prefix,
            messages,
            body,
            attribute_info: AttributeInfo::compact(creation.attribute_order, 0),
            attributes,
            stored: None,
            links_gained: 0,
        }
    }

    pub fn new_group(creation: &GroupCreation) -> Self {
        let table = Table::new(dense::Kind::Links, Place::Compact(Vec::new()));
        let links = Links {
            info: LinkInfo::compact(creation.link_order, 0),
            group_info: creation.info,
            table,
            edits: Edits::new(),
        };
        Self::new(&creation.object, Vec::new(), Body::Group(links))
    }

    pub fn read(sharing: Sharing<'_>, addr: Addr) -> Result<Self> {
        Self::parse(sharing, addr).map_err(|error| error.at(addr))
    }

    fn parse(sharing: Sharing<'_>, addr: Addr) -> Result<Self> {
        let (header, widths) = (Header::read(sharing.source, addr)?, sharing.source.widths());
        header.check_unknown()?;
        let stored = Footprint {
            version: header.version,
            link_count: header.prefix.link_count,
            first_chunk_len: header.first_chunk_len,
            forbidding: header.forbidding(),
            continuations: header.continuations,
        };
        let (mut links, mut attributes, mut messages) = (Vec::new(), Vec::new(), Vec::new());
        let (mut link_info, mut symbols, mut group_info) = (None, None, GroupInfo::DEFAULT);
        let mut attribute_info = AttributeInfo::compact(header.prefix.attribute_order, 0);
        let mut allowance = Allowance::new("object header", addr, sharing.source.end());
        for message in header.messages {
            match message.kind {
                kind::LINK => links.push(message),
                kind::LINK_INFO => link_info = Some(LinkInfo::decode(&message.body, widths)?),
                kind::GROUP_INFO => group_info = GroupInfo::decode(&message.body)?,
                kind::SYMBOL_TABLE => symbols = Some(message.body),
                kind::ATTRIBUTE if message.flags & flag::SHARED == 0 => attributes.push(message),
                kind::ATTRIBUTE => {
                    let (body, _) = sharing.body(&message)?;
                    allowance.spend(body.len())?;
                    attributes.push(Message { body, flags: 0, ..message });
                }
                kind::ATTRIBUTE_INFO => attribute_info = AttributeInfo::decode(&message.body, widths)?,
                _ => messages.push(message),
            }
        }
        if !header.prefix.attribute_order.is_tracked() {
            // Their places are kept as numbers if they move to dense storage.
            attributes.iter_mut().zip(0..u16::MAX).for_each(|(message, place)| message.order = place);
        }
        let group = |info, place| {
            Body::Group(Links { info, group_info, table: Table::new(dense::Kind::Links, place), edits: Edits::new() })
        };
        let find = |kind| messages.iter().find(|message: &&Message| message.kind == kind);
        let body = match (link_info, symbols, find(kind::DATATYPE)) {
            (Some(info), ..) => group(info, info.dense().map_or(Place::Compact(links), Place::Dense)),
            (None, Some(symbols), _) => group(LinkInfo::compact(Order::Untracked, 0), Place::Symbols(symbols)),
            (.., Some(_)) if find(kind::DATASPACE).is_some() => {
                let dataset =
                    Description::read(sharing, &messages).map(|description| Body::Dataset(description.into()));
                Body::or_unreadable(dataset, Kind::Dataset, addr)?
            }
            (.., Some(datatype)) => {
                let datatype = Datatype::decode(&sharing.body(datatype)?.0, widths).map(Body::Datatype);
                Body::or_unreadable(datatype.map_err(Error::from), Kind::Datatype, addr)?
            }
            _ => {
                return Err(
                    FormatError::damaged("object header", addr, Damage::Missing("group, dataset or datatype")).into()
                );
            }
        };
        let attributes = Table::new(
            sharing.attribute_kind(),
            attribute_info.dense().map_or(Place::Compact(attributes), Place::Dense),
        );
        Ok(Self {
            prefix: header.prefix,
            messages,
            body,
            attribute_info,
            attributes,
            stored: Some(stored),
            links_gained: 0,
        })
    }

    pub fn kind(&self) -> Kind {
        match self.body {
            Body::Group(_) => Kind::Group,
            Body::Dataset(_) => Kind::Dataset,
            Body::Datatype(_) => Kind::Datatype,
            Body::Unreadable(kind, _) => kind,
        }
    }

    /// Why it cannot serve as an object of the `wanted` kind, which has this `name`.
    pub(super) fn refusal(&self, wanted: Kind, name: &'static str) -> Error {
        match &self.body {
            Body::Unreadable(kind, cause) if *kind == wanted => Error::Unreadable(cause.clone()),
            _ => Error::WrongKind(name),
        }
    }

    pub fn links(&self) -> Result<&Links> {
        if let Body::Group(links) = &self.body { Ok(links) } else { Err(Error::WrongKind("group")) }
    }

    pub fn description(&self) -> Result<&Rc<Description>> {
        if let Body::Dataset(description) = &self.body {
            Ok(description)
        } else {
            Err(self.refusal(Kind::Dataset, "dataset"))
        }
    }

    pub fn check_editable(&self) -> Result<()> {
        self.stored
            .as_ref()
            .and_then(|stored| stored.forbidding)
            .map_or(Ok(()), |kind| Err(FormatError::UnknownMessage(kind).into()))
    }

    /// Replaces the message of its kind, or adds it.
    pub fn set_message(&mut self, message: Message) {
        match self.messages.iter_mut().find(|known| known.kind == message.kind) {
            Some(known) => *known = message,
            None => self.messages.push(message),
        }
    }

    /// Changes a dataset's extent or layout, and their messages.
    pub fn describe(&mut self, widths: Widths, change: impl FnOnce(&mut Description)) -> Result<()> {
        let Body::Dataset(description) = &mut self.body else { return Err(Error::WrongKind("dataset")) };
        change(Rc::make_mut(description));
        description.changing_messages(widths)?.into_iter().for_each(|message| self.set_message(message));
        Ok(())
    }
}
