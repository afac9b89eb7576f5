//! The differences between a VRM avatar and plain glTF.

use glam::{DAffine3, DVec3};

use super::json::Json;

/// The rotation that makes a VRM 0.x avatar, which faces −Z, face +Z as glTF and VRM 1.0 do.
pub(super) fn get_root_rotation(root: Json) -> Option<DAffine3> {
    let is_version_0 =
        root.get_extension("VRM").exists() && !root.get_extension("VRMC_vrm").exists();
    is_version_0.then(|| DAffine3::from_scale(DVec3::new(-1.0, 1.0, -1.0)))
}

/// Whether `material` uses MToon or one of VRM 0.x's own unlit shaders. These ignore `COLOR_0`,
/// which avatars use to store masks.
pub(super) fn ignores_vertex_colors(root: Json, material: Json) -> bool {
    let properties =
        root.get_extension("VRM").get("materialProperties").get_item(material.entry_index());
    material.get_extension("VRMC_materials_mtoon").exists()
        || properties.get("shader").as_str().is_some_and(|shader| shader.starts_with("VRM/"))
}
