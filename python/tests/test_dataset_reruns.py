"""`inei dataset` into a directory that already has views."""

import json
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import inei
import numpy as np
import pytest
import support
from PIL import Image
from support import get_file_versions, read_files, write_file, write_textured_model

# A 2 × 1 panorama in Radiance's uncompressed format.
PANORAMA = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n" + bytes([128, 128, 128, 129] * 2)
VERSION_1_OPTIONS = {"views": 2, "size": 8, "layers": "color,depth"}


def run_dataset(inputs: Path, output: Path, **options: Any) -> Any:
    return inei.dataset(inputs, output, **{"views": 3, "size": 24} | options)


def get_failure(inputs: Path, output: Path, **options: Any) -> str:
    """The message of a run that must fail and change nothing."""
    before = read_files(output)
    (message,) = run_dataset(inputs, output, **options).failed.values()
    assert read_files(output) == before
    return str(message)


def read_manifest(directory: Path) -> Any:
    return json.loads((directory / "transforms.json").read_text())


def write_manifest(directory: Path, manifest: Any) -> None:
    (directory / "transforms.json").write_text(json.dumps(manifest))


def select_files(directory: Path, names: Iterable[str]) -> dict[str, bytes]:
    return {name: (directory / name).read_bytes() for name in names}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"views": 2}, 'views was "3" and is now "2"'),
        ({"size": 25}, 'size was "24x24" and is now "25x25"'),
        ({"ground": "shadow"}, 'ground was "none" and is now "shadow"'),
        ({"exposure": 2}, 'exposure was unset and is now "2"'),
        ({"environment": "studio"}, 'environment was unset and is now "studio"'),
    ],
)
def test_changed_setting_is_refused_with_both_values(tmp_path: Path, options: dict[str, Any], expected: str) -> None:
    model = write_file(tmp_path / "wedge.obj")
    run_dataset(model, tmp_path / "out")
    message = get_failure(model, tmp_path / "out", **options)
    assert expected in message and "the `overwrite` option" in message


def test_unfinished_views_are_protected_too(tmp_path: Path) -> None:
    model, output = write_file(tmp_path / "wedge.obj"), tmp_path / "out"
    run_dataset(model, output)
    (output / "wedge/transforms.json").rename(output / "wedge/.inei-unfinished.json")
    assert "views was" in get_failure(model, output, views=1)


def test_layers_merge(tmp_path: Path) -> None:
    model, output = write_file(tmp_path / "wedge.obj"), tmp_path / "out"
    run_dataset(model, output, layers="color,depth")
    before = get_file_versions(output)
    assert run_dataset(model, output, layers="normal").made == ["wedge"]
    assert {name for name, identity in before.items() if get_file_versions(output)[name] != identity} == {
        "wedge/transforms.json"
    }
    assert run_dataset(model, output, layers="depth").up_to_date == ["wedge"]
    run_dataset(model, tmp_path / "fresh", layers="color,depth,normal")
    assert read_files(output) == read_files(tmp_path / "fresh")

    write_textured_model(tmp_path)
    assert run_dataset(model, output, layers="color").made == ["wedge"]
    assert read_files(output).keys() == read_files(tmp_path / "fresh").keys()


@pytest.mark.parametrize("options", [["--overwrite", "--size=128"], ["--size=128", "--layers=normal"]])
def test_failed_write_keeps_the_finished_views(tmp_path: Path, options: list[str]) -> None:
    model, output = write_file(tmp_path / "wedge.obj"), tmp_path / "out"
    run_dataset(model, output, size=24 if "--overwrite" in options else 128)
    before = read_files(output)
    # The file size limit admits the manifest and the PNGs, but no depth or normal array.
    size_limited_shell = ["sh", "-c", 'trap "" XFSZ; ulimit -f 40; exec "$@"', "sh", support.COMMAND]
    layers = ["--layers=color,depth"] if "--overwrite" in options else []
    process = subprocess.run(
        [*size_limited_shell, "dataset", model, "-o", output, "--views=3", *options, *layers], check=False
    )
    assert process.returncode == 1 and select_files(output, before) == before
    assert not (output / "wedge/.inei-staging").exists()


