//! Drawn lives of a file's space, against a list of the blocks that are in use.

use std::collections::{BTreeMap, BTreeSet};

use h5keel_format::header::ANCHOR_LEN;
use h5keel_format::{Addr, PAGE};
use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

const RULES: Rules = Rules {
    base: 0,
    limit: u64::MAX - 1,
    block: PAGE,
    skew: 0,
    alignment: 1,
    threshold: 1,
    may_have_readers: true,
    seams: h5keel_io::Seams::None,
};

#[derive(Clone, Copy, Debug)]
enum Step {
    Allocate(Former, u64),
    Retire(prop::sample::Index),
    Flush,
    Reopen,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let formers = vec![Former::Data, Former::Anchor, Former::Checked, Former::Deflated, Former::Summed];
    let former = prop::sample::select(formers);
    let step = prop_oneof![
        8 => (former, prop_oneof![1..300_u64, 1..30_000_u64]).prop_map(|(former, len)| Step::Allocate(former, len)),
        7 => any::<prop::sample::Index>().prop_map(Step::Retire),
        3 => Just(Step::Flush),
        1 => Just(Step::Reopen),
    ];
    prop::collection::vec(step, ..600)
}

/// Reads a file that is all zeros but for its record.
fn reader(closing: &Closing) -> impl Fn(Addr, &mut [u8]) -> crate::error::Result<()> {
    let start = closing.end - closing.record.len() as u64;
    move |addr, bytes| {
        let byte_at = |at: Addr| at.checked_sub(start).map_or(0, |at| closing.record[at as usize]);
        bytes.iter_mut().zip(addr..).for_each(|(byte, at)| *byte = byte_at(at));
        Ok(())
    }
}

struct Life {
    space: Space,
    live: Vec<Retired>,
    /// The ends, by their starts, of the blocks that the last commit or the next leads to.
    guarded: BTreeMap<Addr, Addr>,
    /// Those of them that the last commit has freed, and that the next will.
    freed: [Vec<Addr>; 2],
    /// Where a block of each family has ever begun.
    starts: BTreeSet<(u8, Addr)>,
    ends: BTreeSet<Addr>,
}

impl Life {
    fn new() -> Self {
        let (live, guarded, freed, starts, ends) = Default::default();
        Self { space: Space::new(RULES, 64), live, guarded, freed, starts, ends }
    }

    fn ask(&mut self, wish: Option<Wish>) -> Option<Addr> {
        let granted = self.space.grant(wish?);
        self.space.accept(wish?, granted)
    }

    fn allocate(&mut self, former: Former, len: u64) -> Retired {
        self.space.adopt(self.space.look_out(false));
        let (addr, len) = match former {
            Former::Anchor => {
                self.ask(self.space.wish_for_anchors());
                (self.space.anchor(), ANCHOR_LEN)
            }
            Former::Data => {
                let reused = self.space.cleared(len).or_else(|| self.ask(self.space.wish_for_raw(len)));
                (reused.or_else(|| self.space.cleared(len)).unwrap_or_else(|| self.space.raw(len).unwrap()), len)
            }
            Former::Deflated | Former::Summed => (self.space.filtered(len, &[]), len),
            _ => (self.space.metadata(len, Inner::At(&[]), &|addr| addr), len),
        };
        let block = Retired::one(former, addr, len);
        assert!(addr >= 64 && block.end() <= self.space.end());
        assert!(former != Former::Data || len % 8 != 0 || addr % 8 == 0, "{block:?} is not aligned");
        let before = self.guarded.range(..block.end()).next_back();
        assert!(before.is_none_or(|(_, end)| *end <= addr), "{block:?} overlaps {before:?}");
        assert!(former.family().is_none_or(|family| self.starts.insert((family as u8, addr))), "{block:?} again");
        self.guarded.insert(addr, block.end());
        self.live.push(block);
        block
    }

    fn commit(&mut self) {
        self.space.recycle();
        self.space.pool.advance();
        self.space.note_commit();
        self.freed[0].drain(..).for_each(|addr| _ = self.guarded.remove(&addr));
        self.freed.rotate_left(1);
    }

