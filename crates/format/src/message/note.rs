//! An object's comment and modification time (specification, IV.A.2.n, o and s).

use crate::codec::until_nul;
use crate::{Decoder, Encoder, FormatError, Widths};

pub fn decode_comment(body: &[u8]) -> &[u8] {
    until_nul(body)
}

pub fn encode_comment(comment: &[u8], e: &mut Encoder<'_>) {
    e.bytes(comment).u8(0);
}

/// Seconds since 1970.
pub fn decode_time(body: &[u8]) -> Result<u32, FormatError> {
    let mut d = Decoder::new("modification time message", body, Widths::DEFAULT);
    d.version(1..=1)?;
    d.skip(3)?;
    d.u32()
}

pub fn encode_time(seconds: u32, e: &mut Encoder<'_>) {
    e.u8(1).zeros(3).u32(seconds);
}

/// Seconds since 1970, from the digits `YYYYMMDDhhmmss` in UTC.
pub fn decode_old_time(body: &[u8]) -> Result<u32, FormatError> {
    let mut d = Decoder::new("old modification time message", body, Widths::DEFAULT);
    let mut number = |digits: u8| {
        (0..digits).try_fold(0, |number, _| match d.u8()? {
            digit @ b'0'..=b'9' => Ok(number * 10 + i64::from(digit - b'0')),
            byte => Err(d.invalid("digit", byte)),
        })
    };
    let (year, month, day) = (number(4)?, number(2)?, number(2)?);
    // A year that starts in March has its leap day last.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    const DAYS_TO_1970: i64 = 719_468;
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 1 - DAYS_TO_1970;
    let seconds = ((days * 24 + number(2)?) * 60 + number(2)?) * 60 + number(2)?;
    Ok(seconds.clamp(0, u32::MAX.into()) as u32)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_old_time_counts_leap_days() {
        assert_eq!(super::decode_old_time(b"19700101000000\0\0").unwrap(), 0);
        assert_eq!(super::decode_old_time(b"20010909014640\0\0").unwrap(), 1_000_000_000);
    }
}
