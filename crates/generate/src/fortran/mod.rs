//! Turns a template in `fortran/` into a module in standard Fortran. `fortran/README.md` describes the notation.
//!
//! A template goes through these steps:
//!
//! 1. `expand` repeats the `@for` blocks, and replaces what is in braces.
//! 2. `template` tells plain Fortran from the subroutines that start with `@`, whose first lines `heading` parses.
//! 3. `subroutine` writes each of those, and `call` converts the arguments of its call to C.
//! 4. `module` puts the pieces together, with the interfaces to C that `bindings` writes.

mod bindings;
mod call;
mod compiler;
pub mod constants;
mod expand;
mod heading;
mod module;
mod subroutine;
mod template;
#[cfg(test)]
mod tests;
mod types;

pub use bindings::Prototypes;
pub use compiler::Compiler;
use constants::Constant;
use expand::Scope;
use module::Module;
use template::Item;

use crate::source::{Error, Source};

pub fn generate(
    template: &Source,
    compiler: &Compiler,
    constants: &[Constant],
    prototypes: &Prototypes,
) -> Result<String, Error> {
    let lines = expand::expand(template, &Scope::predefined(compiler, constants))?;
    let mut module = Module::new(prototypes);
    for item in template::parse(lines)? {
        match item {
            Item::Fortran(text) => module.add_line(text),
            Item::Subroutine { line, heading, body } => {
                let twin = heading.async_twin();
                for heading in std::iter::once(*heading).chain(twin) {
                    module.add_subroutine(heading, &body).map_err(|message| line.error(message))?;
                }
            }
        }
    }
    Ok(format!("! Generated from {}.\n{}", template.name, module.finish()))
}
