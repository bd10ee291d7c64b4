"""How a fingerprint names a content model, and the way back from there to the model."""

from driftguard.features.fingerprint import Fingerprint

# Whole frames at 224 pixels, normalized as for ImageNet; and the model's own preprocessing.
GENERIC, OWN = "pretrained", "model"


class RecordedModel(str):
    """A model's name that also knows how some scores used it, so that more can be made alike."""

    recorded: str  # as the fingerprint has it
    revision: str | None


def recorded_model(fingerprint: Fingerprint) -> RecordedModel | None:
    """None unless its content view can be loaded by name."""
    recorded = fingerprint.content or ""
    kind, _, rest = recorded.partition(":")
    if kind not in (GENERIC, OWN):
        return None
    model = RecordedModel(rest.rpartition("@")[0])
    model.recorded, model.revision = recorded, fingerprint.content_revision
    return model
