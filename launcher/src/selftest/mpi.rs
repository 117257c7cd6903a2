//! Chooses an MPI and brings it into this process. The library then finds it as in any program.

use std::env;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};

use h5keel_common::tool::{Reply, Request};

use crate::library::{self, Library};
use crate::program::locate;

/// How launchers tell a process the size of its job.
const JOB_SIZES: &[&str] = &["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

struct Family {
    /// As `scripts/mpi-family` prints it.
    name: &'static str,
    /// A variable that only this family's `mpiexec` sets. Slurm's launcher serves them all.
    mark: Option<&'static str>,
    libraries: &'static [&'static str],
}

const FAMILIES: &[Family] = &[
    Family { name: "openmpi", mark: Some("OMPI_COMM_WORLD_SIZE"), libraries: &["libmpi.so.40"] },
    Family { name: "mpich", mark: Some("MPI_LOCALNRANKS"), libraries: &["libmpi.so.12", "libmpich.so.12"] },
    Family { name: "standard", mark: None, libraries: &["libmpi_abi.so.1"] },
];

/// The libraries to try, the likeliest first. A name without a directory is left to the loader's search.
fn candidates() -> Result<Vec<PathBuf>, String> {
    let launched_by = FAMILIES.iter().find(|family| family.mark.and_then(env::var_os).is_some());
    let families = launched_by.map_or(FAMILIES, std::slice::from_ref);
    let names = || families.iter().flat_map(|family| family.libraries);
    let beside = |program: Option<PathBuf>| {
        let prefix = program.and_then(|program| Some(program.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
        Vec::from_iter(prefix.iter().flat_map(|prefix| names().map(|name| prefix.join("lib").join(name))))
    };
    // `launcher/mpi.c`, if the installation was built with an MPI of this family.
    let helpers = library::directory()?.with_file_name("libexec/h5keel");
    let own = |family: &str| helpers.join(format!("{family}.so"));

    let mut paths = vec![own("site")];
    paths.extend(beside(launched_by.map(|_| format!("/proc/{}/exe", parent_id()).into())));
    paths.extend(families.iter().map(|family| own(family.name)));
    paths.extend(beside(locate("mpiexec".as_ref())));
    paths.retain(|path| path.exists());
    paths.extend(names().map(PathBuf::from));
    Ok(paths)
}

/// MPI leaves threads and exit handlers behind, so it is never unloaded.
fn load(path: &Path) -> Result<(), String> {
    library::load(path).map(std::mem::forget)
}

fn load_likeliest() -> Result<(), String> {
    let mut first_failure = None;
    for path in candidates()? {
        let Err(why) = load(&path) else { return Ok(()) };
        first_failure.get_or_insert(why);
    }
    let advice = "The self-test needs an MPI: load its module, or name its library with --mpi.";
    Err(format!("{}. {advice}", first_failure.unwrap_or_default()))
}

pub struct Mpi {
    pub rank: u32,
    ranks: u32,
    pub version: String,
}

impl Mpi {
    /// # Collective
    pub fn start(library: &Library, chosen: Option<&PathBuf>) -> Result<Self, String> {
        chosen.map_or_else(load_likeliest, |path| load(path))?;
        match library.ask(&Request::StartMpi) {
            Reply::Started { rank, ranks, version } => Ok(Self { rank, ranks, version }),
            other => Err(other.complaint()),
        }
    }

    /// Under another MPI's launcher, every process takes itself for a whole job, and would pass alone.
    pub fn mismatch(&self) -> Option<String> {
        let started = JOB_SIZES.iter().find_map(|name| env::var(name).ok()?.parse::<u32>().ok())?;
        (self.ranks == 1 && started > 1).then(|| {
            let advice = "Name the launcher's MPI library with --mpi, or give srun the --mpi option for this one";
            format!("{started} processes were started, but MPI sees only one. {advice}: {}", self.version)
        })
    }
}
