"""Dataset jobs on a real Ray cluster, which each job starts locally."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
import support
from support import COMMAND, read_files, wait_until, write_file, write_random_meshes

JOB_ARGUMENTS = "--views=48", "--size=128", "--layers=color,depth"


@pytest.fixture(autouse=True)
def isolate_ray(monkeypatch):
    # Not `tmp_path`, which is too long for the names of Ray's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        monkeypatch.setenv("RAY_TMPDIR", directory)
        monkeypatch.setenv("HOME", directory)
        yield


def list_processes_in(directory):
    """Returns the PIDs whose working directory is `directory`, which include all of a job's Ray processes."""
    process_ids = []
    for proc_entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (proc_entry / "cwd").readlink() == directory:
                process_ids.append(int(proc_entry.name))
    return process_ids


def list_open_files(process_id):
    with suppress(OSError):
        return [str(link.readlink()) for link in Path(f"/proc/{process_id}/fd").iterdir()]
    return []


def read_command_line(process_id):
    with suppress(OSError):
        return Path(f"/proc/{process_id}/cmdline").read_text()
    return ""


def kill_busy_worker(directory):
    """Kills a worker that has partially rendered a model, and returns its PID."""
    for process_id in list_processes_in(directory):
        for file in map(Path, list_open_files(process_id)):
            if file.parent == directory / "out" and (file / "003.png").exists():
                # Suspend it, so that it cannot finish the model between the check and the kill.
                os.kill(process_id, signal.SIGSTOP)
                if not (file / "040.png").exists():
                    os.kill(process_id, signal.SIGKILL)
                    return process_id
                os.kill(process_id, signal.SIGCONT)


def get_listening_addresses(process_ids):
    sockets = {file for process_id in process_ids for file in list_open_files(process_id)}
    rows = (line.split() for table in ("tcp", "tcp6") for line in Path("/proc/net", table).read_text().splitlines())
    return {row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def test_job_with_a_killed_worker_produces_identical_output(tmp_path):
    write_random_meshes(tmp_path / "in", 8)
    write_file(tmp_path / "in/broken.obj", "f 1 2 3")
    support.run_cli("dataset", "in", "-o", "reference", *JOB_ARGUMENTS, cwd=tmp_path, status=1)
    command = [COMMAND, "dataset", "in", "-o", "out", *JOB_ARGUMENTS, "--ray"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as job:
        try:
            worker_id = wait_until(lambda: kill_busy_worker(tmp_path))
            assert worker_id != job.pid

            ray_process_ids = list_processes_in(tmp_path)
            loopback = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}
            assert set() < get_listening_addresses(ray_process_ids) <= loopback
            commands = " ".join(map(read_command_line, ray_process_ids))
            assert "raylet" in commands and "dashboard.py" not in commands
            log = job.communicate(timeout=300)[1]
        finally:
            job.kill()
    assert job.returncode == 1 and "8 drawn" in log and log.split("1 failed:")[1].split() == ["in/broken.obj"]
    assert read_files(tmp_path / "out") == read_files(tmp_path / "reference")
    wait_until(lambda: not list_processes_in(tmp_path))


def test_sigint_shuts_down_the_local_ray_cluster(tmp_path):
    write_random_meshes(tmp_path / "in", 2)
    with subprocess.Popen([COMMAND, "dataset", "in", "-o", "out", "--views=20000", "--ray"], cwd=tmp_path) as job:
        try:
            wait_until(lambda: list(tmp_path.glob("out/*/000.png")))
        finally:
            job.send_signal(signal.SIGINT)
    assert job.returncode == -signal.SIGINT
    wait_until(lambda: not list_processes_in(tmp_path), timeout_seconds=30)


JOIN_CLUSTER_SCRIPT = """
import os, subprocess, sys, inei, inei._ray, ray
inei._ray._start_locally(ray)
assert inei.dataset("in", "connected", ray=True, size=16).made == ["0000", "0001"] and ray.is_initialized()
address = ray.get_runtime_context().gcs_address
job = [sys.argv[1], "dataset", "in", "-o", "joined", "--size=16", f"--ray={address}"]
subprocess.run(job, env=os.environ | inei._ray._LOCAL_ENVIRONMENT, check=True)
"""


def test_job_reuses_a_ray_connection_or_joins_by_address(tmp_path):
    write_random_meshes(tmp_path / "in", 2)
    support.run_cli("dataset", "in", "-o", "reference", "--size=16", cwd=tmp_path)
    subprocess.run([sys.executable, "-c", JOIN_CLUSTER_SCRIPT, COMMAND], cwd=tmp_path, check=True, timeout=300)
    assert read_files(tmp_path / "connected") == read_files(tmp_path / "joined") == read_files(tmp_path / "reference")
