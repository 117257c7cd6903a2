//! Repeats the `@for` blocks of a template, and replaces `{NAME}` and `{old~new}`. It knows nothing of Fortran.

use std::collections::HashMap;

use super::compiler::{Compiler, Release};
use super::constants::Constant;
use crate::source::{Error, Line, Source};

/// Each rank with the shape of a dummy of that rank. The shapes have an assumed size, so that the compiler passes a
/// contiguous array in place and nothing depends on `dims`.
const ARRAY_RANKS: &str = "1;* 2;1,* 3;1,1,* 4;1,1,1,* 5;1,1,1,1,* 6;1,1,1,1,1,* 7;1,1,1,1,1,1,*";

/// What braces stand for at one place in a template.
#[derive(Clone)]
pub struct Scope {
    release: Release,
    variables: HashMap<String, String>,
}

impl Scope {
    /// The variables that every template has. Each is a list for `@for`, and a condition is a list of one or none.
    pub fn predefined(compiler: &Compiler, constants: &[Constant]) -> Self {
        let condition = |holds| String::from(if holds { "yes" } else { "" });
        let scalars = constants.iter().filter(|constant| constant.is_scalar());
        let variables = [
            ("INTEGER_KINDS", list(compiler.integer_kinds.iter().map(u32::to_string))),
            ("REAL_KINDS", list(compiler.real_kinds.iter().map(u32::to_string))),
            ("LONG_DOUBLE", condition(compiler.has_long_double)),
            ("MPI_F08", condition(compiler.has_mpi_f08)),
            ("ARRAY_RANKS", ARRAY_RANKS.into()),
            ("RANKS", format!("0; {ARRAY_RANKS}")),
            ("CONSTANTS", list(constants.iter().map(|each| format!("{};{};{}", each.name, each.kind(), each.line)))),
            ("SCALAR_CONSTANTS", list(scalars.map(|each| format!("{};{}", each.name, each.kind())))),
        ];
        Self { release: compiler.release, variables: variables.map(|(name, value)| (name.into(), value)).into() }
    }

    /// Replaces braces from the inside out, so that `{{NAME}}` gives the variable that `NAME` names.
    fn substitute(&self, text: &str) -> Result<String, String> {
        let mut output = String::new();
        let mut openings = Vec::new();
        for character in text.chars() {
            match character {
                '{' => openings.push(output.len()),
                '}' => {
                    let inside = output.split_off(openings.pop().ok_or("a } has no {")?);
                    output += self.value(&inside)?;
                }
                _ => output.push(character),
            }
        }
        if openings.is_empty() { Ok(output) } else { Err("a { has no }".into()) }
    }

    fn value<'a>(&'a self, inside: &'a str) -> Result<&'a str, String> {
        match (inside.split_once('~'), self.release) {
            (Some((old, _)), Release::V1_10) => Ok(old),
            (Some((_, new)), Release::Current) => Ok(new),
            (None, _) => self.variables.get(inside).map(String::as_str).ok_or(format!("nothing is named {{{inside}}}")),
        }
    }

    /// The scope of each pass through a loop, given what follows `@for`, such as `A;B : a1;b1 a2;b2`.
    fn passes(&self, header: &str) -> Result<Vec<Self>, String> {
        let header = self.substitute(header)?;
        let (names, tuples) = header.split_once(" :").ok_or("expected `@for NAMES : VALUES`")?;
        let pass = |tuple: &str| {
            if tuple.split(';').count() != names.split(';').count() {
                return Err(format!("`{tuple}` does not have one value for each of `{names}`"));
            }
            let mut scope = self.clone();
            scope.variables.extend(names.split(';').map(String::from).zip(tuple.split(';').map(String::from)));
            Ok(scope)
        };
        tuples.split_whitespace().map(pass).collect()
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(" ")
}

pub fn expand<'a>(template: &'a Source, scope: &Scope) -> Result<Vec<Line<'a>>, Error> {
    expand_block(&template.lines().collect::<Vec<_>>(), scope)
}

