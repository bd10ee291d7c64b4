"""Estimated against true accuracy, for models that are trained here on part of each data set."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.data import argument_parser
from benchmarks.impact import tables, tails, trials
from benchmarks.impact.tasks import TASKS, Pool, pools

SECTIONS = ("comparison", "conditions", "tails")
REPEATS = {"chosen on": 1, "held out": 3}
CONDITIONS = {
    **{logged: partial(trials.usual, logged=logged) for logged in trials.LOGGED},
    "a small reference": trials.small_reference,
    "a long-tailed reference": trials.long_tailed_reference,
    "changes that the model ignores": trials.ignored_changes,
}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for scores and outputs")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--parts", nargs="+", choices=list(TASKS), default=list(TASKS))
    given = parser.parse_args()

    def run(part: str, trial: Callable[[dict[str, Pool]], Iterable[dict]]) -> pd.DataFrame:
        return pd.DataFrame(
            {"data_set": task.data_set, "model": model} | row
            for task in TASKS[part]
            for model in task.models
            for row in trial(pools(given.data, given.cache, task, model))
        )

    for part in given.parts:
        if "comparison" in given.sections:
            batches = run(part, partial(trials.usual, repeats=REPEATS[part]))
            tables.estimators(f"{part}: mean absolute error, and verdicts", batches)
            tables.breakdown(f"{part}: all", [("all", batches)])
            for column in ("data_set", "model", "kind", "name"):
                tables.breakdown(f"{part}: by {column}", batches.groupby(column, sort=False))
        if "conditions" in given.sections:
            results = ((name, run(part, trial)) for name, trial in CONDITIONS.items())
            tables.breakdown(f"{part}: other conditions", results)
        if "tails" in given.sections:
            cases = (tails.clean_batches, tails.small_references, tails.clean_clips)
            batches = pd.concat([run(part, case) for case in cases])
            tables.tails(f"{part}: chance called harm, with no loss allowed", batches)


if __name__ == "__main__":
    main()
