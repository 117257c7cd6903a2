//! Standard output, and text of others' making on it.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;

/// The status of a subcommand that could not do its job. It is clap's for bad arguments too.
pub const COULD_NOT: u8 = 2;

/// Runs `write` on standard output. A reader that leaves early, as `head` does, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<ExitCode>) -> ExitCode {
    match write(&mut io::stdout().lock()) {
        Ok(status) => status,
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => give_up(format_args!("cannot write the output: {error}")),
    }
}

pub fn give_up(why: impl Display) -> ExitCode {
    eprintln!("h5keel: {}", Plain(why));
    COULD_NOT.into()
}

/// Whether a character could move the cursor, recolour the terminal or reorder the line.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Shows text with every [active](is_active) character escaped.
pub struct Plain<T>(pub T);

impl<T: Display> Display for Plain<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::new();
        for c in self.0.to_string().chars() {
            if is_active(c) {
                shown.extend(c.escape_default());
            } else {
                shown.push(c);
            }
        }
        f.pad(&shown)
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
