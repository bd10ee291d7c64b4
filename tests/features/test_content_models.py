"""Content models by name, as tiny checkpoints of each family."""

import pickle
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf
from PIL import Image

from driftguard import DriftguardError, DriftguardWarning, Reference, Scores, Settings, score
from driftguard.features.blocks import content
from driftguard.features.content_models import loading
from driftguard.features.content_models.preprocessing import Framing
from tests.pictures import scenes

pytestmark = pytest.mark.filterwarnings("ignore:With only 40 images")

IMAGES = [*scenes(2, seed=0), *scenes(2, seed=1, size=(70, 111))]
TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
}
SQUARE = {"size": {"height": 32, "width": 32}}
CROPPED = {"size": {"shortest_edge": 37}, "crop_size": {"height": 32, "width": 32}}


def patches(side=32):
    return TINY | {"image_size": side, "patch_size": side // 4}


def vit(side=32):
    return hf.ViTForImageClassification(hf.ViTConfig(**patches(side)))


def dinov2(side=32):
    return hf.Dinov2Model(hf.Dinov2Config(**patches(side)))


def with_text(model, config):
    text = TINY | {"vocab_size": 9, "bos_token_id": 1, "eos_token_id": 2}
    return model(config(text_config=text, vision_config=patches()))


def pooled(model, pixels):
    return model(pixels).pooler_output


def class_token(model, pixels):
    return model.vit(pixels).last_hidden_state[:, 0]


def projected(model, pixels):
    return model.get_image_features(pixel_values=pixels).pooler_output


FAMILIES = {
    "vit": lambda: (vit(), hf.ViTImageProcessorPil(**SQUARE), class_token),
    "384 pixels": lambda: (vit(384), hf.ViTImageProcessorPil(size=384), class_token),
    "float16": lambda: (vit().half(), hf.ViTImageProcessorPil(**SQUARE), class_token),
    "bfloat16": lambda: (dinov2().bfloat16(), hf.BitImageProcessorPil(**CROPPED), pooled),
    "clip": lambda: (
        with_text(hf.CLIPModel, hf.CLIPConfig),
        hf.CLIPImageProcessorPil(**CROPPED),
        projected,
    ),
    "siglip": lambda: (
        with_text(hf.SiglipModel, hf.SiglipConfig),
        hf.SiglipImageProcessorPil(**SQUARE),
        projected,
    ),
    "convnext": lambda: (
        hf.ConvNextModel(hf.ConvNextConfig(num_stages=1, hidden_sizes=[8], depths=[1])),
        hf.ConvNextImageProcessorPil(size={"shortest_edge": 32}),
        pooled,
    ),
    "blue first": lambda: (dinov2(), hf.MobileViTImageProcessorPil(**CROPPED), pooled),
}


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


def embeddings(scores):
    return scores.table.block("content")


def as_in_a_new_process():
    loading._cached.cache_clear()
    loading._in_memory.clear()
    torch.manual_seed(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_gets_its_own_preprocessing_and_gives_its_own_features(family, tmp_path):
    model, processor, features = FAMILIES[family]()
    settings = Settings(content=saved(tmp_path, model, processor))
    with torch.no_grad():
        expected = features(
            model.float().eval(), processor(IMAGES, return_tensors="pt").pixel_values
        )
    scores = score(IMAGES, settings)
    np.testing.assert_allclose(embeddings(scores), expected, atol=1e-4)
    as_in_a_new_process()
    assert score(IMAGES[:1], settings).fingerprint == scores.fingerprint


def test_a_long_strip_is_framed_without_being_blown_up():
    strip, framing = IMAGES[0].resize((3000, 20)), Framing(32, 32, 8, keeps_aspect=True)
    expected = strip.resize((6000, 40)).crop((2984, 4, 3016, 36))
    np.testing.assert_allclose(framing(strip), expected, atol=1)
    assert Framing(384, 384, 0, True)(Image.new("L", (1_000_000, 1))).shape == (384, 384, 3)


def test_a_reference_keeps_to_the_revision_that_it_was_built_with(tmp_path, monkeypatch):
    repository = tmp_path / "models--team--vit"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (repository / "refs").mkdir(parents=True)

    def publish(revision):
        saved(repository / "snapshots" / revision, vit(), hf.ViTImageProcessorPil(**SQUARE))
        (repository / "refs" / "main").write_text(revision)
        as_in_a_new_process()

    publish("a" * 40)
    built = Reference.build(scenes(40, seed=2), settings=Settings(content="team/vit"))
    built.save(tmp_path / "line.ref")
    expected = built.check(scenes(10, seed=3))
    publish("b" * 40)
    reference = Reference.load(tmp_path / "line.ref")
    assert reference.scores.fingerprint.content_revision == "a" * 40
    assert reference.check(scenes(10, seed=3)) == expected
    with pytest.raises(DriftguardError, match="content model has changed"):
        reference.check(score(IMAGES, Settings(content="team/vit")))
    shutil.rmtree(repository / "snapshots" / ("a" * 40))
    as_in_a_new_process()
    with pytest.raises(DriftguardError, match=f"at revision {'a' * 40}"):
        Reference.load(tmp_path / "line.ref").score(IMAGES)


def as_release_1_scored(images, folder):
    model = hf.AutoModel.from_pretrained(folder).eval()
    pixels = torch.from_numpy(np.stack([content.prepare(image) for image in images])) / 255
    pixels = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    with torch.no_grad():
        scores = score(images).with_embeddings(pooled(model, pixels.permute(0, 3, 1, 2)))
    name = f"pretrained:{folder}@{loading.parameter_hash(model)}"
    stored = replace(scores, fingerprint=replace(scores.fingerprint, content=name))
    return Scores.from_bytes(stored.to_bytes())


def test_an_earlier_reference_keeps_its_preprocessing(tmp_path):
    folder = saved(tmp_path / "model", dinov2(224), hf.BitImageProcessorPil())
    images = scenes(40, seed=2)
    earlier = as_release_1_scored(images, folder)
    Reference.build(earlier, settings=Settings(content=folder)).save(tmp_path / "line.ref")
    as_in_a_new_process()
    reference = Reference.load(tmp_path / "line.ref")
    assert reference.settings.content == folder
    for again in (
        reference.score(images[:4]),
        score(images[:4], pickle.loads(pickle.dumps(reference.settings))),
    ):
        assert again.fingerprint == earlier.fingerprint
        np.testing.assert_allclose(embeddings(again), embeddings(earlier)[:4], atol=1e-5)
    assert score(images[:1], Settings(content=folder)).fingerprint != earlier.fingerprint


def test_a_reference_with_a_random_pooler_says_to_rebuild_and_its_settings_will_do(tmp_path):
    folder = saved(tmp_path, vit(224), hf.ViTImageProcessorPil())
    reference = Reference.build(as_release_1_scored(scenes(40, seed=2), folder))
    with pytest.raises(DriftguardError, match="rebuild the reference"):
        reference.check(IMAGES)
    rebuilt = score(IMAGES, reference.settings)
    assert rebuilt.fingerprint == score(IMAGES, Settings(content=folder)).fingerprint


def test_without_a_processor_whole_frames_are_used_and_that_is_said(tmp_path):
    with pytest.warns(DriftguardWarning, match=r"no image processor.* 384x384"):
        assert len(score(IMAGES, Settings(content=saved(tmp_path / "large", vit(384))))) == 4
    folder = saved(tmp_path / "usual", dinov2(224))
    with pytest.warns(DriftguardWarning, match="224x224"):
        scores = score(IMAGES, Settings(content=folder))
    assert scores.fingerprint == as_release_1_scored(IMAGES, folder).fingerprint


def test_a_processor_whose_size_follows_the_image_is_said_not_to_be_followed(tmp_path):
    folder = saved(tmp_path, dinov2(), hf.BitImageProcessorPil(**CROPPED, do_center_crop=False))
    with pytest.warns(DriftguardWarning, match="more than a resize and a crop"):
        assert len(score(IMAGES, Settings(content=folder))) == 4


REFUSED = {
    "does not take images": lambda: [hf.BertModel(hf.BertConfig(**TINY, vocab_size=9))],
    "has a decoder": lambda: [hf.T5Config()],
    "other features each time": lambda: [hf.ViTMAEModel(hf.ViTMAEConfig(**patches()))],
    "checkpoint lacks": lambda: [vit(), hf.ViTConfig(**patches() | {"num_hidden_layers": 2})],
    "safetensors": lambda: [hf.ViTConfig(**patches())],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_work_is_refused_with_the_cause(cause, tmp_path):
    folder = saved(tmp_path, *REFUSED[cause]())
    with pytest.raises(DriftguardError, match=f"cannot be loaded: .*{cause}"):
        score(IMAGES, Settings(content=folder))


def test_a_timm_model_without_timm_names_it(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"architecture": "resnet18", "pretrained_cfg": {}}')
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(DriftguardError, match=r"cannot be loaded: .*timm"):
        score(IMAGES, Settings(content=str(tmp_path)))
