//! Periodic rigid motion.

use std::f64::consts::TAU;

use glam::{DQuat, DVec3};
use serde::Deserialize;

/// A constant rotation about an object's origin.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spin {
    /// The world-space axis of counter-clockwise rotation. Must be nonzero.
    pub axis: DVec3,
    /// Seconds per revolution. Must be nonzero.
    pub period: f64,
}

impl Spin {
    /// Returns the rotation at `time` seconds.
    pub fn at(&self, time: f64) -> DQuat {
        DQuat::from_axis_angle(self.axis.normalize_or(DVec3::Y), compute_phase(time, self.period))
    }
}

/// Adds `u·cos θ + v·sin θ` to an object's position.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Orbit {
    /// The offset at time 0.
    pub u: DVec3,
    /// The offset after a quarter of the period.
    pub v: DVec3,
    /// Seconds per revolution. Must be nonzero.
    pub period: f64,
}

impl Orbit {
    /// Returns the offset at `time` seconds.
    pub fn at(&self, time: f64) -> DVec3 {
        let (sin, cos) = compute_phase(time, self.period).sin_cos();
        self.u * cos + self.v * sin
    }
}

fn compute_phase(time: f64, period: f64) -> f64 {
    (time % period) / period * TAU
}

/// Returns the least common multiple of `periods` if it is at most 12 times the longest period, and
/// otherwise the longest period.
pub(crate) fn find_common_period(periods: &[f64]) -> Option<f64> {
    let max_period = periods.iter().copied().reduce(f64::max)?;
    let is_integer = |cycles: f64| (cycles - cycles.round()).abs() < 1e-6;
    let mut multiples = (1..=12).map(|multiplier| max_period * f64::from(multiplier));
    multiples
        .find(|time| periods.iter().all(|period| is_integer(time / period)))
        .or(Some(max_period))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_period_is_least_common_multiple_or_max_period() {
        assert_eq!(find_common_period(&[4.0, 6.0, 1.5]), Some(12.0));
        assert_eq!(find_common_period(&[2.0, std::f64::consts::PI]), Some(std::f64::consts::PI));
        assert_eq!(find_common_period(&[]), None);
    }
}
