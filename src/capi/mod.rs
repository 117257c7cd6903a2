//! The C interface: exports, identifiers and the error stack.
