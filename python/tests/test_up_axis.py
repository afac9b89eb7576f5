"""The studio's ground and lights follow the up axis that the cameras imply."""

import inei
import numpy as np
import pytest
import trimesh

Y_TO_Z = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], float)


def render_cone(rotation, create_camera):
    cone = trimesh.creation.cone(1, 2)
    scene = inei.Scene([inei.Mesh(cone.vertices @ Y_TO_Z @ rotation.T, cone.faces)])
    camera = inei.Camera(rotation @ [4, 3, 7], rotation @ [0, 1, 0], rotation @ [0, 1, 0])
    return scene.render(create_camera(camera), size=(128, 128), background="transparent").color.astype(int)


@pytest.mark.parametrize("create_camera", [lambda camera: camera, lambda camera: inei.Camera.opengl(camera.pose)])
@pytest.mark.parametrize("rotation", [Y_TO_Z, Y_TO_Z @ Y_TO_Z])
def test_a_rotated_world_gives_the_same_image(rotation, create_camera):
    expected = render_cone(np.eye(3), create_camera)
    assert ((expected[..., 3] > 10) & (expected[..., 3] < 200)).mean() > 0.02
    assert (np.abs(render_cone(rotation, create_camera) - expected).max(2) > 3).mean() < 0.005
