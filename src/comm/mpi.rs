//! The binding to the program's MPI library. Every message is plain bytes, far below 2 GiB.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::time::Duration;

use mpi_sys::MPI_Request;
pub use mpi_sys::{MPI_Comm, MPI_Info};

pub use super::binding::Mpi;
use super::binding::{Functions, c_string, text};
use super::{Comm, LEAST_SEND, Rank, Tag};
use crate::error::{Error, Result};

/// Buffers of this size or more are worth keeping, since fresh pages cost a fault each.
const WORTH_KEEPING: std::ops::Range<usize> = 64 << 10..9 << 20;

/// MPICH's `MPI_MAX_INFO_VAL`, the larger of the families'. It leaves out the terminator, and too little room is fatal.
const LONGEST_HINT: c_int = 1024;

/// `MPI_THREAD_MULTIPLE`, in both families.
const THREAD_MULTIPLE: c_int = 3;

/// `MPI_CONGRUENT`, in both families. Only `MPI_IDENT` is less.
const CONGRUENT: c_int = 1;

/// Runs a call that fills in one value.
pub(crate) fn output<T>(call: &'static str, fill: impl FnOnce(*mut T) -> c_int) -> Result<T> {
    let mut value = MaybeUninit::zeroed();
    check(call, fill(value.as_mut_ptr()))?;
    // SAFETY: used for MPI's integers, handles and statuses, for which all zeros is valid too.
    Ok(unsafe { value.assume_init() })
}

pub(crate) fn check(call: &'static str, code: c_int) -> Result<()> {
    if code == 0 {
        return Ok(());
    }
    let mpi = Mpi::get()?;
    // SAFETY: `text` passes a buffer that is long enough.
    Err(Error::Mpi { call, message: text(|buffer, len| unsafe { mpi.MPI_Error_string(code, buffer, len) }) })
}

/// True between `MPI_Init` and the end of `MPI_Finalize`.
pub fn is_running() -> bool {
    Mpi::get().is_ok()
}

/// This process's rank in `MPI_COMM_WORLD`, if MPI runs and this thread may call it. A serial file can be used on any.
pub fn world_rank() -> Option<Rank> {
    let mpi = Mpi::get().ok()?;
    // SAFETY: MPI runs, and any thread may make the first two calls.
    unsafe {
        let is_main = output("MPI_Is_thread_main", |flag| mpi.MPI_Is_thread_main(flag)).ok()? != 0;
        if !is_main && output("MPI_Query_thread", |level| mpi.MPI_Query_thread(level)).ok()? != THREAD_MULTIPLE {
            return None;
        }
        output("MPI_Comm_rank", |rank| mpi.MPI_Comm_rank(mpi.constants.world, rank)).ok().map(|rank| rank as Rank)
    }
}

pub fn null_communicator() -> Result<MPI_Comm> {
    Ok(Mpi::get()?.constants.null_communicator)
}

/// Has `MPI_Finalize` call `hook` first, while MPI still works.
pub fn at_finalize(hook: fn()) -> Result<()> {
    unsafe extern "C" fn deleted(_: MPI_Comm, _: c_int, hook: *mut c_void, _: *mut c_void) -> c_int {
        // SAFETY: the attribute's value is the function stored below.
        let hook = unsafe { std::mem::transmute::<*mut c_void, fn()>(hook) };
        hook();
        0
    }
    unsafe extern "C" fn copied(
        _: MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        keep: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a valid flag.
        unsafe { *keep = 0 };
        0
    }
    let mpi = Mpi::get()?;
    // SAFETY: MPI runs, and the callbacks live as long as the process.
    unsafe {
        let key = output("MPI_Comm_create_keyval", |key| {
            mpi.MPI_Comm_create_keyval(Some(copied), Some(deleted), key, ptr::null_mut())
        })?;
        check("MPI_Comm_set_attr", mpi.MPI_Comm_set_attr(mpi.constants.alone, key, hook as *mut c_void))
    }
}

/// The contents of an `MPI_Info`, which the caller may free at once. A hint that is not UTF-8 is left out:
/// mended, it could be too long for `MPI_Info_set`, which ends the job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints(pub Vec<(String, String)>);

