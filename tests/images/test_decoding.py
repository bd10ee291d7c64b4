import sys
from io import BytesIO

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageFile, ImageOps

from driftguard.images.decoding.decode import decode
from driftguard.images.item import UnreadableImage
from tests.images.reading import encoded, pixels, raw_png, why_skipped
from tests.pictures import scenes

SCENE = scenes(1, seed=0)[0]
COLOUR, GREY = np.asarray(SCENE), np.asarray(SCENE.convert("L"))
LOSSY = 5  # grey levels; JPEG itself costs this noisy scene just over 4
FORMATS = "JPEG PNG BMP GIF TIFF WEBP AVIF JPEG2000 PPM TGA PCX SGI QOI DDS".split()  # noqa: SIM905


def error(content, expected, **options):
    return np.abs(pixels(content, **options) - expected).mean()


def png16(samples):
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    colour_type = {(): 0, (2,): 4, (3,): 2, (4,): 6}[samples.shape[2:]]
    return raw_png(samples.shape[1], samples.shape[0], 16, colour_type, rows)


def tiff(samples, **options):
    buffer = BytesIO()
    options.setdefault("photometric", "minisblack" if samples.ndim == 2 else "rgb")
    tifffile.imwrite(buffer, samples, **options)
    return buffer.getvalue()


def netpbm(samples, white=65535):
    header = f"P{5 if samples.ndim == 2 else 6} {samples.shape[1]} {samples.shape[0]} {white}\n"
    return header.encode() + samples.astype(">u2").tobytes()


def deep(samples, white):
    return np.rint(samples / 255 * white).astype(np.uint16)


def orientation(value):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = value
    return exif


DEEP_WRITERS = {
    "png": png16,
    "tiff": tiff,
    "big-endian tiff": lambda samples: tiff(samples, byteorder=">"),
    "deflated tiff": lambda samples: tiff(samples, compression="zlib", predictor=True),
    "planar tiff": lambda samples: (
        tiff(np.moveaxis(samples, 2, 0), planarconfig="separate")
        if samples.ndim == 3
        else tiff(samples)
    ),
    "netpbm": netpbm,
    "array": lambda samples: samples,
}


@pytest.mark.parametrize("file_format", FORMATS)
def test_each_format_keeps_its_colours(file_format):
    content = encoded(SCENE, file_format)
    assert error(content, COLOUR) < LOSSY < error(content, COLOUR[..., ::-1])


@pytest.mark.parametrize("writer", DEEP_WRITERS)
@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
class TestSixteenBits:
    def test_tones_are_kept(self, writer, picture):
        assert error(DEEP_WRITERS[writer](deep(picture, 65535)), picture) == 0

    def test_twelve_bit_data_follows_the_range_that_is_set(self, writer, picture):
        content = DEEP_WRITERS[writer](deep(picture, 4095))
        assert error(content, picture, value_range=(0, 4095)) == 0

    def test_a_dark_image_is_not_stretched(self, writer, picture):
        assert error(DEEP_WRITERS[writer](deep(picture, 4095)), picture / 16) < 1


def test_values_outside_the_range_are_clipped():
    content = png16(np.array([[0, 1000, 1400, 2000, 65535]]))
    assert pixels(content, value_range=(1000, 2000)).tolist() == [[0, 0, 102, 255, 255]]


def test_the_range_leaves_eight_bit_images_and_opacity_alone():
    assert error(encoded(SCENE), COLOUR, value_range=(0, 4095)) == 0
    half_clear_black = png16(np.array([[[0, 0, 0, 32768]]]))
    assert pixels(half_clear_black, value_range=(0, 4095)).tolist() == [[[127] * 3]]


@pytest.mark.parametrize("value_range", [(0, 65535), (0, 1023)])
def test_a_file_that_states_its_white_level_is_believed(value_range):
    for picture in (GREY, COLOUR):
        assert error(netpbm(deep(picture, 4095), 4095), picture, value_range=value_range) == 0
    as_text = b"P2 3 1 4095\n0 1365 4095\n"
    assert pixels(as_text, value_range=value_range).tolist() == [[0, 85, 255]]

    packed = BytesIO(tiff(np.array([[0x55, 0x5F, 0xFF]], np.uint8)))
    with tifffile.TiffFile(packed) as file:
        file.pages.first.tags["ImageWidth"].overwrite(2)
        file.pages.first.tags["BitsPerSample"].overwrite(12)
    assert pixels(packed.getvalue(), value_range=value_range).tolist() == [[85, 255]]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
def test_float_tiffs_keep_their_tones(dtype, picture):
    assert error(tiff((picture / 255).astype(dtype)), picture) == 0
    assert error(tiff((picture / 1020).astype(dtype)), picture / 4) < 0.5
    up_to_255 = tiff(picture.astype(dtype))
    assert "set value_range" in why_skipped(up_to_255)
    assert error(up_to_255, picture, value_range=(0, 255)) == 0


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_floats_that_are_not_finite_are_refused(bad):
    samples = (GREY / 255).astype(np.float32)
    samples[3, 4] = bad
    assert "NaN or infinite" in why_skipped(samples)
    assert "NaN or infinite" in why_skipped(tiff(samples))


@pytest.mark.parametrize(
    "samples",
    [COLOUR / 127.5 - 1, (COLOUR / 255 - 0.45) / 0.1, COLOUR.astype(float), COLOUR.astype(int)],
    ids=["-1 to 1", "standardised", "floats to 255", "wide integers to 255"],
)
def test_arrays_of_another_range_are_refused_with_their_range(samples):
    assert f"from {samples.min():g} to {samples.max():g}" in why_skipped(samples)


