//! The blocks that commits of this job have written, as they are now. Every rank has the same.

use std::collections::BTreeMap;
use std::rc::Rc;

use h5keel_format::Addr;

use crate::commit::Written;

/// Past this many bytes it starts afresh.
const CAPACITY: usize = 4 << 20;

/// What a block costs beyond its bytes.
const OVERHEAD: usize = 64;

/// No two blocks overlap.
#[derive(Default)]
pub struct Recent {
    blocks: BTreeMap<Addr, Rc<[u8]>>,
    weight: usize,
}

impl Recent {
    pub fn get(&self, addr: Addr) -> Option<&Rc<[u8]>> {
        self.blocks.get(&addr)
    }

    /// Its weight, and the count of its blocks.
    pub fn size(&self) -> (usize, usize) {
        (self.weight, self.blocks.len())
    }

    pub fn make_room(&mut self) {
        if self.weight > CAPACITY {
            *self = Self::default();
        }
    }

    pub fn apply(&mut self, Written { addr, bytes, is_block }: &Written) {
        let end = addr + bytes.len() as u64;
        while let Some((&start, block)) = self.blocks.range_mut(..end).next_back()
            && start + block.len() as u64 > *addr
        {
            if !is_block && start <= *addr && end <= start + block.len() as u64 {
                return Rc::make_mut(block)[(addr - start) as usize..][..bytes.len()].copy_from_slice(bytes);
            }
            self.weight -= OVERHEAD + block.len();
            self.blocks.remove(&start);
        }
        if *is_block {
            self.weight += OVERHEAD + bytes.len();
            self.blocks.insert(*addr, Rc::from(&bytes[..]));
        }
    }
}
