"""Public API that depends on NumPy; `inei` imports it lazily."""

from ._camera import Camera as Camera
from ._dataset import Summary as Summary
from ._dataset import dataset as dataset
from ._frames import Frame as Frame
from ._frames import Frames as Frames
from ._light import Light as Light
from ._load import ModelWarning as ModelWarning
from ._load import load as load
from ._material import Material as Material
from ._mesh import Mesh as Mesh
from ._object import Object as Object
from ._scene import Scene as Scene
from ._scene import set_threads as set_threads
