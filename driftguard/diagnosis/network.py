"""A small network that the diagnosis ships, as plain arrays."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from driftguard.diagnosis.traits import Floats


class Network(NamedTuple):
    """Rectified layers, and then a linear one."""

    centre: Floats  # of the inputs, as is the next
    scale: Floats
    layers: tuple[tuple[Floats, Floats], ...]  # weights (inputs, outputs) and biases

    def __call__(self, inputs: Floats) -> Floats:
        values = (inputs - self.centre) / self.scale
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        weights, biases = self.layers[-1]
        return values @ weights + biases

    def to_bytes(self) -> bytes:
        arrays = {"centre": self.centre, "scale": self.scale}
        for number, (weights, biases) in enumerate(self.layers):
            arrays |= {f"weights_{number}": weights.astype(np.float16), f"biases_{number}": biases}
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Network":
        arrays = {name: array.astype(np.float32) for name, array in load(content).items()}
        numbers = range(len(arrays) // 2 - 1)
        layers = tuple((arrays[f"weights_{n}"], arrays[f"biases_{n}"]) for n in numbers)
        return cls(arrays["centre"], arrays["scale"], layers)


@cache
def shipped(name: str) -> Network:
    content = files("driftguard.diagnosis").joinpath(f"shipped/{name}.safetensors").read_bytes()
    return Network.from_bytes(content)
