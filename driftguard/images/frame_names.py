"""The names of a video's frames: clip.mp4#t=12.500, which a browser opens at that frame."""

import re

_FRAME = re.compile(r"(.*)#t=\d+\.\d{3}", re.DOTALL)


def fragment(offset: float) -> str:
    return f"#t={offset:.3f}"


def clip_of(name: str) -> str | None:
    return found[1] if (found := _FRAME.fullmatch(name)) else None
