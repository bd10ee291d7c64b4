"""The data sets, their classes held out, and each model's outputs on each pool of images."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.datasets import load_digits

import driftguard
from benchmarks import resnet
from benchmarks.impact.changes import FAULTS, MILD
from benchmarks.impact.models import MODELS, SIDE, Inputs

CHANGED_ROWS = 500
SKLEARN_DIGITS = "scikit-learn's 8x8 digits"
FOREIGN = 1000  # the label of an image from a set with other classes


@dataclass(frozen=True)
class DataSet:
    files: tuple[str, ...]
    training_rows: int
    reference_rows: int  # the rest is for batches
    other_domain: str
    same_classes: bool  # in the other domain
    resnet_side: int


def _paper(name: str) -> tuple[str, str]:
    return f"paper/{name}-reference", f"paper/{name}-test"


DATA_SETS = {
    "fashion": DataSet(_paper("fashion"), 2500, 1400, "paper/mnist-test", False, 64),
    "cifar10": DataSet(_paper("cifar10"), 2500, 1400, "paper/svhn-test", False, 96),
    "digits": DataSet((SKLEARN_DIGITS,), 500, 750, "paper/fashion-test", False, 64),
    "mnist": DataSet(_paper("mnist"), 2500, 1400, "paper/svhn-test", True, 64),
    "svhn": DataSet(_paper("svhn"), 2500, 1400, "paper/mnist-test", True, 64),
    "cifar100": DataSet(_paper("cifar100"), 2000, 1200, "paper/svhn-test", False, 96),
    "products": DataSet(("real/products-catalogue",), 120, 180, "real/products-webcam", True, 128),
}


@dataclass(frozen=True)
class Task:
    data_set: str
    new_classes: tuple[int, ...]
    models: tuple[str, ...] = tuple(MODELS)


TASKS = {
    # The method and its constants were chosen on these,
    "chosen on": (
        Task("fashion", (8, 9)),
        Task("fashion", (2, 5, 6)),
        Task("fashion", (0, 4, 6, 7), ("mlp", "cnn")),
        Task("digits", (3, 6), ("logistic", "cnn", "smoothed_cnn", "probe")),
        Task("digits", (1, 5, 9), ("mlp", "cnn")),
        Task("cifar10", (8, 9)),
        Task("cifar10", (2, 3, 4), ("cnn", "smoothed_cnn", "probe")),
    ),
    # and these are only reported on.
    "held out": (
        Task("mnist", (7, 8, 9)),
        Task("mnist", (0, 4), ("mlp", "cnn", "probe")),
        Task("svhn", (8, 9, 0), ("mlp", "cnn", "smoothed_cnn")),
        Task("cifar100", tuple(range(80, 100)), ("probe",)),
        Task("products", (8, 9), ("probe",)),
    ),
}


class Images(NamedTuple):
    scores: driftguard.Scores | None
    inputs: Inputs
    labels: np.ndarray


class Pool(NamedTuple):
    """Images as a model saw them. The classes that it knows are numbered first."""

    scores: driftguard.Scores
    probabilities: np.ndarray
    embeddings: np.ndarray
    labels: np.ndarray


def pools(data: Path, folder: Path, task: Task, model: str) -> dict[str, Pool]:
    """By name: "reference", "clean", "other domain", and one for each change."""
    images = _images(data, folder, task.data_set)
    known = np.setdiff1d(images["training"].labels, task.new_classes)
    numbers = np.full(FOREIGN + 1, len(known))
    numbers[known] = np.arange(len(known))

    def outputs() -> dict[str, tuple[np.ndarray, np.ndarray]]:
        _, inputs, labels = images["training"]
        rows = np.isin(labels, known)
        predict = MODELS[model](Inputs(*(part[rows] for part in inputs)), numbers[labels[rows]])
        return {name: predict(of.inputs) for name, of in images.items() if name != "training"}

    name = f"{task.data_set}-{task.new_classes[0]}-{model}"
    return {
        pool: Pool(images[pool].scores, *given, numbers[images[pool].labels])
        for pool, given in _kept(folder / name, outputs).items()
    }


@lru_cache(maxsize=1)
def _images(data: Path, folder: Path, name: str) -> dict[str, Images]:
    spec = DATA_SETS[name]

    def described(images: list[Image.Image], labels: np.ndarray, scored: bool = True) -> Images:
        def resized(side: int) -> list[np.ndarray]:
            return [np.asarray(i.resize((side, side), Image.Resampling.BILINEAR)) for i in images]

        inputs = Inputs(np.stack(resized(SIDE)), resnet.embed(_resnet(), resized(spec.resnet_side)))
        return Images(driftguard.score(images).without_pixels() if scored else None, inputs, labels)

    def work() -> dict[str, Images]:
        images, labels = _read(data, spec.files)
        first, second = spec.training_rows, spec.training_rows + spec.reference_rows
        others, other_labels = _read(data, (spec.other_domain,), CHANGED_ROWS)
        if not spec.same_classes:
            other_labels = np.full(len(others), FOREIGN)
        made = {
            "training": described(images[:first], labels[:first], scored=False),
            "reference": described(images[first:second], labels[first:second]),
            "clean": described(images[second:], labels[second:]),
            "other domain": described([i.resize(images[0].size) for i in others], other_labels),
        }
        rng, rows = np.random.default_rng(0), slice(second, second + CHANGED_ROWS)
        for change, apply in (MILD | FAULTS).items():
            made[change] = described([apply(image, rng) for image in images[rows]], labels[rows])
        return made

    return _kept(folder / name, work)


def _read(
    data: Path, files: tuple[str, ...], count: int | None = None
) -> tuple[list[Image.Image], np.ndarray]:
    if files == (SKLEARN_DIGITS,):
        return _digits()
    table = pd.concat(pd.read_parquet(data / f"{file}.parquet") for file in files)[:count]
    if "label" not in table:
        kinds = [cell["path"].partition("__")[0] for cell in table["image"]]
        table["label"] = np.unique(kinds, return_inverse=True)[1]
    images = [Image.open(io.BytesIO(cell["bytes"])).convert("RGB") for cell in table["image"]]
    return images, table["label"].to_numpy(np.int64)


def _digits() -> tuple[list[Image.Image], np.ndarray]:
    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    small = map(Image.fromarray, (digits.images[order] * 255 / 16).astype(np.uint8))
    return [image.resize((SIDE, SIDE)).convert("RGB") for image in small], digits.target[order]


@cache
def _resnet() -> torch.nn.Module:
    return resnet.resnet18().to(torch.bfloat16)


def _kept(path: Path, work: Callable[[], Any]) -> Any:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(work()))
    return pickle.loads(path.read_bytes())
