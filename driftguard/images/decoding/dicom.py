"""The pixels of a DICOM file. Nothing else of it is read, and nothing of it is ever quoted."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from driftguard.images.decoding import caps
from driftguard.images.decoding.bands import Bands, places_of
from driftguard.images.decoding.reading import noted
from driftguard.images.decoding.tones import (
    FULL_16_BIT,
    ValueRange,
    is_default,
    picture_of,
    span_of,
    to_eight_bits,
)
from driftguard.images.item import UnreadableImage
from driftguard.images.limits import check_pixels

HOUNSFIELD: ValueRange = (-1024, 3071)
_SIGNED_16_BIT: ValueRange = (-32768, 32767)
_SCREEN_CAPTURES = ("US", "IVUS", "ES", "OT", "SC", "DOC")  # modalities that print a name, unsaid
_PIXEL_DATA = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_FRAME_GROUPS = ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence")
_TAGS = [
    *("Modality", "Rows", "Columns", "NumberOfFrames", "SamplesPerPixel", "PlanarConfiguration"),
    *("PhotometricInterpretation", "BitsAllocated", "BitsStored", "PixelRepresentation"),
    *("RescaleSlope", "RescaleIntercept", "RescaleType", "ModalityLUTSequence"),
    *("BurnedInAnnotation", "ExtendedOffsetTable", "ExtendedOffsetTableLengths"),
    *(
        f"{form}{colour}PaletteColorLookupTable{part}"
        for form, part in (("", "Descriptor"), ("", "Data"), ("Segmented", "Data"))
        for colour in ("Red", "Green", "Blue")
    ),
    *_FRAME_GROUPS,
    *_PIXEL_DATA,
]
# Of old files, which have no preamble.
_FIRST_TAGS = (b"\2\0\0\0", *(bytes([8, 0, element, 0]) for element in (0, 5, 8, 0x16)))
_quiet = threading.Lock()


def is_dicom(content: bytes) -> bool:
    return content.startswith(b"DICM", 128) or content.startswith(_FIRST_TAGS)


def dicom_picture(
    content: bytes, value_range: ValueRange, max_pixels: int, bands: Bands | None
) -> Image.Image:
    try:
        import pydicom
    except ImportError:
        raise UnreadableImage(
            "DICOM needs the 'dicom' extra: pip install '.[dicom]' in driftguard's checkout"
        ) from None
    with _quoting_nothing("the DICOM file is damaged or cut short"):
        file = pydicom.dcmread(BytesIO(content), force=True, specific_tags=[*_TAGS])
        if not any(name in file for name in _PIXEL_DATA):
            raise UnreadableImage("the DICOM file holds no image, or is damaged or cut short")
        check_pixels(file.Columns, file.Rows, max_pixels)
        caps.allow_for(file.Columns * file.Rows * len(bands or [1]))
        if "TransferSyntaxUID" not in file.file_meta:
            is_implicit = file.original_encoding[0]
            uids = pydicom.uid
            file.file_meta.TransferSyntaxUID = (
                uids.ImplicitVRLittleEndian if is_implicit else uids.ExplicitVRLittleEndian
            )
        picture = _picture(file, value_range, bands)
        return noted(picture, is_private=_may_show_a_name(file))


def _may_show_a_name(file: Any) -> bool:
    stated = file.get("BurnedInAnnotation")
    return stated == "YES" or (stated != "NO" and file.get("Modality") in _SCREEN_CAPTURES)


def _picture(file: Any, value_range: ValueRange, bands: Bands | None) -> Image.Image:
    count = int(file.get("NumberOfFrames") or 1)
    if not file.PhotometricInterpretation.startswith("MONOCHROME"):
        samples, whole = _colour(file)
        samples = samples[..., places_of(bands, 3)] if bands else samples
        return noted(
            _mapped(samples, whole if is_default(value_range) else value_range), pages=count
        )
    frames = [_grey(file, place) for place in (places_of(bands, count) if bands else [0])]
    samples, whole = np.dstack([frame for frame, _ in frames]), frames[0][1]
    picture = _mapped(samples, whole if is_default(value_range) else value_range)
    if file.PhotometricInterpretation == "MONOCHROME1":
        picture = ImageOps.invert(picture)
    return picture if bands else noted(picture, pages=count)


def _mapped(samples: NDArray[Any], value_range: ValueRange | None) -> Image.Image:
    if value_range is None or samples.dtype == np.uint8:
        return picture_of(samples, FULL_16_BIT)
    if not np.isfinite(samples).all():
        raise UnreadableImage("the image holds NaN or infinite values")
    picture = picture_of(to_eight_bits(samples, value_range), value_range)
    return noted(picture, **span_of(samples, value_range))


def _grey(file: Any, frame: int) -> tuple[NDArray[Any], ValueRange | None]:
    """In the modality's units, and their range. No window applies, as each file has its own."""
    from pydicom.pixels.processing import apply_modality_lut

    stored, units = _frame(file, frame), _units(file, frame)
    if tables := units.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, units), (0, 2 ** tables[0].LUTDescriptor[2] - 1)
    slope = float(units.get("RescaleSlope") or 1)
    intercept = float(units.get("RescaleIntercept") or 0)
    is_ct = file.get("Modality") == "CT" or units.get("RescaleType") == "HU"
    if (slope, intercept) == (1, 0):
        return stored, HOUNSFIELD if is_ct else _stored_range(file, stored)
    values = stored * np.float32(slope) + np.float32(intercept)
    # PET gives every slice a slope of its own, so the range must not follow from that.
    return values, HOUNSFIELD if is_ct else _SIGNED_16_BIT if intercept < 0 else FULL_16_BIT


