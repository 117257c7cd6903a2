//! `h5keel doctor`: whether this installation can serve a program, in this directory and this environment.

mod chart;
mod linkage;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use clap::{Arg, ArgMatches, Command, value_parser};
use h5keel_common::settings::TABLE;
use h5keel_common::tool::{Reply, Request};

use self::chart::Chart;
use crate::library::Library;
use crate::list::environment;
use crate::terminal;

pub fn command() -> Command {
    let program = Arg::new("PROGRAM").help("A program or a shared library. It is read, and not run");
    let directory = Arg::new("DIR").long("dir").help("Where the program's files will be").default_value(".");
    Command::new("doctor")
        .about("Says whether this installation can serve a program, and what to do if not")
        .after_help("It exits with 0 if it found no problem, 1 if it did, and 2 if it could not look.")
        .arg(program.value_parser(value_parser!(OsString)))
        .arg(directory.value_parser(value_parser!(PathBuf)))
}

pub fn main(arguments: &ArgMatches) -> ExitCode {
    let chart = match examine(arguments) {
        Ok(chart) => chart,
        Err(why) => return terminal::give_up(why),
    };
    let last = match chart.problems {
        0 => "No problem was found.".to_owned(),
        1 => "1 problem was found.".to_owned(),
        count => format!("{count} problems were found."),
    };
    let printed = terminal::print(|out| writeln!(out, "{}{last}", chart.text).map(|()| ExitCode::SUCCESS));
    if chart.problems > 0 { ExitCode::FAILURE } else { printed }
}

fn examine(arguments: &ArgMatches) -> Result<Chart, String> {
    let library = Library::load()?;
    let mut chart = Chart::default();
    let serves_site_mpi = match library.ask(&Request::SiteMpi) {
        Reply::SiteMpi(serves) => serves,
        other => return Err(other.complaint()),
    };
    let prefix = library.path.ancestors().nth(2).unwrap_or(Path::new("/"));
    let version = env!("CARGO_PKG_VERSION");
    chart.fact("Installation", format_args!("h5keel {version} in {}", prefix.display()));
    let site = if serves_site_mpi { ", and the MPI that it was built with" } else { "" };
    chart.fact("Serves", format_args!("the MPICH family, the Open MPI family, the standard ABI of MPI 5{site}"));
    if let Some(program) = arguments.get_one::<OsString>("PROGRAM") {
        linkage::examine(&mut chart, &linkage::Installation { library: &library, prefix, serves_site_mpi }, program)?;
    }
    directory(&mut chart, &library, arguments.get_one::<PathBuf>("DIR").expect("it has a default"))?;
    variables(&mut chart);
    Ok(chart)
}

fn directory(chart: &mut Chart, library: &Library, path: &Path) -> Result<(), String> {
    let (is_local, is_trusted_unduly, is_writable, treatment) = match library.ask(&Request::Directory(path.into())) {
        Reply::Directory { is_local, is_trusted_unduly, is_writable, treatment } => {
            (is_local, is_trusted_unduly, is_writable, treatment)
        }
        other => return Err(format!("cannot examine {}: {}", path.display(), other.complaint())),
    };
    let mounts =
        process::Command::new("findmnt").args(["--noheadings", "--output=FSTYPE", "--target"]).arg(path).output();
    let mounts = String::from_utf8(mounts.map(|output| output.stdout).unwrap_or_default()).unwrap_or_default();
    // Of several mounts in one place, the last is on top.
    let kind = mounts.lines().last().unwrap_or("a file system of unknown type");
    let shown = path.canonicalize().unwrap_or_else(|_| path.into());
    chart.fact("Directory", format_args!("{}, on {kind}", shown.display()));
    chart.fact("Treatment", treatment);
    if is_local {
        chart.fact("", "Only this node sees it. A job on several nodes needs a directory that they share.");
    } else if is_trusted_unduly {
        chart.caution(
            format_args!(
                "H5KEEL_STORAGE trusts the caches of {kind}, which is not known to keep them right between nodes."
            ),
            "Unset it, unless `h5keel selftest` passes with it on several nodes.",
        );
    }
    if !is_writable {
        chart.caution("You cannot create files in it.", "If the program writes, name its directory with --dir.");
    }
    Ok(())
}

fn variables(chart: &mut Chart) {
    let mut names: Vec<_> = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned()).collect();
    names.sort();
    let (set, others): (Vec<_>, Vec<_>) = names
        .into_iter()
        .filter(|name| name.to_ascii_uppercase().starts_with("H5KEEL_") || name.starts_with("HDF5_"))
        .partition(|name| TABLE.iter().any(|setting| [Some(setting.name), setting.alias].contains(&Some(name))));
    let shown = |name: &String| format!("{name}={}", env::var_os(name).unwrap_or_default().display());
    let set: Vec<_> = set.iter().map(shown).collect();
    chart.fact("Settings", if set.is_empty() { "none is set, and none need be".to_owned() } else { set.join(" ") });
    let advice = "Correct or unset it. `h5keel settings` lists the names and values.";
    let complaints = environment().1;
    complaints.iter().for_each(|complaint| chart.problem(complaint, advice));
    let is_told = |name: &str| complaints.iter().any(|complaint| complaint.contains(name));
    let is_setting = |name: &str| TABLE.iter().any(|setting| setting.name.eq_ignore_ascii_case(name));
    for name in others.iter().filter(|name| is_setting(name) && !is_told(name)) {
        chart.problem(format_args!("{name} is ignored: a variable's name must be in capitals"), advice);
    }
}
