//! What a program can supply to take part in a conversion.

use std::rc::Rc;

use super::native::is_native_pair;
use crate::datatype::Datatype;
use crate::datatype::tree::Result;

/// A conversion function of the program's own.
pub trait UserConversion {
    /// Converts `count` packed elements. `dst` arrives holding the background.
    fn run(&self, count: usize, src: &[u8], dst: &mut [u8]) -> Result<()>;

    /// Whether the function reads what the destination held before.
    fn needs_background(&self) -> bool;
}

/// Offers functions to use in place of the built-in ones. It is asked about every pair of types that differ, members
/// and base types included.
pub trait Resolver {
    fn resolve(&self, src: &Datatype, dst: &Datatype) -> Option<Rc<dyn UserConversion>>;

    /// Who decides about the values of one numeric type that another cannot represent.
    fn exception_handler(&self, _src: &Datatype, _dst: &Datatype) -> Option<Rc<dyn ExceptionHandler>> {
        None
    }

    /// Whether one number becomes the other as by a C cast, and so rounds and overflows as the processor does.
    fn casts(&self, src: &Datatype, dst: &Datatype) -> bool {
        is_native_pair(src, dst, || false)
    }
}

/// Why a number cannot be converted exactly. The values are those of `H5T_conv_except_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    TooHigh = 0,
    TooLow = 1,
    Precision = 2,
    Truncated = 3,
    PositiveInfinity = 4,
    NegativeInfinity = 5,
    Nan = 6,
}

pub trait ExceptionHandler {
    /// Returns whether it has written `dst`. If not, that gets the usual value.
    fn handle(&self, exception: Exception, src: &[u8], dst: &mut [u8]) -> Result<bool>;
}
