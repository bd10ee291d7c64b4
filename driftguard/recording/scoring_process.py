"""The Recorder's end of its scoring process.

In a thread, scoring would take the service's GIL, and change the number of threads that torch
gives every thread started after it. And a decoder that crashes would take the service along.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from multiprocessing.spawn import get_executable
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.recording.messages import Recipe, Sealed, send


class Died(Exception):
    def __str__(self) -> str:
        return "the scoring process has ended"


class ScoringProcess:
    def __init__(self) -> None:
        # Not multiprocessing, which runs the main program again and which a daemon may not use.
        self._process = process = subprocess.Popen(
            [get_executable(), "-P", "-m", "driftguard.recording.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,  # a forked child would flush a buffer into the pipe
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            process_group=0,  # out of the reach of Ctrl-C
        )
        assert process.stdin and process.stdout
        self._requests, self._answers = process.stdin, process.stdout

    def prepare(self, recipe: Recipe) -> None:
        self._send(recipe)
        if problem := self._receive():
            raise DriftguardError(problem)

    def add(self, item: Item) -> None:
        self._send(item)

    def seal(self) -> Sealed:
        self._send(None)
        sealed: Sealed = self._receive()
        return sealed

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close_pipes(self) -> None:
        for pipe in (self._requests, self._answers):
            with suppress(OSError):
                pipe.close()

    def read(self, size: int) -> bytes:
        """For pickle, which takes a short read for the end."""
        content = bytearray()
        while len(content) < size and (piece := self._answers.read(size - len(content))):
            content += piece
        return bytes(content)

    def readline(self) -> bytes:
        return self._answers.readline()

    def _send(self, message: Any) -> None:
        try:
            send(self._requests, message)
        except OSError:
            raise Died from None

    def _receive(self) -> Any:
        try:
            return pickle.load(self)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise Died from None
