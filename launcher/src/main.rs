//! The `h5keel` command. It links neither the library nor MPI.

mod check;
mod doctor;
mod library;
mod list;
mod mend;
mod program;
mod report;
mod run;
mod selftest;
mod terminal;

use std::process::ExitCode;

use clap::{ArgMatches, Command};

/// A subcommand is a module with these two functions: one declares its arguments, and one runs it.
type Subcommand = (fn() -> Command, fn(&ArgMatches) -> ExitCode);

const SUBCOMMANDS: &[Subcommand] = &[
    (run::command, run::main),
    (check::command, check::main),
    (mend::command, mend::main),
    (doctor::command, doctor::main),
    (selftest::command, selftest::main),
    (report::command, report::main),
    (list::command, list::main),
];

fn main() -> ExitCode {
    let arguments = Command::new("h5keel")
        .version(env!("CARGO_PKG_VERSION"))
        .about("A parallel HDF5 library that existing programs can use unchanged")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(SUBCOMMANDS.iter().map(|(command, _)| command()))
        .get_matches();
    let (name, arguments) = arguments.subcommand().expect("clap requires a subcommand");
    let (_, main) = SUBCOMMANDS.iter().find(|(command, _)| command().get_name() == name).expect("clap knows no others");
    main(arguments)
}
