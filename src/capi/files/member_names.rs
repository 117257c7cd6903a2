//! The names of members. Stock gives their patterns to `printf`; only those that are safe there are taken here.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// A pattern with one conversion.
#[derive(Clone)]
pub struct Pattern {
    before: Vec<u8>,
    /// What stands between the `%` and the `letter`.
    form: String,
    letter: u8,
    after: Vec<u8>,
}

/// No name of a file is longer.
const WIDEST: usize = 255;

/// Splits at the first `%` that is not doubled, and undoes the doubling before it.
fn literal(text: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let (mut plain, mut rest) = (Vec::new(), text);
    loop {
        rest = match rest {
            [] => return (plain, None),
            [byte @ b'%', b'%', rest @ ..] | [byte @ (..=b'$' | b'&'..), rest @ ..] => {
                plain.push(*byte);
                rest
            }
            [_, rest @ ..] => return (plain, Some(rest)),
        };
    }
}

fn path(parts: &[&[u8]]) -> PathBuf {
    OsString::from_vec(parts.concat()).into()
}

/// The name of a multi file's member, whose pattern has one `%s` or none.
pub fn named(pattern: &[u8], name: &[u8]) -> Option<PathBuf> {
    match literal(pattern) {
        (whole, None) => Some(path(&[&whole])),
        (before, Some([b's', rest @ ..])) => match literal(rest) {
            (after, None) => Some(path(&[&before, name, &after])),
            _ => None,
        },
        _ => None,
    }
}

impl Pattern {
    /// `None` unless `name` has one conversion of an integer.
    pub fn numbering(name: &[u8]) -> Option<Self> {
        let (before, rest) = literal(name);
        let (form, rest) = rest?.split_at(rest?.iter().position(|byte| !byte.is_ascii_digit() && *byte != b'.')?);
        let (&letter, rest) = rest[rest.iter().position(|byte| !b"hlz".contains(byte))?..].split_first()?;
        let ((after, more), form) = (literal(rest), String::from_utf8(form.to_vec()).ok()?);
        (b"diuxXo".contains(&letter) && more.is_none()).then_some(Self { before, form, letter, after })
    }

    /// What stock makes of a plain name if the program has not set the family driver up: a number before the extension.
    pub fn inserted_into(name: &[u8]) -> Self {
        let extension = name.windows(3).position(|three| three == b".h5");
        let at = extension.or_else(|| name.iter().rposition(|byte| *byte == b'.')).unwrap_or(name.len());
        let after = if extension.is_some() { b".h5" } else { &name[at..] };
        Self { before: [&name[..at], b"-"].concat(), form: "06".into(), letter: b'd', after: after.to_vec() }
    }

    pub fn path(&self, number: usize) -> PathBuf {
        let size = |digits: &str| digits.parse().unwrap_or(0).min(WIDEST);
        let (width, digits) = match self.form.split_once('.') {
            Some((width, digits)) => (size(width), size(digits)),
            None if self.form.starts_with('0') => (0, size(&self.form)),
            None => (size(&self.form), 0),
        };
        let text = match self.letter {
            b'x' => format!("{number:0digits$x}"),
            b'X' => format!("{number:0digits$X}"),
            b'o' => format!("{number:0digits$o}"),
            _ => format!("{number:0digits$}"),
        };
        path(&[&self.before, format!("{text:>width$}").as_bytes(), &self.after])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_give_what_printf_would_or_are_refused() {
        let tenth = |name: &str| Pattern::numbering(name.as_bytes()).map(|pattern| pattern.path(10));
        for (pattern, name) in [("a%05d.h5", "a00010.h5"), ("%%%lu%%", "%10%"), ("%4.3X", " 00A"), ("%3o", " 12")] {
            assert_eq!(tenth(pattern), Some(name.into()));
        }
        assert!(["a.h5", "%%d", "%d%d", "%s", "%n", "%05", "%"].into_iter().all(|name| tenth(name).is_none()));
        assert_eq!(Pattern::inserted_into(b"a.b.dat").path(1), PathBuf::from("a.b-000001.dat"));
        assert_eq!(named(b"raw/%s%%", b"%d"), Some("raw/%d%".into()));
        assert_eq!([named(b"%s%s", b"a"), named(b"%n", b"a")], [None, None]);
    }
}
