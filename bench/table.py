#!/usr/bin/env python3
"""Benchmarks each feature through each interface against a baseline renderer, and prints a Markdown table.

Growth is the ratio of the last two times, whose workloads differ by 10x. Exits 1 if a row is slower
than its baseline (the Peer column) or its growth exceeds 10.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import inputs
from compare import BENCH_DIRECTORY, get_driver_environments, run_command
from whole import measure_process

INEI_BINARY = BENCH_DIRECTORY.parent / "target/release/inei"
MODELS_DIRECTORY = BENCH_DIRECTORY / "models"
# (inei time, baseline time or None), in milliseconds.
Timings = tuple[float, float | None]


@dataclass
class Benchmark:
    interface: str
    feature: str
    # If `checks_growth`, the last size is 10x the workload of the previous one.
    sizes: Sequence
    measure_times: Callable[..., Timings]
    checks_growth: bool = True


def time_frame(scene: Path, size: str = "1920x1080", has_baseline: bool = True, flags: Sequence[str] = ()) -> Timings:
    inei_ms = json.loads(run_command(INEI_BINARY, "bench", scene, "--json", "--size", size, "--frames", 7, *flags))[
        "median_ms"
    ]
    reference_command = [sys.executable, BENCH_DIRECTORY / "glref.py", scene, "--size", size, "--frames", 3]
    return inei_ms, min(
        json.loads(run_command(*reference_command, **env))["median_ms"] for env in get_driver_environments()
    ) if has_baseline else None


def time_process(*command: str | int | Path) -> float:
    def time_once() -> float:
        shutil.rmtree("out", ignore_errors=True)
        return measure_process(*command)[0] * 1e3

    return statistics.median(time_once() for _ in range(3))


def time_render_command(
    model: Path, output_name: str = "out.png", size: int = 1024, has_baseline: bool = True
) -> Timings:
    inei_ms = time_process(INEI_BINARY, "render", model, "-o", output_name, "--size", size)
    return inei_ms, time_process(
        sys.executable, BENCH_DIRECTORY / "f3d_render.py", model, output_name, size
    ) if has_baseline else None


def time_python_views(model: Path, size: int, mode: str = "inei") -> Timings:
    def time_mode(mode: str) -> float:
        return float(run_command(sys.executable, BENCH_DIRECTORY / "views.py", mode, model, size))

    return statistics.median(time_mode(mode) for _ in range(3)), time_mode("pyrender") if mode == "inei" else None


def time_window(model: Path, metric_index: int) -> Timings:
    return float(re.findall(r"(\d+) ms", run_command(BENCH_DIRECTORY / "window", model, "cpu"))[metric_index]), None


def time_browser(model: Path) -> Timings:
    inei_ms, baseline_ms = re.findall(r"(\d+) ms", run_command("node", BENCH_DIRECTORY / "web.mjs", model.resolve()))
    return float(inei_ms), float(baseline_ms)


def create_benchmarks() -> list[Benchmark]:
    def create_frame_benchmark(
        feature: str, sizes: Sequence[int], write_input: Callable[[int], Path], has_baseline: bool = True
    ) -> Benchmark:
        return Benchmark("Rust", feature, sizes, lambda size: time_frame(write_input(size), has_baseline=has_baseline))

    def create_load_benchmark(name: str, write_input: Callable[..., Path], has_baseline: bool = True) -> Benchmark:
        sizes = [100_000, 1_000_000]
        return Benchmark(
            "Command",
            f"{name} triangles",
            sizes,
            lambda n: time_render_command(write_input(inputs.create_displaced_sphere(n)), has_baseline=has_baseline),
        )

    def create_encode_benchmark(name: str, has_baseline: bool = True) -> Benchmark:
        return Benchmark(
            "Command",
            f"{name} side",
            [1024, 3238],
            partial(time_render_command, spot_model, f"out.{name.lower()}", has_baseline=has_baseline),
        )

    def create_command_benchmark(feature: str, sizes: Sequence[int], command: Callable[[int], list]) -> Benchmark:
        return Benchmark("Command", feature, sizes, lambda size: (time_process(INEI_BINARY, *command(size)), None))

    def time_with_flag(flag: str, value: str) -> Timings:
        return time_frame(
            inputs.write_triangles_scene(200_000), has_baseline=False, flags=[flag, value] * (value != "best")
        )

    def write_sphere_obj(count: int) -> Path:
        return inputs.write_obj(inputs.create_displaced_sphere(count))

    spot_model, small_size_flags = MODELS_DIRECTORY / "obj/spot/spot.obj", ["--size", 256]
    sample_models = {name: MODELS_DIRECTORY / f"obj/{name}/{name}.obj" for name in ("bunny", "spot", "gene")}
    return [
        Benchmark(
            "Rust",
            "Picture",
            ["64x64", "2429x1366", "7680x4320"],
            lambda size: time_frame(inputs.write_triangles_scene(20_000), size),
        ),
        create_frame_benchmark("Triangles", [100, 1_000_000, 10_000_000], inputs.write_triangles_scene),
        create_frame_benchmark("Objects", [1000, 10_000], inputs.write_objects_scene),
        create_frame_benchmark("Lights", [26, 256], inputs.write_lights_scene),
        create_frame_benchmark(
            "Point lights with shadows", [1, 10], inputs.write_point_shadows_scene, has_baseline=False
        ),
        create_frame_benchmark("Transparent layers", [6, 60], inputs.write_transparency_scene),
        create_frame_benchmark("Cut-out leaves", [5000, 50_000], inputs.write_foliage_scene, has_baseline=False),
        create_frame_benchmark("Texture side", [2592, 8192], inputs.write_texture_scene),
        create_frame_benchmark("Long thin triangles", [2000, 20_000], inputs.write_slivers_scene),
        create_frame_benchmark("Triangles round the camera", [100_000, 1_000_000], inputs.write_interior_scene),
        create_frame_benchmark("PBR balls in the studio", [20, 200], inputs.write_pbr_scene, has_baseline=False),
        create_frame_benchmark(
            "Toon triangles, outlined",
            [50_000, 500_000],
            lambda n: inputs.write_pmx(inputs.create_displaced_sphere(n)),
            has_baseline=False,
        ),
        Benchmark("Rust", "Threads", ["1", "2"], partial(time_with_flag, "--threads"), checks_growth=False),
        Benchmark(
            "Rust", "Vector instructions", ["best", "avx2"], partial(time_with_flag, "--simd"), checks_growth=False
        ),
        create_load_benchmark("OBJ", inputs.write_obj),
        create_load_benchmark("STL", inputs.write_stl),
        create_load_benchmark("PLY", inputs.write_ply),
        create_load_benchmark("GLB", inputs.write_glb),
        create_load_benchmark("PMX", inputs.write_pmx, has_baseline=False),
        create_load_benchmark("Zipped OBJ", inputs.write_zipped_obj, has_baseline=False),
        create_encode_benchmark("PNG"),
        create_encode_benchmark("JPG"),
        create_encode_benchmark("WebP", has_baseline=False),
        create_command_benchmark(
            "GIF frames, 256²",
            [20, 200],
            lambda n: ["animate", spot_model, "-o", "out.gif", "--frames", n, *small_size_flags],
        ),
        create_command_benchmark(
            "APNG frames, 256²",
            [20, 200],
            lambda n: ["animate", spot_model, "-o", "out.png", "--frames", n, *small_size_flags],
        ),
        create_command_benchmark(
            "Thumbnails, 256²",
            [10, 100],
            lambda n: ["render", inputs.write_stl_directory(n), "-o", "out/", *small_size_flags],
        ),
        create_command_benchmark(
            "Data set views, 256²",
            [20, 200],
            lambda n: ["dataset", spot_model, "-o", "out", "--views", n, *small_size_flags],
        ),
        Benchmark(
            "Python",
            "A view at 512²",
            list(sample_models),
            lambda name: time_python_views(sample_models[name], 512),
            checks_growth=False,
        ),
        Benchmark(
            "Python",
            "A view at 128²",
            list(sample_models),
            lambda name: time_python_views(sample_models[name], 128),
            checks_growth=False,
        ),
        Benchmark(
            "Python",
            "Skinned triangles",
            [20_000, 200_000],
            lambda n: time_python_views(inputs.write_glb(inputs.create_displaced_sphere(n), True), 512, "skin"),
        ),
        Benchmark(
            "Window", "First picture, triangles", [50_000, 500_000], lambda n: time_window(write_sphere_obj(n), 0)
        ),
        Benchmark("Window", "A frame, triangles", [50_000, 500_000], lambda n: time_window(write_sphere_obj(n), 1)),
        Benchmark(
            "Browser", "First picture, triangles", [50_000, 500_000], lambda n: time_browser(write_sphere_obj(n))
        ),
    ]


def format_values(values: Sequence[float | None]) -> str:
    return " / ".join(f"{value:,.{(value < 100) + (value < 1)}f}" for value in values if value is not None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="run only the rows that match this regular expression")
    pattern, failed_features = parser.parse_args().pattern, []
    print("| Interface | Feature | Sizes | inei, ms | Peer, ms | Ratio | Growth |\n|---|---|---|---:|---:|---:|---:|")
    for benchmark in create_benchmarks():
        if not re.search(pattern, f"{benchmark.interface} {benchmark.feature}", re.IGNORECASE):
            continue
        with tempfile.TemporaryDirectory() as temp_directory, contextlib.chdir(temp_directory):
            inei_ms, baseline_ms = zip(*map(benchmark.measure_times, benchmark.sizes), strict=True)
        speedups = [baseline / measured for measured, baseline in zip(inei_ms, baseline_ms, strict=True) if baseline]
        growth = [inei_ms[-1] / inei_ms[-2]] * benchmark.checks_growth
        sizes = " / ".join(f"{size:,}" if isinstance(size, int) else size for size in benchmark.sizes)
        cells = [
            benchmark.interface,
            benchmark.feature,
            sizes,
            *map(format_values, [inei_ms, baseline_ms, speedups, growth]),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        failed_features += [benchmark.feature] * (min(speedups, default=1) < 1 or max(growth, default=0) > 10)
    sys.exit(f"too slow: {', '.join(failed_features)}" if failed_features else 0)


if __name__ == "__main__":
    main()
