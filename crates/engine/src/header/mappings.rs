//! The stored list of a virtual dataset's mappings.

use h5keel_format::selection::{Coords, Dataspace, Kind};
use h5keel_format::{Allowance, Decoder, Extent, UNDEFINED, UNLIMITED, Widths};

use crate::causes::Misuse;
use crate::error::{Error, Result};
use crate::properties::VirtualMapping;

/// From version 1 of the list, a name may be that of an earlier mapping, and the file may be the dataset's own.
const EARLIER_FILE: u8 = 1;
const EARLIER_DATASET: u8 = 2;
const SAME_FILE: u8 = 4;

/// The specification's "global heap block for virtual datasets".
pub fn decode_mappings(bytes: &[u8], widths: Widths, extent: &Extent) -> Result<Vec<VirtualMapping>> {
    const WHAT: &str = "list of virtual mappings";
    let mut d = Decoder::new(WHAT, bytes, widths);
    let mut allowance = Allowance::new(WHAT, UNDEFINED, bytes.len() as u64);
    let version = d.version(0..=1)?;
    let mut mappings = Vec::<VirtualMapping>::new();
    for _ in 0..d.length()? {
        let flags = if version == 0 { 0 } else { d.flags(EARLIER_FILE | EARLIER_DATASET | SAME_FILE)? };
        let mut name = |flag, of: fn(&VirtualMapping) -> &Vec<u8>| {
            if flags & flag == 0 {
                return d.c_string().map(<[u8]>::to_vec);
            }
            let index = d.length()?;
            mappings.get(index as usize).map(of).cloned().ok_or_else(|| d.invalid("earlier mapping", index))
        };
        let file = if flags & SAME_FILE == 0 { name(EARLIER_FILE, |earlier| &earlier.file)? } else { b".".to_vec() };
        let dataset = name(EARLIER_DATASET, |earlier| &earlier.dataset)?;
        allowance.spend(file.len() + dataset.len())?;
        let mut source = Dataspace::decode_selection(&mut d, None)?;
        // A source's extent is not stored. Stock reports the least that holds the selection.
        if source.kind() == Kind::Hyperslabs {
            source.set_extent(Extent::fixed(&reach(&source)));
        }
        let selection = Dataspace::decode_selection(&mut d, Some(extent.clone()))?;
        mappings.push(VirtualMapping { selection, file, dataset, source });
    }
    d.checksum()?;
    Ok(mappings)
}

/// The least size that holds a selection along each dimension, or zero where it is unlimited.
pub fn reach(selection: &Dataspace) -> Coords {
    let high = selection.bounds().map_or(Coords::from_elem(UNLIMITED, selection.rank()), |(_, high)| high);
    high.iter().map(|high| high.wrapping_add(1)).collect()
}

/// Fails unless a virtual dataset of these `dims` holds all the limited selections of its mappings.
pub fn check_holds(dims: &[u64], mappings: &[VirtualMapping]) -> Result<()> {
    let fits = |selection: &Dataspace| {
        selection.rank() == dims.len() && reach(selection).iter().zip(dims).all(|(reach, dim)| reach <= dim)
    };
    if mappings.iter().all(|mapping| fits(&mapping.selection)) {
        return Ok(());
    }
    Err(Error::Invalid(Misuse::VirtualTooSmall))
}
