//! Compiles the crate's few lines of C with the MPI compiler that `MPICC` names.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn c_sources(directory: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            c_sources(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "c") {
            found.push(path);
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    // The whole directory, so that a new C file is noticed. MPICC is not watched: these files must keep
    // to the MPI that mpi-sys was built for, and it does not rebuild.
    println!("cargo:rerun-if-changed=src");

    let mut sources = Vec::new();
    c_sources(Path::new("src"), &mut sources)?;
    sources.sort();
    if !sources.is_empty() {
        cc::Build::new()
            .compiler(env::var_os("MPICC").unwrap_or_else(|| "mpicc".into()))
            .files(sources)
            .compile("h5keel_shims");
    }
    Ok(())
}
