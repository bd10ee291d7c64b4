"""What is found of a model in a batch, without the batch's labels."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_MAX_ACCURACY_LOSS = 0.05
INTERVAL_RATE = 0.9


@dataclass(frozen=True)
class Impact:
    accuracy: float
    low: float  # with `high`, holds the batch's true accuracy at `INTERVAL_RATE`
    high: float
    reference_accuracy: float
    harmful: bool  # the loss passes `max_accuracy_loss`, and chance does not explain it
    max_accuracy_loss: float
    standard_error: float  # of the loss, from the draw of the batch and the reference alone
    n_images: int  # that have a prediction

    @property
    def loss(self) -> float:
        return self.reference_accuracy - self.accuracy


@dataclass(frozen=True)
class PredictionChange:
    """A class's share of the predictions, or the mean of a measure, on both sides."""

    measure: Literal["class", "confidence", "count", "size"]
    name: str | None  # of the class
    reference: float
    batch: float

    @property
    def rose(self) -> bool:
        return self.batch > self.reference
