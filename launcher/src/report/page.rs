//! A report as one page, with no script and nothing to fetch. Maud escapes all that is not written here.

use h5keel_common::report::Phase;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::advice;
use super::run::{Files, Kind, Line, Run};
use super::sum::{Sum, ratio};
use super::summary::Summary;
use super::units::{number, percent, plural, seconds};
use crate::terminal::Plain;

/// The chart of openings has at most this many columns.
const COLUMNS: usize = 100;

pub fn page(runs: &[Run<'_>], earlier: usize, complaints: &[String]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "I/O of " @if let Some(run) = runs.last() { (Plain(&run.title)) } }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                @for complaint in complaints { p.advice.fault { (Plain(complaint)) } }
                @for run in runs {
                    (first_screen(run))
                    @for files in &run.files { (section(run, files)) }
                }
                footer {
                    h3 { "Phases" }
                    dl { @for phase in Phase::ALL { div { dt { (swatch(*phase)) (phase.key()) } dd { (phase.meaning()) } } } }
                    p.quiet {
                        "Time is that of the rank that spent the most, divided into phases as all ranks' time is. "
                        "Slowest is the rank that worked longest, waiting aside, as a multiple of the average."
                        @if earlier > 0 { " --all also shows " (plural(earlier as f64, "earlier run")) "." }
                    }
                }
            }
        }
    }
}

fn first_screen(run: &Run<'_>) -> Markup {
    let summary = Summary::of(run);
    let longest = summary.heaviest.first().map_or(0.0, |(_, line)| line.sum.seconds());
    let [share, cause] = summary.verdict();
    html! {
        header {
            p.quiet { "h5keel report: " (summary.job()) }
            h1 { (Plain(&run.title)) }
            .figures { @for (label, value) in run.figures() { p { b { (value) } (label) } } }
        }
        section {
            p.verdict { b { (share) } " " (cause) }
            (phases(&summary.total))
            @for fault in &summary.faults {
                p.advice.fault { b { (fault.title) } ", in " span.name { (Plain(fault.place())) } }
            }
            @for change in &summary.changes {
                .advice {
                    h3 { (change.title) ", in " span.name { (Plain(change.place())) } }
                    p {
                        (change.remedy) " "
                        b { "That could save " (seconds(change.saving)) ", " (summary.share(change.saving)) " of the run." }
                    }
                }
            }
            @if summary.changes.is_empty() { p.quiet { (Summary::nothing_to_change()) } }
            .scrolls {
                table {
                    thead { tr {
                        th { "File" } th colspan="2" { "Dataset" }
                        th.number { "Time" } th.number { "Of run" } th { "Time by phase" }
                    } }
                    tbody { @for (files, line) in &summary.heaviest { tr {
                        td.name { (Plain(&files.name)) }
                        (label(line))
                        td.number { (seconds(line.sum.seconds())) }
                        td.number { (summary.share(line.sum.seconds())) }
                        td.chart { (bar(&line.sum, longest)) }
                    } } }
                }
            }
        }
    }
}

/// A bar of all the time, with its legend.
fn phases(total: &Sum) -> Markup {
    html! {
        (bar(total, total.seconds()))
        ul.legend {
            @for phase in total.phases().into_iter().filter(|phase| total.share(*phase) >= 0.005) {
                li title=(phase.meaning()) { (swatch(phase)) (phase.key()) " " b { (percent(total.share(phase))) } }
            }
        }
    }
}

/// The two cells that say what a row is about.
fn label(line: &Line) -> Markup {
    html! {
        @match line.kind {
            Kind::Operation(kind) => td.quiet title=[kind.map(|kind| kind.meaning())] { (Plain(line.label())) },
            Kind::Transfers { .. } => td.name { (Plain(line.label())) },
        }
        td { (line.verb()) }
    }
}

