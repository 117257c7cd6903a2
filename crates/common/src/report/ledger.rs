//! Which account a dataset's transfers go to. The datasets of a [series](super::series) share one, so a file of any
//! number of output steps needs few.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::series::{self, SERIES};

/// The first so many shapes of name have accounts of their own. Later ones get one only for a large transfer.
const SHAPES: usize = 512;
const SHAPES_IF_LARGE: usize = 4096;
const LARGE: u64 = 1 << 20;

/// The names of at least this many of the latest datasets are remembered, and of at most twice as many.
const REMEMBERED: usize = 2048;

/// A file with this many datasets is taken to have many more.
const MANY: usize = 100;

/// What one row of a record is about. It means the same on every rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject {
    /// The shape of the name. `None` is that of datasets whose names this rank does not know.
    pub shape: Option<u64>,
    pub writing: bool,
    /// The hash of the name, or else the dataset's address. `None` stands for the whole series.
    pub member: Option<u64>,
}

impl Subject {
    pub fn series(self) -> Self {
        Self { member: None, ..self }
    }
}

/// One account of a dataset, or of a series.
pub struct Entry {
    pub subject: Subject,
    /// The name, or the pattern of the series.
    pub name: Option<Rc<[u8]>>,
    /// The address of the first dataset that had this account.
    pub addr: u64,
    pub(super) account: u16,
}

#[derive(Default)]
struct Known {
    name: Option<Rc<[u8]>>,
    /// For reading and for writing, once they have been looked up.
    accounts: [Option<u16>; 2],
}

/// The latest datasets by address. The newer map replaces the older when it is full.
#[derive(Default)]
struct Recent([FxHashMap<u64, Known>; 2]);

impl Recent {
    #[inline]
    fn get(&mut self, addr: u64) -> &mut Known {
        let [newer, older] = &mut self.0;
        if newer.len() >= REMEMBERED && !newer.contains_key(&addr) {
            std::mem::swap(newer, older);
            newer.clear();
        }
        // Growing by doubling would cost a file of many small datasets more than all the rest.
        if newer.len() == MANY {
            newer.reserve(REMEMBERED - MANY);
        }
        newer.entry(addr).or_insert_with(|| older.remove(&addr).unwrap_or_default())
    }
}

#[derive(Default)]
pub struct Ledger {
    recent: Recent,
    /// By shape and direction. Each list has fewer than [`SERIES`] entries.
    entries: FxHashMap<(Option<u64>, bool), Vec<Entry>>,
    /// For reading and for writing, the pattern and the account of the series that last took a dataset. The next one
    /// often belongs there too.
    latest: [Option<(Rc<[u8]>, u16)>; 2],
}

impl Ledger {
    /// The address may have been another dataset's, since the space of deleted ones is reused.
    pub fn rename(&mut self, addr: u64, name: Option<Rc<[u8]>>) {
        let known = self.recent.get(addr);
        if known.name != name {
            *known = Known { name, accounts: [None; 2] };
        }
    }

    /// `open` makes a new account. `None` if the ledger is full, and the transfer of `bytes` too small to matter.
    pub fn account(&mut self, addr: u64, writing: bool, bytes: u64, open: impl FnOnce() -> u16) -> Option<u16> {
        let Known { name, accounts } = self.recent.get(addr);
        let (account, latest) = (&mut accounts[usize::from(writing)], &mut self.latest[usize::from(writing)]);
        if account.is_none() {
            let covering = latest.as_ref().zip(name.as_ref()).filter(|(known, name)| series::covers(&known.0, name));
            *account = covering.map(|(known, _)| known.1);
        }
        if account.is_some() {
            return *account;
        }
        let shape = name.as_deref().map(series::shape);
        let is_full = self.entries.len() >= if bytes < LARGE { SHAPES } else { SHAPES_IF_LARGE };
        if is_full && !self.entries.contains_key(&(shape, writing)) {
            return None;
        }
        let member = Some(name.as_deref().map_or(addr, |name| FxBuildHasher.hash_one(name)));
        let subject = Subject { shape, writing, member };
        let entries = self.entries.entry((shape, writing)).or_default();
        *account = Some(match entries.iter().find(|entry| entry.subject == subject) {
            Some(entry) => entry.account,
            None if entries.len() + 1 < SERIES => {
                let account = open();
                entries.push(Entry { subject, name: name.clone(), addr, account });
                account
            }
            None => {
                entries.iter_mut().for_each(|entry| entry.subject.member = None);
                let first = &mut entries[0];
                if let Some((known, name)) = first.name.as_mut().zip(name.as_deref()) {
                    if !series::covers(known, name) {
                        *known = series::pattern(known, name).into();
                    }
                    *latest = Some((known.clone(), first.account));
                }
                first.account
            }
        });
        *account
    }

    /// Several may have the subject of their series.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_steps_takes_few_accounts_and_bounded_memory() {
        let (mut ledger, mut opened) = (Ledger::default(), 0..);
        for step in 0..10_000 {
            ledger.rename(step, Some(format!("/step{step}/E").as_bytes().into()));
            assert!(ledger.account(step, true, 8, || opened.next().unwrap()).is_some());
        }
        assert_eq!(usize::from(opened.start), SERIES - 1);
        assert!(ledger.recent.0.iter().all(|known| known.len() <= REMEMBERED));
        assert!(ledger.entries().all(|entry| entry.subject.member.is_none()));
        assert_eq!(ledger.entries().next().unwrap().name.as_deref(), Some(&b"/step*/E"[..]));
    }

    #[test]
    fn a_reused_address_gets_the_account_of_its_new_name() {
        let (mut ledger, mut opened) = (Ledger::default(), 0..);
        let accounts = ["/old", "/new", "/old"].map(|name| {
            ledger.rename(96, Some(name.as_bytes().into()));
            ledger.account(96, true, 8, || opened.next().unwrap())
        });
        assert_eq!(accounts, [0, 1, 0].map(Some));
    }
}
