"""Scenes and rendering."""

import copy
from collections.abc import Iterable
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from . import _checks, _native, _trimesh
from ._camera import Camera
from ._checks import Color, Size
from ._frames import Frame, Frames
from ._light import Light
from ._mesh import Mesh
from ._object import Object
from ._settings import Recipe, Setting, Settings

ColorSpace = Literal["linear", "display"]

_DEFAULT_LAYERS = "color", "depth"


def _check_background(name: str, value: Color) -> object:
    return _checks.check_color(name, value, (4,))


class Scene(Settings[_native.World]):
    """Objects and lights, in a right-handed world with +Y up.

    Objects, lights and both lists may change between frames. Several threads may render one scene concurrently.

    Args:
        objects: Each a `Mesh`, one of a loaded scene's `objects`, or a trimesh mesh or scene.
        lights: If empty, the default studio lights are used, with fixed directions.
        color_space: 'display' converts no colors, as classic WebGL programs do.
        settings: `background` and `ambient`.
    """

    __slots__ = "_renderers", "lights", "objects"

    background = Setting[Color](_check_background, "A CSS color, 'transparent', or three or four numbers.")
    ambient = Setting[Color](_checks.check_hdr_color, "The uniform ambient light color.")

    def __init__(
        self,
        objects: Iterable[Object | Any] = (),
        lights: Iterable[Light] = (),
        *,
        color_space: ColorSpace = "linear",
        **settings: Color,
    ) -> None:
        self._initialize(Recipe(_native.World, _checks.check_string("color_space", color_space)), settings)
        self._renderers = _native.Renderers()
        is_single_object = isinstance(objects, Object) or _trimesh.is_mesh(objects) or _trimesh.is_scene(objects)
        sources = [objects] if is_single_object else _check_list("objects", objects, object)
        self.objects: list[Object] = [scene_object for value in sources for scene_object in _convert_to_objects(value)]
        """The `object_id` layer indexes this list."""
        self.lights: list[Light] = _check_list("lights", lights, Light)

    @classmethod
    def from_trimesh(cls, source: Any, **arguments: Any) -> "Scene":
        """From a `trimesh.Scene` or mesh: an object for each of its nodes, with colors, UVs and textures.

        Its lights, cameras and paths are ignored. `arguments` are those of `Scene`.
        """
        return cls([source], **arguments)

    @property
    def color_space(self) -> ColorSpace:
        """The color space of lighting calculations and of numeric color values."""
        return cast(ColorSpace, self._base.value.get("color_space"))

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The minimum and maximum corners of the objects' bounding box, of shape (2, 3)."""
        boxes = np.array([[[np.inf] * 3, [-np.inf] * 3], *(scene_object.bounds for scene_object in self.objects)])
        return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])

    def render(
        self,
        camera: Camera | str | None = None,
        size: Size | None = None,
        layers: str | Iterable[str] = _DEFAULT_LAYERS,
        **options: Any,
    ) -> Frame:
        """Renders one view, without holding the GIL.

        Args:
            camera: A `Camera`, or the name of a camera in the model. With None it is the scene
                file's, or else the objects are framed tightly, as by `inei render`.
            size: (width, height), or one number for both (1024).
            layers: Any of 'color', 'depth', 'normal', 'mask', 'object_id' and 'face_id'.
            options: Those of `inei render`, such as `backend='gpu'`, `samples=1`,
                `background='transparent'`, `shading` and `time`.
        """
        return self._render_request(self._create_single_view_request(camera, size, options), layers)[0]

    def render_views(
        self,
        cameras: Iterable[Camera],
        size: Size | None = None,
        layers: str | Iterable[str] = _DEFAULT_LAYERS,
        **options: Any,
    ) -> Frames:
        """Renders one view per camera. The pixels match `render`, but batching is faster."""
        return self._render_request(
            self._create_request(_check_list("cameras", cameras, Camera), size, options), layers
        )

    def place(self, camera: Camera | str | None = None, size: Size | None = None, **options: Any) -> Camera:
        """Resolves the camera that `render` would use now to a fixed pose, which does not follow objects."""
        return _get_resolved_cameras(self._create_single_view_request(camera, size, options))[0]

    def _create_single_view_request(
        self, camera: Camera | str | None, size: Size | None, options: dict[str, Any]
    ) -> _native.Stage:
        if camera is None or isinstance(camera, str):
            return self._create_request(None, size, options | {"camera": camera})
        return self._create_request([_checks.check_instance("camera", camera, Camera)], size, options)

    def _create_request(
        self, cameras: list[Camera] | None, size: Size | None, options: dict[str, Any]
    ) -> _native.Stage:
        color_space = self.color_space
        world = self._get_native(color_space)
        option_strings = [] if size is None else [("size", "{}x{}".format(*_checks.check_size("size", size)))]
        for name, value in options.items():
            if value is None:
                continue
            if name in ("azimuth", "elevation", "camera") and cameras is not None:
                raise TypeError(f"{name} cannot be given with a Camera")
            if name == "background":
                world = world.changed({name: _check_background(name, value)}, color_space)
            else:
                option_strings.append((name, str(value)))
        objects = [
            scene_object._get_placement(color_space) for scene_object in _check_list("objects", self.objects, Object)
        ]
        lights = [light._get_native(color_space) for light in _check_list("lights", self.lights, Light)]
        return _native.Stage(
            world, objects, lights, None if cameras is None else [c._wish for c in cameras], option_strings
        )

    def _render_request(self, request: _native.Stage, layers: str | Iterable[str]) -> Frames:
        names = [layers] if isinstance(layers, str) else _check_list("layers", layers, str)
        if not names:
            raise ValueError("layers must name at least one layer")
        return Frames(request.render(self._renderers, names), _get_resolved_cameras(request))

    def __getstate__(self) -> tuple[Any, ...]:
        return super().__getstate__(), self.objects, self.lights

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        super().__setstate__(state[0])
        self.objects, self.lights = list(state[1]), list(state[2])
        self._renderers = _native.Renderers()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Scene":
        clone = copy.copy(self)
        clone.objects, clone.lights = copy.deepcopy((self.objects, self.lights), memo)
        return clone

    def __repr__(self) -> str:
        return f"<inei.Scene, objects: {len(self.objects)}, lights: {len(self.lights)}>"

    def _repr_png_(self) -> bytes | None:
        return self.render(size=512, layers="color")._repr_png_()


