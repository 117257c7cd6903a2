//! Writes the parts of h5keel that follow from lists and templates.
//!
//! [`abi`] turns the lists in `abi/` into C headers, stubs and the manual's table of functions. [`fortran`] turns the
//! templates in `fortran/` into modules. Both read C declarations with [`prototype`], and files with [`source`].
//! Each job is a function from parsed input to text, and the Makefile runs them through the command in `main.rs`.

pub mod abi;
pub mod fortran;
pub mod prototype;
pub mod source;
