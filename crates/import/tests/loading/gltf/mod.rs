//! glTF, GLB and VRM.

pub mod build;
mod extensions;
mod files;
mod materials;
mod meshes;
mod rigs;
