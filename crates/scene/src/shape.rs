//! Built-in shapes.

use std::f64::consts::{PI, TAU};

use glam::{DVec3, Vec2};

use crate::{Mesh, Primitives, Vertex};

/// A parametric shape centered on the origin, with +Y as its axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A torus in the XZ plane.
    Torus {
        /// The major radius.
        radius: f64,
        /// The minor radius.
        tube: f64,
    },
    /// A UV sphere.
    Sphere {
        /// The radius.
        radius: f64,
    },
    /// A square that faces +Y.
    Plane {
        /// The side length.
        size: f64,
    },
}

/// The tessellation of a shape. Both counts must be nonzero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segments {
    /// The segment count along V: pole to pole, or around the tube.
    pub rows: u32,
    /// The segment count along U: around the Y axis.
    pub columns: u32,
}

impl Shape {
    /// Tessellates the shape. `segments` defaults to 64×64, or 1×1 for a plane. `rainbow` adds
    /// vertex colors that cycle through all hues.
    pub fn mesh(self, segments: Option<Segments>, rainbow: bool) -> Mesh {
        let default_segment_count = if matches!(self, Self::Plane { .. }) { 1 } else { 64 };
        let Segments { rows, columns } = segments
            .unwrap_or(Segments { rows: default_segment_count, columns: default_segment_count });
        let grid = (0..=rows).flat_map(|row| {
            (0..=columns).map(move |column| {
                (f64::from(column) / f64::from(columns), f64::from(row) / f64::from(rows))
            })
        });
        let vertices = grid.clone().map(|(u, v)| self.evaluate_vertex(u, v)).collect();
        let hue = |(u, v)| if matches!(self, Self::Sphere { .. }) { v } else { u };
        let colors = if rainbow { grid.map(hue).map(hue_to_rgba).collect() } else { Vec::new() };
        let stride = columns + 1;
        let triangles = (0..rows)
            .flat_map(|row| (0..columns).map(move |column| row * stride + column))
            .flat_map(|a| [[a, a + 1, a + stride + 1], [a, a + stride + 1, a + stride]])
            .collect();
        Mesh::new(vertices, colors, Primitives::Triangles(triangles))
    }

    fn evaluate_vertex(self, u: f64, v: f64) -> Vertex {
        // `fract` makes both sides of a seam bit-identical, which prevents cracks.
        let (sin, cos) = (TAU * u.fract()).sin_cos();
        let radial = DVec3::new(cos, 0.0, sin);
        let (position, normal) = match self {
            Self::Torus { radius, tube } => {
                let (sin, cos) = (TAU * v.fract()).sin_cos();
                let normal = radial * cos - DVec3::Y * sin;
                (radial * radius + normal * tube, normal)
            }
            Self::Sphere { radius } => {
                let normal = radial * (PI * v.fract()).sin() + DVec3::Y * (PI * v).cos();
                (normal * radius, normal)
            }
            Self::Plane { size } => (DVec3::new(u - 0.5, 0.0, 0.5 - v) * size, DVec3::Y),
        };
        Vertex {
            position: position.as_vec3(),
            normal: normal.as_vec3(),
            uv: Vec2::new(u as f32, v as f32),
        }
    }
}

fn hue_to_rgba(hue: f64) -> [f32; 4] {
    csscolorparser::Color::from_hsva(hue.fract() as f32 * 360.0, 1.0, 1.0, 1.0).to_array()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closed_shapes_have_expected_signed_volume() {
        let torus = (Shape::Torus { radius: 3.0, tube: 1.0 }, 6.0 * PI * PI);
        let sphere = (Shape::Sphere { radius: 2.0 }, 32.0 / 3.0 * PI);
        for (shape, expected) in [torus, sphere] {
            let mesh = shape.mesh(None, false);
            let get_position = |index: u32| mesh.vertices()[index as usize].position.as_dvec3();
            let triangles = mesh.triangles().iter().map(|t| t.map(get_position));
            let volume: f64 = triangles.map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum();
            assert!((volume / expected - 1.0).abs() < 0.005, "{shape:?} has volume {volume}");
        }
    }
}
