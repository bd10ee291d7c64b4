"""The time and memory that decoding may take in a worker process. Elsewhere they do nothing.

Only a process of its own can be stopped in the midst of a decoder. The time is the processor's,
so a busy or suspended machine never runs it out.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS = 10.0
SECONDS_PER_MEGAPIXEL = 3.0  # lossless JPEG 2000, and the decoders written in Python, need half
BYTES = 2**30
BYTES_PER_PIXEL = 48  # of `max_pixels`; a TIFF of 64-bit floats in colour needs 39

_imposed = False


def impose(max_pixels: int) -> None:
    """From now on, too much memory raises MemoryError, and too much time ends in SIGPROF."""
    global _imposed
    if sys.platform == "linux":  # the only system that enforces it
        import resource

        most, cap = resource.getrlimit(resource.RLIMIT_DATA)[1], memory_cap(max_pixels)
        cap = cap if most == resource.RLIM_INFINITY else min(cap, most)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, most))
    _imposed = sys.platform != "win32"


def memory_cap(max_pixels: int) -> int:
    return min(sys.maxsize, BYTES + BYTES_PER_PIXEL * max_pixels)


@contextmanager
def timed() -> Iterator[None]:
    """Around the decoding of one image."""
    allow_for(pixels=0)
    try:
        yield
    finally:
        _end_in(0)


def allow_for(pixels: int) -> None:
    """Once the header has been read."""
    _end_in(SECONDS + SECONDS_PER_MEGAPIXEL * pixels / 1e6)


def _end_in(seconds: float) -> None:
    if _imposed:
        signal.setitimer(signal.ITIMER_PROF, seconds)
