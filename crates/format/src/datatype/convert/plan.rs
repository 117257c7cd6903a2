//! Choosing the steps that convert one type to another.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::callbacks::Resolver;
use super::conversion::{Conversion, Indirect, Part, Step};
use super::general::General;
use super::native;
use super::native::FastLoop;
use crate::datatype::tree::{Result, by_offset};
use crate::datatype::{Class, Datatype, EnumMember, Form, Member, ReferenceKind, Sign, TypeError};

/// Arrays of partly written compounds list each element's ranges, so a file's type could ask for any number.
const MAX_RANGES: usize = 1 << 22;

impl Conversion {
    /// The built-in conversion, for elements that the library holds. Between equal types they are copied whole, with
    /// their gaps. Data in heaps is always copied.
    pub fn new(src: &Datatype, dst: &Datatype) -> Result<Self> {
        Planner { resolver: None, copies_gaps: true }.plan(src, dst)
    }

    /// The conversion to or from a program's buffer, preferring the functions that `resolver` offers. It never moves
    /// the gaps of a compound, even between equal types, because the program may keep fields of its own there.
    pub fn with(src: &Datatype, dst: &Datatype, resolver: &dyn Resolver) -> Result<Self> {
        Planner { resolver: Some(resolver), copies_gaps: false }.plan(src, dst)
    }

    /// Copies elements and what they lead to, but not the gaps of compounds.
    pub fn of_members(datatype: &Datatype) -> Result<Self> {
        Planner { resolver: None, copies_gaps: false }.plan(datatype, datatype)
    }

    /// Copies elements and moves what they lead to, at any depth, from the source heap to the destination's.
    pub fn relocating(datatype: &Datatype) -> Result<Self> {
        Self::new(datatype, datatype)
    }
}

struct Planner<'a> {
    resolver: Option<&'a dyn Resolver>,
    /// Whether elements of equal types are copied whole, or member by member.
    copies_gaps: bool,
}

/// A step that writes the whole of each destination element.
fn whole(src_size: usize, dst_size: usize, step: Step) -> Conversion {
    Conversion { src_size, dst_size, step, written: None, needs_background: false }
}

fn no_path(src: &Datatype, dst: &Datatype) -> TypeError {
    TypeError::NoConversion { src: src.clone(), dst: dst.clone() }
}

impl Planner<'_> {
    fn plan(&self, src: &Datatype, dst: &Datatype) -> Result<Conversion> {
        use Class::{Array, Bitfield, Complex, Compound, Enum, Float, Integer, Reference, Sequence, VarString};
        let simple = |step| Ok(whole(src.size(), dst.size(), step));
        let is_same = !src.has_heap_data() && src.equivalent(dst);
        if is_same && (self.copies_gaps || !src.has_gaps()) {
            return simple(Step::Copy);
        }
        if let Some(function) = self.resolver.filter(|_| !is_same).and_then(|resolver| resolver.resolve(src, dst)) {
            let needs_background = function.needs_background();
            return Ok(Conversion { needs_background, ..whole(src.size(), dst.size(), Step::User(function)) });
        }
        match (src.class(), dst.class()) {
            (Integer { .. } | Float { .. }, Integer { .. } | Float { .. }) | (Bitfield(_), Bitfield(_)) => {
                let handler = self.resolver.and_then(|resolver| resolver.exception_handler(src, dst));
                let is_cast = match self.resolver {
                    Some(resolver) => resolver.casts(src, dst),
                    None => native::is_native_pair(src, dst, || false),
                };
                let fast = native::fast_loop(src, dst).filter(|fast| is_cast || !matches!(fast, FastLoop::Cast(_)));
                simple(match fast {
                    Some(fast) if handler.is_none() || matches!(fast, FastLoop::Reverse) => Step::Fast(fast),
                    _ => Step::General(Rc::new(General::new(src, dst, is_cast)?), handler),
                })
            }
            (Class::String(from), Class::String(to)) if from.charset == to.charset => {
                simple(Step::String { src: from.pad, dst: to.pad })
            }
            (Enum { members: from, .. }, Enum { members: to, .. }) => {
                simple(by_name(from, to).ok_or_else(|| no_path(src, dst))?)
            }
            (Enum { base, .. }, Integer { .. } | Float { .. } | Bitfield(_)) => self.plan(base, dst),
            (Compound(from), Compound(to)) => self.compound(src, from, dst, to),
            (Array { base: from, dims: a }, Array { base: to, dims: b }) if a == b => {
                repeated(self.plan(from, to)?, a.iter().product())
            }
            (Sequence { .. } | VarString { .. }, Sequence { .. } | VarString { .. }) => {
                let byte = Datatype::native_integer(1, Sign::Unsigned);
                let base = self.plan(src.base().unwrap_or(&byte), dst.base().unwrap_or(&byte))?;
                simple(Step::Heap(Rc::new(Indirect::sequence(src, dst, base)?)))
            }
            (
                &Reference { kind: ReferenceKind::Any, form: from },
                &Reference { kind: ReferenceKind::Any, form: to },
            ) => simple(Step::Heap(Rc::new(Indirect::reference(src, from, dst, to)?))),
            (Reference { kind: a, .. }, Reference { kind: b, .. }) if a == b => simple(Step::Copy),
            (&Reference { kind, .. }, Reference { kind: ReferenceKind::Any, form: Form::Memory }) => {
                simple(Step::Heap(Rc::new(Indirect::OldReference(kind))))
            }
            (Complex(from), Complex(to)) => repeated(self.plan(from, to)?, 2),
            (Complex(real), Integer { .. } | Float { .. }) => {
                let real = Part { src_offset: 0, dst_offset: 0, conversion: self.plan(real, dst)? };
                simple(Step::Members(Rc::new([real])))
            }
            (Integer { .. } | Float { .. }, Complex(half)) => {
                let real = Part { src_offset: 0, dst_offset: 0, conversion: self.plan(src, half)? };
                let zero =
                    Part { src_offset: 0, dst_offset: half.size(), conversion: whole(0, half.size(), Step::Zero) };
                simple(Step::Members(Rc::new([real, zero])))
            }
            (Complex(half), _) if stands_for_complex(dst, half) => simple(Step::Copy),
            (_, Complex(half)) if stands_for_complex(src, half) => simple(Step::Copy),
            _ => Err(no_path(src, dst)),
        }
    }

    fn compound(&self, src: &Datatype, from: &[Member], dst: &Datatype, to: &[Member]) -> Result<Conversion> {
        let sources: FxHashMap<_, _> = from.iter().map(|member| (&member.name, member)).collect();
        let mut parts = Vec::<Part>::new();
        let mut written = Written::default();
        let mut needs_background = false;
        for target in by_offset(to) {
            let Some(source) = sources.get(&target.name) else {
                needs_background = true;
                continue;
            };
            let conversion = self.plan(&source.datatype, &target.datatype)?;
            needs_background |= conversion.needs_background;
            written.add(&conversion, target.offset)?;
            if let Some(Part { src_offset, dst_offset, conversion: last }) = parts.last_mut()
                && last.is_identity()
                && conversion.is_identity()
                && (*src_offset + last.src_size, *dst_offset + last.dst_size) == (source.offset, target.offset)
            {
                last.src_size += conversion.src_size;
                last.dst_size += conversion.dst_size;
            } else {
                parts.push(Part { src_offset: source.offset, dst_offset: target.offset, conversion });
            }
        }
        let (src_size, dst_size) = (src.size(), dst.size());
        let step = match &parts[..] {
            [Part { conversion: only, .. }] if only.is_identity() && [src_size, dst_size] == [only.src_size; 2] => {
                Step::Copy
            }
            _ => Step::Members(parts.into()),
        };
        Ok(Conversion { src_size, dst_size, step, written: written.finish(dst_size), needs_background })
    }
}

