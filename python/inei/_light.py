"""Lights."""

from typing import Any, Literal, cast

from . import _checks, _native
from ._checks import Color, Vector3
from ._settings import Recipe, Setting, Settings, create_image_setting

LightType = Literal["directional", "point", "spot"]


class Light(Settings[_native.Light]):
    """A directional, point or spot light, with the keys of a scene file's `[[light]]`.

    Each is a keyword, and an attribute that may change between frames. A color is a CSS string,
    or three numbers in the scene's color space. An attribute that its type lacks reads as None.

    >>> sun = inei.Light("directional", direction=(-1, -2, -1), shadow=True)
    >>> sun.color = "wheat"
    """

    __slots__ = ()

    position = Setting[Vector3 | None](_checks.check_vector3, "The position of a point or spot light.")
    direction = Setting[Vector3 | None](
        _checks.check_vector3, "The direction in which a directional or spot light shines."
    )
    color = Setting[Color](_checks.check_hdr_color, "The emitted color; channels may exceed 1.")
    specular = Setting[Color | None](_checks.check_hdr_color, "The specular color; None uses `color`.", optional=True)
    ambient = Setting[Color](_checks.check_hdr_color, "A constant ambient term, added to every surface.")
    shininess = Setting[float | None](_checks.check_number, "Replaces each material's shininess.", optional=True)
    attenuation = Setting[Vector3 | None](
        _checks.check_vector3, "(a0, a1, a2): divides intensity by a0 + a1·d + a2·d²."
    )
    range = Setting[float | None](_checks.check_number, "The distance at which intensity reaches zero.", optional=True)
    inner_angle = Setting[float | None](_checks.check_number, "Full angle of a spot's inner cone, in degrees.")
    outer_angle = Setting[float | None](_checks.check_number, "Full angle of a spot's outer cone, in degrees.")
    falloff = Setting[float | None](
        _checks.check_number, "The falloff exponent between a spot's inner and outer cones."
    )
    image = create_image_setting("The texture that a spot light projects (light cookie).")
    shadow = Setting[bool](_checks.check_bool, "Whether it casts shadows.")
    shadow_strength = Setting[float](_checks.check_number, "The fraction of the light that a shadow blocks.")
    shadow_size = Setting[int](_checks.check_integer, "The shadow map resolution, in texels.")

    def __init__(self, type: LightType, **settings: Any) -> None:
        base = Recipe(_native.Light, _checks.check_string("type", type))
        for required_key in "position", "direction":
            if base.value.get(required_key) is not None and required_key not in settings:
                raise TypeError(f"a {type} light needs a {required_key}")
        self._initialize(base, settings)

    @property
    def type(self) -> LightType:
        """The light type."""
        return cast(LightType, self._base.value.get("type"))

    def __repr__(self) -> str:
        return super().__repr__().replace("(", f"({self.type!r}, ", 1)
