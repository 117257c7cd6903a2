//! Times as Slurm writes them, which a job script has at hand.

use std::time::Duration;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// Reads `HH:MM:SS`, `D-HH`, `D-HH:MM` and `D-HH:MM:SS`. As in Slurm, a field may exceed its range, so `00:90:00` is
/// an hour and a half.
pub fn time(text: &str) -> Option<Duration> {
    let (days, clock) = match text.split_once('-') {
        Some((days, clock)) => (Some(whole(days)?), fields(clock)?),
        None => (None, fields(text)?),
    };
    // Zero is the same in any unit.
    let is_clear = days.is_some() || clock.len() == 3 || clock.iter().all(|field| *field == 0);
    let mut parts = days.map(|days| (days, DAY)).into_iter().chain(clock.into_iter().zip([HOUR, MINUTE, 1]));
    let seconds = parts.try_fold(0, |sum: u64, (count, unit)| sum.checked_add(count.checked_mul(unit)?))?;
    is_clear.then(|| Duration::from_secs(seconds))
}

/// Why a time of two fields is not read. Slurm takes `10:30` for minutes and seconds, but LSF, like a clock, takes it for
/// hours and minutes, and a wrong guess could abort a job sixty times too early.
pub fn ambiguity(text: &str) -> Option<String> {
    let [first, second] = fields(text)?[..] else { return None };
    Some(format!(
        "it could be minutes and seconds, or hours and minutes: write 00:{first:02}:{second:02} or {first:02}:{second:02}:00"
    ))
}

fn fields(clock: &str) -> Option<Vec<u64>> {
    clock.split(':').map(whole).collect::<Option<Vec<_>>>().filter(|fields| fields.len() <= 3)
}

/// `str::parse` alone would let a sign through.
fn whole(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}
