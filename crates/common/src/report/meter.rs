//! One rank's counters for one file.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;
use std::time::Duration;

use super::clock::Clock;
use super::ledger::{Entry, Ledger};
use super::terms::{Count, Operation, Phase, Way};

/// The accounts for reading and for writing the datasets that have none of their own follow those of the operations.
const OTHERS: usize = Operation::ALL.len();

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Account {
    pub nanoseconds: [u64; Phase::ALL.len()],
    pub counts: [u64; Count::ALL.len()],
    pub ways: [u64; Way::ALL.len()],
}

/// Does nothing unless it was made by [`Meter::start`]. Clones share their counters.
#[derive(Clone, Default)]
pub struct Meter(Option<Rc<Books>>);

/// What is going on.
#[derive(Clone, Copy)]
struct Activity {
    account: u16,
    /// `None` between the calls that are measured.
    phase: Option<Phase>,
    way: Way,
}

struct Books {
    clock: Clock,
    activity: Cell<Activity>,
    /// One for each [`Operation`], two for other datasets, and those of the `ledger`.
    accounts: RefCell<Vec<Account>>,
    ledger: RefCell<Ledger>,
    /// The dataset that the ledger was last told a name for.
    named: Cell<Option<u64>>,
}

/// A stretch of time. When it ends, what it interrupted goes on.
#[must_use]
pub struct Span<'a>(Option<(&'a Books, Activity)>);

impl Drop for Span<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some((books, outer)) = self.0 {
            books.turn_to(outer);
        }
    }
}

impl Books {
    fn turn_to(&self, next: Activity) -> Activity {
        let before = self.activity.replace(next);
        if let Some(lap) = self.clock.lap() {
            self.charge(before, lap);
        }
        before
    }

    fn charge(&self, activity: Activity, lap: u64) {
        if let Some(phase) = activity.phase {
            self.accounts.borrow_mut()[usize::from(activity.account)].nanoseconds[phase as usize] += lap;
        }
    }

    fn span(&self, account: u16, phase: Phase) -> (&Self, Activity) {
        (self, self.turn_to(Activity { account, phase: Some(phase), ..self.activity.get() }))
    }

    #[inline]
    fn edit(&self, change: impl FnOnce(&mut Account)) {
        change(&mut self.accounts.borrow_mut()[usize::from(self.activity.get().account)]);
    }

    fn account_of(&self, addr: u64, writing: bool, bytes: u64) -> u16 {
        let open = || {
            let mut accounts = self.accounts.borrow_mut();
            accounts.push(Account::default());
            accounts.len() as u16 - 1
        };
        self.ledger.borrow_mut().account(addr, writing, bytes, open).unwrap_or(OTHERS as u16 + u16::from(writing))
    }

    fn rename(&self, addr: u64, name: Option<Rc<[u8]>>) {
        self.named.set(name.is_some().then_some(addr));
        self.ledger.borrow_mut().rename(addr, name);
    }
}

impl Meter {
    pub fn start() -> Self {
        Self(Some(Rc::new(Books {
            clock: Clock::start(),
            activity: Activity { account: Operation::Other as u16, phase: None, way: Way::Empty }.into(),
            accounts: vec![Account::default(); OTHERS + 2].into(),
            ledger: RefCell::default(),
            named: None.into(),
        })))
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// The time since the start, to within a tick while a span is open.
    pub fn age(&self) -> Duration {
        self.0.as_ref().map_or(Duration::ZERO, |books| books.clock.age())
    }

    #[inline]
    pub fn phase(&self, phase: Phase) -> Span<'_> {
        Span(self.0.as_deref().map(|books| books.span(books.activity.get().account, phase)))
    }

