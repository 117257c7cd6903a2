//! An object's links or attributes, as the named messages that the file holds, and what edits make of them.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ops::ControlFlow;
use std::rc::Rc;

use h5keel_format::dense::{Dense, DenseAddresses, Kind};
use h5keel_format::header::MAX_MESSAGE_LEN;
use h5keel_format::message::{self, Link, Message, kind};
use h5keel_format::symbol_table::SymbolTable;
use h5keel_format::{Source, Widths};

use super::edits::{Edits, Entry};
use super::listing::Sort;
use crate::commit::Commit;
use crate::error::Result;

#[derive(Clone)]
pub enum Place {
    /// In the object's header.
    Compact(Vec<Message>),
    Dense(DenseAddresses),
    /// The symbol table message of an old-style group.
    Symbols(Vec<u8>),
}

/// What the file holds.
#[derive(Clone)]
pub struct Table {
    pub kind: Kind,
    pub place: Place,
    /// For private look-ups only: a structural one must read the same blocks on every rank.
    opened: OnceCell<Rc<Opened>>,
    /// Likewise: the compact message after the one that was last found. Programs tend to ask in the order of writing.
    next: Cell<usize>,
}

/// Whether a look-up may use, and keep, blocks that it has checked before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    Allowed,
    /// All ranks must read the same blocks, whatever each has read alone.
    Forbidden,
}

enum Opened {
    Dense(Box<Dense>),
    Symbols(SymbolTable),
}

impl Table {
    pub fn new(kind: Kind, place: Place) -> Self {
        Self { kind, place, opened: OnceCell::new(), next: 0.into() }
    }

    /// A copy that remembers no block, so that every rank reads the same ones.
    pub fn unopened(&self) -> Self {
        Self::new(self.kind, self.place.clone())
    }

    pub fn message_kind(&self) -> u16 {
        if matches!(self.kind, Kind::Links) { kind::LINK } else { kind::ATTRIBUTE }
    }

