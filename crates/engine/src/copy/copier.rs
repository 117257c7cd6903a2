//! Copying an object, and all that it leads to, within a file or to another.

use std::collections::VecDeque;
use std::rc::Rc;

use h5keel_format::datatype::{Conversion, Datatype, ReferenceKind};
use h5keel_format::global_heap::HeapId;
use h5keel_format::message::{Link, Target};
use h5keel_format::{Addr, Decoder, Encoder, UNDEFINED};
use rustc_hash::FxHashMap;

use super::detached::{Stored, Values};
use super::pieces::{copies_verbatim_to, copy_chunk, each_piece, read_values, write_values};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::file::{Arrival, Attribute, File, Purpose};
use crate::header::{Body, Description, Direction, Indexing, Key, Kind, UNNUMBERED};
use crate::journal::Audience;
use crate::lifecycle::{begin, tidy};
use crate::objects::{Node, Scope, Spot, Traversal, Visit};
use crate::properties::{DatasetCreation, Fill, LinkAccess, LinkCreation};
use crate::reference::Reference;

/// The `H5O_COPY_*` flags, and what they need.
pub struct CopyOptions<'a> {
    /// A group's groups are copied without their members.
    pub shallow: bool,
    pub expand_soft_links: bool,
    pub expand_external_links: bool,
    /// What references lead to is copied too. Otherwise they become null in another file.
    pub expand_references: bool,
    pub without_attributes: bool,
    pub merging: Option<Merging<'a>>,
    /// For the links that are expanded.
    pub traversal: &'a dyn Traversal,
}

impl<'a> CopyOptions<'a> {
    /// With no flag set.
    pub fn new(traversal: &'a dyn Traversal) -> Self {
        Self {
            shallow: false,
            expand_soft_links: false,
            expand_external_links: false,
            expand_references: false,
            without_attributes: false,
            merging: None,
            traversal,
        }
    }
}

/// How to find a named datatype in the destination to use in place of a copy.
pub struct Merging<'a> {
    /// Where to look first.
    pub paths: &'a [Vec<u8>],
    /// Whether to go on to the whole file.
    pub go_on: &'a dyn Fn() -> Result<bool>,
}

struct Copier<'a> {
    options: &'a CopyOptions<'a>,
    /// Of the destination.
    root: Node,
    /// The copy of each object. The route holds every file, so none can take another's place in memory.
    copies: FxHashMap<(*const File, Addr), Addr>,
    /// Originals whose copies are still empty, with those and their depth.
    unfilled: VecDeque<(Node, Node, u32)>,
    /// The destination's named datatypes by their size, and whether that is all of them.
    named_types: Option<(FxHashMap<usize, Vec<Node>>, bool)>,
    /// Counts the pieces of raw data, which the ranks take in turn.
    pieces: u64,
    /// Why one of this rank's pieces is missing. It goes on making the same objects as the others.
    lost: Option<Error>,
}

impl Spot<'_> {
    /// # Collective
    /// Links a copy of `original`, which every rank can read alike.
    pub fn copy_object(self, original: &Node, options: &CopyOptions<'_>) -> Result<()> {
        let root = self.parent.file.root();
        let (file, source) = (&*root.file, &*original.file);
        if !file.team.is_solo() && source.ranks() == file.ranks() && source.is_writable() {
            // What single ranks hold of it must be known to all.
            source.pool_changes()?;
        }
        let (copies, unfilled) = Default::default();
        let mut copier =
            Copier { options, root: root.clone(), copies, unfilled, named_types: None, pieces: 0, lost: None };
        // No peer can read the copy before the replay that ends this call.
        let audience = std::mem::replace(&mut file.local.journal.borrow_mut().audience, Audience::Own);
        let copy = copier.run(original);
        let mut arrival = Arrival::new(file);
        file.local.journal.borrow_mut().audience = audience;
        let copy = copy.and_then(|copy| copier.lost.map_or(Ok(copy), Err));
        // After a disagreement there is no other agreement to join: a rank that failed earlier took that for the last.
        if file.team.is_solo() || matches!(copy, Err(Error::Disagreement { .. })) {
            return self.link(Target::Hard(copy?.addr)).map(drop);
        }
        let copy = arrival.attempt(|| copy);
        let busy = file.occupy()?;
        let _call = begin(arrival, Purpose::Copy, None)?;
        drop(busy);
        self.link(Target::Hard(copy.as_ref().expect("no rank has failed").addr)).map(drop)
    }
}

