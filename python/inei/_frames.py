"""Render results."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _checks, _native
from ._camera import Camera

# More views than this, side by side, would be too small to see in a notebook.
_MAX_PREVIEW_VIEWS = 8


class _Layers:
    """Output layers. All but `color` sample the nearest surface with alpha >= 0.5 at the pixel center."""

    def __init__(self, layers: dict[str, NDArray[Any]]) -> None:
        self.layers = layers
        """The rendered arrays, by layer name."""

    def _get_layer(self, name: str) -> NDArray[Any]:
        if name not in self.layers:
            raise AttributeError(f"{name} was not rendered; request it with layers={(*self.layers, name)}")
        return self.layers[name]

    @property
    def color(self) -> NDArray[np.uint8]:
        """(…, H, W, 4): sRGB with straight alpha, top row first."""
        return self._get_layer("color")

    @property
    def depth(self) -> NDArray[np.float32]:
        """(…, H, W): z along the view axis, in the model's units; 0 where empty."""
        return self._get_layer("depth")

    @property
    def normal(self) -> NDArray[np.float32]:
        """(…, H, W, 3): world-space unit normals, flipped to face the camera; 0 where empty."""
        return self._get_layer("normal")

    @property
    def mask(self) -> NDArray[np.bool_]:
        """(…, H, W): whether a surface covers the pixel center."""
        return self._get_layer("mask")

    @property
    def object_id(self) -> NDArray[np.int32]:
        """(…, H, W): the index in the scene's `objects`; -1 where empty."""
        return self._get_layer("object_id")

    @property
    def face_id(self) -> NDArray[np.int32]:
        """(…, H, W): the face's index in its file or array, from 0; -1 where empty."""
        return self._get_layer("face_id")

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in self.layers.items())
        return f"<inei.{type(self).__name__} of {shapes}>"


class Frame(_Layers):
    """One view, with an array per requested layer. Notebooks display its color layer."""

    def __init__(self, layers: dict[str, NDArray[Any]], camera: Camera) -> None:
        super().__init__(layers)
        self.camera = camera
        """The camera, resolved against the scene."""

    def save(self, path: _checks.Path) -> None:
        """Atomically writes the color layer as PNG, JPEG or WebP, according to the extension of `path`."""
        _native.save(np.ascontiguousarray(self.color), _checks.check_path("path", path))

    def _repr_png_(self) -> bytes | None:
        return _native.encode_png(np.ascontiguousarray(self.color)) if "color" in self.layers else None


class Frames(_Layers):
    """Multiple views, along the first axis of each array. `frames[i]` is a `Frame` that shares their memory."""

    def __init__(self, layers: dict[str, NDArray[Any]], cameras: list[Camera]) -> None:
        super().__init__(layers)
        self.cameras = cameras
        """The cameras, resolved against the scene."""

    def __len__(self) -> int:
        return len(self.cameras)

    def __getitem__(self, index: int) -> Frame:
        camera = self.cameras[operator.index(index)]
        return Frame({name: array[index] for name, array in self.layers.items()}, camera)

    def __iter__(self) -> Iterator[Frame]:
        return map(self.__getitem__, range(len(self)))

    def _repr_png_(self) -> bytes | None:
        if "color" not in self.layers or not self.cameras:
            return None
        return _native.encode_png(np.ascontiguousarray(np.hstack(list(self.color[:_MAX_PREVIEW_VIEWS]))))
