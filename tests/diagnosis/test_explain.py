import re
from functools import partial

import numpy as np
import pytest
from PIL import Image

import driftguard
from benchmarks import cause_faults as faults
from benchmarks.camera_faults import blur, gain, jpeg, noise, shadow
from tests.pictures import scenes
from tests.release.pictures import CLASSES, LEFT_OUT_CLASS, classes

BILINEAR, NEAREST = Image.Resampling.BILINEAR, Image.Resampling.NEAREST


def lit_from_top_left(images):
    """Plain scenes look the same whichever way up they are."""
    return [shadow(image, depth=0.5, sd=0.6, x=0.9, y=1.2) for image in images]


@pytest.fixture(scope="module")
def reference():
    return lit_from_top_left(scenes(150, seed=1))


@pytest.fixture(scope="module")
def clean():
    return lit_from_top_left(scenes(40, seed=2))


@pytest.fixture(scope="module")
def explain(explainer_of, reference):
    return explainer_of(reference)


def kinds(causes):
    return [cause.kind for cause in causes]


def partly(images, fault, count):
    return [*map(fault, images[:count]), *images[count:]]


ONE_FAULT = [
    ("blur", partial(blur, radius=1.5), "cut sharpness by"),
    ("blur", partial(faults.defocus, radius=3), "cut sharpness by"),
    ("blur", partial(faults.motion, reach=4), "cut sharpness by"),
    ("blur", partial(faults.blurred_then_saved, radius=2), "cut sharpness by"),
    ("noise", partial(noise, sd=12), r"from \d\.\d to \d+\.\d grey levels"),
    ("noise", partial(faults.speckled, share=0.02), "Noise rose"),
    ("compression", partial(jpeg, quality=15), "8x8 blocks"),
    ("resolution", partial(faults.resized, by=0.5), "from 96x72 to 48x36"),
    ("resolution", partial(faults.resized, by=2), "from 96x72 to 192x144"),
    ("resolution", partial(faults.resampled, factor=2, method=BILINEAR), "enlarged"),
    ("resolution", partial(faults.resampled, factor=4, method=BILINEAR), "enlarged"),
    ("resolution", partial(faults.resampled, factor=4, method=NEAREST), "pixelated"),
    ("darker", partial(gain, by=0.6), r"from \d+ to \d+ out of 255"),
    ("darker", partial(faults.offset, by=-35), "darker"),
    ("darker", partial(faults.gamma, power=1.5), "darker"),
    ("brighter", partial(gain, by=1.4), "brighter"),
    ("brighter", partial(faults.offset, by=40), "brighter"),
    ("brighter", partial(faults.gamma, power=0.6), "brighter"),
    ("contrast", partial(faults.contrast, by=0.5), r"fell by (4|5)\d%"),
    ("contrast", partial(faults.contrast, by=1.6), "rose by"),
    ("color", partial(gain, by=(1.2, 1, 1)), "a red colour cast"),
    ("color", partial(gain, by=(1, 1, 0.75)), "a yellow colour cast"),
    ("color", partial(gain, by=(1.15, 1, 1.15)), "a magenta colour cast"),
    ("color", partial(faults.faded, left=0), "colour is gone"),
    ("channel_order", faults.swapped, "BGR"),
    ("obstruction", partial(shadow, depth=0.9, sd=0.15, x=0.8, y=0.2), "dark .* top right"),
    ("obstruction", partial(faults.covered, area=(0, 0.6, 0.4, 1), level=0), "dark .* bottom left"),
    ("obstruction", partial(faults.covered, area=(0, 0, 0.25, 1), level=0), "25% .* the left"),
    ("obstruction", partial(faults.covered, area=(0, 0, 1, 0.5), level=0), "50% .* the top"),
    ("obstruction", partial(faults.glare, sd=0.15, x=0.5, y=0.5), "bright .* centre"),
    ("orientation", partial(faults.turned, how="ROTATE_90"), "90 degrees anticlockwise"),
    ("orientation", partial(faults.turned, how="ROTATE_270"), "90 degrees clockwise"),
    ("orientation", partial(faults.turned, how="ROTATE_180"), "180 degrees"),
    ("orientation", partial(faults.turned, how="FLIP_TOP_BOTTOM"), "top to bottom"),
    ("orientation", partial(faults.turned, how="FLIP_LEFT_RIGHT"), "left to right"),
    ("blank", partial(faults.blank, level=3, sd=3), "All 40 images are blank: black"),
    ("blank", partial(faults.blank, level=255, sd=0), "white"),
    ("blank", partial(faults.blank, level=120, sd=8), "brightness of 120"),
]


