"""The cost of scoring and checking on the CPU. Run it on a quiet Linux machine."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

import driftguard
from benchmarks import resnet
from benchmarks.camera_faults import noise
from benchmarks.data import argument_parser, print_table, source
from benchmarks.slow_s3 import slow_bucket
from benchmarks.timing import decode_alone, decode_and_embed, median_seconds, write_photos

Rows = Iterator[list[str]]
ON_CPU = driftguard.Settings(device="cpu")
score = partial(driftguard.score, settings=ON_CPU)

# A process's own high-water mark; getrusage would count its parent's too.
MEASURED = """
import re, sys, time, driftguard
settings = driftguard.Settings(device="cpu")
driftguard.score([], settings)
start = time.perf_counter()
scores = driftguard.score(sys.argv[1], settings)
peak = re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - start, int(peak) / 1e3, scores.table.arrow.nbytes / 1e6)
"""


def in_new_process(folder: Path) -> list[float]:
    """Seconds, peak megabytes, and the megabytes of the scores."""
    return [*map(float, subprocess.check_output([sys.executable, "-c", MEASURED, folder]).split())]


def beside_resnet(data: Path, photos: list[Path], work: Path) -> Rows:
    seconds = median_seconds(
        {
            "driftguard": partial(score, photos[0].parent),
            "Decoding alone": partial(decode_alone, photos),
            "float32 ResNet-18": partial(decode_and_embed, resnet.resnet18(), photos),
            "bfloat16 ResNet-18": partial(decode_and_embed, resnet.resnet18().bfloat16(), photos),
        },
        rounds=5,
    )
    for name, taken in seconds.items():
        ratio = taken / seconds["driftguard"]
        yield [name, f"{len(photos) / taken:.0f} images/s; {ratio:.2f} times driftguard's time"]


def large_frames(data: Path, photos: list[Path], work: Path) -> Rows:
    originals = [work / f"original-{index}.jpg" for index in range(4)]
    for photo, path in zip(photos, originals, strict=False):
        noise(Image.open(photo).convert("RGB").resize((4000, 3000)), sd=3).save(path, quality=90)
    folder = _linked(originals, 128, work / "large")
    contenders = {
        "score": partial(score, folder),
        "decode": lambda: decode_alone([*folder.iterdir()]),
    }
    seconds = median_seconds(contenders, rounds=3)
    ratio, peak = seconds["score"] / seconds["decode"], in_new_process(folder)[1]
    yield ["12-megapixel JPEGs", f"{ratio:.2f} times the time of decoding alone; {peak:.0f} MB"]


def scaling(data: Path, photos: list[Path], work: Path) -> Rows:
    for count in (10_000, 100_000):
        seconds, peak, kept = in_new_process(_linked(photos, count, work / str(count)))
        yield [f"{count:,} photos", f"{seconds:.1f} s; {peak:.0f} MB, of which scores {kept:.0f}"]


def from_s3(data: Path, photos: list[Path], work: Path) -> Rows:
    folder = _linked(photos, 2000, work / "uploaded")
    with slow_bucket(folder, delay=0.03) as url:
        seconds = median_seconds({"disk": partial(score, folder), "s3": partial(score, url)}, 3)
    yield [
        "S3, 30 ms added to a request",
        f"{seconds['disk'] / seconds['s3']:.0%} of the local rate",
    ]


def contended(data: Path, photos: list[Path], work: Path) -> Rows:
    timed = partial(median_seconds, {"score": partial(score, photos[0].parent)}, rounds=5)
    quiet = timed()["score"]
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        busy = timed()["score"]
        hog.kill()
    yield ["One core taken by another process", f"{quiet / busy:.0%} of the quiet rate"]


def cold_start(data: Path, photos: list[Path], work: Path) -> Rows:
    driftguard.Reference.build(photos[100:]).save(work / "photos.ref")
    check = ["check", _linked(photos, 100, work / "batch"), "--reference", work / "photos.ref"]
    commands = {"`driftguard --help`": ["--help"], "`driftguard check` of 100 photos": check}
    run = partial(subprocess.run, capture_output=True)
    program = Path(sys.executable).with_name("driftguard")
    contenders = {name: partial(run, [program, *words]) for name, words in commands.items()}
    for name, seconds in median_seconds(contenders, rounds=5).items():
        yield [f"{name}, in a new process", f"{seconds:.2f} s"]


def verdict(data: Path, photos: list[Path], work: Path) -> Rows:
    reference = driftguard.Reference.build(source(data, "paper/cifar10-reference"))
    batches = {
        "clean": score(source(data, "paper/cifar10-test"))[:50],
        "drifted": score(photos[:50]),
    }
    contenders = {name: partial(reference.check, batch) for name, batch in batches.items()}
    for name, seconds in median_seconds(contenders, rounds=20).items():
        yield [f"`check` of 50 scored images against 3,000, {name}", f"{seconds * 1000:.0f} ms"]


def _linked(files: list[Path], count: int, folder: Path) -> Path:
    folder.mkdir()
    for index, file in enumerate(islice(cycle(files), count)):
        (folder / f"{index:06}.jpg").hardlink_to(file)
    return folder


CASES = {
    case.__name__: case
    for case in (beside_resnet, large_frames, scaling, from_s3, contended, cold_start, verdict)
}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        photos = write_photos(options.data, work / "photos")
        rows = (row for name in options.cases for row in CASES[name](options.data, photos, work))
        print_table(f"From {len(photos)} JPEG photographs", ["Case", "Figure"], rows)


if __name__ == "__main__":
    main()
