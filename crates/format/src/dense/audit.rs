//! The [audit](crate::audit) of dense storage: the heap, each index, and that the two hold the same.

use xxhash_rust::xxh3::xxh3_64;

use super::kind::Kind;
use super::record::Record;
use super::storage::Dense;
use crate::auditor::Audit;
use crate::checksum::lookup3;
use crate::error::Result;
use crate::message::{Link, Message};
use crate::{Damage, Encoder};

impl Dense {
    /// Gives `each` every message that can be reached.
    pub fn audit(&self, audit: &dyn Audit, each: &mut dyn FnMut(&Message)) {
        self.heap.audit(audit);
        let widths = audit.widths();
        // The sum of the hashes of the records that the creation order index should hold, and how many went into it.
        let (mut expected, mut count, mut latest) = (0_u64, 0, None);
        self.names.audit(audit, &mut |d| {
            let mut record = Record::decode(self.kind, d.clone())?;
            let message = self.message(audit, &record, Vec::new())?;
            let name = self.kind.name_of(&message.body)?;
            each(&message);
            if self.kind == Kind::Links {
                record.order = Link::decode(&message.body, widths)?.order.unwrap_or(0);
            }
            let twin = Encoder::collect(widths, |e| record.encode_for_orders(self.kind, e));
            (expected, count) = (expected.wrapping_add(xxh3_64(&twin)), count + 1);
            if record.hash != lookup3(name) {
                return Err(d.damaged(Damage::Holds("a hash that is not its name's")));
            }
            let before = latest.replace((record.hash, name.to_vec()));
            if before < latest { Ok(()) } else { Err(d.damaged(Damage::Holds("names out of order"))) }
        });
        audit.passed(self.audit_orders(audit, (count == self.count()).then_some(expected)));
    }

    fn audit_orders(&self, audit: &dyn Audit, expected: Option<u64>) -> Result<()> {
        let Some(orders) = self.orders(audit)? else { return Ok(()) };
        let (mut found, mut latest) = (0_u64, None);
        let whole = orders.audit(audit, &mut |d| {
            found = found.wrapping_add(xxh3_64(d.clone().rest()));
            let before = latest.replace(Record::decode_order(self.kind, d.clone())?);
            if before < latest { Ok(()) } else { Err(d.damaged(Damage::Holds("creation orders out of order"))) }
        });
        let agrees = !whole || expected.is_none_or(|expected| expected == found);
        audit.require(
            agrees,
            ("creation order index", self.addresses.order_index),
            "other entries than the name index",
        );
        Ok(())
    }
}
