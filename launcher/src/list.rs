//! `h5keel settings`: the table of settings, and what the environment makes of it.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ArgMatches, Command};
use h5keel_common::settings::{self, Log, Settings, TABLE};

use crate::terminal::{self, Plain};

pub fn command() -> Command {
    Command::new("settings").about("Lists the variables that h5keel reads, and those that are set")
}

pub fn main(_: &ArgMatches) -> ExitCode {
    let (settings, complaints) = environment();
    let status = terminal::print(|out| list(out).map(|()| ExitCode::SUCCESS));
    complaints.iter().for_each(|complaint| settings.say(Log::Warn, complaint));
    status
}

/// The settings that the library would have, and its complaints about them.
pub fn environment() -> (Settings, Vec<String>) {
    Settings::parse(settings::among(env::vars_os()))
}

fn list(out: &mut dyn Write) -> io::Result<()> {
    let variables = settings::among(env::vars_os());
    for setting in TABLE {
        let alias = setting.alias.map(|alias| format!(" (also {alias})")).unwrap_or_default();
        writeln!(out, "{}{alias}\n    {}\n    Takes {}.", setting.name, setting.meaning, setting.values)?;
        for (name, value) in variables.iter().filter(|(name, _)| setting.is_named(name)) {
            writeln!(out, "    Now {name}={}", Plain(value))?;
        }
    }
    writeln!(
        out,
        "\nEach is read from the environment, and from the MPI_Info that a file is opened with.\n\
         The names in lower case are hints of MPI-IO, and not variables. They are read from the MPI_Info,\n\
         from MPICH_MPIIO_HINTS, from Open MPI's parameters, and from the file that ROMIO_HINTS names\n\
         (by default /etc/romio-hints)."
    )
}
