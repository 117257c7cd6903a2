//! Which bytes of the file are free.
//!
//! Every rank holds a [`Space`]. Anchors and unfiltered data come from its end, by calls that all ranks make alike,
//! so they get the same addresses without a message. Only rank 0 knows what has been freed. It places all else, and
//! gives the ranks an [`Outlook`], from which they can tell alike whether it is worth asking it for freed space.

mod allocator;
mod apart;
mod free;
mod loan;
mod pool;
mod record;
mod retired;
mod rules;
mod starts;
#[cfg(test)]
mod tests;
mod trailer;

pub use allocator::{Closing, Outlook, Space, Wish};
pub use apart::Apart;
pub use free::Inner;
pub(crate) use loan::{Loan, Places};
pub use record::Record;
pub use retired::{Former, Retired};
pub use rules::Rules;
pub use trailer::Trailer;
