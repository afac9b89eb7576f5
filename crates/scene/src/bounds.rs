//! Axis-aligned bounding boxes.

use glam::{BVec3, DAffine3, DVec3};

/// An axis-aligned bounding box. Uses `f64` because georeferenced models are far from the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The minimum corner.
    pub min: DVec3,
    /// The maximum corner.
    pub max: DVec3,
}

impl Bounds {
    /// The empty box, which is the identity of [`union`](Self::union).
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    /// Returns the bounding box of `points`.
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, p| bounds.union(Self { min: p, max: p }))
    }

    /// Returns the smallest box that contains `self` and `other`.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Returns whether the box contains no points.
    pub fn is_empty(self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    /// Returns whether `point` is inside the box or on its boundary.
    pub fn contains(self, point: DVec3) -> bool {
        (point.cmpge(self.min) & point.cmple(self.max)).all()
    }

    /// Returns whether the extent along some axis is 0.
    pub fn is_flat(self) -> bool {
        self.size().min_element() == 0.0
    }

    /// Returns the center.
    pub fn center(self) -> DVec3 {
        (self.min + self.max) / 2.0
    }

    /// Returns the extent along each axis.
    pub fn size(self) -> DVec3 {
        self.max - self.min
    }

    /// Returns the corners. Bits 0, 1 and 2 of the index select the maximum X, Y and Z.
    pub fn corners(self) -> [DVec3; 8] {
        std::array::from_fn(|i| {
            DVec3::select(BVec3::new(i & 1 != 0, i & 2 != 0, i & 4 != 0), self.max, self.min)
        })
    }

    /// Returns the bounding box of this box after `transform`.
    pub fn transformed(self, transform: DAffine3) -> Self {
        if self.is_empty() {
            return self;
        }
        Self::around(self.transform_corners(transform))
    }

    /// Returns the [`corners`](Self::corners) after `transform`.
    pub fn transform_corners(self, transform: DAffine3) -> [DVec3; 8] {
        self.corners().map(|corner| transform.transform_point3(corner))
    }
}

impl FromIterator<Bounds> for Bounds {
    fn from_iter<I: IntoIterator<Item = Self>>(boxes: I) -> Self {
        boxes.into_iter().fold(Self::EMPTY, Self::union)
    }
}
