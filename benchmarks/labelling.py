"""What `driftguard export` picks, beside the most novel images and a random draw."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.neural_network import MLPClassifier

from benchmarks.data import argument_parser, print_table, source
from driftguard import Reference, Scores, score
from driftguard.images.decoding.decode import decode
from driftguard.monitoring.labelling.likeness import looks_of
from driftguard.monitoring.labelling.novelty import with_novelty
from driftguard.monitoring.labelling.picking import Candidates, pick

COUNT, DRAWS, FRAMES = 50, 10, 8
PRODUCTS = "products-catalogue", "products-webcam"


@dataclass(frozen=True)
class Images:
    scores: Scores
    subjects: np.ndarray  # near copies share one

    def __add__(self, other: "Images") -> "Images":
        subjects = np.concatenate([self.subjects, other.subjects + self.subjects.max() + 1])
        return Images(Scores.concat([self.scores, other.scores]), subjects)

    def some(self, count: int, rng: np.random.Generator) -> "Images":
        chosen = np.isin(self.subjects, rng.permutation(np.unique(self.subjects))[:count])
        return Images(self.scores[chosen], self.subjects[chosen])


@dataclass(frozen=True)
class Case:
    name: str
    reference: Scores
    ordinary: Images
    new: Images | None
    counts: tuple[int, int]  # of ordinary and new subjects in a window
    in_order: bool = True  # the frames of a subject follow each other


@cache
def load(data: Path, name: str) -> tuple[list[Image.Image], pd.DataFrame]:
    frame = pd.read_parquet(source(data, name))
    return [decode(cell["bytes"]).convert("RGB") for cell in frame["image"]], frame


def stills(images: list[Image.Image], frames: int = 1, shake: float = 0.0) -> Images:
    """With `frames`, a burst of each from a camera that shakes by that share of the frame."""
    rng = np.random.default_rng(0)

    def frame(image: Image.Image) -> Image.Image:
        corner = rng.uniform(0, shake, 2) * image.size
        moved = image.resize(
            image.size, box=(*corner, *corner + np.multiply(image.size, 1 - shake))
        )
        noise = rng.normal(0, 2, (image.height, image.width, 1))
        return Image.fromarray((np.asarray(moved) + noise).clip(0, 255).astype(np.uint8))

    taken = images if frames == 1 else [frame(image) for image in images for _ in range(frames)]
    return Images(score(taken), np.arange(len(taken)) // frames)


def cases(data: Path, tuning: bool) -> Iterator[Case]:
    """The constants were chosen on those of `tuning`: other data sets and other tracks."""
    frames = load(data, "real/traffic-tracks")[0][slice(0, 800) if tuning else slice(800, None)]
    tracks = Images(score(frames), np.arange(len(frames)) // FRAMES)
    later = Images(tracks.scores[200:], tracks.subjects[200:])
    yield Case("Video tracks", tracks.scores[:200], later, None, (75, 0))
    yield Case("The same, frames shuffled", tracks.scores[:200], later, None, (75, 0), False)

    objects = load(data, "paper/cifar100-test" if tuning else "paper/cifar10-test")[0]
    usual, ordinary = score(objects[:400]), stills(objects[400:900])
    yield Case("Objects, and new video tracks", usual, ordinary, tracks, (300, 60))
    yield Case("The same, frames shuffled", usual, ordinary, tracks, (300, 60), in_order=False)
    yield Case("Objects, and a few new video tracks", usual, ordinary, tracks, (300, 10))
    frozen = stills(objects[900:903], frames=200)
    yield Case("Objects, and a frozen feed", usual, ordinary, frozen, (100, 1))
    shaking = stills(objects[903:909], frames=100, shake=0.1)
    yield Case("Objects, and long bursts", usual, ordinary, shaking, (100, 2))
    digits = "mnist" if tuning else "svhn"
    unknown = load(data, f"paper/{digits}-test")[0][-200:]
    yield Case(f"Objects, and {digits}", usual, ordinary, stills(unknown), (300, 75))
    dim = stills([image.point(lambda level: level // 4) for image in objects[1000:1200]])
    yield Case("Objects, some underexposed", usual, ordinary, dim, (300, 75))

    home, other = ("solar-mono", "solar-poly") if tuning else PRODUCTS
    known, unknown = (load(data, f"real/{name}")[0] for name in (home, other))
    usual, ordinary = score(known[:200]), stills(known[200:])
    yield Case(f"{home}, and {other}", usual, ordinary, stills(unknown), (200, 50))
    bursts = stills(unknown[:40], FRAMES, shake=0.05)
    yield Case(f"{home}, and bursts of {other}", usual, ordinary, bursts, (200, 25))
    yield from classes_left_out(data, "mnist" if tuning else "fashion")


def classes_left_out(data: Path, name: str) -> Iterator[Case]:
    """A small network learns seven of the ten classes."""

    def pixels(images: list[Image.Image]) -> np.ndarray:
        return np.stack([np.asarray(image.convert("L")).ravel() / 255 for image in images])

    images, frame = load(data, f"paper/{name}-reference")
    known = (frame["label"] < 7).to_numpy()
    with warnings.catch_warnings(action="ignore"):  # that it has not converged
        model = MLPClassifier((64,), max_iter=30, random_state=0)
        model.fit(pixels(images)[known], frame["label"][known])
    images, frame = load(data, f"paper/{name}-test")
    images, known = images[:1000], (frame["label"][:1000] < 7).to_numpy()
    plain = score(images)
    hidden = (pixels(images) @ model.coefs_[0] + model.intercepts_[0]).clip(min=0)
    with_model = plain.with_predictions(model.predict_proba(pixels(images))).with_embeddings(hidden)
    for scores, told in ((plain, "images alone"), (with_model, "with outputs and embeddings")):
        ordinary, new = (
            Images(s, np.arange(len(s))) for s in (scores[known][300:], scores[~known])
        )
        yield Case(f"{name}, new classes, {told}", scores[known][:300], ordinary, new, (300, 75))


def windows(case: Case) -> Iterator[tuple[Candidates, np.ndarray, np.ndarray]]:
    """Each with its images' subjects, and whether they are new."""
    reference, rng = Reference.build(case.reference), np.random.default_rng(0)
    for _ in range(DRAWS):
        ordinary = case.ordinary.some(case.counts[0], rng)
        images = ordinary + case.new.some(case.counts[1], rng) if case.new else ordinary
        turns = rng.permutation(images.subjects.max() + 1)[images.subjects]
        order = np.argsort(turns, kind="stable") if case.in_order else rng.permutation(len(turns))
        table = with_novelty(images.scores[order], reference)
        new = order >= len(ordinary.scores)
        yield Candidates.of(table, np.zeros(len(table), bool)), images.subjects[order], new


def row(case: Case) -> list[str]:
    usual, rng, counts = looks_of(case.reference.table), np.random.default_rng(0), []
    for window, subjects, new in windows(case):
        novel = np.argsort(-window.facts["novelty"].to_numpy())[:COUNT]
        picks = pick([window], [usual], COUNT), novel, rng.permutation(len(new))[:COUNT]
        counts.append(
            [
                (len(p) - len({*subjects[p]}), new[p].sum(), len({*subjects[p][new[p]]}))
                for p in picks
            ]
        )
    means = [" / ".join(f"{n:.1f}" for n in each) for each in np.mean(counts, axis=0).T]
    worst = max(draw[0][0] for draw in counts)
    return [case.name, means[0], str(worst), *(means[1:] if case.new else ("", ""))]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--tuning", action="store_true", help="the data that set the constants")
    options = parser.parse_args()
    print_table(
        f"Among {COUNT} images: export / most novel / random. Means of {DRAWS} windows",
        ["Window", "Near copies", "Export's most", "New images", "Distinct new subjects"],
        map(row, cases(options.data, options.tuning)),
    )


if __name__ == "__main__":
    main()
