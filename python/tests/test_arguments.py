"""An invalid argument raises an exception that names it."""

import inei
import numpy as np
import pytest
from inei import Camera, Light, Material, Scene
from support import SQUARE, SQUARE_FACES

IDENTITY, K, NAN = np.eye(4), np.diag([9.0, 9, 1]), float("nan")


def create_mesh(vertices=SQUARE, faces=SQUARE_FACES, **arguments):
    return inei.Mesh(vertices, faces, **arguments)


def render_square(*arguments, **options):
    return Scene([create_mesh()]).render(*arguments, **options)


def create_spot_light(**settings):
    return Light("spot", **{"position": (0, 0, 1), "direction": (0, 0, -1)} | settings)


def create_opencv_camera(K=K, world_to_camera=IDENTITY):
    return Camera.opencv(K, world_to_camera)


def create_opengl_camera(pose=IDENTITY, **projection):
    return Camera.opengl(pose, **projection)


INVALID_ARGUMENTS = {
    create_mesh: {
        "vertices": [SQUARE[:, :2], SQUARE * NAN, SQUARE * 1e300, "text", [[0, 0, 0], [1]], SQUARE * 1j, None],
        "faces": [[[0, 1, 4]], [[0, 1, -1]], [[0, 1, 2**32]], [[0.0, 1, 2]], [0, 1, 2], [[]]],
        "normals": [SQUARE[:3], SQUARE * NAN],
        "uvs": [SQUARE],
        "colors": [np.full((4, 3), 255.0), np.full((4, 3), -1), np.ones((2, 3))],
        "face_colors": [np.ones((4, 3))],
        "material": ["red"],
        "pose": [np.eye(3), IDENTITY * NAN, np.ones((4, 4))],
        "shading": ["smooth"],
        "crease_angle": [-1, NAN],
    },
    Material: {
        "diffuse": ["bleu", (255, 0, 0), (0, 0), (-1, 0, 0), None],
        "opacity": [2, NAN, "1"],
        "roughness": [1.5],
        "highlight": ["cook"],
        "style": ["toon"],
        "alpha_mode": ["mask", 2],
        "two_sided": ["no"],
        "texture": [np.zeros((0, 4, 3), np.uint8), np.zeros((4, 4, 2)), np.full((2, 2), NAN), "a.png"],
        "colour": ["red"],
    },
    create_spot_light: {
        "direction": [(0, 0, 0), (1, NAN, 0)],
        "outer_angle": [180],
        "attenuation": [(0, 0, 0)],
        "shadow_size": [1, -1, 2**70, 64.5],
        "range": [0],
    },
    create_opencv_camera: {
        "K": [IDENTITY, np.ones((3, 3)), np.diag([0, 9, 1]), K * NAN],
        "world_to_camera": [K, np.diag([1, 1, -1, 1])],
    },
    create_opengl_camera: {"pose": [np.diag([2, 2, 2, 1])], "fov": [0, 180, NAN], "orthographic": [0, -1], "size": [8]},
    Camera.orbit: {"azimuth": [NAN, "30"], "distance": [0], "target": [(0, 0)]},
    Scene: {"objects": [3, ["a.obj"]], "lights": [[None]], "background": ["bleu"], "color_space": ["srgb"]},
    render_square: {
        "camera": [IDENTITY, "front"],
        "size": [0, (8, -8), (8, 8, 8), 8.5, "8", 99999, 2**70],
        "layers": [("colour",), (), 3, [3]],
        "samples": [2],
        "backend": ["cuda"],
        "time": [NAN],
        "background": [(0, 0, 9)],
        "sample": [1],
    },
    inei.set_threads: {"threads": [0, -1, 1.5]},
}


@pytest.mark.parametrize(
    "call, name, value",
    [
        pytest.param(call, name, value, id=f"{call.__name__}-{name}-{index}")
        for call, arguments in INVALID_ARGUMENTS.items()
        for name, values in arguments.items()
        for index, value in enumerate(values)
    ],
)
def test_the_exception_names_the_argument(call, name, value):
    with pytest.raises((TypeError, ValueError), match=rf"^{name}\b"):
        call(**{name: value})


def test_rejected_assignment_leaves_the_light_unchanged():
    light = Light("point", position=(1, 2, 3))
    with pytest.raises(ValueError, match="direction: a point light has none"):
        light.direction = 0, 0, 1
    with pytest.raises(AttributeError):
        light.colour = "red"
    light.color = 2, 2, 2
    assert (light.position, light.direction, light.color) == ((1, 2, 3), None, (2, 2, 2))
    with pytest.raises(TypeError, match="needs a position"):
        Light("point")


def test_in_place_mutation_is_validated_at_render_time():
    scene = Scene([create_mesh()])
    scene.objects[0].pose[0, 0] = NAN
    with pytest.raises(ValueError, match="^pose"):
        scene.render(size=8)
    scene.objects[0] = "a.obj"
    with pytest.raises(TypeError, match=r"^objects\[0\]"):
        scene.render(size=8)


@pytest.mark.parametrize("scale", [0, 1e-30, 1e14])
@pytest.mark.parametrize(
    "camera",
    [
        None,
        Camera.orbit(),
        create_opencv_camera(),
        create_opengl_camera(orthographic=1e-20),
        create_opengl_camera(fov=179.999),
    ],
)
def test_extreme_but_legal_values_give_finite_layers(scale, camera):
    scene = Scene([create_mesh(pose=np.diag([scale, scale, scale, 1]))])
    for lights in [], [create_spot_light(shadow=True)]:
        scene.lights = lights
        frame = scene.render(camera, 16, ("color", "depth", "normal"))
        assert np.isfinite(frame.depth).all() and np.isfinite(frame.normal).all()


def test_missing_layer_error_suggests_the_layers_argument():
    with pytest.raises(AttributeError, match=r"layers=\('color', 'normal'\)"):
        render_square(size=8, layers="color").normal
