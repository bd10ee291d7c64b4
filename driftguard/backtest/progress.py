"""How a backtest tells its caller of its progress."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    """Shows progress through the steps of one stage."""

    def __call__(self, steps: Sequence[T], description: str) -> Iterable[T]: ...


def in_one_step(track: Track, description: str, work: Callable[[], T]) -> T:
    (done,) = (step() for step in track([work], description))
    return done
