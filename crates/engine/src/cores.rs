//! The cores that a rank has to itself, and threads that work on them for a part of one call.

use std::cell::OnceCell;
use std::thread;

use h5keel_io::without_signals;
use h5keel_protocol::{CoreSet, Rank, panic_text};
use parking_lot::Mutex;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::error::{Error, Result};

/// More threads would have little to do, in the memory that a rank may take.
const MOST: usize = 16;

/// How launchers tell a rank how many its node has. Slurm's comes last, since `mpiexec` may run inside a step of
/// Slurm's. Its other variables are set for a batch script too, which may start any number of processes.
const LOCAL_RANKS: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "PMI_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
];

/// The cores that the calling thread may run on. There are none if the kernel does not tell.
pub fn mask() -> CoreSet {
    let mask = sched_getaffinity(None).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(|core| mask.is_set(*core)).take(mask.count() as usize).collect()
}

/// What one rank knows. It may steer a message only by way of a reduction, and never what the file holds.
pub struct Cores {
    /// Where threads run.
    set: CoreSet,
    /// The file's ranks on this node.
    members: Rank,
    /// Is worked out when first needed, since the quota is in files.
    threads: OnceCell<usize>,
}

impl Cores {
    /// `own` is the part of the `mask` that none of the other `members` has.
    pub fn new(mask: CoreSet, own: CoreSet, members: Rank, setting: Option<u64>) -> Self {
        match setting {
            Some(threads) => Self { set: mask, members, threads: (threads.min(MOST as u64) as usize).into() },
            None => Self { set: own, members, threads: OnceCell::new() },
        }
    }

    /// How many threads may work at once, the caller's among them.
    pub fn threads(&self) -> usize {
        *self.threads.get_or_init(|| {
            let quota = || thread::available_parallelism().map_or(1, usize::from);
            choose(self.set.iter().count(), self.members, local_ranks(|name| std::env::var(name).ok()), quota)
        })
    }

    /// The same cores, for the thread that works in the background. It does not read the environment.
    pub fn for_thread(&self) -> Self {
        Self { set: self.set.clone(), members: self.members, threads: self.threads().into() }
    }

    /// Does the `tasks` on the caller's thread and up to `helpers` more, which have ended when it returns. Each works
    /// with a tool of its own: the caller's is given, and the others `make` theirs.
    pub fn share<Task: Send, Tool>(
        &self,
        helpers: usize,
        tasks: &mut [Task],
        (tool, make): (&mut Tool, impl Fn() -> Tool + Sync),
        work: impl Fn(&mut Tool, &mut Task) + Sync,
    ) -> Result<()> {
        let helpers = helpers.min(tasks.len().saturating_sub(1));
        let tasks = Mutex::new(tasks.iter_mut());
        let toil = |tool: &mut Tool| std::iter::from_fn(|| tasks.lock().next()).for_each(|task| work(tool, task));
        let mut cores = CpuSet::new();
        self.set.iter().for_each(|core| cores.set(core));
        let help = || {
            // If this fails, the thread stays on the caller's cores.
            let _ = sched_setaffinity(None, &cores);
            toil(&mut make());
        };
        thread::scope(|scope| {
            // The tasks of a thread that cannot be had are left to the others.
            let start = |_| thread::Builder::new().name("h5keel helper".into()).spawn_scoped(scope, help).ok();
            let started: Vec<_> = without_signals(|| (0..helpers).map_while(start).collect());
            toil(tool);
            let outcomes = started.into_iter().map(|helper| helper.join());
            outcomes.fold(Ok(()), Result::and).map_err(|panic| Error::Panic(panic_text(&*panic)))
        })
    }
}

/// The most ranks that the job has on a node. Slurm lists the nodes' counts, as in `4(x2),3`.
fn local_ranks(variable: impl Fn(&str) -> Option<String>) -> Option<Rank> {
    let counts = LOCAL_RANKS.into_iter().find_map(variable)?;
    counts.split(',').try_fold(0, |most: Rank, count| Some(most.max(count.split('(').next()?.parse().ok()?)))
}

