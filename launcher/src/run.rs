//! `h5keel run`: becomes the program, with the library preloaded. Signals and the exit status need no passing on.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::{env, io};

use clap::{Arg, ArgMatches, value_parser};
use h5keel_common::settings::{Log, Settings, is_first_rank};

use crate::library;
use crate::list::environment;
use crate::program::{holds_stock_hdf5, locate};

pub fn command() -> clap::Command {
    let program = Arg::new("command")
        .value_names(["PROGRAM", "ARGS"])
        .help("The program, found as a shell would find it, and its arguments")
        .value_parser(value_parser!(OsString))
        .num_args(1..)
        .required(true)
        .trailing_var_arg(true);
    clap::Command::new("run")
        .about("Runs a program that was built for HDF5 on h5keel")
        .after_help("It goes after mpiexec, as in: mpiexec -n 2 h5keel run ./sim input.nml")
        .arg(program)
}

pub fn main(arguments: &ArgMatches) -> ExitCode {
    let mut words = arguments.get_many::<OsString>("command").into_iter().flatten();
    let program = words.next().expect("clap requires a program");
    let failure = exec(program, words, &environment().0);
    eprintln!("h5keel: {}", failure.message);
    failure.status.into()
}

/// The exit statuses are those of `env` and `timeout`.
struct Failure {
    status: u8,
    message: String,
}

/// Returns only if the program could not be started.
fn exec<'a>(program: &OsStr, arguments: impl Iterator<Item = &'a OsString>, settings: &Settings) -> Failure {
    let mut command = Command::new(program);
    if let Err(message) = preload(command.args(arguments)) {
        return Failure { status: 125, message };
    }
    // One rank is enough to read the program and to warn.
    if is_first_rank() && locate(program).is_some_and(|path| holds_stock_hdf5(&path)) {
        let name = program.display();
        settings.say(
            Log::Warn,
            format_args!("{name} holds a static HDF5, which a preload cannot replace: relink it against h5keel"),
        );
    }
    let error = command.exec();
    let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
    Failure { status, message: format!("cannot run {}: {error}", program.display()) }
}

fn preload(command: &mut Command) -> Result<(), String> {
    let libraries = library::directory()?;
    let library = libraries.join(library::NAME);
    // The loader would only warn, and the program would run on stock HDF5.
    File::open(&library).map_err(|error| format!("cannot read {}: {error}", library.display()))?;
    let has = |byte| library.as_os_str().as_encoded_bytes().contains(&byte);
    if has(b':') || has(b';') && has(b' ') {
        return Err(format!("the loader cannot be given the path {}: install h5keel elsewhere", library.display()));
    } else if has(b' ') {
        // LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not. This directory holds nothing else.
        prepend(command, "LD_LIBRARY_PATH", libraries.join("h5keel").into());
        prepend(command, "LD_PRELOAD", library::NAME.into());
    } else {
        prepend(command, "LD_PRELOAD", library.into());
    }
    Ok(())
}

fn prepend(command: &mut Command, variable: &str, mut list: OsString) {
    if let Some(rest) = env::var_os(variable).filter(|rest| !rest.is_empty()) {
        list.push(":");
        list.push(rest);
    }
    command.env(variable, list);
}
