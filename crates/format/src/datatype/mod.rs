//! Datatypes: their description, their encoding in a file, and conversion between them.
//!
//! A [`Datatype`] is an immutable tree whose fields all lie inside their elements, so nothing that
//! walks data needs to check that again. Variable-length and reference types have one size in
//! memory and another in a file: see [`Form`].

mod convert;
mod decode;
mod edit;
mod encode;
mod in_memory;
mod properties;
mod sinks;
mod slots;
mod stored;
#[cfg(test)]
mod tests;
mod tree;

pub use convert::{
    Conversion, Exception, ExceptionHandler, HeapSink, HeapSource, Heaps, MemoryHeap, Resolver, Transform,
    UserConversion, is_native_pair,
};
pub use properties::{Bits, ByteOrder, FloatFields, Form, Norm, Pad, ReferenceKind, StringPad, Text};
pub use sinks::DETACHED;
pub use slots::{Slot, slots};
pub use tree::{Class, Datatype, EnumMember, MAX_DEPTH, MAX_MEMBERS, Member, Sign, TypeError};

pub use crate::global_heap::HeapId;
pub use crate::message::Charset;
