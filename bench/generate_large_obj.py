#!/usr/bin/env python3
"""generate_large_obj.py OUT.obj SEGMENTS: writes a displaced sphere.

It has 2 * SEGMENTS^2 triangles, with UVs and normals.
"""

import sys
from pathlib import Path

from inputs import create_displaced_sphere, write_obj

write_obj(create_displaced_sphere(2 * int(sys.argv[2]) ** 2), Path(sys.argv[1]))
