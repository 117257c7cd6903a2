//! The superblock and its extension (specification, II).

use super::cache_image::CacheImage;
use super::codec::max_of_width;
use super::driver_info::DriverInfo;
use super::header::{Block, Header};
use super::message::{self, BtreeK, FileSpaceInfo, Message, SharedTable, kind};
use super::{Addr, Damage, Decoder, Encoder, FormatError, Source, UNDEFINED, Widths};

pub const SIGNATURE: [u8; 8] = *b"\x89HDF\r\n\x1a\n";

/// No superblock is longer.
pub const MAX_LEN: usize = 256;

/// The smallest user block. Larger ones are powers of two.
pub const MIN_USER_BLOCK: u64 = 512;

/// Consistency flags. Stock heeds them only in version 3.
pub const OPEN_FOR_WRITE: u8 = 1;
pub const OPEN_FOR_SWMR_WRITE: u8 = 4;

/// The flags while h5keel is changing a file. Stock accepts this bit in every version, and never acts on it.
/// Releases before 1.8 set it too, but only together with [`OPEN_FOR_WRITE`].
pub const BEING_CHANGED: u8 = 2;

/// The length of an [`Origin`].
pub const ORIGIN_LEN: u64 = 16;
const ORIGIN_SIGNATURE: &[u8; 7] = b"h5keel\0";

const WHAT: &str = "superblock";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Superblock {
    pub version: u8,
    pub widths: Widths,
    pub flags: u8,
    /// Where the superblock lies in the file, and so what every address counts from.
    pub base: u64,
    /// The end of the address space. Like any address it leaves out the user block.
    pub end: Addr,
    /// The root group's object header.
    pub root: Addr,
    /// The extension's object header, or [`UNDEFINED`].
    pub extension: Addr,
    /// From version 2 these are the defaults, which an [`Extension`] may override.
    pub k: BtreeK,
    /// The driver information block of versions 0 and 1, or [`UNDEFINED`].
    pub driver_info: Addr,
    pub origin: Option<Origin>,
    /// The stored end address counts from this. It differs from `base` if a user block was put in front later.
    stored_base: u64,
    /// The rest of the root's symbol table entry in versions 0 and 1: its name and its cache.
    root_entry: (u64, [u8; 24]),
}

/// What h5keel keeps just after the superblock of a file that it created. Nothing leads there, so to other software
/// the bytes are padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The program has not flushed or closed the file. That no longer holds if the end address differs from this one,
    /// for then other software has edited it.
    Unflushed(Addr),
    /// It has been flushed, with nothing in it.
    Empty,
    /// A number that never changes, and tells this file from one that is later created in its place.
    Filled(u64),
}

impl Origin {
    fn decode(bytes: &[u8]) -> Option<Self> {
        let (kind, rest) = bytes.strip_prefix(ORIGIN_SIGNATURE)?.split_first()?;
        let value = u64::from_le_bytes(*rest.first_chunk()?);
        [Self::Unflushed(value), Self::Empty, Self::Filled(value)].get(usize::from(*kind)).copied()
    }

    fn encode(self, e: &mut Encoder<'_>) {
        let (kind, value) = match self {
            Self::Unflushed(end) => (0, end),
            Self::Empty => (1, 0),
            Self::Filled(hash) => (2, hash),
        };
        e.bytes(ORIGIN_SIGNATURE).u8(kind).bytes(&value.to_le_bytes());
    }
}

/// The file offsets at which a signature may stand, in the order to try them.
pub fn candidates(file_len: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(0), |&offset: &u64| offset.checked_mul(2).map(|next| next.max(MIN_USER_BLOCK)))
        .take_while(move |&offset| file_len.saturating_sub(offset) >= SIGNATURE.len() as u64)
}

impl Superblock {
    /// A superblock of version 2 or 3 that is to follow a user block of `base` bytes. It has no root yet.
    pub fn new(version: u8, widths: Widths, base: u64) -> Self {
        Self {
            version,
            widths,
            flags: 0,
            base,
            end: 0,
            root: UNDEFINED,
            extension: UNDEFINED,
            k: BtreeK::DEFAULT,
            driver_info: UNDEFINED,
            origin: None,
            stored_base: base,
            root_entry: (0, [0; 24]),
        }
    }

