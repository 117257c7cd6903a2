//! The szip filter, through the system's libaec, which is loaded when first needed.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::rc::Rc;

use super::bits::load;
use super::error::{Result, SZIP_LIBRARY};
use super::facts::ChunkFacts;
use super::shuffle::Shuffle;
use super::transform::{Checksums, Failure, Outcome, Transform, append, copy, front, grow};
use crate::datatype::ByteOrder;
use crate::pipeline::Filter;

const LITTLE_ENDIAN: u32 = 8;
const BIG_ENDIAN: u32 = 16;

/// `SZ_MEM_ERROR`.
const NO_MEMORY: c_int = -4;

const MAX_PIXELS_PER_BLOCK: u32 = 32;
const MAX_BLOCKS_PER_SCANLINE: u32 = 128;
const MAX_PIXELS_PER_SCANLINE: u32 = MAX_PIXELS_PER_BLOCK * MAX_BLOCKS_PER_SCANLINE;

/// `SZ_com_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Parameters {
    options: c_int,
    bits_per_pixel: c_int,
    pixels_per_block: c_int,
    pixels_per_scanline: c_int,
}

impl Parameters {
    fn pixel_len(&self) -> usize {
        (self.bits_per_pixel as usize).div_ceil(8).next_power_of_two()
    }

    /// # Safety
    /// `call` is one of a [`Library`] that is still loaded.
    unsafe fn run(mut self, call: Call, input: &[u8], out: &mut [u8]) -> Outcome<usize> {
        let mut len = out.len();
        // SAFETY: the caller's contract, and both buffers are as long as stated.
        match unsafe { call(out.as_mut_ptr(), &mut len, input.as_ptr(), input.len(), &mut self) } {
            0 if len <= out.len() => Ok(len),
            NO_MEMORY => Err(Failure::Memory),
            _ => Err(Failure::Refused),
        }
    }
}

type Call = unsafe extern "C" fn(*mut u8, *mut usize, *const u8, usize, *mut Parameters) -> c_int;

#[derive(Debug)]
pub struct Library {
    compress: Call,
    decompress: Call,
    pub encodes: bool,
    _handle: libloading::Library,
}

impl Library {
    pub fn load() -> Option<Self> {
        // SAFETY: the library of this name has szlib.h's interface, and loading it runs nothing of consequence.
        unsafe {
            let handle = libloading::Library::new(SZIP_LIBRARY).ok()?;
            Some(Self {
                compress: *handle.get(b"SZ_BufftoBuffCompress\0").ok()?,
                decompress: *handle.get(b"SZ_BufftoBuffDecompress\0").ok()?,
                encodes: handle.get::<unsafe extern "C" fn() -> c_int>(b"SZ_encoder_enabled\0").ok()?() > 0,
                _handle: handle,
            })
        }
    }
}

/// The user's options and pixels per block, then the bits per pixel and the pixels per scanline.
pub fn local_values(filter: &Filter, facts: &ChunkFacts<'_>) -> Result<Vec<u32>> {
    let &[options, per_block @ 1..=MAX_PIXELS_PER_BLOCK, ..] = &filter.values[..] else {
        return Err(filter.bad_parameters());
    };
    let size = 8 * facts.datatype.size();
    let bits = facts.datatype.innermost().class().bits();
    // An optional filter is kept for a size that it cannot code, and every chunk then skips it.
    let bits = bits.filter(|bits| bits.order != ByteOrder::Vax && (size <= 32 || size == 64 || filter.is_optional()));
    let bits = bits.ok_or_else(|| filter.unsuitable(facts.datatype))?;
    let per_pixel = match if bits.offset == 0 { bits.precision } else { size } {
        25..=32 => 32,
        33..=64 => 64,
        precision => precision as u32,
    };
    let row = facts.dims.last().copied().unwrap_or(1);
    let elements = facts.elements(filter)?;
    if elements < per_block {
        return Err(filter.unsuitable(format_args!("chunks of {elements} elements, in blocks of {per_block}")));
    }
    let per_scanline = if row < per_block.into() { elements } else { row as u32 };
    let order = if bits.order == ByteOrder::Big { BIG_ENDIAN } else { LITTLE_ENDIAN };
    let options = options & !(LITTLE_ENDIAN | BIG_ENDIAN) | order;
    Ok(vec![options, per_block, per_pixel, per_scanline.min(per_block * MAX_BLOCKS_PER_SCANLINE)])
}

pub struct Szip {
    library: Rc<Library>,
    parameters: Parameters,
    /// Pixels of 32 and 64 bits are shuffled, and coded as bytes.
    shuffle: Option<Shuffle>,
    scanlines: Vec<u8>,
}

