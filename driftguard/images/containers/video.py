"""Video files, of which only the packets that the chosen frames need are decoded."""

import hashlib
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice, takewhile
from typing import Any, BinaryIO

import numpy as np

from driftguard.images.containers.container import Container, Member, Reader, Refused, as_damage
from driftguard.images.containers.frames import (
    DECODER_OPTIONS,
    Turn,
    check_frame_size,
    pixels_of,
    pyav,
    turn_of,
)
from driftguard.images.containers.readers import Refusal
from driftguard.images.containers.timeline import Timeline
from driftguard.images.frame_names import fragment
from driftguard.images.item import Content, UnreadableImage

MAX_FRAMES = 10_000_000

# Not playlists, which would open other files and hosts, whatever they are called.
_OPEN_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts", **DECODER_OPTIONS}
_EARLIEST_YEAR = 1990  # a clock that was never set says 1904 or 1970
_ROUNDING_SECONDS, _SLACK_SECONDS = 0.25, 1.0
_DAMAGED_FRAME = "the frame is damaged, or follows one that is"


class Video(Container):
    kind = "video"
    suffixes = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts")

    def _list(self) -> None:
        self._turn: Turn | None = None
        with _opened(self._stream) as (file, stream):
            # AVI has only the order of decoding, from which FFmpeg works out older codecs' times.
            codec = stream.codec_context.name
            self._is_untimed = file.format.name == "avi" and codec in ("h264", "hevc")
            self.began = _creation_time(file.metadata.get("creation_time", ""))
            stamps, keys, shown, first = array("q"), array("q"), array("q"), ""
            end = 0.0  # of any stream, as the sound may go on for longer
            for packet in _until_damage(file.demux()):
                stamp = self._stamp(packet)
                end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream is not stream:
                    continue
                if packet.is_keyframe:
                    first = first or hashlib.blake2b(packet, digest_size=8).hexdigest()
                    keys.append(len(stamps))
                stamps.append(stamp)
                if keys and stamp >= stamps[keys[0]] and not packet.is_discard:
                    shown.append(len(stamps) - 1)
                if len(stamps) > MAX_FRAMES:
                    raise Refused(f"it has more than the limit of {MAX_FRAMES:,} frames")
            if not shown:
                raise UnreadableImage("the video has no frame that can be decoded")
            self._compare_with_header(file, stream, len(stamps), end)
            self._timeline = Timeline(np.array(stamps), np.array(keys), float(stream.time_base))
        step = self._options.seconds_per_frame
        self.members = [
            Member(fragment(offset), packet, f"{first} {number * step:.3f}", offset)
            for packet, number, offset in self._timeline.sample(np.array(shown), step)
        ]
        self.seconds = float(np.ptp(self._timeline.stamps) * self._timeline.tick)

    def read(self, members: Sequence[Member]) -> Iterator[Reader]:
        return self.read_from(self._stream, members)

    def read_from(self, content: BinaryIO, members: Sequence[Member]) -> Iterator[Reader]:
        """From another opening of the same file."""
        stamps = [int(self._timeline.stamps[member.position]) for member in members]
        places, done = {stamp: at for at, stamp in enumerate(stamps)}, 0
        with suppress(UnreadableImage), as_damage(), _opened(content) as (file, stream):
            for stamp, frame in self._frames(file, stream, [m.position for m in members]):
                if (at := places.get(stamp, -1)) >= done:
                    yield from [Refusal(_DAMAGED_FRAME)] * (at - done)
                    self._turn = self._turn or turn_of(frame)
                    # Left to the threads that score, and half the size until then.
                    yield partial(_converted, frame, self._turn)
                    done = at + 1
        yield from [Refusal(_DAMAGED_FRAME)] * (len(members) - done)

    def _frames(self, file: Any, stream: Any, wanted: list[int]) -> Iterator[tuple[int, Any]]:
        runs = self._timeline.runs(wanted, to_next_key=self._is_untimed)
        decoder = stream.codec_context
        decoder.options, decoder.thread_type = dict(DECODER_OPTIONS), "AUTO"
        packets = self._numbered(file, stream, runs[0].first if runs else 0)
        for run in runs:
            some = (self._stamped(packet) for number, packet in packets if number >= run.first)
            in_order = iter(self._timeline.stamps[run.first :])
            for frame in _decoded(decoder, islice(some, run.last - run.first + 1)):
                yield int(next(in_order)) if self._is_untimed else frame.pts, frame

    def _numbered(self, file: Any, stream: Any, first: int) -> Iterator[tuple[int, Any]]:
        """The packets, from no later than the key frame of that number."""
        stamps, keys = self._timeline.stamps, self._timeline.keys
        at = int(np.searchsorted(keys, first)) - 2  # a seek may land a key frame late
        # Only where the header has an index; elsewhere a seek is a guess.
        if at <= 0 or not (self.finished and file.format.name != "mpegts"):
            yield from enumerate(_until_damage(file.demux(stream)))
            return
        file.seek(int(stamps[keys[at]]), stream=stream)
        packets = _until_damage(file.demux(stream))
        for packet in packets:
            if packet.is_keyframe and self._stamp(packet) == stamps[first]:
                yield first, packet
                yield from enumerate(packets, first + 1)

    def _stamp(self, packet: Any) -> int:
        stamp = packet.dts if self._is_untimed or packet.pts is None else packet.pts
        return int(stamp or 0)

    def _stamped(self, packet: Any) -> Any:
        packet.pts = self._stamp(packet)
        return packet

    def _compare_with_header(self, file: Any, stream: Any, count: int, end: float) -> None:
        """A recorder fills in the length last. Without it, the clip may be whole or growing."""
        if "matroska" in file.format.name:
            stated = (file.duration or 0) / 1e6 if stream.duration is None else 0
        else:
            is_all_there = count >= stream.frames > 0
            ticks = (
                stream.frames
                if file.format.name == "avi"
                else stream.duration
                if stream.frames
                else 0
            )
            stated = end if is_all_there else float((ticks or 0) * stream.time_base)
        self.finished = stated > 0 and end >= stated - _ROUNDING_SECONDS
        if end < stated - _SLACK_SECONDS:
            self.damage = f"the video is cut short, at {end:,.0f} of its {stated:,.0f} seconds"


@contextmanager
def _opened(content: BinaryIO) -> Iterator[tuple[Any, Any]]:
    content.seek(0)
    options = dict(_OPEN_OPTIONS)
    with pyav().open(content, "r", options=options, metadata_errors="ignore") as file:
        stream = file.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise UnreadableImage("the file has no video in a known codec")
        check_frame_size(stream.codec_context.width, stream.codec_context.height)
        yield file, stream


def _until_damage(packets: Iterator[Any]) -> Iterator[Any]:
    with suppress(pyav().FFmpegError):
        yield from (packet for packet in packets if packet.size)


def _decoded(decoder: Any, packets: Iterator[Any]) -> Iterator[Any]:
    """Up to the first damage. A decoder paints over that, and later frames build on the paint."""
    with suppress(pyav().FFmpegError):
        whole = takewhile(lambda packet: not packet.is_corrupt, packets)
        for packet in chain(whole, [None]):  # the last drains the decoder
            frames = decoder.decode(packet)
            yield from takewhile(lambda frame: not frame.is_corrupt, frames)
            if any(frame.is_corrupt for frame in frames):
                break
    decoder.flush_buffers()


def _converted(frame: Any, turn: Turn) -> Content:
    with as_damage():
        return pixels_of(frame, turn)


def _creation_time(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(text)
        time = time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
        return time if _EARLIEST_YEAR <= time.year <= 9000 else None
    return None
