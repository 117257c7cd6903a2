//! The types of the notation, and how each is spelled in a subroutine and in an interface to C.

use crate::prototype::CType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// An integer whose kind is the same on both sides, such as `hid_t` or `c_long`.
    Integer(&'static str),
    /// A default integer, which C takes as an `int` or an enumeration.
    Int,
    Logical,
    /// A default real, which C takes as a `double`.
    Real,
    Float,
    Char,
    Byte,
    Pointer,
    Callback,
    Token,
}

/// The names of HDF5's callback types end in one of these, an optional version, and `_t`.
const CALLBACK_ENDINGS: [&str; 7] = ["func", "cb", "op", "iterate", "operator", "walk", "auto"];
/// The names of the structures that Fortran passes by address end in one of these in the same way.
const STRUCTURE_ENDINGS: [&str; 3] = ["info", "token", "ref"];

impl Type {
    pub const HID: Self = Self::Integer("hid_t");

    /// The type that a template means by this word after a colon.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "hid" => Self::HID,
            "size" => Self::Integer("size_t"),
            "hsize" => Self::Integer("hsize_t"),
            "hssize" => Self::Integer("hssize_t"),
            "haddr" => Self::Integer("haddr_t"),
            "off" => Self::Integer("off_t"),
            "int" => Self::Int,
            "logical" => Self::Logical,
            "real" => Self::Real,
            "float" => Self::Float,
            "char" => Self::Char,
            "ptr" => Self::Pointer,
            "funptr" => Self::Callback,
            "token" => Self::Token,
            _ => return None,
        })
    }

    /// The type of a C value, or of what it points to. A pointer that Fortran does not look behind is a `Pointer`.
    pub fn of(c_type: &CType) -> Self {
        let stem = c_type.base.strip_suffix("_t").unwrap_or_default().trim_end_matches(['1', '2']);
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
        if c_type.base == "void" || c_type.stars > 1 || (c_type.is_pointer() && ends_in(&STRUCTURE_ENDINGS)) {
            return Self::Pointer;
        }
        if ends_in(&CALLBACK_ENDINGS) {
            return Self::Callback;
        }
        match c_type.base.as_str() {
            "hid_t" => Self::HID,
            "size_t" | "ssize_t" => Self::Integer("size_t"),
            "hsize_t" | "uint64_t" => Self::Integer("hsize_t"),
            "hssize_t" | "int64_t" => Self::Integer("hssize_t"),
            "haddr_t" => Self::Integer("haddr_t"),
            "HDoff_t" => Self::Integer("off_t"),
            "short" | "unsigned short" => Self::Integer("c_short"),
            "long" | "unsigned long" => Self::Integer("c_long"),
            "long long" | "unsigned long long" => Self::Integer("c_long_long"),
            "hbool_t" => Self::Logical,
            "double" => Self::Real,
            "float" => Self::Float,
            "char" => Self::Char,
            "unsigned char" => Self::Byte,
            "H5O_token_t" => Self::Token,
            // The rest are `int`, `unsigned`, the status types and HDF5's many enumerations.
            _ => Self::Int,
        }
    }

    /// How a dummy of this type is declared to the program.
    pub fn in_fortran(self) -> String {
        match self {
            Self::Int => "integer".into(),
            Self::Logical => "logical".into(),
            Self::Real => "real".into(),
            Self::Char => "character(*)".into(),
            _ => self.in_c(),
        }
    }

    /// How a value of this type is declared when C is to see it.
    pub fn in_c(self) -> String {
        match self {
            Self::Integer(kind) => format!("integer({kind})"),
            Self::Int => "integer(c_int)".into(),
            Self::Logical => "logical(c_bool)".into(),
            Self::Real => "real(c_double)".into(),
            Self::Float => "real(c_float)".into(),
            Self::Char | Self::Byte => "character(kind=c_char)".into(),
            Self::Pointer => "type(c_ptr)".into(),
            Self::Callback => "type(c_funptr)".into(),
            Self::Token => "type(h5o_token_t_f)".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c_types_have_their_fortran_counterparts() {
        for (c_type, expected) in [
            ("hid_t file", "integer(hid_t)"),
            ("ssize_t", "integer(size_t)"),
            ("const uint64_t *", "integer(hsize_t)"),
            ("HDoff_t *", "integer(off_t)"),
            ("unsigned long long *", "integer(c_long_long)"),
            ("size_t *longest", "integer(size_t)"),
            ("H5F_scope_t", "integer(c_int)"),
            ("hbool_t", "logical(c_bool)"),
            ("double", "real(c_double)"),
            ("const unsigned char *", "character(kind=c_char)"),
            ("const void *", "type(c_ptr)"),
            ("char **", "type(c_ptr)"),
            ("H5O_info2_t *", "type(c_ptr)"),
            ("H5O_token_t *", "type(c_ptr)"),
            ("H5O_token_t", "type(h5o_token_t_f)"),
            ("H5E_auto2_t report", "type(c_funptr)"),
        ] {
            assert_eq!(Type::of(&CType::parse(c_type).unwrap()).in_c(), expected, "for {c_type}");
        }
    }

    #[test]
    fn a_program_sees_default_kinds() {
        let declared = ["int", "logical", "real", "char", "hsize"].map(|word| Type::named(word).unwrap().in_fortran());
        assert_eq!(declared, ["integer", "logical", "real", "character(*)", "integer(hsize_t)"]);
    }
}
