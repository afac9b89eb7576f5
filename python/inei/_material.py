"""Materials."""

from typing import Any

from . import _checks, _native
from ._checks import Color
from ._settings import Recipe, Setting, Settings, create_image_setting


def _check_alpha_mode(name: str, value: object) -> str | float:
    return value if isinstance(value, str) else _checks.check_number(name, value)


class Material(Settings[_native.Material]):
    """A surface material, with the keys of a scene file's `material` and more.

    Each is a keyword, and an attribute that may change between frames. A color is a CSS string,
    or three numbers in the scene's color space. A texture is an sRGB array of shape (H, W),
    (H, W, 3) or (H, W, 4) with its top row first, a Pillow image, or None.

    >>> gold = inei.Material(diffuse="gold", metallic=1, roughness=0.3)
    """

    __slots__ = ()

    style = Setting[str](_checks.check_string, "'classic', 'pbr' or 'unlit'; a model's own may be 'toon'.")
    diffuse = Setting[Color](_checks.check_color, "The base color. It multiplies vertex colors and `texture`.")
    specular = Setting[Color](_checks.check_hdr_color, "The specular color.")
    shininess = Setting[float](_checks.check_number, "The specular exponent; higher values give smaller highlights.")
    highlight = Setting[str](_checks.check_string, "'blinn' or 'phong'.")
    metallic = Setting[float | None](_checks.check_number, "1 is a metal. Setting it makes the style 'pbr'.")
    roughness = Setting[float | None](_checks.check_number, "0 is a mirror. Setting it makes the style 'pbr'.")
    emissive = Setting[Color](_checks.check_hdr_color, "The emitted color.")
    opacity = Setting[float](_checks.check_number, "1 is opaque and 0 is transparent.")
    alpha_mode = Setting[str | float](_check_alpha_mode, "'blend', 'opaque', or an alpha test cutoff.")
    two_sided = Setting[bool](_checks.check_bool, "Whether back faces are rendered.")
    texture = create_image_setting("Multiplies `diffuse`, and `opacity` by its alpha.")
    opacity_texture = create_image_setting("Its alpha replaces that of `texture`.")
    emissive_texture = create_image_setting("Multiplies `emissive`.")
    specular_texture = create_image_setting("Multiplies `specular`.")
    normal_texture = create_image_setting("Tangent-space normals: red along +U, green along +V.")
    metallic_roughness_texture = create_image_setting("Blue multiplies `metallic`; green multiplies `roughness`.")
    occlusion_texture = create_image_setting("Ambient occlusion of a 'pbr' surface, in the red channel.")

    def __init__(self, **settings: Any) -> None:
        self._initialize(Recipe(_native.Material), settings)
