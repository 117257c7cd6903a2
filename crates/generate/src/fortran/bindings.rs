//! Finds the C functions that a module calls, and writes their `bind(c)` interfaces.

use std::collections::{HashMap, HashSet};

use super::types::Type;
use crate::prototype::{CType, Function, is_name_character};
use crate::source::{Error, Source};

/// The C functions that a template may call.
pub struct Prototypes(HashMap<String, Function>);

impl Prototypes {
    /// Adds the declarations of `glue.h` to HDF5's own. They are the lines that start with a letter.
    pub fn new(mut functions: Vec<Function>, glue: &Source) -> Result<Self, Error> {
        for line in glue.lines().filter(|line| line.text.starts_with(|c: char| c.is_ascii_alphabetic())) {
            let text = line.text.strip_suffix(';').ok_or_else(|| line.error("expected a prototype on one line"))?;
            functions.push(Function::parse(text).map_err(|message| line.error(message))?);
        }
        Ok(Self(functions.into_iter().map(|function| (function.name.clone(), function)).collect()))
    }

    /// The result and parameters of a function. One that is listed without its parameters cannot be called.
    pub fn get(&self, name: &str) -> Option<(&CType, &[CType])> {
        let function = self.0.get(name)?;
        Some((&function.result, function.parameters.as_deref()?))
    }
}

/// What one module needs of C.
pub struct Bindings<'a> {
    pub prototypes: &'a Prototypes,
    /// The functions that the module calls, in the order of their first use.
    pub called: Vec<String>,
    /// Each function and parameter index to which a subroutine passes a `type(c_ptr)`, whatever C's type is.
    addresses: HashSet<(String, usize)>,
}

impl<'a> Bindings<'a> {
    pub fn new(prototypes: &'a Prototypes) -> Self {
        Self { prototypes, called: Vec::new(), addresses: HashSet::new() }
    }

    pub fn pass_address(&mut self, function: &str, parameter_index: usize) {
        self.addresses.insert((function.into(), parameter_index));
    }

    /// Notes each C function whose name comes before a parenthesis in this Fortran.
    pub fn note_calls(&mut self, fortran: &str) {
        for (at, _) in fortran.match_indices('(') {
            let start = fortran[..at].trim_end_matches(is_name_character).len();
            let name = &fortran[start..at];
            if self.prototypes.get(name).is_some() && !self.called.iter().any(|called| called == name) {
                self.called.push(name.into());
            }
        }
    }

    /// Writes a module of the interfaces. It is apart from the module that uses it, because compilers warn of a private
    /// procedure with a binding label.
    pub fn module(&self, name: &str) -> String {
        let interfaces: String = self.called.iter().map(|function| self.interface(function)).collect();
        format!(
            "module {name}\n  use h5global\n  implicit none\n  interface\n{interfaces}  end interface\nend module\n"
        )
    }

    fn interface(&self, name: &str) -> String {
        let (returns, parameters) = self.prototypes.get(name).expect("only functions with prototypes are noted");
        let mut dummies = Vec::new();
        let mut declarations = String::new();
        for (index, parameter) in parameters.iter().enumerate() {
            let dummy = format!("a{}", index + 1);
            let is_address = self.addresses.contains(&(name.into(), index));
            let data_type = if is_address { Type::Pointer } else { Type::of(parameter) };
            declarations += &if parameter.is_pointer() && data_type != Type::Pointer {
                // The array is optional so that leaving it out passes a null pointer.
                let intent = if parameter.is_const { ", intent(in)" } else { "" };
                format!("      {}{intent}, optional :: {dummy}(*)\n", data_type.in_c())
            } else {
                format!("      {}, value :: {dummy}\n", data_type.in_c())
            };
            dummies.push(dummy);
        }
        let result = if returns.is_pointer() { Type::Pointer } else { Type::of(returns) };
        declarations += &format!("      {} :: {name}\n", result.in_c());
        let list = dummies.join(", ");
        format!("    function {name}({list}) bind(c, name='{name}')\n      import\n{declarations}    end function\n")
    }
}
