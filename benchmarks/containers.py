"""Scoring from archives and video, against a folder and against PyAV's decoding alone."""

import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import psutil
from PIL import Image

import driftguard
from benchmarks.data import argument_parser, print_table
from benchmarks.timing import write_photos

Rows = Iterator[list[str]]
score = partial(driftguard.score, settings=driftguard.Settings(device="cpu"))

IMAGES, CLIP_SECONDS, FRAMES_PER_SECOND = 1200, 60, 30

# Workers are left out: they see one task at a time, whatever the source.
PEAK = """
import sys, driftguard
scores = driftguard.score(sys.argv[1], driftguard.Settings(device="cpu"))
status = dict(line.split(":") for line in open("/proc/self/status"))
print(len(scores), int(status["VmHWM"].split()[0]) / 1e3, scores.table.arrow.nbytes / 1e6)
"""


def processor_seconds() -> float:
    """With those of the workers, living or ended."""
    total = time.process_time() + sum(os.times()[2:4])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:2])
    return total


def against_the_first(contenders: dict[str, Callable[[], int]], rounds: int) -> Rows:
    """Medians of turns. Processor time is the fairer on a machine that has other work."""
    rates = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, run in contenders.items():
            wall, processor = time.perf_counter(), processor_seconds()
            count = run()
            spent = time.perf_counter() - wall, processor_seconds() - processor
            rates[name].append([count / seconds for seconds in spent])
    medians = {n: [*map(statistics.median, zip(*r[1:], strict=True))] for n, r in rates.items()}
    first = next(iter(medians.values()))
    for name, (wall, processor) in medians.items():
        yield [name, f"{wall:.1f}", f"{wall / first[0]:.0%}", f"{processor / first[1]:.0%}"]


def write_archive(path: Path, photos: Sequence[Path], count: int) -> Path:
    members = [(photo, f"{n:06}.jpg") for n, photo in enumerate(islice(cycle(photos), count))]
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for photo, name in members:
                archive.write(photo, name)
        return path
    options = {"mode": "w:gz", "compresslevel": 1} if path.suffix == ".gz" else {"mode": "w"}
    with tarfile.open(path, **options) as archive:
        for photo, name in members:
            archive.add(photo, name)
    return path


def write_array(path: Path, photos: Sequence[Path], count: int) -> Path:
    array = np.lib.format.open_memmap(path, "w+", np.uint8, (count, 128, 128, 3))
    small = [np.asarray(Image.open(photo).convert("RGB").resize((128, 128))) for photo in photos]
    for row, image in zip(range(count), cycle(small)):
        array[row] = image
    array.flush()
    return path


def write_clip(path: Path, photo: Path, size: tuple[int, int], key_every: int) -> Path:
    """Ten seconds of a slow pan over a photograph, with sensor noise, as H.264."""
    width, height = size
    view = np.asarray(Image.open(photo).convert("RGB").resize((width + 300, height)), np.int16)
    noise = np.random.default_rng(0).integers(-4, 5, (7, height, width, 1), np.int16)
    options = {"preset": "veryfast", "g": str(key_every), "sc_threshold": "0"}
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", FRAMES_PER_SECOND, options, width=width, height=height)
        for n in range(10 * FRAMES_PER_SECOND):
            pixels = (view[:, n : n + width] + noise[n % 7]).clip(0, 255).astype(np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(stream.encode())
    return path


def looped(clip: Path, seconds: int) -> Path:
    path = clip.with_stem(f"{clip.stem}-{seconds}")
    with av.open(str(path), "w") as file:
        stream = None
        for loop in range(seconds // 10):
            with av.open(str(clip)) as source:
                stream = stream or file.add_stream_from_template(source.streams.video[0])
                for packet in filter(lambda packet: packet.size, source.demux()):
                    shift = round(10 * loop / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    file.mux(packet)
    return path


def decode_alone(clip: Path) -> int:
    """On all cores, with one frame a second converted to RGB."""
    with av.open(str(clip)) as file:
        file.streams.video[0].thread_type = "AUTO"
        frames = islice(file.decode(video=0), 0, None, FRAMES_PER_SECOND)
        return sum(frame.to_ndarray(format="rgb24").size > 0 for frame in frames)


def count_scored(source: Path) -> int:
    return len(score(source))


def memory(name: str, sources: Sequence[Path]) -> list[str]:
    row = [name]
    for source in sources:
        output = subprocess.check_output([sys.executable, "-c", PEAK, source], text=True)
        count, peak, scores = map(float, output.split())
        row.append(f"{count:,.0f} images: {peak:,.0f} MB, of which {scores:,.0f} are scores")
    return row


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    header = ["Source", "Images a second", "Share of the first", "By processor time"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photos = write_photos(arguments.data, folder / "photos")
        kinds = ("tar", "tar.gz", "zip")
        sources = {kind: write_archive(folder / f"a.{kind}", photos, IMAGES) for kind in kinds}
        with tarfile.open(sources["tar"]) as archive:
            archive.extractall(folder / "folder", filter="data")
        sources = {"A folder": folder / "folder", **sources}
        contenders = {kind: partial(count_scored, path) for kind, path in sources.items()}
        print_table("JPEG photographs", header, against_the_first(contenders, arguments.rounds))

        for size, key_every in (((1920, 1080), 60), ((1920, 1080), 300), ((640, 360), 60)):
            short = write_clip(folder / f"{size[1]}-{key_every}.mp4", photos[0], size, key_every)
            clip = looped(short, CLIP_SECONDS)
            contenders = {
                "PyAV, decoding alone": partial(decode_alone, clip),
                "driftguard, scoring too": partial(count_scored, clip),
            }
            title = f"H.264 at {size[1]}p, a key frame in {key_every}, one frame a second"
            print_table(title, header, against_the_first(contenders, arguments.rounds))

        def rows() -> Rows:
            sizes = (IMAGES, 10 * IMAGES)
            yield memory(
                "tar.gz", [write_archive(folder / f"{n}.tar.gz", photos, n) for n in sizes]
            )
            yield memory("npy", [write_array(folder / f"{n}.npy", photos, n) for n in sizes])
            yield memory("360p video", [looped(short, seconds) for seconds in (200, 2000)])

        print_table("Peak memory of the scoring process", ["Source", "Usual", "Ten times"], rows())


if __name__ == "__main__":
    main()
