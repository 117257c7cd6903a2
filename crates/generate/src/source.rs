//! Input files, and errors that say where in them the fault is.
//!
//! A parser of one line fails with a plain message. Whoever holds the [`Line`] turns that into an [`Error`].

use std::path::Path;
use std::{fmt, fs};

/// A fault in an input. It prints as `file:line: message`, which editors can jump to.
#[derive(Debug)]
pub struct Error {
    place: String,
    message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.place, self.message)
    }
}

impl std::error::Error for Error {}

/// The text of a file, with the name to report it by.
pub struct Source {
    pub name: String,
    text: String,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        match fs::read_to_string(path) {
            Ok(text) => Ok(Self { name, text }),
            Err(error) => Err(Error { place: name, message: error.to_string() }),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.text.lines().zip(1..).map(|(text, number)| Line { file: &self.name, number, text: text.into() })
    }

    /// The lines of a list, which are those that are neither blank nor a comment.
    pub fn entries(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines().filter(|line| !line.text.trim().is_empty() && !line.text.starts_with('#'))
    }

    /// Parses each entry of a list, and stops at the first that is wrong.
    pub fn parse_entries<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, Error> {
        self.entries().map(|line| parse(&line.text).map_err(|message| line.error(message))).collect()
    }

    /// An error about the file as a whole.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error { place: self.name.clone(), message: message.into() }
    }
}

/// A line of input. It keeps its place when a template's expansion changes its text.
#[derive(Debug)]
pub struct Line<'a> {
    file: &'a str,
    pub number: usize,
    pub text: String,
}

impl Line<'_> {
    pub fn with_text(&self, text: String) -> Self {
        Self { file: self.file, number: self.number, text }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error { place: format!("{}:{}", self.file, self.number), message: message.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_blank_lines_are_skipped_but_counted() {
        let list = Source::new("list.txt", "# A comment.\n\n1\ntwo\n");
        let numbers = list.parse_entries(|text| text.parse::<u8>().map_err(|_| format!("{text} is no number")));
        assert_eq!(numbers.unwrap_err().to_string(), "list.txt:4: two is no number");
    }
}
