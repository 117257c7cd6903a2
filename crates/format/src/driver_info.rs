//! What a driver that spreads a file over several records of that (specification, II.B and IV.A.2.u).

use super::header::{Block, Header};
use super::message::{Message, flag, kind};
use super::{Addr, Decoder, Encoder, FormatError, Source, Widths, checksum};

const WHAT: &str = "driver information";
const FAMILY: [u8; 8] = *b"NCSAfami";
const MULTI: [u8; 8] = *b"NCSAmult";

/// What comes before the driver's own bytes, in a block and in a message.
const BLOCK_PREFIX_LEN: u64 = 16;
const MESSAGE_PREFIX_LEN: usize = 11;

/// Stock decodes no more than this.
pub const MAX_LEN: usize = 1024;

/// The kinds of data that the multi driver tells apart are numbered from 1 to this, as in `H5FD_mem_t`.
pub const KINDS: u8 = 6;
pub const SUPERBLOCK: u8 = 1;
pub const RAW_DATA: u8 = 3;
pub const GLOBAL_HEAP: u8 = 4;
pub const HEADERS: u8 = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DriverInfo {
    Family { member_size: u64 },
    Multi(Multi),
    Unknown,
}

/// The members of a file of the multi or the split driver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Multi {
    /// For each kind of data, the kind whose member holds it. Zero stands for its own.
    pub map: [u8; KINDS as usize],
    /// One for each of [`Multi::owners`].
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub kind: u8,
    /// The first offset that it holds, and how many are in use.
    pub start: u64,
    pub len: u64,
    /// `%s` stands for the name of the file.
    pub name: Vec<u8>,
}

impl Multi {
    /// The kinds that have members under a `map`, in the order in which they are stored.
    pub fn owners(map: [u8; KINDS as usize]) -> Vec<u8> {
        let mut owners = Vec::new();
        for owner in (1..=KINDS).map(|kind| Self::owner(map, kind)) {
            if !owners.contains(&owner) {
                owners.push(owner);
            }
        }
        owners
    }

    fn owner(map: [u8; KINDS as usize], kind: u8) -> u8 {
        Some(map[usize::from(kind) - 1]).filter(|owner| *owner != 0).unwrap_or(kind)
    }

    /// The member that holds a kind of data.
    pub fn member(&self, kind: u8) -> &Member {
        let owner = Self::owner(self.map, kind);
        self.members.iter().find(|member| member.kind == owner).expect("every owner has a member")
    }

    fn decode(mut d: Decoder<'_>) -> Result<Self, FormatError> {
        let map: [u8; KINDS as usize] = d.array()?;
        if let Some(unknown) = map.into_iter().find(|owner| *owner > KINDS) {
            return Err(d.invalid("kind of data", unknown));
        }
        d.skip(2)?;
        let member = |kind| Ok(Member { kind, start: d.u64()?, len: d.u64()?, name: Vec::new() });
        let mut members = Self::owners(map).into_iter().map(member).collect::<Result<Vec<_>, FormatError>>()?;
        for member in &mut members {
            member.name = d.c_string()?.to_vec();
            d.skip(7 - member.name.len() % 8)?;
        }
        Ok(Self { map, members })
    }

    fn encode(&self, e: &mut Encoder<'_>) {
        e.bytes(&self.map).zeros(2);
        self.members.iter().for_each(|member| _ = e.u64(member.start).u64(member.len));
        self.members.iter().for_each(|member| _ = e.bytes(&member.name).zeros(8 - member.name.len() % 8));
    }
}

impl DriverInfo {
    fn decode(name: [u8; 8], mut d: Decoder<'_>) -> Result<Self, FormatError> {
        Ok(match name {
            FAMILY => Self::Family { member_size: d.u64()? },
            MULTI => Self::Multi(Multi::decode(d)?),
            _ => Self::Unknown,
        })
    }

    /// The block of a superblock of version 0 or 1.
    pub fn read_block(source: &(impl Source + ?Sized), addr: Addr) -> Result<Self, FormatError> {
        let prefix = source.block(WHAT, addr, BLOCK_PREFIX_LEN)?;
        let mut d = Decoder::new(WHAT, &prefix, Widths::DEFAULT).at(addr);
        d.version(0..=0)?;
        d.skip(3)?;
        let (len, name) = (d.u32()?, d.array()?);
        let bytes = source.block(WHAT, addr + BLOCK_PREFIX_LEN, len.into())?;
        Self::decode(name, Decoder::new(WHAT, &bytes, Widths::DEFAULT).at(addr))
    }

    pub fn decode_message(body: &[u8]) -> Result<Self, FormatError> {
        let mut d = Decoder::new(WHAT, body, Widths::DEFAULT);
        d.version(0..=0)?;
        let (name, len) = (d.array()?, d.u16()?);
        Self::decode(name, d.take(len)?)
    }

    /// The driver's own bytes.
    pub fn encode(&self) -> Vec<u8> {
        Encoder::collect(Widths::DEFAULT, |e| match self {
            Self::Family { member_size } => _ = e.u64(*member_size),
            Self::Multi(multi) => multi.encode(e),
            Self::Unknown => {}
        })
    }

    /// The message for a superblock's extension, of what [`DriverInfo::encode`] gives at most [`MAX_LEN`] bytes for.
    pub fn message(&self) -> Message {
        let (name, bytes) = (if matches!(self, Self::Multi(_)) { MULTI } else { FAMILY }, self.encode());
        let fields = |e: &mut Encoder<'_>| _ = e.u8(0).bytes(&name).u16(bytes.len() as u16).bytes(&bytes);
        Message::build(kind::DRIVER_INFO, flag::DONT_SHARE, Widths::DEFAULT, fields)
    }

    /// The write that changes the block at `addr` to this, which differs from it only in numbers.
    pub fn block_patch(&self, addr: Addr) -> (Addr, Vec<u8>) {
        (addr + BLOCK_PREFIX_LEN, self.encode())
    }

    /// The same for the message in the `extension`. Each write is a whole block of that header.
    pub fn message_patches(&self, source: &dyn Source, extension: Addr) -> Result<Vec<(Addr, Vec<u8>)>, FormatError> {
        let header = Header::read(source, extension)?;
        let Some(old) = header.find(kind::DRIVER_INFO).map(|message| &message.body) else { return Ok(Vec::new()) };
        let (new, mut patches) = (self.encode(), Vec::new());
        FormatError::check_inside(WHAT, 0, (MESSAGE_PREFIX_LEN + new.len()) as u64, old.len() as u64)?;
        for block in header.continuations.iter().chain([&Block { addr: extension, len: header.first_chunk_len }]) {
            let mut bytes = source.block(WHAT, block.addr, block.len)?.to_vec();
            // A deleted message may hold the same bytes, and it does no harm to change those too.
            let places: Vec<_> = (0..).zip(bytes.windows(old.len())).filter(|it| it.1 == old).map(|it| it.0).collect();
            for place in &places {
                bytes[place + MESSAGE_PREFIX_LEN..][..new.len()].copy_from_slice(&new);
            }
            if let Some((covered, sum)) = bytes.split_last_chunk_mut().filter(|_| header.version > 1) {
                *sum = checksum::lookup3(covered).to_le_bytes();
            }
            patches.extend((!places.is_empty()).then_some((block.addr, bytes)));
        }
        Ok(patches)
    }
}
