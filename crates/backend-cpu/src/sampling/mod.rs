//! Attribute interpolation and texture sampling, for the alpha test, shadow lookups and shading.

mod alpha;
mod ambient;
mod batch;
mod interpolation;
mod texture;

pub use alpha::AlphaEvaluator;
pub use ambient::{sample_environment, sample_volume};
pub use batch::{BATCH_VECTOR_COUNT, BatchBounds, iter_vector_indices};
pub use interpolation::{
    Barycentrics, PacketAttributes, RequiredAttributes, TriangleHit, TriangleSelector,
    create_interpolant, get_block_pixel_coords,
};
pub use texture::{BatchSampler, TexCoords};