/// `None` unless every name of the source is one of the destination's.
fn by_name(from: &[EnumMember], to: &[EnumMember]) -> Option<Step> {
    let values: FxHashMap<_, _> = to.iter().map(|member| (&member.name, &member.value)).collect();
    let pairs = from.iter().map(|member| Some((member.value.clone(), (*values.get(&member.name)?).clone())));
    Some(Step::Enum(Rc::new(pairs.collect::<Option<_>>()?)))
}

fn repeated(base: Conversion, len: usize) -> Result<Conversion> {
    let (src_size, dst_size) = (base.src_size * len, base.dst_size * len);
    if base.is_identity() {
        return Ok(whole(src_size, dst_size, Step::Copy));
    }
    let mut written = Written::default();
    match base.written() {
        None => written.0.push(0..dst_size),
        Some([]) => {}
        Some(_) => (0..len).try_for_each(|index| written.add(&base, index * base.dst_size))?,
    }
    let written = written.finish(dst_size);
    let needs_background = base.needs_background;
    Ok(Conversion { src_size, dst_size, step: Step::Array { len, base: Rc::new(base) }, written, needs_background })
}

/// Whether `datatype` is one of the ways in which programs spelt a complex number before HDF5 had the class.
fn stands_for_complex(datatype: &Datatype, half: &Datatype) -> bool {
    let is = |member: &Member, names: &[&str]| {
        member.datatype == *half && names.iter().any(|name| *member.name == *name.as_bytes())
    };
    datatype.size() == 2 * half.size()
        && match datatype.class() {
            Class::Array { base, dims } => base == half && dims.len() == 1,
            Class::Compound(members) => matches!(by_offset(members)[..], [real, imaginary]
                if is(real, &["r", "re", "real"]) && is(imaginary, &["i", "im", "imag", "imaginary"])),
            _ => false,
        }
}

/// Ranges of a destination element, added in order and joined where they touch.
#[derive(Default)]
struct Written(Vec<Range<usize>>);

impl Written {
    fn add(&mut self, conversion: &Conversion, offset: usize) -> Result<()> {
        let all = 0..conversion.dst_size;
        for range in conversion.written().unwrap_or(std::slice::from_ref(&all)) {
            match self.0.last_mut() {
                Some(last) if last.end == offset + range.start => last.end = offset + range.end,
                _ => self.0.push(offset + range.start..offset + range.end),
            }
        }
        TypeError::check_limit("the number of separate parts of a converted element", self.0.len(), MAX_RANGES)
    }

    fn finish(self, size: usize) -> Option<Rc<[Range<usize>]>> {
        (self.0.first() != Some(&(0..size))).then(|| self.0.into())
    }
}
