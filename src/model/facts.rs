//! What any object's header tells.

use super::object::Object;
use super::properties::{GroupCreation, ObjectCreation};
use crate::error::Result;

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
}
