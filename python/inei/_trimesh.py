"""Converts trimesh meshes, materials and scenes, without importing trimesh."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _checks, _native
from ._material import Material

# Converted images by the `id` of their source. Each source is kept alive so that its `id` is not reused.
ImageCache = dict[int, tuple[object, _native.Image | None]]

# What trimesh substitutes for a missing material color, and for each texel of a missing texture.
_DEFAULT_RGB = 102, 102, 102
_PLACEHOLDER_TEXEL = 100, 100, 100, 255


def is_scene(value: object) -> bool:
    return hasattr(value, "graph") and hasattr(value, "geometry")


def is_mesh(value: object) -> bool:
    return hasattr(value, "vertices") and hasattr(value, "visual") and not hasattr(value, "entities")


def iter_instances(scene: Any) -> Iterator[tuple[Any, Any]]:
    """Yields (mesh, pose) for each node of a `trimesh.Scene` that references a mesh."""
    for node in scene.graph.nodes_geometry:
        pose, name = scene.graph[node]
        if is_mesh(scene.geometry[name]):
            yield scene.geometry[name], pose


def get_mesh_arguments(mesh: Any, images: ImageCache | None = None) -> dict[str, Any]:
    """The arguments of `Mesh` for a `trimesh.Trimesh` or `PointCloud`."""
    if not is_mesh(mesh):
        hint = "; use Scene.from_trimesh" if is_scene(mesh) else ""
        raise TypeError(f"mesh must be a trimesh.Trimesh or PointCloud, not {type(mesh).__name__}{hint}")
    visual, faces = mesh.visual, getattr(mesh, "faces", None)
    arguments = {"vertices": mesh.vertices, "faces": faces}
    # Reading normals that are not cached would make trimesh compute them, smoothing every edge.
    if faces is not None and "vertex_normals" in getattr(mesh, "_cache", ()):
        arguments["normals"] = mesh.vertex_normals
    if visual.kind == "texture":
        arguments["uvs"] = visual.uv
        arguments["material"] = _convert_material(
            visual.material, {} if images is None else images, visual.uv is not None
        )
        linear = getattr(visual, "vertex_attributes", {}).get("color")
        arguments["colors"] = None if linear is None else _linear_to_srgb(np.asarray(linear))
        if linear is None and _is_placeholder(getattr(visual.material, "image", None)):
            arguments |= _get_attribute_colors(mesh)
    elif visual.kind == "face":
        arguments["face_colors"] = visual.face_colors
    elif visual.kind == "vertex" and len(visual.vertex_colors):
        arguments["colors"] = visual.vertex_colors
    return arguments


def _get_attribute_colors(mesh: Any) -> dict[str, Any]:
    """The sRGB colors of a file that also has UVs, which trimesh stores outside `mesh.visual`."""
    for argument, attributes, elements in (
        ("colors", mesh.vertex_attributes, mesh.vertices),
        ("face_colors", mesh.face_attributes, mesh.faces),
    ):
        if np.shape(attributes.get("color")) in ((len(elements), 3), (len(elements), 4)):
            return {argument: attributes["color"]}
    return {}


def _linear_to_srgb(linear: Any) -> Any:
    """Encodes glTF vertex colors as sRGB. trimesh leaves them linear when the mesh has a material."""
    colors = linear / (1.0 if linear.dtype.kind == "f" else np.iinfo(linear.dtype).max)
    rgb = np.clip(colors[:, :3], 0, 1)
    colors[:, :3] = np.where(rgb <= 0.0031308, rgb * 12.92, 1.055 * rgb ** (1 / 2.4) - 0.055)
    return colors


def _convert_material(material: Any, images: ImageCache, has_uvs: bool) -> Material:
    def convert_texture(attribute: str) -> _native.Image | None:
        source_image = getattr(material, attribute, None)
        if not has_uvs or _is_placeholder(source_image):
            return None
        if id(source_image) not in images:
            images[id(source_image)] = source_image, _checks.convert_image(f"material.{attribute}", source_image)
        return images[id(source_image)][1]

    if hasattr(material, "baseColorFactor"):
        base_color = np.ones(4) if material.baseColorFactor is None else material.baseColorFactor / 255
        if _is_placeholder(material.baseColorTexture) and tuple(np.rint(base_color[:3] * 255)) == _DEFAULT_RGB:
            base_color[:3] = 1
        mode = (material.alphaMode or "opaque").lower()
        # Missing values take the glTF defaults.
        return Material(
            diffuse=base_color[:3],
            opacity=base_color[3],
            metallic=_value_or_default(material.metallicFactor, 1.0),
            roughness=_value_or_default(material.roughnessFactor, 1.0),
            emissive=_value_or_default(material.emissiveFactor, (0, 0, 0)),
            alpha_mode=min(_value_or_default(material.alphaCutoff, 0.5), 1.0) if mode == "mask" else mode,
            two_sided=bool(material.doubleSided),
            texture=convert_texture("baseColorTexture"),
            emissive_texture=convert_texture("emissiveTexture"),
            normal_texture=convert_texture("normalTexture"),
            metallic_roughness_texture=convert_texture("metallicRoughnessTexture"),
            occlusion_texture=convert_texture("occlusionTexture"),
        )
    if not hasattr(material, "diffuse"):
        raise TypeError(f"mesh has a {type(material).__name__}; split it, so that each mesh has one material")
    diffuse, specular = (None if tuple(c[:3]) == _DEFAULT_RGB else c for c in (material.diffuse, material.specular))
    texture = convert_texture("image")
    has_image = texture is not None or _is_placeholder(material.image)
    uses_white_diffuse = has_image and (diffuse is None or not diffuse[:3].any())
    return Material(
        diffuse="white" if uses_white_diffuse else _to_css_hex(material.diffuse),
        opacity=material.diffuse[3] / 255,
        specular="black" if specular is None or material.glossiness <= 1 else _to_css_hex(specular),
        shininess=max(material.glossiness, 0),
        texture=texture,
    )


def _is_placeholder(image: Any) -> bool:
    """Whether `image` is the 2 × 2 texture that trimesh gives a mesh with UVs and no material."""
    if getattr(image, "size", None) != (2, 2):
        return False
    return bool((np.asarray(image.convert("RGBA")) == _PLACEHOLDER_TEXEL).all())


def _value_or_default(value: Any, default: Any) -> Any:
    return default if value is None else value


def _to_css_hex(rgba: Any) -> str:
    return "#" + bytes(rgba[:3]).hex()
