//! The strided elements that one step of a conversion works on.

/// How many bytes of compounds are worked on at once, so that each member's pass finds them in the cache.
pub(super) const BLOCK: usize = 16 * 1024;

/// At least one element on each side, at a fixed distance from one to the next.
pub(super) struct Batch<'a> {
    pub(super) count: usize,
    pub(super) src: &'a [u8],
    pub(super) src_stride: usize,
    pub(super) dst: &'a mut [u8],
    pub(super) dst_stride: usize,
}

impl<'a> Batch<'a> {
    pub(super) fn is_packed(&self, src_size: usize, dst_size: usize) -> bool {
        self.count == 1 || (self.src_stride == src_size && self.dst_stride == dst_size)
    }

    #[inline]
    pub(super) fn pairs(self, src_size: usize, dst_size: usize) -> impl Iterator<Item = (&'a [u8], &'a mut [u8])> {
        let pairs = self.src.chunks(self.src_stride).zip(self.dst.chunks_mut(self.dst_stride)).take(self.count);
        pairs.map(move |(src, dst)| (&src[..src_size], &mut dst[..dst_size]))
    }

    /// Up to `count` elements from the `first` on, each entered at an offset.
    pub(super) fn part(&mut self, first: usize, count: usize, src_offset: usize, dst_offset: usize) -> Batch<'_> {
        Batch {
            count: count.min(self.count - first),
            src: &self.src[first * self.src_stride + src_offset..],
            dst: &mut self.dst[first * self.dst_stride + dst_offset..],
            ..*self
        }
    }
}

/// Copies what fits, and fills the rest of `dst`.
pub(super) fn copy_padded(src: &[u8], dst: &mut [u8], fill: u8) {
    let (head, tail) = dst.split_at_mut(src.len().min(dst.len()));
    head.copy_from_slice(&src[..head.len()]);
    tail.fill(fill);
}