def _units(file: Any, frame: int) -> Any:
    for name, place in zip(_FRAME_GROUPS, (frame, 0), strict=True):
        groups = file.get(name) or []
        if place < len(groups) and (found := groups[place].get("PixelValueTransformationSequence")):
            return found[0]
    return file


def _colour(file: Any) -> tuple[NDArray[Any], ValueRange | None]:
    from pydicom.pixels.processing import apply_color_lut

    stored = _frame(file, 0)  # in RGB, where the file has YCbCr
    if file.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(stored, file), FULL_16_BIT
    if stored.shape[2:] != (3,):
        raise UnreadableImage("a DICOM file of this colour model is not supported")
    return stored, _stored_range(file, stored)


def _stored_range(file: Any, stored: NDArray[Any]) -> ValueRange | None:
    if stored.dtype.kind == "f":
        return None
    levels = 2**file.BitsStored
    return (-levels // 2, levels // 2 - 1) if stored.dtype.kind == "i" else (0, levels - 1)


def _frame(file: Any, index: int) -> NDArray[Any]:
    from pydicom.pixels.utils import pixel_array
    from pydicom.uid import AllTransferSyntaxes, MPEGTransferSyntaxes

    syntax = file.file_meta.TransferSyntaxUID
    if syntax not in AllTransferSyntaxes or syntax in MPEGTransferSyntaxes:
        raise UnreadableImage("the DICOM file holds video, or has an unknown transfer syntax")
    try:
        return pixel_array(file, index=index)
    except RuntimeError:  # no decoder is installed, or all have failed
        raise UnreadableImage(
            f"the DICOM file's pixels, in {syntax.name}, are damaged or need another of pydicom's "
            "decoders: pip install 'pylibjpeg[libjpeg,openjpeg]'"
        ) from None


@contextmanager
def _quoting_nothing(reason: str) -> Iterator[None]:
    """pydicom quotes what it cannot parse, and in a damaged file that may be a patient's name."""
    logger = logging.getLogger("pydicom")
    with _quiet, warnings.catch_warnings(action="ignore"):
        level = logger.level
        logger.setLevel(logging.CRITICAL + 1)
        try:
            yield
        except (UnreadableImage, MemoryError):
            raise
        except Exception:
            raise UnreadableImage(reason) from None
        finally:
            logger.setLevel(level)
