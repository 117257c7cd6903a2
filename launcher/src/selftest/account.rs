//! What rank 0 prints, and writes to the report. Each line is written at once, so a killed job leaves all that it knew.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process;
use std::time::{Instant, SystemTime};

use h5keel_common::tool::{News, Outcome};

use crate::terminal::Plain;

pub struct Account {
    report: File,
    path: PathBuf,
    /// Why the report is not whole.
    trouble: Option<io::Error>,
    began: Instant,
    /// The step under way, and when it began.
    step: (String, Instant),
    outcomes: Vec<(String, Outcome)>,
}

impl Account {
    pub fn create(path: Option<&PathBuf>) -> Result<Self, String> {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let unnamed = || format!("h5keel-selftest-{}-{}.txt", now.replace(['-', ':'], ""), process::id()).into();
        let path = path.cloned().unwrap_or_else(unnamed);
        let report = File::create_new(&path).map_err(|error| {
            format!("cannot create the report {}: {error}. Name a new file with --report.", path.display())
        })?;
        let (began, outcomes) = (Instant::now(), Vec::new());
        let mut account = Self { report, path, trouble: None, began, step: (String::new(), began), outcomes };
        account.say(&format!("h5keel selftest, at {now}"));
        Ok(account)
    }

    fn say(&mut self, line: &str) {
        let line = format!("{}\n", Plain(line));
        show_progress("");
        // The report is what matters, and a reader may have left.
        let _ = io::stdout().write_all(line.as_bytes());
        self.trouble = self.trouble.take().or(self.report.write_all(line.as_bytes()).err());
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Alive | News::Made(_) => {}
            News::Heading(text) => ["", &text].iter().for_each(|line| self.say(line)),
            News::Fact { label, text } => self.say(&format!("{label:<14}{text}")),
            News::Began(step) => {
                show_progress(&format!("  ...     {step}"));
                self.step = (step, Instant::now());
            }
            News::Ended(outcome, text) => {
                let word = match outcome {
                    Outcome::Passed => "ok",
                    Outcome::PassedSmall => "small",
                    Outcome::Failed => "FAILED",
                    Outcome::Noted => "note",
                    Outcome::Untried => "untried",
                };
                let name = self.step.0.clone();
                let seconds = self.step.1.elapsed().as_secs_f64();
                self.say(&format!("  {word:<8}{name:<21}{seconds:5.1} s  {text}"));
                self.outcomes.push((name, outcome));
            }
        }
    }

    fn named(&self, wanted: Outcome) -> String {
        let names = self.outcomes.iter().filter(|(_, outcome)| *outcome == wanted).map(|(name, _)| name.as_str());
        Vec::from_iter(names).join(", ")
    }

    pub fn give_verdict(&mut self, nodes: u32) {
        let (failed, small) = (self.named(Outcome::Failed), self.named(Outcome::PassedSmall));
        let mut lines = vec![match nodes {
            _ if !failed.is_empty() => format!("FAILED: {failed}."),
            1 => "PASSED on one node. That says nothing of jobs on several: start it on two or more with mpiexec or srun.".into(),
            _ => format!("PASSED on {nodes} nodes."),
        }];
        if failed.is_empty() && !small.is_empty() {
            lines.push(format!("These ran at less than the size that troubles stock HDF5: {small}."));
        }
        self.close(&lines);
    }

    /// Ends the report with a verdict.
    pub fn close(&mut self, lines: &[String]) {
        self.say("");
        for (index, line) in lines.iter().enumerate() {
            self.say(&format!("{:<14}{line}", if index == 0 { "Verdict" } else { "" }));
        }
        self.say(&format!("{:<14}{:.0} s", "Time", self.began.elapsed().as_secs_f64()));
        let fate = match self.trouble.take().or(self.report.sync_data().err()) {
            None => "has all of this. Attach it to a bug report.".into(),
            Some(error) => format!("could not be written: {error}"),
        };
        let _ = writeln!(io::stdout(), "{:<14}{} {fate}", "Report", Plain(self.path.display()));
    }

    /// For a test that could not begin.
    pub fn discard(self) {
        show_progress("");
        let _ = fs::remove_file(self.path);
    }
}

/// On a terminal, shows a line that the next one replaces. Elsewhere the lines of the results are the progress.
fn show_progress(line: &str) {
    let mut out = io::stdout();
    if out.is_terminal() && io::stdin().is_terminal() {
        let _ = write!(out, "\r\x1b[K{line}").and_then(|()| out.flush());
    }
}
