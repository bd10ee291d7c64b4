"""Choosing a video's frames, and the packets that they need, without decoding any."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftguard.images.containers.frames import phase_of

# With key frames further apart than this many intervals, a steady beat is spread between them.
_SLOW_KEY_FRAMES = 8
_ROUNDING_SECONDS = 0.0005  # Matroska keeps milliseconds


class Run(NamedTuple):
    """Packets, by their numbers, that decode without any others."""

    first: int
    last: int


class Timeline:
    """`stamps` has each packet's time, in the order of decoding; `keys` has their numbers."""

    def __init__(self, stamps: NDArray[np.int64], keys: NDArray[np.int64], tick: float) -> None:
        self.stamps, self.keys, self.tick = stamps, keys, tick

    def sample(self, shown: NDArray[np.int64], step: float) -> Iterator[tuple[int, int, float]]:
        """One of those packets from each interval: its number, the interval's, and its offset."""
        shown = shown[np.unique(self.stamps[shown], return_index=True)[1]]
        offsets = (self.stamps[shown] - float(self.stamps[shown[0]])) * self.tick
        intervals = np.floor((offsets + _ROUNDING_SECONDS) / step)
        numbers, starts, counts = np.unique(intervals, return_index=True, return_counts=True)
        is_cyclic = self._key_frames_recur_within(_SLOW_KEY_FRAMES * step)
        for number, start, count in zip(map(int, numbers), starts, counts, strict=True):
            at = start + int(phase_of(number) * count * is_cyclic)
            yield int(shown[at]), number, float(offsets[at])

    def runs(self, packets: Iterable[int], *, to_next_key: bool) -> list[Run]:
        runs: list[Run] = []
        for packet in sorted(packets):
            at = int(np.searchsorted(self.keys, packet, side="right")) - 1
            after = int(self.keys[at + 1]) if at + 1 < len(self.keys) else len(self.stamps)
            # A frame that is shown before its key frame also leans on the group before.
            if at > 0 and self.stamps[packet] < self.stamps[self.keys[at]]:
                at -= 1
            first = int(self.keys[at])
            while runs and first <= runs[-1].last:
                first = min(first, runs.pop().first)
            runs.append(Run(first, after - 1 if to_next_key else packet))
        return runs

    def _key_frames_recur_within(self, seconds: float) -> bool:
        if not 1 < len(self.keys) < len(self.stamps):
            return False
        return bool(np.median(np.diff(self.stamps[self.keys])) * self.tick < seconds)
