//! The heap objects behind the older references to regions, until a commit writes them.

use std::collections::BTreeMap;

use h5keel_format::global_heap::{Builder, HeapId, Plan};
use h5keel_format::{Addr, Sink, Widths};

use crate::commit::Commit;
use crate::error::Result;
use crate::space::Space;

/// Heap collections whose objects have been named to the program, and which the next commit writes.
#[derive(Default)]
pub struct Regions(BTreeMap<Addr, (Plan, Vec<Vec<u8>>)>);

impl Regions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, id: HeapId) -> Option<&[u8]> {
        self.0.get(&id.collection)?.1.get(id.index.checked_sub(1)? as usize).map(Vec::as_slice)
    }

    /// Adds an object to the last collection if that has room, and otherwise to a new one.
    pub fn add(&mut self, object: Vec<u8>, space: &mut Space, widths: Widths) -> Result<HeapId> {
        let len = object.len() as u64;
        let has_room = |plan: &Plan| {
            let mut grown = plan.clone();
            grown.push(len);
            grown.total_len() == plan.total_len()
        };
        let collection = match self.0.last_key_value() {
            Some((addr, (plan, _))) if has_room(plan) => *addr,
            _ => {
                let mut plan = Plan::new(widths);
                plan.check(len)?;
                plan.push(len);
                space.raw(plan.total_len())?
            }
        };
        let (plan, objects) = self.0.entry(collection).or_insert_with(|| (Plan::new(widths), Vec::new()));
        objects.push(object);
        Ok(HeapId { collection, ..plan.push(len) })
    }

    /// On rank 0.
    pub fn write(self, commit: &mut Commit<'_>, widths: Widths) {
        for (addr, (_, objects)) in self.0 {
            let mut builder = Builder::new(addr, widths);
            objects.iter().for_each(|object| _ = builder.push(object));
            commit.write(addr, &builder.finish());
        }
    }
}
