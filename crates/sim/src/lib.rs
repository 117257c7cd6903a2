//! Stand-ins for MPI and for storage. Only tests depend on this crate.

mod image;
mod ranks;

pub use image::Image;
pub use ranks::{Order, Outcome, Simulation, Traffic};
