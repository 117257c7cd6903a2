//! Memory that is handed out in pieces, which come back in the same order.
//!
//! The first touch of a page costs about as much as writing it to the page cache. So the pages are kept, are huge where
//! the system allows, and an empty ring begins again at its start.

#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::{self, NonNull};

/// No two pieces share a cache line.
const ALIGNMENT: usize = 64;

pub(super) struct Ring {
    start: NonNull<u8>,
    capacity: usize,
    /// The pieces that are out, oldest first, each with its number.
    out: VecDeque<(u64, Range<usize>)>,
}

impl Ring {
    /// A child of `fork` does not get the memory, and must forget the ring.
    pub fn new(capacity: usize) -> Option<Self> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: this asks for new memory, and changes none.
        let start = unsafe { libc::mmap(ptr::null_mut(), capacity, access, kind, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        for advice in [libc::MADV_HUGEPAGE, libc::MADV_DONTFORK] {
            // SAFETY: the mapping is ours, and keeps its contents. A refusal only costs time.
            unsafe { libc::madvise(start, capacity, advice) };
        }
        Some(Self { start: NonNull::new(start.cast())?, capacity, out: VecDeque::new() })
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The bytes from the oldest piece that is out to the end of the newest.
    pub fn used(&self) -> usize {
        let Some(((_, oldest), (_, newest))) = self.out.front().zip(self.out.back()) else { return 0 };
        if newest.start < oldest.start { self.capacity - oldest.start + newest.end } else { newest.end - oldest.start }
    }

    /// Takes back the pieces whose numbers are at most `last`.
    pub fn take_back(&mut self, last: u64) {
        self.out.drain(..self.out.partition_point(|(number, _)| *number <= last));
    }

    /// Copies `bytes`, which must fit an empty ring, into a piece that stays as it is until it is taken back. If there
    /// is no room, the error is the number of the oldest piece.
    pub fn copy(&mut self, number: u64, bytes: &[u8]) -> Result<NonNull<[u8]>, u64> {
        assert!(!bytes.is_empty() && bytes.len() <= self.capacity);
        let at = match self.out.front().zip(self.out.back()) {
            None => 0,
            Some(((first, oldest), (_, newest))) => {
                let next = newest.end.next_multiple_of(ALIGNMENT);
                let is_wrapped = newest.start < oldest.start;
                let gaps = if is_wrapped { [next..oldest.start, 0..0] } else { [next..self.capacity, 0..oldest.start] };
                gaps.into_iter().find(|gap| gap.len() >= bytes.len()).ok_or(*first)?.start
            }
        };
        self.out.push_back((number, at..at + bytes.len()));
        // SAFETY: the piece lies in the mapping, and meets none that is out.
        unsafe {
            let piece = self.start.add(at);
            ptr::copy_nonoverlapping(bytes.as_ptr(), piece.as_ptr(), bytes.len());
            Ok(NonNull::slice_from_raw_parts(piece, bytes.len()))
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours. Whoever still reads a piece answers for that.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.capacity) };
    }
}
