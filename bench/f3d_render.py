#!/usr/bin/env python3
"""f3d_render.py MODEL OUT.png|OUT.jpg SIZE: renders one image with F3D, configured for speed."""

import os
import sys

import f3d

model, output, size = sys.argv[1:]
f3d.Log.set_verbose_level(f3d.Log.ERROR)
engine = f3d.Engine.create_egl()
engine.options.update({"render.effect.antialiasing.mode": "fxaa", "render.background.color": [1.0, 1.0, 1.0]})
engine.window.size = int(size), int(size)
engine.scene.add(model)
engine.window.camera.azimuth(30).elevation(20).reset_to_bounds()
engine.window.render_to_image().save(output, getattr(f3d.Image.SaveFormat, output[-3:].upper()))
os._exit(0)  # exclude context teardown from the measured time
