//! The objects found so far, numbered in the order of finding: a path to each, and how often it is used.

use std::fmt::Write;

use h5keel_format::Addr;
use rustc_hash::FxHashMap;

/// The number that stands for the file as a whole.
pub const FILE: usize = 0;

/// Of a longer path, only the end is shown.
const DEEPEST_SHOWN: usize = 64;

pub struct Member {
    pub addr: Addr,
    parent: usize,
    /// `None` for a datatype that was found by its use, and has had no link yet.
    name: Option<Box<[u8]>>,
    /// The hard links that lead to it, and the datasets and attributes that it is the type of.
    pub uses: u64,
    /// What its header says of that.
    pub link_count: Option<u32>,
}

pub struct Census {
    pub members: Vec<Member>,
    numbers: FxHashMap<Addr, usize>,
}

impl Census {
    pub fn new() -> Self {
        let file = Member { addr: 0, parent: FILE, name: None, uses: 0, link_count: None };
        Self { members: vec![file], numbers: FxHashMap::default() }
    }

    pub fn addr(&self, number: usize) -> Addr {
        self.members[number].addr
    }

    /// Counts `uses` of the object at `addr` by object `parent`, through a link if there is a `name`.
    pub fn meet(&mut self, addr: Addr, parent: usize, name: Option<&[u8]>, uses: u64) {
        let number = *self.numbers.entry(addr).or_insert(self.members.len());
        if number == self.members.len() {
            self.members.push(Member { addr, parent, name: None, uses: 0, link_count: None });
        }
        let member = &mut self.members[number];
        member.uses += uses;
        if let (None, Some(name)) = (&member.name, name) {
            (member.parent, member.name) = (parent, Some(name.into()));
        }
    }

    pub fn path(&self, number: usize) -> String {
        let upward = std::iter::successors(Some(&self.members[number]), |member| Some(&self.members[member.parent]));
        let below_root: Vec<_> = upward.take_while(|member| member.parent != FILE).take(DEEPEST_SHOWN + 1).collect();
        let mut path = String::from(if below_root.len() > DEEPEST_SHOWN { "..." } else { "" });
        for member in below_root.iter().take(DEEPEST_SHOWN).rev() {
            path.push('/');
            path.push_str(&member.name.as_deref().map_or_else(|| "(a datatype that it uses)".to_owned(), text));
        }
        if path.is_empty() { "/".to_owned() } else { path }
    }
}

/// A name as text. Bytes that are not UTF-8 are spelt out, so that two such names still differ.
pub fn text(name: &[u8]) -> String {
    name.utf8_chunks().fold(String::new(), |mut text, chunk| {
        let _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
        text
    })
}
