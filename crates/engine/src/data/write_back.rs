//! Between the chunk cache and the file: loading cells, and storing the writes that a serial file's cells have gathered.

use std::ops::Range;

use h5keel_format::Addr;
use h5keel_format::filter::Checksums;
use h5keel_format::selection::{Coords, Region};

use super::allocate::{discard, union};
use super::later::{enter_cells, placeholders_for};
use crate::error::{Error, Result};
use crate::file::Alone;
use crate::journal::{Audience, Outline};
use crate::target::{AgreedTarget, Target};
use crate::transfer::plan::Summary;
use crate::transfer::{Cell, Company, Flow, Key, MOST_HELD, Queue, Run, Shelf, TOLD_STARTS};

/// Unfiltered data is cached in slices of this many bytes: on a local file system, and on a shared one.
const LOCAL_SLICE: u64 = 16 << 10;
const REMOTE_SLICE: u64 = 64 << 10;

/// Filtered chunks are written together, up to about this many bytes.
const BATCH: usize = 2 << 20;

/// A write of more elements than this leaves no collection of the global heap mostly empty.
const FEW_ELEMENTS: u64 = 128;

/// The elements of a cell. The last cell of a chunk may have fewer.
pub fn unit(target: &Target<'_>) -> u64 {
    let geometry = target.description.geometry();
    match target.file.setup.site.local {
        _ if geometry.filtered || target.needs_journal() => target.description.cell(),
        true => geometry.elements(LOCAL_SLICE).min(geometry.chunk),
        false => geometry.elements(REMOTE_SLICE).min(geometry.chunk),
    }
}

/// The one chunk that a cell lies in.
fn region_of((coords, _): &Key) -> Region {
    Region { origin: coords.clone(), shape: Coords::from_elem(1, coords.len()) }
}

/// Gives a cell what the file has, where it has no writes.
pub fn load(target: &Target<'_>, key: &Key, cell: &mut Cell, verify: Checksums) -> Result<()> {
    if !cell.is_loaded {
        let (region, medium) = (&region_of(key), target.medium(Flow::Read)?);
        cell.window.move_to(key.1);
        target.with_chunks(medium.as_ref(), (&*target.directory(region), region), verify, |chunks| {
            chunks.complete(&mut cell.window)
        })?;
        cell.is_loaded = true;
    }
    Ok(())
}

/// Stores the writes of a dataset that needs no journal, and keeps their cells.
pub fn write_back_shelf(alone: Alone<'_>, dataset: Addr, shelf: &mut Shelf) -> Result<()> {
    let mut cells = shelf.take_written();
    write_back(alone, dataset, &mut cells)?;
    cells.into_iter().for_each(|(key, cell)| _ = shelf.insert(key, cell));
    Ok(())
}

/// Stores the writes of these `cells`, of a dataset that needs no journal.
pub fn write_back(alone: Alone<'_>, dataset: Addr, cells: &mut [(Key, Cell)]) -> Result<()> {
    let file = alone.call().file();
    let _span = file.team.meter.replay(dataset);
    cells.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let stored = file.check_writable().and_then(|()| Target::private(file, dataset)).and_then(|target| {
        let target = &mut AgreedTarget::alone(alone, target);
        if target.description.is_filtered() {
            store_filtered(alone, target, cells)
        } else {
            store_plain(alone, target, cells)
        }
    });
    for (_, cell) in cells {
        cell.window.unmark();
        (cell.has_writes, cell.skips_checksums) = (false, false);
    }
    stored.inspect_err(|error| file.local.note_lost_data(error))
}

fn store_plain(alone: Alone<'_>, target: &mut AgreedTarget<'_>, cells: &mut [(Key, Cell)]) -> Result<()> {
    let mut fresh = target.allocate_contiguous()?;
    if target.may_have_holes() {
        let whole = target.description.grid_of_all().region;
        let directory = target.directory(&whole);
        let mut missing = Vec::new();
        for chunk in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
            let number = whole.count_before(&chunk[0].0.0);
            missing.extend(directory.find(number..number + 1)?.is_empty().then_some(number..number + 1));
        }
        drop(directory);
        fresh = target.allocate_chunks(&whole, &union(missing, Vec::new()))?;
    }
    target.fill(&mut alone.call(), fresh.as_slice())?;
    let disk = target.file.disk();
    for chunk in cells.chunk_by_mut(|a, b| a.0.0 == b.0.0) {
        let region = &region_of(&chunk[0].0);
        target.with_chunks(None, (&*target.directory(region), region), Checksums::Verify, |chunks| {
            chunk.iter_mut().try_for_each(|(key, cell)| {
                cell.window.move_to(key.1);
                disk.fenced(|| chunks.store(&mut cell.window, Company::None))
            })
        })?;
    }
    Ok(())
}

