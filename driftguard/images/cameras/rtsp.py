"""Frames of an RTSP stream."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from driftguard.images.cameras import addresses
from driftguard.images.cameras.addresses import Address, Silent
from driftguard.images.containers.container import Refused
from driftguard.images.containers.frames import (
    DECODER_OPTIONS,
    check_frame_size,
    phase_of,
    pixels_of,
    pyav,
    turn_of,
)
from driftguard.images.item import Content

# A stream begins at a key frame, which is unlike the frames of a recording. Cameras send one every
# second or two.
MAX_LEAD_SECONDS = 2.0

_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", **DECODER_OPTIONS}


def frames(address: Address, count: int, step: float) -> Iterator[Content]:
    av, patience = pyav(), addresses.SECONDS_TO_ANSWER
    try:
        with av.open(address.url, options=dict(_OPTIONS), timeout=patience) as camera:
            if (stream := camera.streams.best("video")) is None or stream.codec_context is None:
                raise Silent("it sends no video in a known codec")
            check_frame_size(stream.codec_context.width, stream.codec_context.height)
            stream.codec_context.options = dict(DECODER_OPTIONS)
            yield from _sampled(_sound_frames(camera, stream), count, step)
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise address.turned_away() from None
    except (av.ExitError, TimeoutError):
        raise Silent(f"it has sent nothing for {patience:g} seconds") from None
    except av.FFmpegError as error:  # whose text quotes the URL
        raise Silent(error.strerror) from None
    except Refused as reason:
        raise Silent(str(reason)) from None


def _sound_frames(camera: Any, stream: Any) -> Iterator[Any | None]:
    """None for a packet that gives none. After damage, they are sound again from a key frame."""
    is_sound = False
    for packet in camera.demux(stream):
        decoded = None
        with suppress(pyav().InvalidDataError):
            decoded = stream.decode(packet)
        is_sound &= decoded is not None
        for frame in decoded or ():
            is_sound = (is_sound or frame.key_frame) and not frame.is_corrupt
            yield frame if is_sound else None
        yield None


def _sampled(frames: Iterator[Any | None], count: int, step: float) -> Iterator[Content]:
    lead, taken, first = random.uniform(0, MAX_LEAD_SECONDS), 0, None
    deadline = time.monotonic() + addresses.SECONDS_PER_PICTURE
    for frame in frames:
        if frame is not None and frame.time is not None:
            first = frame.time if first is None else first
            if frame.time - first >= lead + (taken and (taken + phase_of(taken)) * step):
                yield pixels_of(frame, turn_of(frame))
                if (taken := taken + 1) == count:
                    return
                deadline = time.monotonic() + 3 * step + addresses.SECONDS_PER_PICTURE
        if time.monotonic() > deadline:
            raise Silent("what it sends cannot be decoded")
    raise Silent("its stream has ended")