    pub fn name_of<'a>(&self, body: &'a [u8]) -> Result<&'a [u8]> {
        Ok(if matches!(self.kind, Kind::Links) { Link::name_of(body)? } else { message::Attribute::name_of(body)? })
    }

    pub fn find(&self, source: &dyn Source, name: &[u8], reuse: Reuse) -> Result<Option<Cow<'_, Message>>> {
        let Place::Compact(messages) = &self.place else {
            let found = match &*self.open(source, reuse)? {
                Opened::Dense(dense) => dense.find(source, name)?,
                Opened::Symbols(symbols) => {
                    symbols.find(source, name)?.map(|link| link_message(&link, source.widths())).transpose()?
                }
            };
            return Ok(found.map(Cow::Owned));
        };
        Ok(self.find_among(messages, name, reuse)?.map(Cow::Borrowed))
    }

    /// [`Table::find`], for the `messages` in the header.
    pub fn find_among<'a>(&self, messages: &'a [Message], name: &[u8], reuse: Reuse) -> Result<Option<&'a Message>> {
        let likely = messages.get(self.next.get()).filter(|_| reuse == Reuse::Allowed);
        if let Some(message) = likely.filter(|message| self.name_of(&message.body).is_ok_and(|own| own == name)) {
            self.next.update(|next| next + 1);
            return Ok(Some(message));
        }
        for (at, message) in messages.iter().enumerate() {
            if self.name_of(&message.body)? == name {
                self.next.set(at + 1);
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    /// In stock's "native" order.
    pub fn all(&self, source: &dyn Source) -> Result<Vec<Message>> {
        let mut all = Vec::new();
        match &self.place {
            Place::Compact(messages) => all.clone_from(messages),
            _ => match &*self.open(source, Reuse::Allowed)? {
                Opened::Dense(dense) => dense.visit(source, &mut |message| {
                    all.push(message.clone());
                    ControlFlow::Continue(())
                })?,
                Opened::Symbols(symbols) => {
                    return symbols.links(source)?.iter().map(|link| link_message(link, source.widths())).collect();
                }
            },
        }
        Ok(all)
    }

    /// What the table will hold after the edits. A changed message keeps its place, and new ones come last.
    pub fn edited(&self, source: &dyn Source, edits: &Edits) -> Result<Vec<Message>> {
        self.with_edits(self.all(source)?, edits)
    }

    /// [`Table::edited`], for a caller that will `sort` them. For a sort by name they come in any order.
    pub fn edited_for(&self, source: &dyn Source, edits: &Edits, sort: Sort) -> Result<Vec<Message>> {
        if sort == Sort::Name
            && !matches!(self.place, Place::Compact(_))
            && let Opened::Dense(dense) = &*self.open(source, Reuse::Allowed)?
        {
            return self.with_edits(dense.by_place(source)?, edits);
        }
        self.edited(source, edits)
    }

    fn with_edits(&self, stored: Vec<Message>, edits: &Edits) -> Result<Vec<Message>> {
        if edits.is_empty() {
            return Ok(stored);
        }
        let mut all = Vec::with_capacity(stored.len() + edits.iter().len());
        for message in stored {
            match edits.get(self.name_of(&message.body)?) {
                None => all.push(message),
                Some(Some(entry)) if !entry.standing.created => all.push(self.message(entry)),
                Some(_) => {}
            }
        }
        let created = || edits.entries().filter(|entry| entry.standing.created);
        if created().is_sorted_by_key(|entry| entry.standing.serial) {
            all.extend(created().map(|entry| self.message(entry)));
        } else {
            let mut sorted: Vec<_> = created().collect();
            sorted.sort_by_key(|entry| entry.standing.serial);
            all.extend(sorted.into_iter().map(|entry| self.message(entry)));
        }
        Ok(all)
    }

    /// How many messages there will be after the edits.
    pub fn count(&self, source: &dyn Source, edits: &Edits) -> Result<u64> {
        let mut count = match &self.place {
            Place::Compact(messages) => messages.len() as u64,
            _ => match &*self.open(source, Reuse::Allowed)? {
                Opened::Dense(dense) => dense.count(),
                Opened::Symbols(symbols) => symbols.links(source)?.len() as u64,
            },
        };
        for (name, entry) in edits.iter() {
            let was_stored = self.find(source, name, Reuse::Allowed)?.is_some();
            count = (count + u64::from(entry.is_some())).saturating_sub(was_stored.into());
        }
        Ok(count)
    }

    /// The messages that [`Table::save`] would put in the header, if they are just those of the `edits`, in that order.
    pub fn first_messages<'e>(
        &self,
        edits: &'e Edits,
        max_compact: u16,
    ) -> Option<impl Iterator<Item = Message<&'e [u8]>> + Clone + use<'e>> {
        let is_all = matches!(&self.place, Place::Compact(stored) if stored.is_empty())
            && edits.entries().all(|entry| entry.standing.created)
            && edits.entries().is_sorted_by_key(|entry| entry.standing.serial)
            && fits_header(edits.entries().map(|entry| entry.body.len()), max_compact);
        let kind = self.message_kind();
        is_all.then(|| edits.entries().map(move |entry| entry.message(kind)))
    }

    /// Writes what lies outside the header, and says what the new header is to hold.
    pub fn save(
        &self,
        source: &dyn Source,
        commit: &mut Commit<'_>,
        edits: &Edits,
        max_compact: u16,
        indexed: bool,
    ) -> Result<Place> {
        self.begin(commit);
        if let Place::Dense(addresses) = self.place {
            let removed: Vec<_> = edits.removed().collect();
            let added: Vec<_> = edits.entries().map(|entry| self.message(entry)).collect();
            return Ok(Place::Dense(self.kind.update(source, commit, Some(addresses), &removed, &added, indexed)?));
        }
        let all = self.edited(source, edits)?;
        if fits_header(all.iter().map(|message| message.body.len()), max_compact) {
            return Ok(Place::Compact(all));
        }
        Ok(Place::Dense(self.kind.update(source, commit, None, &[], &all, indexed)?))
    }

    /// Gives up what lies outside the header.
    pub fn release(&self, source: &dyn Source, commit: &mut Commit<'_>) -> Result<()> {
        let Place::Dense(addresses) = self.place else { return Ok(()) };
        self.begin(commit);
        Ok(Dense::open(source, self.kind, addresses)?.release(source, commit)?)
    }

    fn begin(&self, commit: &mut Commit<'_>) {
        if matches!(self.kind, Kind::Links) { commit.next_links() } else { commit.next_structure() }
    }

    fn message(&self, entry: Entry<'_>) -> Message {
        entry.message(self.message_kind()).into()
    }

    fn open(&self, source: &dyn Source, reuse: Reuse) -> Result<Rc<Opened>> {
        if let Some(opened) = self.opened.get().filter(|_| reuse == Reuse::Allowed) {
            return Ok(opened.clone());
        }
        let opened = Rc::new(match &self.place {
            Place::Dense(addresses) => Opened::Dense(Dense::open(source, self.kind, *addresses)?.into()),
            Place::Symbols(body) => Opened::Symbols(SymbolTable::read(source, body)?),
            Place::Compact(_) => unreachable!("compact messages are at hand"),
        });
        Ok(if reuse == Reuse::Allowed { self.opened.get_or_init(|| opened).clone() } else { opened })
    }
}

/// Whether messages of these `lens` stay in a header that holds `max_compact` of them.
fn fits_header(mut lens: impl Iterator<Item = usize>, max_compact: u16) -> bool {
    lens.by_ref().take(max_compact.into()).all(|len| len <= MAX_MESSAGE_LEN) && lens.next().is_none()
}

pub fn link_message(link: &Link, widths: Widths) -> Result<Message> {
    Ok(Message::try_build(kind::LINK, 0, widths, |e| link.encode(e))?)
}
