"""Making small files, and reading them back as scoring does."""

import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from driftguard.images.decoding.decode import decode
from driftguard.images.finding import find_images
from driftguard.images.item import UnreadableImage

AWKWARD_NAMES = [
    "a b.png",
    " leading.png",
    "x[1].png",
    "x1.png",
    "(copy) {2}.png",
    "100%.png",
    "a%20b.png",
    "a+b&c=d#e.png",
    "what?*.png",
    'it\'s, so; "quoted".png',
    "~draft.png",
    "12:30@2x.png",
    "a::b.png",
    "back\\slash.png",
    "камера.png",
    "画像 ①.png",
    "صورة.png",
    "cafe\N{COMBINING ACUTE ACCENT} 📷.png",
]


def encoded(image, file_format="PNG", **options):
    buffer = BytesIO()
    image.copy().save(buffer, file_format, **options)
    return buffer.getvalue()


def flat(level):
    """A PNG whose grey level says which one it is."""
    return encoded(Image.new("L", (8, 6), level))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def raw_png(width, height, bits, colour_type, data):
    """For kinds of PNG that Pillow does not write."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0)
    chunks = (header, b"IDAT" + zlib.compress(data), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def pixels(content, **options):
    return np.asarray(decode(content, **options)).astype(int)


def why_skipped(content, **options):
    with pytest.raises(UnreadableImage) as skip:
        decode(content, **options)
    return str(skip.value)


def levels(source):
    """Each image's first sample, or why it is skipped. All are found before any is read."""
    return [_level(item) for item in list(find_images(source))]


def _level(item):
    try:
        return int(pixels(item.read()).flat[0])
    except UnreadableImage as reason:
        return str(reason)
