"""A model's accuracy on a batch, as estimated without the batch's labels."""

from dataclasses import dataclass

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