/// A chunk that a filter refuses is left out, so that the others are not lost with it. One refusal is returned.
fn store_filtered(alone: Alone<'_>, target: &AgreedTarget<'_>, cells: &mut [(Key, Cell)]) -> Result<()> {
    let description = &target.description;
    let whole = &description.grid_of_all().region;
    let (mut batch, mut runs, mut refusal) = (Vec::new(), Vec::new(), None);
    let mut is_amended = false;
    let len = cells.iter().map(|(_, cell)| cell.window.bytes().len() as u64).sum();
    let mut placeholder = placeholders_for(&alone.call(), target, cells.len() as u64, len)?;
    target.with_chunks(None, (&Vec::new(), whole), Checksums::Verify, |chunks| -> Result<()> {
        let geometry = chunks.geometry;
        for group in cells.chunks_mut((MOST_HELD / geometry.bytes(geometry.chunk)).max(1) as usize) {
            let mut loaded = Vec::new();
            for (key, cell) in group {
                let verify = if cell.skips_checksums { Checksums::Skip } else { Checksums::Verify };
                let written: u64 = cell.window.marked().map(|elements| elements.end - elements.start).sum();
                let is_partial = written < description.box_of_chunk(&key.0).1.iter().product();
                match load(target, key, cell, verify) {
                    Err(error @ Error::Chunk { .. }) => _ = refusal.get_or_insert(error),
                    outcome => {
                        outcome?;
                        // A lossy filter gives back other values than it was given.
                        cell.is_loaded = description.pipeline.0.iter().all(|filter| filter.is_lossless());
                        loaded.push((whole.count_before(&key.0), is_partial, cell.window.bytes()));
                    }
                }
            }
            if let Some(next) = &mut placeholder {
                enter_cells((target, whole), chunks, *next, &loaded)?;
                *next += loaded.len() as u64;
                continue;
            }
            let mut queue: Queue<'_> = loaded.iter().map(|(.., elements)| *elements).collect();
            chunks.filters().work_ahead(std::slice::from_mut(&mut queue))?;
            for (number, &(first, is_partial, _)) in loaded.iter().enumerate() {
                is_amended |= is_partial;
                let addr = batch.len() as u64;
                match chunks.encode_next(&mut queue, &mut batch) {
                    Ok(mask) => runs.push(Run { first, count: 1, addr, size: batch.len() as u64 - addr, mask }),
                    Err(error) => {
                        batch.truncate(addr as usize);
                        refusal.get_or_insert(error);
                    }
                }
                if !runs.is_empty() && (batch.len() >= BATCH || number + 1 == loaded.len()) {
                    enter_batch(target, whole, (&batch, std::mem::take(&mut runs)), is_amended)?;
                    batch.clear();
                }
            }
        }
        Ok(())
    })?;
    refusal.map_or(Ok(()), Err)
}

/// Writes filtered chunks that lie end to end in a `batch`, and makes them the dataset's. The `runs` count in the `whole`
/// extent, and their addresses from the start of the batch.
pub fn enter_batch(
    target: &AgreedTarget<'_>,
    whole: &Region,
    (batch, mut runs): (&[u8], Vec<Run>),
    is_amended: bool,
) -> Result<()> {
    let change = target.structural();
    let starts: Vec<_> = runs.iter().take(TOLD_STARTS).map(|run| run.addr).collect();
    let start = change.space().filtered(batch.len() as u64, &starts);
    target.file.disk().write_raw(start, batch)?;
    runs.iter_mut().for_each(|run| run.addr += start);
    target.place(|placed| {
        placed.is_amended |= is_amended;
        placed.add(whole.clone(), runs, |addr, len| discard(change, addr, len));
    })
}

