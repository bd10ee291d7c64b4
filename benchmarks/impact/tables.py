"""From a row for each batch to the tables of docs/accuracy.md."""

from collections.abc import Iterable

import pandas as pd

from benchmarks.data import print_table
from benchmarks.impact.batches import KINDS
from benchmarks.impact.published import NAMES
from benchmarks.impact.tails import ALPHAS
from driftguard.impact.impact import DEFAULT_MAX_ACCURACY_LOSS

LARGE_LOSS, SMALL_LOSS = 0.1, 0.02
VERDICTS = ("Lose 10+, harmful", "Of those, new classes", "Lose 2 or less, harmful")


def estimators(title: str, batches: pd.DataFrame) -> None:
    def row(name: str) -> list[str]:
        errors = _errors(batches, name)
        figures = [f"{error:.3f}" for error in (*errors[list(KINDS)], errors.mean())]
        return [name, *figures, *_verdicts(batches, name)]

    print_table(title, ["Estimator", *KINDS, "Mean", *VERDICTS], map(row, ("driftguard", *NAMES)))


def breakdown(title: str, parts: Iterable[tuple[str, pd.DataFrame]]) -> None:
    def row(label: str, batches: pd.DataFrame) -> list[str]:
        errors = {name: _errors(batches, name).mean() for name in ("driftguard", *NAMES)}
        best = min(NAMES, key=errors.get)
        return [
            label,
            f"{batches.reference.mean():.2f}",
            f"{errors['driftguard']:.3f}",
            f"{errors[best]:.3f} ({best})",
            *_verdicts(batches, "driftguard"),
            f"{batches.held.mean():.0%}",
            f"{batches.width.mean():.2f}",
        ]

    header = ["", "Accuracy", "Error", "Best published", *VERDICTS, "Interval holds", "Width"]
    print_table(title, header, (row(*part) for part in parts))


def tails(title: str, batches: pd.DataFrame) -> None:
    def row(case: str, of: pd.DataFrame) -> list[str]:
        harmful = [f"{of[alpha].sum()} ({of[alpha].mean():.2%})" for alpha in ALPHAS]
        return [case, f"{len(of):,}", *harmful, f"{of.held.mean():.0%}"]

    header = ["Clean batches of", "Count", *(f"Harmful at {a:g}" for a in ALPHAS), "Interval holds"]
    print_table(title, header, (row(*part) for part in batches.groupby("case", sort=False)))


def _errors(batches: pd.DataFrame, name: str) -> pd.Series:
    return (batches[name] - batches.truth).abs().groupby(batches.kind).mean()


def _verdicts(batches: pd.DataFrame, name: str) -> list[str]:
    """The published estimators have no verdict, and get the same limit without a test."""
    harmful = batches.reference - batches[name] > DEFAULT_MAX_ACCURACY_LOSS
    harmful = batches.harmful if name == "driftguard" else harmful
    # The margin is for rounding: these losses are often exactly at a limit.
    large, small = batches.loss >= LARGE_LOSS - 1e-9, batches.loss <= SMALL_LOSS + 1e-9
    cases = (large, large & (batches.kind == "new classes"), small)
    return [f"{harmful[of].mean():.1%} of {of.sum()}" if of.any() else "" for of in cases]
