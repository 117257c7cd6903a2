//! The installation's MPI, which `launcher/mpi.c` brings into this process. The library then finds it as in any program.

#![allow(unsafe_code)]

use std::env;
use std::ffi::{CStr, c_char, c_int};

use crate::library;

/// How launchers tell a process the size of its job.
const JOB_SIZES: &[&str] = &["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

pub struct Mpi {
    pub rank: c_int,
    ranks: c_int,
    pub version: String,
    end: unsafe extern "C" fn(),
}

impl Mpi {
    /// # Collective
    pub fn start() -> Result<Self, String> {
        let path = library::directory()?.with_file_name("libexec/h5keel/mpi.so");
        let loaded = library::load(&path).map_err(|why| {
            format!("{why}. The self-test needs the MPI that h5keel was built with: load its module.")
        })?;
        let failed = |error| library::unusable(&path, &error);
        let mut rank = 0;
        let mut ranks = 0;
        let mut version = vec![0u8; 8193];
        // SAFETY: `launcher/mpi.c` gives the symbols these types. No MPI's version is longer than 8,192 bytes.
        let end = unsafe {
            type Start = unsafe extern "C" fn(*mut c_int, *mut c_int, *mut c_char) -> c_int;
            if loaded.get::<Start>(c"h5keel_start_mpi").map_err(failed)?(
                &mut rank,
                &mut ranks,
                version.as_mut_ptr().cast(),
            ) != 0
            {
                return Err("MPI could not be started".into());
            }
            *loaded.get(c"h5keel_end_mpi").map_err(failed)?
        };
        // MPI leaves threads and exit handlers behind, so it is never unloaded.
        loaded.into_raw();
        let version = CStr::from_bytes_until_nul(&version).unwrap_or_default().to_string_lossy();
        let version = Vec::from_iter(version.lines().next().unwrap_or_default().split_whitespace()).join(" ");
        Ok(Self { rank, ranks, version, end })
    }

    /// Under another MPI's launcher, every process takes itself for a whole job, and would pass alone.
    pub fn mismatch(&self) -> Option<String> {
        let started = JOB_SIZES.iter().find_map(|name| env::var(name).ok()?.parse::<u32>().ok())?;
        (self.ranks == 1 && started > 1).then(|| {
            let advice = "Use the mpiexec of the MPI that h5keel was built with, or srun's --mpi option for it.";
            format!("{started} processes were started, but MPI sees only one. {advice}")
        })
    }

    /// # Collective
    pub fn end(self) {
        // SAFETY: MPI runs, and this is the thread that started it.
        unsafe { (self.end)() }
    }
}
