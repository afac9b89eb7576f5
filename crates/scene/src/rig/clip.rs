//! Keyframe animation clips and their interpolation.

use glam::{Quat, Vec4};

/// An animation clip. It starts at time 0 and loops.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clip {
    /// The name in the source file.
    pub name: String,
    /// The animation tracks (glTF channels).
    pub tracks: Vec<Track>,
}

impl Clip {
    /// Returns the duration in seconds: the time of the last keyframe.
    pub fn seconds(&self) -> f64 {
        let end_times = self.tracks.iter().filter_map(|track| track.times.last());
        end_times.fold(0.0, |max_time, &end| f64::from(end).max(max_time))
    }

    /// Wraps `time` into the clip's duration. A `time` equal to the duration maps to the end, not
    /// to 0.
    pub(super) fn to_local_time(&self, time: f64) -> f32 {
        let seconds = self.seconds();
        let should_wrap = seconds > 0.0 && time as f32 != seconds as f32;
        (if should_wrap { time.rem_euclid(seconds) } else { time }) as f32
    }
}

/// The keyframes of one animated property.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// The target property.
    pub property: Property,
    /// The interpolation mode.
    pub interpolation: Interpolation,
    /// Keyframe times in seconds, in non-decreasing order.
    pub times: Vec<f32>,
    /// One value per keyframe, or three for [`Interpolation::Cubic`]. Unused components are 0.
    pub values: Vec<Vec4>,
}

/// The target of a track, with the node or morph index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// A node's translation.
    Translation(u32),
    /// A node's rotation, as a quaternion.
    Rotation(u32),
    /// A node's scale.
    Scale(u32),
    /// A morph's weight.
    Weight(u32),
}

/// The interpolation mode between keyframes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// Holds the previous keyframe's value.
    Step,
    /// Linear interpolation, or shortest-path slerp for rotations.
    Linear,
    /// A cubic Hermite spline. Each keyframe stores its in-tangent, value and out-tangent.
    Cubic,
}

impl Track {
    /// Samples the track at `time`, clamped to the keyframe range.
    pub fn at(&self, time: f32) -> Option<Vec4> {
        let last_index = self.times.len().checked_sub(1)?;
        let next_index = self.times.partition_point(|&key| key <= time);
        let (start_index, end_index) = (next_index.saturating_sub(1), next_index.min(last_index));
        let interval = self.times[end_index] - self.times[start_index];
        let t = if interval > 0.0 { (time - self.times[start_index]) / interval } else { 0.0 };
        let get_value = |index: usize| self.values.get(index).copied();
        Some(match (self.interpolation, self.property) {
            (Interpolation::Step, _) => get_value(start_index)?,
            (Interpolation::Linear, Property::Rotation(_)) => {
                let get_rotation =
                    |index| Some(Quat::from_vec4(get_value(index)?.normalize_or(Vec4::W)));
                get_rotation(start_index)?.slerp(get_rotation(end_index)?, t).into()
            }
            (Interpolation::Linear, _) => get_value(start_index)?.lerp(get_value(end_index)?, t),
            (Interpolation::Cubic, _) => {
                let tangent_term =
                    get_value(3 * start_index + 2)? * (1.0 - t) - get_value(3 * end_index)? * t;
                get_value(3 * start_index + 1)?
                    .lerp(get_value(3 * end_index + 1)?, t * t * (3.0 - 2.0 * t))
                    + tangent_term * (interval * t * (1.0 - t))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_track(interpolation: Interpolation, values: &[f32]) -> Track {
        let values = values.iter().map(|&x| Vec4::X * x).collect();
        Track { property: Property::Weight(0), interpolation, times: vec![1.0, 3.0], values }
    }

    #[test]
    fn tracks_interpolate_keyframes_and_clamp_outside_range() {
        let sample_track =
            |track: &Track| [0.0, 1.5, 3.0, 9.0].map(|time| track.at(time).unwrap().x);
        assert_eq!(
            sample_track(&create_track(Interpolation::Step, &[2.0, 6.0])),
            [2.0, 2.0, 6.0, 6.0]
        );
        assert_eq!(
            sample_track(&create_track(Interpolation::Linear, &[2.0, 6.0])),
            [2.0, 3.0, 6.0, 6.0]
        );
        // A Hermite spline with exact tangents reproduces t³.
        let cubic = create_track(Interpolation::Cubic, &[0.0, 1.0, 3.0, 27.0, 27.0, 0.0]);
        assert_eq!(sample_track(&cubic), [1.0, 3.375, 27.0, 27.0]);
    }
}
