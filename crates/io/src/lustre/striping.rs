//! Lustre's description of a layout, as bytes and as values. The structures are those of its `lustre_user.h`.

use crate::{Layout, Stripes};

const LOV_USER_MAGIC_V1: u32 = 0x0BD1_0BD0;
/// Adds the name of a pool.
const LOV_USER_MAGIC_V3: u32 = 0x0BD3_0BD0;
/// Adds the name of a pool, and a list of the targets to use.
const LOV_USER_MAGIC_SPECIFIC: u32 = 0x0BD5_0BD0;
const LOV_USER_MAGIC_COMP_V1: u32 = 0x0BD6_0BD0;
/// How a server stores a composite layout that has a self-extending component.
const LOV_USER_MAGIC_SEL: u32 = 0x0BD8_0BD0;

const LOV_PATTERN_RAID0: u32 = 0x1;
const LOV_PATTERN_MDT: u32 = 0x100;
const LOV_PATTERN_OVERSTRIPING: u32 = 0x200;

const LCME_FL_STALE: u32 = 0x1;
const LCME_FL_PREF_WR: u32 = 0x4;
const LCME_FL_INIT: u32 = 0x10;
const LCME_FL_EXTENSION: u32 = 0x40;
const LCME_FL_PARITY: u32 = 0x80;

/// Lets the server choose the first target.
const LOV_OFFSET_DEFAULT: u16 = u16::MAX;
/// A count of -1.
pub const LOV_ALL_STRIPES: u16 = u16::MAX;
/// A count of -32. With overstriping, -N asks for N stripes on every target.
const LOV_ALL_STRIPES_WIDE: u16 = 0xFFE0;
pub const LOV_MAX_STRIPE_COUNT: u16 = 2000;
/// Every stripe size is a multiple of this.
pub const LOV_MIN_STRIPE_SIZE: u32 = 64 << 10;
/// The end of a component that has none.
pub const LUSTRE_EOF: u64 = u64::MAX;

/// The lengths of `lov_user_md_v1`, `lov_comp_md_v1` and `lov_comp_md_entry_v1`, without the arrays that follow them.
const PLAIN_LEN: usize = 32;
const COMPOSITE_LEN: usize = 32;
const ENTRY_LEN: usize = 48;

/// The name of a pool of targets, padded with zeros.
pub type Pool = [u8; 16];
pub const NO_POOL: Pool = [0; 16];
/// Asks for no pool, whatever the directory has.
pub const LOV_POOL_IGNORE: Pool = *b"ignore\0\0\0\0\0\0\0\0\0\0";

/// The layout of a file, or the default of a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Striping {
    /// There is at least one, and they follow each other from offset 0. Of several mirrors, this is the one that is written.
    pub components: Vec<Component>,
    /// Whether it says more than `components` holds: mirrors, parity, compression or particular targets.
    pub is_special: bool,
}

/// One stretch of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Component {
    pub start: u64,
    pub end: u64,
    /// Zero leaves it to the server.
    pub size: u32,
    /// Zero leaves it to the server. Until the component has objects this is only a request, which may be negative.
    pub count: u16,
    pub pool: Pool,
    pub is_overstriped: bool,
    /// Data-on-MDT: the bytes are on the metadata server.
    pub is_on_mdt: bool,
    pub has_objects: bool,
    pub extension: Option<Extension>,
}

/// The part of a self-extending component that is given its targets step by step, while they have room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extension {
    pub start: u64,
    pub step_kib: u32,
}

/// Bytes in either order.
#[derive(Clone, Copy)]
struct Fields<'a> {
    bytes: &'a [u8],
    is_big_endian: bool,
}

impl<'a> Fields<'a> {
    /// Every magic number begins with 0x0B, which tells the order.
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, is_big_endian: bytes.first() == Some(&0x0B) }
    }

    fn part(self, offset: usize, len: usize) -> Option<Self> {
        Some(Self { bytes: self.bytes.get(offset..)?.get(..len)?, ..self })
    }

    fn little_endian<const N: usize>(self, offset: usize) -> Option<[u8; N]> {
        let mut field = *self.bytes.get(offset..)?.first_chunk()?;
        if self.is_big_endian {
            field.reverse();
        }
        Some(field)
    }

    fn u16(self, offset: usize) -> Option<u16> {
        self.little_endian(offset).map(u16::from_le_bytes)
    }

    fn u32(self, offset: usize) -> Option<u32> {
        self.little_endian(offset).map(u32::from_le_bytes)
    }

    fn u64(self, offset: usize) -> Option<u64> {
        self.little_endian(offset).map(u64::from_le_bytes)
    }
}

/// One entry of a composite layout.
struct Entry<'a> {
    flags: u32,
    start: u64,
    end: u64,
    plain: Fields<'a>,
}

