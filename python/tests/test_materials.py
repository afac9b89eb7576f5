"""Colors and materials that could be misread or ignored."""

import warnings
from pathlib import Path
from typing import Any

import inei
import numpy as np
import pytest
import trimesh
from numpy.typing import NDArray
from PIL import Image
from support import SQUARE, SQUARE_FACES, SQUARE_UVS


def render_color(mesh: inei.Mesh) -> NDArray[np.uint8]:
    return inei.Scene([mesh]).render(size=16, layers="color").color


@pytest.mark.parametrize("dtype", [int, np.uint8])
def test_integer_colors_of_0_and_1_are_refused(dtype: type) -> None:
    colors: NDArray[Any] = np.eye(4, 3, dtype=dtype)
    with pytest.raises(ValueError, match="colors is ambiguous"):
        inei.Mesh(SQUARE, SQUARE_FACES, colors=colors)
    with pytest.raises(ValueError, match="face_colors is ambiguous"):
        inei.Mesh(SQUARE, SQUARE_FACES, face_colors=colors[:2])
    with pytest.raises(ValueError, match="texture is ambiguous"):
        inei.Material(texture=colors[None])

    as_floats, as_bytes = (inei.Mesh(SQUARE, SQUARE_FACES, colors=colors * scale) for scale in (1.0, 255))
    assert (render_color(as_floats) == render_color(as_bytes)).all()
    inei.Mesh(SQUARE, SQUARE_FACES, colors=colors * 0)
    inei.Material(diffuse=(1, 0, 0), texture=Image.new("RGB", (2, 2), (1, 0, 0)))


@pytest.mark.parametrize("color", [None, (128, 20, 0)])
def test_trimesh_placeholder_texture_is_ignored(tmp_path: Path, color: tuple[int, int, int] | None) -> None:
    properties = [f"property float {name}" for name in "xyzst"]
    properties += [f"property uchar {name}" for name in ("red", "green", "blue") if color]
    rows = [" ".join(map(str, [*position, *uv, *(color or ())])) for position, uv in zip(SQUARE, SQUARE_UVS)]
    faces = ["element face 2", "property list uchar int vertex_indices"]
    lines = ["ply", "format ascii 1.0", "element vertex 4", *properties, *faces, "end_header", *rows]
    (tmp_path / "square.ply").write_text("\n".join([*lines, "3 0 1 2", "3 0 2 3", ""]))
    source = trimesh.load_mesh(tmp_path / "square.ply")
    assert source.visual.material.image.size == (2, 2)
    expected = inei.Mesh(SQUARE, SQUARE_FACES, colors=color and [color] * 4)
    assert (render_color(inei.Mesh.from_trimesh(source)) == render_color(expected)).all()

    source.visual.material = source.visual.material.to_pbr()
    material = inei.Mesh.from_trimesh(source).material
    assert material.texture is None and material.diffuse == (1, 1, 1)


def test_real_2_by_2_trimesh_texture_is_kept() -> None:
    visual = trimesh.visual.TextureVisuals(uv=SQUARE_UVS, image=Image.new("RGB", (2, 2), "red"))
    mesh = inei.Mesh.from_trimesh(trimesh.Trimesh(SQUARE, SQUARE_FACES, visual=visual))
    assert (mesh.material.texture[..., :3] == (255, 0, 0)).all()


def test_gouraud_shading_of_a_pbr_material_warns() -> None:
    mesh = inei.Mesh(SQUARE, SQUARE_FACES, material=inei.Material(roughness=0.5))
    with pytest.warns(inei.ModelWarning, match="PBR.*per pixel") as caught:
        inei.Scene([mesh]).render(size=8, shading="gouraud")
    assert caught[0].filename == __file__
    mesh.shading = "gouraud"
    with pytest.warns(inei.ModelWarning, match="per pixel"):
        inei.Scene([mesh]).render(size=8)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        inei.Scene([mesh]).render(size=8, shading="phong")
        inei.Scene([inei.Mesh(SQUARE, SQUARE_FACES)]).render(size=8, shading="gouraud")
