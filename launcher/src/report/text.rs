//! A report on the terminal.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};

use super::advice;
use super::run::{Files, Run};
use super::sum::Sum;
use super::units::{percent, plural, seconds};
use crate::terminal::Plain;

/// Phases with less of a row's time are not named.
const NAMED: f64 = 0.1;

pub fn write(out: &mut dyn Write, runs: &[Run<'_>], earlier: usize) -> io::Result<()> {
    for (number, run) in runs.iter().enumerate() {
        let figures = run.figures().map(|(label, value)| format!("{value} {label}"));
        writeln!(out, "{}{}\n{}", if number > 0 { "\n\n" } else { "" }, Plain(&run.title), figures.join(", "))?;
        run.files.iter().try_for_each(|files| write_files(out, files))?;
    }
    if earlier > 0 {
        writeln!(out, "\n--all also shows {}.", plural(earlier as f64, "earlier run"))?;
    }
    Ok(())
}

fn phases(sum: &Sum) -> String {
    let named = sum.phases().into_iter().filter(|phase| sum.share(*phase) >= NAMED).take(3);
    Vec::from_iter(named.map(|phase| format!("{} {}", phase.key(), percent(sum.share(phase))))).join(", ")
}

fn write_files(out: &mut dyn Write, files: &Files<'_>) -> io::Result<()> {
    writeln!(out, "\n{}: {}", Plain(&files.name), Plain(files.setting()))?;
    let slowest = files.slowest(&files.total);
    let ending = slowest.as_ref().map(|who| format!("; slowest: {}", Plain(who))).unwrap_or_default();
    writeln!(out, "  {}: {}{ending}\n  {}\n", seconds(files.total.seconds()), phases(&files.total), files.traffic())?;

    let mut table = Table::new();
    let headings = ["Dataset", "", "Calls", "Bytes", "Time", "Rate", "Spent in"];
    table.load_style(presets::NOTHING);
    table.set_header(headings.into_iter().chain(slowest.as_ref().map(|_| "Slowest")).chain(["Path"]));
    for line in &files.lines {
        let slowest = slowest.as_ref().map(|_| files.slowest(&line.sum).unwrap_or_default());
        let cells = [line.label(), line.verb().into()].into_iter().chain(line.figures()).chain([phases(&line.sum)]);
        table.add_row(cells.chain(slowest).chain([line.paths()]).map(Plain));
    }
    for (number, column) in table.column_iter_mut().enumerate() {
        column.set_padding((1, 0));
        column.set_cell_alignment(if (2..6).contains(&number) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.lines().try_for_each(|line| writeln!(out, " {}", line.trim_end()))?;

    for (number, (key, reason)) in files.reasons().into_iter().enumerate() {
        writeln!(out, "{}  {key}: {reason}", if number == 0 { "\n" } else { "" })?;
    }
    for advice in advice::of(files) {
        let stake = advice.stake.map(|stake| format!(" ({})", seconds(stake))).unwrap_or_default();
        writeln!(out, "\n  ! {}{stake}\n    {}\n    {}", advice.title, Plain(&advice.finding), advice.remedy)?;
    }
    Ok(())
}
