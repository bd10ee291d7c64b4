"""Turns one of the benchmark's videos into a folder of frames. Needs `pip install av`."""

import argparse
from pathlib import Path

import av

WIDTH = 640
QUALITY = 90


def extract(video: Path, folder: Path, crop_top: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with av.open(video) as container:
        for index, frame in enumerate(container.decode(video=0)):
            image = frame.to_image()
            image = image.crop((0, round(crop_top * image.height), *image.size))
            image.thumbnail((WIDTH, WIDTH))
            image.save(folder / f"{index:06d}.jpg", quality=QUALITY)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--crop-top", type=float, default=0, help="the share that holds a banner")
    extract(**vars(parser.parse_args()))