impl<'a> Entry<'a> {
    /// `lov_comp_md_entry_v1`: id (4 bytes), flags (4), start (8), end (8), offset (4) and length (4) of a plain layout, and more.
    fn decode(composite: Fields<'a>, index: usize) -> Option<Self> {
        let entry = composite.part(COMPOSITE_LEN + index * ENTRY_LEN, ENTRY_LEN)?;
        let plain = composite.part(entry.u32(24)?.try_into().ok()?, entry.u32(28)?.try_into().ok()?)?;
        Some(Self { flags: entry.u32(4)?, start: entry.u64(8)?, end: entry.u64(16)?, plain })
    }
}

impl Striping {
    /// The value of the attribute `lustre.lov`. `None` if it is damaged, unknown or foreign, which means that the file's
    /// bytes are not in Lustre.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let fields = Fields::new(bytes);
        if !matches!(fields.u32(0)?, LOV_USER_MAGIC_COMP_V1 | LOV_USER_MAGIC_SEL) {
            // A file's layout ends with its objects, and a directory's has none.
            let flags = if bytes.len() > PLAIN_LEN + size_of::<Pool>() { LCME_FL_INIT } else { 0 };
            return Self::of_mirror(&[Entry { flags, start: 0, end: LUSTRE_EOF, plain: fields }]);
        }
        // `lov_comp_md_v1`: magic (4 bytes), length (4), generation (4), flags (2), number of entries (2), and more.
        let entries: Vec<_> = (0..fields.u16(14)?).map(|at| Entry::decode(fields, at.into())).collect::<Option<_>>()?;
        let mirrors: Vec<_> = entries.chunk_by(|_, next| next.start != 0).collect();
        let has = |mirror: &[Entry], flag: u32| mirror.iter().any(|entry| entry.flags & flag != 0);
        let mut usable: Vec<_> = mirrors.iter().filter(|mirror| !has(mirror, LCME_FL_PARITY)).collect();
        usable.sort_by_key(|mirror| (has(mirror, LCME_FL_STALE), !has(mirror, LCME_FL_PREF_WR)));
        let written = usable.into_iter().find_map(|mirror| Self::of_mirror(mirror))?;
        Some(Self { is_special: written.is_special || mirrors.len() > 1, ..written })
    }

    fn of_mirror(entries: &[Entry]) -> Option<Self> {
        let mut components = Vec::<Component>::new();
        let mut is_special = false;
        for entry in entries {
            if entry.start != components.last().map_or(0, |last| last.end) || entry.end < entry.start {
                return None;
            }
            let (component, says_more) = Component::decode(entry)?;
            is_special |= says_more;
            if entry.flags & LCME_FL_EXTENSION == 0 {
                components.push(component);
            } else {
                let extended = components.last_mut()?;
                extended.end = entry.end;
                extended.extension = Some(Extension { start: entry.start, step_kib: component.size });
            }
        }
        components.retain(|component| component.start < component.end);
        (!components.is_empty()).then_some(Self { components, is_special })
    }

    /// One component for the whole file.
    pub fn plain(component: Component) -> Self {
        let whole = Component { start: 0, end: LUSTRE_EOF, extension: None, ..component };
        Self { components: vec![whole], is_special: false }
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.components[..], [Component { end: LUSTRE_EOF, extension: None, .. }])
    }

    /// A directory's plain default takes what it leaves open from the default of the `root`, if that is plain too.
    pub fn completed(mut self, root: impl FnOnce() -> Option<Self>) -> Self {
        let is_plain = self.is_plain();
        let own = &mut self.components[0];
        if is_plain
            && (own.size == 0 || own.count == 0 || own.pool == NO_POOL)
            && let Some(root) = root().filter(Self::is_plain).map(|root| root.components[0])
        {
            own.size = if own.size == 0 { root.size } else { own.size };
            own.count = if own.count == 0 { root.count } else { own.count };
            own.pool = if own.pool == NO_POOL { root.pool } else { own.pool };
        }
        self
    }

    /// The component that holds the offset, or else the last.
    pub fn at(&self, offset: u64) -> Component {
        self.components[self.components.partition_point(|component| component.start <= offset) - 1]
    }

    /// A request for this layout, in this machine's byte order.
    pub fn encode(&self) -> Vec<u8> {
        if self.is_plain() {
            return self.components[0].encode();
        }
        let mut entries = Vec::new();
        for component in &self.components {
            let end = component.extension.map_or(component.end, |extension| extension.start);
            entries.push((0, component.start, end, component.encode()));
            if let Some(Extension { start, step_kib }) = component.extension {
                let plain = Component { size: step_kib, ..*component }.encode();
                entries.push((LCME_FL_EXTENSION, start, component.end, plain));
            }
        }
        let mut bytes = vec![0; COMPOSITE_LEN + entries.len() * ENTRY_LEN];
        for (index, (flags, start, end, plain)) in entries.iter().enumerate() {
            let at = COMPOSITE_LEN + index * ENTRY_LEN;
            let offset = bytes.len() as u32;
            put(&mut bytes, at + 4, flags.to_ne_bytes());
            put(&mut bytes, at + 8, start.to_ne_bytes());
            put(&mut bytes, at + 16, end.to_ne_bytes());
            put(&mut bytes, at + 24, offset.to_ne_bytes());
            put(&mut bytes, at + 28, (plain.len() as u32).to_ne_bytes());
            bytes.extend(plain);
        }
        let len = bytes.len() as u32;
        put(&mut bytes, 0, LOV_USER_MAGIC_COMP_V1.to_ne_bytes());
        put(&mut bytes, 4, len.to_ne_bytes());
        put(&mut bytes, 14, (entries.len() as u16).to_ne_bytes());
        bytes
    }

    /// Whether [`Striping::layout`] depends on the number of targets.
    pub fn awaits_targets(&self) -> bool {
        self.components.iter().any(|component| !component.has_objects && component.count > 1)
    }

    /// What a file's stripes are or will be, on a file system with so many `targets`.
    pub fn layout(&self, targets: Option<u16>) -> Option<Layout> {
        let stripes = |component: &Component| {
            let size = if component.is_on_mdt { component.end } else { component.size.into() };
            (component.start, Stripes { size, count: component.width(targets).into() })
        };
        Layout::new(self.components.iter().map(stripes).collect())
    }
}

