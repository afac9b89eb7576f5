"""Loading of models and scene files."""

import operator
import os
import warnings
from typing import Literal

from . import _checks, _native
from ._checks import Path
from ._light import Light
from ._object import Object
from ._scene import Scene
from ._settings import Recipe


class ModelWarning(UserWarning):
    """A model has a defect that affects its rendering, such as a missing texture."""


def load(
    path: Path,
    *,
    up: Literal["y", "z"] | None = None,
    root: Path | None = None,
    entry: str | None = None,
    clip: str | int | None = None,
    environment: Path | None = None,
    strict: bool = False,
) -> Scene:
    """Loads a model or a TOML scene file, with the files that it references.

    A model is the scene's only object, and keeps its file's units and coordinates, except that one
    whose +Z is up is rotated to +Y up. A pickled scene holds the path, and reads the file again.

    Args:
        up: The model's up axis ('z' for STL, else 'y'). With 'y', no rotation is applied.
        root: An additional directory that the model may read materials and textures from.
            A scene file is confined to it and to its own directory.
        entry: The model to open within a zip archive.
        clip: The animation to play: its name, or its 1-based index.
        environment: An HDR or EXR environment map for image-based lighting, or 'studio'.
        strict: Whether a warning or a repair is an error.

    Raises:
        OSError: There is no such file.
        inei.Error: The file cannot be loaded. The message gives the location and a suggested fix.
    """
    file = _checks.check_path("path", path)
    os.stat(file)
    load_options = {
        "up": None if up is None else _checks.check_string("up", up),
        "root": None if root is None else _to_absolute_path("root", root),
        "entry": None if entry is None else _checks.check_string("entry", entry),
        "clip": clip if clip is None or isinstance(clip, str) else str(_checks.check_integer("clip", clip)),
        "environment": environment
        if environment in (None, "studio")
        else _to_absolute_path("environment", environment),
        "strict": _checks.check_bool("strict", strict),
    }
    loaded = Recipe(_native.load, _to_absolute_path("path", file), load_options)
    world, shapes, lights = (Recipe(operator.itemgetter(index), loaded) for index in range(3))
    scene = Scene(
        [Object(Recipe(operator.getitem, shapes, index)) for index in range(len(shapes.value))],
        [Light._from_native_item(lights, index) for index in range(len(lights.value))],
    )
    scene._initialize(world, {})
    for warning in loaded.value[3]:
        warnings.warn(f"{file!r}: {warning}", ModelWarning, stacklevel=2)
    return scene


def _to_absolute_path(name: str, path: object) -> str:
    # `abspath` collapses `..` lexically, which is wrong after a symbolic link.
    return os.path.join(os.getcwd(), _checks.check_path(name, path))
