//! Messages through MPI. Every message is plain bytes, far below 2 GiB.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::time::Duration;

use h5keel_protocol::{Comm, LEAST_SEND, Rank, Tag};

use crate::binding::{Mpi, check, output, text};
use crate::error::{MpiError, Result};
use crate::functions::{Functions, MPI_Comm, MPI_Request};
use crate::process::is_running;

/// Buffers of this size or more are worth keeping, since fresh pages cost a fault each.
const WORTH_KEEPING: std::ops::Range<usize> = 64 << 10..9 << 20;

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
            if mpi.constants.width.value(comm) == mpi.constants.null_communicator {
                return Err(MpiError::NullCommunicator);
            }
            // Its ranks would count one group, and its messages go to the other.
            if output("MPI_Comm_test_inter", |is_inter| mpi.MPI_Comm_test_inter(comm, is_inter))? != 0 {
                return Err(MpiError::Intercommunicator);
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
        let congruent = self.mpi.constants.congruent;
        self.raw == other.raw || is_running() && output("MPI_Comm_compare", compare).is_ok_and(|it| it == congruent)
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
            let from = from.map_or(self.mpi.constants.any_source, |rank| rank as c_int);
            let mut found = 0;
            let status =
                Self::must(output("MPI_Iprobe", |status| self.mpi.MPI_Iprobe(from, tag, self.raw, &mut found, status)));
            if found == 0 {
                return None;
            }
            let from = status.0[self.mpi.constants.source_in_status];
            let bytes = self.mpi.constants.byte;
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
            0..128 => std::hint::spin_loop(),
            128..20_000 => std::thread::yield_now(),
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
