//! The changes that HDF5 lets a program make to a type. A change that fails leaves the type as it was.

use super::properties::{ByteOrder, Text};
use super::tree::{Class, Datatype, EnumMember, MAX_MEMBERS, Member, Result, TypeError, by_offset, shown};

impl Datatype {
    /// Adds a member to a compound.
    pub fn insert(&mut self, name: &[u8], offset: usize, datatype: Datatype) -> Result<()> {
        let Class::Compound(members) = self.class() else { return Err(self.wrong_class("inserting a member")) };
        let member = Member { name: name.into(), offset, datatype };
        check_new_name(name, members.iter().map(|member| &*member.name))?;
        members.iter().try_for_each(|other| member.check_apart(other))?;
        member.check_inside(self.size())?;
        self.push_member(member)
    }

    /// Adds a member to an enumeration.
    pub fn insert_name(&mut self, name: &[u8], value: &[u8]) -> Result<()> {
        let Class::Enum { members, .. } = self.class() else { return Err(self.wrong_class("naming a value")) };
        TypeError::require(value.len() == self.size(), "a value of another size than its enumeration")?;
        check_new_name(name, members.iter().map(|member| &*member.name))?;
        if let Some(other) = members.iter().find(|member| *member.value == *value) {
            return Err(TypeError::DuplicateValue(shown(&other.name)));
        }
        self.push_enum_member(EnumMember { name: name.into(), value: value.into() });
        Ok(())
    }

    /// This type with its [innermost](Datatype::innermost) one replaced by what `change` makes of it.
    pub fn map_innermost(&self, change: impl FnOnce(&Datatype) -> Result<Datatype>) -> Result<Self> {
        let Some(base) = self.base() else { return change(self) };
        let base = base.map_innermost(change)?;
        match self.class() {
            Class::Enum { members, .. } if !members.is_empty() => Err(TypeError::EnumHasMembers),
            Class::Enum { .. } => Self::enumeration(base),
            Class::Array { dims, .. } => Self::array(base, dims),
            &Class::Sequence { form, .. } => Self::new(self.size(), Class::Sequence { base, form }),
            _ => Self::complex(base),
        }
    }

    /// This type with properties of the innermost one changed. `change` returns `None` for a class that lacks them.
    pub fn with_property(
        &self,
        operation: &'static str,
        change: impl FnOnce(&mut Class) -> Option<()>,
    ) -> Result<Self> {
        self.map_innermost(|inner| {
            let mut class = inner.class().clone();
            change(&mut class).ok_or_else(|| inner.wrong_class(operation))?;
            Self::new(inner.size(), class)
        })
    }

    /// As `H5Tset_size`, where `None` makes a string variable-length. A number that shrinks keeps what precision fits.
    pub fn with_size(&self, size: Option<usize>) -> Result<Self> {
        let size = match (self.class(), size) {
            (Class::String(text) | Class::VarString { text, .. }, None) => return Ok(Self::var_string(*text)),
            (Class::Complex(_) | Class::Reference { .. }, _) | (_, None) => {
                return Err(self.wrong_class("setting that size"));
            }
            (_, Some(size)) => size,
        };
        self.map_innermost(|inner| {
            let mut class = inner.class().clone();
            if let Class::VarString { text, .. } = class {
                class = Class::String(text);
            }
            if let Some(bits) = class.bits_mut() {
                let room = size.saturating_mul(8);
                bits.precision = bits.precision.min(room);
                bits.offset = bits.offset.min(room - bits.precision);
            }
            Self::new(size, class)
        })
    }

    /// As `H5Tset_precision`: the offset gives way first, and then the size grows.
    pub fn with_precision(&self, precision: usize) -> Result<Self> {
        self.map_innermost(|inner| {
            let mut class = inner.class().clone();
            let bits = class.bits_mut().ok_or_else(|| inner.wrong_class("setting the precision"))?;
            bits.precision = precision;
            bits.offset = bits.offset.min((8 * inner.size()).saturating_sub(precision));
            let end = bits.offset + precision;
            if let Class::Float { fields, .. } = &class {
                TypeError::require(fields.end() <= end, "a precision that cuts the sign, exponent or mantissa")?;
            }
            Self::new(inner.size().max(precision.div_ceil(8)), class)
        })
    }

    /// As `H5Tset_offset`: the size grows if it must.
    pub fn with_offset(&self, offset: usize) -> Result<Self> {
        self.map_innermost(|inner| {
            let mut class = inner.class().clone();
            let end = match class.bits_mut() {
                Some(bits) => {
                    bits.offset = offset;
                    offset.saturating_add(bits.precision)
                }
                None if offset == 0 && matches!(inner.class(), Class::String(_)) => 0,
                None => return Err(inner.wrong_class("setting that offset")),
            };
            Self::new(inner.size().max(end.div_ceil(8)), class)
        })
    }

    /// As `H5Tset_order`: reaches every member of a compound. `None` suits only types that have no byte order.
    pub fn with_order(&self, order: Option<ByteOrder>) -> Result<Self> {
        self.map_innermost(|inner| {
            let mut class = inner.class().clone();
            let orderless = matches!(class, Class::String(_) | Class::Opaque { .. } | Class::Reference { .. });
            TypeError::require(order.is_some() || orderless, "no byte order, for a type that needs one,")?;
            if let Class::Compound(members) = &mut class {
                if members.is_empty() {
                    return Err(TypeError::NoMembers);
                }
                for member in members {
                    member.datatype = member.datatype.with_order(order)?;
                }
            } else if let (Some(bits), Some(order)) = (class.bits_mut(), order) {
                bits.order = order;
            } else if let (Class::VarString { order: own, .. }, Some(order @ (ByteOrder::Little | ByteOrder::Big))) =
                (&mut class, order)
            {
                *own = order;
            }
            Self::new(inner.size(), class)
        })
    }

    /// This type with the padding or character set of its strings changed.
    pub fn with_text(&self, operation: &'static str, change: impl FnOnce(&mut Text)) -> Result<Self> {
        self.with_property(operation, |class| {
            let (Class::String(text) | Class::VarString { text, .. }) = class else { return None };
            change(text);
            Some(())
        })
    }

    /// Whether no compound, at any depth, has a gap.
    pub fn is_packed(&self) -> bool {
        !self.contains(&|datatype| match datatype.class() {
            Class::Compound(members) => members.iter().map(|m| m.datatype.size()).sum::<usize>() != datatype.size(),
            _ => false,
        })
    }

    /// This type without the gaps in its compounds, whose members are then in the order of their offsets.
    pub fn packed(&self) -> Result<Self> {
        if self.is_packed() {
            return Ok(self.clone());
        }
        self.map_innermost(|inner| {
            let Class::Compound(members) = inner.class() else { return Ok(inner.clone()) };
            let mut end = 0;
            let mut moved = Vec::with_capacity(members.len());
            for member in by_offset(members) {
                let moving = Member { name: member.name.clone(), offset: end, datatype: member.datatype.packed()? };
                end = moving.range().end;
                moved.push(moving);
            }
            Self::new(end.max(1), Class::Compound(moved))
        })
    }
}

fn check_new_name<'a>(name: &[u8], mut others: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<()> {
    TypeError::require(!name.is_empty() && !name.contains(&0), "a member without a name")?;
    TypeError::check_limit("the number of members", others.len() + 1, MAX_MEMBERS)?;
    if others.any(|other| other == name) { Err(TypeError::DuplicateName(shown(name))) } else { Ok(()) }
}
