//! The calls that act on a file as a whole: opening it, saving its changes, and closing it.

mod attach;
mod background;
mod calls;
mod deletion;
mod mend;
mod open;
mod request;
mod root;
mod settings;
mod site;
mod welcome;

pub use background::start_background;
pub(crate) use calls::{begin, tidy};
pub use mend::mend;
pub use open::{is_hdf5, open};
pub use request::{Environment, Intent, MpiAccess};