fn expand_block<'a>(mut lines: &[Line<'a>], scope: &Scope) -> Result<Vec<Line<'a>>, Error> {
    let mut output = Vec::new();
    while let [line, rest @ ..] = lines {
        lines = rest;
        if let Some(header) = line.text.strip_prefix("@for ") {
            let end = matching_end(rest).ok_or_else(|| line.error("this @for has no @end"))?;
            for pass in scope.passes(header).map_err(|message| line.error(message))? {
                output.extend(expand_block(&rest[..end], &pass)?);
            }
            lines = &rest[end + 1..];
        } else if line.text == "@end" {
            return Err(line.error("this @end has no @for"));
        } else {
            output.push(line.with_text(scope.substitute(&line.text).map_err(|message| line.error(message))?));
        }
    }
    Ok(output)
}

/// Finds the `@end` of a loop among the lines after its `@for`.
fn matching_end(lines: &[Line]) -> Option<usize> {
    let mut depth = 1;
    lines.iter().position(|line| {
        if line.text.starts_with("@for ") {
            depth += 1;
        } else if line.text == "@end" {
            depth -= 1;
        }
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fortran::constants;

    /// The expanded lines joined by bars, or the error. `facts` are further lines of `kinds.txt`.
    fn expanded_with(facts: &str, template: &str) -> String {
        let kinds = Source::new("", &format!("integer_kinds 1 4\nreal_kinds 4 8\n{facts}"));
        let constants = constants::parse(&Source::new("", "# A comment.\na int A\nb(1) type B")).unwrap();
        match expand(&Source::new("t.in", template), &Scope::predefined(&Compiler::parse(&kinds).unwrap(), &constants))
        {
            Ok(lines) => lines.into_iter().map(|line| line.text).collect::<Vec<_>>().join("|"),
            Err(error) => error.to_string(),
        }
    }

    fn expanded(template: &str) -> String {
        expanded_with("", template)
    }

    #[test]
    fn a_loop_takes_tuples_whose_values_may_be_empty() {
        assert_eq!(expanded("a\n@for OP;IN : write; read;<>\n{OP} {IN}x\n@end\nz"), "a|write x|read <>x|z");
    }

    #[test]
    fn loops_nest_and_a_variable_may_name_another() {
        let template = "@for C;KINDS : i;INTEGER_KINDS r;REAL_KINDS\n@for K : {{KINDS}}\n{C}{K}\n@end\n@end";
        assert_eq!(expanded(template), "i1|i4|r4|r8");
    }

    #[test]
    fn the_release_chooses_between_old_and_new() {
        let template = "H5Lvisit{1~2}\n@for RELEASE : {1.10~}\nold\n@end";
        assert_eq!(expanded(template), "H5Lvisit2");
        assert_eq!(expanded_with("as_1_10", template), "H5Lvisit1|old");
    }

    #[test]
    fn a_condition_keeps_or_drops_its_block() {
        let template = "@for HAVE : {MPI_F08}\nf08\n@end\n@for HAVE : {LONG_DOUBLE}\nlong\n@end";
        assert_eq!(expanded_with("mpi_f08 yes", template), "f08");
        assert_eq!(expanded_with("long_double yes", template), "long");
    }

    #[test]
    fn constants_and_ranks_are_lists() {
        assert_eq!(expanded("{CONSTANTS}\n{SCALAR_CONSTANTS}"), "a;kind(0);2 b(1);hid_t;3|a;kind(0)");
        assert!(expanded("@for R;SHAPE : {RANKS}\n{R}[{SHAPE}]\n@end").starts_with("0[]|1[*]|2[1,*]|"));
    }

    #[test]
    fn bad_templates_are_refused_with_their_line() {
        assert_eq!(expanded("@for A : 1\n@end\n{A}"), "t.in:3: nothing is named {A}");
        assert_eq!(expanded("x\n@for A : 1\n@for B : 2\n@end"), "t.in:2: this @for has no @end");
        assert_eq!(expanded("x\n@end"), "t.in:2: this @end has no @for");
        assert_eq!(expanded("@for A 1\n@end"), "t.in:1: expected `@for NAMES : VALUES`");
        assert_eq!(expanded("@for A;B : 1;2 3\n@end"), "t.in:1: `3` does not have one value for each of `A;B`");
        assert_eq!(expanded("{RANKS"), "t.in:1: a { has no }");
        assert_eq!(expanded("RANKS}"), "t.in:1: a } has no {");
    }
}
