//! Searching and listing an old-style group's B-tree.

use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::local_heap::LocalHeap;
use crate::message::{Link, Target};
use crate::{Addr, Allowance, Damage, Decoder, FormatError, Source};

pub(super) const NODE: &str = "group B-tree node";
pub(super) const SYMBOLS: &str = "symbol table node";

/// The cache type of an entry whose scratch pad leads to a soft link's value. No greater type is defined.
const SOFT_LINK: u32 = 2;

/// A group's B-tree, with its names loaded. Keep it for further look-ups.
#[derive(Clone, Debug)]
pub struct SymbolTable {
    pub(super) btree: Addr,
    pub(super) names: LocalHeap,
}

pub(super) struct GroupNode {
    pub(super) level: u8,
    /// Each child, with the heap offset of the greatest name under it.
    pub(super) children: Vec<(Addr, u64)>,
}

pub(super) struct Entry {
    pub(super) name: u64,
    header: Addr,
    soft_link: Option<u32>,
}

impl SymbolTable {
    /// `body` is the group's symbol table message.
    pub fn read(source: &(impl Source + ?Sized), body: &[u8]) -> Result<Self> {
        let mut d = Decoder::new("symbol table message", body, source.widths());
        Ok(Self { btree: d.addr()?, names: LocalHeap::read(source, d.addr()?)? })
    }

    pub fn find(&self, source: &(impl Source + ?Sized), name: &[u8]) -> Result<Option<Link>> {
        let mut addr = self.btree;
        let mut level = None;
        loop {
            let node = GroupNode::read(source, addr, level)?;
            let Some(&(child, _)) = self.first_not_below(&node.children, name, |child| child.1)? else {
                return Ok(None);
            };
            (addr, level) = (child, node.level.checked_sub(1));
            if level.is_none() {
                break;
            }
        }
        let entries = Entry::read_all(source, addr)?;
        let link = self.first_not_below(&entries, name, |entry| entry.name)?.map(|entry| self.link(entry));
        Ok(link.transpose()?.filter(|link| link.name == name))
    }

    /// Every link, in the order of their names.
    pub fn links(&self, source: &(impl Source + ?Sized)) -> Result<Vec<Link>> {
        let mut links = Vec::<Link>::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![(self.btree, None)];
        let mut allowance = Allowance::new("symbol table", self.btree, source.end());
        while let Some((addr, level)) = pending.pop() {
            let node = GroupNode::read(source, addr, level)?;
            if !node.children.iter().all(|child| seen.insert(child.0)) {
                return Err(FormatError::damaged(NODE, addr, Damage::Cycle));
            }
            if let Some(below) = node.level.checked_sub(1) {
                pending.extend(node.children.iter().rev().map(|child| (child.0, Some(below))));
                continue;
            }
            for &(child, _) in &node.children {
                for entry in Entry::read_all(source, child)? {
                    let link = self.link(&entry)?;
                    allowance
                        .spend(link.name.len() + if let Target::Soft(path) = &link.target { path.len() } else { 0 })?;
                    if links.last().is_some_and(|last| last.name >= link.name) {
                        return Err(FormatError::invalid(SYMBOLS, child, "next name offset", entry.name));
                    }
                    links.push(link);
                }
            }
        }
        Ok(links)
    }

    fn first_not_below<'a, T>(&self, items: &'a [T], name: &[u8], offset: fn(&T) -> u64) -> Result<Option<&'a T>> {
        let mut failure = None;
        let place = items.partition_point(|item| {
            self.names.string(offset(item)).map_err(|error| failure = Some(error)).is_ok_and(|other| other < name)
        });
        failure.map_or(Ok(items.get(place)), Err)
    }

    pub(super) fn link(&self, entry: &Entry) -> Result<Link> {
        let target = match entry.soft_link {
            Some(value) => Target::Soft(self.names.string(value.into())?.to_vec()),
            None => Target::Hard(entry.header),
        };
        Ok(Link::new(self.names.string(entry.name)?, target))
    }
}

impl GroupNode {
    /// Levels must fall by one on the way down, which bounds every descent.
    pub(super) fn read(source: &(impl Source + ?Sized), addr: Addr, expected_level: Option<u8>) -> Result<Self> {
        let widths = source.widths();
        let bytes = source.block(NODE, addr, 8)?;
        let mut d = Decoder::new(NODE, &bytes, widths).at(addr);
        d.signature(b"TREE")?;
        d.expect_u8("node type", 0)?;
        let level = d.u8()?;
        let count = d.u16()?;
        if expected_level.is_some_and(|expected| expected != level) {
            return Err(d.invalid("level", level));
        }
        // The siblings and the first key, which is only a lower bound, play no part in a search.
        let (offset, length) = (u64::from(widths.offset), u64::from(widths.length));
        let start = 8 + 2 * offset + length;
        let bytes = source.block(NODE, addr, start + u64::from(count) * (offset + length))?;
        let mut d = Decoder::new(NODE, &bytes, widths).at(addr);
        d.skip(start)?;
        Ok(Self { level, children: (0..count).map(|_| Ok((d.addr()?, d.length()?))).collect::<Result<_>>()? })
    }
}

impl Entry {
    pub(super) fn read_all(source: &(impl Source + ?Sized), addr: Addr) -> Result<Vec<Self>> {
        let widths = source.widths();
        let bytes = source.block(SYMBOLS, addr, 8)?;
        let mut d = Decoder::new(SYMBOLS, &bytes, widths).at(addr);
        d.signature(b"SNOD")?;
        d.version(1..=1)?;
        d.skip(1)?;
        let count = d.u16()?;
        let bytes =
            source.block(SYMBOLS, addr, 8 + u64::from(count) * u64::from(widths.length + widths.offset + 24))?;
        let mut d = Decoder::new(SYMBOLS, &bytes, widths).at(addr);
        d.skip(8)?;
        (0..count)
            .map(|_| {
                let name = d.length()?;
                let header = d.addr()?;
                let cache = d.u32()?;
                if cache > SOFT_LINK {
                    return Err(d.invalid("cache type", cache));
                }
                d.skip(4)?;
                let scratch = d.take(16)?.u32()?;
                Ok(Self { name, header, soft_link: (cache == SOFT_LINK).then_some(scratch) })
            })
            .collect()
    }
}
