"""`inei dataset`, as a function."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _checks, _native


@dataclass(frozen=True)
class Summary:
    """The result of a dataset job."""

    made: list[str]
    """The names of the models that were rendered."""
    up_to_date: list[str]
    """The names of those that an earlier run had finished."""
    failed: dict[Path, str]
    """The files and directories that failed, each with its error message and suggested fix."""


def dataset(inputs: _checks.Path | Iterable[_checks.Path], output: _checks.Path, **options: Any) -> Summary:
    """Writes many views of many models, as `inei dataset` does, and skips what is up to date.

    A model that is broken, times out or runs out of memory raises nothing: it is listed in the summary's `failed`.

    Args:
        inputs: Models, scene files, and directories to search for models.
        output: The output directory, which gets one subdirectory per model.
        options: Command-line options, such as `views=24`, `size=(640, 480)`, `layers=("color", "depth")` and
            `timeout=60` (seconds for each model).
            `ray=True` uses the current Ray connection, or starts Ray; `ray="ADDRESS"` joins a cluster.
            Without Ray, `threads` remains in effect afterward, as if given to `set_threads`.
    """
    arguments = [f"--output={_checks.check_path('output', output)}"]
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            arguments.append(flag)
        elif value is not None and value is not False:
            arguments.append(f"{flag}={_format_option(name, value)}")
    paths = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes) else [inputs]
    made, up_to_date, failed = _native.dataset([*arguments, "--", *(_checks.check_path("inputs", p) for p in paths)])
    return Summary(made, up_to_date, dict(failed))


def _format_option(name: str, value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if name == "size":
        return "{}x{}".format(*_checks.check_size(name, value))
    return ",".join(map(str, value)) if isinstance(value, Iterable) else str(value)
