//! Collects the pieces of a module, and adds what follows from all of them: interfaces, generics and private names.

use std::collections::VecDeque;

use super::bindings::{Bindings, Prototypes};
use super::heading::Heading;
use super::subroutine::{self, declared_type};
use super::template::Body;

/// The procedures of `h5keel_arguments`. A module that uses them must not pass them on to the program.
const HELPERS: &str = "c_string, before_null, take_string, take_name, addresses_of, or_default, or_zero, or_null, \
                       or_null_function, status_of_stack, rank_of, flipped";

/// A longer line is continued. Standard Fortran allows 132 characters.
const LONGEST_LINE: usize = 128;
/// A line is continued at the last space within this many characters.
const LONGEST_PART: usize = 126;

struct Generic {
    name: String,
    specifics: VecDeque<String>,
}

pub struct Module<'a> {
    /// Each piece is a line of the template or a whole subroutine, and ends in a newline.
    pieces: Vec<String>,
    generics: Vec<Generic>,
    bindings: Bindings<'a>,
}

impl<'a> Module<'a> {
    pub fn new(prototypes: &'a Prototypes) -> Self {
        Self { pieces: Vec::new(), generics: Vec::new(), bindings: Bindings::new(prototypes) }
    }

    pub fn add_line(&mut self, line: String) {
        self.add_piece(line + "\n");
    }

    pub fn add_subroutine(&mut self, mut heading: Heading, body: &Body) -> Result<(), String> {
        // A heading with no dummies only adds a procedure from another module to its generics.
        if !heading.dummies.is_empty() {
            let text = subroutine::write(&mut heading, body, &mut self.bindings)?;
            self.add_piece(text);
        }
        self.add_to_generics(&heading);
        Ok(())
    }

    fn add_piece(&mut self, text: String) {
        self.bindings.note_calls(&text);
        self.pieces.push(text);
    }

    fn add_to_generics(&mut self, heading: &Heading) {
        // Unless a program itself uses iso_c_binding, gfortran lets c_loc(x) match a scalar of any type, and takes the
        // last specific that matches. So those that take an address go last, as do those whose dummies are not known.
        let takes_address = heading.dummies.iter().any(|dummy| declared_type(dummy).contains("c_ptr"));
        let goes_last = takes_address || heading.dummies.is_empty();
        for name in heading.generics.iter().rev() {
            let index = self.generics.iter().position(|generic| generic.name == *name).unwrap_or_else(|| {
                self.generics.push(Generic { name: name.clone(), specifics: VecDeque::new() });
                self.generics.len() - 1
            });
            let specifics = &mut self.generics[index].specifics;
            let specific = heading.names[0].clone();
            if goes_last { specifics.push_back(specific) } else { specifics.push_front(specific) }
        }
    }

    pub fn finish(self) -> String {
        let mut text = String::new();
        for piece in &self.pieces {
            match piece.strip_prefix("module ") {
                Some(name) if !self.bindings.called.is_empty() => {
                    let c_module = format!("h5keel_c_{}", name.trim());
                    text += &format!("{}\n{piece}  use {c_module}\n", self.bindings.module(&c_module));
                }
                _ if piece == "contains\n" => text += &format!("{}{piece}", self.added_declarations()),
                _ => text += piece,
            }
        }
        text.lines().map(wrap).collect()
    }

    /// The declarations that go before `contains`.
    fn added_declarations(&self) -> String {
        let mut text = String::new();
        if self.pieces.iter().any(|piece| piece == "  use h5keel_arguments\n") {
            text += &format!("  private :: {HELPERS}\n");
        }
        for function in &self.bindings.called {
            text += &format!("  private :: {function}\n");
        }
        for Generic { name, specifics } in &self.generics {
            text += &format!("  interface {name}\n");
            for specific in specifics {
                text += &format!("    module procedure {specific}\n");
            }
            text += "  end interface\n";
        }
        text
    }
}

/// Continues a long line with `&`. A comment is left whole, and so is a line with no space to break it at.
fn wrap(line: &str) -> String {
    let code = line.trim_start();
    if line.len() > LONGEST_LINE
        && !code.starts_with('!')
        && let Some(space) = line.as_bytes()[..LONGEST_PART].iter().rposition(|&byte| byte == b' ')
        && space > line.len() - code.len()
    {
        let (first, rest) = line.split_at(space + 1);
        return format!("{first}&\n{}", wrap(&format!("        {rest}")));
    }
    format!("{line}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_is_continued_at_spaces() {
        let word = "x".repeat(100);
        assert_eq!(wrap(&format!("  {word} {word} {word}")), format!("  {word} &\n        {word} &\n        {word}\n"));
    }

    #[test]
    fn a_line_that_fits_or_cannot_be_broken_is_left_whole() {
        let fits = format!("a {}", "x".repeat(LONGEST_LINE - 2));
        for line in [fits, format!("  ! {}", "word ".repeat(40)), format!("    {}", "x".repeat(200))] {
            assert_eq!(wrap(&line), format!("{line}\n"));
        }
    }
}