def test_floats_to_one_are_not_read_as_black_under_a_wide_range():
    assert "0 to 4095" in why_skipped(COLOUR / 255, value_range=(0, 4095))


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("value", range(1, 9))
def test_images_are_turned_upright(file_format, value):
    undo = {6: 8, 8: 6}.get(value, value)
    stored = ImageOps.exif_transpose(Image.open(BytesIO(encoded(SCENE, exif=orientation(undo)))))
    content = encoded(stored, file_format, exif=orientation(value))
    assert error(content, COLOUR) < LOSSY
    assert error(Image.open(BytesIO(content)), COLOUR) < LOSSY


@pytest.mark.parametrize("samples", [COLOUR / 255, deep(COLOUR, 4095)], ids=["float", "12-bit"])
def test_deep_tiffs_are_turned_upright_once(samples):
    content = tiff(np.rot90(samples), extratags=[(ExifTags.Base.Orientation, "H", 1, 6)])
    white = 1 if samples.dtype == float else 4095
    assert error(content, COLOUR, value_range=(0, white)) == 0


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated|Metadata)")
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "exif",
    [
        b"Exif\0\0not a TIFF header",
        b"Exif\0\0II*\0\xff\xff\xff\x7f",
        orientation(6).tobytes()[:-10],
        orientation(77).tobytes(),
    ],
    ids=["garbage", "offset past the end", "cut short", "no such orientation"],
)
def test_malformed_exif_does_not_lose_the_image(file_format, exif):
    assert error(encoded(SCENE, file_format, exif=exif), COLOUR) < LOSSY


@pytest.mark.parametrize(
    ("mode", "file_format"),
    [("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("YCbCr", "JPEG"), ("RGBA", "PNG")],
)
def test_colour_models_come_out_as_rgb(mode, file_format):
    image = SCENE.quantize() if mode == "P" else SCENE.convert(mode)
    assert error(encoded(image, file_format), COLOUR) < LOSSY


def test_grey_and_one_bit_images_stay_grey():
    assert error(encoded(SCENE.convert("L"), "PPM"), GREY) == 0
    assert error(encoded(Image.fromarray(GREY > 128), "TIFF"), (GREY > 128) * 255) == 0


def test_a_damaged_colour_profile_does_not_lose_the_image():
    assert error(encoded(SCENE.convert("CMYK"), "JPEG", icc_profile=b"damaged"), COLOUR) < LOSSY


@pytest.mark.parametrize("file_format", ["MPO", "GIF", "TIFF", "WEBP", "PNG"])
def test_of_several_frames_the_first_is_read(file_format):
    content = encoded(SCENE, file_format, save_all=True, append_images=[ImageOps.invert(SCENE)])
    assert Image.open(BytesIO(content)).n_frames == 2
    assert error(content, COLOUR) < LOSSY


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_is_transparent_is_white(mode):
    if mode == "P":
        image = Image.fromarray(np.array([[0, 1]], np.uint8))
        image.putpalette([200, 0, 0, 10, 10, 10])
        content = encoded(image, transparency=0)
    else:
        samples = np.array([[[200, 0, 0, 0], [10, 10, 10, 255]]], np.uint8)
        content = encoded(Image.fromarray(samples).convert(mode))
    assert np.asarray(decode(content).convert("RGB")).tolist() == [[[255] * 3, [10] * 3]]


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated|Metadata)")
@pytest.mark.parametrize("pillow_fills_in", [False, True])
@pytest.mark.parametrize("file_format", FORMATS)
def test_a_file_cut_short_is_skipped(file_format, pillow_fills_in, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", pillow_fills_in)
    content = encoded(SCENE, file_format)
    assert error(content, COLOUR) < LOSSY
    for share in (0.3, 0.6, 0.9):
        assert "damaged" in why_skipped(content[: int(share * len(content))])


def test_a_png_of_many_chunks_is_read_when_pillow_is_told_to_fill_in(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    noise = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    content = encoded(Image.fromarray(noise))
    assert content.count(b"IDAT") > 2
    assert error(content, noise) == 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "float", "netpbm"])
def test_random_damage_gives_an_image_or_a_reason(kind):
    unusual = {"float": tiff(COLOUR / 255), "netpbm": netpbm(deep(COLOUR, 4095), 4095)}
    intact = np.frombuffer(unusual.get(kind) or encoded(SCENE, kind), np.uint8)
    rng = np.random.default_rng(0)
    for _ in range(40):
        content = intact.copy()
        content[rng.integers(0, 200, 3)] = rng.integers(0, 256, 3)
        try:
            assert decode(content.tobytes(), max_pixels=10**6).mode in ("RGB", "L")
        except UnreadableImage as reason:
            assert str(reason)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (b"\xff\x0a" + bytes(50), "JPEG XL"),
        (b"v/1\x01" + bytes(50), "OpenEXR"),
        (bytes(128) + b"DICM" + bytes(50), "DICOM"),
        (b"PK\x03\x04" + bytes(50), "save the sheet as CSV"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (encoded(SCENE, "JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc0\0\x11\x0c"), "12-bit"),
        (tiff(np.zeros((8, 8, 7), np.uint8), planarconfig="contig"), "7 bands"),
        (np.zeros((8, 8, 2), np.uint8), "(8, 8, 2)"),
        (np.zeros((0, 8), np.uint8), "no pixels"),
        (np.zeros((8, 8), complex), "complex128"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_names_the_cause(content, cause):
    assert cause in why_skipped(content)


def test_heic_is_read_with_the_extra_and_names_it_without(monkeypatch):
    buffer = BytesIO()
    pillow_heif.from_pillow(SCENE).save(buffer, quality=90)
    assert error(buffer.getvalue(), COLOUR) < LOSSY
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert "'heic' extra" in why_skipped(buffer.getvalue())