fn in_creation_order(tracked: bool) -> Indexing {
    Indexing { key: if tracked { Key::Creation } else { Key::Name }, direction: Direction::Native }
}

fn all_attributes(node: &Node, indexing: Indexing) -> Result<impl Iterator<Item = Result<Attribute>>> {
    let names = node.listed_attributes(indexing)?;
    Ok((0..names.count())
        .filter_map(move |index| names.nth(index).and_then(|listed| node.attribute(&listed.name)).transpose()))
}

impl Copier<'_> {
    /// The node keeps a commit from deleting the copy, which has no link yet.
    fn run(&mut self, original: &Node) -> Result<Node> {
        let top = self.copy_of(original, 0).map(|addr| self.root.at(addr))?;
        while let Some((original, copy, depth)) = self.unfilled.pop_front() {
            let object = original.object()?;
            if !object.comment().is_empty() {
                copy.set_comment(object.comment())?;
            }
            if !self.options.without_attributes {
                self.copy_attributes(&original, &copy, depth)?;
            }
            match object.kind() {
                Kind::Group if self.options.shallow && depth > 0 => {}
                Kind::Group => self.copy_links(&original, &copy, depth)?,
                Kind::Dataset => self.copy_data(&Dataset { node: original }, &Dataset { node: copy }, depth)?,
                Kind::Datatype => {}
            }
        }
        Ok(top)
    }

    /// Creates it, empty, the first time. So a deep hierarchy needs no deep stack, and a cycle ends.
    fn copy_of(&mut self, original: &Node, depth: u32) -> Result<Addr> {
        let key = (Rc::as_ptr(&original.file), original.addr);
        if let Some(addr) = self.copies.get(&key) {
            return Ok(*addr);
        }
        let object = original.object()?;
        let copy = match &object.body {
            Body::Group(_) => self.root.create_group(&object.group_creation()?)?,
            Body::Dataset(description) => self.create_dataset(original, description)?,
            Body::Datatype(datatype) => match self.equal_type(original, datatype)? {
                Some(addr) => return Ok(*self.copies.entry(key).or_insert(addr)),
                None => self.root.commit_datatype(&datatype.to_memory()?, &object.creation())?,
            },
            Body::Unreadable(_, cause) => return Err(Error::Unreadable(cause.clone())),
        };
        self.copies.insert(key, copy.addr);
        self.unfilled.push_back((original.clone(), copy.clone(), depth));
        Ok(copy.addr)
    }

    fn copy_of_type(&mut self, user: &Node, committed: Option<Addr>) -> Result<Option<Addr>> {
        let Some(named) = committed.map(|addr| user.at(addr)) else { return Ok(None) };
        named.object()?.datatype()?;
        self.copy_of(&named, 0).map(Some)
    }

    fn create_dataset(&mut self, original: &Node, description: &Description) -> Result<Node> {
        let mut stored = Stored::default();
        let committed = self.copy_of_type(original, description.committed)?;
        let mut creation =
            DatasetCreation { filters_fitted: true, ..Dataset { node: original.clone() }.creation(&stored)? };
        if description.datatype.has_references()
            && !self.root.shares_file_with(original)
            && matches!(creation.fill, Fill::Value { .. })
        {
            creation.fill = Fill::Default;
        }
        stored.seal();
        let datatype = (&description.datatype.to_memory()?, committed);
        Ok(Dataset::create(&self.root, b"a copy", datatype, &description.extent, &creation, Some(&stored))?.node)
    }

    fn copy_links(&mut self, original: &Node, copy: &Node, depth: u32) -> Result<()> {
        let links = original.listed_links(in_creation_order(original.object()?.links()?.info.order.is_tracked()))?;
        for index in 0..links.count() {
            let link = links.nth(index)?;
            let expands = match link.target {
                Target::Soft(_) => self.options.expand_soft_links,
                Target::External { .. } => self.options.expand_external_links,
                Target::Hard(_) | Target::User { .. } => false,
            };
            let found = match expands.then(|| original.follow(link, self.options.traversal, Scope::Private)) {
                None => {
                    if let Target::Hard(addr) = link.target {
                        Some(original.at(addr))
                    } else {
                        None
                    }
                }
                Some(Err(Error::NotFound { .. })) => None,
                Some(found) => found?,
            };
            let addr = found.map(|object| self.copy_of(&object, depth + 1)).transpose()?;
            copy.attach(Link { target: addr.map_or_else(|| link.target.clone(), Target::Hard), ..link.clone() })?;
        }
        tidy(&copy.file)
    }

    fn copy_attributes(&mut self, original: &Node, copy: &Node, depth: u32) -> Result<()> {
        for (attribute, index) in all_attributes(original, in_creation_order(true))?.zip(0..) {
            let attribute = attribute?;
            // The order of hashes must not pass for the order of creation in the copy.
            let has_no_place = attribute.order.is_none() && original.attribute_place(&attribute.name, index)?.is_none();
            let mut values = Values::of_attribute(&original.file, &attribute)?;
            let committed = self.copy_of_type(original, attribute.committed)?;
            self.redirect(original, &mut values, depth)?;
            let datatype = values.datatype.to_file(copy.file.widths())?;
            let conversion = Conversion::new(&values.datatype, &datatype)?;
            let mut new = Attribute::new(&attribute.name, attribute.charset, datatype, committed, attribute.extent)?;
            new.order = if has_no_place { Some(UNNUMBERED) } else { attribute.order };
            new.assign(&copy.file, &conversion, Some(&values.stored), &values.bytes)?;
            copy.create_written_attribute(&mut new)?;
        }
        Ok(())
    }

    fn copy_data(&mut self, original: &Dataset, copy: &Dataset, depth: u32) -> Result<()> {
        let team = &copy.node.file.team;
        let has_references = original.description()?.datatype.has_references();
        let verbatim = copies_verbatim_to(original, copy)?;
        let mut bytes = Vec::new();
        each_piece(original, |piece| {
            self.pieces += 1;
            // Following references is structural, so every rank reads those.
            let mut values = has_references.then(|| read_values(original, &piece)).transpose()?;
            values.iter_mut().try_for_each(|values| self.redirect(&original.node, values, depth))?;
            if self.lost.is_none() && self.pieces % u64::from(team.size()) == u64::from(team.rank()) {
                self.lost = match (piece.chunk, values) {
                    (_, Some(values)) => write_values(copy, &piece, &values),
                    (Some(chunk), None) if verbatim => copy_chunk(original, chunk, copy, &mut bytes),
                    (_, None) => read_values(original, &piece).and_then(|values| write_values(copy, &piece, &values)),
                }
                .err();
            }
            Ok(())
        })
    }

    /// Makes the references among `values`, which `holder` has, good in the destination.
    fn redirect(&mut self, holder: &Node, values: &mut Values, depth: u32) -> Result<()> {
        if !self.options.expand_references && self.root.shares_file_with(holder) {
            return Ok(());
        }
        let from = holder.file.widths();
        let to = self.root.file.widths();
        values.edit_references(&mut |kind, bytes| {
            let old = std::mem::take(bytes);
            let d = &mut Encoder::new(bytes, to);
            let mut source = Decoder::new("reference", &old, from);
            match kind {
                ReferenceKind::Object => {
                    self.referred_copy(holder, source.addr()?, depth)?.into_iter().for_each(|addr| _ = d.addr(addr))
                }
                ReferenceKind::Region if !self.options.expand_references => {}
                ReferenceKind::Region => {
                    let (addr, selection) = holder.file.referred_region(HeapId::decode(&mut source)?)?;
                    if let Some(addr) = self.referred_copy(holder, addr, depth)? {
                        self.root.at(addr).refer_to_region(&selection)?.encode(d);
                    }
                }
                ReferenceKind::Any => match Reference::decode(&old)? {
                    Reference { file: Some(_), .. } => _ = d.bytes(&old),
                    reference => {
                        if let Some(addr) = self.referred_copy(holder, reference.addr, depth)? {
                            Reference { addr, width: to.offset, ..reference }.encode(bytes)?;
                        }
                    }
                },
            }
            Ok(())
        })
    }

    /// As in stock HDF5, a copy that only references lead to gets a link in the root group.
    fn referred_copy(&mut self, holder: &Node, addr: Addr, depth: u32) -> Result<Option<Addr>> {
        if !self.options.expand_references || addr == UNDEFINED {
            return Ok(None);
        }
        let is_new = !self.copies.contains_key(&(Rc::as_ptr(&holder.file), addr));
        let copy = self.copy_of(&holder.at(addr), depth)?;
        if is_new {
            let name = format!("~obj_pointed_by_{copy}");
            let creation = LinkCreation::default();
            self.root.prepare_link(name.as_bytes(), &creation, &LinkAccess::default())?.link(Target::Hard(copy))?;
        }
        Ok(Some(copy))
    }

    /// The named datatype that a merge uses in place of a copy. As in stock HDF5, its attributes do not count.
    fn equal_type(&mut self, original: &Node, datatype: &Datatype) -> Result<Option<Addr>> {
        let Some(merging) = &self.options.merging else { return Ok(None) };
        if self.root.shares_file_with(original) {
            return Ok(Some(original.addr));
        }
        let datatype = datatype.to_memory()?.to_file(self.root.file.widths())?;
        let (mut known, mut is_all) =
            self.named_types.take().map_or_else(|| self.types_at(merging.paths).map(|known| (known, false)), Ok)?;
        let search = |known: &FxHashMap<usize, Vec<Node>>| -> Result<Option<Addr>> {
            for named in known.get(&datatype.size()).into_iter().flatten() {
                if named.object()?.datatype()?.equivalent(&datatype) {
                    return Ok(Some(named.addr));
                }
            }
            Ok(None)
        };
        let mut found = search(&known)?;
        if found.is_none() && !is_all && (merging.go_on)()? {
            (known, is_all) = (self.types_at(&[b"/".to_vec()])?, true);
            found = search(&known)?;
        }
        self.named_types = Some((known, is_all));
        Ok(found)
    }

    /// The named datatypes at and below these paths of the destination, and those that objects there use.
    fn types_at(&self, paths: &[Vec<u8>]) -> Result<FxHashMap<usize, Vec<Node>>> {
        let mut addresses = std::collections::BTreeSet::new();
        let mut types = FxHashMap::<_, Vec<_>>::default();
        let mut look_at = |node: &Node| -> Result<()> {
            addresses.extend(match &node.object()?.body {
                Body::Datatype(_) => Some(node.addr),
                Body::Dataset(description) => description.committed,
                Body::Group(_) | Body::Unreadable(..) => None,
            });
            all_attributes(node, Indexing::BY_NAME)?
                .try_for_each(|attribute| attribute.map(|it| addresses.extend(it.committed)))
        };
        for path in paths {
            let start = match self.root.resolve(path, &LinkAccess::default(), Scope::Private) {
                Ok(start) => start,
                Err(Error::NotFound { .. }) => continue,
                Err(error) => return Err(error),
            };
            look_at(&start)?;
            let mut visit = Visit::new(&start, Indexing::BY_NAME);
            while let Some(step) = visit.step()? {
                step.new.map_or(Ok(()), |node| look_at(&node))?;
            }
        }
        for named in addresses.into_iter().map(|addr| self.root.at(addr)) {
            types.entry(named.object()?.datatype()?.size()).or_default().push(named);
        }
        Ok(types)
    }
}
