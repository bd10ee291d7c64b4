"""NumPy arrays, and the tensors of any library."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "ndim")


def to_numpy(array: Any) -> NDArray[Any]:
    if not hasattr(array, "detach"):
        return np.asarray(array)
    tensor = array.detach().cpu()
    return np.asarray(tensor.float() if tensor.is_floating_point() else tensor)  # no bfloat16
