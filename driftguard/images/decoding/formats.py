"""Which files are images, and opening them without decoding their pixels."""

import re
from io import BytesIO
from typing import Any, NamedTuple

from PIL import Image, ImageFile, UnidentifiedImageError
from PIL.TiffImagePlugin import (
    BITSPERSAMPLE,
    MAX_SAMPLESPERPIXEL,
    PLANAR_CONFIGURATION,
    PREFIXES,
    SAMPLESPERPIXEL,
    ImageFileDirectory_v2,
    TiffImageFile,
)

from driftguard.images.item import UnreadableImage
from driftguard.images.limits import check_jpeg_scans

Image.init()

# Pillow recognises these, but leaves decoding them to an outside program or handler.
_DELEGATED = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"}
_COMMONEST = ("JPEG", "PNG")
_FORMATS = [*_COMMONEST, *(name for name in Image.ID if name not in {*_DELEGATED, *_COMMONEST})]
_COMMONEST_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n")
# Pillow walks markers and chunks in Python, which takes seconds if this many bytes hold no more.
_MAX_HARMLESS_BYTES = 16 * 2**20
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_END_OF_CODESTREAM = b"\xff\xd9"
_JPEG_2000_SIGNATURES = (b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")
_FITS_PLANES = re.compile(rb"NAXIS3 *= *(\d+)")
_CONVERT = "is not supported: convert it to PNG or TIFF"
_OTHER_SIGNATURES = (
    (0, b"\xff\x0a", f"JPEG XL {_CONVERT}"),
    (4, b"JXL ", f"JPEG XL {_CONVERT}"),
    (0, b"v/1\x01", f"OpenEXR {_CONVERT}"),
    (0, b"PK\x03\x04", "a ZIP archive or a workbook: unpack it, or save the sheet as CSV"),
    (0, b"7z\xbc\xaf", "a 7-Zip archive: unpack it, or make it a tar or zip file"),
    (0, b"Rar!", "a RAR archive: unpack it, or make it a tar or zip file"),
    (0, b'{"', "JSON: to read it as a table, end its name in .jsonl or .json"),
    (0, b"version https://git-lfs", "a Git LFS pointer: fetch the image with `git lfs pull`"),
)

IMAGE_SUFFIXES = (
    *(suffix for suffix, name in Image.EXTENSION.items() if name in _FORMATS),
    *(".mpo", ".heic", ".heif", ".hif", ".dcm"),
    *(".jxl", ".exr"),  # not decoded, but reported as skipped rather than overlooked
)


class UnusualTiff(Exception):
    """Pillow cannot read its samples, or would misread them."""


class PillowSetup(NamedTuple):
    """What a program has told Pillow, for a worker process to decode as the program would."""

    max_image_pixels: int | None
    plugins: dict[str, Any]

    @classmethod
    def current(cls) -> "PillowSetup":
        openers = {name: Image.OPEN[name] for name in _FORMATS if name in Image.OPEN}
        foreign = {n: o for n, o in openers.items() if not o[0].__module__.startswith("PIL.")}
        return cls(Image.MAX_IMAGE_PIXELS, foreign)

    def adopt(self) -> None:
        Image.MAX_IMAGE_PIXELS = self.max_image_pixels
        for name, opener in self.plugins.items():
            Image.register_open(name, *opener)
        _FORMATS.extend(name for name in self.plugins if name not in _FORMATS)


def is_harmless(content: bytes) -> bool:
    """Whether the limits bound what decoding it costs. Other formats nest and repeat freely."""
    is_commonest = not content or content.startswith(_COMMONEST_SIGNATURES)
    return is_commonest and len(content) <= _MAX_HARMLESS_BYTES


def open_image(content: bytes) -> ImageFile.ImageFile:
    """Read the header. The format follows from the content, whatever the file is called."""
    if not content:
        raise UnreadableImage("the file is empty")
    if content.startswith(tuple(PREFIXES)) and _tiff_band_count(content) > MAX_SAMPLESPERPIXEL:
        raise UnusualTiff  # of which Pillow would log an error
    stream = _Stream(content)
    try:
        image = Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError:
        if content[4:8] == b"ftyp" and content[8:12] in _HEIF_BRANDS:
            return _open_heif(content)
        raise _why_unidentified(content) from None
    if isinstance(image, TiffImageFile) and _has_misread_planes(image):
        raise UnusualTiff
    if image.format == "FITS" and (planes := _FITS_PLANES.search(content, 0, image.tile[0].offset)):
        _require_at_most(1, int(planes[1]), "FITS")
    if image.format in ("JPEG", "MPO"):
        check_jpeg_scans(content)
        image.decodermaxblock = len(content)  # libjpeg cannot resume arithmetic-coded data
    # Training code often tells Pillow, process-wide, to fill a truncated file with grey.
    if ImageFile.LOAD_TRUNCATED_IMAGES:
        if image.format != "JPEG2000":  # whose decoder reads past the end of a whole file too
            stream.must_not_run_out = True
        elif _END_OF_CODESTREAM not in content:
            raise UnreadableImage("the image is damaged or cut short")
    return image


def _require_at_most(most: int, bands: int, kind: str) -> None:
    if bands > most:
        raise UnreadableImage(f"{kind} with {bands:,} bands is not supported: convert it to TIFF")


def _tiff_band_count(content: bytes) -> int:
    is_big = content[2] == 43
    tags, stream = ImageFileDirectory_v2(content[: 16 if is_big else 8]), BytesIO(content)
    stream.seek(tags.next)
    tags.load(stream)
    return int(tags.get(SAMPLESPERPIXEL, 1))


def _has_misread_planes(image: TiffImageFile) -> bool:
    tags, seen = image.tag_v2, len(image.getbands())
    if tags.get(PLANAR_CONFIGURATION) != 2:
        return False
    has_extra = tags.get(SAMPLESPERPIXEL, 1) > seen and image.info["compression"] == "raw"
    return has_extra or (seen > 1 and max(tags[BITSPERSAMPLE]) > 8)


class _Stream(BytesIO):
    must_not_run_out = False

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if self.must_not_run_out and size and not data:
            raise OSError("image file is truncated")
        return data


def _open_heif(content: bytes) -> ImageFile.ImageFile:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise UnreadableImage(
            "HEIC needs the 'heic' extra: pip install '.[heic]' in driftguard's checkout"
        ) from None
    return HeifImageFile(BytesIO(content))  # type: ignore[no-untyped-call]


def _why_unidentified(content: bytes) -> Exception:
    for offset, signature, reason in _OTHER_SIGNATURES:
        if content.startswith(signature, offset):
            return UnreadableImage(reason)
    if content.startswith(_JPEG_2000_SIGNATURES):
        size_segment = content.partition(_JPEG_2000_SIGNATURES[0])[2]
        _require_at_most(4, int.from_bytes(size_segment[36:38]), "JPEG 2000")
    for name in {"JPEG", "PNG", "TIFF", "AVIF"} & Image.OPEN.keys():
        open_as, has_signature = Image.OPEN[name]
        if has_signature and has_signature(content[:16]):
            try:
                open_as(BytesIO(content), "")
            except SyntaxError as error:  # the cause, which Image.open keeps to itself
                if name == "TIFF":
                    return UnusualTiff()
                return UnreadableImage(f"a damaged or unsupported kind of {name} ({error})")
    return UnreadableImage("not an image in a known format")
