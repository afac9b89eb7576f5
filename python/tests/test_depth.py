"""Depth, normal and ID layers, compared with analytic geometry."""

import inei
import numpy as np
import pytest
import trimesh
from support import SQUARE, SQUARE_FACES, compute_face_distances, compute_pixel_rays
from trimesh.transformations import euler_matrix, translation_matrix

SIZE = WIDTH, HEIGHT = 200, 150
K = np.array([[310.0, 0, 71.3], [0, 270.0, 90.6], [0, 0, 1]])
SKEWED_K = K + [[0, 12.5, 0], [0, 0, 0], [0, 0, 0]]
POSE = translation_matrix([0.4, -0.3, 0.2]) @ euler_matrix(0.2, -0.15, 0.7) @ translation_matrix([0, 0, 5])
FLIP_YZ = np.diag([1, -1, -1, 1])
WORLD_TO_CAMERA = FLIP_YZ @ np.linalg.inv(POSE)
TILT = euler_matrix(0.4, 0.3, 0)


def compute_centered_intrinsics(fov):
    focal_length = HEIGHT / 2 / np.tan(np.radians(fov) / 2)
    return np.array([[focal_length, 0, (WIDTH - 1) / 2], [0, focal_length, (HEIGHT - 1) / 2], [0, 0, 1]])


def compute_orbit_pose(azimuth, elevation, distance):
    return euler_matrix(*np.radians([-elevation, azimuth, 0])) @ translation_matrix([0, 0, distance])


# (camera, expected pose, expected K or orthographic height), computed independently of inei.
CAMERAS = {
    "opencv": (inei.Camera.opencv(K, WORLD_TO_CAMERA), POSE, K),
    "opencv, skewed": (inei.Camera.opencv(SKEWED_K, WORLD_TO_CAMERA[:3]), POSE, SKEWED_K),
    "opengl": (inei.Camera.opengl(POSE, fov=40), POSE, compute_centered_intrinsics(40)),
    "opengl, off center": (inei.Camera.opengl(POSE, K=K), POSE, K),
    "opengl, orthographic": (inei.Camera.opengl(POSE, orthographic=3), POSE, 3),
    "orbit": (inei.Camera.orbit(25, 10, distance=6), compute_orbit_pose(25, 10, 6), compute_centered_intrinsics(30)),
    "orbit, orthographic": (inei.Camera.orbit(25, 10, 6, orthographic=2.5), compute_orbit_pose(25, 10, 6), 2.5),
    "look-at": (
        inei.Camera(POSE[:3, 3], POSE[:3, 3] - POSE[:3, 2], POSE[:3, 1]),
        POSE,
        compute_centered_intrinsics(30),
    ),
}


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize("kind", CAMERAS)
def test_tilted_plane_matches_analytic_depth_at_every_pixel(kind, backend):
    camera, pose, projection = CAMERAS[kind]
    scene = inei.Scene([inei.Mesh(SQUARE * 20, SQUARE_FACES, pose=TILT)])
    frame = scene.render(camera, SIZE, ("color", "depth", "normal"), backend=backend)

    plane = (FLIP_YZ @ np.linalg.inv(pose) @ TILT)[:3]
    normal, offset = plane[:, 2], plane[:, 2] @ plane[:, 3]
    if np.ndim(projection):
        expected_depth = offset / (compute_pixel_rays(projection, SIZE) @ normal)
    else:
        view_xy = compute_pixel_rays(compute_centered_intrinsics(90), SIZE)[..., :2] * projection / 2
        expected_depth = (offset - view_xy @ normal[:2]) / normal[2]
    assert np.ptp(expected_depth) > 0.5
    error = np.abs(frame.depth - expected_depth).max()
    print(f"{kind}: {error:.1e}")
    assert error < 1e-4
    assert np.abs(frame.normal - TILT[:3, 2]).max() < 1e-4


