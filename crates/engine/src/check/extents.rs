//! Which bytes of the file are spoken for, in bounded memory.

use h5keel_format::Addr;

/// The most extents held, at 48 bytes each.
const CAPACITY: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Extent {
    pub addr: Addr,
    end: Addr,
    pub what: &'static str,
    /// An object's number, or `None` once neighbours have been joined to make room.
    pub owner: Option<usize>,
}

#[derive(Default)]
pub struct Extents(Vec<Extent>);

impl Extents {
    /// True if it is now full, and [`Self::find_overlaps`] must be called.
    pub fn add(&mut self, owner: usize, what: &'static str, addr: Addr, len: u64) -> bool {
        match self.0.last_mut() {
            _ if len == 0 => {}
            Some(last) if (last.end, last.owner, last.what) == (addr, Some(owner), what) => last.end += len,
            _ => self.0.push(Extent { addr, end: addr + len, what, owner: Some(owner) }),
        }
        self.0.len() >= CAPACITY
    }

    /// Gives `overlap` each extent that begins inside another, and that other. Then it joins neighbours.
    /// False if that made too little room, so that all had to be forgotten.
    pub fn find_overlaps(&mut self, mut overlap: impl FnMut(&Extent, &Extent)) -> bool {
        let was_full = self.0.len() >= CAPACITY;
        self.0.sort_unstable_by_key(|extent| (extent.addr, extent.owner));
        let mut furthest = None::<&Extent>;
        for extent in &self.0 {
            furthest
                .filter(|earlier| extent.addr < earlier.end)
                .into_iter()
                .for_each(|earlier| overlap(extent, earlier));
            furthest = furthest.filter(|earlier| earlier.end >= extent.end).or(Some(extent));
        }
        self.0.dedup_by(|next, kept| {
            let joins = next.addr <= kept.end;
            if joins {
                (kept.end, kept.owner) = (kept.end.max(next.end), None);
            }
            joins
        });
        let has_room = !was_full || self.0.len() <= CAPACITY / 4 * 3;
        if !has_room {
            self.0.clear();
        }
        has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlap_is_still_seen_after_neighbours_have_been_joined() {
        let (mut extents, mut seen) = (Extents::default(), Vec::new());
        for (owner, addr, len) in [(1, 0, 100), (2, 100, 50), (3, 10, 5), (4, 20, 5), (5, 200, 1)] {
            extents.add(owner, "block", addr, len);
        }
        assert!(extents.find_overlaps(|later, earlier| seen.push((later.owner, earlier.owner))));
        extents.add(6, "block", 149, 51);
        assert!(extents.find_overlaps(|later, earlier| seen.push((later.owner, earlier.owner))));
        assert_eq!(seen, [(Some(3), Some(1)), (Some(4), Some(1)), (Some(6), None)]);
    }
}
