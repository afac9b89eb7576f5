//! Linear blend skinning, in single precision about an origin that is kept in double precision.

use std::sync::OnceLock;

use glam::{Affine3A, DAffine3, DVec3, Mat3A, Vec3, Vec3A};

use crate::{Influence, MeshData, Vertex};

/// A skin in one pose.
pub(super) struct PosedSkin {
    /// For each joint, the transform from the mesh to the model's space.
    joints: Vec<DAffine3>,
    /// Shared by all the skin's meshes, so that vertices on their seams round identically.
    palette: OnceLock<Palette>,
}

/// Joint transforms into a local space near the skinned mesh.
pub(super) struct Palette {
    joints: Vec<Affine3A>,
    /// The transform for an out-of-range joint index. It preserves the model-space position.
    missing_joint: Affine3A,
    /// The transform from the local space to model space. It holds the translation that exceeds
    /// `f32` precision, and the reflection of a mirrored skeleton, since a submesh's transform
    /// determines the winding of its front faces.
    pub model_from_local: DAffine3,
}

impl PosedSkin {
    /// Returns `None` if all `joints` are the identity.
    pub fn new(joints: Vec<DAffine3>) -> Option<Self> {
        let moves = joints.iter().any(|joint| !joint.abs_diff_eq(DAffine3::IDENTITY, 1e-9));
        moves.then(|| Self { joints, palette: OnceLock::new() })
    }

    /// Returns the palette, whose origin is the posed first vertex of `mesh` in the first call. A
    /// joint's position is unsuitable: a skin may list a root that stays far from the joints in
    /// use.
    pub fn get_palette(&self, mesh: &MeshData) -> &Palette {
        self.palette.get_or_init(|| {
            let first = mesh.vertices.first().zip(mesh.influences.first());
            let origin = first.and_then(|(vertex, Influence { joints, weights })| {
                let dominant = (0..4).max_by(|&a, &b| weights[a].total_cmp(&weights[b]))?;
                let joint = self.joints.get(usize::from(joints[dominant]))?;
                Some(joint.transform_point3(vertex.position.into()))
            });
            let origin = origin.filter(|origin| origin.is_finite()).unwrap_or_default();
            let handedness: isize = (self.joints.iter())
                .map(|joint| joint.matrix3.determinant())
                .map(|determinant| isize::from(determinant > 0.0) - isize::from(determinant < 0.0))
                .sum();
            let reflection = if handedness < 0 { DVec3::ONE.with_x(-1.0) } else { DVec3::ONE };
            let model_from_local =
                DAffine3::from_translation(origin) * DAffine3::from_scale(reflection);
            let local_from_model = model_from_local.inverse();
            let joints = self.joints.iter().map(|&joint| (local_from_model * joint).as_affine3a());
            let missing_joint = local_from_model.as_affine3a();
            Palette { joints: joints.collect(), missing_joint, model_from_local }
        })
    }
}

impl Palette {
    /// Skins `vertex` and `tangent` into the local space. The normal is not normalized.
    #[inline]
    pub fn skin_vertex(
        &self,
        vertex: &mut Vertex,
        tangent: Option<&mut [f32; 4]>,
        influence: &Influence,
    ) {
        let transform = self.blend_joints(influence);
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = transform.matrix3;
        // The cofactor matrix transforms normals under non-uniform scale, and needs no division.
        let cofactors = Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y));
        vertex.position = transform.transform_point3(vertex.position);
        vertex.normal = cofactors * vertex.normal;
        if let Some(tangent) = tangent {
            let transformed = transform.transform_vector3(Vec3::from_slice(tangent));
            transformed.normalize_or_zero().write_to_slice(tangent);
        }
    }

    #[inline]
    fn blend_joints(&self, influence: &Influence) -> Affine3A {
        let (mut matrix3, mut translation) = (Mat3A::ZERO, Vec3A::ZERO);
        for (&index, &weight) in influence.joints.iter().zip(&influence.weights) {
            let joint = self.joints.get(usize::from(index)).unwrap_or(&self.missing_joint);
            matrix3 += joint.matrix3 * weight;
            translation += joint.translation * weight;
        }
        Affine3A { matrix3, translation }
    }
}
