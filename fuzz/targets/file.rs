//! A whole file through the object model: every object is read, copied and edited.
//!
//! The input is the file. Nothing that it names outside itself is opened.

#![no_main]

use std::io;
use std::path::Path;
use std::rc::Rc;

use h5keel_engine::dataset::{Mosaic, Remainder, Request};
use h5keel_engine::error::{Error, Result};
use h5keel_engine::properties::{DatasetAccess, FileAccess, LinkAccess, LinkCreation, Transfer, VirtualMapping};
use h5keel_engine::{Attribute, CopyOptions, Dataset, Environment, File, Indexing, Intent, Kind, Node, Scope, Visit};
use h5keel_format::datatype::{Charset, Class, Conversion, Datatype, HeapId, ReferenceKind};
use h5keel_format::message::{Layout, Target};
use h5keel_format::selection::{Coords, Dataspace};
use h5keel_format::{Damage, Decoder, Extent, FormatError, UNDEFINED};
use h5keel_fuzz::values::{Forgetful, memory_types};
use h5keel_io::{Memory, Opening, Storage, Volume};
use h5keel_protocol::Solo;

/// How many objects, and links or attributes of each, are looked at.
const MOST: usize = 24;

/// A program sees a dataset's size before it copies, fills or writes it. This one leaves larger ones alone.
const SMALL: u64 = 1 << 16;

/// A disk that is soon full.
#[derive(Clone)]
struct SmallDisk(Memory);

