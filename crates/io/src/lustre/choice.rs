//! Which layout a new file gets. These are pure functions of the job, its hints and the directory's default.

use h5keel_common::settings::ALL_TARGETS;

use super::striping::{
    Component, LOV_ALL_STRIPES, LOV_MAX_STRIPE_COUNT, LOV_MIN_STRIPE_SIZE, LOV_POOL_IGNORE, LUSTRE_EOF, NO_POOL,
    Striping,
};
use crate::Wish;

/// A job on few nodes still gets this many targets, if it has the ranks: one node can write faster than one target.
const FEWEST: u32 = 4;

/// A default with this many targets was chosen for large files, and is respected whatever the size of the job.
const ENOUGH: u16 = 8;

/// A component that puts no more than this on each target is written quickly, however few they are.
const LIGHT_LOAD: u64 = 256 << 20;

/// So much of a very wide file stays narrow, because each stripe costs an object, and a request at every `stat`.
const NARROW_HEAD: u64 = 16 << 20;

/// Where a file is about to be created.
pub struct Destination {
    /// What the file would get if nothing were asked.
    pub default: Striping,
    /// How many storage targets the file system has.
    pub targets: Option<u16>,
}

/// Whether a layout might be chosen, so that the directory is worth a look.
pub fn is_wanted(wish: Wish) -> bool {
    wish.ranks > 1 || wish.size.or(wish.count).is_some()
}

impl Destination {
    /// The layout to ask for, or `None` to take the default.
    pub fn choose(&self, wish: Wish) -> Option<Striping> {
        let wanted = self.wanted(wish);
        let mut chosen = match wish.size.or(wish.count) {
            Some(_) => self.as_hinted(wish, wanted),
            None if self.default.is_special || self.serves(wanted) => return None,
            None => self.widened(wanted),
        };
        // The server puts a component that names no pool in the first pool of the default, which may be a small one.
        if self.default.components.iter().any(|it| it.pool != NO_POOL) {
            let poolless = chosen.components.iter_mut().filter(|it| it.pool == NO_POOL && !it.is_on_mdt);
            poolless.for_each(|component| component.pool = LOV_POOL_IGNORE);
        }
        Some(chosen)
    }

    /// Whether an emptied file should give up its `old` layout for that of a new file. It should if the old one keeps
    /// large files on one target, the new one does not, and nothing shows that the user chose the old one.
    /// `usual` finds the layout of a file for which nothing is asked.
    pub fn should_renew(&self, old: &Striping, wish: Wish, usual: impl FnOnce() -> Option<Striping>) -> bool {
        let bottleneck = |striping: &Striping| {
            striping.components.iter().copied().find(|it| self.width(it) == 1 && !self.is_light(it))
        };
        let Some(narrow) = bottleneck(old).filter(|_| !old.is_special) else { return false };
        let is_gain = bottleneck(self.choose(wish).as_ref().unwrap_or(&self.default)).is_none();
        // A user who has since widened the directory has often changed its stripe size too.
        let is_usual_size =
            || bottleneck(&self.default).is_none() || usual().is_some_and(|it| it.at(narrow.start).size == narrow.size);
        is_gain && narrow.pool == self.default.at(narrow.start).pool && is_usual_size()
    }

    /// One target for each node, as PnetCDF 1.15 chooses.
    fn wanted(&self, wish: Wish) -> u16 {
        let most = self.targets.unwrap_or(u16::MAX).clamp(1, LOV_MAX_STRIPE_COUNT);
        wish.nodes.max(wish.ranks.min(FEWEST)).clamp(1, most.into()) as u16
    }

    fn width(&self, component: &Component) -> u16 {
        component.width(self.targets.or(Some(LOV_MAX_STRIPE_COUNT)))
    }

    fn is_light(&self, component: &Component) -> bool {
        component.is_on_mdt || (component.end - component.start) / u64::from(self.width(component)) <= LIGHT_LOAD
    }

    fn serves(&self, wanted: u16) -> bool {
        self.default.components.iter().all(|it| self.is_light(it) || self.width(it) >= wanted.min(ENOUGH))
    }

    /// The default with more stripes where it is too narrow. Its pools, sizes and treatment of small files stay.
    fn widened(&self, wanted: u16) -> Striping {
        let mut components = self.default.components.clone();
        for component in components.iter_mut().filter(|it| !self.is_light(it) && self.width(it) < wanted) {
            component.count = wanted;
        }
        if self.default.is_plain() && wanted > ENOUGH {
            let narrow = self.default.components[0];
            // A component must end at the edge of a stripe.
            let end = NARROW_HEAD.next_multiple_of(narrow.size.max(1).into());
            components[0].start = end;
            components.insert(0, Component { end, ..narrow });
        }
        Striping { components, is_special: false }
    }

    /// One component, as MPI-IO would make. What the hints leave open is as the default has it for the largest files.
    fn as_hinted(&self, wish: Wish, wanted: u16) -> Striping {
        let last = Some(self.default.at(LUSTRE_EOF)).filter(|last| !last.is_on_mdt).unwrap_or(Component::UNSPECIFIED);
        let (count, is_overstriped) = match wish.count {
            Some(ALL_TARGETS) => (LOV_ALL_STRIPES, false),
            Some(count) => (count.clamp(1, LOV_MAX_STRIPE_COUNT.into()) as u16, false),
            None if self.width(&last) >= wanted.min(ENOUGH) => (last.count, last.is_overstriped),
            None => (wanted, false),
        };
        let size = wish.size.map_or(last.size, |size| {
            let most = u32::MAX / LOV_MIN_STRIPE_SIZE;
            size.div_ceil(LOV_MIN_STRIPE_SIZE.into()).clamp(1, most.into()) as u32 * LOV_MIN_STRIPE_SIZE
        });
        Striping::plain(Component { size, count, is_overstriped, ..last })
    }
}
