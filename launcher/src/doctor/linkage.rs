//! Which HDF5 and which MPI a program would load, and what follows from that.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use h5keel_common::tool::{Reply, Request};

use super::chart::Chart;
use crate::library::{self, Library};
use crate::program::{self, Binary};

/// A long list of functions is cut here.
const MOST_NAMED: usize = 40;

pub struct Installation<'a> {
    pub library: &'a Library,
    pub prefix: &'a Path,
    pub serves_site_mpi: bool,
}

struct Patient<'a> {
    chart: &'a mut Chart,
    installation: &'a Installation<'a>,
    /// The program, and then its libraries in the order in which the loader searches them.
    binaries: Vec<Binary>,
    missing: Vec<String>,
}

pub fn examine(chart: &mut Chart, installation: &Installation<'_>, name: &OsStr) -> Result<(), String> {
    // A shared library need not be executable, and a user may leave out the `./`.
    let path = program::locate(name).unwrap_or_else(|| PathBuf::from(name));
    let failed = |why: &dyn std::fmt::Display| format!("cannot examine {}: {why}", path.display());
    if !path.metadata().map_err(|error| failed(&error))?.is_file() {
        return Err(failed(&"it is not a regular file"));
    }
    let mut head = Vec::new();
    File::open(&path).and_then(|file| file.take(256).read_to_end(&mut head)).map_err(|error| failed(&error))?;
    if let Some(line) = head.strip_prefix(b"#!") {
        let line = String::from_utf8_lossy(line);
        let interpreter = line.lines().next().unwrap_or_default().trim();
        chart.fact("Program", format_args!("{}, a script for {interpreter}", path.display()));
        chart.caution(
            "Which HDF5 a script uses shows only when it runs. `h5keel run` does reach all that it starts.",
            "Give doctor the program that it starts or, for Python, an extension module such as h5py/defs*.so.",
        );
        return Ok(());
    }
    if !head.starts_with(b"\x7fELF") {
        return Err(failed(&"it is neither a Linux program nor a script"));
    }
    let program = Binary::read(&path).map_err(|error| failed(&error))?;
    chart.fact("Program", path.display());
    if Binary::read(&installation.library.path).is_ok_and(|ours| ours.machine != program.machine) {
        chart
            .problem("It is for another kind of processor.", "Install h5keel, and run doctor, where the program runs.");
        return Ok(());
    }
    let (found, missing) = if program.is_dynamic {
        program::libraries(&path).map_err(|error| failed(&error))?
    } else {
        Default::default()
    };
    let binaries = [program].into_iter().chain(found.iter().filter_map(|path| Binary::read(path).ok())).collect();
    let before = chart.problems;
    let mut patient = Patient { chart, installation, binaries, missing };
    let way = patient.hdf5();
    patient.functions();
    patient.mpi();
    patient.missing_libraries();
    match way {
        _ if chart.problems > before => chart.fact("Verdict", "This installation cannot serve it as things are."),
        Some(way) => chart.fact("Verdict", way),
        None => {}
    }
    Ok(())
}

fn is_hdf5(binary: &Binary) -> bool {
    binary.defines.contains("H5Fcreate")
}

/// With or without the number of its soname.
fn is_h5keel(binary: &Binary) -> bool {
    binary.name().starts_with(library::NAME)
}

/// Stock's C, high-level, Fortran and C++ libraries, and ours.
fn is_part_of_hdf5(binary: &Binary) -> bool {
    ["libhdf5", "libh5keel"].iter().any(|start| binary.name().starts_with(start))
}

/// The binary interface of an MPI library, by a name that only such libraries export.
fn mpi_interface(binary: &Binary) -> Option<&'static str> {
    let defines = |name| binary.defines.contains(name);
    if binary.name().starts_with("libmpi_abi") {
        defines("MPI_Abi_get_version").then_some("the standard ABI of MPI 5")
    } else if defines("ompi_mpi_init") {
        Some("the Open MPI family")
    } else {
        defines("MPIR_Dup_fn").then_some("the MPICH family")
    }
}

fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.into_iter().map(String::as_str).collect();
    match names.split_at_checked(MOST_NAMED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(" "), rest.len()),
        _ => names.join(" "),
    }
}

impl Patient<'_> {
    fn relink(&self) -> String {
        format!("Relink it with h5pcc or h5pfc from {}.", self.installation.prefix.join("bin").display())
    }

    /// The release that the library takes a stock library's name for, if it serves that.
    fn release(&self, name: &str) -> Option<String> {
        match self.installation.library.ask(&Request::Release(name.to_owned())) {
            Reply::Release(release) => release,
            _ => None,
        }
    }

    /// Returns how to run the program on h5keel, if it uses HDF5.
    fn hdf5(&mut self) -> Option<&'static str> {
        const LAUNCH: &str = "This installation can serve it: put `h5keel run` before it, after any mpiexec or srun.";
        let path = &self.binaries[0].path;
        let relink = self.relink();
        let stock = |path| program::stated_version(path).map_or("stock".to_owned(), |it| format!("stock {it}"));
        if !is_part_of_hdf5(&self.binaries[0]) {
            if program::holds_h5keel(path) {
                self.chart.fact("HDF5", "h5keel, static");
                return Some("It holds its own copy of h5keel, and needs no launcher.");
            } else if program::holds_stock_hdf5(path) {
                self.chart.fact("HDF5", format_args!("{}, static", stock(path)));
                self.chart.problem("A preload cannot replace a static HDF5, so stock would run.", relink);
                return None;
            }
        }
        let names: Vec<_> = self.binaries.iter().map(Binary::name).chain(self.missing.iter().cloned()).collect();
        let mut way = None;
        for binary in self.binaries.iter().filter(|binary| is_hdf5(binary)) {
            let path = &binary.path;
            let name = binary.name();
            if is_h5keel(binary) {
                self.chart.fact("HDF5", format_args!("h5keel, shared: {}", path.display()));
                // A wheel cannot hold links, so there each name of the library is a file of its own.
                let directory = |path: &Path| Some(path.canonicalize().ok()?.parent()?.to_owned());
                let is_this = directory(path) == directory(&self.installation.library.path);
                way = way.or(Some(if is_this {
                    "It is linked with this installation, and needs no launcher."
                } else {
                    "It is linked with another installation of h5keel. `h5keel run` would put it on this one."
                }));
            } else if !is_part_of_hdf5(binary) {
                self.chart.fact("HDF5", format_args!("{}, static, inside {}", stock(path), path.display()));
                self.chart.problem("A preload cannot be relied on to replace an HDF5 inside that library.", &relink);
            } else {
                self.chart.fact("HDF5", format_args!("{}, shared: {}", stock(path), path.display()));
                if self.release(&name).is_none() {
                    let text = format!("{name} is not a name of HDF5 1.10 to 2.x, whose interfaces h5keel has.");
                    self.chart.problem(text, "Compile it again, with this installation's h5pcc or h5pfc.");
                }
                way = way.or(Some(LAUNCH));
            }
        }
        if way.is_none()
            && let Some((name, release)) = self.missing.iter().find_map(|name| Some((name, self.release(name)?)))
        {
            self.chart.fact("HDF5", format_args!("stock {release}, shared: {name}"));
            way = Some(LAUNCH);
        }
        let languages =
            [("fortran", "Fortran"), ("cpp", "C++"), ("hl", "high-level")].into_iter().filter(|(mark, _)| {
                names
                    .iter()
                    .any(|name| (name.starts_with("libhdf5") || name.starts_with("libh5keel")) && name.contains(mark))
            });
        if way.is_some() {
            let all: Vec<_> = ["C"].into_iter().chain(languages.map(|(_, language)| language)).collect();
            self.chart.fact("Interfaces", all.join(", "));
        } else if !self.binaries.iter().any(is_hdf5) {
            self.chart.fact("HDF5", "none that can be seen");
            self.chart.caution(
                "It may load HDF5 later, as Python does, or start a program that does. `h5keel run` reaches both.",
                "Give doctor that module or program.",
            );
        }
        way
    }

    /// Stock's Fortran and C++ libraries import nearly every function, whichever the program calls, and are left out.
    fn functions(&mut self) {
        let library = self.installation.library;
        let (hdf5, callers): (Vec<_>, Vec<_>) = self.binaries.iter().partition(|binary| is_part_of_hdf5(binary));
        let is_of_hdf5 = |name: &&String| library.exports(name) || hdf5.iter().any(|part| part.defines.contains(*name));
        let imports: BTreeSet<_> = callers.iter().flat_map(|caller| &caller.imports).filter(is_of_hdf5).collect();
        if imports.is_empty() {
            return;
        }
        let stubs: BTreeSet<_> = library.unbuilt().collect();
        let unbuilt: Vec<_> = imports.iter().copied().filter(|name| stubs.contains(name.as_str())).collect();
        let private: Vec<_> = imports.iter().copied().filter(|name| !library.exports(name)).collect();
        let lacking = unbuilt.len() + private.len();
        let state = if lacking == 0 { "all built".to_owned() } else { format!("{lacking} not built") };
        self.chart.fact("Functions", format_args!("{} imported from HDF5's C interface, {state}", imports.len()));
        if !unbuilt.is_empty() {
            self.chart.caution(
                format_args!("These fail by name if they are called: {}", listed(unbuilt)),
                "Try a short run. Programs import many functions that they never call.",
            );
        }
        if !private.is_empty() {
            self.chart.problem(
                format_args!("It uses private functions of stock, which know nothing of h5keel: {}", listed(private)),
                "Leave it on stock HDF5, which reads h5keel's files.",
            );
        }
    }

    fn mpi(&mut self) {
        // A serial HDF5 never meets the program's MPI.
        let is_parallel = |it: &Binary| {
            it.imports.contains("H5Pset_fapl_mpio") || it.defines.contains("H5Pset_fapl_mpio") && !is_h5keel(it)
        };
        let matters = self.binaries.iter().any(is_parallel);
        let mut families = BTreeSet::new();
        for (place, binary) in self.binaries.iter().enumerate().filter(|(_, it)| it.defines.contains("PMPI_Init")) {
            let interface = mpi_interface(binary);
            families.insert(interface);
            let form = if place == 0 { "static".to_owned() } else { format!("shared: {}", binary.path.display()) };
            self.chart.fact("MPI", format_args!("{}, {form}", interface.unwrap_or("of no known family")));
            if matters && place == 0 {
                self.chart.problem("h5keel cannot find a static MPI.", "Link the program with a shared MPI library.");
            } else if matters && interface.is_none() && !self.installation.serves_site_mpi {
                self.chart.problem(
                    "This installation does not know that MPI's binary interface, so H5Pset_fapl_mpio would fail.",
                    "Install from source with that MPI's compiler: make install PREFIX=... MPICC=... SITE_MPI=yes",
                );
            }
        }
        match families.len() {
            0 => self.chart.fact("MPI", "none that can be seen"),
            1 => {}
            _ => self.chart.problem("It loads two families of MPI.", "Build it and all its libraries with one."),
        }
    }

    fn missing_libraries(&mut self) {
        let directory = self.installation.prefix.join("lib");
        let (ours, others): (Vec<_>, Vec<_>) = self.missing.iter().partition(|name| directory.join(name).exists());
        let stand_in = format!("Put {} in LD_LIBRARY_PATH: it has libraries of those names.", directory.display());
        let usual = "Load the modules that it was built with, or put their directories in LD_LIBRARY_PATH.";
        for (names, advice) in [(ours, &*stand_in), (others, usual)].into_iter().filter(|(names, _)| !names.is_empty())
        {
            self.chart.fact("Libraries", format_args!("not found: {}", listed(names)));
            self.chart.problem("The program would not start.", advice);
        }
    }
}
