"""`inei dataset`: output files and incremental reruns."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import inei
import numpy as np
import pytest
import support
import trimesh
from PIL import Image
from support import (
    COMMAND,
    WEDGE_OBJ,
    compute_face_distances,
    get_file_versions,
    read_files,
    wait_until,
    write_file,
    write_random_meshes,
    write_textured_model,
)

LAYERS = "color", "depth", "normal", "mask", "object_id", "face_id"


def run_dataset(inputs, output, **options):
    return inei.dataset(inputs, output, **{"views": 3, "size": 24} | options)


def test_the_command_writes_views_and_cameras(tmp_path):
    write_file(tmp_path / "in/deep/er/wedge.OBJ")
    write_file(tmp_path / "in/._wedge.obj", "AppleDouble metadata")
    write_file(tmp_path / "in/pyproject.toml", "not a scene")
    support.run_cli("dataset", "in", "-o", "out", "--views", 2, "--size", "40x30", cwd=tmp_path)
    files = read_files(tmp_path / "out")
    assert sorted(files) == [f"deep/er/wedge/{name}" for name in ("000.png", "001.png", "transforms.json")]
    assert Image.open(tmp_path / "out/deep/er/wedge/001.png").size == (40, 30)
    assert json.loads(files["deep/er/wedge/transforms.json"])["format_version"] == 2
    for invalid_flag in "--views=0", "--layers=colour", "--elevations=50,10", "--show=depth", "--camera=front":
        support.run_cli("dataset", "in", "-o", "other", invalid_flag, cwd=tmp_path, status=2)
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("extension", ["obj", "stl"])
def test_depth_unprojected_through_transforms_json_lies_on_the_mesh(tmp_path, extension):
    torus = trimesh.creation.torus(2, 0.7, 16, 8).apply_translation([3, -1, 2])
    torus.export(tmp_path / f"ring.{extension}")
    run_dataset(tmp_path / f"ring.{extension}", tmp_path, views=6, size=(120, 90), layers=LAYERS, shading="flat")
    directory = tmp_path / "ring"
    manifest = json.loads((directory / "transforms.json").read_text())
    assert manifest["up"] == ([0, 0, 1] if extension == "stl" else [0, 1, 0])
    assert manifest["camera_angle_x"] == pytest.approx(2 * np.arctan(60 / manifest["fl_x"]))
    for frame in manifest["frames"]:
        depth, faces, normals = (np.load(directory / frame[f"{n}_file_path"]) for n in ("depth", "face_id", "normal"))
        mask = np.asarray(Image.open(directory / frame["mask_path"])) > 0
        assert depth.dtype == np.float32 and mask.mean() > 0.05 and (mask == (depth > 0)).all()
        assert (np.load(directory / frame["object_id_file_path"]) == mask - 1).all()
        v, u = np.nonzero(mask)
        x, y = (u + 0.5 - manifest["cx"]) / manifest["fl_x"], (manifest["cy"] - v - 0.5) / manifest["fl_y"]
        camera_points = np.c_[x, y, -np.ones_like(x)] * depth[mask, None]
        points = trimesh.transform_points(camera_points, frame["transform_matrix"])
        plane_distances, edge_distances = compute_face_distances(points, torus.triangles[faces[mask]])
        print(f"{extension}: {plane_distances.max():.1e} from the plane, {edge_distances.max():.1e} outside the face")
        assert plane_distances.max() < 1e-4 and edge_distances.max() < 2e-3
        assert np.abs(normals[mask] - torus.face_normals[faces[mask]]).max() < 1e-2


def test_views_depend_on_the_seed_but_not_the_thread_count(tmp_path):
    models = write_random_meshes(tmp_path / "in", 5)
    for name, flag in ("one", "--threads=1"), ("five", "--threads=5"), ("other", "--seed=1"):
        support.run_cli(
            "dataset", models, "-o", tmp_path / name, "--views=9", "--size=24", "--layers=color,depth", flag
        )
    single_threaded, multithreaded, reseeded = (read_files(tmp_path / name) for name in ("one", "five", "other"))
    assert single_threaded == multithreaded and all(single_threaded[name] != reseeded[name] for name in single_threaded)


def test_elevations_bound_the_cameras_or_make_a_ring(tmp_path):
    sphere = tmp_path / "ball.ply"
    trimesh.creation.icosphere(1).export(sphere)

    def get_camera_z_axes(**options):
        run_dataset(sphere, tmp_path, size=4, overwrite=True, **options)
        frames = json.loads((tmp_path / "ball/transforms.json").read_text())["frames"]
        return np.array([frame["transform_matrix"] for frame in frames])[:, :3, 2]

    elevations = np.degrees(np.arcsin(get_camera_z_axes(views=50, elevations=(-10, 40))[:, 1]))
    assert -10 <= elevations.min() < -8 and 38 < elevations.max() <= 40
    assert np.allclose(
        get_camera_z_axes(views=4, elevation=0, azimuth=0), [[0, 0, 1], [1, 0, 0], [0, 0, -1], [-1, 0, 0]]
    )


def test_models_with_the_same_name_get_distinct_directories(tmp_path):
    for name in "x/a.obj", "y/a.obj", "x/b.obj", "x/B.obj", "x/c.obj", "x/c/d.obj":
        write_file(tmp_path / name, f"# {name}\n{WEDGE_OBJ}")
    trimesh.creation.box().export(tmp_path / "x/c.stl")
    summary = run_dataset([tmp_path / "y", tmp_path / "x", tmp_path / "x/a.obj"], tmp_path / "out")
    assert summary.made == ["B", "b~2", "c.obj", "c.stl", "c/d", "x/a", "y/a"]

    # A later job must not reuse the output directory of a model that still exists.
    run_dataset(tmp_path / "x/a.obj", tmp_path / "separate")
    before = read_files(tmp_path / "separate")
    assert "Give both models" in run_dataset(tmp_path / "y/a.obj", tmp_path / "separate").failed[tmp_path / "y/a.obj"]
    assert read_files(tmp_path / "separate") == before


def test_invalid_model_does_not_stop_the_job_and_is_listed_in_the_summary(tmp_path):
    write_file(tmp_path / "in/a\x1b[2J.obj", "v 0 0 0\nf 1 2 3\n")
    write_file(tmp_path / "in/b.obj")
    (tmp_path / "empty").mkdir()
    log = support.run_cli("dataset", "in", "absent.obj", "empty", "-o", "out", "--size=8", cwd=tmp_path, status=1)
    assert log.split("3 failed:")[1].split() == ["absent.obj", "empty", r"in/a\u{1b}[2J.obj"]
    assert "line 2" in log and "\x1b" not in log
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b"]


def test_rerun_renders_only_missing_files(tmp_path):
    models, output = write_random_meshes(tmp_path / "in", 3), tmp_path / "in/out"
    run_dataset(models, output, layers=("color", "depth"))
    expected, before = read_files(output), get_file_versions(output)
    (models / "0000.ply").touch()
    assert run_dataset(models, output, layers=("depth", "color")).up_to_date == ["0000", "0001", "0002"]
    assert get_file_versions(output) == before

    (output / "0001/001_depth.npy").unlink()
    (output / "0002/000.png").write_bytes(b"")
    assert run_dataset(models, output, layers=("color", "depth")).made == ["0001", "0002"]
    after = get_file_versions(output)
    assert read_files(output) == expected
    assert {name for name in before if after[name] != before[name]} == {"0001/001_depth.npy", "0002/000.png"}


INPUT_MUTATIONS = {
    "model": lambda directory: write_file(
        directory / "wedge.obj", (directory / "wedge.obj").read_text().replace("-3", "-4")
    ),
    "library": lambda directory: write_file(
        directory / "paint.mtl", "newmtl paint\nKd 0.5 0.5 0.5\nmap_Kd paint.png\n"
    ),
    "texture": lambda directory: write_textured_model(directory, "blue"),
}


@pytest.mark.parametrize("change", INPUT_MUTATIONS)
def test_changed_input_is_rendered_again(tmp_path, change):
    model = write_textured_model(tmp_path / "in")
    run_dataset(model, tmp_path / "out")
    before = read_files(tmp_path / "out")
    INPUT_MUTATIONS[change](model.parent)
    assert run_dataset(model, tmp_path / "out").made == ["wedge"]
    assert run_dataset(model, tmp_path / "out").up_to_date == ["wedge"]
    run_dataset(model, tmp_path / "fresh")
    assert read_files(tmp_path / "out") == read_files(tmp_path / "fresh") != before


def test_missing_texture_restored_with_different_case_triggers_a_render(tmp_path):
    model = write_textured_model(tmp_path / "in")
    (tmp_path / "in/paint.png").rename(tmp_path / "away.png")
    run_dataset(model, tmp_path / "out")
    (tmp_path / "away.png").rename(tmp_path / "in/PAINT.png")
    assert run_dataset(model, tmp_path / "out").made == ["wedge"]


@pytest.mark.parametrize(
    "options", [{"views": 2}, {"size": 25}, {"layers": "mask"}, {"background": "red"}, {"up": "z"}, {"exposure": 2}]
)
def test_changed_options_remove_stale_files_and_preserve_user_files(tmp_path, options):
    model = write_file(tmp_path / "wedge.obj")
    run_dataset(model, tmp_path / "out")
    for name in "out/wedge/notes.txt", "out/wedge/007.png", "fresh/wedge/notes.txt", "fresh/wedge/007.png":
        write_file(tmp_path / name, "user data")
    assert run_dataset(model, tmp_path / "out", overwrite=True, **options).made == ["wedge"]
    assert run_dataset(model, tmp_path / "fresh", **options).made == ["wedge"]
    assert read_files(tmp_path / "out") == read_files(tmp_path / "fresh")
    assert (tmp_path / "out/wedge/007.png").read_text() == "user data"


@pytest.mark.parametrize("name", ["001.png", "001.PNG", "transforms.json"])
def test_a_file_that_inei_did_not_write_is_never_replaced(tmp_path, name):
    model = write_file(tmp_path / "wedge.obj")
    write_file(tmp_path / "out/wedge" / name, '{"frames": []}')
    assert "another output" in run_dataset(model, tmp_path / "out").failed[model]
    assert read_files(tmp_path / "out") == {f"wedge/{name}": b'{"frames": []}'}


@pytest.fixture
def version_1_directory(tmp_path):
    """A model and its output directory, as written by format version 1. Never regenerate this fixture."""
    return Path(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "copy"))


def test_format_version_1_is_readable(version_1_directory):
    def rerun(views, **options):
        return run_dataset(
            version_1_directory / "in",
            version_1_directory / "out",
            views=views,
            size=8,
            layers=("color", "depth"),
            **options,
        )

    before = read_files(version_1_directory)
    assert rerun(2).up_to_date == ["wedge"] and read_files(version_1_directory) == before
    assert rerun(1, overwrite=True).made == ["wedge"]
    assert sorted(read_files(version_1_directory / "out/wedge")) == ["000.png", "000_depth.npy", "transforms.json"]
    old, new = (json.loads(files["out/wedge/transforms.json"]) for files in (before, read_files(version_1_directory)))
    assert old.keys() <= new.keys() and old["frames"][0].keys() <= new["frames"][0].keys()


def test_newer_format_version_is_rejected(version_1_directory):
    write_file(version_1_directory / "out/wedge/transforms.json", '{"format_version": 99, "generator": "inei 9.0.0"}')
    before = read_files(version_1_directory)
    log = support.run_cli("dataset", "in", "-o", "out", cwd=version_1_directory, status=1)
    assert "format version 99" in log and "newer inei" in log and read_files(version_1_directory) == before


def test_manifest_cannot_delete_files_outside_its_directory(version_1_directory):
    manifest = version_1_directory / "out/wedge/transforms.json"
    manifest.write_text(manifest.read_text().replace('"001.png"', '"../../in/paint.png"'))
    assert run_dataset(version_1_directory / "in", version_1_directory / "out", views=1, overwrite=True).made == [
        "wedge"
    ]
    assert (version_1_directory / "in/paint.png").exists()


def test_repeatedly_killed_job_resumes_to_identical_output(tmp_path):
    models, output = write_random_meshes(tmp_path / "in", 12), tmp_path / "out"
    command = [
        COMMAND,
        "dataset",
        models,
        "--views=24",
        "--size=96",
        "--layers=color,depth,normal",
        "--overwrite",
        "-o",
    ]
    subprocess.run([*command, tmp_path / "reference"], check=True)
    # Start from another job's output, so that kills occur before and during its replacement.
    run_dataset(models, output, views=30)
    expected = read_files(tmp_path / "reference")
    for name in "0000/.inei-staging/003_depth.npy", "0002/015_depth.npy", "0004/.inei-staging", "0006/020_normal.npy":
        with subprocess.Popen([*command, output]) as process:
            wait_until(lambda: (output / name).exists() or process.poll() is not None)
            process.kill()
        for manifest in output.glob("*/transforms.json"):
            frames = json.loads(manifest.read_text())["frames"]
            assert all((manifest.parent / frame["file_path"]).exists() for frame in frames)
    assert read_files(output) != expected
    write_file(output / "0011/.inei-AbC123", "a temporary file, in case no kill left one")
    subprocess.run([*command, output], check=True)
    assert read_files(output) == expected


def test_concurrent_jobs_produce_identical_output(tmp_path):
    command = [COMMAND, "dataset", write_random_meshes(tmp_path / "in", 10), "--size=32", "-o"]
    processes = [subprocess.Popen([*command, tmp_path / name]) for name in ("reference", "shared", "shared")]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    assert read_files(tmp_path / "shared") == read_files(tmp_path / "reference")


PEAK_MEMORY_SCRIPT = """
import resource, sys, inei
summary = inei.dataset(sys.argv[2:], sys.argv[1], views=2, size=32, layers="color,depth", threads=1)
assert len(summary.made) == len(sys.argv) - 2
parent_peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(parent_peak + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def test_peak_memory_is_bounded_over_1000_models(tmp_path):
    models = sorted(write_random_meshes(tmp_path / "in", 1000, subdivisions=3).iterdir())
    peak_100_mib, peak_1000_mib = (
        int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, tmp_path / str(count), *models[:count]]))
        / 1024
        for count in (100, 1000)
    )
    print(f"peak memory: {peak_100_mib:.1f} MiB for 100 models, {peak_1000_mib:.1f} MiB for 1000")
    # Keeping only the meshes of the other 900 would take 31 MiB.
    assert peak_1000_mib - peak_100_mib < 15
