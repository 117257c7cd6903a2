//! Old-style groups (specification, III.A.1, III.B, III.C and IV.A.2.r), which are only read.

mod audit;
mod table;

pub use table::SymbolTable;
