//! The procedural environment that PBR surfaces reflect: gray walls, a light floor and softboxes.

use glam::{Mat3A, Vec2, Vec3A, Vec3Swizzles};

use crate::Angles;

/// A rectangular area light facing the origin. The camera is at azimuth 0.
struct Softbox {
    azimuth: f64,
    elevation: f64,
    /// Half the width and height, at a distance of 1.
    half_size: [f32; 2],
    radiance: f32,
}

const SOFTBOXES: [Softbox; 6] = [
    Softbox { azimuth: -52.0, elevation: 36.0, half_size: [0.34, 0.26], radiance: 3.2 },
    Softbox { azimuth: 72.0, elevation: 14.0, half_size: [0.16, 0.42], radiance: 5.0 },
    Softbox { azimuth: 25.0, elevation: 74.0, half_size: [0.4, 0.16], radiance: 3.0 },
    Softbox { azimuth: 16.0, elevation: 8.0, half_size: [0.2, 0.11], radiance: 2.4 },
    Softbox { azimuth: 160.0, elevation: 28.0, half_size: [0.36, 0.2], radiance: 4.5 },
    Softbox { azimuth: -122.0, elevation: 12.0, half_size: [0.14, 0.4], radiance: 5.0 },
];
/// The width of a softbox's edge falloff: two texels of the map.
const EDGE_WIDTH: f32 = 0.06;

/// Returns a function from a unit direction to radiance.
pub(crate) fn create_studio_radiance() -> impl Fn(Vec3A) -> Vec3A + Sync {
    let bases = SOFTBOXES.map(|Softbox { azimuth, elevation, .. }| {
        let axis = Angles { azimuth, elevation }.backwards().as_vec3a();
        let right = Vec3A::Y.cross(axis).normalize();
        Mat3A::from_cols(right, axis.cross(right), axis).transpose()
    });
    move |direction| {
        // A dark band at the horizon gives reflections the contrast that metals need to look
        // metallic.
        let wall = 0.24 + 0.32 * direction.y.max(0.0);
        let floor = 0.4 - 0.14 * direction.y;
        let mut radiance = floor + (wall - floor) * (direction.y * 8.0 + 1.6).clamp(0.0, 1.0);
        for (basis, softbox) in bases.iter().zip(&SOFTBOXES) {
            let local_direction = *basis * direction;
            if local_direction.z > 0.7 {
                let coverage = (Vec2::from(softbox.half_size)
                    - local_direction.xy().abs() / local_direction.z)
                    / EDGE_WIDTH
                    + 0.5;
                radiance +=
                    softbox.radiance * coverage.clamp(Vec2::ZERO, Vec2::ONE).element_product();
            }
        }
        Vec3A::splat(radiance)
    }
}