@pytest.mark.parametrize("completed_step_count", range(7))
def test_interrupted_replacement_is_completed(tmp_path: Path, completed_step_count: int) -> None:
    model, directory = write_file(tmp_path / "wedge.obj"), tmp_path / "out/wedge"
    run_dataset(model, tmp_path / "out", views=2)
    run_dataset(model, tmp_path / "fresh", views=1, layers="color,mask")
    staging = shutil.copytree(tmp_path / "fresh/wedge", directory / ".inei-staging")
    steps = [
        lambda: (directory / "transforms.json").rename(directory / ".inei-unfinished.json"),
        lambda: (directory / "001.png").unlink(),
        lambda: (staging / "000.png").replace(directory / "000.png"),
        lambda: (staging / "000_mask.png").replace(directory / "000_mask.png"),
        lambda: (directory / ".inei-unfinished.json").unlink(),
        lambda: (staging / "transforms.json").replace(directory / "transforms.json"),
    ]
    for step in steps[:completed_step_count]:
        step()
    assert run_dataset(model, tmp_path / "out", views=1, layers="color,mask").up_to_date == ["wedge"]
    assert read_files(tmp_path / "out") == read_files(tmp_path / "fresh") and not staging.exists()


@pytest.mark.parametrize("name", ["paint.png", "paint.mtl"])
@pytest.mark.parametrize("is_truncated", [False, True])
def test_temporarily_missing_input_keeps_the_views(tmp_path: Path, name: str, is_truncated: bool) -> None:
    model, output = write_textured_model(tmp_path / "in"), tmp_path / "out"
    run_dataset(model, output)
    path = (tmp_path / "in" / name).rename(tmp_path / name)
    if is_truncated:
        (tmp_path / "in" / name).write_bytes(path.read_bytes()[:9])
    assert name in get_failure(model, output)
    path.replace(tmp_path / "in" / name)
    assert run_dataset(model, output).up_to_date == ["wedge"]


@pytest.mark.parametrize("name", ["001.png", "001_mask.png", "001_depth.npy", "001_normal.npy"])
def test_truncated_view_is_rendered_again(tmp_path: Path, name: str) -> None:
    model, output = write_file(tmp_path / "wedge.obj"), tmp_path / "out"
    run_dataset(model, output, layers="color,mask,depth,normal")
    expected = read_files(output)
    (output / "wedge" / name).write_bytes(expected[f"wedge/{name}"][:-1])
    assert run_dataset(model, output, layers="color,mask,depth,normal").made == ["wedge"]
    assert read_files(output) == expected


def test_read_only_view_is_not_replaced(tmp_path: Path) -> None:
    model, output = write_file(tmp_path / "wedge.obj"), tmp_path / "out"
    run_dataset(model, output)
    (output / "wedge/002.png").chmod(0o444)
    assert "read-only" in get_failure(model, output, views=1, overwrite=True)


def test_model_with_the_same_relative_path_replaces_nothing(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    write_file(tmp_path / "a/in/wedge.obj")
    write_textured_model(tmp_path / "b/in")
    monkeypatch.chdir(tmp_path / "a")
    run_dataset(Path("in"), Path("../out"))
    monkeypatch.chdir(tmp_path / "b")
    assert "a/in/wedge.obj" in get_failure(Path("in"), Path("../out"))
    assert run_dataset(Path("in"), Path("../out"), overwrite=True).made == ["wedge"]


def test_alpha_has_no_ground_unless_requested(tmp_path: Path) -> None:
    model = write_file(tmp_path / "wedge.obj")

    def count_pixels_outside_mask(output: str, **options: Any) -> int:
        options |= {"samples": 1, "elevation": 40, "background": "transparent", "layers": "color,mask"}
        assert not run_dataset(model, tmp_path / output, size=64, **options).failed
        alpha = np.asarray(Image.open(tmp_path / output / "wedge/000.png"))[..., 3] > 0
        return int((alpha & (np.asarray(Image.open(tmp_path / output / "wedge/000_mask.png")) == 0)).sum())

    assert count_pixels_outside_mask("default") == 0
    shadow_pixel_count = count_pixels_outside_mask("shadow", ground="shadow")
    (tmp_path / "shadow/wedge/000.png").unlink()
    assert count_pixels_outside_mask("shadow") == shadow_pixel_count > 50


def test_paths_are_relative_and_survive_a_move(tmp_path: Path) -> None:
    def run_from(base: Path, output: Path, **options: Any) -> Any:
        return run_dataset(base / "in", output, root=base, environment=base / "sky.hdr", **options)

    write_textured_model(tmp_path / "old/in")
    (tmp_path / "old/sky.hdr").write_bytes(PANORAMA)
    assert run_from(tmp_path / "old", tmp_path / "old/out").made == ["wedge"]
    manifest = read_manifest(tmp_path / "old/out/wedge")
    assert manifest["source"]["path"] == "../../in/wedge.obj" and tmp_path.name not in json.dumps(manifest)
    assert (manifest["settings"]["root"], manifest["settings"]["environment"]) == ("../..", "../../sky.hdr")

    base = (tmp_path / "old").rename(tmp_path / "new")
    assert run_from(base, base / "out").up_to_date == ["wedge"]
    output = (base / "out").rename(tmp_path / "alone")
    assert run_from(base, output).up_to_date == ["wedge"]
    (base / "other.hdr").write_bytes(PANORAMA[:-1] + b"\x80")
    assert "environment was" in get_failure(base / "in", output, root=base, environment=base / "other.hdr")


@pytest.fixture
def version_1_directory(tmp_path: Path) -> Path:
    return Path(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "copy"))


