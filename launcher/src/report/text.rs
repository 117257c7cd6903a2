//! A report on the terminal.

use std::io::{self, Write};
use std::ops::Range;

use comfy_table::{CellAlignment, Table, presets};

use super::advice;
use super::run::{Files, Run};
use super::sum::Sum;
use super::summary::Summary;
use super::units::{percent, plural, seconds};
use crate::terminal::Plain;

/// Phases with less of a row's time are not named.
const NAMED: f64 = 0.1;

pub fn write(out: &mut dyn Write, runs: &[Run<'_>], earlier: usize) -> io::Result<()> {
    for (number, run) in runs.iter().enumerate() {
        writeln!(out, "{}{}", if number > 0 { "\n\n" } else { "" }, Plain(&run.title))?;
        write_summary(out, run)?;
        run.files.iter().try_for_each(|files| write_files(out, run, files))?;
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

fn write_summary(out: &mut dyn Write, run: &Run<'_>) -> io::Result<()> {
    let summary = Summary::of(run);
    let figures = run.figures().map(|(label, value)| format!("{value} {label}"));
    writeln!(out, "{}\n{}\n\n{}", summary.job(), figures.join(", "), summary.verdict().join("\n").trim_end())?;
    if !summary.faults.is_empty() {
        let faults = summary.faults.iter().map(|fault| format!("{} ({})", fault.title, Plain(fault.place())));
        writeln!(out, "Trouble: {}", Vec::from_iter(faults).join(", "))?;
    }

    let mut table = Table::new();
    table.set_header(["Time", "Of run", "File", "Dataset", "", "Spent in"]);
    for (files, line) in &summary.heaviest {
        let time = line.sum.seconds();
        let cells = [
            seconds(time),
            summary.share(time),
            files.name.clone(),
            line.label(),
            line.verb().into(),
            phases(&line.sum),
        ];
        table.add_row(cells.map(Plain));
    }
    writeln!(out)?;
    write_table(out, table, 0..2)?;

    if summary.changes.is_empty() {
        return writeln!(out, "\n{}", Summary::nothing_to_change());
    }
    writeln!(out, "\nWhat to change, by the time that it could save:")?;
    for (rank, change) in (1..).zip(&summary.changes) {
        let saving = format!("up to {}, {} of the run", seconds(change.saving), summary.share(change.saving));
        writeln!(out, "  {rank}. {}, in {}: {saving}\n     {}", change.title, Plain(change.place()), change.remedy)?;
    }
    Ok(())
}

/// The columns of `numbers` are aligned to the right.
fn write_table(out: &mut dyn Write, mut table: Table, numbers: Range<usize>) -> io::Result<()> {
    table.load_style(presets::NOTHING);
    for (number, column) in table.column_iter_mut().enumerate() {
        column.set_padding((1, 0));
        column.set_cell_alignment(if numbers.contains(&number) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.lines().try_for_each(|line| writeln!(out, " {}", line.trim_end()))
}

fn write_files(out: &mut dyn Write, run: &Run<'_>, files: &Files<'_>) -> io::Result<()> {
    writeln!(out, "\n{}: {}", Plain(&files.name), Plain(files.setting()))?;
    let slowest = files.slowest(&files.total);
    let ending = slowest.as_ref().map(|who| format!("; slowest: {}", Plain(who))).unwrap_or_default();
    writeln!(out, "  {}: {}{ending}\n  {}\n", seconds(files.total.seconds()), phases(&files.total), files.traffic())?;

    let mut table = Table::new();
    let headings = ["Dataset", "", "Calls", "Bytes", "Time", "Rate", "Spent in"];
    table.set_header(headings.into_iter().chain(slowest.as_ref().map(|_| "Slowest")).chain(["Path"]));
    for line in &files.lines {
        let slowest = slowest.as_ref().map(|_| files.slowest(&line.sum).unwrap_or_default());
        let cells = [line.label(), line.verb().into()].into_iter().chain(line.figures()).chain([phases(&line.sum)]);
        table.add_row(cells.chain(slowest).chain([line.paths()]).map(Plain));
    }
    write_table(out, table, 2..6)?;

    for (number, (key, reason)) in files.reasons().into_iter().enumerate() {
        writeln!(out, "{}  {key}: {reason}", if number == 0 { "\n" } else { "" })?;
    }
    for advice in advice::of(run, files) {
        let saving =
            advice.saving.map(|saving| format!(" (a change could save {})", seconds(saving))).unwrap_or_default();
        writeln!(out, "\n  ! {}{saving}\n    {}\n    {}", advice.title, Plain(&advice.finding), advice.remedy)?;
    }
    Ok(())
}