@pytest.mark.parametrize(("kind", "fault", "words"), ONE_FAULT)
def test_a_fault_is_named_once_with_its_figures(explain, clean, kind, fault, words):
    causes = explain(map(fault, clean))
    assert kinds(causes) == [kind]
    assert re.search(words, causes[0].message), causes[0].message


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("blur", partial(blur, radius=2)),
        ("noise", partial(noise, sd=15)),
        ("compression", partial(jpeg, quality=15)),
        ("resolution", partial(faults.resized, by=0.5)),
        ("darker", partial(gain, by=0.4)),
        ("color", partial(faults.faded, left=0)),
        ("obstruction", partial(faults.covered, area=(0.6, 0, 1, 0.4), level=0)),
        ("orientation", partial(faults.turned, how="ROTATE_90")),
        ("blank", partial(faults.blank, level=3, sd=3)),
    ],
)
def test_a_fault_in_part_of_the_batch_is_named_with_its_share(explain, clean, kind, fault):
    causes = explain(partly(clean, fault, 12))
    assert kinds(causes) == [kind]
    assert re.search(r"about (25|30|35)% of the images|\(30%\)", causes[0].message)


@pytest.mark.parametrize("size", [5, 2_000])
@pytest.mark.parametrize(
    ("kind", "fault"), [("blur", partial(blur, radius=2)), ("darker", partial(gain, by=0.4))]
)
def test_the_smallest_and_largest_batches(explain, clean, size, kind, fault):
    causes = explain(map(fault, clean), np.arange(size) % len(clean))
    assert kinds(causes) == [kind]


def test_motion_blur_on_a_textured_subject_says_which_way(explainer_of):
    images = [noise(image, sd=20) for image in scenes(60, seed=8)]
    explain = explainer_of(images[:40])
    assert "sideways" in explain(faults.motion(image, 4) for image in images[40:])[0].message
    assert "motion" not in explain(blur(image, 2) for image in images[40:])[0].message


def test_a_fault_in_one_of_two_usual_subjects_is_named_alone(explainer_of, reference, clean):
    def another(image):
        return gain(faults.turned(image, "ROTATE_180"), by=(1.4, 1, 0.6))

    explain = explainer_of(partly(reference, another, 75))
    batch = partly(clean, lambda image: blur(another(image), 2), 20)
    assert kinds(explain(batch)) == ["blur"]


def test_two_independent_faults_are_both_named(explain, clean):
    assert set(kinds(explain(gain(blur(image, 2), 0.5) for image in clean))) == {"blur", "darker"}
    assert set(kinds(explain(noise(gain(image, 0.5), 12) for image in clean))) == {
        "darker",
        "noise",
    }


def test_blank_frames_do_not_hide_a_fault_in_the_others(explain, clean):
    images = partly([blur(image, 2) for image in clean], partial(faults.blank, level=0, sd=2), 10)
    assert kinds(explain(images)) == ["blur", "blank"]


def test_exact_copies_are_a_frozen_camera(explain, clean):
    causes = explain([*clean[:25], *[clean[30]] * 15])
    assert kinds(causes) == ["frozen"]
    assert causes[0].message == "15 of the 40 images (38%) are exact copies of one frame."


def test_near_copies_are_a_frozen_camera(explain, clean):
    causes = explain(noise(clean[0], sd=1 + step / 20) for step in range(20))
    assert kinds(causes) == ["frozen"]
    assert "near copies" in causes[0].message


def test_a_file_saved_twice_is_not_a_frozen_camera(explain, clean):
    assert kinds(explain(blur(image, 2) for image in clean + clean[:5])) == ["blur"]