def test_points_projected_by_opencvs_formula_land_on_their_faces():
    sphere = trimesh.creation.icosphere(2, 0.9)
    scene = inei.Scene([inei.Mesh(sphere.vertices, sphere.faces)])
    scaled_K = np.diag([4, 4, 1]) @ SKEWED_K
    frame = scene.render(inei.Camera.opencv(scaled_K, WORLD_TO_CAMERA), (800, 600), ("face_id", "depth"))

    points = trimesh.transform_points(sphere.triangles_center, WORLD_TO_CAMERA)
    u, v = np.rint((points @ scaled_K.T)[:, :2] / points[:, 2:]).astype(int).T
    is_front_facing = (sphere.face_normals @ WORLD_TO_CAMERA[:3, :3].T * points).sum(1) / np.linalg.norm(
        points, axis=1
    ) < -0.2
    (visible_faces,) = np.nonzero(is_front_facing & (0 <= u) & (u < 800) & (0 <= v) & (v < 600))
    assert len(visible_faces) > 80
    assert (frame.face_id[v[visible_faces], u[visible_faces]] == visible_faces).all()

    # Unprojection is exact: there is no subpixel offset, and no averaging at edges.
    is_covered = frame.face_id >= 0
    unprojected = trimesh.transform_points(
        (compute_pixel_rays(scaled_K, (800, 600)) * frame.depth[..., None])[is_covered], POSE @ FLIP_YZ
    )
    plane_distances, edge_distances = compute_face_distances(unprojected, sphere.triangles[frame.face_id[is_covered]])
    assert plane_distances.max() < 1e-4 and edge_distances.max() < 1e-3


def test_layers_are_consistent_and_distinguish_objects():
    near = inei.Mesh(SQUARE * 0.3, [[0, 1, 2, 3]], pose=translation_matrix([0, 0, 1]))
    glass = inei.Mesh(SQUARE, SQUARE_FACES, pose=translation_matrix([0, 0, 2]), material=inei.Material(opacity=0.3))
    scene = inei.Scene([inei.Mesh(SQUARE, SQUARE_FACES), near, glass])
    layers = "color", "depth", "normal", "mask", "object_id", "face_id"
    frame = scene.render(inei.Camera((0, 0, 8)), (64, 48), layers)
    assert [(array.dtype, array.shape[2:]) for array in map(frame.layers.get, layers)] == [
        (np.uint8, (4,)),
        (np.float32, ()),
        (np.float32, (3,)),
        (bool, ()),
        (np.int32, ()),
        (np.int32, ()),
    ]
    assert frame.depth.shape == (48, 64)
    assert np.allclose(frame.depth, np.array([8, 7, 0])[frame.object_id])
    assert set(frame.object_id.flat) == {-1, 0, 1}
    assert (frame.mask == (frame.depth > 0)).all() and not frame.normal[~frame.mask].any()
    assert set(frame.face_id[frame.object_id == 0]) == {0, 1} and set(frame.face_id[frame.object_id == 1]) == {0}


def test_mesh_far_from_the_origin_keeps_depth_precision():
    offset = np.array([4e6, 5e6, 100])
    scene = inei.Scene([inei.Mesh(trimesh.transform_points(SQUARE, TILT) + offset, SQUARE_FACES)])
    origin_frame = inei.Scene([inei.Mesh(SQUARE, SQUARE_FACES, pose=TILT)]).render(inei.Camera.opengl(POSE), SIZE)
    offset_frame = scene.render(inei.Camera.opengl(translation_matrix(offset) @ POSE), SIZE)
    overlap = (origin_frame.depth > 0) & (offset_frame.depth > 0)
    assert overlap.mean() > 0.2 and np.abs(origin_frame.depth - offset_frame.depth)[overlap].max() < 1e-4


def test_frame_camera_round_trips_through_its_matrices():
    scene = inei.Scene([trimesh.creation.box((1, 2, 3))])
    frame = scene.render(inei.Camera.orbit(50, -20), SIZE)
    K, world_to_camera = frame.camera.intrinsics(SIZE), frame.camera.world_to_camera
    assert np.allclose(scene.render(inei.Camera.opencv(K, world_to_camera), SIZE).depth, frame.depth, atol=1e-4)
    doubled = inei.Camera.opencv(K, world_to_camera, size=SIZE).intrinsics((2 * WIDTH, 2 * HEIGHT))
    assert np.allclose(doubled, frame.camera.intrinsics((2 * WIDTH, 2 * HEIGHT)))


@pytest.mark.parametrize("orthographic", [None, True])
@pytest.mark.parametrize("size", [(90, 60), (60, 90)])
def test_orbit_camera_frames_the_whole_scene_from_every_angle(size, orthographic):
    sphere = inei.Mesh.from_trimesh(trimesh.creation.icosphere(3), pose=translation_matrix([7, 8, 9]) @ TILT)
    cameras = [inei.Camera.orbit(a, e, orthographic=orthographic) for a, e in [(0, 0), (70, 90), (200, -45)]]
    for mask in inei.Scene([sphere]).render_views(cameras, size, "mask").mask:
        assert not (mask[[0, -1]].any() or mask[:, [0, -1]].any())
        assert mask.sum(0).max() > 0.9 * min(size)
