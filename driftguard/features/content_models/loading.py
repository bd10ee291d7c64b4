"""From a model's name to a module that embeds images, and all that makes its output comparable."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from driftguard.errors import DriftguardError, warn
from driftguard.features.blocks import content
from driftguard.features.content_models.features import ImageFeatures, features_of
from driftguard.features.content_models.names import GENERIC, OWN, RecordedModel
from driftguard.features.content_models.preprocessing import (
    Framing,
    Normalization,
    Processor,
    framing_of,
    normalization_of,
)


@dataclass(frozen=True)
class ContentModel:
    module: torch.nn.Module
    name: str  # for the fingerprint
    revision: str | None = None
    prepare: Callable[[Image.Image], NDArray[np.uint8]] = content.prepare
    normalization: Normalization = field(default_factory=Normalization)


# So that a reference finds the model that it has just been built with.
_in_memory = WeakValueDictionary[tuple[str, torch.device], ContentModel]()


def by_name(name: str, device: torch.device) -> ContentModel:
    if not isinstance(name, RecordedModel):
        return _cached(name, None, None, device)
    known = _in_memory.get((name.recorded, device))
    return known or _cached(str(name), name.revision, name.recorded, device)


def parameter_hash(module: torch.nn.Module, without: Collection[str] = ()) -> str:
    # Parameter names change between releases of transformers; the values do not.
    digests = sorted(
        hashlib.sha256(tensor.detach().cpu().float().contiguous().numpy()).digest()
        for name, tensor in module.state_dict().items()
        if name not in without
    )
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


@lru_cache(maxsize=2)
def _cached(
    name: str, revision: str | None, recorded: str | None, device: torch.device
) -> ContentModel:
    try:
        import transformers
    except ImportError:
        raise DriftguardError(
            "A content model by name needs the `embeddings` extra: "
            'pip install ".[embeddings]" in the driftguard folder.'
        ) from None
    try:
        with _without_load_reports(transformers.logging):
            loaded = _loaded(name, revision, recorded)
    except Exception as error:  # each family of models raises its own
        at = f" at revision {revision}" if revision else ""
        raise DriftguardError(
            f"The content model {name!r}{at} cannot be loaded: {' '.join(str(error).split())}"
        ) from None
    loaded.module.to(device)
    _in_memory[loaded.name, device] = loaded
    return loaded


def _loaded(name: str, revision: str | None, recorded: str | None) -> ContentModel:
    from transformers import AutoConfig, AutoModel
    from transformers.utils.hub import cached_file, extract_commit_hash

    revision = revision or extract_commit_hash(cached_file(name, "config.json"), None)
    # A reference may name the model, and opening a reference must never run foreign code.
    source: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    config = AutoConfig.from_pretrained(name, **source)
    if getattr(config, "is_encoder_decoder", False):
        raise DriftguardError("it has a decoder, and gives no one vector for an image")
    model, report = AutoModel.from_pretrained(
        name, **source, use_safetensors=True, dtype=torch.float32, output_loading_info=True
    )
    model, absent = model.eval(), report["missing_keys"]
    # One that cannot be matched, as with a random pooler, must not hold a rebuild to the old way.
    if recorded and recorded.startswith(GENERIC) and recorded == _generic_name(name, model):
        return ContentModel(model, recorded, revision)
    if model.main_input_name != "pixel_values" and not hasattr(model, "get_image_features"):
        raise DriftguardError("it does not take images")

    framing, normalization, doubt = _preprocessing(name, source, config)
    features = features_of(model, absent, framing.width, framing.height)
    if doubt and not recorded:
        warn(
            f"The content model {name!r} {doubt}, so it is given whole frames at "
            f"{framing.width}x{framing.height} pixels."
        )
    if doubt and _is_generic(features, absent, framing, normalization):
        return ContentModel(model, _generic_name(name, model), revision)
    tones = [f"{value:.4g}" for value in (*normalization.mean, *normalization.sd)]
    made = parameter_hash(model, absent), features.output, astuple(framing), tones
    digest = hashlib.sha256(repr((*made, normalization.is_bgr)).encode()).hexdigest()[:16]
    return ContentModel(features, f"{OWN}:{name}@{digest}", revision, framing, normalization)


def _preprocessing(
    name: str, source: dict[str, Any], config: Any
) -> tuple[Framing, Normalization, str | None]:
    """The last says why it is not the model's own."""
    try:
        processor = _processor(name, source)
    except OSError:
        size = getattr(getattr(config, "vision_config", config), "image_size", content.SIDE)
        height, width = np.broadcast_to(size, 2).tolist()
        return Framing(width, height), Normalization(), "has no image processor to be found"
    normalization = normalization_of(processor)
    if framing := framing_of(processor, normalization):
        return framing, normalization, None
    height, width, _ = processor(Image.new("RGB", (content.SIDE, content.SIDE))).shape
    return Framing(width, height), normalization, "frames images by more than a resize and a crop"


def _processor(name: str, source: dict[str, Any]) -> Processor:
    from transformers import AutoImageProcessor

    loaded = AutoImageProcessor.from_pretrained(name, **source, backend="pil")

    def process(image: Image.Image) -> NDArray[np.float32]:
        pixels = loaded(image, return_tensors="pt")["pixel_values"]
        if pixels.ndim != 4 or pixels.shape[:2] != (1, 3):
            raise DriftguardError("it takes patches, clips or other bands, and not one RGB image")
        return np.asarray(pixels[0].permute(1, 2, 0), np.float32)

    return process


def _generic_name(name: str, model: torch.nn.Module) -> str:
    return f"{GENERIC}:{name}@{parameter_hash(model)}"


def _is_generic(
    features: ImageFeatures, absent: Collection[str], framing: Framing, tones: Normalization
) -> bool:
    """Its scores then stay comparable with those of references that knew no other way."""
    is_plain = not absent and not hasattr(features.model, "get_image_features")
    generic = "pooler_output", Framing(content.SIDE, content.SIDE), Normalization()
    return is_plain and (features.output, framing, tones) == generic


@contextmanager
def _without_load_reports(logging: Any) -> Iterator[None]:
    """They tell of random weights, none of which is used."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
