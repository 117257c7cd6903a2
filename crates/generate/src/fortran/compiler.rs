//! Parses `kinds.txt`, in which `fortran/rules.mk` records what the modules are being built for.

use crate::source::{Error, Source};

/// The release of HDF5 whose modules are imitated. It decides each `{old~new}` in a template.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Release {
    V1_10,
    #[default]
    Current,
}

#[derive(Debug, Default)]
pub struct Compiler {
    pub integer_kinds: Vec<u32>,
    pub real_kinds: Vec<u32>,
    /// Whether C's `long double` is a kind of its own.
    pub has_long_double: bool,
    /// Whether the MPI has the module `mpi_f08` for this compiler.
    pub has_mpi_f08: bool,
    pub release: Release,
}

impl Compiler {
    pub fn parse(source: &Source) -> Result<Self, Error> {
        let mut compiler = Self::default();
        for line in source.entries() {
            let kind = |word: &&str| word.parse().map_err(|_| line.error(format!("the kind `{word}` is not a number")));
            let kinds = |words: &[&str]| words.iter().map(kind).collect::<Result<_, _>>();
            match line.text.split_whitespace().collect::<Vec<_>>().as_slice() {
                ["integer_kinds", words @ ..] => compiler.integer_kinds = kinds(words)?,
                ["real_kinds", words @ ..] => compiler.real_kinds = kinds(words)?,
                ["long_double", "yes"] => compiler.has_long_double = true,
                ["mpi_f08", "yes"] => compiler.has_mpi_f08 = true,
                ["as_1_10"] => compiler.release = Release::V1_10,
                _ => return Err(line.error(format!("`{}` is no known fact about a compiler", line.text))),
            }
        }
        if compiler.integer_kinds.is_empty() || compiler.real_kinds.is_empty() {
            return Err(source.error("both integer_kinds and real_kinds must be listed"));
        }
        Ok(compiler)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_facts_are_refused() {
        let error = |text| Compiler::parse(&Source::new("kinds.txt", text)).unwrap_err().to_string();
        assert_eq!(error("integer_kinds 4\nreal_kinds 4 x"), "kinds.txt:2: the kind `x` is not a number");
        assert_eq!(error("mpi_f08 no"), "kinds.txt:1: `mpi_f08 no` is no known fact about a compiler");
        assert_eq!(error("integer_kinds 4"), "kinds.txt: both integer_kinds and real_kinds must be listed");
    }
}
