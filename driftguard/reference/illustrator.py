"""What a report shows of a comparison."""

import io
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from driftguard.features.measures import GRIDS, TOLERANCES, grid
from driftguard.features.scores import Scores
from driftguard.features.views import PREVIEW_SIDE
from driftguard.reference.result import Example, Exhibits
from driftguard.stats.kde import Kernel

EXAMPLES = 8
MAP_SIDE = GRIDS["brightness"][0]


class ReferenceExhibits:
    """The reference's half of every exhibit, worked out once."""

    def __init__(self, scores: Scores, typical: tuple[Example, ...]) -> None:
        self._nll = scores._column("nll")
        self._heatmap = _mean_heatmap(scores)
        layout = scores._block("layout")
        self._layout = layout.mean(axis=0)
        self._layout_sd = layout.std(axis=0) + TOLERANCES["layout"]
        self._typical = typical

    def beside(self, batch: Scores, kernel: Kernel, novel: tuple[Example, ...]) -> Exhibits:
        moves = np.abs(batch._block("layout").mean(axis=0) - self._layout) / self._layout_sd
        maps = [
            np.kron(grid(moves, name), np.ones((MAP_SIDE // side,) * 2))
            for name, (side, _) in GRIDS.items()
        ]
        return Exhibits(
            nll_grid=kernel.grid,
            reference_density=kernel.density(self._nll),
            batch_density=kernel.density(batch._column("nll")),
            reference_heatmap=self._heatmap,
            batch_heatmap=_mean_heatmap(batch),
            change_map=np.max(maps, axis=0),
            novel=novel,
            typical=self._typical,
        )


def showable_rows(scores: Scores) -> NDArray[np.intp]:
    """A few rows picked by their pixels' hash: the only ones whose previews a reference keeps."""
    distinct = np.unique(scores._column("digest"), return_index=True)[1]
    has_preview = scores._table["preview"].is_valid().to_numpy()[distinct]
    return distinct[np.argsort(has_preview, kind="stable")[-2 * EXAMPLES :]]


def examples(
    scores: Scores, rows: Iterable[int], p_values: Iterable[float], keep_pixels: bool
) -> tuple[Example, ...]:
    chosen = scores[list(rows)]
    previews = (chosen if keep_pixels else chosen.without_pixels())._values("preview")
    sizes = zip(chosen._values("width"), chosen._values("height"), strict=True)
    return tuple(
        Example(name, float(p_value), preview and _in_proportion(preview, size))
        for name, p_value, preview, size in zip(
            chosen.names, p_values, previews, sizes, strict=True
        )
    )


def _in_proportion(preview: bytes, size: tuple[int, int]) -> bytes:
    """Previews are stored as they fall out of scoring, squeezed by whole factors."""
    width, height = (max(1, round(side * PREVIEW_SIDE / max(size))) for side in size)
    buffer = io.BytesIO()
    image = Image.open(io.BytesIO(preview), formats=["JPEG"])
    image.resize((width, height)).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def _mean_heatmap(scores: Scores) -> NDArray[np.float64]:
    mean: NDArray[np.float64] = scores._block("heatmap").mean(axis=0, dtype=np.float64)
    return mean.reshape(int(mean.size**0.5), -1)
