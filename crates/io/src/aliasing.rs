//! Where bytes lie within their pages decides how fast the kernel copies them.
//!
//! On AMD's processors since Zen 3, its copy takes three times as long if the target's offset in a page is 1 to 31
//! bytes past the source's. That is just what a read of page-aligned data into a large block from `malloc` is.

use std::io;
use std::sync::LazyLock;

const PAGE: usize = 4096;

/// Where in a page of a local file long data begins: half a page from where `malloc` puts a large block, and from an
/// aligned one, so that every reader and writer is spared.
pub const SKEW: u64 = 2048 + 16;

/// Shorter reads lose less than a detour costs.
const LONG: usize = 64 << 10;

/// The piece in which a read makes the detour.
const DETOUR: usize = 1 << 20;

static AFFECTED: LazyLock<bool> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("sse4a") && is_x86_feature_detected!("ermsb");
    #[cfg(not(target_arch = "x86_64"))]
    false
});

/// Reads with `fill`, by way of a buffer that lies better if this one would be slow. That takes many calls, so it is not
/// done where `calls_are_slow`.
pub(super) fn read(
    offset: u64,
    buffer: &mut [u8],
    calls_are_slow: impl FnOnce() -> bool,
    fill: impl Fn(u64, &mut [u8]) -> io::Result<()>,
) -> io::Result<()> {
    let ahead = |target: &[u8]| target.as_ptr().addr().wrapping_sub(offset as usize) % PAGE;
    if buffer.len() < LONG || !(1..32).contains(&ahead(buffer)) || !*AFFECTED || calls_are_slow() {
        return fill(offset, buffer);
    }
    let mut detour = vec![0; DETOUR.min(buffer.len()) + PAGE];
    let start = (PAGE + PAGE / 2 - ahead(&detour)) % PAGE;
    for (part, offset) in buffer.chunks_mut(DETOUR).zip((offset..).step_by(DETOUR)) {
        let staged = &mut detour[start..][..part.len()];
        fill(offset, staged)?;
        part.copy_from_slice(staged);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_are_the_same_wherever_the_buffer_lies() {
        let byte = |offset: u64| (offset % 251) as u8;
        let mut buffer = vec![0; 2 * DETOUR + 77];
        for ahead in [0, 1, 16, 31, 32] {
            let offset = (buffer.as_ptr().addr() % PAGE + PAGE - ahead) as u64;
            let fill = |offset, part: &mut [u8]| {
                part.iter_mut().zip(offset..).for_each(|(to, at)| *to = byte(at));
                Ok(())
            };
            read(offset, &mut buffer, || false, fill).unwrap();
            assert!(buffer.iter().zip(offset..).all(|(found, at)| *found == byte(at)));
        }
    }

    #[test]
    fn slow_storage_is_read_in_one_call() {
        let (mut buffer, calls) = (vec![0; 2 * DETOUR], std::cell::Cell::new(0));
        let offset = (buffer.as_ptr().addr() % PAGE + PAGE - 16) as u64;
        let count = |_, _: &mut [u8]| {
            calls.update(|calls| calls + 1);
            Ok(())
        };
        read(offset, &mut buffer, || true, count).unwrap();
        assert_eq!(calls.get(), 1);
    }
}