    fn close(&mut self) -> Closing {
        self.commit();
        let closing = self.space.close();
        assert!(self.ends.insert(closing.end), "the file has ended at {} before", closing.end);
        assert!(self.live.iter().all(|block| block.end() <= closing.end - closing.record.len() as u64));
        closing
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Allocate(former, len) => drop(self.allocate(former, len)),
            Step::Retire(_) if self.live.is_empty() => {}
            Step::Retire(which) => self.retire(which.index(self.live.len())),
            Step::Flush => self.commit(),
            Step::Reopen => {
                let closing = self.close();
                self.space = Space::new(RULES, closing.end);
                let cleared = self.space.recall((closing.end, false), reader(&closing)).unwrap();
                assert!(cleared.end - cleared.start >= closing.record.len() as u64);
                self.space.reclaim(cleared);
            }
        }
    }

    fn retire(&mut self, which: usize) {
        let block = self.live.swap_remove(which);
        self.space.retire(block);
        self.freed[1].push(block.addr);
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn nothing_overlaps_and_no_block_begins_where_one_of_its_family_has(steps in steps()) {
        let mut life = Life::new();
        steps.into_iter().for_each(|step| life.take(step));
        for (addr, len) in life.space.pool.unused() {
            prop_assert!(life.live.iter().all(|block| block.end() <= addr || addr + len <= block.addr));
        }
    }

    #[test]
    fn a_record_that_is_damaged_or_has_moved_is_none(steps in steps(), at in any::<prop::sample::Index>(), bit in 0..8_u8) {
        let mut life = Life::new();
        steps.into_iter().take(80).for_each(|step| life.take(step));
        let mut closing = life.close();
        let is_found = |closing: &Closing| Record::read(closing.end, reader(closing)).unwrap().is_some();
        prop_assert!(is_found(&closing));
        let moved = Closing { end: closing.end + 1, record: closing.record.clone() };
        prop_assert!(!is_found(&moved));
        let at = at.index(closing.record.len());
        closing.record[at] ^= 1_u8 << bit;
        prop_assert!(!is_found(&closing));
    }
}

#[test]
fn chunks_with_only_fletcher32_and_headers_that_are_replaced_in_turn_keep_the_file_small() {
    for len in [20, 400, 50_000] {
        let mut life = Life::new();
        for _ in 0..2000 {
            life.allocate(Former::Summed, len);
            life.allocate(Former::Checked, 70);
            life.commit();
            [1, 0].into_iter().for_each(|which| life.retire(which));
        }
        assert!(life.space.end() < 6 * len + 30_000, "{} bytes for chunks of {len}", life.space.end());
    }
}

#[test]
fn a_block_that_is_replaced_at_every_opening_keeps_the_file_small() {
    for former in [Former::Data, Former::Checked, Former::Deflated] {
        let mut life = Life::new();
        life.allocate(former, 50_000);
        for _ in 0..500 {
            life.allocate(former, 50_000);
            life.retire(0);
            life.take(Step::Reopen);
        }
        assert!(life.close().end < 5 * 50_000, "{former:?}");
    }
}

#[test]
fn a_skip_is_held_to_the_first_member() {
    let split_at = |raw: Addr, end: Addr| {
        let seams = h5keel_io::Seams::At([0, raw, u64::MAX, u64::MAX, u64::MAX, u64::MAX]);
        let mut space = Space::new(Rules { seams, ..RULES }, PAGE);
        space.apart = Some(Apart::new(raw..end, raw));
        space
    };
    let mut narrow = split_at(4 * PAGE, 1 << 40);
    assert!(narrow.skip(3 * PAGE + 1).is_err() && narrow.end() == PAGE);
    assert!(narrow.skip(3 * PAGE).is_ok() && narrow.check().is_ok());
    let mut wide = split_at(1 << 40, (1 << 40) + PAGE);
    assert!(wide.skip(2 * PAGE).is_ok() && wide.end() == 3 * PAGE);
}
