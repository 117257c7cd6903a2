//! A property as an encoded list has it, and the list that is made of such properties.

use super::wire::{Wire, damaged};
use crate::capi::Result;
use crate::capi::lists::{Builtin, Settings};

/// The longest name that is looked up.
const LONGEST_NAME: usize = 64;

/// Stock's classes, in the order of their numbers from 1.
const CLASSES: [Builtin; 22] = [
    Builtin::Root,
    Builtin::ObjectCreate,
    Builtin::FileCreate,
    Builtin::FileAccess,
    Builtin::DatasetCreate,
    Builtin::DatasetAccess,
    Builtin::Transfer,
    Builtin::FileMount,
    Builtin::GroupCreate,
    Builtin::GroupAccess,
    Builtin::DatatypeCreate,
    Builtin::DatatypeAccess,
    Builtin::StringCreate,
    Builtin::AttributeCreate,
    Builtin::ObjectCopy,
    Builtin::LinkCreate,
    Builtin::LinkAccess,
    Builtin::AttributeAccess,
    Builtin::VolInitialize,
    Builtin::MapCreate,
    Builtin::MapAccess,
    Builtin::ReferenceAccess,
];

/// Values that stock keeps as properties of their own, and that here are part of another setting. Properties come in
/// any order, so these wait for the end of the list.
#[derive(Default)]
pub struct Deferred {
    pub sharing_indexes: usize,
    pub has_chosen_allocation: bool,
}

pub struct Property {
    pub class: Builtin,
    pub name: &'static str,
    /// Stock refuses a name that it does not know. So one that only some releases have is written only if this holds.
    pub is_written: fn(&mut Settings) -> bool,
    pub code: fn(&mut Wire, &mut Settings, &mut Deferred) -> Result<()>,
}

/// Defines a table of properties, from blocks that each concern one [`Part`](crate::capi::lists::Part) of a list.
macro_rules! properties {
    ($table:ident($wire:ident, $deferred:ident): $($part:ident: $type:ty {
        $($name:literal $(if $condition:expr)? => $code:expr,)*
    })*) => {
        #[allow(unused_variables)]
        pub const $table: &[Property] = &[$($(Property {
            class: <$type as Part>::CLASS,
            name: $name,
            is_written: |settings| <$type>::within(settings).is_some_and(|$part| true $(&& $condition)?),
            code: |$wire, settings, $deferred| <$type>::within(settings).map_or(Ok(()), |$part| $code),
        },)*)*];
    };
}

/// The version and the class that start a list. `None` is a class that the program derived, which cannot be read.
pub fn heading(wire: &mut Wire, class: Option<Builtin>) -> Result<Option<Builtin>> {
    let mut number = CLASSES.iter().position(|known| Some(*known) == class).map_or(0, |index| index + 1);
    wire.constant(0)?;
    wire.byte(&mut number)?;
    wire.require((2..=CLASSES.len()).contains(&number), "its class is not one of HDF5's own")?;
    Ok(number.checked_sub(1).map(|index| CLASSES[index]))
}

/// Those properties of the `tables` that a list of `class` has, and the empty name that ends them.
pub fn body(
    wire: &mut Wire,
    class: Builtin,
    tables: &[&[Property]],
    settings: &mut Settings,
    deferred: &mut Deferred,
) -> Result<()> {
    let mut left: Vec<_> = tables.iter().copied().flatten().filter(|property| class.is_a(property.class)).collect();
    if !wire.is_reading() {
        left.retain(|property| (property.is_written)(settings));
    }
    loop {
        let mut name = left.first().map_or(Vec::new(), |property| property.name.into());
        wire.terminated(&mut name, LONGEST_NAME)?;
        if name.is_empty() {
            return Ok(());
        }
        let unknown = || damaged(&format!("the property {:?} is unknown or repeated", String::from_utf8_lossy(&name)));
        let index = left.iter().position(|property| property.name.as_bytes() == name).ok_or_else(unknown)?;
        (left.remove(index).code)(wire, settings, deferred)?;
    }
}
