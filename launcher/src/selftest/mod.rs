//! `h5keel selftest`: starts MPI, and has the library try a directory. The trials are in `src/selftest`.

mod account;
mod mpi;
mod watch;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Arg, ArgMatches, Command, value_parser};
use h5keel_common::settings::Settings;
use h5keel_common::tool::{Plan, Reply, Request};

use self::mpi::Mpi;
use self::watch::Watch;
use crate::library::Library;
use crate::terminal;

/// Variables of MPI-IO and of stock HDF5 that bear on I/O, and that a report therefore shows.
const OTHERS: &[&str] = &["ROMIO_HINTS", "MPICH_MPIIO_HINTS", "OMPI_MCA_io", "HDF5_DO_MPI_FILE_SYNC", "HDF5_DRIVER"];

pub fn command() -> Command {
    let directory = Arg::new("DIR").required(true).help("A directory on the file system to try, which all nodes share");
    let size = Arg::new("SIZE").long("size").help(
        "Each rank's data in the largest trials, such as 64M or 2100M [default: what takes about a minute, up to 256M]",
    );
    let report =
        Arg::new("FILE").long("report").help("A new file for the report [default: h5keel-selftest-TIME-PID.txt]");
    let patience = Arg::new("TIME").long("patience").help("How long one call may take before the test is called stuck");
    let mpi = Arg::new("LIBRARY").long("mpi").help(
        "The MPI library to use, by name or path, such as libmpi_abi.so.1 [default: that of the mpiexec which started it]",
    );
    Command::new("selftest")
        .about("Tries h5keel on a file system, and writes a report")
        .after_help(
            "It goes after mpiexec or srun, on two nodes or more, as in: srun -N 4 h5keel selftest $SCRATCH\n\
             It exits with 0 if it passed, 1 if it failed or was stuck, and 2 if it could not run.",
        )
        .arg(directory.value_parser(value_parser!(OsString)))
        .arg(size.value_parser(parse_size))
        .arg(report.value_parser(value_parser!(PathBuf)))
        .arg(mpi.value_parser(value_parser!(PathBuf)))
        .arg(patience.value_parser(parse_time).default_value("3min"))
}

/// Reads a value as the setting of this name is read, so that there is one way to spell sizes and times.
fn as_setting(name: &str, text: &str) -> Settings {
    Settings::parse([(name.to_owned(), text.to_owned())]).0
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let size = as_setting("H5KEEL_ROUND_SIZE", text).round_size;
    size.filter(|size| *size >= 64 << 10).ok_or("it takes a size of 64K or more, such as 64M or 2.5G")
}

fn parse_time(text: &str) -> Result<Duration, String> {
    let why = || {
        h5keel_common::slurm::ambiguity(text).unwrap_or("it takes a time above 0, such as 90, 10min or 00:10:00".into())
    };
    as_setting("H5KEEL_TIMEOUT", text).timeout.ok_or_else(why)
}

pub fn main(arguments: &ArgMatches) -> ExitCode {
    test(arguments).unwrap_or_else(terminal::give_up)
}

fn test(arguments: &ArgMatches) -> Result<ExitCode, String> {
    let watch = Watch::start(*arguments.get_one("TIME").expect("it has a default"))?;
    let library = Library::load()?;
    let mpi = Mpi::start(&library, arguments.get_one("LIBRARY"))?;
    let opened = watch.take_part(mpi.rank == 0, arguments.get_one("FILE"));
    if opened.is_ok() {
        let prefix = library.path.ancestors().nth(2).unwrap_or(&library.path);
        let build = if cfg!(debug_assertions) { ", built without optimisation" } else { "" };
        watch.fact("Installation", format!("h5keel {} in {}{build}", env!("CARGO_PKG_VERSION"), prefix.display()));
        watch.fact("MPI", mpi.version.clone());
        let set = OTHERS.iter().filter_map(|name| Some(format!("{name}={}", env::var_os(name)?.display())));
        set.for_each(|variable| watch.fact("Variable", variable));
    }
    let plan = Plan {
        directory: arguments.get_one::<OsString>("DIR").expect("clap requires it").clone(),
        size: arguments.get_one("SIZE").copied(),
        objection: opened.err().or_else(|| mpi.mismatch()),
    };
    let last = library.follow(&Request::SelfTest(plan), |reply| {
        if let Reply::News(news) = reply {
            watch.hear(news);
        }
    });
    // Before MPI ends, because a rank that exits with a failure can have the others killed.
    let status = watch.conclude(last);
    library.ask(&Request::EndMpi);
    Ok(status)
}
