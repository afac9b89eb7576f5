from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "LARGEST",
    "VERSION",
    "ClusterWorker",
    "Error",
    "Image",
    "Light",
    "Material",
    "Renderers",
    "Shape",
    "Stage",
    "World",
    "check_lens",
    "command",
    "dataset",
    "encode_png",
    "load",
    "pose_of",
    "run_worker",
    "save",
    "set_threads",
]

_Triple: TypeAlias = tuple[float, float, float]
_Aim: TypeAlias = tuple[_Triple, _Triple, _Triple]
_Orbit: TypeAlias = tuple[float | None, float | None, float | None, _Triple | None]
_Calibration: TypeAlias = tuple[tuple[float, float, float, float, float], tuple[float, float] | None]
_Lens: TypeAlias = tuple[float | None, float | None, bool, _Calibration | None]
_Wish: TypeAlias = tuple[_Aim | None, _Orbit | None, _Lens]
_Placement: TypeAlias = tuple[Shape, NDArray[np.float64], list[Material] | None, str, bool]
_Verdict: TypeAlias = tuple[str | None, bool, list[str]]

LARGEST: float
VERSION: str

class Error(Exception):
    """Loading or rendering failed."""

@final
class ClusterWorker:
    def __new__(cls, arguments: Sequence[str]) -> ClusterWorker: ...
    def process_model(self, path: str, name: str) -> _Verdict: ...

@final
class Image:
    def __new__(cls, name: str, pixels: NDArray[np.uint8]) -> Image: ...
    def __getnewargs__(self) -> tuple[str, NDArray[np.uint8]]: ...
    def pixels(self) -> NDArray[np.uint8]: ...

@final
class Light:
    def __new__(cls, kind: str) -> Light: ...
    def get(self, key: str) -> Any: ...
    def changed(self, changes: dict[str, Any], space: str) -> Light: ...

@final
class Material:
    def __new__(cls) -> Material: ...
    def get(self, key: str) -> Any: ...
    def changed(self, changes: dict[str, Any], space: str) -> Material: ...

@final
class World:
    def __new__(cls, space: str) -> World: ...
    def get(self, key: str) -> Any: ...
    def changed(self, changes: dict[str, Any], space: str) -> World: ...

@final
class Shape:
    def __new__(cls, mesh: Mapping[str, Any], space: str) -> Shape: ...
    def materials(self) -> list[Material]: ...
    def shading(self) -> str: ...
    def casts_shadow(self) -> bool: ...
    def bounds(self, pose: NDArray[np.float64]) -> tuple[_Triple, _Triple]: ...

@final
class Renderers:
    def __new__(cls) -> Renderers: ...

@final
class Stage:
    def __new__(
        cls,
        world: World,
        objects: Sequence[_Placement],
        lights: Sequence[Light],
        cameras: Sequence[_Wish] | None,
        options: Sequence[tuple[str, str]],
    ) -> Stage: ...
    def cameras(self) -> list[tuple[_Aim, _Lens]]: ...
    def render(self, renderers: Renderers, layers: Sequence[str]) -> dict[str, NDArray[Any]]: ...

def check_lens(lens: _Lens) -> _Lens: ...
def command(arguments: Sequence[str]) -> int: ...
def dataset(arguments: Sequence[str]) -> tuple[list[str], list[str], list[tuple[Path, str]]]: ...
def encode_png(color: NDArray[np.uint8]) -> bytes: ...
def load(path: str, reading: Mapping[str, Any]) -> tuple[World, list[Shape], list[Light], list[str]]: ...
def pose_of(aim: _Aim) -> list[list[float]]: ...
def run_worker() -> int: ...
def save(color: NDArray[np.uint8], path: str | PathLike[str]) -> None: ...
def set_threads(threads: int) -> None: ...
