"""Generates scenes and models of parameterized size for table.py, in the working directory."""

from __future__ import annotations

import json
import struct
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image
from scene import Mesh, create_shape_mesh

DIRECTIONAL_LIGHT = 'type = "directional"\ndirection = [-0.5, -1, -0.6]\ncolor = [0.8, 0.8, 0.8]\nshadow = true'
GROUND_PLANE = 'shape = { type = "plane", size = 12 }\ncasts_shadow = false\nmaterial = { diffuse = [0.7, 0.7, 0.7] }'
GLOSSY_MATERIAL = "specular = [0.4, 0.4, 0.4], shininess = 40"
GLTF_COMPONENT_TYPES = {"<f4": 5126, "<u4": 5125, "<u2": 5123}


def write_scene(objects: Iterable[str], lights: Iterable[str] = (DIRECTIONAL_LIGHT,), eye: str = "[0, 4, 9]") -> Path:
    tables = [f"[[light]]\n{light}" for light in lights] + [f"[[object]]\n{object_table}" for object_table in objects]
    header = 'background = "#202428"\n' + ("ambient = [0.15, 0.15, 0.15]\n" if lights else "")
    camera = f"[camera]\nposition = {eye}\ntarget = [0, 1, 0]\nfov = 45"
    path = Path("scene.toml")
    path.write_text("\n".join([header, camera, *tables]) + "\n")
    return path


def generate_random_positions(count: int, max_height: float = 2.5) -> list[list[float]]:
    return np.random.default_rng(count).uniform([-4, 0.3, -4], [4, max_height, 4], (count, 3)).round(3).tolist()


def format_torus(triangle_count: int = 20_000, material: str = GLOSSY_MATERIAL) -> str:
    torus = f'{{ type = "torus", radius = 2, tube = 0.8, segments = {round((triangle_count / 2) ** 0.5)} }}'
    transform = "rotate = { axis = [1, 0, 0], degrees = 25 }\ntranslate = [0, 1.7, 0]"
    return f"shape = {torus}\n{transform}\nmaterial = {{ {material} }}"


def format_spheres(count: int, radius: float, material: str, segments: int = 12) -> list[str]:
    sphere = f'shape = {{ type = "sphere", radius = {radius:.4f}, segments = {segments} }}'
    return [
        f"{sphere}\ntranslate = {position}\nmaterial = {{ {material} }}"
        for position in generate_random_positions(count)
    ]


