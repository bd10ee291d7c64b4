"""JPEG files without their end marker, as some cameras and stream splitters write them."""

from contextlib import suppress
from random import Random

from PIL import ImageFile

from driftguard.images.decoding.formats import open_image
from driftguard.images.limits import END_OF_IMAGE, START_OF_SCAN, jpeg_markers

_PROGRESSIVE = b"\xff\xc2"
_FRAMES = (b"\xff\xc0", b"\xff\xc1", _PROGRESSIVE)  # arithmetic coding has no end but the marker
_COEFFICIENTS = 64


def _filler(first: int) -> bytes:
    """Noise, also after whichever restart marker comes next."""
    noise = Random(first).randbytes(64).replace(b"\xff", b"\xa5")
    return noise + b"".join(bytes([0xFF, 0xD0 + (first + at) % 8]) + noise for at in range(8))


# At a restart marker that is one or two early, libjpeg reads nothing.
_FILLERS = (_filler(0), _filler(4))


def loaded_jpeg(image: ImageFile.ImageFile, content: bytes) -> ImageFile.ImageFile:
    try:
        image.load()
    except OSError:
        with suppress(OSError, IndexError):
            if whole := _if_whole(content.rstrip(b"\xff")):
                return whole
        raise
    return image


def _if_whole(content: bytes) -> ImageFile.ImageFile | None:
    """Given the marker, libjpeg makes up what is missing. Where nothing is, no filler shows."""
    if not _has_all_scans(content):
        return None
    ended = open_image(content + END_OF_IMAGE)
    pixels = ended.tobytes()
    others = (open_image(content + filler + END_OF_IMAGE).tobytes() for filler in _FILLERS)
    return ended if all(other == pixels for other in others) else None


def _has_all_scans(content: bytes) -> bool:
    """Whether a scan has begun for the last bit of every coefficient of every component."""
    lacking, frame = None, b""
    for marker, at in jpeg_markers(content):
        body = content[at + 2 : at + int.from_bytes(content[at : at + 2])]
        if marker in _FRAMES:
            frame = marker
            lacking = {(part, each) for part in body[6::3] for each in range(_COEFFICIENTS)}
        elif marker == START_OF_SCAN and lacking:
            parts, rest = body[1 : 1 + 2 * body[0] : 2], body[1 + 2 * body[0] :]
            first, last, bits = rest[0], rest[1], rest[2]
            if frame != _PROGRESSIVE:
                first, last, bits = 0, _COEFFICIENTS - 1, 0
            if not bits & 0x0F:
                lacking -= {(part, each) for part in parts for each in range(first, last + 1)}
    return lacking == set()
