//! An object's header, as read from the file or as changed since.

use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use h5keel_format::datatype::Datatype;
use h5keel_format::header::{Block, Header, Prefix, Times};
use h5keel_format::message::{AttributeInfo, GroupInfo, LinkInfo, Message, Order, flag, kind};
use h5keel_format::{Addr, Allowance, Damage, FormatError, Widths, dense, message};

use super::description::Description;
use super::edits::Edits;
use super::sharing::SharedMessages;
use super::table::{Place, Table};
use super::types::Types;
use crate::causes::Kind;
use crate::error::{Error, Result};
use crate::properties::{GroupCreation, ObjectCreation};

#[derive(Clone)]
pub struct Object {
    pub prefix: Prefix,
    /// All but the links, the attributes and the messages that say where those are. Unknown ones are kept.
    /// Until its first commit, a dataset lacks the [`Description::ESSENTIAL`] ones too.
    pub messages: Vec<Message>,
    /// A dataset's extent or layout has changed since those were made.
    is_redescribed: bool,
    pub body: Body,
    pub attribute_info: AttributeInfo,
    pub attributes: Table,
    /// `None` until its first commit.
    pub stored: Option<Footprint>,
    /// How often its link count has risen since then.
    pub links_gained: u32,
}

#[derive(Clone)]
pub enum Body {
    Group(Box<Links>),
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
    pub table: Table,
    pub edits: Edits,
}

/// The header as the file has it.
#[derive(Clone)]
pub struct Footprint {
    pub version: u8,
    pub link_count: u32,
    pub first_chunk_len: u64,
    /// It owns a whole anchor's space.
    pub is_padded: bool,
    pub continuations: Vec<Block>,
    /// The kind of a message that we do not know and that forbids edits.
    pub forbidding: Option<u16>,
}

impl Footprint {
    /// The blocks beyond the first whose space may be reused. Those of version 1 have no signature or checksum by
    /// which a late reader could tell.
    pub fn bodies(&self) -> impl Iterator<Item = &Block> {
        self.continuations.iter().filter(|_| self.version > 1)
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
            times: creation.track_times.then(now).map(|now| Times {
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
            is_redescribed: false,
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
            edits: Edits::default(),
        };
        Self::new(&creation.object, Vec::new(), Body::Group(links.into()))
    }

    pub fn read(sharing: SharedMessages<'_>, addr: Addr) -> Result<Self> {
        Self::parse(sharing, addr).map_err(|error| error.at(addr))
    }

    fn parse(sharing: SharedMessages<'_>, addr: Addr) -> Result<Self> {
        let header = Header::read(sharing.source, addr)?;
        let widths = sharing.source.widths();
        header.check_unknown()?;
        let stored = Footprint {
            version: header.version,
            link_count: header.prefix.link_count,
            first_chunk_len: header.first_chunk_len,
            is_padded: header.is_padded,
            forbidding: header.forbidding(),
            continuations: header.continuations,
        };
        let count = |kind| header.messages.iter().filter(|message| message.kind == kind).count();
        let (mut links, mut attributes) =
            (Vec::with_capacity(count(kind::LINK)), Vec::with_capacity(count(kind::ATTRIBUTE)));
        let mut messages = Vec::new();
        let mut link_info = None;
        let mut symbols = None;
        let mut group_info = GroupInfo::DEFAULT;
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
                    let body = sharing.body(&message)?.0.into_owned();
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
            let table = Table::new(dense::Kind::Links, place);
            Body::Group(Links { info, group_info, table, edits: Edits::default() }.into())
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
                let datatype = sharing.datatype(&sharing.body(datatype)?.0).map(Body::Datatype);
                Body::or_unreadable(datatype, Kind::Datatype, addr)?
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
            is_redescribed: false,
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

    /// Why it cannot serve as an object of the `wanted` kind.
    pub fn refusal(&self, wanted: Kind) -> Error {
        match &self.body {
            Body::Unreadable(kind, cause) if *kind == wanted => Error::Unreadable(cause.clone()),
            _ => Error::WrongKind(wanted),
        }
    }

    pub fn links(&self) -> Result<&Links> {
        if let Body::Group(links) = &self.body { Ok(links) } else { Err(Error::WrongKind(Kind::Group)) }
    }

    pub fn description(&self) -> Result<&Rc<Description>> {
        if let Body::Dataset(description) = &self.body { Ok(description) } else { Err(self.refusal(Kind::Dataset)) }
    }

    pub fn check_editable(&self) -> Result<()> {
        self.stored
            .as_ref()
            .and_then(|stored| stored.forbidding)
            .map_or(Ok(()), |kind| Err(FormatError::UnknownMessage(kind).into()))
    }

    /// Changes a dataset's extent or layout.
    pub fn describe(&mut self, change: impl FnOnce(&mut Description)) -> Result<()> {
        let Body::Dataset(description) = &mut self.body else { return Err(Error::WrongKind(Kind::Dataset)) };
        change(Rc::make_mut(description));
        self.is_redescribed = true;
        Ok(())
    }

    /// Adds [`Object::messages`] to `out`, with all that a dataset's description says now.
    pub fn present_messages(&self, types: &Types, widths: Widths, out: &mut Vec<Message>) -> Result<()> {
        if let (Body::Dataset(description), None) = (&self.body, &self.stored) {
            for kind in Description::ESSENTIAL {
                out.push(description.message(kind, types, widths)?);
            }
        }
        let mut outdated = [kind::DATASPACE, kind::LAYOUT].map(|kind| self.is_redescribed.then_some(kind));
        for message in &self.messages {
            out.push(match outdated.iter_mut().find_map(|kind| kind.take_if(|kind| *kind == message.kind)) {
                Some(kind) => self.description()?.message(kind, types, widths)?,
                None => message.clone(),
            });
        }
        Ok(())
    }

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

    pub fn times(&self) -> Result<Times> {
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
        if let Body::Datatype(datatype) = &self.body { Ok(datatype) } else { Err(self.refusal(Kind::Datatype)) }
    }

    fn message(&self, kind: u16) -> Option<&[u8]> {
        self.messages.iter().find(|message| message.kind == kind).map(|message| &message.body[..])
    }

    /// Whether its attributes are stored by the hashes of their names, with no creation order tracked.
    pub fn has_unordered_dense_attributes(&self) -> bool {
        self.attribute_info.is_dense() && !self.attribute_info.order.is_tracked()
    }
}

/// The present time, as a header stores it.
pub fn now() -> u32 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32)
}
