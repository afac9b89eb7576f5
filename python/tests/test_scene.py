"""Scene construction, mutation and rendering through the public API."""

import copy
import io
import pickle

import inei
import numpy as np
import pytest
import trimesh
from PIL import Image
from support import SQUARE, SQUARE_FACES, SQUARE_UVS, WEDGE_OBJ, write_file, write_textured_model
from trimesh.transformations import translation_matrix

FRONT_CAMERA = inei.Camera((0, 0, 5), orthographic=2)
QUADRANT_TEXTURE = (
    np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [128, 128, 128]]], np.uint8).repeat(8, 0).repeat(8, 1)
)


def render_center_pixel(scene, **options):
    return tuple(scene.render(FRONT_CAMERA, 16, "color", **options).color[8, 8, :3])


def render_unlit_quadrants(scene):
    for scene_object in scene.objects:
        for material in scene_object.materials:
            material.style = "unlit"
    return scene.render(FRONT_CAMERA, 16).color[4::8, 4::8, :3]


def test_render_views_matches_render_and_returns_writable_arrays():
    scene = inei.Scene([trimesh.creation.torus(2, 0.5)])
    cameras = [inei.Camera.orbit(azimuth) for azimuth in range(0, 360, 40)]
    frames = scene.render_views(cameras, size=(48, 32), layers=("color", "depth"))
    assert frames.color.shape == (9, 32, 48, 4) and frames.depth.shape == (9, 32, 48)
    assert frames.color.flags.writeable and frames.color.flags.c_contiguous
    for camera, frame in zip(cameras, frames, strict=True):
        single_frame = scene.render(camera, (48, 32))
        assert (single_frame.color == frame.color).all() and (single_frame.depth == frame.depth).all()
    assert np.shares_memory(frames[3].color, frames.color)
    assert scene.render_views([], 8).color.shape == (0, 8, 8, 4)


def test_view_order_is_preserved_across_batches():
    scene = inei.Scene([inei.Mesh(SQUARE / 10, SQUARE_FACES)])
    cameras = [inei.Camera((0, 0, 5 + view_index)) for view_index in range(35)]
    assert np.allclose(scene.render_views(cameras, 1024, "depth").depth[:, 512, 512], np.arange(35) + 5)


def test_lights_materials_and_poses_change_between_frames():
    square = inei.Mesh(SQUARE, SQUARE_FACES)
    scene = inei.Scene([square], [inei.Light("directional", direction=(0, 0, -1))], background="black")
    assert render_center_pixel(scene) == (255, 255, 255)
    scene.lights[0].color = "#ff8000"
    assert render_center_pixel(scene) == (255, 128, 0)
    square.material.diffuse = (0.5, 0, 1)
    assert render_center_pixel(scene) == (188, 0, 0)
    scene.lights.append(inei.Light("point", position=(0, 0, 100), color=(0, 0, 1)))
    assert render_center_pixel(scene) == (188, 0, 255)
    square.pose[0, 3] = 9
    assert render_center_pixel(scene) == (0, 0, 0) and render_center_pixel(scene, background="teal") == (0, 128, 128)
    assert scene.bounds.tolist() == [[8, -1, 0], [10, 1, 0]]
    scene.objects.append(square.copy(np.eye(4)))
    square.material.diffuse = "black"
    assert render_center_pixel(scene) == (188, 0, 255)


def test_colors_use_the_scene_color_space():
    gray_mesh = inei.Mesh(SQUARE, SQUARE_FACES, colors=[[128] * 3] * 4, material=inei.Material(diffuse="#ff80ff"))
    light = inei.Light("directional", direction=(0, 0, -1))
    assert render_center_pixel(inei.Scene([gray_mesh], [light])) == (128, 61, 128)
    assert render_center_pixel(inei.Scene([gray_mesh], [light], color_space="display")) == (128, 64, 128)


