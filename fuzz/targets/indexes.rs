//! Heaps, trees and arrays: searched, listed, changed, and audited as `h5keel check` does.
//!
//! The input is a file.

#![no_main]

use std::ops::ControlFlow;
use std::path::Path;
use std::rc::Rc;

use h5keel_engine::check::check;
use h5keel_format::chunks::{self, ChunkIndex};
use h5keel_format::dense::{Dense, DenseAddresses, Kind};
use h5keel_format::global_heap::Collection;
use h5keel_format::header::Header;
use h5keel_format::message::*;
use h5keel_format::selection::Region;
use h5keel_format::superblock::{Extension, Superblock};
use h5keel_format::symbol_table::SymbolTable;
use h5keel_format::{Addr, Extent, FormatError, Source};
use h5keel_fuzz::{Discard, Image};
use h5keel_io::Memory;

type Result<T> = std::result::Result<T, FormatError>;

/// How many members of the root are tried.
const MOST: usize = 4;

fn attempt<T>(outcome: Result<T>) -> Option<T> {
    outcome
        .inspect_err(|error| assert!(!matches!(error, FormatError::PastEnd { .. }), "no structure is named: {error}"))
        .ok()
}

/// Returns the messages.
fn dense(image: &Image<'_>, kind: Kind, addresses: DenseAddresses, indexed: bool) -> Result<Vec<Message>> {
    let (storage, mut all) = (Dense::open(image, kind, addresses)?, Vec::new());
    attempt(storage.sizes(image));
    attempt(storage.visit(image, &mut |message| {
        all.push(message.clone());
        ControlFlow::Continue(())
    }));
    let name_of = if kind == Kind::Links { Link::name_of } else { Attribute::name_of };
    let names: Vec<_> = all.iter().step_by(2).take(40).filter_map(|message| name_of(&message.body).ok()).collect();
    attempt(storage.find(image, names.last().unwrap_or(&&b"absent"[..])));
    let added = &all[all.len().saturating_sub(2)..];
    for index_order in [indexed, !indexed] {
        attempt(kind.update(image, &mut Discard(image.end()), Some(addresses), &names, added, index_order));
    }
    Ok(all)
}

fn chunk_index(image: &Image<'_>, layout: &Chunked, extent: &Extent, filtered: bool, k: u16) -> Result<()> {
    let (index, whole) =
        (ChunkIndex::new(layout, extent.max(), filtered, k), Region::covering(extent.dims(), &layout.dims));
    let inner = Region {
        origin: whole.shape.iter().map(|along| along / 2).collect(),
        shape: whole.shape.iter().map(|along| along.div_ceil(4)).collect(),
    };
    for (region, from) in [(&whole, 0), (&inner, 1)] {
        let mut least = from;
        chunks::visit(image, &index, region, from, &mut |number, _| {
            assert!((least..region.count()).contains(&number));
            least = number + 1;
            ControlFlow::Continue(())
        })?;
    }
    Ok(())
}

/// Returns the object's links.
fn object(image: &Image<'_>, extension: &Extension, addr: Addr) -> Result<Vec<Link>> {
    let (header, widths, table) = (Header::read(image, addr)?, image.widths(), extension.shared.as_ref());
    let mut links = Vec::new();
    for message in &header.messages {
        let body = &match message.content(widths)? {
            MaybeShared::Inline(body) => body.to_vec(),
            MaybeShared::Shared(shared) => shared.read(image, message.kind, table)?,
        };
        match message.kind {
            kind::LINK => links.push(Link::decode(body, widths)?),
            kind::EXTERNAL_FILES => drop(ExternalFile::read_list(image, body)?),
            kind::SYMBOL_TABLE => {
                let symbols = SymbolTable::read(image, body)?;
                attempt(symbols.find(image, b"link 7"));
                links = symbols.links(image)?;
            }
            kind::LINK_INFO => {
                let info = LinkInfo::decode(body, widths)?;
                let Some(addresses) = info.dense() else { continue };
                let messages = dense(image, Kind::Links, addresses, info.order == Order::Indexed)?;
                links.extend(messages.iter().flat_map(|message| Link::decode(&message.body, widths)));
            }
            kind::ATTRIBUTE_INFO => {
                let info = AttributeInfo::decode(body, widths)?;
                let kind = Kind::Attributes { shared_heap: table.and_then(|table| table.heap_for(kind::ATTRIBUTE)) };
                info.dense()
                    .map(|addresses| dense(image, kind, addresses, info.order == Order::Indexed))
                    .transpose()?;
            }
            kind::LAYOUT => {
                if let (Layout::Chunked(layout), Some(space)) =
                    (Layout::decode(body, widths)?, header.find(kind::DATASPACE))
                {
                    let (extent, filtered) =
                        (Extent::decode(&space.body, widths)?, header.find(kind::PIPELINE).is_some());
                    chunk_index(image, &layout, &extent, filtered, extension.k.chunk)?;
                }
            }
            _ => {}
        }
    }
    Ok(links)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(superblock) = Superblock::decode(bytes, 0) else { return };
    let volume = Rc::new(Memory::from(bytes.to_vec()));
    _ = check(volume, Path::new("/input.h5"), &Rc::default(), true, &mut |_| ());
    let image = &Image(bytes, superblock.widths);
    let Some(extension) = attempt(superblock.read_extension(image)) else { return };
    for link in attempt(object(image, &extension, superblock.root)).unwrap_or_default().iter().take(MOST) {
        if let Target::Hard(addr) = link.target {
            attempt(object(image, &extension, addr));
        }
    }
    // Only elements lead to a collection, so it is found by its signature, where stock puts its first.
    if let Some(addr) = (0..bytes.len().min(4096)).step_by(8).find(|at| bytes[*at..].starts_with(b"GCOL")) {
        attempt(Collection::read(image, addr as u64).and_then(|collection| collection.get(2).map(drop)));
    }
});