impl SmallDisk {
    fn check(end: u64) -> io::Result<()> {
        if end > 4 << 20 { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Volume for SmallDisk {
    fn open(&self, _: &Path, _: Opening) -> io::Result<Box<dyn Storage>> {
        Ok(Box::new(self.clone()))
    }
}

impl Storage for SmallDisk {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_at(offset, buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        Self::check(offset + bytes.len() as u64).and_then(|()| self.0.write_at(offset, bytes))
    }

    fn size(&self) -> io::Result<u64> {
        self.0.size()
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        Self::check(size).and_then(|()| self.0.set_size(size))
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

/// Any step may fail, but damage must be reported with its structure and, if it has one, its address.
fn attempt<T>(outcome: Result<T>) -> Option<T> {
    match outcome {
        Err(Error::Format(FormatError::Damaged { cause: Damage::PastEnd { .. }, .. })) => None,
        Err(
            error @ (Error::Panic(_)
            | Error::Format(
                FormatError::PastEnd { .. }
                | FormatError::Damaged { addr: UNDEFINED, .. }
                | FormatError::Version { addr: UNDEFINED, .. },
            )),
        ) => panic!("{error}"),
        outcome => outcome.ok(),
    }
}

fn open(disk: &SmallDisk, intent: Intent<'_>) -> Option<Rc<File>> {
    let environment = Environment {
        comm: Rc::new(Solo),
        volume: Some(Rc::new(disk.clone())),
        variables: vec![("H5KEEL_LOG".into(), "off".into())],
        mpi: None,
        filters: Rc::default(),
        warned: Default::default(),
    };
    attempt(h5keel_engine::open(environment, Ok((Path::new("/input.h5"), intent)), &FileAccess::default()))
}

fn objects(root: &Node) -> Vec<Node> {
    let (mut visit, mut found) = (Visit::new(root, Indexing::BY_NAME), vec![root.clone()]);
    for _ in 0..MOST {
        match attempt(visit.step()) {
            Some(Some(step)) => found.extend(step.new),
            Some(None) => break,
            None => {}
        }
    }
    found
}

fn read(node: &Node) -> Result<()> {
    let object = node.object()?;
    attempt(node.times());
    attempt(node.header_size());
    attempt(node.dense_sizes());
    attempt(node.attribute_count());
    attempt(read_attributes(node));
    match object.kind() {
        Kind::Group => {
            node.link_count()?;
            for link in node.links(Scope::Private)?.iter().take(MOST) {
                attempt(node.resolve(&link.name, &LinkAccess::default(), Scope::Private));
            }
        }
        Kind::Dataset => read_dataset(&Dataset::open(node.clone())?)?,
        Kind::Datatype => _ = node.hard_links()?,
    }
    Ok(())
}

fn read_attributes(node: &Node) -> Result<()> {
    let names = node.listed_attributes(Indexing::BY_NAME)?;
    for listed in (0..MOST as u64).map_while(|index| names.get(index)) {
        let Some(attribute) = attempt(node.attribute(&listed.name)).flatten() else { continue };
        for datatype in memory_types(&attribute.datatype) {
            let Ok(conversion) = Conversion::new(&attribute.datatype, &datatype) else { continue };
            let mut values = vec![0; attribute.elements() * datatype.size()];
            attempt(attribute.read(&node.file, &conversion, Some(&Forgetful), &mut values));
        }
        if let Class::Reference { kind: ReferenceKind::Region, .. } = attribute.datatype.class() {
            let id = HeapId::decode(&mut Decoder::new("reference", &attribute.data, node.file.widths()).at(node.addr))?;
            let (dataset, selection) = node.file.referred_region(id)?;
            node.at(dataset).region(&selection)?.bounds();
        }
    }
    Ok(())
}

/// Up to 64 elements, at the start of an extent or at its end.
fn corner(extent: &Extent, last: bool) -> Dataspace {
    let (mut space, mut room) = (Dataspace::new(extent.clone()), 64);
    let mut count = Coords::from_slice(extent.dims());
    for along in count.iter_mut().rev() {
        *along = room.min(*along);
        room /= (*along).max(1);
    }
    let start: Coords = extent.dims().iter().zip(&count).map(|(dim, count)| (dim - count) * u64::from(last)).collect();
    space.select_block(&start, &count);
    space
}

fn request(conversion: Conversion, file_space: Dataspace) -> (Request<'static>, Vec<u8>) {
    let count = file_space.selected();
    let buffer = vec![0; count as usize * conversion.src_size().max(conversion.dst_size())];
    let memory_space = Dataspace::new(Extent::fixed(&[count]));
    (Request { conversion, file_space, memory_space, memory_heap: Some(&Forgetful) }, buffer)
}

fn read_dataset(dataset: &Dataset) -> Result<()> {
    let description = dataset.description()?;
    attempt(dataset.creation(&Forgetful));
    attempt(dataset.storage_size());
    if matches!(description.layout, Layout::Virtual(_)) {
        return pair_with_sources(dataset);
    }
    // The stated limit on what a chunk inflates to is far above what a fuzzer can afford.
    let could_inflate = description.pipeline.0.len() > 1 || description.pipeline.0.iter().any(|filter| filter.id > 3);
    if !description.external.is_empty()
        || could_inflate && description.chunked().is_some_and(|it| it.chunk_len() > 1 << 22)
    {
        return Ok(());
    }
    for (datatype, last) in memory_types(&description.datatype).zip([false, true]) {
        let (request, mut buffer) =
            request(Conversion::new(&description.datatype, &datatype)?, corner(&description.extent, last));
        let transfer = Transfer { verify_checksums: last, ..Transfer::default() };
        attempt(dataset.read(Ok((&request, (&mut buffer[..]).into())), &transfer));
    }
    Ok(())
}

/// Cuts a transfer into what each source holds. The sources are looked for in this file.
fn pair_with_sources(dataset: &Dataset) -> Result<()> {
    let probe = &mut |piece: &VirtualMapping| {
        let found = dataset.node.file.root().resolve(&piece.dataset, &LinkAccess::default(), Scope::Private);
        Ok::<_, Error>(attempt(found.and_then(|node| Dataset::open(node)?.description())).map(|it| it.extent.clone()))
    };
    let survey = Mosaic::of(dataset, &DatasetAccess::default(), None, probe)?;
    let wanted = corner(&survey.extent, false);
    for remainder in Remainder::of(&survey.extent, &wanted, &Dataspace::new(Extent::fixed(&[wanted.selected()])))? {
        let mut remainder = remainder?;
        for piece in &survey.pieces(remainder.wanted())? {
            if let Some(extent) = probe(piece)? {
                remainder.take(piece, &extent)?;
            }
        }
        remainder.unmapped()?;
    }
    Ok(())
}

fn edit(node: &Node, number: usize) -> Result<()> {
    let (creation, access) = (LinkCreation::default(), LinkAccess::default());
    let names = node.listed_attributes(Indexing::BY_NAME)?;
    names.get(0).map(|first| attempt(node.delete_attribute(&first.name)));
    let mut added = Attribute::new(b"added", Charset::Ascii, Datatype::native_f64(), None, Extent::Scalar)?;
    attempt(node.create_written_attribute(&mut added));
    let object = node.object()?;
    if object.kind() == Kind::Group {
        node.prepare_link(b"added", &creation, &access)?.link(Target::Soft(b"/".into()))?;
        return node.links(Scope::Private)?.first().map_or(Ok(()), |link| node.unlink(&link.name).map(drop));
    }
    let (dataset, description) = (Dataset::open(node.clone())?, object.description()?);
    let is_large = description.len()? > SMALL || description.chunked().is_some_and(|it| it.chunk_len() > SMALL);
    if is_large || memory_types(&description.datatype).next().is_none() || !description.external.is_empty() {
        return Ok(());
    }
    let (name, traversal) = (format!("/copy{number}"), &access);
    let options = CopyOptions { shallow: true, ..CopyOptions::new(traversal) };
    attempt(node.prepare_link(name.as_bytes(), &creation, traversal)?.copy_object(node, &options));
    let mut dims = Coords::from_slice(description.extent.dims());
    if let Some(first) = dims.first_mut().filter(|_| !description.is_empty()) {
        *first = if number.is_multiple_of(2) { *first + 1 } else { *first - 1 };
        attempt(dataset.set_extent(&dims));
    }
    let conversion = Conversion::new(&description.datatype.to_memory()?, &description.datatype)?;
    let (request, zeros) = request(conversion, corner(&dataset.description()?.extent, true));
    dataset.write(Ok((&request, zeros[..].into())), &Transfer::default()).map(drop)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let disk = SmallDisk(Memory::from(bytes.to_vec()));
    let Some(file) = open(&disk, Intent::Read { beside_writer: true }) else { return };
    objects(&file.root()).iter().for_each(|node| _ = attempt(read(node)));
    attempt(file.close());

    let Some(file) = open(&disk, Intent::Write) else { return };
    objects(&file.root()).iter().enumerate().rev().for_each(|(number, node)| _ = attempt(edit(node, number)));
    attempt(file.close());
});