/// The elements that a replay has written, each by its dataset and its cell, if they are few.
pub type FewElements = Option<Vec<(Addr, (Key, Range<u64>))>>;

/// Empties the cache of writes: into the file, or into the journal if their datasets need that.
pub fn write_back_all(alone: Alone<'_>) -> (FewElements, Result<()>) {
    let file = alone.call().file();
    let strays = file.local.garbage.borrow_mut().elements.take_if_due();
    // Strays that cannot be read stay where they are.
    strays.iter().flatten().for_each(|(dataset, (key, elements))| _ = renew(alone, *dataset, key, elements.clone()));
    let (mut few, mut outcome) = (strays.is_none().then(Vec::new), Ok(()));
    for dataset in file.local.chunks.written() {
        let Some(mut shelf) = file.local.chunks.lend(dataset) else { continue };
        let stored = Target::private(file, dataset).and_then(|target| match target.needs_journal() {
            true => move_to_journal(&target, shelf.take_written(), &mut few),
            false => write_back_shelf(alone, dataset, &mut shelf),
        });
        if stored.is_err() {
            shelf.clear();
        }
        outcome = outcome.and(stored);
    }
    (few, outcome)
}

/// Has some elements written again as they are.
fn renew(alone: Alone<'_>, dataset: Addr, key: &Key, elements: Range<u64>) -> Result<()> {
    let file = alone.call().file();
    let target = Target::private(file, dataset)?;
    let geometry = target.description.geometry();
    // A kill can tear an element that lies across the edge of a page, and the program has not overwritten this one.
    if let Some(chunk) = target.directory(&region_of(key)).find(0..1)?.pop().filter(|_| !geometry.filtered) {
        let rules = file.space().rules;
        let is_torn = |at: u64| rules.left_in_page(chunk.addr + geometry.bytes(key.1 + at)) < geometry.bytes(1);
        if elements.clone().any(is_torn) {
            return Ok(());
        }
    }
    let Some(mut shelf) = file.local.chunks.lend(dataset) else { return Ok(()) };
    let cell = match shelf.get(key) {
        Some(cell) => cell,
        None => shelf.insert(key.clone(), Cell::new(geometry.element, unit(&target).min(geometry.chunk - key.1))?),
    };
    load(&target, key, cell, Checksums::Verify)?;
    cell.window.mark_run(elements);
    if !std::mem::replace(&mut cell.has_writes, true) {
        shelf.written.push(key.clone());
    }
    Ok(())
}

fn move_to_journal(target: &Target<'_>, cells: Vec<(Key, Cell)>, few: &mut FewElements) -> Result<()> {
    let description = &target.description;
    let journal = &mut *target.file.local.journal.borrow_mut();
    let mut draft = journal.begin(Audience::Own)?;
    let mut outline = Outline::default();
    for (key, cell) in &cells {
        let (corner, shape) = description.box_of_chunk(&key.0);
        let mut last: Coords = corner.iter().zip(&shape).map(|(corner, along)| corner + along - 1).collect();
        let mut first = corner;
        if description.chunked().is_none() && !first.is_empty() {
            let row: u64 = shape[1..].iter().product();
            (first[0], last[0]) = (key.1 / row, (key.1 + cell.window.range.end - cell.window.range.start - 1) / row);
        }
        for elements in cell.window.marked() {
            let count = elements.end - elements.start;
            draft.take_run(&mut journal.log, key.clone(), elements.clone(), cell.window.elements(elements.clone()))?;
            let bounds = Some((first.clone(), last.clone()));
            let summary = Summary { ranks: 1, bounds, elements: count, runs: 1, most_runs: 1, ..Summary::default() };
            outline = outline.merge(Outline { summary, skips_checksums: cell.skips_checksums, ..Outline::default() });
            if description.datatype.has_heap_data() {
                *few = few.take().filter(|few| few.len() as u64 + count <= FEW_ELEMENTS);
                few.iter_mut().for_each(|few| few.push((target.addr, (key.clone(), elements.clone()))));
            }
        }
    }
    if outline.summary.bounds.is_some() { journal.add(target.addr, draft, outline) } else { Ok(()) }
}
