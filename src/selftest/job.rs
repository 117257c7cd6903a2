//! The ranks of the self-test, and how they stay in step.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use h5keel_common::settings::Settings;
use h5keel_common::tool::{News, Outcome, Plan};
use h5keel_protocol::{Rank, Team, Watchdog, Wire};

use super::tried::Tried;

pub type Finding = (Outcome, String);

/// How many ranks take part in a probe.
const FEW: usize = 4;

pub struct Job<'a> {
    pub team: Team,
    pub plan: Plan,
    pub settings: Settings,
    pub complaints: Vec<String>,
    /// The directory that the test has made for its files.
    pub scratch: PathBuf,
    /// A few ranks, of which rank 0 is the first. They are on different nodes if there are several.
    pub few: Vec<Rank>,
    /// How far a rank must count on to reach one on another node.
    stride: Rank,
    tell: RefCell<&'a mut dyn FnMut(News)>,
}

impl<'a> Job<'a> {
    /// # Collective
    pub fn start(plan: Plan, variables: Vec<(String, String)>, tell: &'a mut dyn FnMut(News)) -> Tried<Self> {
        let world = super::hdf5::world()?;
        let mine = Settings::parse(variables);
        let watchdog = Watchdog { file: "its files".into(), warn_after: mine.0.warn_after, ..Watchdog::default() };
        watchdog.call.set("the self-test");
        let mut team = Team::new(Rc::new(world), watchdog);
        let (plan, (settings, complaints)) = team.broadcast(team.is_root().then_some((plan, mine)));
        if let Some(objection) = plan.objection {
            return Err(objection);
        }
        team.discover(&Default::default());
        let rank = team.rank();
        let topology = team.topology;
        let candidate = Vec::from_iter((topology.nodes == 1 || topology.leader == rank).then_some(rank));
        let few = team.reduce(candidate, |lower, upper| lower.into_iter().chain(upper).take(FEW).collect());
        let stride = if topology.blocked && topology.nodes > 1 { team.reduce(topology.members, Rank::max) } else { 1 };
        Ok(Self { team, plan, settings, complaints, scratch: PathBuf::new(), few, stride, tell: tell.into() })
    }

    pub fn rank(&self) -> u64 {
        self.team.rank().into()
    }

    pub fn ranks(&self) -> u64 {
        self.team.size().into()
    }

    pub fn spans_nodes(&self) -> bool {
        self.team.topology.nodes > 1
    }

    pub fn leads_a_node(&self) -> bool {
        self.team.topology.leader == self.team.rank()
    }

    /// The rank whose values this one reads back. Every rank is one rank's partner.
    pub fn partner(&self) -> u64 {
        (self.rank() + u64::from(self.stride)) % self.ranks()
    }

    /// This rank's place among [`Job::few`].
    pub fn seat(&self) -> Option<usize> {
        self.few.iter().position(|rank| *rank == self.team.rank())
    }

    /// The directory that the user named.
    pub fn directory(&self) -> &Path {
        self.scratch.parent().unwrap_or(&self.scratch)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.join(name)
    }

    pub fn tell(&self, news: News) {
        self.tell.borrow_mut()(news);
    }

    pub fn begin(&self, step: &str) {
        self.tell(News::Began(step.into()));
    }

    pub fn fact(&self, label: &str, text: impl Display) {
        self.tell(News::Fact { label: label.into(), text: text.to_string() });
    }

    /// # Collective
    /// Runs a trial, tells its outcome, and removes its files to make room for the next.
    pub fn try_one(&self, name: &str, trial: impl FnOnce() -> Tried<Finding>) -> Outcome {
        self.begin(name);
        let (outcome, text) = trial().unwrap_or_else(|why| (Outcome::Failed, why));
        self.tell(News::Ended(outcome, text));
        self.sweep();
        outcome
    }

    /// # Collective
    /// Empties the scratch directory. What stays is reported when the directory itself is removed.
    pub fn sweep(&self) {
        self.barrier();
        if self.team.is_root() {
            fs::read_dir(&self.scratch).into_iter().flatten().flatten().for_each(|it| drop(fs::remove_file(it.path())));
        }
        self.barrier();
    }

    /// # Collective
    pub fn reduce<T: Wire>(&self, value: T, combine: impl FnMut(T, T) -> T) -> T {
        let total = self.team.reduce(value, combine);
        self.tell(News::Alive);
        total
    }

    /// # Collective
    pub fn barrier(&self) {
        self.reduce((), |(), ()| ());
    }

    /// # Collective
    pub fn sum(&self, count: u64) -> u64 {
        self.reduce(count, u64::saturating_add)
    }

    /// # Collective
    /// On how many ranks a step failed, and a sentence that says so with the error of the lowest.
    pub fn count_failures<T, E: Display>(&self, what: &str, outcome: &Result<T, E>) -> Option<(u64, String)> {
        let mine = outcome.as_ref().err().map(|error| (1, self.rank(), self.team.host(), error.to_string()));
        let (count, rank, host, error) = self.reduce(mine, |lower, upper| match (lower, upper) {
            (Some((count, rank, host, error)), Some((more, ..))) => Some((count + more, rank, host, error)),
            (lower, upper) => lower.or(upper),
        })?;
        Some((
            count,
            format!("{what} failed on {count} of {} ranks. Rank {rank}, on {host}, says: {error}", self.ranks()),
        ))
    }

    /// # Collective
    /// Fails on all ranks if it has on any.
    pub fn agree<T, E: Display>(&self, what: &str, outcome: Result<T, E>) -> Tried<T> {
        match self.count_failures(what, &outcome) {
            Some((_, sentence)) => Err(sentence),
            None => outcome.map_err(|error| error.to_string()),
        }
    }

    /// # Collective
    /// Gives all ranks what rank 0 makes of `work`.
    pub fn on_root<T: Wire>(&self, work: impl FnOnce() -> T) -> T {
        let value = self.team.broadcast(self.team.is_root().then(work));
        self.tell(News::Alive);
        value
    }
}
