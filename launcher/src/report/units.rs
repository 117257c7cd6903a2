//! Amounts as people read them.

use indicatif::{BinaryBytes, HumanCount};

pub fn bytes(amount: f64) -> String {
    BinaryBytes(amount as u64).to_string()
}

pub fn number(amount: f64) -> String {
    HumanCount(amount.round() as u64).to_string()
}

pub fn plural(amount: f64, noun: &str) -> String {
    match (amount.round() == 1.0, noun.strip_suffix('y')) {
        (true, _) => format!("1 {noun}"),
        (false, Some(stem)) => format!("{} {stem}ies", number(amount)),
        (false, None) => format!("{} {noun}{}", number(amount), if noun.ends_with('s') { "es" } else { "s" }),
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

pub fn seconds(time: f64) -> String {
    match time {
        ..0.01 => format!("{:.2} ms", time * 1e3),
        ..1.0 => format!("{:.0} ms", time * 1e3),
        ..100.0 => format!("{time:.2} s"),
        _ => format!("{} s", number(time)),
    }
}
