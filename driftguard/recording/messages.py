"""What a Recorder and its scoring process say to each other, over a pair of pipes."""

import pickle
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from driftguard.features.settings import Settings


@dataclass(frozen=True)
class Recipe:
    """How to score. It comes first, and is answered with None or with what is wrong."""

    settings: bytes | None = field(repr=False)  # pickled apart: a user's module may fail to load
    reference: bytes | None = field(repr=False)  # the file, where the settings are to come from it
    reference_name: str
    device: str
    keep_pixels: bool


class Sealed(NamedTuple):
    """The answer to a run of items that ends with None."""

    parquet: bytes
    n_scored: int
    reasons: list[str]  # one for each image that was skipped


def pickled(settings: Settings) -> bytes:
    import cloudpickle  # for a content model whose class is defined in the main program

    return bytes(cloudpickle.dumps(settings))


def send(pipe: IO[bytes], message: Any) -> None:
    pieces = _Pieces()
    pickle.dump(message, pieces, protocol=5)
    for piece in pieces:
        left = memoryview(piece).cast("B")
        while left:
            left = left[pipe.write(left) :]


class _Pieces(list[Any]):
    """Pickle hands a large buffer to `write` as it is, so that pixels are not copied again."""

    def write(self, piece: Any) -> None:
        self.append(piece)
