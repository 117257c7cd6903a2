//! Bringing the chunk indexes of changed datasets up to date.

use std::collections::BTreeSet;

use h5keel_format::chunks::btree1;
use h5keel_format::filter::Filter;
use h5keel_format::{Addr, Source, UNDEFINED};
use h5keel_protocol::Team;
use rustc_hash::FxHashMap;

use crate::commit::Commit;
use crate::error::{Call, Result};
use crate::file::{Collective, File};
use crate::header::Description;
use crate::index::{self, Root, Tree, Update};
use crate::space::Former;
use crate::target::AgreedTarget;
use crate::transfer::Run;
use crate::transfer::plan::SHARE;

/// Filtered chunks that are too many for every rank to know. Their writers put them in the index at once.
pub struct Shard<'a> {
    pub dataset: Addr,
    /// This rank's, numbered in the whole extent.
    pub runs: Vec<Run>,
    /// The number at which those of a rank and all higher ones begin.
    pub cut: index::Cut<'a>,
}

/// Whether every placeholder goes into a new index. An old one is patched where readers may be, and can take none.
pub fn are_placeholders_fresh(file: &File) -> bool {
    let replica = file.replica();
    let is_new = |addr| {
        let description = replica.objects.get(addr).and_then(|object| object.description().ok());
        description.and_then(|it| it.chunked()).is_some_and(|chunked| chunked.addr == UNDEFINED)
    };
    replica.placed.iter().all(|(addr, placed)| is_new(addr) || !placed.has_placeholders())
}

/// # Collective
/// Gives rank 0 each new root. `is_final` says that the headers switch in this commit, and that nothing has been withheld.
pub fn update_indexes(
    call: &mut Collective<'_>,
    commit: &mut Commit<'_>,
    changed: &BTreeSet<Addr>,
    mut shard: Option<Shard<'_>>,
    is_final: bool,
) -> Result<FxHashMap<Addr, Root>> {
    // An implicit index may lie in space that no commit has reached.
    let source = call.file().metadata.reader(commit.space.end());
    let mut roots = FxHashMap::default();
    for &addr in changed {
        commit.next_object(addr);
        let own = shard.take_if(|shard| shard.dataset == addr);
        let may_detour = is_final || !commit.is_public();
        roots.extend(update_index(call, commit, &source, addr, own, may_detour)?.map(|root| (addr, root)));
    }
    Ok(roots)
}

/// # Collective
fn update_index(
    call: &mut Collective<'_>,
    commit: &mut Commit<'_>,
    source: &dyn Source,
    addr: Addr,
    shard: Option<Shard<'_>>,
    may_detour: bool,
) -> Result<Option<Root>> {
    let file = call.file();
    let Some(placed) = file.replica().placed.get(&addr).cloned() else { return Ok(None) };
    // A changed object is always in the replica, so this sends nothing.
    let target = AgreedTarget::load(call.structural(), addr)?;
    let description = &target.description;
    let whole = description.grid_of_all().region;
    let (pending, _) = placed.pending_extent(&whole);
    let stored = target.stored(Some(&placed));
    // A killed writer may have left entries past the extent, which must not come back as it grows.
    let regrown = !placed.complete && stored.is_some() && placed.stored != whole;
    if pending == 0 && shard.is_none() && !regrown && !(placed.shrunk && stored.is_some()) {
        return Ok(None);
    }
    let element_size = description.datatype.size() as u64;
    let tree = Tree {
        geometry: btree1::Geometry {
            widths: file.widths(),
            chunk: description.chunk(),
            element_size,
            k: file.setup.extension.k.chunk,
        },
        whole,
        ceiling: index::ceiling(description.extent.dims(), description.extent.max(), description.chunk()),
        rules: commit.space.rules,
        replaced: former_of_replaced(description, placed.is_amended),
        changeable: !placed.full || description.extent.dims() != description.extent.max(),
    };
    let forget = &|| file.metadata.forget_private();
    let shard = shard.map(|shard| (shard.runs, shard.cut));
    let update = Update { source, forget, stored, placed: &placed, may_detour, shard };
    // Rank 0's thread fills in the nodes that have placeholders.
    let has_placeholders = file.replica().placeholders > 0 && placed.has_placeholders();
    if pending > 2 * SHARE && !has_placeholders || update.shard.is_some() {
        return tree.commit(call, commit, update).map(Some);
    }
    let alone = || tree.commit(&mut Call::new(&Team::solo()), commit, update);
    Ok(file.team.is_root().then(|| call.attempt(alone)).flatten())
}

/// A stock reader without a lock must get an error from reused space, unless the program has replaced the values.
/// `is_amended` says that new chunks may carry on values of the old. Unfiltered ones always do.
fn former_of_replaced(description: &Description, is_amended: bool) -> Option<Former> {
    let has = |id| description.pipeline.0.iter().any(|filter| filter.id == id);
    match is_amended {
        _ if !description.is_filtered() => None,
        false => Some(Former::Data),
        true if has(Filter::DEFLATE) => Some(Former::Deflated),
        true => has(Filter::FLETCHER32).then_some(Former::Summed),
    }
}
