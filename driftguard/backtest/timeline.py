"""What a replay sent, with the frames that show it."""

from collections.abc import Iterator, Sequence

from driftguard.backtest.findings import Alert
from driftguard.backtest.footage import Scored, frame_of
from driftguard.backtest.replay import Replay
from driftguard.images.item import Item

MOST_PICTURED = 60  # alerts


def timeline(replay: Replay, footage: Scored, before: Sequence[Item]) -> Iterator[Alert]:
    """`before`: the frames that precede the scored ones."""
    items, pictured = [*before, *footage.items], 0
    for number, window in enumerate(replay.windows, 1):
        first, last = len(before) + window.frames[0], len(before) + window.frames[-1]
        # The change may have begun in the window before.
        earlier = max(0, last - 2 * len(window.frames))
        for sent in window.sent:
            shown = sent.type != "resolved" and pictured < MOST_PICTURED
            pictured += shown
            yield Alert(
                sent.type,
                number,
                frame_of(items[first]),
                frame_of(items[last]),
                sent.causes,
                sent.message,
                footage.pictures([items[earlier], items[last]] if shown else []),
            )