def write_triangles_scene(count: int) -> Path:
    outer_torus = format_torus(count // 2).replace("radius = 2, tube = 0.8", "radius = 3.6, tube = 0.5")
    return write_scene([format_torus(count // 2), outer_torus, GROUND_PLANE])


def write_objects_scene(count: int) -> Path:
    return write_scene([*format_spheres(count, count**-0.5 * 3, GLOSSY_MATERIAL), GROUND_PLANE])


def write_lights_scene(count: int, extra_keys: str = "") -> Path:
    point_light = f'type = "point"\ncolor = {[round(4 / count, 4)] * 3}\nattenuation = [1, 0, 0.2]\n{extra_keys}'
    return write_scene(
        [format_torus(), GROUND_PLANE],
        [f"{point_light}position = {[x, y + 3.5, z]}" for x, y, z in generate_random_positions(count)],
    )


def write_point_shadows_scene(count: int) -> Path:
    return write_lights_scene(count, "shadow = true\n")


def write_transparency_scene(count: int) -> Path:
    """Transparent planes, ordered back to front so that OpenGL blending produces the same image."""
    vertical_plane = (
        'shape = { type = "plane", size = 5 }\nrotate = { axis = [1, 0, 0], degrees = 90 }\ncasts_shadow = false'
    )
    colors = np.random.default_rng(1).uniform(0.2, 1, (count, 3)).round(2).tolist()
    z_offsets = np.linspace(-2, 2, count).round(4)
    planes = [
        f"{vertical_plane}\ntranslate = [0, 2.6, {z}]\nmaterial = {{ diffuse = {color}, opacity = 0.06 }}"
        for z, color in zip(z_offsets, colors, strict=True)
    ]
    return write_scene([GROUND_PLANE, *planes])


def write_foliage_scene(quad_count: int) -> Path:
    y, x = np.mgrid[-1:1:128j, -1:1:128j]
    leaf = np.stack([60 + 40 * x, 150 + 50 * y, 50 + 0 * x, 255 * (np.abs(x) < 0.6 * (1 - y * y))], -1)
    Image.fromarray(leaf.astype(np.uint8)).save("leaf.png")
    quad_corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    axes = np.linalg.qr(np.random.default_rng(2).normal(size=(quad_count, 3, 3)))[0][:, :2] * 0.12
    positions = (np.array(generate_random_positions(quad_count))[:, None] + quad_corners @ axes).reshape(-1, 3)
    faces = (4 * np.arange(quad_count)[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
    write_obj(create_flat_shaded_mesh(positions, faces, np.tile((quad_corners + 1) / 2, (quad_count, 1))))
    return write_scene(['model = "model.obj"\nmaterial = { texture = "leaf.png" }', GROUND_PLANE])


def write_texture_scene(size: int) -> Path:
    noise = Image.fromarray(np.random.default_rng(3).integers(0, 256, (size // 32, size // 32, 3), np.uint8))
    noise.resize((size, size), Image.Resampling.BICUBIC).save("texture.jpg")
    textured_material = 'texture = "texture.jpg"'
    return write_scene(
        [format_torus(material=textured_material), GROUND_PLANE.replace("diffuse = [0.7, 0.7, 0.7]", textured_material)]
    )


def write_slivers_scene(count: int) -> Path:
    """Long, thin triangles that each span much of the viewport."""
    ends = np.array(generate_random_positions(2 * count)).reshape(count, 2, 3)
    positions = np.concatenate([ends, ends[:, 1:] + [0, 0.01, 0]], 1).reshape(-1, 3)
    write_obj(create_flat_shaded_mesh(positions, np.arange(3 * count).reshape(-1, 3), positions[:, :2]))
    return write_scene(['model = "model.obj"', GROUND_PLANE])


def write_interior_scene(count: int) -> Path:
    point_light = 'type = "point"\nposition = [1.6, 1.8, 1]\nattenuation = [1, 0, 0.3]'
    return write_scene(
        [format_torus(count).replace("degrees = 25", "degrees = 0")], [point_light], eye="[2.5, 1.9, 0.4]"
    )


def write_pbr_scene(count: int) -> Path:
    return write_scene(format_spheres(count, 0.3, "metallic = 0.8, roughness = 0.35", 32), lights=())


def create_flat_shaded_mesh(positions: np.ndarray, faces: np.ndarray, uvs: np.ndarray) -> Mesh:
    normals = np.zeros_like(positions)
    a, b, c = positions[faces].transpose(1, 0, 2)
    normals[faces] = np.cross(b - a, c - a)[:, None]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return Mesh(np.column_stack([positions, normals, uvs]), faces, {})


def create_displaced_sphere(count: int) -> Mesh:
    mesh = create_shape_mesh({"type": "sphere", "radius": 1, "segments": round((count / 2) ** 0.5)})
    mesh.vertices[:, :3] *= 1 + 0.08 * np.sin(9 * mesh.vertices[:, :3]).prod(1, keepdims=True)
    return mesh


def write_obj(mesh: Mesh, path: Path = Path("model.obj")) -> Path:
    with path.open("w") as file:
        np.savetxt(file, mesh.vertices[:, :3], "v %f %f %f")
        np.savetxt(file, mesh.vertices[:, 6:8], "vt %f %f")
        np.savetxt(file, mesh.vertices[:, 3:6], "vn %f %f %f")
        np.savetxt(file, np.repeat(mesh.triangles + 1, 3, axis=1), "f %d/%d/%d %d/%d/%d %d/%d/%d")
    return path


def write_zipped_obj(mesh: Mesh) -> Path:
    with zipfile.ZipFile("model.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(write_obj(mesh))
    return Path("model.zip")


def write_binary(name: str, *chunks: bytes) -> Path:
    Path(name).write_bytes(b"".join(chunks))
    return Path(name)


def write_stl(mesh: Mesh) -> Path:
    facets = np.zeros(len(mesh.triangles), "3<f4,(3,3)<f4,<u2")
    facets["f1"] = mesh.vertices[mesh.triangles, :3]
    return write_binary("model.stl", bytes(80), struct.pack("<I", len(facets)), facets.tobytes())


def write_ply(mesh: Mesh) -> Path:
    faces = np.zeros(len(mesh.triangles), "u1,3<i4")
    faces["f0"], faces["f1"] = 3, mesh.triangles
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(mesh.vertices)}"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header\n"]
    return write_binary(
        "model.ply", "\n".join(lines).encode(), mesh.vertices[:, :3].astype("<f4").tobytes(), faces.tobytes()
    )


def write_pmx(mesh: Mesh) -> Path:
    """One toon material with an outline, and no bones."""
    vertices = np.zeros(len(mesh.vertices), "8<f4,u1,<i4,<f4")
    vertices["f0"], vertices["f2"], vertices["f3"] = mesh.vertices[:, :8], -1, 1
    header = struct.pack("<4sf9B5i", b"PMX ", 2, 8, 1, 0, 4, 4, 4, 4, 4, 4, 0, 0, 0, 0, len(vertices))
    colors = struct.pack("<11fB5f", 0.9, 0.6, 0.4, 1, 0.3, 0.3, 0.3, 20, 0.4, 0.3, 0.2, 0x1E, 0, 0, 0, 1, 1)
    material = struct.pack("<4i", 0, 1, 0, 0) + colors + struct.pack("<2i3B2i", -1, -1, 0, 1, 1, 0, mesh.triangles.size)
    faces = struct.pack("<i", mesh.triangles.size) + mesh.triangles.astype("<i4").tobytes()
    return write_binary("model.pmx", header, vertices.tobytes(), faces, material, bytes(20))


def write_glb(mesh: Mesh, skinned: bool = False) -> Path:
    """If `skinned`, adds two joints and a one-second animation that bends the upper half."""
    data, buffer_views, accessors = bytearray(), list[dict](), list[dict]()

    def add_accessor(values: np.ndarray, accessor_type: str, dtype: str = "<f4") -> int:
        values = np.asarray(values, dtype)
        buffer_views.append({"buffer": 0, "byteOffset": len(data), "byteLength": values.nbytes})
        data.extend(values.tobytes())
        bounds = {"min": np.atleast_1d(values.min(0)).tolist(), "max": np.atleast_1d(values.max(0)).tolist()}
        layout = {
            "bufferView": len(accessors),
            "componentType": GLTF_COMPONENT_TYPES[dtype],
            "count": len(values),
            "type": accessor_type,
        }
        accessors.append(layout | bounds)
        return len(accessors) - 1

    attributes = {
        "POSITION": add_accessor(mesh.vertices[:, :3], "VEC3"),
        "NORMAL": add_accessor(mesh.vertices[:, 3:6], "VEC3"),
    }
    primitive = {"attributes": attributes, "indices": add_accessor(mesh.triangles.ravel(), "SCALAR", "<u4")}
    document: dict = {"nodes": [{"mesh": 0}], "scenes": [{"nodes": [0]}], "meshes": [{"primitives": [primitive]}]}
    if skinned:
        weights = np.clip(mesh.vertices[:, 1:2] / 2 + 0.5, 0, 1)
        attributes["JOINTS_0"] = add_accessor(np.tile([0, 1, 0, 0], (len(weights), 1)), "VEC4", "<u2")
        attributes["WEIGHTS_0"] = add_accessor(np.hstack([1 - weights, weights, 0 * weights, 0 * weights]), "VEC4")
        rotations = np.array([[0, 0, 0, 1], [0.6, 0, 0, 0.8]])
        sampler = {"input": add_accessor(np.array([0, 1]), "SCALAR"), "output": add_accessor(rotations, "VEC4")}
        channel = {"sampler": 0, "target": {"node": 2, "path": "rotation"}}
        document |= {"nodes": [{"mesh": 0, "skin": 0}, {"children": [2]}, {}], "scenes": [{"nodes": [0, 1]}]}
        document |= {"skins": [{"joints": [1, 2]}], "animations": [{"samplers": [sampler], "channels": [channel]}]}
    document |= {"asset": {"version": "2.0"}, "buffers": [{"byteLength": len(data)}]}
    json_chunk = json.dumps(document | {"bufferViews": buffer_views, "accessors": accessors}).encode()
    json_chunk += b" " * (-len(json_chunk) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(json_chunk) + len(data), len(json_chunk), b"JSON")
    return write_binary("model.glb", header, json_chunk, struct.pack("<I4s", len(data), b"BIN\0"), bytes(data))


def write_stl_directory(count: int) -> Path:
    path = Path("stl_models")
    path.mkdir(exist_ok=True)
    for index in range(count):
        write_stl(create_displaced_sphere(2000 + 40 * index)).rename(path / f"{index}.stl")
    return path
