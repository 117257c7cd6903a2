//! Where blocks of each kind may lie in one file, and how far its end runs ahead.

use h5keel_format::{Addr, PAGE};
use h5keel_io::{MAX_FILE_LEN, Seams};

use crate::error::{Error, Result};

/// Raw data of this size starts on a block of the file system.
pub const LARGE: u64 = 256 << 10;

/// The limits of how far the end address runs ahead while the file is open.
const LEAST_HEADROOM: u64 = 256 << 10;
const MOST_HEADROOM: u64 = 64 << 20;

/// Unfiltered data of `len` bytes begins at a multiple of this. It is overwritten in place, and a number that lay
/// across the edge of a page could be left half old and half new.
pub fn element_alignment(len: u64) -> u64 {
    1 << len.trailing_zeros().min(4)
}

/// The rules of one file.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The file offset of address 0. Pages and alignment count from the start of the file.
    pub base: u64,
    /// The greatest end that the file's addresses can express.
    pub limit: Addr,
    pub block: u64,
    /// How far past the start of a block long raw data begins, unless the user has asked for an alignment.
    pub skew: u64,
    /// `H5Pset_alignment`: raw data of at least `threshold` bytes starts at a multiple of `alignment`.
    pub alignment: u64,
    pub threshold: u64,
    /// Another program may read the file while it is being written.
    pub may_have_readers: bool,
    /// In a file of several members, pages and alignment count from the start of each.
    pub seams: Seams,
}

impl Rules {
    /// Whether the user has asked for raw data of this length to be aligned.
    pub fn aligns(&self, len: u64) -> bool {
        len >= self.threshold && self.alignment > 1
    }

    /// The distance between chunks of `len` bytes that are each aligned as the user asked.
    pub fn pitch(&self, len: u64) -> u64 {
        if self.aligns(len) { len.checked_next_multiple_of(self.alignment).unwrap_or(len) } else { len }
    }

    /// The first address from `addr` on that lies at a multiple of `alignment` in the file.
    pub fn aligned(&self, addr: Addr, alignment: u64) -> Addr {
        let offset = self.base.saturating_add(addr);
        let (_, member) = self.seams.member(offset);
        let inside = (offset - member.start).checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        member.start.saturating_add(inside).min(member.end) - self.base
    }

    /// Whether `addr` lies in a later member of a multi file.
    pub fn is_far(&self, addr: Addr) -> bool {
        (self.seams.far()..u64::MAX).contains(&self.base.saturating_add(addr))
    }

    /// How many bytes from `addr` on its member can hold.
    pub fn left_in_member(&self, addr: Addr) -> u64 {
        let offset = self.base.saturating_add(addr);
        self.seams.member(offset).1.end - offset
    }

    /// The first address from `addr` on at which unfiltered data of `len` bytes may begin.
    pub fn for_raw(&self, addr: Addr, len: u64) -> Addr {
        let (alignment, skew) = match *self {
            _ if self.aligns(len) => (self.alignment, 0),
            Self { block, skew, .. } if len >= LARGE.max(block.saturating_mul(16)) => (block, skew),
            Self { skew, .. } if len >= LARGE => (PAGE, skew),
            _ => (element_alignment(len), 0),
        };
        let start = self.seams.member(self.base.saturating_add(addr)).1.start.saturating_sub(self.base);
        self.aligned(addr.saturating_sub(skew).max(start), alignment).saturating_add(skew)
    }

    /// How many bytes there are from `addr` to the end of its page.
    pub fn left_in_page(&self, addr: Addr) -> u64 {
        let offset = self.base.wrapping_add(addr);
        let (_, member) = self.seams.member(offset);
        (PAGE - (offset - member.start) % PAGE).min(member.end - offset).max(1)
    }

    /// `addr` if `len` bytes from there lie inside a page, and otherwise the start of a page.
    pub fn in_page(&self, addr: Addr, len: u64) -> Addr {
        if len <= self.left_in_page(addr) {
            return addr;
        }
        // The last page of a member may be a short one.
        let page = self.aligned(addr, PAGE);
        let next = page.saturating_add(self.left_in_page(page));
        if len > self.left_in_page(page) && len <= self.left_in_page(next) { next } else { page }
    }

    /// Stock refuses whatever lies past the end address that it saw as it opened the file. A reader cannot always be
    /// seen, so the address of a file that stays open always runs this far ahead.
    pub fn headroom(&self, end: Addr) -> u64 {
        if self.may_have_readers { (end / 8).clamp(LEAST_HEADROOM, MOST_HEADROOM) } else { 0 }
    }

    /// The length for a file that stays open with this `end` address. Stock looks at the length before it reads the
    /// superblock, and refuses the file if a commit in between has moved the address past that.
    pub fn open_len(&self, end: Addr) -> Addr {
        let lead = if self.may_have_readers { LEAST_HEADROOM / 4 } else { return end };
        self.within_limit((end / lead).saturating_add(2).saturating_mul(lead)).max(end)
    }

    pub fn within_limit(&self, end: Addr) -> Addr {
        end.min(self.limit).min(MAX_FILE_LEN.min(self.seams.far()).saturating_sub(self.base))
    }

    pub fn check_end(&self, end: u128) -> Result<()> {
        let limit = self.within_limit(u64::MAX);
        if end > limit.into() { Err(Error::Limit { what: "the size of the file", value: end, limit }) } else { Ok(()) }
    }
}
