//! Link counts. An object is counted once for each hard link to it, and a named datatype also for each dataset and
//! attribute that uses it.

use h5keel_format::Addr;
use h5keel_format::message::{Link, Target};

use crate::error::Result;
use crate::file::{File, Structural};
use crate::header::{Body, Kind};
use crate::save::type_uses;

/// Changes an object's count. One that falls to zero, or rises from there, changes those of what it leads to as well.
/// After a failure some counts may be too high.
pub fn adjust_link_count(change: Structural<'_>, addr: Addr, by: i32) -> Result<()> {
    let mut next = Some(addr);
    let mut waiting = Vec::new();
    while let Some(addr) = next {
        let mut object = change.edit(addr)?;
        object.prefix.link_count = object.prefix.link_count.saturating_add_signed(by);
        object.links_gained = object.links_gained.saturating_add_signed(by.max(0));
        // Attributes are private, so no rank can tell alone that a datatype has lost its last user.
        let is_unlinked = object.prefix.link_count == 0 && object.kind() != Kind::Datatype;
        drop(object);
        // It has just gained a link, or will count as released.
        change.replica().holds.anonymous.remove(&addr);
        if change.replica().holds.set_released(addr, is_unlinked) {
            change.file().local.advance_stamp();
            list_held(change, addr, &mut waiting).map_err(|error| error.at(addr))?;
        }
        next = waiting.pop();
    }
    Ok(())
}

/// Counts a link that a `group` gains or loses.
pub fn count_link(change: Structural<'_>, group: Addr, link: &Link, by: i32) -> Result<()> {
    let holds = !change.file().replica().holds.released.contains(&group);
    match link.target {
        Target::Hard(addr) if holds => adjust_link_count(change, addr, by),
        _ => Ok(()),
    }
}

/// Adds the objects whose counts include this one to `held`.
fn list_held(change: Structural<'_>, addr: Addr, held: &mut Vec<Addr>) -> Result<()> {
    match &change.object(addr)?.body {
        Body::Group(links) => {
            for message in change.read_for_all(|source| links.table.unopened().edited(source, &links.edits))? {
                if let Target::Hard(member) = Link::decode(&message.body, change.file().widths())?.target {
                    held.push(member);
                }
            }
        }
        Body::Dataset(description) => held.extend(description.committed),
        Body::Datatype(_) | Body::Unreadable(..) => {}
    }
    Ok(())
}

/// How this rank's edits of attributes will change the count of a named `datatype`.
pub fn pending_uses(file: &File, datatype: Addr) -> Result<i32> {
    let stamp = file.local.stamp();
    let uses = match file.caches.type_uses.take() {
        Some((then, uses)) if then == stamp => uses,
        _ => type_uses(file, &*file.local.attributes.borrow())?,
    };
    let by = uses.get(&datatype).copied().unwrap_or(0);
    file.caches.type_uses.replace(Some((stamp, uses)));
    Ok(by)
}
