"""No band is dropped unsaid, and no range flattens a picture unsaid."""

import re
import warnings
from io import BytesIO

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from torch.utils.data import DataLoader

from driftguard import DriftguardError, DriftguardWarning, Reference, Scores, Settings, score
from driftguard.images.decoding.decode import decode
from driftguard.images.decoding.reading import as_decoded
from driftguard.images.finding import find_images
from driftguard.images.item import UnreadableImage
from tests.images.reading import encoded, pixels, raw_png, why_skipped, write
from tests.pictures import blurred, scenes
from tests.release.commands import command

SCENES = np.stack(scenes(9, seed=0, size=(32, 32)))
COLOUR, GREY = SCENES[0], SCENES[0, ..., 1]
INFRARED = np.dstack([COLOUR, GREY // 2 + 60])


def cube(count):
    return np.dstack(SCENES)[..., :count]


def tiff(samples, **options):
    tifffile.imwrite(buffer := BytesIO(), samples, **options)
    return buffer.getvalue()


def planes(samples):
    return np.moveaxis(samples, 2, 0)


def png16(samples):
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    return raw_png(32, 32, 16, {(): 0, (3,): 2, (4,): 6}[samples.shape[2:]], rows)


def said_of(images, **settings):
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert len(score(images, Settings(**settings))) == len(images)
    return " ".join(str(each.message) for each in caught if each.category is DriftguardWarning)


FORMS = {
    "bands last": lambda samples: samples,
    "bands first": planes,
    "contiguous": lambda samples: tiff(samples, photometric="minisblack", planarconfig="contig"),
    "planar": lambda samples: tiff(
        planes(samples), photometric="minisblack", planarconfig="separate", compression="zlib"
    ),
    "pages": lambda samples: tiff(planes(samples), photometric="minisblack"),
    "imagej": lambda samples: tiff(planes(samples), imagej=True),
    "ome": lambda samples: tiff(planes(samples), ome=True, photometric="minisblack"),
    "saved as it lay": lambda samples: tiff(samples, photometric="minisblack"),
}


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
@pytest.mark.parametrize("count", [2, 5, 6, 13])
@pytest.mark.parametrize("form", FORMS)
def test_many_bands_are_chosen_from_or_counted(form, count, depth, caplog):
    samples = cube(count)
    content = FORMS[form](samples.astype(depth) * (np.iinfo(depth).max // 255))
    assert f"has {count} bands" in why_skipped(content)
    np.testing.assert_array_equal(pixels(content, bands=(count, 2, 1)), samples[..., [-1, 1, 0]])
    np.testing.assert_array_equal(pixels(content, bands=(2,)), samples[..., 1])
    assert f"only {count} bands" in why_skipped(content, bands=(count + 1,))
    assert not caplog.records


@pytest.mark.parametrize(("count", "planar"), [(4, True), (5, True), (5, False), (6, False)])
def test_bands_after_red_green_and_blue_are_not_dropped(count, planar):
    content = tiff(
        planes(cube(count)) if planar else cube(count),
        photometric="rgb",
        planarconfig="separate" if planar else "contig",
        extrasamples=["unspecified"] * (count - 3),
    )
    assert f"has {count} bands" in why_skipped(content)
    np.testing.assert_array_equal(pixels(content, bands=(count,)), cube(count)[..., -1])


@pytest.mark.parametrize(
    "shape", [(32, 32, 5), (13, 32, 32), (32, 32, 200), (200, 32, 32), (7, 40, 24)]
)
def test_each_array_of_a_list_or_a_batch_is_one_image(shape):
    arrays = np.zeros((6, *shape), np.uint8)
    samples = [(array, 1) for array in torch.from_numpy(arrays)]
    generated = iter(arrays[:, None] if shape[0] == 200 else arrays)
    size = (40, 24) if 40 in shape else (32, 32)
    for source in (arrays, [*arrays], generated, samples, DataLoader(samples, batch_size=4)):
        assert [pixels(i.read(), bands=(5,)).shape for i in find_images(source)] == [size] * 6


@pytest.mark.parametrize("shape", [(8, 20, 30), (64, 20, 30), (64, 28, 28)])
def test_a_grey_batch_in_a_list_is_told_how_to_come(shape):
    batch = np.zeros(shape, np.uint8)
    assert "give it as (N, 1, H, W)" in why_skipped(next(iter(find_images([batch]))).read())
    assert len([*find_images([batch[:, None]])]) == len(batch)


@pytest.mark.parametrize("size", [(28, 28), (20, 30)])
def test_a_generators_large_grey_batches_are_read_with_a_warning(size):
    batches = (np.zeros((count, *size), np.uint8) for count in (64, 64, 3))
    with pytest.warns(DriftguardWarning, match="64 grey images"):
        assert [pixels(item.read()).shape for item in find_images(batches)] == [size] * 131


def test_one_array_that_ends_in_its_bands_is_one_image():
    assert len(find_images(cube(5))) == 1
    assert len(find_images(planes(cube(13)))) == 13


def test_other_formats_of_many_bands_are_refused_with_the_count():
    cards = [
        "SIMPLE  = T",
        "BITPIX  = 8",
        "NAXIS   = 3",
        "NAXIS1  = 8",
        "NAXIS2  = 8",
        "NAXIS3  = 5",
    ]
    header = "".join(card.ljust(80) for card in [*cards, "END"]).ljust(2880).encode()
    assert "5 bands" in why_skipped(header + bytes(2880))
    codestream = bytearray(encoded(Image.fromarray(COLOUR), "JPEG2000", no_jp2=True))
    codestream[41] = 7
    assert "7 bands" in why_skipped(bytes(codestream))


def test_bands_that_unpack_past_the_limit_are_refused_unread():
    file = BytesIO(FORMS["contiguous"](cube(20)))
    with tifffile.TiffFile(file) as opened:
        for tag in ("ImageWidth", "ImageLength"):
            opened.pages.first.tags[tag].overwrite(8000)
    assert "limit of 1,024 MiB" in why_skipped(file.getvalue(), bands=(1,))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["contiguous", "planar", "pages", "imagej"])
def test_random_damage_gives_an_image_or_a_reason(form):
    intact, rng = np.frombuffer(FORMS[form](cube(7)), np.uint8), np.random.default_rng(0)
    for _ in range(40):
        content = intact.copy()
        content[rng.integers(0, 250, 2)] = rng.integers(0, 256, 2)
        try:
            assert decode(content.tobytes(), max_pixels=10**5, bands=(7, 2, 1)).mode == "RGB"
        except UnreadableImage as reason:
            assert str(reason)


FOUR_BANDS = {
    "array": INFRARED,
    "tensor": torch.from_numpy(planes(INFRARED) / 255).numpy(),
    "png": encoded(Image.fromarray(INFRARED)),
    "16-bit png": png16(INFRARED.astype(np.uint16) * 257),
    "tiff": tiff(INFRARED),
    "tiff that states no alpha": tiff(INFRARED, extrasamples=["unspecified"]),
    "16-bit tiff": tiff(INFRARED.astype(np.uint16) * 257, extrasamples=["unspecified"]),
    "planar tiff": tiff(planes(INFRARED), photometric="rgb", extrasamples=[0], compression="zlib"),
}


@pytest.mark.parametrize("form", FOUR_BANDS)
def test_a_fourth_band_that_is_not_opacity_is_named_and_can_be_chosen(form):
    content = FOUR_BANDS[form]
    assert re.search(r"image 0, band four .*--bands", said_of([content]))
    np.testing.assert_array_equal(pixels(content, bands=(4, 1, 2)), INFRARED[..., [3, 0, 1]])
    np.testing.assert_array_equal(pixels(content, bands=(1, 2, 3)), COLOUR)


def test_real_opacity_and_chosen_bands_draw_no_remark():
    cut_out, icon = (np.dstack([COLOUR, 255 * (np.eye(32, dtype=np.uint8) == on)]) for on in (0, 1))
    opaque = Image.fromarray(COLOUR).convert("RGBA")
    assert said_of([cut_out.astype(np.uint8), icon.astype(np.uint8), opaque]) == ""
    assert said_of([INFRARED], bands=(1, 2, 3)) == ""


def test_pages_of_a_document_are_counted_and_overviews_are_not():
    first, *others = (Image.fromarray(band) for band in planes(cube(5)))
    document = encoded(first, "TIFF", append_images=others)
    assert "5 pages" in said_of([document])
    np.testing.assert_array_equal(pixels(document, bands=(5, 1, 2)), cube(5)[..., [4, 0, 1]])
    assert said_of([encoded(first, "TIFF", append_images=[first.reduce(2)])]) == ""


def test_bands_apply_to_ordinary_images_too_and_only_once():
    np.testing.assert_array_equal(pixels(COLOUR[..., ::-1], bands=(3, 2, 1)), COLOUR)
    assert "only 1 band" in why_skipped(encoded(Image.fromarray(GREY)), bands=(3, 2, 1))
    chosen = decode(cube(5), bands=(5, 2, 1))
    changed = as_decoded(blurred(chosen), like=chosen)
    np.testing.assert_array_equal(pixels(changed, bands=(5, 2, 1)), changed)


@pytest.mark.parametrize("wrong", [(0, 1, 2), (1, 2), (), "red", 1.5, True, [[1, 2, 3]]])
def test_bands_that_cannot_be_meant_are_refused(wrong):
    with pytest.raises(DriftguardError, match="counted from 1"):
        Settings(bands=wrong)


def test_bands_are_stored_and_part_of_the_fingerprint(tmp_path):
    scores = score([cube(5)], Settings(bands=[5, 2, 1]))
    scores.save(tmp_path / "scores.parquet")
    assert Scores.load(tmp_path / "scores.parquet").fingerprint.bands == (5, 2, 1)
    assert score(tmp_path / "scores.parquet").fingerprint == scores.fingerprint
    with pytest.raises(DriftguardError, match="bands"):
        Scores.concat([scores, score([COLOUR])])
    assert "bands" not in score([COLOUR]).fingerprint.to_header()["fingerprint"]


def test_a_reference_reads_its_batches_by_its_own_bands(tmp_path):
    rng = np.random.default_rng(0)

    def tile(image):
        noise = rng.integers(0, 256, (72, 96, 2), np.uint8)
        return FORMS["contiguous"](np.dstack([noise, np.asarray(image)[..., ::-1]]))

    images = scenes(130, seed=1)
    write(tmp_path / "good", {f"{n}.tif": tile(image) for n, image in enumerate(images[:110])})
    build = ("reference", "build", tmp_path / "good", "--out", tmp_path / "field.ref")
    assert "Bands: 5, 4, 3" in command(*build, "--bands", "5,4,3").out
    reference = Reference.load(tmp_path / "field.ref")
    assert reference.check([tile(image) for image in images[110:]]).status == "ok"
    assert reference.check([tile(blurred(image)) for image in images[110:]]).status == "drift"
    assert not any("blind" in note for note in reference.notes)


def test_a_check_notes_band_four(reference):
    result = reference.check([np.dstack([scene, scene[..., 0] // 2 + 9]) for scene in SCENES])
    assert any("band four" in note for note in result.notes)


def counts(least, most, picture=GREY):
    return np.interp(picture, [picture.min(), picture.max()], [least, most]).round().astype("u2")


@pytest.mark.parametrize("form", [png16, tiff, np.asarray])
@pytest.mark.parametrize(
    ("samples", "advised"),
    [
        (counts(29_500, 29_900), (29_460, 29_940)),
        (counts(7_000, 8_100), (6_800, 8_300)),
        (counts(20, 1_000), (0, 1_023)),
        (counts(20, 1_000, COLOUR), (0, 1_023)),
        (counts(0, 4_095), (0, 4_095)),
        (counts(300, 16_000), (0, 16_383)),
    ],
    ids=["thermal", "raw thermal", "10-bit", "10-bit colour", "12-bit", "14-bit"],
)
def test_a_range_that_flattens_the_picture_is_named_with_the_one_to_set(form, samples, advised):
    assert f"value_range={advised}" in said_of([form(samples)])
    assert np.ptp(pixels(form(samples), value_range=advised)) > 180


def test_the_advice_is_not_misled_and_not_given_without_need():
    thermal = counts(29_500, 29_900)
    thermal[0, 0], thermal[8, 8], thermal[:, -4:] = 0, 65_535, 0
    assert re.search(r"value_range=\(29\d+, 29\d+\)", said_of([thermal, np.zeros_like(thermal)]))
    assert "value_range=(29" in said_of([thermal], value_range=(0, 4095))
    assert said_of([thermal], value_range=(29_460, 29_940)) == ""
    assert said_of([counts(500, 60_000), counts(0, 900)]) == ""
    assert said_of([GREY // 64, GREY / 255]) == ""


def test_a_reference_keeps_the_advice_and_gives_it_before_any_refusal(tmp_path):
    frames = [counts(29_500, 29_900, np.asarray(scene)[..., 0]) for scene in scenes(100, seed=2)]
    with pytest.warns(DriftguardWarning) as caught:
        Reference.build(frames).save(tmp_path / "thermal.ref")
    assert sum("value_range" in str(each.message) for each in caught) == 1
    assert "value_range=(29460, 29940)" in Reference.load(tmp_path / "thermal.ref").notes[0]
    refusal = pytest.raises(DriftguardError, match="Set value_range")
    with pytest.warns(DriftguardWarning, match="value_range"), refusal:
        Reference.build([frame // 10 + 26_550 for frame in frames])
