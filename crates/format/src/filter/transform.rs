//! What the codec asks of each filter, and the buffer operations that the filters share.

/// A filter with its parameters interpreted. The [`Codec`](super::Codec) adds its name to a failure.
pub(super) trait Transform {
    /// Appends to `out`, and may leave anything after its old end on failure.
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()>;

    /// Returns how much of `out` it filled. A result that does not fit is a failure.
    fn decode(&mut self, input: &[u8], out: &mut [u8], checksums: Checksums) -> Outcome<usize>;

    /// Forgets what earlier chunks have taught it.
    fn restart(&mut self) {}

    /// Whether it drops bits that it takes to be an element's least important, and so must be given real elements.
    fn drops_bits(&self) -> bool {
        false
    }
}

/// Whether a decoder checks the checksums that it meets. `H5Pset_edc_check` chooses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checksums {
    #[default]
    Verify,
    Skip,
}

pub(super) type Outcome<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    Refused,
    Memory,
}

/// Lengthens `out` by `len` zeros, and returns those. A chunk can be too large for memory without being wrong.
pub(super) fn grow(out: &mut Vec<u8>, len: usize) -> Outcome<&mut [u8]> {
    let start = out.len();
    reserve(out, len)?.resize(start + len, 0);
    Ok(&mut out[start..])
}

pub(super) fn reserve(out: &mut Vec<u8>, len: usize) -> Outcome<&mut Vec<u8>> {
    out.try_reserve(len).map_err(|_| Failure::Memory)?;
    Ok(out)
}

pub(super) fn append(out: &mut Vec<u8>, bytes: &[u8]) -> Outcome<()> {
    reserve(out, bytes.len()).map(|out| out.extend_from_slice(bytes))
}

/// The start of `out`, if it is long enough.
pub(super) fn front(out: &mut [u8], len: usize) -> Outcome<&mut [u8]> {
    out.get_mut(..len).ok_or(Failure::Refused)
}

pub(super) fn copy(input: &[u8], out: &mut [u8]) -> Outcome<usize> {
    front(out, input.len())?.copy_from_slice(input);
    Ok(input.len())
}

/// A filter whose parameters leave it nothing to do.
pub(super) struct Identity;

impl Transform for Identity {
    fn encode(&mut self, input: &[u8], out: &mut Vec<u8>) -> Outcome<()> {
        append(out, input)
    }

    fn decode(&mut self, input: &[u8], out: &mut [u8], _: Checksums) -> Outcome<usize> {
        copy(input, out)
    }
}