def test_another_subject_is_content_though_it_is_darker_too(explain, clean):
    def with_a_ring(image):
        down, across = np.ogrid[-36:36, -48:48]
        ring = np.abs(np.hypot(down, across) - 24) < 8
        return Image.fromarray(np.where(ring[..., None], image, np.asarray(image) // 4))

    causes = explain(map(with_a_ring, clean))
    assert kinds(causes) == ["content"]
    assert "darker" in causes[0].message


def test_a_drift_that_the_measures_cannot_see_is_content(explain, clean):
    causes = explain(clean)
    assert kinds(causes) == ["content"]
    assert "100% of them are unusual" in causes[0].message


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("blur", partial(blur, radius=1.5)),
        ("darker", partial(gain, by=0.5)),
        ("contrast", partial(faults.contrast, by=0.5)),
        ("obstruction", partial(faults.covered, area=(0, 0, 0.4, 0.4), level=0)),
    ],
)
def test_small_grey_images(explainer_of, kind, fault):
    images = [image.convert("L").convert("RGB") for image in scenes(130, seed=4, size=(32, 32))]
    assert kinds(explainer_of(images[:100])(map(fault, images[100:]))) == [kind]


def test_a_plain_subject_is_not_blank(explainer_of):
    fabric = [faults.blank(image, level=120, sd=15) for image in scenes(80, seed=5)]
    explain = explainer_of(fabric[:60])
    assert kinds(explain(gain(image, 0.5) for image in fabric[60:])) == ["darker"]
    assert kinds(explain(faults.blank(image, 2, sd=1) for image in fabric[60:])) == ["blank"]


def test_any_batch_gets_well_formed_causes(explainer_of, reference, clean):
    rng = np.random.default_rng(0)
    flat = [Image.new("RGB", (40, 40), (level,) * 3) for level in range(20)]
    for explain in (explainer_of(reference[:20]), explainer_of(flat)):
        for _ in range(15):
            images = clean[: rng.integers(5, 12)]
            for row in rng.choice(len(ONE_FAULT), 3):
                images = partly(images, ONE_FAULT[row][1], rng.integers(len(images) + 1))
            with np.errstate(divide="raise", invalid="raise"):
                causes = explain(images)
            assert len(set(kinds(causes))) == len(causes) > 0
            assert not any(re.search(r"\b(nan|inf)\b", cause.message) for cause in causes)


def test_a_check_names_causes_only_for_drift(reference, clean):
    built = driftguard.Reference.build(reference[:100])
    healthy = built.check(clean[:20], alpha=0.001)
    assert (healthy.status, healthy.causes) == ("ok", ())
    result = built.check([blur(image, 2) for image in clean[:20]])
    assert kinds(result.causes) == ["blur"]
    assert result.causes[0].message in result.summary


@pytest.mark.parametrize("first_quality", [None, 98])
def test_saving_again_at_a_high_quality_is_compression(reference, clean, first_quality):
    def stored(image):
        return jpeg(image, first_quality) if first_quality else image

    built = driftguard.Reference.build([stored(image) for image in reference])
    result = built.check([jpeg(stored(image), quality=90) for image in clean])
    assert kinds(result.causes) == ["compression"]


@pytest.mark.parametrize("method", [BILINEAR, Image.Resampling.BICUBIC])
def test_a_resize_by_three_pixels_is_resolution(explainer_of, method):
    images = scenes(130, seed=6, size=(227, 227))
    causes = explainer_of(images[:100])(image.resize((224, 224), method) for image in images[100:])
    assert kinds(causes) == ["resolution"]
    assert "from 227x227 to 224x224" in causes[0].message


@pytest.mark.parametrize("count", [15, 50])
@pytest.mark.parametrize("new", [*CLASSES, LEFT_OUT_CLASS])
def test_a_new_class_is_content_however_bright_it_is(explainer_of, new, count):
    def mixed(each, seed):
        known = [name for name in (*CLASSES, LEFT_OUT_CLASS) if name != new]
        return [
            image for row in zip(*classes(each, seed, known).values(), strict=True) for image in row
        ]

    batch = [*classes(count, seed=1, names=[new])[new], *mixed(13, seed=1)][:50]
    assert kinds(explainer_of(mixed(40, seed=0))(batch)) == ["content"]
