"""Threads, worker processes and Ctrl-C."""

import contextlib
import glob
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import inei
import numpy as np
import pytest
import trimesh
from support import COMMAND, wait_until, write_file, write_random_meshes

SCENE = inei.Scene([trimesh.creation.torus(2, 0.5)])


def render_view(azimuth, scene=SCENE, **options):
    return scene.render(inei.Camera.orbit(azimuth), 64, **options).color


def create_slow_scene():
    lights = [inei.Light("point", position=(i, 9, 9), color=(0.01,) * 3) for i in range(100)]
    return inei.Scene([trimesh.creation.icosphere()], lights)


def test_threads_share_a_scene():
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(render_view, range(40))), list(map(render_view, range(40))))


def test_thread_count_does_not_affect_output():
    inei.set_threads(1)
    single_threaded = render_view(10)
    inei.set_threads(5)
    multithreaded = render_view(10)
    inei.set_threads(None)
    assert (single_threaded == multithreaded).all()


@pytest.mark.parametrize("size", [1000, 2000])
def test_other_threads_run_during_a_render(size):
    scene, timestamps, done = create_slow_scene(), [], threading.Event()

    def record_timestamps():
        while not done.wait(0.001):
            timestamps.append(time.monotonic())

    threading.Thread(target=record_timestamps).start()
    start = time.monotonic()
    scene.render(inei.Camera.orbit(), size)
    end = time.monotonic()
    done.set()
    quarter = (end - start) / 4
    assert any(start + quarter < timestamp < end - quarter for timestamp in timestamps)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes_render_after_the_parent_has_rendered(method):
    expected = [render_view(azimuth) for azimuth in range(4)]
    with multiprocessing.get_context(method).Pool(2) as pool:
        # Forked workers inherit the scene, including its renderer caches.
        jobs = [(azimuth,) if method == "fork" else (azimuth, SCENE) for azimuth in range(4)]
        assert np.array_equal(pool.starmap_async(render_view, jobs).get(60), expected)


def test_fork_during_a_concurrent_render_does_not_deadlock():
    expected, done = render_view(1), threading.Event()

    def render_until_done():
        while not done.is_set():
            render_view(2)

    threading.Thread(target=render_until_done).start()
    try:
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            assert all(
                (image == expected).all() for image in pool.map_async(render_view, [1] * 20, chunksize=1).get(60)
            )
    finally:
        done.set()


def test_gpu_use_in_a_forked_child_raises_an_error_suggesting_spawn():
    expected = render_view(0)
    render_view(0, backend="gpu")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(inei.Error, match="spawn"):
            pool.apply_async(render_view, [0], {"backend": "gpu"}).get(60)
        assert (pool.apply_async(render_view, [0]).get(60) == expected).all()


def measure_interrupt_latency(call):
    """Returns the seconds from SIGINT to the KeyboardInterrupt."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal_times = []
    timer = threading.Timer(0.3, lambda: (signal_times.append(time.monotonic()), os.kill(os.getpid(), signal.SIGINT)))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous_handler)
    return time.monotonic() - signal_times[0]


def test_ctrl_c_stops_a_long_render_and_the_scene_still_works():
    scene = create_slow_scene()
    expected = render_view(0, scene)
    start = time.monotonic()
    scene.render_views([inei.Camera.orbit()] * 40, 512, "color")
    estimated_duration = 100 * (time.monotonic() - start)
    assert (
        measure_interrupt_latency(lambda: scene.render_views([inei.Camera.orbit()] * 4000, 512, "color"))
        < estimated_duration / 4
    )
    assert (render_view(0, scene) == expected).all()


def test_ctrl_c_stops_a_dataset_job(tmp_path):
    models = write_random_meshes(tmp_path / "models", 2)
    measure_interrupt_latency(lambda: inei.dataset(models, tmp_path / "out", views=20_000))
    assert not list(tmp_path.rglob("transforms.json"))


def has_open_temporary_file(pid, directory):
    """An unnamed temporary file (O_TMPFILE) appears only in /proc, as `#inode (deleted)`."""
    for descriptor in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(descriptor).startswith((f"{directory}/#", f"{directory}/.inei-")):
                return True
    return False


def test_ctrl_c_ends_the_command_and_leaves_no_temporary_file(tmp_path):
    model = write_file(tmp_path / "wedge.obj")
    with subprocess.Popen([COMMAND, "animate", model, "-o", tmp_path / "a.gif", "--frames", "100000"]) as process:
        wait_until(lambda: has_open_temporary_file(process.pid, tmp_path))
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    assert list(tmp_path.iterdir()) == [model]


def test_command_does_not_import_numpy():
    subprocess.run([sys.executable, "-c", "import sys, inei.__main__; assert 'numpy' not in sys.modules"], check=True)
