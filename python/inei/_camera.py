"""Cameras."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _native
from ._checks import Size

# Converts between OpenCV and OpenGL camera space, whose Y and Z axes are opposite.
_FLIP_YZ = np.diag([1.0, -1.0, -1.0, 1.0])


class Camera:
    """An immutable camera. `orbit`, `opencv` and `opengl` are alternative constructors.

    Args:
        position: The eye position in world space.
        target: The look-at point.
        up: The up vector.
        fov: The vertical field of view in degrees (30).
        orthographic: Instead of `fov`, the height of the view volume; True fits the scene.
    """

    # The unresolved camera: (look-at, orbit, projection). Pickles store this attribute's name.
    __slots__ = ("_wish",)
    _wish: _native._Wish

    def __init__(
        self,
        position: ArrayLike,
        target: ArrayLike = (0, 0, 0),
        up: ArrayLike = (0, 1, 0),
        *,
        fov: float | None = None,
        orthographic: float | bool | None = None,
    ) -> None:
        look_at = (
            _checks.check_vector3("position", position),
            _checks.check_vector3("target", target),
            _checks.check_vector3("up", up),
        )
        if look_at[0] == look_at[1]:
            raise ValueError("position must differ from target")
        if not any(look_at[2]):
            raise ValueError("up must be a nonzero vector")
        self._wish = look_at, None, _create_projection(fov, orthographic)

    @classmethod
    def orbit(
        cls,
        azimuth: float | None = None,
        elevation: float | None = None,
        distance: float | None = None,
        target: ArrayLike | None = None,
        *,
        fov: float | None = None,
        orthographic: float | bool | None = None,
    ) -> Camera:
        """Creates a camera from spherical coordinates around a target, with +Y up.

        Args:
            azimuth: Degrees; 0 looks from +Z, and 90 from +X (30).
            elevation: Degrees above the horizon (20).
            distance: Distance to the target. The default fits the whole scene, and is the same for all angles.
            target: By default the center of the scene, so the camera follows objects that move.
                `Scene.place` resolves it to a fixed camera.
        """
        parameters = ("azimuth", azimuth), ("elevation", elevation), ("distance", distance)
        azimuth, elevation, distance = (None if v is None else _checks.check_number(name, v) for name, v in parameters)
        if distance is not None and distance <= 0:
            raise ValueError("distance must be greater than 0")
        orbit = azimuth, elevation, distance, None if target is None else _checks.check_vector3("target", target)
        return cls._from_spec((None, orbit, _create_projection(fov, orthographic)))

    @classmethod
    def opencv(cls, K: ArrayLike, world_to_camera: ArrayLike, *, size: Size | None = None) -> Camera:
        """A calibrated camera: +Z forward, +Y down, and the center of the top-left pixel at (0, 0).

        Args:
            K: [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], in pixels.
            world_to_camera: [R | t], of shape (3, 4) or (4, 4).
            size: The (width, height) that `K` was calibrated for. Defaults to the size of each rendered image.
        """
        pose = np.linalg.inv(_check_rigid_transform("world_to_camera", world_to_camera)) @ _FLIP_YZ
        return cls._from_spec((_pose_to_look_at(pose), None, _create_projection(K=K, size=size)))

    @classmethod
    def opengl(
        cls,
        pose: ArrayLike,
        fov: float | None = None,
        *,
        orthographic: float | None = None,
        K: ArrayLike | None = None,
        size: Size | None = None,
    ) -> Camera:
        """A camera that looks along its local −Z with +Y up, as in pyrender, Blender and NeRF.

        Args:
            pose: Camera to world, of shape (4, 4) or (3, 4).
            fov: The vertical field of view in degrees (30).
            orthographic: Instead of `fov`, the height of the view volume.
            K: Instead of `fov`, an intrinsic matrix, with `size`, as for `opencv`.
        """
        return cls._from_spec(
            (
                _pose_to_look_at(_check_rigid_transform("pose", pose)),
                None,
                _create_projection(fov, orthographic, K, size),
            )
        )

    @classmethod
    def _from_spec(cls, spec: _native._Wish) -> Camera:
        camera = cls.__new__(cls)
        camera._wish = spec
        return camera

    @property
    def pose(self) -> NDArray[np.float64]:
        """Camera to world, 4 × 4, as `opengl` takes it."""
        look_at = self._wish[0]
        if look_at is None:
            raise ValueError("an orbit camera has no pose until a scene resolves it; use frame.camera or scene.place")
        return np.array(_native.pose_of(look_at))

    @property
    def world_to_camera(self) -> NDArray[np.float64]:
        """World to camera, 4 × 4, as `opencv` takes it."""
        return np.asarray(np.linalg.inv(self.pose @ _FLIP_YZ), np.float64)

    @property
    def orthographic(self) -> float | None:
        """The height of the orthographic view volume; None if perspective, or not yet fitted to a scene."""
        return self._wish[2][1]

    def intrinsics(self, size: Size) -> NDArray[np.float64]:
        """Returns the intrinsic matrix K for images of `size`, as `opencv` takes it."""
        width, height = _checks.check_size("size", size)
        fov, _, _, calibration = self._wish[2]
        if fov is not None:
            focal_length = height / 2 / math.tan(math.radians(fov) / 2)
            calibration = (focal_length, focal_length, width / 2, height / 2, 0), None
        if calibration is None:
            raise ValueError("an orthographic camera has no K; use its .orthographic")
        (fx, fy, cx, cy, skew), calibration_size = calibration
        scale_x, scale_y = (
            (1, 1) if calibration_size is None else (width / calibration_size[0], height / calibration_size[1])
        )
        return np.array(
            [[fx * scale_x, skew * scale_x, cx * scale_x - 0.5], [0, fy * scale_y, cy * scale_y - 0.5], [0, 0, 1]]
        )

    def __repr__(self) -> str:
        look_at, orbit, _ = self._wish
        if look_at is not None:
            return f"<inei.Camera at {look_at[0]}>"
        parameters = zip(("azimuth", "elevation", "distance", "target"), orbit or ())
        return f"<inei.Camera.orbit({', '.join(f'{name}={v}' for name, v in parameters if v is not None)})>"


def _check_rigid_transform(name: str, value: ArrayLike) -> NDArray[np.float64]:
    matrix = _checks.check_transform(name, value)
    rotation = matrix[:3, :3]
    # The tolerance accepts rotations rounded to three decimals.
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 5e-3 or np.linalg.det(rotation) < 0:
        raise ValueError(f"{name} must be a rigid transform, but it scales, shears or mirrors")
    return matrix


def _pose_to_look_at(pose: NDArray[np.float64]) -> _native._Aim:
    _, up, backward, position = pose[:3].T
    # Any point on the view axis works. A distance equal to that from the origin preserves precision.
    target = position - backward * (np.linalg.norm(position) or 1)
    return tuple(position.tolist()), tuple(target.tolist()), tuple(up.tolist())


def _create_projection(
    fov: float | None = None,
    orthographic: float | bool | None = None,
    K: ArrayLike | None = None,
    size: Size | None = None,
) -> _native._Lens:
    fit_to_scene = orthographic is True
    height = None if orthographic is None or isinstance(orthographic, bool) else orthographic
    if (fov is not None) + (height is not None or fit_to_scene) + (K is not None) > 1:
        raise ValueError("give only one of fov, orthographic and K")
    calibration = None
    if K is not None:
        (fx, skew, cx), (zero, fy, cy), last_row = _checks.check_array("K", K, (3, 3)).tolist()
        if not np.allclose([zero, *last_row], [0, 0, 0, 1]):
            raise ValueError("K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]; is it transposed?")
        calibration = (fx, fy, cx + 0.5, cy + 0.5, skew), None if size is None else _checks.check_size("size", size)
    elif size is not None:
        raise ValueError("size requires K; pass the image size to render")
    fov = None if fov is None else _checks.check_number("fov", fov)
    height = None if height is None else _checks.check_number("orthographic", height)
    return _native.check_lens((fov, height, fit_to_scene, calibration))
