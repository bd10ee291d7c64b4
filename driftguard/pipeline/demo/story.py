"""What happens to each of the demo's cameras, window by window."""

from dataclasses import dataclass
from datetime import timedelta

from driftguard.pipeline.demo.camera import Camera, Change, autumn, defocus, mud

WINDOW = timedelta(hours=8)
FRAMES_PER_WINDOW = 16
REFERENCE_WINDOWS = 12


@dataclass(frozen=True)
class Scene:
    state: str  # as the demo prints it
    change: Change | None = None


_HEALTHY = Scene("healthy")
STORY = {
    "pagoda": (
        *[_HEALTHY] * 4,
        *[Scene("losing focus", defocus(radius)) for radius in (0.1, 1.8, 2.4, 3.0)],
        *[Scene("repaired")] * 4,
    ),
    "lake": (*[_HEALTHY] * 4, *[Scene("autumn", autumn(step / 8)) for step in range(1, 9)]),
    "garden": (*[_HEALTHY] * 9, *[Scene("muddy lens", mud)] * 3),
}


def cameras(seed: int = 0) -> dict[str, Camera]:
    return {
        "pagoda": Camera("china.jpg", (4, 12), 440, seed),
        "lake": Camera("china.jpg", (358, 160), 278, seed + 1),
        "garden": Camera("flower.jpg", (90, 55), 440, seed + 2),
    }
