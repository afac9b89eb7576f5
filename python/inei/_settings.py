"""Mutable settings layered over immutable native values."""

import copy
import operator
from collections.abc import Callable
from typing import Any, Generic, TypeVar, overload

from . import _checks, _native

T = TypeVar("T")
S = TypeVar("S", bound="Settings[Any]")
N = TypeVar("N", _native.Light, _native.Material, _native.World)


class Recipe(Generic[T]):
    """A native value that is pickled as the factory call that created it. Pickles store this class's name."""

    def __init__(self, factory: Callable[..., T], *arguments: object) -> None:
        self._call = factory, *arguments
        self.value: T = factory(*(a.value if isinstance(a, Recipe) else a for a in arguments))

    def __reduce__(self) -> tuple[object, ...]:
        return Recipe, self._call

    def __deepcopy__(self, memo: object) -> "Recipe[T]":
        return self


class Setting(Generic[T]):
    """A descriptor that validates on assignment, and reads as a `T`."""

    def __init__(self, check: Callable[[str, Any], object], doc: str, *, optional: bool = False) -> None:
        self._check, self.__doc__, self._optional = check, doc, optional

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def validate(self, value: object) -> object:
        return None if value is None and self._optional else self._check(self._name, value)

    @overload
    def __get__(self, instance: None, owner: type) -> "Setting[T]": ...
    @overload
    def __get__(self, instance: "Settings[Any]", owner: type) -> T: ...
    def __get__(self, instance: "Settings[Any] | None", owner: type) -> Any:
        if instance is None:
            return self
        value = instance._get_value(self._name)
        return _checks.create_read_only_view(value.pixels()) if isinstance(value, _native.Image) else value

    def __set__(self, instance: "Settings[Any]", value: Any) -> None:
        instance._apply_changes({self._name: value})


class Settings(Generic[N]):
    """A native value and its overrides. Overrides are stored unconverted, since the value of a CSS color
    depends on the color space of each scene that renders it."""

    __slots__ = "_base", "_changes", "_native_cache"

    @classmethod
    def _from_native_item(cls: type[S], values: Recipe[list[N]], index: int) -> S:
        """Creates an instance whose base is the native value `values[index]`."""
        instance = cls.__new__(cls)
        instance._initialize(Recipe(operator.getitem, values, index), {})
        return instance

    def _initialize(self, base: Recipe[N], values: dict[str, Any]) -> None:
        self._base: Recipe[N] = base
        self._changes: dict[str, Any] = {}
        self._native_cache: dict[str, N] = {}
        if values:
            self._apply_changes(values)

    @classmethod
    def _list_setting_names(cls) -> list[str]:
        return [name for name in dir(cls) if isinstance(getattr(cls, name), Setting)]

    def _get_value(self, name: str) -> Any:
        assigned = self._changes.get(name)
        # Colors read back as assigned. `style` does not, since a later change may have overridden it.
        returns_assigned = isinstance(assigned, str | tuple) and name != "style"
        return assigned if returns_assigned else self._get_native("linear").get(name)

    def _apply_changes(self, values: dict[str, Any]) -> None:
        # Keep assignment order, since a later change may override an earlier one.
        changes = {name: value for name, value in self._changes.items() if name not in values}
        for name, value in values.items():
            setting = getattr(type(self), name, None)
            if not isinstance(setting, Setting):
                valid_names = ", ".join(self._list_setting_names())
                raise TypeError(f"{name} is not one of a {type(self).__name__}'s settings: {valid_names}")
            changes[name] = setting.validate(value)
        self._native_cache, self._changes = {"linear": self._base.value.changed(changes, "linear")}, changes

    def _get_native(self, color_space: str) -> N:
        if not self._changes:
            return self._base.value
        cache = self._native_cache
        if color_space not in cache:
            cache[color_space] = self._base.value.changed(self._changes, color_space)
        return cache[color_space]

    def __getstate__(self) -> tuple[Any, ...]:
        return self._base, self._changes

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._base, self._changes = state
        self._native_cache = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Settings[N]":
        # `_changes` is replaced and never mutated, so a copy can share it.
        return copy.copy(self)

    def __repr__(self) -> str:
        values = {name: self._get_value(name) for name in self._list_setting_names()}
        fields = (f"{n}={'…' if isinstance(v, _native.Image) else repr(v)}" for n, v in values.items() if v is not None)
        return f"{type(self).__name__}({', '.join(fields)})"


def create_image_setting(doc: str) -> "Setting[Any]":
    """Creates a setting for an array of shape (H, W), (H, W, 3) or (H, W, 4), a Pillow image, or None."""
    return Setting(_checks.convert_image, doc)