fn section(run: &Run<'_>, files: &Files<'_>) -> Markup {
    let total = &files.total;
    let slowest = files.slowest(&files.total);
    let longest = files.lines.iter().map(|line| line.sum.seconds()).fold(0.0, f64::max);
    html! {
        section {
            h2 { span.name { (Plain(&files.name)) } span { (seconds(total.seconds())) } }
            p.quiet { (Plain(files.setting())) br; (files.traffic()) @if let Some(who) = &slowest { "; slowest: " (Plain(who)) } }
            (phases(total))
            @for advice in advice::of(run, files) {
                .advice.fault[advice.saving.is_none()] {
                    h3 { (advice.title) }
                    p { (Plain(&advice.finding)) }
                    p { (advice.remedy) @if let Some(saving) = advice.saving { " That could save " (seconds(saving)) "." } }
                }
            }
            .scrolls {
                table {
                    thead { tr {
                        th colspan="2" { "Dataset" }
                        @for heading in ["Calls", "Bytes", "Time", "Rate"] { th.number { (heading) } }
                        th { "Time by phase" }
                        @if slowest.is_some() { th { "Slowest" } }
                        th { "Path" }
                    } }
                    tbody { @for line in &files.lines { tr {
                        (label(line))
                        @for figure in line.figures() { td.number { (figure) } }
                        td.chart { (bar(&line.sum, longest)) }
                        @if slowest.is_some() { td { (Plain(files.slowest(&line.sum).unwrap_or_default())) } }
                        td.paths { (Plain(line.paths())) }
                    } } }
                }
            }
            dl.reasons { @for (key, reason) in files.reasons() { div { dt { (key) } dd { (reason) } } } }
            @if files.records.len() > 2 { (openings(files)) }
        }
    }
}

fn swatch(phase: Phase) -> Markup {
    html! { i.(phase.key()) {} }
}

/// Each phase with its start and length, as percentages of `scale` seconds, and a tip.
fn stack(sum: &Sum, seconds_in_all: f64, scale: f64) -> impl Iterator<Item = (Phase, f64, f64, String)> {
    Phase::ALL.iter().filter(|phase| sum.share(**phase) > 0.0).scan(0.0, move |end, phase| {
        let start = *end;
        let time = sum.share(*phase) * seconds_in_all;
        *end += 100.0 * ratio(time, scale);
        Some((
            *phase,
            start,
            *end - start,
            format!("{}: {}, {}", phase.key(), seconds(time), percent(sum.share(*phase))),
        ))
    })
}

fn length(percentage: f64) -> String {
    format!("{percentage:.2}%")
}

fn bar(sum: &Sum, scale: f64) -> Markup {
    html! {
        svg.bar role="img" aria-label="Time by phase" {
            @for (phase, start, width, tip) in stack(sum, sum.seconds(), scale) {
                rect.(phase.key()) x=(length(start)) width=(length(width)) height="100%" { title { (tip) } }
            }
        }
    }
}

/// A column for each opening, or for the average of several in a row.
fn openings(files: &Files<'_>) -> Markup {
    let count = files.records.len();
    let each = files.records.len().div_ceil(COLUMNS);
    let columns = Vec::from_iter(files.records.chunks(each).map(|records| {
        let mut sum = Sum::default();
        records.iter().for_each(|record| sum.add(record, &record.total));
        (sum, records.iter().map(|record| record.total.seconds.max(0.0)).sum::<f64>() / records.len() as f64)
    }));
    let tallest = columns.iter().map(|(_, time)| *time).fold(0.0, f64::max);
    let step = 100.0 / columns.len() as f64;
    let width = (0.8 * step).min(6.0);
    html! {
        figure {
            figcaption { h3 { "Time of each opening" @if each > 1 { span.quiet { " averaged over " (each) } } } }
            .plot {
                .scale { span { (seconds(tallest)) } span { "0" } }
                svg role="img" aria-label="Time of each opening, by phase" {
                    @for (at, (sum, time)) in columns.iter().enumerate() {
                        @for (phase, start, height, tip) in stack(sum, *time, tallest) {
                            rect.(phase.key()) x=(length(step * (at as f64 + 0.5) - width / 2.0)) width=(length(width))
                                y=(length(100.0 - start - height)) height=(length(height)) {
                                title { "opening " (at * each + 1) ", " (Plain(&files.records[at * each].file)) "\n" (tip) }
                            }
                        }
                    }
                }
                .order { span { "1" } span { (number(count as f64)) } }
            }
        }
    }
}
