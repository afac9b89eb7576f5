"""A fast 3D renderer that needs no GPU, driver or display.

>>> scene = inei.load("model.obj")
>>> frame = scene.render(inei.Camera.orbit(azimuth=30, elevation=20), size=(512, 512))
>>> frame.color.shape, frame.depth.shape
((512, 512, 4), (512, 512))
"""

import importlib
from typing import TYPE_CHECKING

from ._native import VERSION as __version__
from ._native import Error

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Import lazily: importing NumPy takes longer than the `inei` command takes to render an image.
        if name not in __all__:
            raise AttributeError(f"module 'inei' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module("inei._api"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__


__all__ = [  # noqa: F405
    "Camera",
    "Error",
    "Frame",
    "Frames",
    "Light",
    "Material",
    "Mesh",
    "ModelWarning",
    "Object",
    "Scene",
    "Summary",
    "__version__",
    "dataset",
    "load",
    "set_threads",
]
