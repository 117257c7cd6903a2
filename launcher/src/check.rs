//! `h5keel check`: has the library check files, and shows what it finds as it comes.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use h5keel_common::tool::{Finding, Reply, Request, Severity, Totals};
use indicatif::{BinaryBytes, ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::library::Library;
use crate::terminal::{self, COULD_NOT, Plain, counted};

const DAMAGED: u8 = 1;

pub fn command() -> Command {
    let flag = |name, help| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    Command::new("check")
        .about("Checks HDF5 files for damage, without changing them")
        .after_help("It exits with 0 if it found no damage, 1 if it did, and 2 if it could not check a file.")
        .arg(Arg::new("FILE").help("The files").value_parser(value_parser!(PathBuf)).num_args(1..).required(true))
        .arg(flag("data", "Also reads all data, and decodes every chunk"))
        .arg(flag("json", "Prints one JSON object for each file, on a line of its own"))
}

pub fn main(arguments: &ArgMatches) -> ExitCode {
    let library = match Library::load() {
        Ok(library) => library,
        Err(why) => return terminal::give_up(why),
    };
    let (data, is_json) = (arguments.get_flag("data"), arguments.get_flag("json"));
    let mut output = Output { is_json, listed: 0, error: None };
    let mut statuses = Vec::new();
    for file in arguments.get_many::<PathBuf>("FILE").into_iter().flatten() {
        output.begin(file);
        let outcome = check(&library, file, data, &mut output);
        output.end(file, data, &outcome);
        statuses.push(outcome.map_or(COULD_NOT, |totals| if totals.damaged > 0 { DAMAGED } else { 0 }));
    }
    match output.error {
        // The status still tells of damage when nobody reads the rest.
        Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            terminal::give_up(format_args!("cannot write the output: {error}"))
        }
        _ if statuses.contains(&DAMAGED) => DAMAGED.into(),
        _ => statuses.into_iter().max().unwrap_or(0).into(),
    }
}

fn check(library: &Library, file: &Path, data: bool, output: &mut Output) -> Result<Totals, String> {
    let version = || match fs::metadata(file) {
        Ok(facts) if facts.is_file() => Ok((facts.len(), facts.mtime(), facts.mtime_nsec())),
        Ok(_) => Err("it is not a regular file".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    let before = version()?;
    // It draws on standard error, and only if that is a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {binary_bytes} of {binary_total_bytes}, {eta} left");
    let bar = ProgressBar::new(before.0).with_style(style.expect("the template is sound"));
    let last = library.follow(&Request::Check { file: file.into(), data }, |reply| match reply {
        Reply::Progress { done } => bar.set_position(done),
        Reply::Finding(finding) => bar.suspend(|| output.finding(&finding)),
        _ => {}
    });
    bar.finish_and_clear();
    match last {
        Reply::Checked(totals) if totals.damaged > 0 && version() != Ok(before) => {
            Err("it changed while it was read, which can look like damage: check it when its writer is done".to_owned())
        }
        Reply::Checked(totals) => Ok(totals),
        other => Err(other.complaint()),
    }
}

/// Findings are printed at once, so that their number costs no memory.
struct Output {
    is_json: bool,
    listed: u64,
    error: Option<io::Error>,
}

impl Output {
    fn write(&mut self, text: String) {
        self.error = self.error.take().or_else(|| io::stdout().write_all(text.as_bytes()).err());
    }

    fn begin(&mut self, file: &Path) {
        self.listed = 0;
        if self.is_json {
            self.write(format!(r#"{{"file":{},"findings":["#, json(&file.to_string_lossy())));
        }
    }

    fn finding(&mut self, finding: &Finding) {
        self.listed += 1;
        if self.is_json {
            return self.write(format!("{}{}", if self.listed > 1 { "," } else { "" }, json(finding)));
        }
        let label = match finding.severity {
            Severity::Damage => "damaged",
            Severity::Unchecked => "unchecked",
            Severity::Note => "note",
        };
        let object = Plain(finding.object.as_deref().unwrap_or("the file"));
        self.write(format!("{label}: {object}, address {}: {}\n", finding.address, Plain(&finding.message)));
    }

    fn end(&mut self, file: &Path, data: bool, outcome: &Result<Totals, String>) {
        let name = Plain(file.display());
        let line = match outcome {
            Err(why) if self.is_json => format!(r#"],"status":"error","error":{}}}"#, json(why)),
            Err(why) => return eprintln!("h5keel: cannot check {name}: {}", Plain(why)),
            Ok(totals) if self.is_json => {
                let status = if totals.damaged > 0 { "damaged" } else { "sound" };
                format!(r#"],"status":"{status}","totals":{}}}"#, json(totals))
            }
            Ok(Totals { objects, chunks, data_bytes, damaged, unchecked }) => {
                let verdict = match (damaged, unchecked) {
                    (0, 0) => "sound".to_owned(),
                    (0, _) => "sound as far as it could be checked".to_owned(),
                    _ => format!("DAMAGED, with {}", counted(*damaged, "fault")),
                };
                let read = format!("{} of data read", BinaryBytes(*data_bytes));
                let read = if data { &read } else { "--data would read the data too" };
                format!("{name}: {verdict} ({}, {}; {read})", counted(*objects, "object"), counted(*chunks, "chunk"))
            }
        };
        self.write(line + "\n");
    }
}

/// JSON itself lets some characters stand that a terminal would act on.
fn json(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("no value here has a map");
    text.chars().map(|c| if terminal::is_active(c) { format!("\\u{:04x}", c as u32) } else { c.into() }).collect()
}