/// The threads for `own` cores, which the file's other `members` on this node do not have. The job's other `local` ranks
/// have not told their masks, so each is taken to want the same cores. All may be under one `quota`.
fn choose(own: usize, members: Rank, local: Option<Rank>, quota: impl FnOnce() -> usize) -> usize {
    // A lone process that no launcher has started may be one of a hundred.
    let Some(local) = local.or((members > 1).then_some(members)).filter(|_| own > 1) else { return 1 };
    let strangers = local.saturating_sub(members) as usize;
    (own.min(quota()) / (strangers + 1)).clamp(1, MOST)
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn only_cores_that_nobody_else_may_want_are_taken() {
        for (what, own, members, local, quota, threads) in [
            ("bound ranks", 7, 8, Some(8), 7, 7),
            ("bound ranks of an unknown launcher", 7, 8, None, 7, 7),
            ("unbound ranks", 0, 128, Some(128), 128, 1),
            ("a rank for each node", 128, 1, Some(1), 128, MOST),
            ("a container", 128, 1, Some(1), 3, 3),
            ("a file for each of many unbound ranks", 128, 1, Some(128), 128, 1),
            ("a file for each of a few ranks", 16, 1, Some(4), 16, 4),
            ("a file for half of the ranks", 12, 2, Some(4), 12, 4),
            ("a serial program", 128, 1, None, 128, 1),
        ] {
            assert_eq!(choose(own, members, local, || quota), threads, "{what}");
        }
    }

    #[test]
    fn launchers_tell_of_company() {
        let among = |pairs: &[(&str, &str)]| {
            local_ranks(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))
        };
        assert_eq!(among(&[("SLURM_STEP_TASKS_PER_NODE", "3,4(x20),2")]), Some(4));
        assert_eq!(among(&[("SLURM_STEP_TASKS_PER_NODE", "1(x2)"), ("MPI_LOCALNRANKS", "64")]), Some(64));
        assert_eq!(among(&[("SLURM_NTASKS_PER_NODE", "1")]), None);
        assert_eq!(among(&[("OMPI_COMM_WORLD_LOCAL_SIZE", "many")]), None);
    }

    /// Runs `work` once on the caller's thread and on each of two others, and tells it whether it is on one of those.
    fn on_three_threads<T: Default + Send>(set: CoreSet, work: impl Fn(bool) -> T + Sync) -> Result<[T; 3]> {
        let (mut results, all) = (<[T; 3]>::default(), Barrier::new(3));
        let work = |is_helper: &mut bool, result: &mut T| {
            all.wait();
            *result = work(*is_helper);
        };
        Cores::new(mask(), set, 1, None).share(2, &mut results, (&mut false, || true), work).map(|()| results)
    }

    #[test]
    fn helpers_keep_to_their_cores_and_take_no_signal() {
        let look = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            let blocked = status.lines().find_map(|line| line.strip_prefix("SigBlk:\t")).unwrap();
            (Vec::from_iter(mask().iter()), u64::from_str_radix(blocked, 16).unwrap() >> (libc::SIGALRM - 1) & 1 == 1)
        };
        let (before, last) = (look(), mask().iter().last().unwrap());
        let mut seen = on_three_threads([last].into_iter().collect(), |is_helper| (is_helper, look())).unwrap();
        seen.sort();
        assert_eq!(seen, [(false, before), (true, (vec![last], true)), (true, (vec![last], true))]);
    }

    #[test]
    fn a_panic_of_a_helper_is_an_error() {
        let outcome = on_three_threads(mask(), |is_helper| assert!(!is_helper, "a fault"));
        assert!(matches!(outcome, Err(Error::Panic(text)) if text == "a fault"));
    }
}