def set_threads(threads: int | None) -> None:
    """Sets how many threads this process uses to load and render; None is one per core.

    The thread count does not affect the output. Use 1 in each process of a worker pool.
    """
    if threads is not None and not 1 <= _checks.check_integer("threads", threads) <= 1024:
        raise ValueError("threads must be from 1 to 1024, or None")
    _native.set_threads(threads or 0)


def _check_list(name: str, values: object, item_type: type[_checks.T]) -> list[_checks.T]:
    if not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, not {type(values).__name__}")
    return [
        v if isinstance(v, item_type) else _checks.check_instance(f"{name}[{i}]", v, item_type)
        for i, v in enumerate(values)
    ]


def _get_resolved_cameras(request: _native.Stage) -> list[Camera]:
    return [Camera._from_spec((look_at, None, projection)) for look_at, projection in request.cameras()]


def _convert_to_objects(value: Any) -> list[Object]:
    if isinstance(value, Object):
        return [value]
    if _trimesh.is_mesh(value):
        return [Mesh.from_trimesh(value)]
    if not _trimesh.is_scene(value):
        hint = "; use its .objects" if isinstance(value, Scene) else ""
        raise TypeError(f"objects must hold meshes, not a {type(value).__name__}{hint}")
    meshes: dict[int, Mesh] = {}
    images: _trimesh.ImageCache = {}
    objects: list[Object] = []
    for mesh, pose in _trimesh.iter_instances(value):
        if id(mesh) not in meshes:
            meshes[id(mesh)] = Mesh(**_trimesh.get_mesh_arguments(mesh, images))
        objects.append(meshes[id(mesh)].copy(pose))
    return objects
