"""From PyAV's frames to upright pixels."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftguard.errors import DriftguardError
from driftguard.images.containers.container import Refused

MAX_FRAME_PIXELS = 8192 * 4352  # the most that H.264 and H.265 allow
# So that a frame which grows in the midst of a stream is refused before it is allocated.
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}

Turn = tuple[int, int, int, int]  # the part of a display matrix that turns and mirrors
_UPRIGHT: Turn = (1, 0, 0, 1)
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def pyav() -> ModuleType:
    try:
        import av
    except ImportError:
        raise DriftguardError(
            "Video needs the 'video' extra: pip install '.[video]' in driftguard's checkout"
        ) from None
    return av


def check_frame_size(width: int, height: int) -> None:
    if not width * height:  # FFmpeg forgets a size that is past `max_pixels`
        raise Refused(
            f"its frames have no size, or are past the limit of {MAX_FRAME_PIXELS:,} pixels"
        )
    if width * height > MAX_FRAME_PIXELS:
        raise Refused(
            f"at {width}x{height} its frames are past the limit of {MAX_FRAME_PIXELS:,} pixels"
        )


def phase_of(number: int) -> float:
    """Where in its interval to take a frame, from 0 to 1. Any run of them is evenly spread.

    A frame's noise and detail depend on how long ago its key frame was. A steady beat would stay
    at one such distance for minutes and then slip to another, which looks like drift.
    """
    return (number + 1) * _GOLDEN_RATIO % 1


def turn_of(frame: Any) -> Turn:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return _UPRIGHT
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return a, b, c, d


def pixels_of(frame: Any, turn: Turn) -> NDArray[Any]:
    """By the frame's own colour range and matrix. Deep grey keeps its counts, for `value_range`."""
    is_deep_grey = frame.format.name in ("gray16le", "gray16be")
    wanted = "gray16le" if is_deep_grey else "rgb24"
    pixels: NDArray[Any] = frame.to_ndarray(format=wanted, threads=1)
    across, b, c, down = turn
    if abs(b) > abs(across):
        pixels, across, down = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
