"""A site whose source is a table that a service writes, with its model's outputs."""

import functools
import io

import pandas as pd

from driftguard import Reference, score
from tests.classifier import classified, outputs
from tests.monitored_site import Site
from tests.pictures import scenes

COLUMNS = {"id": "request", "probabilities": "p", "metadata": ["firmware"]}


@functools.cache
def labelled_reference():
    scores = classified(score(scenes(300, seed=1)), seed=1, labelled=True)
    return Reference.build(scores.with_metadata({"firmware": ["2.0"] * 300}))


class LoggedSite(Site):
    def __init__(self, folder, **keys):
        defaults = {"source": "incoming/*.parquet", "window": 100, "columns": COLUMNS}
        super().__init__(folder, **defaults | keys)
        labelled_reference().save(folder / "line.ref")

    def log(self, count, blur=False, columns=None, **model):
        """Returns the rows; their true classes, in `truth`, are not written."""
        batch = next(self._seeds)
        probabilities, truth = outputs(count, batch, **model)
        rows = pd.DataFrame(
            {
                "image": [png(image) for image in self.pictures(count, blur)],
                "request": [f"{batch}-{index}" for index in range(count)],
                "p": list(probabilities),
                "firmware": "2.0",
                "customer": "private",
            }
            | (columns or {})
        )
        rows.to_parquet(self.incoming / f"{batch}.parquet")
        return rows.assign(truth=truth)


def png(image):
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
