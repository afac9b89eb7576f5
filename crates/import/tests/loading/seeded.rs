//! The property test configuration, with a fixed seed so that every run tests the same cases.

use proptest::test_runner::{Config, RngSeed};

pub fn create_seeded_config(case_count: u32) -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        cases: case_count,
        ..Config::default()
    }
}
