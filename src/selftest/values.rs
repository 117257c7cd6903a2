//! The values that the trials write, and the check of those that come back.

use super::hdf5::Region;
use super::job::Job;
use super::tried::Tried;

/// Gives every place of a dataset its own value, which is never 0. Each number gives other values.
#[derive(Clone, Copy)]
pub struct Pattern(pub u64);

impl Pattern {
    /// The first value of each row of a region. A row counts up from there.
    fn rows(self, Region { start, count }: Region) -> impl Iterator<Item = u64> {
        let mix =
            |seed: u64, index: u64| (seed ^ seed >> 29).wrapping_add(index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let places = (0..count[0]).flat_map(move |plane| (0..count[1]).map(move |row| (plane, row)));
        places.map(move |(plane, row)| (mix(mix(mix(0, self.0), start[0] + plane), start[1] + row) >> 8) + start[2] + 1)
    }

    pub fn fill(self, region: Region, values: &mut [u64]) {
        for (row, mut value) in values.chunks_mut(region.count[2].max(1) as usize).zip(self.rows(region)) {
            for place in row {
                (*place, value) = (value, value + 1);
            }
        }
    }

    /// How many values are wrong, and the place of the first with what is there and what should be.
    fn compare(self, region: Region, values: &[u64]) -> (u64, Option<(usize, u64, u64)>) {
        let (mut wrong, mut first, mut index) = (0, None, 0);
        for (row, mut expected) in values.chunks(region.count[2].max(1) as usize).zip(self.rows(region)) {
            for &found in row {
                if found != expected {
                    (wrong, first) = (wrong + 1, first.or(Some((index, found, expected))));
                }
                (expected, index) = (expected + 1, index + 1);
            }
        }
        (wrong, first)
    }

    /// # Collective
    /// Fails if any rank has a wrong value. Returns how many values all have.
    pub fn check(self, job: &Job<'_>, what: &str, region: Region, values: &[u64]) -> Tried<u64> {
        let (wrong, first) = self.compare(region, values);
        let first = first.map(|(index, found, expected)| {
            let rank = job.rank();
            let host = job.team.host();
            format!("Rank {rank}, on {host}, read {found} for {expected} as number {index} of its part.")
        });
        match job.reduce((values.len() as u64, wrong, first), |a, b| (a.0 + b.0, a.1 + b.1, a.2.or(b.2))) {
            (all, _, None) => Ok(all),
            (all, wrong, Some(first)) => Err(format!("{wrong} of {all} values of {what} are wrong. {first}")),
        }
    }
}

/// # Collective
/// Zeros for a region, on all ranks or on none.
pub fn room(job: &Job<'_>, region: Region) -> Tried<Vec<u64>> {
    let mut values = Vec::new();
    job.agree("Allocating memory", values.try_reserve_exact(region.len() as usize))?;
    for _ in 0..region.len() / BLOCK.len() as u64 {
        values.extend_from_slice(&BLOCK);
    }
    values.resize(region.len() as usize, 0);
    Ok(values)
}

/// Copying this is quick even in a build that is not optimised.
static BLOCK: [u64; 512] = [0; 512];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_depends_on_its_place_and_pattern_alone() {
        let whole = Region { start: [0; 3], count: [3, 4, 5] };
        let mut values = vec![0; 60];
        Pattern(1).fill(whole, &mut values);
        assert_eq!(std::collections::BTreeSet::from_iter(&values).len(), 60);
        assert_eq!(Pattern(1).compare(Region { start: [2, 1, 2], count: [1, 1, 3] }, &values[47..50]), (0, None));
        assert_eq!(Pattern(2).compare(whole, &values).0, 60);
        let expected = std::mem::take(&mut values[59]);
        assert_eq!(Pattern(1).compare(whole, &values), (1, Some((59, 0, expected))));
    }
}