impl Hints {
    /// # Safety
    /// `info` is `MPI_INFO_NULL` or a live handle.
    pub unsafe fn from_info(info: MPI_Info) -> Result<Self> {
        let mpi = Mpi::get()?;
        // SAFETY: the caller's contract; `c_string` passes buffers longer than any key or value.
        unsafe {
            if info == mpi.constants.null_info {
                return Ok(Self::default());
            }
            let pair = |index| {
                let key = c_string(|buffer, _| mpi.MPI_Info_get_nthkey(info, index, buffer));
                let value = c_string(|buffer, found| mpi.MPI_Info_get(info, key.as_ptr(), LONGEST_HINT, buffer, found));
                key.into_string().ok().zip(value.into_string().ok())
            };
            let count = output("MPI_Info_get_nkeys", |count| mpi.MPI_Info_get_nkeys(info, count))?;
            Ok(Self((0..count).filter_map(pair).collect()))
        }
    }

    /// A new handle that the caller frees, or `MPI_INFO_NULL` if there are no hints.
    pub fn to_info(&self) -> Result<MPI_Info> {
        let mpi = Mpi::get()?;
        // SAFETY: MPI runs, and the strings outlive the calls.
        unsafe {
            if self.0.is_empty() {
                return Ok(mpi.constants.null_info);
            }
            let info = output("MPI_Info_create", |info| mpi.MPI_Info_create(info))?;
            for (key, value) in &self.0 {
                let [key, value] = [key, value].map(|text| CString::new(text.as_str()).unwrap_or_default());
                check("MPI_Info_set", mpi.MPI_Info_set(info, key.as_ptr(), value.as_ptr()))?;
            }
            Ok(info)
        }
    }
}

/// A send that MPI may still be reading.
#[derive(Debug)]
struct Unfinished {
    request: MPI_Request,
    address: (Rank, Tag),
    message: Vec<u8>,
}

/// A communicator of our own, freed on drop.
#[derive(Debug)]
pub struct Communicator {
    mpi: &'static Mpi,
    raw: MPI_Comm,
    rank: Rank,
    size: Rank,
    sends: RefCell<Vec<Unfinished>>,
    spares: RefCell<Vec<Vec<u8>>>,
    /// It is not freed: a later communicator could inherit the messages that nobody took.
    alarmed: Cell<bool>,
}

impl Communicator {
    /// # Collective
    /// # Safety
    /// `comm` is `MPI_COMM_NULL` or a live handle.
    pub unsafe fn duplicate(comm: MPI_Comm) -> Result<Self> {
        let mpi = Mpi::get()?;
        // SAFETY: the caller's contract.
        unsafe {
            if comm == mpi.constants.null_communicator {
                return Err(Error::Invalid("the communicator is MPI_COMM_NULL"));
            }
            // Its ranks would count one group, and its messages go to the other.
            if output("MPI_Comm_test_inter", |is_inter| mpi.MPI_Comm_test_inter(comm, is_inter))? != 0 {
                return Err(Error::Invalid("the communicator is an intercommunicator"));
            }
            let raw = output("MPI_Comm_dup", |copy| mpi.MPI_Comm_dup(comm, copy))?;
            let rank = output("MPI_Comm_rank", |rank| mpi.MPI_Comm_rank(raw, rank))? as Rank;
            let size = output("MPI_Comm_size", |size| mpi.MPI_Comm_size(raw, size))? as Rank;
            Ok(Self {
                mpi,
                raw,
                rank,
                size,
                sends: RefCell::default(),
                spares: RefCell::default(),
                alarmed: false.into(),
            })
        }
    }

    /// # Collective
    pub fn try_clone(&self) -> Result<Self> {
        // SAFETY: our own handle is live.
        unsafe { Self::duplicate(self.raw) }
    }

    /// Whether both have the same ranks in the same order.
    pub fn has_same_ranks(&self, other: &Self) -> bool {
        // SAFETY: both handles are live while MPI runs.
        let compare = |relation| unsafe { self.mpi.MPI_Comm_compare(self.raw, other.raw, relation) };
        self.raw == other.raw || is_running() && output("MPI_Comm_compare", compare).is_ok_and(|it| it <= CONGRUENT)
    }

    /// Gives the handle to a caller who will free it.
    pub fn into_raw(mut self) -> MPI_Comm {
        std::mem::replace(&mut self.raw, self.mpi.constants.null_communicator)
    }

