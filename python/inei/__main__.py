"""The `inei` command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    """Runs the command with this process's arguments, and returns its exit status."""
    # Python's SIGINT handler would not run until the native call returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A closed standard descriptor would be reused for a file or a pipe, which would then receive messages.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    return _native.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
