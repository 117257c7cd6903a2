//! The variable-length data of datasets: giving journaled values their place in the global heap, and finding the
//! objects there that are overwritten or deleted.

use h5keel_format::Addr;
use h5keel_format::datatype::{Conversion, HeapSink, TypeError};
use h5keel_format::filter::Checksums;
use h5keel_format::global_heap::{Builder, HeapId, Plan};
use h5keel_format::message::FillValue;
use h5keel_format::selection::{Grid, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Result, resize};
use crate::file::{Collective, Fetcher, File, list_owned, relocate};
use crate::journal::{Journal, View};
use crate::space::Inner;
use crate::target::{AgreedTarget, Target};
use crate::transfer::{Flow, Run, direct, parcel};

/// Rank 0 is told where each new collection begins, if they are no more than this.
const TOLD_COLLECTIONS: usize = 1024;

/// The elements of a deleted dataset are searched for heap objects if they take no more bytes than this.
const MOST_SEARCHED: u64 = 1 << 30;

/// The variable-length data of one replay. The datasets share their collections, and each rank has its own.
pub struct HeapData<'f> {
    targets: Vec<AgreedTarget<'f>>,
    plan: Plan,
}

/// Notes the objects that it makes.
struct Noting<'a>(&'a mut Builder, &'a mut Vec<HeapId>);

impl HeapSink for Noting<'_> {
    fn put(&mut self, bytes: &[u8]) -> Result<HeapId, TypeError> {
        self.0.put(bytes).inspect(|id| self.1.push(*id))
    }
}

/// The data is gone through twice: to learn how much room it needs, and to put it there.
#[derive(PartialEq)]
enum Pass {
    Measure,
    Move,
}

impl<'f> HeapData<'f> {
    pub fn new(file: &File) -> Self {
        Self { targets: Vec::new(), plan: Plan::new(file.widths()) }
    }

    /// # Collective
    /// Takes on a dataset's journaled writes, if they have variable-length data.
    pub fn add(&mut self, call: &mut Collective<'_>, target: AgreedTarget<'f>) -> Result<()> {
        if !target.description.datatype.has_heap_data() {
            return Ok(());
        }
        let mut plan = self.plan.clone();
        call.attempt(|| relocate_parcels(&target, &mut plan, Pass::Measure));
        call.check()?;
        self.plan = plan;
        self.targets.push(target);
        Ok(())
    }

    pub fn is_wasteful(&self) -> bool {
        self.plan.is_wasteful()
    }

    /// # Collective
    /// Writes the data, and makes the parcels lead there. Returns this rank's new objects for each dataset.
    pub fn place(self, call: &mut Collective<'_>) -> Result<FxHashMap<Addr, Vec<HeapId>>> {
        let mut written = FxHashMap::<_, Vec<_>>::default();
        if self.targets.is_empty() {
            return Ok(written);
        }
        let file = call.file();
        let addr = allocate(call, &self.plan);
        call.structural().replica().history.has_new_heap_data = true;
        call.attempt(|| {
            let mut builder = Builder::new(addr, file.widths());
            for target in &self.targets {
                relocate_parcels(
                    target,
                    &mut Noting(&mut builder, written.entry(target.addr).or_default()),
                    Pass::Move,
                )?;
            }
            file.disk().write(addr, &builder.finish())
        });
        call.check().map(|()| written)
    }
}

/// # Collective
/// Room for this rank's collections.
fn allocate(call: &Collective<'_>, plan: &Plan) -> Addr {
    /// The length of some ranks' collections, and where each begins.
    type Stretch = (u64, Option<Vec<u64>>);
    let len = plan.total_len();
    let mine: Stretch = (len, Some([&[0][..usize::from(len > 0)], plan.later_starts()].concat()));
    let join = |lower: &Stretch, upper: &Stretch| {
        let starts = lower.1.as_ref().zip(upper.1.as_ref()).filter(|(a, b)| a.len() + b.len() <= TOLD_COLLECTIONS);
        (lower.0 + upper.0, starts.map(|(a, b)| a.iter().copied().chain(b.iter().map(|at| lower.0 + at)).collect()))
    };
    let space = &mut *call.structural().space();
    let place = |(len, starts): &Stretch| {
        let inner = starts.as_deref().map_or(Inner::Unknown, Inner::At);
        (if *len > 0 { space.elements(*len, inner) } else { 0 }, space.end())
    };
    let split = |(addr, end): (Addr, Addr), lower: &Stretch, _: &_| ((addr, end), (addr.saturating_add(lower.0), end));
    let (addr, end) = call.team.scan(mine, join, place, split);
    space.follow(end);
    addr
}

