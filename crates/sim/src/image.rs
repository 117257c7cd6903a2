//! A whole file in memory.

use std::cell::Cell;
use std::collections::{BTreeMap, btree_map};
use std::path::Path;
use std::rc::Rc;

use h5keel_format::dense::{Dense, Kind};
use h5keel_format::filter::Registry;
use h5keel_format::header::{ANCHOR_LEN, Block, Header, Prefix};
use h5keel_format::message::{Link, LinkInfo, Message, Target, kind};
use h5keel_format::superblock::Superblock;
use h5keel_format::symbol_table::SymbolTable;
use h5keel_format::{Addr, Filters, FormatError, PAGE, Sink, Source, Widths};

type Result<T> = std::result::Result<T, FormatError>;

#[derive(Clone)]
pub struct Image {
    pub superblock: Superblock,
    /// With the user block.
    pub bytes: Vec<u8>,
    pub reads: Cell<u64>,
}

impl Image {
    pub fn new(superblock: Superblock) -> Self {
        Self { bytes: vec![0; (superblock.base + superblock.encoded_len()) as usize], superblock, reads: Cell::new(0) }
    }

    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let superblock = Superblock::find(bytes.len() as u64, |offset, buffer| {
            buffer.copy_from_slice(&bytes[offset as usize..][..buffer.len()]);
            Ok::<_, FormatError>(())
        })?;
        Ok(Self { superblock, bytes, reads: Cell::new(0) })
    }

    pub fn load(path: &Path) -> Self {
        Self::parse(std::fs::read(path).unwrap()).unwrap()
    }

    pub fn save(&mut self, path: &Path) {
        self.superblock.end = self.end();
        self.write(0, &self.superblock.encode().unwrap());
        std::fs::write(path, &self.bytes).unwrap();
    }

    pub fn append(&mut self, bytes: &[u8]) -> Addr {
        let addr = self.allocate(bytes.len() as u64);
        self.write(addr, bytes);
        addr
    }

    /// Gives an object a new body, and an anchor in the `room` bytes at `addr`.
    pub fn switch(&mut self, addr: Addr, room: u64, prefix: &Prefix, messages: &[Message]) {
        let mut body = Vec::new();
        prefix.encode_body(messages, &mut body).unwrap();
        let body = Block { addr: self.append(&body), len: body.len() as u64 };
        assert_eq!(prefix.body_len(messages), body.len);
        let anchor = prefix.encode_anchor(body, room, self.widths()).unwrap();
        assert!(anchor.len() as u64 <= room.min(ANCHOR_LEN));
        self.patch(addr, &anchor);
    }

    pub fn add_object(&mut self, prefix: &Prefix, messages: &[Message]) -> Addr {
        let addr = self.allocate_in_page(ANCHOR_LEN);
        self.switch(addr, ANCHOR_LEN, prefix, messages);
        addr
    }

    /// A group's links, however it keeps them.
    pub fn links(&self, header: &Header) -> Result<Vec<Link>> {
        if let Some(table) = header.find(kind::SYMBOL_TABLE) {
            return SymbolTable::read(self, &table.body)?.links(self);
        }
        let mut messages: Vec<_> = header.all(kind::LINK).cloned().collect();
        let info = header.find(kind::LINK_INFO).map(|info| LinkInfo::decode(&info.body, self.widths()));
        if let Some(addresses) = info.transpose()?.and_then(|info| info.dense()) {
            Dense::open(self, Kind::Links, addresses)?.visit(self, &mut |message| {
                messages.push(message.clone());
                std::ops::ControlFlow::Continue(())
            })?;
        }
        messages.iter().map(|message| Link::decode(&message.body, self.widths())).collect()
    }

    /// Every object that hard links lead to.
    pub fn objects(&self) -> Result<BTreeMap<Addr, Header>> {
        let mut objects = BTreeMap::new();
        let mut pending = vec![self.superblock.root];
        while let Some(addr) = pending.pop() {
            if let btree_map::Entry::Vacant(slot) = objects.entry(addr) {
                let links = self.links(slot.insert(Header::read(self, addr)?))?;
                pending.extend(
                    links.iter().filter_map(|link| if let Target::Hard(to) = link.target { Some(to) } else { None }),
                );
            }
        }
        Ok(objects)
    }
}

impl Source for Image {
    fn widths(&self) -> Widths {
        self.superblock.widths
    }

    fn end(&self) -> Addr {
        self.bytes.len() as u64 - self.superblock.base
    }

    fn filters(&self) -> Rc<dyn Filters> {
        Rc::new(Registry::default())
    }

    fn read(&self, addr: Addr, len: u64) -> Result<Rc<[u8]>> {
        self.reads.set(self.reads.get() + 1);
        if addr.saturating_add(len) > self.end() {
            return Err(FormatError::PastEnd { addr, len, end: self.end() });
        }
        Ok(self.bytes[(self.superblock.base + addr) as usize..][..len as usize].into())
    }
}

impl Sink for Image {
    fn allocate(&mut self, len: u64) -> Addr {
        self.bytes.resize(self.bytes.len() + len as usize, 0);
        self.end() - len
    }

    fn allocate_in_page(&mut self, len: u64) -> Addr {
        let left = PAGE - self.bytes.len() as u64 % PAGE;
        self.allocate(if len > left { left } else { 0 });
        self.allocate(len)
    }

    fn write(&mut self, addr: Addr, bytes: &[u8]) {
        self.bytes[(self.superblock.base + addr) as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    fn patch(&mut self, addr: Addr, bytes: &[u8]) {
        self.write(addr, bytes);
    }

    fn release(&mut self, _: Addr, _: u64) {}
}
