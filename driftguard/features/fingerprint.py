"""Everything that shaped a set of scores. Scores are comparable only when this is equal."""

from dataclasses import dataclass, field, fields
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.features.views import Area

SIGNATURE = "signature-1"


@dataclass(frozen=True)
class Fingerprint:
    signature: str
    weights: str = field(compare=False)  # a name for people; the hash is what counts
    weights_sha256: str
    tiles: int
    ignore: tuple[Area, ...]
    value_range: tuple[float, float]
    content: str | None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Fingerprint":
        sequences: dict[str, Any] = {
            "ignore": tuple(map(tuple, stored["ignore"])),
            "value_range": tuple(stored["value_range"]),
        }
        return cls(**(stored | sequences))

    def require_same(self, other: "Fingerprint") -> None:
        differences = [
            f"{part.name} is {getattr(other, part.name)!r}, not {getattr(self, part.name)!r}"
            for part in fields(self)
            if part.compare and getattr(self, part.name) != getattr(other, part.name)
        ]
        if differences:
            raise DriftguardError(
                f"These scores were made with other settings: {'; '.join(differences)}. "
                "Score the images with reference.score(), or pass the images themselves."
            )
