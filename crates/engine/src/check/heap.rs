//! The global heap, which is found only through the elements that lead into it.

use std::rc::Rc;

use h5keel_format::audit::Audit;
use h5keel_format::datatype::{Datatype, Slot, TypeError, slots};
use h5keel_format::global_heap::Collection;
use h5keel_format::{Addr, Damage, FormatError, Source};

use super::checker::Checker;
use super::findings;
use crate::error::Result;

const WHAT: &str = "global heap collection";

impl Checker<'_> {
    pub(super) fn collection(&self, addr: Addr) -> Result<Rc<Collection>> {
        let mut collections = self.collections.borrow_mut();
        if let Some(collection) = collections.cached.get(&addr) {
            return Ok(collection.clone());
        }
        if collections.overrun.contains(&addr) {
            return Err(FormatError::damaged(WHAT, addr, Damage::Truncated).into());
        }
        let collection = Rc::new(Collection::read(self, addr).inspect_err(|error| {
            if let FormatError::Damaged { cause: Damage::Truncated, .. } = error {
                collections.overrun.insert(addr);
            }
        })?);
        if collections.claimed.insert(addr) {
            self.claim(WHAT, addr, collection.stored_len());
        }
        collections.cached.insert(addr, collection.clone(), collection.memory());
        Ok(collection)
    }

    /// Follows elements into the heap. `name` says what to call one, or `None` if it does not count.
    pub(super) fn elements(&self, datatype: &Datatype, bytes: &[u8], name: &dyn Fn(u64) -> Option<String>) {
        if !datatype.leads_to_heap() {
            return;
        }
        let mut latest = None;
        for (element, number) in bytes.chunks_exact(datatype.size()).zip(0..) {
            let Err(error) = self.follow(datatype, element, &mut self.end()) else { continue };
            let Some(name) = name(number) else { continue };
            let addr = self.address_of(&error);
            // Neighbours lead to the same collection, and one of them is enough to name.
            if latest.replace(addr) != Some(addr) {
                self.say(findings::severity(&error), addr, format!("{name} cannot be read: {error}"));
            }
        }
    }

    /// `allowance` is how many more bytes of sequences may be followed: a sound element leads to none twice.
    fn follow(&self, datatype: &Datatype, element: &[u8], allowance: &mut u64) -> Result<()> {
        slots(datatype, element, self.widths(), &mut |Slot { id, len, nested, .. }| {
            if len == 0 {
                return Ok(());
            }
            let collection = self.collection(id.collection)?;
            let object = collection.get(id.index)?;
            let short = TypeError::HeapLength { collection: id.collection, expected: len, found: object.len() };
            let object = object.get(..len).ok_or(short)?;
            let Some(base) = nested else { return Ok(()) };
            let cycle = || FormatError::damaged(WHAT, id.collection, Damage::Cycle);
            *allowance = allowance.checked_sub(len as u64).ok_or_else(cycle)?;
            object.chunks_exact(base.size()).try_for_each(|part| self.follow(base, part, allowance))
        })
    }
}
