//! Fresh blocks that wait to be written, so that those which lie end to end take one call, in whatever order they came.

use std::ops::Range;

use h5keel_format::Addr;

/// Blocks that came one after the other and lie end to end.
struct Piece {
    addr: Addr,
    /// Where its bytes are kept. A piece that came later is kept further on.
    place: Range<usize>,
}

impl Piece {
    fn end(&self) -> Addr {
        self.addr.saturating_add(self.place.len() as u64)
    }
}

#[derive(Default)]
pub(super) struct Gathered {
    bytes: Vec<u8>,
    pieces: Vec<Piece>,
}

impl Gathered {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn add(&mut self, addr: Addr, bytes: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        match self.pieces.last_mut() {
            Some(last) if last.end() == addr => last.place.end = self.bytes.len(),
            _ => self.pieces.push(Piece { addr, place: start..self.bytes.len() }),
        }
    }

    /// Takes back the latest blocks, if they begin at the start of `within` and end inside it.
    pub fn take_last(&mut self, within: Range<Addr>) -> Option<Vec<u8>> {
        let last = self.pieces.pop_if(|last| last.addr == within.start && last.end() <= within.end)?;
        Some(self.bytes.split_off(last.place.start))
    }

    /// Gives `write` each unbroken stretch, by ascending address. Where blocks overlap, the later one counts.
    pub fn drain(&mut self, mut write: impl FnMut(Addr, &[u8])) {
        self.pieces.sort_unstable_by_key(|piece| piece.addr);
        let mut joined = Vec::new();
        let mut rest = &mut self.pieces[..];
        while let Some(first) = rest.first() {
            let (start, mut end, mut count) = (first.addr, first.end(), 1);
            while let Some(next) = rest.get(count).filter(|next| next.addr <= end) {
                (end, count) = (end.max(next.end()), count + 1);
            }
            let pieces;
            (pieces, rest) = rest.split_at_mut(count);
            if let [piece] = pieces {
                write(start, &self.bytes[piece.place.clone()]);
                continue;
            }
            pieces.sort_unstable_by_key(|piece| piece.place.start);
            let ends = pieces.iter().map(|piece| (piece.addr - start) as usize + piece.place.len());
            joined.resize(ends.max().unwrap_or(0), 0);
            for Piece { addr, place } in &*pieces {
                joined[(addr - start) as usize..][..place.len()].copy_from_slice(&self.bytes[place.clone()]);
            }
            write(start, &joined);
        }
        self.pieces.clear();
        self.bytes.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn the_file_is_as_if_each_block_had_been_written_at_once(blocks in vec((0..100usize, 1..12usize), 0..20)) {
            let (mut gathered, mut expected, mut found) = (Gathered::default(), [0; 112], [0; 112]);
            for ((addr, len), value) in blocks.into_iter().zip(1..) {
                expected[addr..][..len].fill(value);
                gathered.add(addr as Addr, &vec![value; len]);
            }
            let mut calls = 0;
            gathered.drain(|addr, bytes| {
                found[addr as usize..][..bytes.len()].copy_from_slice(bytes);
                calls += 1;
            });
            assert_eq!(found, expected);
            assert_eq!(calls, expected.split(|byte| *byte == 0).filter(|stretch| !stretch.is_empty()).count());
            assert_eq!(gathered.len(), 0);
        }
    }
}
