//! `h5keel mend`: has the library finish the writes that a killed job left half made.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use h5keel_common::tool::{Reply, Request};

use crate::library::Library;
use crate::terminal::{self, Plain, counted};

pub fn command() -> Command {
    Command::new("mend")
        .about("Finishes an object header that a killed job left half written, so that stock HDF5 can read it")
        .arg(Arg::new("FILE").help("The file").value_parser(value_parser!(PathBuf)).required(true))
}

pub fn main(arguments: &ArgMatches) -> ExitCode {
    let file: &PathBuf = arguments.get_one("FILE").expect("clap requires it");
    let name = Plain(file.display());
    let reply = match Library::load() {
        Ok(library) if file.is_file() => library.ask(&Request::Mend(file.into())),
        Ok(_) => Reply::Failed("there is no regular file of that name".to_owned()),
        Err(why) => return terminal::give_up(why),
    };
    let verdict = match reply {
        Reply::Mended { headers: 0 } => "nothing to mend".to_owned(),
        Reply::Mended { headers } => format!("mended {}", counted(headers, "object header")),
        other => return terminal::give_up(format_args!("cannot mend {name}: {}", other.complaint())),
    };
    terminal::print(|out| writeln!(out, "{name}: {verdict}").map(|()| ExitCode::SUCCESS))
}
