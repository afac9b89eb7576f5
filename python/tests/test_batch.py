"""Worker processes under Python: timeouts, crashes, and Ray's memory monitor."""

import fcntl
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import inei
import pytest
import support
from support import COMMAND, WEDGE_OBJ, wait_until, write_file
from test_ray import list_open_files, list_processes_in, read_command_line


@pytest.fixture(autouse=True)
def isolate_ray(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    # `tmp_path` is too long for the names of Ray's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        monkeypatch.setenv("RAY_TMPDIR", directory)
        monkeypatch.setenv("HOME", directory)
        yield


@pytest.fixture
def blocked_model(tmp_path: Path) -> Iterator[Path]:
    """The second of three models. It never finishes, because its output directory is locked."""
    paths = [write_file(tmp_path / f"in/{name}.obj") for name in "abc"]
    (tmp_path / "out/b").mkdir(parents=True)
    descriptor = os.open(tmp_path / "out/b", os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    yield paths[1]
    os.close(descriptor)


def list_workers(directory: Path) -> list[int]:
    return [process_id for process_id in list_processes_in(directory) if "run_worker" in read_command_line(process_id)]


def test_a_timeout_fails_one_model_and_workers_import_nothing_from_the_working_directory(
    tmp_path: Path, blocked_model: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in "inei.py", "_native.py":
        write_file(tmp_path / name, "raise SystemExit(9)")
    monkeypatch.chdir(tmp_path)
    summary = inei.dataset(tmp_path / "in", "out", views=1, size=8, timeout=3)
    assert summary.made == ["a", "c"] and "timed out after 3 s" in summary.failed[blocked_model]
    assert not list_workers(tmp_path)


def test_killed_worker_is_replaced_and_only_its_model_fails(tmp_path: Path, blocked_model: Path) -> None:
    command = [COMMAND, "dataset", "in", "-o", "out", "--views=1", "--size=8", "--threads=1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as job:
        try:
            wait_until(lambda: has_open_file(list_workers(tmp_path), tmp_path / "out/b"))
            os.kill(list_workers(tmp_path)[0], signal.SIGKILL)
            log = job.communicate(timeout=120)[1]
        finally:
            job.kill()
    assert job.returncode == 1 and "2 drawn" in log and 'b.obj" ran out of memory or crashed' in log


def has_open_file(process_ids: list[int], path: Path) -> bool:
    return any(str(path) in list_open_files(process_id) for process_id in process_ids)


def test_batch_succeeds_with_closed_standard_streams(tmp_path: Path) -> None:
    for name in "abc":
        write_file(tmp_path / f"in/{name}.obj", f"mtllib missing.mtl\n{WEDGE_OBJ}")
    subprocess.run(["sh", "-c", '"$0" render in -o out/ --size 8 <&- >&- 2>&-', COMMAND], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("out/*.png"))) == 3


def test_a_timeout_on_ray_fails_one_model(tmp_path: Path, blocked_model: Path) -> None:
    arguments = "--views=1", "--size=8", "--timeout=3", "--ray"
    log = support.run_cli("dataset", "in", "-o", "out", *arguments, cwd=tmp_path, status=1)
    assert "2 drawn" in log and 'b.obj" timed out after 3 s' in log
    wait_until(lambda: not list_processes_in(tmp_path))


def test_a_task_that_rays_memory_monitor_kills_is_not_retried_without_limit(
    tmp_path: Path, blocked_model: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # With this threshold the node is always out of memory.
    monkeypatch.setenv("RAY_memory_usage_threshold", "0.001")
    log = support.run_cli("dataset", "in/b.obj", "-o", "out", "--ray", cwd=tmp_path, status=1)
    assert "failed 4 times on Ray: its node ran out of memory" in log
    wait_until(lambda: not list_processes_in(tmp_path))
