//! `h5keel report`: shows what `H5KEEL_REPORT` recorded.

mod advice;
mod load;
mod page;
mod run;
mod sum;
mod summary;
mod text;
mod units;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use run::Run;

use crate::terminal::{self, Plain};

pub fn command() -> Command {
    let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
    let path = |name: &'static str| Arg::new(name).value_parser(value_parser!(PathBuf));
    Command::new("report")
        .about("Shows what a run's I/O did, with advice")
        .after_help("To record a run, set H5KEEL_REPORT=FILE in its environment.")
        .arg(path("FILE").required(true).help("The file or directory that H5KEEL_REPORT named"))
        .arg(flag("all").help("Shows every run in it, and not only the last"))
        .arg(flag("html").help("Writes one self-contained page with charts, as FILE.html"))
        .arg(path("PAGE").short('o').long("output").requires("html").help("Writes the page here instead"))
}

pub fn main(arguments: &ArgMatches) -> ExitCode {
    let source: &PathBuf = arguments.get_one("FILE").expect("clap requires it");
    let (records, complaints) = match load::load(source) {
        Ok(loaded) => loaded,
        Err(why) => return terminal::give_up(why),
    };
    complaints.iter().for_each(|complaint| eprintln!("h5keel: {}", Plain(complaint)));
    let mut runs = run::separate(records);
    let earlier = if arguments.get_flag("all") { 0 } else { runs.drain(..runs.len() - 1).count() };
    let runs: Vec<_> = runs.iter().map(|records| Run::of(records)).collect();
    if !arguments.get_flag("html") {
        return terminal::print(|out| text::write(out, &runs, earlier).map(|()| ExitCode::SUCCESS));
    }
    let target = arguments.get_one("PAGE").cloned().unwrap_or_else(|| beside(source));
    if target.canonicalize().is_ok_and(|target| source.canonicalize().is_ok_and(|source| source == target)) {
        return terminal::give_up("the page would overwrite the report");
    }
    match fs::write(&target, page::page(&runs, earlier, &complaints).into_string()) {
        Ok(()) => terminal::print(|out| writeln!(out, "Wrote {}", Plain(target.display())).map(|()| ExitCode::SUCCESS)),
        Err(error) => terminal::give_up(format_args!("cannot write {}: {error}", target.display())),
    }
}

fn beside(source: &Path) -> PathBuf {
    let mut page = if source.file_name().is_some() { source.components().collect() } else { source.join("report") };
    page.as_mut_os_string().push(".html");
    page
}