    /// [`Phase::Wait`], unless the wait is known to be for an arrival.
    #[inline]
    pub fn waiting(&self) -> Span<'_> {
        let books = self.0.as_deref().filter(|books| books.activity.get().phase != Some(Phase::Arrival));
        Span(books.map(|books| books.span(books.activity.get().account, Phase::Wait)))
    }

    /// One call of `operation`.
    pub fn operation(&self, operation: Operation) -> Span<'_> {
        let span = Span(self.0.as_deref().map(|books| books.span(operation as u16, Phase::Commit)));
        self.count(Count::Calls, 1);
        span
    }

    /// A commit. It is part of any [`Operation`] that is under way, and otherwise one of its own.
    pub fn commit(&self) -> Span<'_> {
        match self.0.as_deref().map(|books| books.activity.get().account) {
            Some(account) if account >= Operation::Other as u16 => self.operation(Operation::Commit),
            _ => Span(None),
        }
    }

    /// Writing a dataset's journal. The calls that filled it have been counted.
    pub fn replay(&self, addr: u64) -> Span<'_> {
        self.dataset(addr, true, 0)
    }

    /// Work for a dataset whose calls are counted apart from it.
    #[inline]
    pub fn dataset(&self, addr: u64, writing: bool, bytes: u64) -> Span<'_> {
        Span(self.0.as_deref().map(|books| books.span(books.account_of(addr, writing, bytes), Phase::Plan)))
    }

    /// Runs one call that transfers `bytes`. It goes `way`, unless [`Meter::take`] says otherwise.
    #[inline]
    pub fn transfer<T>(&self, addr: u64, writing: bool, bytes: u64, way: Way, call: impl FnOnce() -> T) -> T {
        let _span = self.dataset(addr, writing, bytes);
        self.take(|| way);
        let value = call();
        if let Some(books) = &self.0 {
            books.edit(|account| {
                account.counts[Count::Calls as usize] += 1;
                account.ways[books.activity.get().way as usize] += 1;
            });
        }
        value
    }

    #[inline]
    pub fn take(&self, way: impl FnOnce() -> Way) {
        if let Some(books) = &self.0 {
            books.activity.set(Activity { way: way(), ..books.activity.get() });
        }
    }

    #[inline]
    pub fn count(&self, count: Count, amount: u64) {
        self.count_all([(count, amount)]);
    }

    #[inline]
    pub fn count_all<const N: usize>(&self, amounts: [(Count, u64); N]) {
        if let Some(books) = &self.0 {
            books.edit(|Account { counts, .. }| {
                for (count, amount) in amounts {
                    counts[count as usize] = counts[count as usize].saturating_add(amount);
                }
            });
        }
    }

    /// One chunk has passed through the filters.
    #[inline]
    pub fn filtered(&self, before: u64, after: u64) {
        self.count_all([(Count::Chunks, 1), (Count::ChunkBytes, before), (Count::StoredBytes, after)]);
    }

    /// A dataset has been opened. The engine otherwise knows datasets only by address.
    #[inline]
    pub fn opened(&self, addr: u64, name: &Option<Rc<[u8]>>) {
        if let Some(books) = &self.0 {
            books.rename(addr, name.clone());
        }
    }

    /// Precedes a transfer, since the dataset may have got its name, or been forgotten, after it was opened.
    #[inline]
    pub fn name(&self, addr: u64, name: impl FnOnce() -> Option<Rc<[u8]>>) {
        if let Some(books) = self.0.as_deref().filter(|books| books.named.get() != Some(addr)) {
            books.rename(addr, name());
        }
    }

    /// The accounts up to this moment. Nothing may be metered while they are held.
    pub fn accounts(&self) -> Option<Accounts<'_>> {
        let books = self.0.as_deref()?;
        books.charge(books.activity.get(), books.clock.exact_lap());
        Some(Accounts { all: books.accounts.borrow(), ledger: books.ledger.borrow() })
    }
}

pub struct Accounts<'a> {
    all: Ref<'a, Vec<Account>>,
    ledger: Ref<'a, Ledger>,
}

impl Accounts<'_> {
    /// One for each [`Operation`].
    pub fn operations(&self) -> &[Account] {
        &self.all[..Operation::ALL.len()]
    }

    /// For reading and for writing the datasets that have no entry.
    pub fn others(&self) -> [&Account; 2] {
        [&self.all[OTHERS], &self.all[OTHERS + 1]]
    }

    pub fn transfers(&self) -> impl Iterator<Item = (&Entry, &Account)> {
        self.ledger.entries().map(|entry| (entry, &self.all[usize::from(entry.account)]))
    }
}