fn relocate_parcels(target: &Target<'_>, sink: &mut dyn HeapSink, pass: Pass) -> Result<()> {
    let Journal { log, datasets, blobs, .. } = &mut *target.file.local.journal.borrow_mut();
    let relocation = Conversion::relocating(&target.description.datatype)?;
    let mut bytes = Vec::new();
    for slot in datasets.get_mut(&target.addr).into_iter().flat_map(|pending| pending.slots()) {
        bytes.clear();
        log.fetch(*slot, &mut bytes)?;
        let source = &mut Fetcher {
            file: target.file,
            detached: |index, out: &mut Vec<u8>| Some(log.fetch(*blobs.get(index)?, out)),
        };
        parcel::edit(&mut bytes, relocation.src_size(), |_, elements| relocate(&relocation, elements, source, sink))?;
        if pass == Pass::Move {
            *slot = log.append(&bytes)?;
        }
    }
    Ok(())
}

/// The heap objects that belong to the elements which the file has where `view` has writes.
pub fn objects_under(target: &Target<'_>, grid: &Grid, view: &mut View<'_>) -> Result<FxHashSet<HeapId>> {
    let mut owned = FxHashSet::default();
    if view.is_empty() || target.lacks_contiguous_storage() {
        return Ok(owned);
    }
    let (file, description, medium) = (target.file, &target.description, target.medium(Flow::Read)?);
    let each = &mut |elements: &[u8]| list_owned(file, &description.datatype, elements, &mut owned);
    target.with_chunks(
        medium.as_ref(),
        (&*target.directory(&grid.region), &grid.region),
        Checksums::Verify,
        |chunks| direct::visit(view, chunks, description.cell(), each),
    )?;
    without_fill(target, owned)
}

/// All elements that have not been written share the objects of the fill value.
fn without_fill(target: &Target<'_>, owned: FxHashSet<HeapId>) -> Result<FxHashSet<HeapId>> {
    let FillValue::Set(element) = &target.description.fill.value else { return Ok(owned) };
    let mut shared = FxHashSet::default();
    list_owned(target.file, &target.description.datatype, element, &mut shared)?;
    Ok(&owned - &shared)
}

/// # Collective
/// Tells rank 0 of the heap objects that this rank has found nothing to lead to any more.
pub fn note_dead(call: &Collective<'_>, dead: FxHashSet<HeapId>) {
    let all = call.team.gather(Vec::from_iter(dead), |lower, upper| [lower, upper].concat());
    call.file().local.garbage.borrow_mut().dead.extend(all.into_iter().flatten());
}

/// On rank 0: notes the heap objects of a dataset that is about to be deleted.
pub fn note_dead_elements(target: &Target<'_>) -> Result<()> {
    let (file, description) = (target.file, &target.description);
    if !description.datatype.has_heap_data() || !description.external.is_empty() || description.is_empty() {
        return Ok(());
    }
    let (geometry, unit, whole) = (description.geometry(), description.cell(), description.grid_of_all().region);
    let stored = target.directory(&whole).find(0..whole.count())?;
    if geometry.bytes(geometry.chunk).saturating_mul(crate::index::count(&stored)) > MOST_SEARCHED {
        return Ok(());
    }
    let (medium, mut bytes, mut owned) = (target.medium(Flow::Read)?, Vec::new(), FxHashSet::default());
    target.with_chunks(medium.as_ref(), (&stored, &whole), Checksums::Verify, |chunks| {
        for Run { first, .. } in stored.iter().flat_map(|run| run.singly()) {
            let (origin, shape) = description.box_of_chunk(&whole.coords(first));
            let chunk = Region { origin: origin.clone(), shape: description.chunk().into() };
            let inside = Region { origin, shape };
            for start in (0..geometry.chunk).step_by(unit as usize) {
                resize(&mut bytes, geometry.bytes(unit.min(geometry.chunk - start)))?;
                let Some(position) = first.checked_mul(geometry.chunk).filter(|at| *at < 1 << 62) else { break };
                chunks.read(position + start, &mut bytes)?;
                // What a chunk holds outside the extent need not mean anything.
                let is_inside = |at: u64| inside == chunk || inside.number(&chunk.coords(at)).is_some();
                for (element, _) in bytes.chunks_exact(geometry.element).zip(start..).filter(|(_, at)| is_inside(*at)) {
                    list_owned(file, &description.datatype, element, &mut owned)?;
                }
            }
        }
        Result::<()>::Ok(())
    })?;
    let dead = without_fill(target, owned)?;
    file.local.garbage.borrow_mut().dead.extend(dead);
    Ok(())
}
