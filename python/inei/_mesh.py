"""Meshes built from arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _native, _trimesh
from ._material import Material
from ._object import Object, Shading
from ._settings import Recipe


class Mesh(Object):
    """An object made from arrays, which are copied.

    Args:
        vertices: (V, 3).
        faces: Vertex indices: (F, 3) for triangles, counter-clockwise from the front; more columns
            for polygons, and 2 for lines. With None, each vertex is a point.
        normals: (V, 3). With None they are area-weighted, as for a file that has none.
        uvs: (V, 2), with (0, 0) at the bottom left of a texture.
        colors: (V, 3) or (V, 4), in sRGB: floats from 0 to 1, or integers up to 255.
            Integers that are all 0 or 1 are ambiguous, and raise ValueError.
        face_colors: The same for each face, in place of `colors`.
        material: By default diffuse white.
        pose: The 4 × 4 object-to-world transform.
        crease_angle: Without `normals`, sharper edges than this are not smoothed (40; 180 is all smooth).
    """

    __slots__ = "_arrays", "_shapes"

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike | None = None,
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        face_colors: ArrayLike | None = None,
        material: Material | None = None,
        pose: ArrayLike | None = None,
        shading: Shading | None = None,
        casts_shadow: bool = True,
        crease_angle: float | None = None,
    ) -> None:
        positions = np.array(_checks.check_array("vertices", vertices, ("V", 3)), np.float64, order="C")
        vertex_count = len(positions)
        indices = _check_faces(np.arange(vertex_count)[:, None] if faces is None else faces, vertex_count)
        if face_colors is not None and (colors is not None or indices.shape[1] < 3):
            raise ValueError("face_colors needs triangles or polygons, and no colors")
        if crease_angle is not None and not 0 <= _checks.check_number("crease_angle", crease_angle) <= 180:
            raise ValueError("crease_angle must be from 0 to 180 degrees")
        self._arrays: dict[str, Any] = {
            "vertices": positions,
            "faces": indices,
            "normals": _check_vertex_attribute("normals", normals, vertex_count, 3),
            "uvs": _check_vertex_attribute("uvs", uvs, vertex_count, 2),
            "colors": _convert_to_rgba("colors", colors, vertex_count),
            "face_colors": _convert_to_rgba("face_colors", face_colors, len(indices)),
            "crease_angle": crease_angle,
        }
        super().__init__(Recipe(_native.Shape, self._arrays, "linear"))
        self._shapes = {"linear": self._shape}
        self.material = Material() if material is None else material
        self.casts_shadow = casts_shadow
        if pose is not None:
            self.pose = pose
        if shading is not None:
            self.shading = shading

    @classmethod
    def from_trimesh(cls, mesh: Any, **arguments: Any) -> "Mesh":
        """From a `trimesh.Trimesh` or `PointCloud`, with its colors, UVs, material and textures.

        Face indices are preserved. `arguments` are those of `Mesh`, and override the values from `mesh`.
        """
        return cls(**_trimesh.get_mesh_arguments(mesh) | arguments)

    @property
    def vertices(self) -> NDArray[np.float64]:
        """(V, 3), in object space. Read-only: create a new mesh to change them."""
        return _checks.create_read_only_view(self._arrays["vertices"])

    @property
    def faces(self) -> NDArray[np.uint32]:
        """One row of vertex indices per face. The `face_id` layer indexes these rows."""
        return _checks.create_read_only_view(self._arrays["faces"])

    def _get_native_shape(self, color_space: str) -> _native.Shape:
        # Vertex colors are stored in the scene's color space.
        if color_space not in self._shapes:
            self._shapes[color_space] = Recipe(_native.Shape, self._arrays, color_space)
        return self._shapes[color_space].value

    def __repr__(self) -> str:
        return f"<inei.Mesh of {len(self.vertices)} vertices and {len(self.faces)} faces>"


def _check_faces(faces: ArrayLike, vertex_count: int) -> NDArray[np.uint32]:
    indices = _checks.check_array("faces", faces, ("F", "corners"))
    if indices.shape[1] == 0:
        raise ValueError(f"faces must have shape (F, 3), not {indices.shape}")
    if indices.size and indices.dtype.kind == "f":
        raise TypeError(f"faces must hold integers, not {indices.dtype}")
    if indices.size and not 0 <= indices.min() <= indices.max() < vertex_count:
        row, column = np.argwhere((indices < 0) | (indices >= vertex_count))[0]
        raise ValueError(
            f"faces[{row}, {column}] is {indices[row, column]}, but indices must be in range({vertex_count})"
        )
    return np.array(indices, np.uint32, order="C")


def _check_vertex_attribute(
    name: str, rows: ArrayLike | None, row_count: int, column_count: int
) -> NDArray[np.float32] | None:
    return (
        None
        if rows is None
        else np.array(_checks.check_array(name, rows, (row_count, column_count)), np.float32, order="C")
    )


def _convert_to_rgba(name: str, colors: ArrayLike | None, row_count: int) -> NDArray[np.float32] | None:
    if colors is None:
        return None
    channels = _checks.normalize_channels(name, colors, (row_count, 3), (row_count, 4))
    rgba = np.ones((row_count, 4), np.float32)
    rgba[:, : channels.shape[1]] = channels
    return rgba
