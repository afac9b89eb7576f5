"""The dataset job on Ray, with a bounded number of retries for a model whose worker dies."""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import logging
import os
import signal
import threading
import uuid
from collections.abc import Iterator
from typing import Any
from unittest import mock

from . import _native

# Ray recommends bounding the number of pending tasks, to avoid overloading its scheduler.
_MAX_PENDING_TASKS = 10_000
# A model fails once its worker has crashed on the first attempt and on this many retries.
_MAX_RETRIES = 3
# The maximum time between yields, at which the caller can cancel the job.
_POLL_INTERVAL_SECONDS = 0.2

_LOCAL_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, on every system this keeps Ray on the loopback address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


# The extension module calls this function by name.
def spread(
    address: str | None, arguments: list[str], threads: int, models: list[tuple[str, str]]
) -> Iterator[tuple[int, _native._Verdict] | None]:
    """Yields (index, result) for each model, and None after each poll so that the caller can cancel."""
    with _defer_sigint_exit(), _connect(address) as ray:
        # Only checked without an address: a remote cluster may autoscale to larger nodes.
        if address is None and threads > (max_cpus := _get_max_node_cpus(ray)):
            raise _native.Error(f"--threads {threads} is more than Ray's {max_cpus:g} cores, so no model would start.")
        # With any other max_retries, Ray retries a task that its memory monitor killed without limit.
        task = ray.remote(num_cpus=threads, max_retries=0)(_process_model)
        job = ray.put((uuid.uuid4().hex, os.getcwd(), tuple(arguments)))
        unsubmitted_indices = iter(range(len(models)))
        pending: dict[Any, int] = {}
        crash_counts: collections.Counter[int] = collections.Counter()
        # The last retry runs alone, so that no model fails because another exhausted the memory.
        last_retries: list[int] = []

        def submit_model(index: int) -> None:
            pending[task.remote(job, *models[index])] = index

        try:
            while True:
                for index in itertools.islice(unsubmitted_indices, _MAX_PENDING_TASKS - len(pending)):
                    submit_model(index)
                if not pending and last_retries:
                    submit_model(last_retries.pop())
                if not pending:
                    return
                ready, _ = ray.wait(list(pending), num_returns=len(pending), timeout=_POLL_INTERVAL_SECONDS)
                yield None
                for object_ref in ready:
                    index = pending.pop(object_ref)
                    try:
                        model_result = ray.get(object_ref)
                    except ray.exceptions.RayError as error:
                        crash_counts[index] += 1
                        if crash_counts[index] < _MAX_RETRIES:
                            submit_model(index)
                        elif crash_counts[index] == _MAX_RETRIES:
                            last_retries.append(index)
                        else:
                            yield index, (_describe_failure(ray, error, models[index][0]), False, [])
                    else:
                        yield index, model_result
        finally:
            for object_ref in pending:
                ray.cancel(object_ref)


def _get_max_node_cpus(ray: Any) -> float:
    return float(max(node["Resources"].get("CPU", 0) for node in ray.nodes()))


def _describe_failure(ray: Any, error: Exception, path: str) -> str:
    # Ray's own text for this error lists every process of the node.
    if isinstance(error, ray.exceptions.OutOfMemoryError):
        cause = "its node ran out of memory. Provide more memory, or simplify the model."
    else:
        cause = str(getattr(error, "cause", error))
    return f"{path!r} failed {_MAX_RETRIES + 1} times on Ray: {cause}"


def _process_model(job: tuple[str, str, tuple[str, ...]], path: str, name: str) -> _native._Verdict:
    job_id, working_directory, arguments = job
    # Relative paths resolve against the job's working directory. Absolute paths work even if it is missing.
    with contextlib.suppress(OSError):
        os.chdir(working_directory)
    return _get_worker(job_id, arguments).process_model(path, name)


@functools.lru_cache(maxsize=1)
def _get_worker(job_id: str, arguments: tuple[str, ...]) -> _native.ClusterWorker:
    """One worker process serves all tasks of the job `job_id` in this Ray worker."""
    return _native.ClusterWorker(arguments)


@contextlib.contextmanager
def _defer_sigint_exit() -> Iterator[None]:
    """If SIGINT has its default action, as in the CLI, delays termination until Ray has shut down."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_DFL or threading.current_thread() != threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def _connect(address: str | None) -> Iterator[Any]:
    """Yields the connected `ray` module. A connection that the caller opened stays open."""
    with contextlib.ExitStack() as stack:
        try:
            import ray
        except ImportError as error:
            raise _native.Error("Ray is not installed. Run: pip install ray") from error
        if ray.is_initialized() and address is not None:
            raise _native.Error("Ray is connected already. Pass ray=True to use that connection.")
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            _start_locally(ray) if address is None else _join_cluster(ray, address)
        yield ray


def _start_locally(ray: Any) -> None:
    # Even with no dashboard and no usage statistics, Ray's API server queries cloud metadata
    # endpoints. Tasks do not need that server, and Ray has no option to disable it.
    with (
        mock.patch("ray._private.node.Node.start_api_server"),
        mock.patch.dict(os.environ, _LOCAL_ENVIRONMENT),
        # This process read that setting as it imported Ray.
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        ray.init("local", include_dashboard=False, logging_level=logging.ERROR)


def _join_cluster(ray: Any, address: str) -> None:
    if address == "local":
        raise _native.Error("--ray=local names no cluster. Give --ray alone to start one on this machine.")
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError) as error:
        raise _native.Error(f"cannot join the Ray cluster at {address!r}: {error}") from error
