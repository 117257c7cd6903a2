//! What the property tests of this crate share.

use proptest::test_runner::{Config, RngAlgorithm, RngSeed};

/// Draws the same `cases` in every run, and writes no files.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_algorithm: RngAlgorithm::XorShift,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
