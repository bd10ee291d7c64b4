"""Runs a command until standard input closes, as it does however the parent process ends."""

import os
import subprocess
import sys
import threading
from contextlib import suppress

_GRACE_SECONDS = 10


def _run(command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    threading.Thread(target=_stop_when_input_closes, args=(child,), daemon=True).start()
    return child.wait()


def _stop_when_input_closes(child: subprocess.Popen[bytes]) -> None:
    os.read(sys.stdin.fileno(), 1)
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_SECONDS)
    child.kill()


if __name__ == "__main__":
    sys.exit(_run(sys.argv[1:]))
