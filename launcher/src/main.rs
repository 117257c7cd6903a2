//! The `h5keel` command. It links neither the library nor MPI.

mod run;
#[allow(dead_code, reason = "the library uses the rest")]
#[path = "../../src/settings.rs"]
mod settings;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Arg, Command, value_parser};

use settings::{Log, Settings, TABLE};

fn command() -> Command {
    let program = Arg::new("command")
        .value_names(["PROGRAM", "ARGS"])
        .help("The program, found as a shell would find it, and its arguments")
        .value_parser(value_parser!(OsString))
        .num_args(1..)
        .required(true)
        .trailing_var_arg(true);
    let run = Command::new("run")
        .about("Runs a program that was built for HDF5 on h5keel")
        .after_help("It goes after mpiexec, as in: mpiexec -n 2 h5keel run ./sim input.nml")
        .arg(program);
    Command::new("h5keel")
        .version(env!("CARGO_PKG_VERSION"))
        .about("A parallel HDF5 library that existing programs can use unchanged")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(run)
        .subcommand(Command::new("settings").about("Lists the variables that h5keel reads, and those that are set"))
}

fn environment() -> (Settings, Vec<String>) {
    let text = |text: OsString| text.to_string_lossy().into_owned();
    Settings::parse(env::vars_os().map(|(name, value)| (text(name), text(value))))
}

fn list_settings(out: &mut impl Write) -> io::Result<()> {
    for setting in TABLE {
        let alias = setting.alias.map(|alias| format!(" (also {alias})")).unwrap_or_default();
        writeln!(out, "{}{alias}\n    {}\n    Takes {}.", setting.name, setting.meaning, setting.values)?;
        for name in [Some(setting.name), setting.alias].into_iter().flatten() {
            if let Some(value) = env::var_os(name) {
                writeln!(out, "    Now {name}={}", value.display())?;
            }
        }
    }
    writeln!(out, "\nEach is read from the environment, and from the MPI_Info that a file is opened with.")
}

fn main() -> ExitCode {
    let arguments = command().get_matches();
    let (settings, complaints) = environment();
    if let Some(run) = arguments.subcommand_matches("run") {
        let mut words = run.get_many::<OsString>("command").into_iter().flatten();
        let program = words.next().expect("clap requires a program");
        let failure = run::exec(program, words, &settings);
        eprintln!("h5keel: {}", failure.message);
        return failure.status.into();
    }
    let listed = list_settings(&mut io::stdout().lock());
    complaints.iter().for_each(|complaint| settings.say(Log::Warn, complaint));
    match listed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("h5keel: cannot write the list: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
