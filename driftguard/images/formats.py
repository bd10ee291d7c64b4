"""Which files are images, and opening them without decoding their pixels."""

from io import BytesIO

from PIL import Image, ImageFile, UnidentifiedImageError

from driftguard.images.item import UnreadableImage

Image.init()

# Pillow recognises these, but leaves decoding them to an outside program or handler.
_DELEGATED = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"}
_COMMONEST = ("JPEG", "PNG")
_FORMATS = (*_COMMONEST, *(name for name in Image.ID if name not in {*_DELEGATED, *_COMMONEST}))
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_UNSUPPORTED = (
    ("JPEG XL", 0, b"\xff\x0a"),
    ("JPEG XL", 4, b"JXL "),
    ("OpenEXR", 0, b"v/1\x01"),
    ("DICOM", 128, b"DICM"),
)

IMAGE_SUFFIXES = (
    *(suffix for suffix, name in Image.EXTENSION.items() if name in _FORMATS),
    *(".mpo", ".heic", ".heif", ".hif"),
    *(".jxl", ".exr", ".dcm"),  # not decoded, but reported as skipped rather than overlooked
)


def open_image(content: bytes) -> ImageFile.ImageFile:
    """Read the header. The format follows from the content, whatever the file is called."""
    if not content:
        raise UnreadableImage("the file is empty")
    try:
        image = Image.open(BytesIO(content), formats=_FORMATS)
    except UnidentifiedImageError:
        if content[4:8] == b"ftyp" and content[8:12] in _HEIF_BRANDS:
            return _open_heif(content)
        raise UnreadableImage(_why_unidentified(content)) from None
    if image.format in ("JPEG", "MPO"):
        image.decodermaxblock = len(content)  # libjpeg cannot resume arithmetic-coded data
    return image


def _open_heif(content: bytes) -> ImageFile.ImageFile:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise UnreadableImage("HEIC needs the 'heic' extra: install driftguard[heic]") from None
    return HeifImageFile(BytesIO(content))


def _why_unidentified(content: bytes) -> str:
    for name, offset, signature in _UNSUPPORTED:
        if content.startswith(signature, offset):
            return f"the {name} format is not supported: convert it to PNG or TIFF"
    for name in ("JPEG", "PNG", "TIFF"):
        open_as, has_signature = Image.OPEN[name]
        if has_signature and has_signature(content[:16]):
            try:
                open_as(BytesIO(content), "")
            except SyntaxError as error:  # the cause, which Image.open keeps to itself
                return f"a damaged or unsupported kind of {name} ({error})"
    return "not an image in a known format"