    /// Searches a file. `read` fills a buffer from a file offset, and is never asked to pass `file_len`.
    pub fn find<E: From<FormatError>>(
        file_len: u64,
        mut read: impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<Self, E> {
        for offset in candidates(file_len) {
            let mut bytes = [0; MAX_LEN];
            let bytes = &mut bytes[..(file_len - offset).min(MAX_LEN as u64) as usize];
            read(offset, bytes)?;
            if bytes.starts_with(&SIGNATURE) {
                return Ok(Self::decode(bytes, offset)?);
            }
        }
        Err(FormatError::NotHdf5.into())
    }

    /// `bytes` were read at file offset `base`, and may run past the superblock.
    pub fn decode(bytes: &[u8], base: u64) -> Result<Self, FormatError> {
        if !bytes.starts_with(&SIGNATURE) {
            return Err(FormatError::NotHdf5);
        }
        let mut d = Decoder::new(WHAT, bytes, Widths::DEFAULT).at(base);
        d.skip(SIGNATURE.len())?;
        let version = d.version(0..=3)?;
        if version < 2 {
            d.expect_u8("free-space version", 0)?;
            d.expect_u8("symbol table entry version", 0)?;
            d.skip(1)?;
            d.expect_u8("shared header version", 0)?;
        }
        let mut width = |field| match d.u8()? {
            width @ (2 | 4 | 8 | 16 | 32) => Ok(width),
            width => Err(d.invalid(field, width)),
        };
        let widths = Widths { offset: width("size of offsets")?, length: width("size of lengths")? };
        let fixed = d.position();
        let mut d = Decoder::new(WHAT, bytes, widths).at(base);
        d.skip(fixed)?;

        let mut block = Self::new(version, widths, base);
        if version < 2 {
            d.skip(1)?;
            (block.k.group_leaf, block.k.group_internal) = (d.u16()?, d.u16()?);
            block.flags = d.u32()? as u8;
            if version == 1 {
                block.k.chunk = d.u16()?;
                d.skip(2)?;
            }
            block.k.check(&d)?;
        } else {
            block.flags = d.u8()?;
        }
        (block.stored_base, block.extension) = (d.addr()?, d.addr()?);
        let stored_end = d.addr()?;
        if version < 2 {
            block.driver_info = d.addr()?;
            let name = d.length()?;
            block.root = d.addr()?;
            block.root_entry = (name, d.array()?);
        } else {
            block.root = d.addr()?;
            d.checksum()?;
            block.origin = Origin::decode(d.rest());
        }
        let end = stored_end.checked_sub(block.stored_base).filter(|end| end.saturating_add(base) != UNDEFINED);
        block.end = end.ok_or_else(|| d.invalid("end address", stored_end))?;
        if block.root == UNDEFINED {
            return Err(d.damaged(Damage::Missing("root group")));
        }
        Ok(block)
    }

    pub fn encoded_len(&self) -> u64 {
        let (offset, length) = (u64::from(self.widths.offset), u64::from(self.widths.length));
        match self.version {
            0 => 48 + 5 * offset + length,
            1 => 52 + 5 * offset + length,
            _ => 16 + 4 * offset,
        }
    }

    /// The greatest end address that the file's widths can express.
    pub fn max_end(&self) -> Addr {
        (max_of_width(self.widths.offset) - 1).saturating_sub(self.stored_base)
    }

    /// The bytes for address 0, in the superblock's own version, and then its [`Origin`].
    pub fn encode(&self) -> Result<Vec<u8>, FormatError> {
        FormatError::check_limit("the file's size", self.end, self.max_end())?;
        let Widths { offset, length } = self.widths;
        Ok(Encoder::collect(self.widths, |e| {
            e.bytes(&SIGNATURE).u8(self.version);
            if self.version < 2 {
                e.zeros(4).u8(offset).u8(length).u8(0);
                e.u16(self.k.group_leaf).u16(self.k.group_internal).u32(self.flags.into());
                if self.version == 1 {
                    e.u16(self.k.chunk).u16(0);
                }
            } else {
                e.u8(offset).u8(length).u8(self.flags);
            }
            e.addr(self.stored_base).addr(self.extension).addr(self.stored_base + self.end);
            if self.version < 2 {
                e.addr(self.driver_info).length(self.root_entry.0).addr(self.root).bytes(&self.root_entry.1);
            } else {
                e.addr(self.root).checksum();
                self.origin.inspect(|origin| origin.encode(e));
            }
        }))
    }

    /// Whether stock would refuse the file as still open for writing.
    pub fn is_marked_open(&self) -> bool {
        self.version >= 3 && self.flags & (OPEN_FOR_WRITE | OPEN_FOR_SWMR_WRITE) != 0
    }

    /// Whether h5keel has begun to change the file, and has not closed it.
    pub fn is_being_changed(&self) -> bool {
        self.flags == BEING_CHANGED
    }

    /// Whether any program has begun to change the file and has not closed it.
    pub fn has_writer(&self) -> bool {
        self.is_being_changed() || self.is_marked_open()
    }

    /// Whether h5keel has created the file, and has not yet made it [`Origin::Filled`].
    pub fn awaits_number(&self) -> bool {
        matches!(self.origin, Some(Origin::Unflushed(_) | Origin::Empty))
    }

    pub fn was_never_flushed(&self) -> bool {
        self.origin == Some(Origin::Unflushed(self.end))
    }

    /// False if `later` cannot be what edits have made of this file, which then has been created anew.
    pub fn may_have_become(&self, later: &Self) -> bool {
        let is_same_origin = match self.origin {
            Some(Origin::Unflushed(_) | Origin::Empty) => later.origin.is_some(),
            origin => later.origin == origin,
        };
        // While a file is being changed its end address runs ahead, and the close brings it back. A close also gives
        // back free space, which only a file's own number can tell from a new beginning.
        let has_number = matches!(self.origin, Some(Origin::Filled(_)));
        let has_shrunk = !has_number && !self.is_being_changed() && later.end < self.end;
        is_same_origin
            && !has_shrunk
            && (self.version, self.widths, self.root) == (later.version, later.widths, later.root)
    }

    /// The cache image alone, since it may hold blocks that [`Superblock::read_extension`] needs.
    pub fn read_cache_image(&self, source: &dyn Source) -> Result<Option<CacheImage>, FormatError> {
        if self.extension == UNDEFINED {
            return Ok(None);
        }
        let header = Header::read(source, self.extension)?;
        let Some(message) = header.find(kind::CACHE_IMAGE) else { return Ok(None) };
        let place = CacheImage::decode_message(&message.body, self.widths).map_err(|error| error.at(self.extension))?;
        place.map(|place| CacheImage::read(source, place)).transpose()
    }

    pub fn read_driver_info(&self, source: &(impl Source + ?Sized)) -> Result<Option<DriverInfo>, FormatError> {
        if self.driver_info != UNDEFINED {
            return DriverInfo::read_block(source, self.driver_info).map(Some);
        }
        if self.extension == UNDEFINED {
            return Ok(None);
        }
        let header = Header::read(source, self.extension)?;
        header.find(kind::DRIVER_INFO).map(|message| DriverInfo::decode_message(&message.body)).transpose()
    }

    /// The file-wide facts that lie outside the superblock, or their defaults.
    pub fn read_extension(&self, source: &(impl Source + ?Sized)) -> Result<Extension, FormatError> {
        let mut found = Extension {
            k: self.k,
            driver: self.read_driver_info(source)?,
            file_space: None,
            shared: None,
            cache_image: None,
            forbidding: None,
            wants_mark: false,
        };
        if self.extension == UNDEFINED {
            return Ok(found);
        }
        let header = Header::read(source, self.extension)?;
        header.check_unknown()?;
        found.forbidding = header.forbidding();
        found.wants_mark = header.messages.iter().any(Message::wants_mark);
        for entry in &header.messages {
            let body = &entry.body;
            match entry.kind {
                kind::BTREE_K => found.k = BtreeK::decode(body)?,
                // Stock ignores one that a release which did not know it has edited the file under.
                kind::FILE_SPACE_INFO if entry.flags & message::flag::WAS_UNKNOWN == 0 => {
                    found.file_space = Some(FileSpaceInfo::decode(body, self.widths)?);
                }
                kind::SHARED_TABLE => found.shared = Some(SharedTable::read(source, body)?),
                kind::CACHE_IMAGE => found.cache_image = CacheImage::decode_message(body, self.widths)?,
                _ => {}
            }
        }
        Ok(found)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extension {
    /// The values in force, wherever they were stored.
    pub k: BtreeK,
    /// How a driver has spread the file over several, as of the open.
    pub driver: Option<DriverInfo>,
    pub file_space: Option<FileSpaceInfo>,
    pub shared: Option<SharedTable>,
    /// Where the [`CacheImage`] is. All other metadata must be read through it.
    pub cache_image: Option<Block>,
    /// The kind of an unknown message that forbids writing to the file.
    pub forbidding: Option<u16>,
    /// Whether a message must be [marked](Message::wants_mark) when the file changes.
    pub wants_mark: bool,
}
