"""Scene objects."""

from __future__ import annotations

import copy
import operator
from typing import Literal, TypeVar, cast, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _native
from ._material import Material
from ._settings import Recipe

Shading = Literal["flat", "gouraud", "phong"]

ObjectT = TypeVar("ObjectT", bound="Object")


class Object:
    """A model in a scene: one of a loaded scene's `objects`, or a `Mesh`.

    Its geometry is immutable. Other attributes may change between frames without a reload.
    """

    __slots__ = "_casts_shadow", "_materials", "_pose", "_shading", "_shape"

    def __init__(self, shape: Recipe[_native.Shape]) -> None:
        self._shape = shape
        self._pose = np.eye(4)
        self._shading = cast(Shading, shape.value.shading())
        self._casts_shadow = shape.value.casts_shadow()
        # Created lazily, since a model may have thousands.
        self._materials: tuple[Material, ...] | None = None

    @property
    def pose(self) -> NDArray[np.float64]:
        """The 4 × 4 transform applied on top of its loaded or initial placement. It may scale or mirror."""
        return self._pose

    @pose.setter
    def pose(self, pose: ArrayLike) -> None:
        self._pose = _checks.check_transform("pose", pose)

    @property
    def materials(self) -> tuple[Material, ...]:
        """The material of each submesh."""
        if self._materials is None:
            native_materials = Recipe(operator.methodcaller("materials"), self._shape)
            self._materials = tuple(
                Material._from_native_item(native_materials, index) for index in range(len(native_materials.value))
            )
        return self._materials

    @property
    def material(self) -> Material:
        """Its only material. Setting it assigns that material to every submesh."""
        materials = self.materials
        if len(set(map(id, materials))) != 1:
            raise AttributeError(f"this object has {len(materials)} materials; use .materials")
        return materials[0]

    @material.setter
    def material(self, material: Material) -> None:
        self._materials = (_checks.check_instance("material", material, Material),) * max(len(self.materials), 1)

    @property
    def shading(self) -> Shading:
        """The shading interpolation mode: 'flat', 'gouraud' or 'phong'."""
        return self._shading

    @shading.setter
    def shading(self, shading: Shading) -> None:
        if shading not in get_args(Shading):
            raise ValueError(f"shading must be one of {get_args(Shading)}, not {shading!r}")
        self._shading = shading

    @property
    def casts_shadow(self) -> bool:
        """Whether it casts shadows."""
        return self._casts_shadow

    @casts_shadow.setter
    def casts_shadow(self, casts_shadow: bool) -> None:
        self._casts_shadow = _checks.check_bool("casts_shadow", casts_shadow)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The minimum and maximum corners of its world-space bounding box, of shape (2, 3)."""
        return np.array(self._shape.value.bounds(self._pose))

    def copy(self: ObjectT, pose: ArrayLike | None = None) -> ObjectT:
        """Returns a new instance that shares its geometry and has its own pose and materials."""
        clone = copy.copy(self)
        clone.pose = self._pose if pose is None else pose
        clone._materials = copy.deepcopy(self._materials)
        return clone

    def _get_native_shape(self, color_space: str) -> _native.Shape:
        return self._shape.value

    def _get_placement(self, color_space: str) -> _native._Placement:
        materials = (
            None if self._materials is None else [material._get_native(color_space) for material in self._materials]
        )
        return self._get_native_shape(color_space), self._pose, materials, self._shading, self._casts_shadow

    def __repr__(self) -> str:
        return f"<inei.Object of {len(self.materials)} parts>"
