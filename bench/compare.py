#!/usr/bin/env python3
"""Compares an inei binary with the OpenGL reference renderer (glref.py) on the same scenes.

pictures  exits 1 unless every image matches the reference
speed     prints the speedup (OpenGL frame time / inei frame time); exits 1 if it is below --each or
          --mean, or if a timed frame does not match the reference
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

BENCH_DIRECTORY = Path(__file__).resolve().parent
LEVEL_TOLERANCE, MAX_MISMATCH = 8, 0.005
MAX_MISMATCH_OVERRIDES = {"crowd": 0.01}  # mostly edge pixels, where conforming rasterizers differ


def compute_mismatch(first_path: Path, second_path: Path) -> float:
    """Fraction of foreground pixels more than LEVEL_TOLERANCE outside the other image's 3x3 neighborhood range."""
    first, second = (Image.open(path).convert("RGB") for path in (first_path, second_path))
    if first.size != second.size:
        return 1.0
    mismatch_mask = foreground_mask = np.zeros(first.size[::-1], bool)
    for image, other in ((first, second), (second, first)):
        pixels = np.asarray(image, int)
        local_min, local_max = (
            np.asarray(other.filter(rank_filter(3)), int)
            for rank_filter in (ImageFilter.MinFilter, ImageFilter.MaxFilter)
        )
        mismatch_mask = mismatch_mask | (
            (pixels < local_min - LEVEL_TOLERANCE) | (pixels > local_max + LEVEL_TOLERANCE)
        ).any(2)
        foreground_mask = foreground_mask | (pixels != pixels[0, 0]).any(2)
    return float(mismatch_mask.sum() / max(foreground_mask.sum(), 1))


def run_command(*command: object, **env: str) -> str:
    result = subprocess.run(
        [str(argument) for argument in command], capture_output=True, text=True, env=os.environ | env
    )
    if result.returncode:
        sys.exit(
            f"{' '.join(Path(str(argument)).name for argument in command[:3])} failed: {result.stderr.strip()[-300:]}"
        )
    return result.stdout


def get_driver_environments() -> list[dict[str, str]]:
    """Returns the environment variables that select each available OpenGL driver."""
    second_vendor = os.environ.get("SECOND_EGL_VENDOR")
    return [{}, {"__EGL_VENDOR_LIBRARY_FILENAMES": second_vendor}] if second_vendor else [{}]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=["pictures", "speed"])
    parser.add_argument("scenes", nargs="*", type=Path, default=sorted((BENCH_DIRECTORY / "scenes").glob("*.toml")))
    parser.add_argument("--inei", default="target/release/inei")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--size", help="default: 960x540 for pictures, 1920x1080 for speed")
    parser.add_argument("--samples", default="4")
    parser.add_argument("--frames", default="5")
    parser.add_argument("--each", type=float, default=1, help="minimum speedup on each scene")
    parser.add_argument("--mean", type=float, default=1, help="minimum geometric mean of the speedups")
    parser.add_argument("--keep", type=Path, help="directory in which to keep the rendered images")
    args = parser.parse_args()
    is_benchmark = args.mode == "speed"
    options = ["--size", args.size or ("1920x1080" if is_benchmark else "960x540"), "--samples", args.samples]
    options += ["--frames", args.frames] if is_benchmark else []
    speedups, mismatched_scenes = [], []
    with tempfile.TemporaryDirectory() as temp_directory:
        output_directory = args.keep or Path(temp_directory)
        output_directory.mkdir(parents=True, exist_ok=True)
        for scene in args.scenes:
            inei_image, reference_image = (
                output_directory / f"{scene.stem}.inei.png",
                output_directory / f"{scene.stem}.gl.png",
            )
            subcommand = ["bench", scene, "--json"] if is_benchmark else ["render", scene]
            report = run_command(args.inei, *subcommand, "--backend", args.backend, "-o", inei_image, *options)
            reference_command = [sys.executable, BENCH_DIRECTORY / "glref.py", scene, "-o", reference_image, *options]
            reference_reports = [
                run_command(*reference_command, **env) for env in get_driver_environments()[: 2 if is_benchmark else 1]
            ]
            mismatch_fraction = compute_mismatch(inei_image, reference_image)
            mismatched_scenes += [scene.stem] * (
                mismatch_fraction > MAX_MISMATCH_OVERRIDES.get(scene.stem, MAX_MISMATCH)
            )
            row = f"{scene.stem:16} {mismatch_fraction:7.2%} of pixels off"
            if is_benchmark:
                inei_ms, reference = (
                    json.loads(report)["median_ms"],
                    min(map(json.loads, reference_reports), key=lambda timing: timing["median_ms"]),
                )
                if args.backend == "gpu" and "llvmpipe" in reference["driver"]:
                    sys.exit("--backend gpu requires a hardware OpenGL driver for timing, but found llvmpipe")
                speedups.append(reference["median_ms"] / inei_ms)
                row += f" {inei_ms:8.2f} ms against {reference['median_ms']:8.2f} ms"
                row += f" = {speedups[-1]:5.1f}x  {reference['driver']}"
            print(row, flush=True)
    summary, is_too_slow = f"{len(args.scenes) - len(mismatched_scenes)} of {len(args.scenes)} pictures match", False
    if is_benchmark:
        mean = statistics.geometric_mean(speedups)
        summary += f"; speed {mean:.1f}x (geometric mean), {min(speedups):.1f}x at worst"
        is_too_slow = mean < args.mean or min(speedups) < args.each
    print(summary + (f"; wrong: {', '.join(mismatched_scenes)}" if mismatched_scenes else ""))
    sys.exit(1 if mismatched_scenes or is_too_slow else 0)


if __name__ == "__main__":
    main()
