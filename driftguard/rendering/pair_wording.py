"""What a report says of its pair of images and of their crops."""

from driftguard.diagnosis.cause import CauseKind
from driftguard.rendering.verdict import Pair, Verdict

_WORST: dict[CauseKind | None, str] = {
    "blur": "the blurriest",
    "darker": "the darkest",
    "brighter": "the brightest",
    "obstruction": "the most covered",
    "content": "the least typical",
    "predictions": "the least typical",
    None: "the least typical",
}
_CROPS = {
    "textured": "The outlined place, pixel for pixel. Compare the edges and the fine detail.",
    "flat": "The outlined place, pixel for pixel. It is smooth, so grain and blocks stand out.",
    "covered": "The outlined place, where the frame has changed most.",
}


def which(pair: Pair) -> str:
    return _WORST.get(pair.cause, "the most affected") if pair.is_worst else "one of those affected"


def crops_hint(pair: Pair) -> str:
    return _CROPS[pair.crops] if pair.crops else ""


def shortfall(pair: Pair) -> str:
    """Why the images are small, if they are."""
    old = "The reference holds only a small preview of this view; rebuild it to compare details."
    gone = "Only a small preview of the new image is left."
    return " ".join(why for why, one in ((old, pair.before), (gone, pair.after)) if not one.close)


def has_a_place(verdict: Verdict) -> bool:
    """On a map, a fault of the whole frame looks like a spot: blur moves only what had detail."""
    kinds = [cause.kind for cause in verdict.causes]
    return "obstruction" in kinds or kinds == ["content"]
