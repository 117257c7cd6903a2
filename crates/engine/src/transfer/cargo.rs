//! The bytes of a small collective write, which travel with the agreement that opens it.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Bytes;

/// The most that all ranks bring together. MPI libraries send about this much without asking the receiver first.
pub const MOST_CARGO: u64 = 8 << 10;

/// One unbroken run of a dataset's bytes, or nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cargo {
    /// Counts from the start of the dataset.
    pub start: u64,
    pub bytes: ByteBuf,
}

impl Cargo {
    /// The `len` bytes that lie `at` a place in the caller's buffer, and are selected there.
    pub fn copy(start: u64, memory: Bytes<'_>, at: usize, len: usize) -> Self {
        Self { start, bytes: ByteBuf::from(memory.run(at, len)) }
    }

    /// `None` unless the two make one short run. Of ranks that write the same elements, the lower one counts.
    pub fn join(self, upper: Self) -> Option<Self> {
        if upper.bytes.is_empty() || (self.start, self.end()) == (upper.start, upper.end()) {
            return Some(self);
        }
        if self.bytes.is_empty() {
            return Some(upper);
        }
        let (mut first, second) = if self.start < upper.start { (self, upper) } else { (upper, self) };
        (first.end() == second.start && second.end() - first.start <= MOST_CARGO).then(|| {
            first.bytes.extend_from_slice(&second.bytes);
            first
        })
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cargo(start: u64, bytes: &[u8]) -> Cargo {
        Cargo { start, bytes: ByteBuf::from(bytes) }
    }

    #[test]
    fn only_neighbours_and_equals_are_joined() {
        assert_eq!(cargo(4, b"ab").join(cargo(6, b"c")), Some(cargo(4, b"abc")));
        assert_eq!(cargo(6, b"c").join(cargo(4, b"ab")), Some(cargo(4, b"abc")));
        assert_eq!(cargo(4, b"ab").join(cargo(4, b"cd")), Some(cargo(4, b"ab")));
        assert_eq!(cargo(4, b"ab").join(Cargo::default()), Some(cargo(4, b"ab")));
        assert_eq!(Cargo::default().join(cargo(4, b"ab")), Some(cargo(4, b"ab")));
        for (start, bytes) in [(7, &b"c"[..]), (5, b"cd"), (4, b"c"), (3, b"cd"), (6, &[0; MOST_CARGO as usize - 1])] {
            assert_eq!(cargo(4, b"ab").join(cargo(start, bytes)), None);
        }
    }
}
