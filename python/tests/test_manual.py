"""The manual's examples, run as they are printed."""

import re
from pathlib import Path

import pytest
import trimesh

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["python.md", "pyrender.md", "datasets.md"])
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    for name in "model.glb", "model.obj", "models/chair.obj":
        trimesh.creation.torus(0.5, 0.2).export(name)
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    ours = [block for block in blocks if "pyrender." not in block]
    assert any("assert" in block for block in ours)
    exec(compile("\n".join(ours), page, "exec"), {})
