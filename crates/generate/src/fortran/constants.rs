//! Parses `fortran/constants.txt`, and writes its C side.
//!
//! Fortran asks `glue.c` for a constant by the number of its line in the list, so both sides must keep that number.

use crate::source::{Error, Line, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    Integer,
    Wide,
    /// The identifier of a datatype that the program may change or close.
    Datatype,
}

#[derive(Debug)]
pub struct Constant {
    /// The Fortran variable, or an element of an array such as `h5t_native_integer_kind(1)`.
    pub name: String,
    pub line: usize,
    class: Class,
    c_expression: String,
}

impl Constant {
    fn parse(line: Line) -> Result<Self, Error> {
        let [name, class, c_expression] = line.text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(line.error("expected a name, a kind, and a C expression with no spaces"));
        };
        let class = match class {
            "int" => Class::Integer,
            "wide" => Class::Wide,
            "type" => Class::Datatype,
            _ => return Err(line.error(format!("the kind `{class}` is not int, wide or type"))),
        };
        Ok(Self { name: name.into(), line: line.number, class, c_expression: c_expression.into() })
    }

    pub fn is_scalar(&self) -> bool {
        !self.name.contains('(')
    }

    /// The kind of the Fortran integer that holds it.
    pub fn kind(&self) -> &'static str {
        if self.class == Class::Integer { "kind(0)" } else { "hid_t" }
    }
}

pub fn parse(list: &Source) -> Result<Vec<Constant>, Error> {
    list.entries().map(Constant::parse).collect()
}

/// Writes `constants.inc`. Each constant is on the same line as in the list, because `glue.c` uses `__LINE__`.
pub fn include_file(constants: &[Constant]) -> String {
    let mut lines = Vec::new();
    for constant in constants {
        let macro_name = if constant.class == Class::Datatype { "DATATYPE" } else { "CONSTANT" };
        lines.resize(constant.line - 1, "\n".to_string());
        lines.push(format!("{macro_name}({})\n", constant.c_expression));
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_c_side_keeps_each_constant_on_its_line() {
        let constants = parse(&Source::new("", "# A comment.\na int A\n\nb wide B\nc type copy(C)")).unwrap();
        assert_eq!(include_file(&constants), "\nCONSTANT(A)\n\nCONSTANT(B)\nDATATYPE(copy(C))\n");
    }

    #[test]
    fn bad_constants_are_refused() {
        let error = |text| parse(&Source::new("c.txt", text)).unwrap_err().to_string();
        assert_eq!(error("a int A\nb long B"), "c.txt:2: the kind `long` is not int, wide or type");
        assert_eq!(error("a int A + 1"), "c.txt:1: expected a name, a kind, and a C expression with no spaces");
    }
}
