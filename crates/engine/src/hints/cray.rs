//! Cray's variable of hints: `PATTERN:KEY=VALUE:KEY=VALUE,PATTERN:KEY=VALUE`.

use h5keel_common::settings::{Pair, bare};

pub(super) const VARIABLE: &str = "MPICH_MPIIO_HINTS";

/// The hints of the first pattern that matches, and a sentence for each part of `text` that cannot be read.
///
/// Sites also publish values that repeat a pattern for each hint, so its later entries count too.
pub(super) fn select(text: &str, matches: &dyn Fn(&str) -> bool) -> (Vec<Pair>, Vec<String>) {
    let mut hints = Vec::new();
    let mut complaints = Vec::new();
    let mut chosen = None;
    let mut complain = |part: &str| {
        let form = "the form is PATTERN:KEY=VALUE:KEY=VALUE, with a comma before the next pattern";
        complaints.push(format!("{part:?} in {VARIABLE} is ignored: {form}"));
    };
    for entry in split(text, ',') {
        // A pattern may have a colon of its own, as in `lustre:/scratch/*`.
        let colon = entry.find('=').and_then(|equals| entry[..equals].rfind(':'));
        let pattern = colon.map(|colon| bare(entry[..colon].trim_end_matches(':')));
        let Some((colon, pattern)) = colon.zip(pattern.filter(|pattern| !pattern.is_empty())) else {
            complain(entry);
            continue;
        };
        chosen = chosen.or_else(|| matches(pattern).then_some(pattern));
        for part in split(&entry[colon + 1..], ':') {
            match part.split_once('=').filter(|(_, value)| !value.contains('=')) {
                Some((key, value)) if chosen == Some(pattern) => {
                    hints.push((bare(key).to_owned(), bare(value.trim_end_matches(';')).trim_matches('#').to_owned()));
                }
                Some(_) => {}
                None => complain(part),
            }
        }
    }
    (hints, complaints)
}

/// The parts that are not empty. A value between two `#` may hold separators, as in `cb_config_list=#*:4#`.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_enclosed = false;
    let mut previous = ' ';
    let is_edge = move |next: char| {
        if next == '#' {
            is_enclosed = !is_enclosed && previous == '=';
        }
        previous = next;
        next == separator && !is_enclosed
    };
    text.split(is_edge).map(str::trim).filter(|part| !part.is_empty())
}
