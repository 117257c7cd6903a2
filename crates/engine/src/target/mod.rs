//! A dataset during one call: what is selected in it, where its chunks are, and which of its writes wait in journals.

mod agreed;
mod external;
mod gathering;
mod lookup;
mod metered;
mod pending;
mod private;
mod request;

pub use agreed::AgreedTarget;
pub(crate) use external::list_message;
pub(crate) use gathering::{gathers, is_gathering, takes_turns};
pub(crate) use lookup::{Present, Survey, may_replicate, missing, survey};
pub(crate) use metered::{note_route, note_selection};
pub(crate) use pending::Borrowed;
pub use private::Target;
pub use request::{Checked, Request};
pub(crate) use request::{check_selections, chunk_selection, placed_selection, skips_unwritten};