impl Szip {
    /// The library trusts its parameters, so those from a file are checked here.
    pub fn new(library: Rc<Library>, values: &[u32]) -> Option<Self> {
        let &[options, per_block @ 2..=MAX_PIXELS_PER_BLOCK, per_pixel @ (1..=32 | 64), per_scanline] = values else {
            return None;
        };
        let parameters = Parameters {
            options: options as c_int,
            bits_per_pixel: per_pixel as c_int,
            pixels_per_block: per_block as c_int,
            pixels_per_scanline: per_scanline as c_int,
        };
        let is_sound = per_block % 2 == 0 && (1..=MAX_PIXELS_PER_SCANLINE).contains(&per_scanline);
        let shuffle = Shuffle::new(&[per_pixel / 8]).filter(|_| matches!(per_pixel, 32 | 64));
        is_sound.then_some(Self { library, parameters, shuffle, scanlines: Vec::new() })
    }

    /// Without a word, the library drops a partial pixel, and garbles a chunk in which a pixel has a bit set past its
    /// precision. That is usual after a shuffle, and for elements of three bytes.
    fn check_pixels(&self, input: &[u8]) -> Outcome<()> {
        let bits = self.parameters.bits_per_pixel as usize;
        let big_endian = self.parameters.options as u32 & BIG_ENDIAN != 0;
        let pixel = self.parameters.pixel_len();
        let is_whole = !input.is_empty() && input.len().is_multiple_of(pixel);
        let fits = |bytes| load(bytes, big_endian) >> bits == 0;
        if is_whole && (bits == 8 * pixel || input.chunks_exact(pixel).all(fits)) {
            Ok(())
        } else {
            Err(Failure::Refused)
        }
    }
}

impl Transform for Szip {
    /// Like stock, it fails on a chunk that does not shrink.
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        self.check_pixels(input)?;
        append(out, &u32::try_from(input.len()).map_err(|_| Failure::Refused)?.to_le_bytes())?;
        let start = out.len();
        // SAFETY: `self.library` keeps the function loaded.
        let len = unsafe { self.parameters.run(self.library.compress, input, grow(out, input.len())?) }?;
        out.truncate(start + len);
        Ok(())
    }

    /// A stream that ends early is no error to the library. If it has scanlines to strip of their padding, it even
    /// claims the whole length, and gives memory that it never wrote. So it is asked for the padded scanlines.
    fn decode(&mut self, input: &[u8], out: &mut [u8], _: Checksums) -> Outcome<usize> {
        let (&len, coded) = input.split_first_chunk().ok_or(Failure::Refused)?;
        let len = u32::from_le_bytes(len) as usize;
        let mut padded = self.parameters;
        let pixel = padded.pixel_len();
        let pixels = padded.pixels_per_scanline as usize;
        // An earlier filter may have left a partial pixel. The library codes it as a whole one, as part of the last
        // scanline's padding. It is lost if there is no such padding, or if the pixels are shuffled.
        let is_kept = self.shuffle.is_none() && !(len / pixel).is_multiple_of(pixels);
        // Such a chunk holds no elements, so a narrow precision has most likely dropped some of its bits.
        if (padded.bits_per_pixel as usize) < 8 * pixel && !len.is_multiple_of(pixel) {
            return Err(Failure::Refused);
        }
        let out = front(out, if is_kept { len } else { len - len % pixel })?;
        padded.pixels_per_scanline = pixels.next_multiple_of(padded.pixels_per_block as usize) as c_int;
        if self.shuffle.is_some() {
            padded.bits_per_pixel = 8;
        }
        let [line, stride] = [pixels, padded.pixels_per_scanline as usize].map(|pixels| pixels * padded.pixel_len());
        let lines = out.len().div_ceil(line);
        let coded_len = out.len().next_multiple_of(padded.pixel_len());
        self.scanlines.clear();
        let room = grow(&mut self.scanlines, coded_len + lines.saturating_sub(1) * (stride - line))?;
        // SAFETY: `self.library` keeps the function loaded.
        if unsafe { padded.run(self.library.decompress, coded, room) }? != room.len() {
            return Err(Failure::Refused);
        }
        for number in (1..lines).take_while(|_| stride != line) {
            room.copy_within(number * stride..room.len().min(number * stride + line), number * line);
        }
        match &mut self.shuffle {
            Some(shuffle) => shuffle.decode(&room[..out.len()], out, Checksums::Skip),
            None => copy(&room[..out.len()], out),
        }
    }
}
