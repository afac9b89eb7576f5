"""The GPU backend after it runs out of memory."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LAVAPIPE_MANIFESTS = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))

# Lavapipe allocates device memory in the address space of the process, which RLIMIT_AS limits.
SCRIPT = """
import resource
import inei, pytest, trimesh

scene = inei.Scene([trimesh.creation.box()], [inei.Light("point", position=(3, 4, 5))])
def render(size):
    return scene.render(inei.Camera.orbit(), size, backend="gpu").color

expected = render(64)
used_bytes = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
original_limits = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (used_bytes + (350 << 20), original_limits[1]))
with pytest.raises(inei.Error, match="ran out of memory"):
    render(3800)
assert (render(64) == expected).all()
with pytest.raises(inei.Error, match="ran out of memory"):
    render(3800)
resource.setrlimit(resource.RLIMIT_AS, original_limits)
assert render(3800).std() > 10
"""


@pytest.mark.skipif(not LAVAPIPE_MANIFESTS, reason="needs lavapipe")
def test_frames_that_fit_render_after_an_out_of_memory_error() -> None:
    manifests = os.pathsep.join(map(str, LAVAPIPE_MANIFESTS))
    environment = os.environ | {"VK_DRIVER_FILES": manifests, "VK_ICD_FILENAMES": manifests}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
