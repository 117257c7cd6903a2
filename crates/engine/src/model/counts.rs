//! Link counts. An object is counted once for each hard link to it, and a named datatype also for each dataset and
//! attribute that uses it.
//!
//! Stock HDF5 deletes an object when it has no links and its last identifier is closed. Closing is private here, so
//! an object *lets go* of what it holds as soon as its count falls to zero, and takes hold again if it is relinked.

use std::collections::{BTreeMap, BTreeSet};

use h5keel_format::Addr;
use h5keel_format::message::{Attribute, Link, Message, Target};
use rustc_hash::FxHashSet;

use super::object::Body;
use super::table::Edits;
use super::{File, Kind, Node, Scope};
use crate::error::Result;

/// How the counts of named datatypes change.
pub(super) type TypeUses = BTreeMap<Addr, i32>;

#[derive(Default)]
pub(super) struct Holds {
    /// The objects that have let go.
    released: FxHashSet<Addr>,
    /// Those that have let go, or taken hold, since the last commit. Their attributes are yet to be counted.
    pub flipped: BTreeSet<Addr>,
    /// What the attributes of objects that were written early, to free memory, do to the counts of committed types.
    pub withheld: TypeUses,
    /// What [`File::type_uses`] gave at one [`File::stamp`].
    uses: Option<(u64, TypeUses)>,
}

impl Node {
    /// # Structural
    /// After a failure some counts may be too high.
    pub fn adjust_link_count(&self, by: i32) -> Result<()> {
        let (mut next, mut waiting) = (Some(self.addr), Vec::new());
        while let Some(addr) = next {
            let mut object = self.file.edit(addr)?;
            object.prefix.link_count = object.prefix.link_count.saturating_add_signed(by);
            object.links_gained = object.links_gained.saturating_add_signed(by.max(0));
            // Attributes are private, so no rank can tell alone that a datatype has lost its last user.
            let unlinked = object.prefix.link_count == 0 && object.kind() != Kind::Datatype;
            drop(object);
            if self.file.set_released(addr, unlinked) {
                self.at(addr).list_held(&mut waiting)?;
            }
            next = waiting.pop();
        }
        Ok(())
    }

    /// # Structural
    /// `H5Oincr_refcount` and `H5Odecr_refcount`.
    pub fn force_link_count(&self, by: i32) -> Result<()> {
        self.file.check_changeable()?;
        self.file.note(format_args!("changed a link count by {by}"), self.addr);
        self.adjust_link_count(by)
    }

    /// # Structural
    /// Counts a link that this group gains or loses.
    pub(super) fn count_link(&self, link: &Link, by: i32) -> Result<()> {
        let holds = !self.file.state.borrow().holds.released.contains(&self.addr);
        match link.target {
            Target::Hard(addr) if holds => self.at(addr).adjust_link_count(by),
            _ => Ok(()),
        }
    }

    /// The count that the next commit will store, as far as this rank knows.
    pub fn hard_links(&self) -> Result<u32> {
        let (file, object) = (&*self.file, self.object()?);
        if object.kind() != Kind::Datatype {
            return Ok(object.prefix.link_count);
        }
        let (stamp, known) = (file.stamp(), file.state.borrow_mut().holds.uses.take());
        let uses = match known {
            Some((then, uses)) if then == stamp => uses,
            _ => {
                let attributes = std::mem::take(&mut file.state.borrow_mut().attributes);
                let uses = file.type_uses(&attributes);
                file.state.borrow_mut().attributes = attributes;
                uses?
            }
        };
        let count = object.prefix.link_count.saturating_add_signed(uses.get(&self.addr).copied().unwrap_or(0));
        file.state.borrow_mut().holds.uses = Some((stamp, uses));
        Ok(count)
    }

    /// # Structural
    fn list_held(&self, held: &mut Vec<Addr>) -> Result<()> {
        match &self.file.shared_object(self.addr)?.body {
            Body::Group(_) => {
                let hard = |link: Link| if let Target::Hard(addr) = link.target { Some(addr) } else { None };
                held.extend(self.links(Scope::Structural)?.into_iter().filter_map(hard));
            }
            Body::Dataset(description) => held.extend(description.committed),
            Body::Datatype(_) | Body::Unreadable(..) => {}
        }
        Ok(())
    }
}

impl File {
    /// Returns whether that is a change.
    fn set_released(&self, addr: Addr, released: bool) -> bool {
        let state = &mut *self.state.borrow_mut();
        let changed = if released { state.holds.released.insert(addr) } else { state.holds.released.remove(&addr) };
        if changed {
            state.next_serial();
            if !state.holds.flipped.remove(&addr) {
                state.holds.flipped.insert(addr);
            }
        }
        changed
    }

    /// What these edits of attributes, and the deletion of objects with attributes, do to named datatypes.
    pub(super) fn type_uses(&self, attributes: &BTreeMap<Addr, Edits>) -> Result<TypeUses> {
        let mut uses = self.state.borrow().holds.withheld.clone();
        let (flipped, none) = (self.state.borrow().holds.flipped.clone(), Edits::new());
        let mut count = |body: &[u8], by| -> Result<()> {
            Attribute::committed_type_of(body, self.widths())?
                .into_iter()
                .for_each(|addr| *uses.entry(addr).or_default() += by);
            Ok(())
        };
        let mut count_object = |addr| -> Result<()> {
            let (object, edits) = (self.object(addr)?, attributes.get(&addr).unwrap_or(&none));
            let holds = !self.state.borrow().holds.released.contains(&addr);
            if flipped.contains(&addr) {
                let stored: Vec<Message> = self.metadata.read(|source| object.attributes.all(source))?;
                stored.iter().try_for_each(|message| count(&message.body, if holds { 1 } else { -1 }))?;
            }
            for (name, entry) in edits.iter().filter(|_| holds) {
                self.stored_attribute(&object, name)?.map_or(Ok(()), |message| count(&message.body, -1))?;
                entry.as_ref().map_or(Ok(()), |entry| count(&entry.body, 1))?;
            }
            Ok(())
        };
        for &addr in attributes.keys().filter(|addr| !flipped.contains(addr)).chain(&flipped) {
            count_object(addr).map_err(|error| error.at(addr))?;
        }
        uses.retain(|_, by| *by != 0);
        Ok(uses)
    }
}
