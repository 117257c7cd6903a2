//! The doctor's findings, as the lines that it prints.

use std::fmt::Display;

use crate::terminal::Plain;

#[derive(Default)]
pub struct Chart {
    pub text: String,
    pub problems: usize,
}

impl Chart {
    pub fn fact(&mut self, label: &str, text: impl Display) {
        self.text += &format!("{label:<14}{}\n", Plain(text));
    }

    /// What may or may not matter, depending on what the program does.
    pub fn caution(&mut self, text: impl Display, advice: impl Display) {
        self.fact("  Caution", text);
        self.fact("  What to do", advice);
    }

    pub fn problem(&mut self, text: impl Display, advice: impl Display) {
        self.problems += 1;
        self.fact("  PROBLEM", text);
        self.fact("  What to do", advice);
    }
}
