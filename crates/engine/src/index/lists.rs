//! Sorted lists of runs.

use crate::transfer::Run;

/// Both sorted lists as one, in which `newer` wins. What it hides of `older` goes to `hidden`.
pub fn overlay(newer: Vec<Run>, older: Vec<Run>, mut hidden: impl FnMut(Run)) -> Vec<Run> {
    if older.is_empty() || newer.is_empty() {
        return if older.is_empty() { newer } else { older };
    }
    let mut merged = Vec::with_capacity(newer.len() + older.len());
    let mut newer = newer.into_iter().peekable();
    for old in older {
        let mut from = old.first;
        while let Some(&new) = newer.peek().filter(|new| new.first < old.end()) {
            old.within(from..new.first).into_iter().for_each(|run| run.push_to(&mut merged));
            old.within(new.first..new.end()).into_iter().for_each(&mut hidden);
            from = from.max(new.end());
            if new.end() > old.end() {
                break;
            }
            new.push_to(&mut merged);
            newer.next();
        }
        old.within(from..u64::MAX).into_iter().for_each(|run| run.push_to(&mut merged));
    }
    newer.for_each(|run| run.push_to(&mut merged));
    merged
}

pub fn count(runs: &[Run]) -> u64 {
    runs.iter().map(|run| run.count).sum()
}

/// Joins the lists of two ranges of ranks.
pub fn concat(mut lower: Vec<Run>, mut upper: Vec<Run>) -> Vec<Run> {
    lower.append(&mut upper);
    lower
}

/// Takes the chunks from `number` on off a sorted list.
pub fn split_off(runs: &mut Vec<Run>, number: u64) -> Vec<Run> {
    let mut upper = runs.split_off(runs.partition_point(|run| run.end() <= number));
    if let Some(cut) = upper.first_mut() {
        runs.extend(cut.within(0..number));
        *cut = cut.within(number..u64::MAX).expect("it ends after the cut");
    }
    upper
}
