"""Validates arguments and converts them for the extension module. Each error names the argument."""

import numbers
import os
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

Vector3: TypeAlias = tuple[float, float, float]
Color: TypeAlias = str | Sequence[float] | NDArray[Any]
Size: TypeAlias = int | tuple[int, int]
Path: TypeAlias = str | os.PathLike[str]
# A string dimension matches any length.
Shape: TypeAlias = tuple[int | str, ...]

T = TypeVar("T")


def check_instance(name: str, value: object, expected_type: type[T]) -> T:
    if not isinstance(value, expected_type):
        raise TypeError(f"{name} must be of type {expected_type.__name__}, not {type(value).__name__}")
    return value


def check_string(name: str, value: object) -> str:
    return check_instance(name, value, str)


def check_bool(name: str, value: object) -> bool:
    return bool(value) if isinstance(value, np.bool_) else check_instance(name, value, bool)


def check_path(name: str, value: object) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a path, not {type(value).__name__}")
    return os.fsdecode(value)


def check_integer(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    return int(value)


def check_number(name: str, value: Any) -> float:
    is_valid_builtin = type(value) in (float, int) and abs(value) <= _native.LARGEST
    return float(value if is_valid_builtin else check_array(name, value, ()))


def check_size(name: str, value: Any) -> tuple[int, int]:
    dimensions = value if isinstance(value, tuple | list | np.ndarray) else (value, value)
    if len(dimensions) != 2:
        raise ValueError(f"{name} must be (width, height), or one number for both")
    width, height = check_integer(name, dimensions[0]), check_integer(name, dimensions[1])
    if min(width, height) < 1:
        raise ValueError(f"{name} must be at least 1 pixel in each dimension")
    return width, height


def check_array(name: str, value: ArrayLike, *shapes: Shape) -> NDArray[Any]:
    """Returns `value` as a finite numeric array with one of `shapes`. The result may alias `value`."""
    try:
        result = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from error
    if result.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold real numbers, not {result.dtype if result.ndim else type(value).__name__}")
    if not any(_matches_shape(result.shape, shape) for shape in shapes):
        expected = " or ".join(f"({', '.join(map(str, shape))})" for shape in shapes)
        raise ValueError(f"{name} must have shape {expected}, not {result.shape}")
    # NaN fails both comparisons.
    if result.size and not -_native.LARGEST <= float(result.min()) <= float(result.max()) <= _native.LARGEST:
        raise ValueError(f"{name} must be finite and within ±{_native.LARGEST:.0e}")
    return result


def _matches_shape(actual: tuple[int, ...], shape: Shape) -> bool:
    return len(actual) == len(shape) and all(isinstance(s, str) or a == s for a, s in zip(actual, shape))


def create_read_only_view(value: NDArray[Any]) -> NDArray[Any]:
    """Returns a read-only view, for arrays where a write would have no effect."""
    view = value.view()
    view.flags.writeable = False
    return view


def check_vector3(name: str, value: ArrayLike) -> Vector3:
    x, y, z = map(float, check_array(name, value, (3,)))
    return x, y, z


def check_transform(name: str, value: ArrayLike) -> NDArray[np.float64]:
    """Returns a new 4 × 4 affine matrix, from a 4 × 4 or 3 × 4 one."""
    source = check_array(name, value, (4, 4), (3, 4))
    matrix = np.eye(4)
    if len(source) == 4 and np.abs(source[3] - matrix[3]).max() > 1e-6:
        raise ValueError(f"{name} must have [0, 0, 0, 1] as its last row; is it transposed?")
    matrix[:3] = source[:3]
    return matrix


def check_hdr_color(name: str, value: Color, *shapes: Shape) -> str | tuple[float, ...]:
    """Validates a color whose channels may exceed 1."""
    if isinstance(value, str):
        return value
    channels = check_array(name, value, (3,), *shapes)
    if channels.min() < 0:
        raise ValueError(f"{name} must have no channel below 0")
    return tuple(map(float, channels))


def check_color(name: str, value: Color, *shapes: Shape) -> str | tuple[float, ...]:
    channels = check_hdr_color(name, value, *shapes)
    if not isinstance(channels, str) and max(channels) > 1:
        raise ValueError(f"{name} must be from 0 to 1; write bytes as a CSS color, such as 'rgb(255 128 0)'")
    return channels


def normalize_channels(name: str, value: ArrayLike, *shapes: Shape) -> NDArray[Any]:
    """Converts floats in [0, 1] or integers in [0, 255] to floats in [0, 1]."""
    channels = check_array(name, value, *shapes)
    max_value = 1 if channels.dtype.kind == "f" else 255
    # The tolerance allows for floating-point rounding error in sums and blends.
    if channels.size and not -1e-3 <= channels.min() <= channels.max() <= max_value + 1e-3:
        raise ValueError(f"{name} must be floats from 0 to 1, or integers from 0 to 255")
    _check_integer_scale(name, channels)
    return np.clip(channels.astype(np.float32) / max_value, 0, 1)


def _check_integer_scale(name: str, channels: NDArray[Any]) -> None:
    """Rejects integers that could mean full intensity as well as 1/255."""
    if channels.dtype.kind != "f" and channels.size and channels.max() == 1:
        raise ValueError(
            f"{name} is ambiguous: its integers are all 0 or 1, and integers range from 0 to 255. "
            "Pass floats from 0.0 to 1.0, or multiply by 255."
        )


def convert_image(name: str, value: Any) -> _native.Image | None:
    """Converts an array or a Pillow image, top row first."""
    if value is None or isinstance(value, _native.Image):
        return value
    is_pillow_image = hasattr(value, "convert") and hasattr(value, "mode")
    if is_pillow_image:
        value = value if value.mode == "RGB" else value.convert("RGBA")
    shapes = ("H", "W", 3), ("H", "W", 4), ("H", "W")
    pixels = check_array(name, value, *shapes)
    if pixels.dtype != np.uint8:
        pixels = np.rint(normalize_channels(name, pixels, *shapes) * 255).astype(np.uint8)
    elif not is_pillow_image:
        _check_integer_scale(name, pixels)
    return _native.Image(name, np.ascontiguousarray(np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels))