@pytest.mark.parametrize("recorded_path", ["in/wedge.obj", "/moved/away/in/wedge.obj"])
def test_version_1_is_migrated_with_its_views_and_ground(version_1_directory: Path, recorded_path: str) -> None:
    models, output = version_1_directory / "in", version_1_directory / "out"
    directory, old_manifest = output / "wedge", read_manifest(output / "wedge")
    old_manifest["source"]["path"] = recorded_path
    write_manifest(directory, old_manifest)
    assert 'ground was "shadow"' in get_failure(models, output, ground="none", **VERSION_1_OPTIONS)
    assert run_dataset(models, output, ground="shadow", **VERSION_1_OPTIONS).up_to_date == ["wedge"]

    (directory / "001.png").unlink()
    preserved_files = select_files(directory, ["000.png", "000_depth.npy", "001_depth.npy"])
    assert run_dataset(models, output, **VERSION_1_OPTIONS | {"layers": "mask"}).made == ["wedge"]
    manifest = read_manifest(directory)
    assert select_files(directory, preserved_files) == preserved_files
    assert (manifest["format_version"], manifest["source"]["path"]) == (2, "../../in/wedge.obj")
    assert (manifest["settings"]["ground"], manifest["settings"]["layers"]) == ("shadow", "color,depth,mask")
    run_dataset(models, version_1_directory / "fresh", ground="shadow", **VERSION_1_OPTIONS)
    assert (directory / "001.png").read_bytes() == (version_1_directory / "fresh/wedge/001.png").read_bytes()


def test_version_1_keeps_its_views_when_the_loader_reads_other_files(version_1_directory: Path) -> None:
    directory, manifest = version_1_directory / "out/wedge", read_manifest(version_1_directory / "out/wedge")
    files = manifest["source"]["files"]
    # The old loader read a file that this one does not, and the reverse.
    write_file(version_1_directory / "in/other.txt", (version_1_directory / "in/wedge.obj").read_text())
    files["other.txt"] = manifest["source"]["hash"]
    del files["paint.png"]
    manifest["source"]["warnings"] = 1
    write_manifest(directory, manifest)
    assert run_dataset(version_1_directory / "in", version_1_directory / "out", **VERSION_1_OPTIONS).up_to_date == [
        "wedge"
    ]


def test_resumed_views_use_the_recorded_cameras(version_1_directory: Path) -> None:
    directory, manifest = version_1_directory / "out/wedge", read_manifest(version_1_directory / "out/wedge")
    # As if an earlier release had framed the model from one unit farther away.
    pose = np.array(manifest["frames"][1]["transform_matrix"])
    pose[:3, 3] += pose[:3, 2]
    manifest["frames"][1]["transform_matrix"] = pose.tolist()
    write_manifest(directory, manifest)
    (directory / "001_depth.npy").unlink()
    run_dataset(version_1_directory / "in", version_1_directory / "out", **VERSION_1_OPTIONS)
    assert np.allclose(read_manifest(directory)["frames"][1]["transform_matrix"], pose, rtol=0, atol=1e-12)
    expected = inei.load(version_1_directory / "in/wedge.obj").render(inei.Camera.opengl(pose), size=8).depth
    assert expected.any() and np.allclose(np.load(directory / "001_depth.npy"), expected)
