//! Names that differ only in their numbers, as those of output steps do.
//!
//! A series is named by a pattern, with `*` for each number that varies. A `*` counts as a number itself, so patterns
//! can be merged again.

use std::hash::Hasher;

use rustc_hash::FxHasher;

/// So many names that are alike are a series. Fewer may well be the parts of a vector.
pub const SERIES: usize = 5;

fn is_digit(byte: &u8) -> bool {
    byte.is_ascii_digit() || *byte == b'*'
}

/// Splits off the number that `text` begins with. It may have a fraction, as a time has.
#[inline]
fn number(text: &[u8]) -> (&[u8], &[u8]) {
    let digits = |from: usize| from + text[from..].iter().take_while(|byte| is_digit(byte)).count();
    let whole = digits(0);
    let has_fraction = whole > 0 && matches!(&text[whole..], [b'.', next, ..] if is_digit(next));
    text.split_at(if has_fraction { digits(whole + 1) } else { whole })
}

/// Cuts a name into pairs of a text and the number that follows it.
fn pieces(mut rest: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (text, tail) = rest.split_at(rest.iter().position(is_digit).unwrap_or(rest.len()));
        let digits;
        (digits, rest) = number(tail);
        (!text.is_empty() || !digits.is_empty()).then_some((text, digits))
    })
}

/// Whether `name` is in the series already, so that its [`pattern`] need not change.
pub fn covers(pattern: &[u8], name: &[u8]) -> bool {
    let rest = pattern.iter().try_fold(name, |rest, wanted| match (wanted, rest) {
        (b'*', [first, ..]) if is_digit(first) => Some(number(rest).1),
        (_, [first, rest @ ..]) if first == wanted => Some(rest),
        _ => None,
    });
    rest.is_some_and(<[u8]>::is_empty)
}

/// A hash that is the same, in every process, for names that are alike.
pub fn shape(name: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    for (text, number) in pieces(name) {
        hasher.write(text);
        hasher.write_u8(1 + u8::from(number.is_empty()));
    }
    hasher.finish()
}

/// The pattern that covers two names of one [`shape`]. Numbers that both have stay, such as that of `.h5`.
pub fn pattern(one: &[u8], other: &[u8]) -> Vec<u8> {
    let mut pattern = Vec::with_capacity(one.len());
    for ((text, ours), (_, theirs)) in pieces(one).zip(pieces(other)) {
        pattern.extend_from_slice(text);
        pattern.extend_from_slice(if ours == theirs { ours } else { b"*" });
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_in_numbers_have_one_pattern() {
        for (one, other, both) in [
            ("step_9.h5", "step_10.h5", "step_*.h5"),
            ("/data/0/E1", "/data/200/E1", "/data/*/E1"),
            ("/t=1/x", "/t=1.25/x", "/t=*/x"),
            ("/g*/d1", "/g7/d2", "/g*/d*"),
            ("1", "2", "*"),
            ("température 1.", "température 2.", "température *."),
        ] {
            assert_eq!(shape(one.as_bytes()), shape(other.as_bytes()), "{one}");
            assert_eq!(pattern(one.as_bytes(), other.as_bytes()), both.as_bytes());
            assert!(covers(both.as_bytes(), other.as_bytes()) && !covers(one.as_bytes(), other.as_bytes()), "{one}");
        }
    }

    #[test]
    fn other_names_stay_apart() {
        for (one, other) in [("/1/Ex", "/1/Ey"), ("/x", "/x1"), ("a1b", "ab1"), ("1a", "a"), ("", "1")] {
            assert_ne!(shape(one.as_bytes()), shape(other.as_bytes()), "{one}");
        }
        for name in ["/g/d1", "/g1/d12", "/g1/d", "/g1/d1/x", "/g1x/d1"] {
            assert!(!covers(b"/g*/d1", name.as_bytes()), "{name}");
        }
    }
}
