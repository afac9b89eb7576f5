"""Test models, and helpers that run the CLI and inspect its output."""

import subprocess
import sysconfig
import time
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

COMMAND = str(Path(sysconfig.get_path("scripts")) / "inei")

SQUARE = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], float)
SQUARE_FACES = [[0, 1, 2], [0, 2, 3]]
SQUARE_UVS = [[0, 0], [1, 0], [1, 1], [0, 1]]
WEDGE_OBJ = "v 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nv 0 0 -3\nf 1 2 3 4\nf 1 4 5\n"


def run_cli(*arguments, status=0, cwd=None):
    """Runs the CLI, asserts its exit status, and returns its standard error."""
    process = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, timeout=300)
    assert process.returncode == status, process.stderr
    return process.stderr


def write_file(path, text=WEDGE_OBJ):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_textured_model(directory, color="red"):
    """Writes the wedge model with a material library and a texture."""
    write_file(directory / "paint.mtl", "newmtl paint\nmap_Kd paint.png\n")
    Image.new("RGB", (2, 2), color).save(directory / "paint.png")
    faces = WEDGE_OBJ.replace("f 1 2 3 4\nf 1 4 5", "vt 0 0\nf 1/1 2/1 3/1 4/1\nf 1/1 4/1 5/1")
    return write_file(directory / "wedge.obj", f"mtllib paint.mtl\nusemtl paint\n{faces}")


def write_random_meshes(directory, count, subdivisions=2):
    """Writes `count` different closed meshes."""
    directory.mkdir(parents=True, exist_ok=True)
    sphere = trimesh.creation.icosphere(subdivisions)
    for index in range(count):
        radii = np.random.default_rng(index).uniform(0.8, 1.2, (len(sphere.vertices), 1))
        trimesh.Trimesh(sphere.vertices * radii, sphere.faces, process=False).export(directory / f"{index:04}.ply")
    return directory


def read_files(directory):
    """Returns the bytes of every file by relative path, including hidden files."""
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def get_file_versions(directory):
    """Returns each file's (inode, mtime), which changes on a rewrite even with identical bytes."""
    files = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)
    return result


def compute_pixel_rays(K, size):
    """Returns the ray through each pixel center, in OpenCV camera space, with z = 1."""
    u, v = np.meshgrid(np.arange(size[0]), np.arange(size[1]))
    return np.dstack([u, v, np.ones_like(u)]) @ np.linalg.inv(K).T


def compute_face_distances(points, triangles):
    """Returns each point's distance from its triangle's plane, and its distance outside the edges."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    edge_normals = np.cross(normals[:, None], np.roll(triangles, -1, axis=1) - triangles)
    edge_normals /= np.linalg.norm(edge_normals, axis=2, keepdims=True)
    offsets = points[:, None] - triangles
    return np.abs((offsets[:, 0] * normals).sum(1)), np.maximum(-(offsets * edge_normals).sum(2).min(1), 0)
