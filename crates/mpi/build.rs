//! Compiles the few lines of C that read `mpi.h`, with the MPI compiler that `MPICC` names.

fn main() {
    // MPICC is not watched: this file must keep to the MPI that mpi-sys was built for, and that does not rebuild.
    println!("cargo:rerun-if-changed=src/binding.c");
    let compiler = std::env::var_os("MPICC").unwrap_or_else(|| "mpicc".into());
    cc::Build::new().compiler(compiler).file("src/binding.c").compile("h5keel_mpi_constants");
}
