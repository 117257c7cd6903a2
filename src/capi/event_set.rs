//! What an event set holds: the `_async` calls whose work the thread had not finished when the program last looked.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::CString;
use std::panic::Location;
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use h5keel_engine::background::Receipt;

use super::error_report::push_failure;
use super::error_stack::Stack;
use super::files::Background;
use super::types::*;
use super::{ApiError, Kind, Library, Object, Result, args};

pub const H5ES_NONE: hid_t = 0;

pub type H5ES_status_t = c_int;
const H5ES_STATUS_SUCCEED: H5ES_status_t = 1;
const H5ES_STATUS_FAIL: H5ES_status_t = 3;

/// What h5keel does not measure.
pub const UNKNOWN_TIME: u64 = u64::MAX;

#[repr(C)]
pub struct H5ES_op_info_t {
    api_name: *const c_char,
    api_args: *mut c_char,
    app_file_name: *const c_char,
    app_func_name: *const c_char,
    app_line_num: c_uint,
    op_ins_count: u64,
    op_ins_ts: u64,
    op_exec_ts: u64,
    op_exec_time: u64,
}

pub type H5ES_event_insert_func_t = Option<unsafe extern "C" fn(*const H5ES_op_info_t, *mut c_void) -> c_int>;
pub type H5ES_event_complete_func_t =
    Option<unsafe extern "C" fn(*const H5ES_op_info_t, H5ES_status_t, hid_t, *mut c_void) -> c_int>;

/// An `_async` call, and the place in the program that has made it.
pub struct Origin {
    pub call: &'static str,
    pub file: CString,
    pub function: CString,
    pub line: c_uint,
}

impl Origin {
    /// # Safety
    /// `file` and `function` are null or strings.
    pub unsafe fn new(call: &'static str, file: *const c_char, function: *const c_char, line: c_uint) -> Self {
        // SAFETY: the caller's contract.
        let [file, function] =
            [file, function].map(|text| unsafe { args::optional_string(text) }.unwrap_or_default().into());
        Self { call, file, function, line }
    }
}

pub struct Event {
    pub origin: Origin,
    pub number: u64,
    /// In microseconds since 1970.
    pub inserted: u64,
    /// One for each file.
    receipts: Vec<Receipt>,
}

impl Event {
    fn outcome(&self) -> Result<()> {
        Ok(self.receipts.iter().try_for_each(Receipt::outcome)?)
    }

    /// Registers an error stack that says why it has failed.
    pub fn error_stack(&self, lib: &Library) -> Result<hid_t> {
        let (stack, current) = (Stack::default(), lib.errors.records());
        lib.errors.clear();
        let pushed = self.outcome().or_else(|error| push_failure(lib, self.origin.call, Location::caller(), &error));
        lib.errors.records().into_iter().for_each(|record| stack.push(record));
        lib.errors.clear();
        current.into_iter().for_each(|record| lib.errors.push(record));
        pushed.map(|()| lib.register(stack))
    }

    fn describe(&self, what: &'static str, callback: impl FnOnce(&H5ES_op_info_t) -> c_int) -> Result<()> {
        let Origin { call, file, function, line } = &self.origin;
        let (call, mut arguments) = (CString::new(*call).unwrap_or_default(), [0]);
        let info = H5ES_op_info_t {
            api_name: call.as_ptr(),
            api_args: arguments.as_mut_ptr(),
            app_file_name: file.as_ptr(),
            app_func_name: function.as_ptr(),
            app_line_num: *line,
            op_ins_count: self.number,
            op_ins_ts: self.inserted,
            op_exec_ts: UNKNOWN_TIME,
            op_exec_time: UNKNOWN_TIME,
        };
        ApiError::check_callback(what, callback(&info)).map(drop)
    }
}

#[derive(Default)]
pub struct EventSet {
    /// Oldest first, which is the order in which they end.
    active: RefCell<VecDeque<Event>>,
    pub failed: RefCell<VecDeque<Event>>,
    /// How many have ever entered.
    pub counter: Cell<u64>,
    pub on_insert: Cell<(H5ES_event_insert_func_t, *mut c_void)>,
    pub on_complete: Cell<(H5ES_event_complete_func_t, *mut c_void)>,
}

impl Object for EventSet {
    const KIND: Kind = Kind::EVENT_SET;

    /// Stock's own `_async` calls finish at once, so programs close sets that they have not waited for. This waits, and
    /// fails if the program has not been told of a failure.
    fn close(self: Rc<Self>, lib: &Library, _: hid_t) -> Result<()> {
        // The library's end waits too, and has its own way to tell.
        if lib.is_terminating.get() {
            return Ok(());
        }
        self.wait(lib, Duration::MAX)?;
        let is_news = |event: &&Event| event.receipts.iter().any(|it| it.outcome().is_err() && !it.is_told());
        let outcome = self.failed.borrow().iter().find(is_news).map_or(Ok(()), Event::outcome);
        self.tell_failures();
        outcome
    }
}

/// Fails unless `id` is an event set or `H5ES_NONE`.
pub fn check_event_set(lib: &Library, id: hid_t) -> Result<()> {
    if id == H5ES_NONE { Ok(()) } else { lib.get::<EventSet>(id).map(drop) }
}

impl EventSet {
    /// A call that has left nothing to the thread does not enter.
    pub fn insert(&self, origin: Origin, receipts: Vec<Receipt>) -> Result<()> {
        if receipts.is_empty() {
            return Ok(());
        }
        let inserted = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let event = Event { origin, number: self.counter.replace(self.counter.get() + 1), inserted, receipts };
        let told = match self.on_insert.get() {
            // SAFETY: the contract of `H5ESregister_insert_func`.
            (Some(function), data) => event.describe("insert", |info| unsafe { function(info, data) }),
            (None, _) => Ok(()),
        };
        self.active.borrow_mut().push_back(event);
        told
    }

    pub fn count(&self) -> usize {
        self.active.borrow().len()
    }

    /// Takes out the events that end within this `time`.
    pub fn wait(&self, lib: &Library, time: Duration) -> Result<()> {
        let (writer, began) = (&lib.state::<Background>().writer, Instant::now());
        let has_ended = |event: &Event| {
            event.receipts.iter().all(|receipt| writer.wait_at_most(receipt, time.saturating_sub(began.elapsed())))
        };
        while self.active.borrow().front().is_some_and(has_ended) {
            let event = self.active.borrow_mut().pop_front().expect("it has ended");
            let completed = self.complete(lib, &event);
            if event.outcome().is_err() {
                self.failed.borrow_mut().push_back(event);
            }
            completed?;
        }
        Ok(())
    }

    /// The number of failed events, for a caller that passes it on to the program.
    pub fn tell_failures(&self) -> usize {
        let failed = self.failed.borrow();
        failed.iter().flat_map(|event| &event.receipts).for_each(Receipt::set_told);
        failed.len()
    }

    fn complete(&self, lib: &Library, event: &Event) -> Result<()> {
        let (Some(function), data) = self.on_complete.get() else { return Ok(()) };
        // SAFETY: the contract of `H5ESregister_complete_func`.
        let tell = |status, stack| event.describe("complete", |info| unsafe { function(info, status, stack, data) });
        match event.outcome() {
            Ok(()) => tell(H5ES_STATUS_SUCCEED, H5I_INVALID_HID),
            Err(_) => lib.lend(event.error_stack(lib)?, |stack| tell(H5ES_STATUS_FAIL, stack)),
        }
    }
}