def test_mesh_normals_match_those_of_a_loaded_file(tmp_path):
    cylinder = trimesh.creation.cylinder(1, 2, sections=24)
    cylinder.export(tmp_path / "tube.ply")
    loaded = inei.load(tmp_path / "tube.ply").render(inei.Camera.orbit(), 64, "normal")
    for mesh in inei.Mesh(cylinder.vertices, cylinder.faces), inei.Mesh.from_trimesh(cylinder):
        assert np.allclose(inei.Scene([mesh]).render(loaded.camera, 64, "normal").normal, loaded.normal, atol=1e-3)
    smooth = inei.Scene([inei.Mesh(cylinder.vertices, cylinder.faces, crease_angle=180)])
    assert not np.allclose(smooth.render(loaded.camera, 64, "normal").normal, loaded.normal, atol=0.1)


@pytest.mark.parametrize(
    "texture", [QUADRANT_TEXTURE, QUADRANT_TEXTURE / 255, Image.fromarray(QUADRANT_TEXTURE).convert("RGBA")]
)
def test_texture_rows_are_top_first(texture):
    mesh = inei.Mesh(SQUARE, SQUARE_FACES, uvs=SQUARE_UVS, material=inei.Material(texture=texture))
    assert (render_unlit_quadrants(inei.Scene([mesh])) == QUADRANT_TEXTURE[::8, ::8]).all()
    assert (mesh.material.texture[..., :3] == QUADRANT_TEXTURE).all()


def test_arrays_may_have_any_layout_and_are_copied():
    vertices = np.asfortranarray(SQUARE.astype(np.float32))
    mesh = inei.Mesh(vertices, np.array(SQUARE_FACES, np.uint8)[::-1], face_colors=[[1.0, 0, 0], [0, 0, 1.0]])
    vertices[:] = np.nan
    colors = render_unlit_quadrants(inei.Scene([mesh]))
    assert colors[0, 0].tolist() == [255, 0, 0] and colors[1, 1].tolist() == [0, 0, 255]


def test_lines_points_and_empty_scenes_render():
    for faces in None, [[0, 2], [1, 3]]:
        frame = inei.Scene([inei.Mesh(SQUARE / 2, faces)]).render(FRONT_CAMERA, 64, "mask")
        assert 0 < frame.mask.mean() < 0.3
    for scene in inei.Scene(), inei.Scene([inei.Mesh(np.zeros((0, 3)), np.zeros((0, 3), int))]):
        frame = scene.render(inei.Camera.orbit(), 8)
        assert (frame.color == 255).all() and not frame.depth.any()


@pytest.mark.parametrize("material", ["SimpleMaterial", "PBRMaterial"])
def test_trimesh_scene_conversion_preserves_textures_and_instances(material):
    texture_argument = {
        "image" if material == "SimpleMaterial" else "baseColorTexture": Image.fromarray(QUADRANT_TEXTURE)
    }
    visual = trimesh.visual.TextureVisuals(SQUARE_UVS, getattr(trimesh.visual.material, material)(**texture_argument))
    source = trimesh.Scene()
    source.add_geometry(trimesh.Trimesh(SQUARE, SQUARE_FACES, visual=visual), geom_name="square")
    source.graph.update("instance", matrix=translation_matrix([5, 0, 0]), geometry="square")
    scene = inei.Scene.from_trimesh(source)
    assert len(scene.objects) == 2 and np.allclose(scene.bounds, source.bounds)
    assert (render_unlit_quadrants(scene) == QUADRANT_TEXTURE[::8, ::8]).all()


@pytest.mark.parametrize("colors", [{"vertex_colors": [[10, 200, 90]] * 4}, {"face_colors": [[10, 200, 90]] * 2}])
def test_trimesh_colors_are_preserved(colors):
    assert (render_unlit_quadrants(inei.Scene(trimesh.Trimesh(SQUARE, SQUARE_FACES, **colors))) == [10, 200, 90]).all()


