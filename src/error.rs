//! The error that the stateful layers return. The pure layers each have their own, wrapped here.

use crate::datatype::TypeError;
use crate::filter::FilterError;
use crate::format::FormatError;
use crate::selection::SelectionError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Type(#[from] TypeError),
    #[error(transparent)]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error("{0} is not supported")]
    Unsupported(&'static str),
}