fn put<const N: usize>(bytes: &mut [u8], offset: usize, field: [u8; N]) {
    bytes[offset..offset + N].copy_from_slice(&field);
}

impl Component {
    /// Leaves everything to the server.
    pub const UNSPECIFIED: Self = Self {
        start: 0,
        end: LUSTRE_EOF,
        size: 0,
        count: 0,
        pool: NO_POOL,
        is_overstriped: false,
        is_on_mdt: false,
        has_objects: false,
        extension: None,
    };

    /// Also tells whether the bytes say more than the result holds.
    ///
    /// `lov_user_md_v3`: magic (4 bytes), pattern (4), identity (16), size (4), count (2), first target (2), pool (16).
    fn decode(&Entry { flags, start, end, plain }: &Entry) -> Option<(Self, bool)> {
        let (magic, pattern) = (plain.u32(0)?, plain.u32(4)?);
        let mut pool = match magic {
            LOV_USER_MAGIC_V1 => NO_POOL,
            LOV_USER_MAGIC_V3 | LOV_USER_MAGIC_SPECIFIC => *plain.bytes.get(PLAIN_LEN..)?.first_chunk()?,
            _ => return None,
        };
        pool.iter_mut().skip_while(|byte| **byte != 0).for_each(|byte| *byte = 0);
        let component = Self {
            start,
            end,
            size: plain.u32(24)?,
            count: plain.u16(28)?,
            pool,
            is_overstriped: pattern & LOV_PATTERN_OVERSTRIPING != 0,
            is_on_mdt: pattern & LOV_PATTERN_MDT != 0,
            has_objects: flags & LCME_FL_INIT != 0,
            extension: None,
        };
        let has_other_pattern = pattern & !(LOV_PATTERN_RAID0 | LOV_PATTERN_MDT | LOV_PATTERN_OVERSTRIPING) != 0;
        Some((component, has_other_pattern || magic == LOV_USER_MAGIC_SPECIFIC))
    }

    fn encode(&self) -> Vec<u8> {
        let has_pool = self.pool != NO_POOL;
        let pattern = match (self.is_on_mdt, self.is_overstriped) {
            (true, _) => LOV_PATTERN_MDT,
            (false, true) => LOV_PATTERN_RAID0 | LOV_PATTERN_OVERSTRIPING,
            (false, false) => LOV_PATTERN_RAID0,
        };
        let mut bytes = vec![0; PLAIN_LEN];
        put(&mut bytes, 0, if has_pool { LOV_USER_MAGIC_V3 } else { LOV_USER_MAGIC_V1 }.to_ne_bytes());
        put(&mut bytes, 4, pattern.to_ne_bytes());
        put(&mut bytes, 24, self.size.to_ne_bytes());
        put(&mut bytes, 28, self.count.to_ne_bytes());
        put(&mut bytes, 30, LOV_OFFSET_DEFAULT.to_ne_bytes());
        if has_pool {
            bytes.extend(self.pool);
        }
        bytes
    }

    /// The number of stripes that it has, or that a file system with so many `targets` would give it.
    pub fn width(&self, targets: Option<u16>) -> u16 {
        let is_negative = self.count >= LOV_ALL_STRIPES_WIDE;
        let width = match (self.has_objects, self.is_overstriped, is_negative) {
            _ if self.is_on_mdt => 1,
            (_, true, true) => targets.unwrap_or(1).saturating_mul(self.count.wrapping_neg()),
            (_, false, true) => targets.unwrap_or(1),
            (false, false, false) => self.count.min(targets.unwrap_or(self.count)),
            _ => self.count,
        };
        width.clamp(1, LOV_MAX_STRIPE_COUNT)
    }
}
