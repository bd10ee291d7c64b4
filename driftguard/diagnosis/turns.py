"""The ways in which a picture may have been turned or flipped."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Turn(NamedTuple):
    """Rows and columns change places, and then either may be reversed."""

    transposes: bool
    flips_rows: bool
    flips_columns: bool

    def applied(self, maps: NDArray[Any]) -> NDArray[Any]:
        return self._flipped(maps.swapaxes(-1, -2) if self.transposes else maps)

    def undone(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Of maps, or of edges, whose angles turn as well."""
        cells = self._flipped(cells)
        cells = cells.swapaxes(-1, -2) if self.transposes else cells
        if not np.iscomplexobj(cells):
            return cells
        cells = cells.conj() if sum(self) % 2 else cells  # a mirror reverses angles
        return -cells if self.transposes else cells

    def _flipped(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells[..., :: -1 if self.flips_rows else 1, :: -1 if self.flips_columns else 1]


TURNS = {
    "turned by 180 degrees": Turn(False, True, True),
    "flipped top to bottom": Turn(False, True, False),
    "mirrored left to right": Turn(False, False, True),
    "turned by 90 degrees anticlockwise": Turn(True, True, False),
    "turned by 90 degrees clockwise": Turn(True, False, True),
}