    /// No agreement can carry the news that messages no longer travel. MPI's default handler has
    /// ended the job by now; under another, the call fails on this rank.
    fn must<T>(outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| panic!("{error}"))
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and MPI still runs.
        unsafe {
            if self.raw != self.mpi.constants.null_communicator && self.mpi.is_running() && !self.alarmed.get() {
                self.mpi.MPI_Comm_free(&mut self.raw);
            }
        }
        // Only an alarm or a failure of MPI leaves a send unfinished, and MPI may still read its buffer.
        self.sends.take().into_iter().for_each(std::mem::forget);
    }
}

impl Comm for Communicator {
    fn rank(&self) -> Rank {
        self.rank
    }

    fn size(&self) -> Rank {
        self.size
    }

    fn host(&self) -> String {
        // SAFETY: `text` passes a buffer that is long enough.
        text(|buffer, len| unsafe { self.mpi.MPI_Get_processor_name(buffer, len) })
    }

    fn send(&self, to: Rank, tag: Tag, message: Vec<u8>) {
        self.alarmed.set(self.alarmed.get() || tag == Tag::Alarm);
        let start =
            if matches!(tag, Tag::EvenPost | Tag::OddPost) { Functions::MPI_Issend } else { Functions::MPI_Isend };
        let len = c_int::try_from(message.len()).expect("messages are no longer than a round");
        // SAFETY: the buffer stays in `sends`, unchanged, until the request has finished.
        let request = output("MPI_Isend", |request| unsafe {
            start(
                self.mpi,
                message.as_ptr().cast(),
                len,
                self.mpi.constants.byte,
                to as c_int,
                tag as c_int,
                self.raw,
                request,
            )
        });
        self.sends.borrow_mut().push(Unfinished { request: Self::must(request), address: (to, tag), message });
    }

    fn unsent(&self) -> usize {
        let mut sends = self.sends.borrow_mut();
        let finished = |Unfinished { request, .. }: &mut Unfinished| {
            // SAFETY: the request is live.
            Self::must(output("MPI_Test", |done| unsafe {
                self.mpi.MPI_Test(request, done, self.mpi.constants.ignore_status)
            })) != 0
        };
        sends.extract_if(.., finished).for_each(|send| self.recycle(send.message));
        sends.iter().map(|send| send.message.len().max(LEAST_SEND)).sum()
    }

    fn unsent_to(&self, to: Rank, tag: Tag) -> usize {
        self.sends.borrow().iter().filter(|send| send.address == (to, tag)).count()
    }

    fn receive(&self, from: Option<Rank>, tag: Tag, message: &mut Vec<u8>) -> Option<Rank> {
        let tag = tag as c_int;
        // SAFETY: only this thread uses the communicator, so the message received is the one probed,
        // and the vector has room for its `len` bytes.
        unsafe {
            let (from, mut found) = (from.map_or(self.mpi.constants.any_source, |rank| rank as c_int), 0);
            let status =
                Self::must(output("MPI_Iprobe", |status| self.mpi.MPI_Iprobe(from, tag, self.raw, &mut found, status)));
            if found == 0 {
                return None;
            }
            let (from, bytes) = (status.MPI_SOURCE, self.mpi.constants.byte);
            let len = Self::must(output("MPI_Get_count", |len| self.mpi.MPI_Get_count(&status, bytes, len)));
            message.clear();
            message.reserve(len as usize);
            let code = self.mpi.MPI_Recv(
                message.as_mut_ptr().cast(),
                len,
                bytes,
                from,
                tag,
                self.raw,
                self.mpi.constants.ignore_status,
            );
            Self::must(check("MPI_Recv", code));
            message.set_len(len as usize);
            Some(from as Rank)
        }
    }

    /// Spins at first, for latency; then lets a peer that shares the core run.
    fn idle(&self, polls: u32) {
        match polls {
            0..64 => std::hint::spin_loop(),
            64..20_000 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(20)),
        }
    }

    fn spare(&self) -> Vec<u8> {
        self.spares.borrow_mut().pop().unwrap_or_default()
    }

    fn recycle(&self, mut buffer: Vec<u8>) {
        let mut spares = self.spares.borrow_mut();
        let kept: usize = spares.iter().map(Vec::capacity).sum();
        if WORTH_KEEPING.contains(&buffer.capacity()) && kept < WORTH_KEEPING.end {
            buffer.clear();
            spares.push(buffer);
        }
    }

    fn abort(&self) {
        // A launcher that hears of the abort first drops the output that says why.
        std::thread::sleep(Duration::from_secs(1));
        // SAFETY: MPI runs.
        unsafe { self.mpi.MPI_Abort(self.mpi.constants.world, 124) };
    }
}
