//! Converting elements from one datatype to another.
//!
//! A [`Conversion`] is planned once, as a tree of steps, and run on any number of elements. Every step works on
//! strided elements, so the members of a compound are converted where they lie, a cache-sized block at a time.

mod batch;
mod callbacks;
mod conversion;
mod general;
mod heap;
mod native;
mod plan;
#[cfg(test)]
mod tests;
mod transform;

pub use callbacks::{Exception, ExceptionHandler, Resolver, UserConversion};
pub use conversion::Conversion;
pub use heap::{HeapSink, HeapSource, Heaps, MemoryHeap};
pub use native::is_native_pair;
pub use transform::Transform;
