#!/usr/bin/env python3
"""views.py inei|pyrender|skin MODEL SIZE: prints milliseconds per view for in-memory color and depth.

Each renderer renders one warm-up view, then 24 views orbiting the model, with one shadow map. `skin`
times inei playing the model's animation clip instead.
"""

import os
import sys
import time
import types
from collections.abc import Callable

# Idle BLAS threads busy-wait after import, which would compete with the timed code.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402

VIEW_COUNT = 24
RenderFunction = Callable[[np.ndarray], np.ndarray]


def create_inei_renderer(model: str, size: int, is_animated: bool) -> RenderFunction:
    import inei

    scene, layers = inei.load(model), ("color", "depth")

    def render_views(azimuths: np.ndarray) -> np.ndarray:
        cameras = [inei.Camera.orbit(azimuth=azimuth, elevation=20) for azimuth in azimuths]
        return scene.render_views(cameras, size=(size, size), layers=layers).depth

    def render_poses(azimuths: np.ndarray) -> np.ndarray:
        camera = inei.Camera.orbit(azimuth=30, elevation=20)
        return [
            scene.render(camera, size=(size, size), layers=layers, time=azimuth / 360).depth for azimuth in azimuths
        ][-1]

    return render_poses if is_animated else render_views


def create_pyrender_renderer(model: str, size: int) -> RenderFunction:
    os.environ["PYOPENGL_PLATFORM"] = "egl"
    import OpenGL

    vars(np)["infty"] = np.inf  # pyrender 0.1.45 predates NumPy 2
    OpenGL.ERROR_CHECKING = False
    sys.modules["pyrender.viewer"] = viewer = types.ModuleType("viewer")  # the real module requires X11 libraries
    vars(viewer)["Viewer"] = None
    import pyrender
    import trimesh

    trimesh_scene = trimesh.load_scene(model, process=False)
    scene = pyrender.Scene.from_trimesh_scene(trimesh_scene, bg_color=[1.0] * 4, ambient_light=[0.15] * 3)
    fov, center = np.radians(30), trimesh_scene.centroid
    distance = trimesh_scene.scale / 2 / np.sin(fov / 2)

    def compute_orbit_pose(azimuth: float, elevation: float) -> np.ndarray:
        a, e = np.radians([azimuth, elevation])
        back = np.array([np.sin(a) * np.cos(e), np.sin(e), np.cos(a) * np.cos(e)])
        right = np.array([np.cos(a), 0, -np.sin(a)])
        return np.vstack([np.c_[right, np.cross(back, right), back, center + distance * back], [0, 0, 0, 1]])

    scene.add(pyrender.DirectionalLight(intensity=3.0), pose=compute_orbit_pose(-30, 50))
    camera = scene.add(pyrender.PerspectiveCamera(fov, znear=distance / 10, zfar=distance * 3))
    renderer = pyrender.OffscreenRenderer(size, size)

    def render_view(azimuth: float) -> np.ndarray:
        scene.set_pose(camera, compute_orbit_pose(azimuth, 20))
        return renderer.render(scene, pyrender.RenderFlags.SHADOWS_DIRECTIONAL)[1]

    return lambda azimuths: [render_view(azimuth) for azimuth in azimuths][-1]


def main(mode: str, model: str, size: str) -> None:
    render = (
        create_pyrender_renderer(model, int(size))
        if mode == "pyrender"
        else create_inei_renderer(model, int(size), mode == "skin")
    )
    assert render(np.zeros(1)).any(), "the depth buffer is empty"
    start = time.perf_counter()
    render(np.arange(VIEW_COUNT) * 360 / VIEW_COUNT)
    print((time.perf_counter() - start) * 1e3 / VIEW_COUNT, flush=True)
    os._exit(0)  # exclude context teardown from the measured time


if __name__ == "__main__":
    main(*sys.argv[1:])
