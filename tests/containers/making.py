"""Archives and videos for tests."""

import io
import os
import tarfile
import time
import zipfile

import av
import numpy as np

from driftguard.images.finding import find_images
from tests.images.reading import encoded, flat


def numbered(count, start=0, prefix=""):
    """Files whose grey level is their number."""
    return {f"{prefix}{n}.png": flat(n) for n in range(start, start + count)}


def pngs(images, prefix=""):
    return {f"{prefix}{n:04}.png": encoded(im, compress_level=1) for n, im in enumerate(images)}


def pack(path, files, mode="w", mtime=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, mode, zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    compression = {".gz": ":gz", ".tgz": ":gz", ".bz2": ":bz2", ".xz": ":xz"}.get(path.suffix, "")
    with tarfile.open(path, mode + compression) as archive:
        for name, content in files.items():
            header = tarfile.TarInfo(name)
            header.size, header.mtime = len(content), mtime
            archive.addfile(header, io.BytesIO(content))
    return path


def film(path, frames, rate=10, codec="libx264", muxer=None, prepare=None, **options):
    """`options` are the encoder's, and `muxer` has those of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = [np.asarray(frame) for frame in frames]
    with av.open(str(path), "w", options=muxer) as file:
        stream = file.add_stream(codec, rate, options={k: str(v) for k, v in options.items()})
        stream.height, stream.width = frames[0].shape[:2]
        if prepare:
            prepare(file, stream)
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())
    return path


def counting(count, seed=0):
    """Frames whose top left corner says which they are, over a texture that takes some bytes."""
    rng = np.random.default_rng(seed)
    frames = np.repeat(rng.integers(60, 200, (1, 48, 64, 1), np.uint8), count, 0).repeat(3, 3)
    for number, frame in enumerate(frames):
        frame[32:] = rng.integers(60, 200, (16, 64, 1))
        frame[:16] = np.repeat([255 * (number >> bit & 1) for bit in range(8)], 8)[:, None]
    return frames


def number_in(pixels):
    return sum(int(pixels[8, 8 * bit + 4, 0] > 128) << bit for bit in range(8))


def aged(path, seconds=3600):
    os.utime(path, (time.time() - seconds,) * 2)
    return path


def names_in(source):
    return [item.name.rpartition("/")[2] for item in find_images(source)]