def test_a_scene_files_lights_and_camera_are_loaded_and_can_change(tmp_path):
    write_textured_model(tmp_path)
    text = """
        camera = { position = [1, 0.5, 5], target = [1, 0.5, 0] }
        light = [{ type = "spot", position = [1, 0.5, 9], direction = [0, 0, -1], outer_angle = 60 }]
        object = [{ model = "wedge.obj" }]
    """
    scene = inei.load(write_file(tmp_path / "scene.toml", text))
    (light,), (wedge,) = scene.lights, scene.objects
    assert (light.type, light.outer_angle, light.position) == ("spot", 60, (1, 0.5, 9))
    assert repr(light).startswith("Light('spot', ") and "texture=…" in repr(wedge.material)
    frame = scene.render(size=33)
    assert frame.color[16, 16].tolist() == [255, 0, 0, 255] and frame.depth[16, 16] == pytest.approx(5)
    wedge.material.texture, light.color = None, "lime"
    assert scene.render(size=33).color[16, 16].tolist() == [0, 255, 0, 255]


def test_pickled_or_copied_scene_renders_identically_and_is_independent(tmp_path):
    scene = inei.load(write_textured_model(tmp_path))
    scene.objects[0].material.emissive = "navy"
    texture = inei.Material(texture=QUADRANT_TEXTURE, roughness=0.4)
    scene.objects.append(inei.Mesh(SQUARE, SQUARE_FACES, uvs=SQUARE_UVS, material=texture, pose=np.diag([1, 2, 1, 1])))
    scene.lights.append(
        inei.Light("spot", position=(2, 3, 9), direction=(0, 0, -1), image=QUADRANT_TEXTURE, shadow=True)
    )
    scene.background = "gold"
    frame = scene.render(inei.Camera.orbit(), 48)
    for scene_copy, frame_copy in pickle.loads(pickle.dumps((scene, frame))), copy.deepcopy((scene, frame)):
        assert (scene_copy.render(frame_copy.camera, 48).color == frame.color).all() and (
            frame_copy.depth == frame.depth
        ).all()
        scene_copy.objects[0].pose[0, 3], scene_copy.objects[1].material.diffuse, scene_copy.lights[0].color = (
            1,
            "red",
            "blue",
        )
        assert (scene.render(inei.Camera.orbit(), 48).color == frame.color).all()


def test_gpu_output_matches_cpu_output():
    scene = inei.Scene([trimesh.creation.torus(2, 0.5)])
    cpu, gpu = (scene.render(inei.Camera.orbit(), 96, backend=backend).color for backend in ("cpu", "gpu"))
    assert cpu.std() > 10 and np.abs(cpu.astype(int) - gpu).mean() < 1


def test_frames_show_in_a_notebook_and_save(tmp_path):
    scene = inei.load(write_file(tmp_path / "wedge.obj"))
    frame = scene.render(size=(40, 30), background="transparent")
    frame.save(tmp_path / "a.png")
    for file in io.BytesIO(frame._repr_png_()), tmp_path / "a.png":
        assert (np.asarray(Image.open(file)) == frame.color).all()
    assert Image.open(io.BytesIO(scene.render_views([FRONT_CAMERA] * 3, 20)._repr_png_())).size == (60, 20)
    assert Image.open(io.BytesIO(scene._repr_png_())).size == (512, 512)
    assert scene.render(size=8, layers="depth")._repr_png_() is None


def test_invalid_files_raise_exceptions_and_warnings(tmp_path):
    with pytest.raises(FileNotFoundError):
        inei.load(tmp_path / "absent.obj")
    with pytest.raises(inei.Error, match="cut.obj, line 2"):
        inei.load(write_file(tmp_path / "cut.obj", "v 0 0 0\nf 1 2 3\n"))
    model_without_library = write_file(tmp_path / "bare.obj", f"mtllib gone.mtl\nusemtl paint\n{WEDGE_OBJ}")
    with pytest.warns(inei.ModelWarning, match="gone.mtl|paint"):
        inei.load(model_without_library)
    with pytest.raises(inei.Error, match="gone.mtl"):
        inei.load(model_without_library, strict=True)
