import logging
import sys
import warnings
import zipfile
from io import BytesIO

import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from driftguard import DriftguardWarning, Reference, Settings, score
from driftguard.images.decoding.decode import decode
from driftguard.images.item import UnreadableImage
from tests.images.reading import encoded, pixels, why_skipped, write
from tests.pictures import blurred, scenes

SCENE = scenes(1, seed=0)[0]
COLOUR, GREY = np.asarray(SCENE), np.asarray(SCENE.convert("L"))
PATIENT = "Quixote"


def twelve_bit(picture):
    return np.rint(np.asarray(picture) / 255 * 4095).astype(np.uint16)


def dataset(samples, model="MONOCHROME2", bits=None, **tags):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.SOPClassUID, file.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "1.2.3"
    file.SpecificCharacterSet, file.Modality = "ISO_IR 100", "DX"
    file.PatientName = file.PatientID = file.AdditionalPatientHistory = PATIENT
    file.InstitutionName = file.StudyComments = PATIENT
    bits = bits or min(12, 8 * samples.itemsize)
    file.set_pixel_data(samples, model, bits, generate_instance_uid=False)
    file.update(tags)
    return file


def saved(file, syntax=None):
    file.file_meta.TransferSyntaxUID = syntax or file.file_meta.TransferSyntaxUID
    file.save_as(buffer := BytesIO(), enforce_file_format=True)
    return buffer.getvalue()


def dicom(*arguments, **tags):
    return saved(dataset(*arguments, **tags))


def compressed(frame, syntax, samples=GREY, model="MONOCHROME2"):
    file = dataset(samples, model)
    file.PixelData = encapsulate([frame])
    file["PixelData"].VR = "OB"
    return saved(file, syntax)


def error(content, expected, **options):
    return np.abs(pixels(content, **options) - expected).mean()


def test_the_stored_bits_give_the_range_and_no_window_applies():
    assert error(dicom(GREY), GREY) == 0
    assert error(dicom(twelve_bit(GREY), WindowCenter=500, WindowWidth=100), GREY) == 0
    assert error(dicom(twelve_bit(GREY) // 4), GREY / 4) < 0.5
    assert error(dicom(twelve_bit(GREY), bits=16), GREY, value_range=(0, 4095)) == 0


def test_monochrome1_is_shown_as_monochrome2_is():
    assert error(dicom(4095 - twelve_bit(GREY), "MONOCHROME1"), GREY) == 0
    assert error(dicom(255 - GREY, "MONOCHROME1"), GREY) == 0


def test_equal_hounsfield_units_give_equal_pixels_however_they_are_stored():
    units = twelve_bit(GREY).astype(np.int16) - 1024
    transform, group = Dataset(), Dataset()
    transform.RescaleSlope, transform.RescaleIntercept = 1, -1024
    group.PixelValueTransformationSequence = [transform]
    for content in (
        dicom(units, bits=16, Modality="CT"),
        dicom(twelve_bit(GREY), Modality="CT", RescaleSlope=1, RescaleIntercept=-1024),
        dicom(units * 2, bits=16, Modality="CT", RescaleSlope=0.5, RescaleIntercept=0),
        dicom(twelve_bit(GREY), Modality="CT", SharedFunctionalGroupsSequence=[group]),
    ):
        assert error(content, GREY) == 0
        assert error(content, np.interp(units, [0, 2000], [0, 255]), value_range=(0, 2000)) < 0.5


def test_a_slope_for_each_slice_does_not_stretch_it():
    counts = GREY.astype(np.uint16)
    for slope in (2, 64):
        content = dicom(counts * (256 // slope), bits=16, RescaleSlope=slope, RescaleIntercept=0)
        assert error(content, GREY) < 1


def test_colour_in_every_model():
    assert error(dicom(COLOUR, "RGB"), COLOUR) == 0
    assert error(dicom(np.asarray(SCENE.convert("YCbCr")), "YBR_FULL"), COLOUR) < 2
    planar = dicom(
        COLOUR, "RGB", PlanarConfiguration=1, PixelData=COLOUR.transpose(2, 0, 1).tobytes()
    )
    assert error(planar, COLOUR) == 0
    indexed = SCENE.quantize()
    file = dataset(np.asarray(indexed), "PALETTE COLOR")
    for at, colour in enumerate(("Red", "Green", "Blue")):
        table = np.array(indexed.getpalette()[at::3], "<u2") * 257
        file.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        file.add_new(f"{colour}PaletteColorLookupTableData", "OW", table.tobytes())
    assert error(saved(file), np.asarray(indexed.convert("RGB"))) == 0


def test_transfer_syntaxes_are_read_or_named():
    for syntax in (uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian):
        assert error(saved(dataset(twelve_bit(GREY)), syntax), GREY) == 0
    packed = dataset(twelve_bit(GREY))
    packed.compress(uid.RLELossless)
    assert error(saved(packed), GREY) == 0
    jpeg = compressed(encoded(SCENE, "JPEG"), uid.JPEGBaseline8Bit, COLOUR, "YBR_FULL_422")
    assert error(jpeg, COLOUR) < 5
    codestream = encoded(SCENE.convert("L"), "JPEG2000", no_jp2=True)
    assert error(compressed(codestream, uid.JPEG2000Lossless), GREY) == 0
    reason = why_skipped(compressed(bytes(100), uid.JPEGLSLossless))
    assert "JPEG-LS" in reason
    assert "pip install" in reason
    assert "video" in why_skipped(compressed(bytes(100), uid.MPEG4HP41))


def test_an_old_file_without_a_preamble():
    file = dataset(GREY)
    del file.file_meta
    file.save_as(buffer := BytesIO(), implicit_vr=True, little_endian=True)
    assert error(buffer.getvalue(), GREY) == 0


def test_of_several_frames_the_first_is_read_and_that_is_said():
    content = dicom(np.stack([GREY, 255 - GREY, GREY // 2, GREY // 3, GREY // 4]))
    assert error(content, GREY) == 0
    assert error(content, 255 - GREY, bands=(2,)) == 0
    assert "only 5 bands" in why_skipped(content, bands=(6,))
    with pytest.warns(DriftguardWarning, match="5 pages or frames"):
        score([content])


def test_a_range_that_flattens_the_picture_is_named():
    with pytest.warns(DriftguardWarning, match=r"value_range=\(0, 4095\)"):
        score([dicom(twelve_bit(GREY), bits=16)])


def test_what_cannot_be_read_names_the_cause(monkeypatch):
    report = dataset(GREY)
    del report.PixelData
    assert "holds no image" in why_skipped(saved(report))
    assert "cut short" in why_skipped(dicom(GREY)[:-500])
    assert "max_pixels" in why_skipped(dicom(GREY, Rows=60_000, Columns=60_000))
    content = dicom(GREY)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    assert "'dicom' extra" in why_skipped(content)


def test_a_damaged_file_is_never_quoted(caplog):
    caplog.set_level(logging.DEBUG)
    intact = dicom(twelve_bit(GREY[:8, :8]), RescaleSlope=2, RescaleIntercept=0)
    rng, said = np.random.default_rng(0), []
    with warnings.catch_warnings(record=True, action="always") as caught:
        for at in range(132, len(intact) - 128):  # any length may then take in the name after it
            damaged = bytearray(intact)
            damaged[at] = rng.integers(40, 200)
            try:
                decode(bytes(damaged), max_pixels=10**6)
            except UnreadableImage as reason:
                said += [str(reason), str(reason.__cause__)]
    assert len(said) > 100
    assert PATIENT.lower() not in f"{said} {[w.message for w in caught]} {caplog.text}".lower()


@pytest.mark.parametrize(
    ("tags", "shown"),
    [
        ({}, True),
        ({"BurnedInAnnotation": "YES"}, False),
        ({"Modality": "US"}, False),
        ({"Modality": "US", "BurnedInAnnotation": "NO"}, True),
    ],
)
def test_pixels_that_may_show_a_name_are_not_kept(tags, shown):
    assert score([dicom(GREY, **tags)]).table.filled("preview").tolist() == [shown]


@pytest.mark.parametrize("tags", [{}, {"BurnedInAnnotation": "YES"}], ids=["plain", "burned in"])
def test_from_folders_to_a_report_without_the_patient(tmp_path, tags):
    good = [image.convert("L") for image in scenes(130, seed=1)]
    for folder, images in (("good", good[:110]), ("new", map(blurred, good[110:]))):
        files = {f"{n}.dcm": dicom(twelve_bit(image), **tags) for n, image in enumerate(images)}
        write(tmp_path / folder, files | {"cut.dcm": files["0.dcm"][:700]})
    Reference.build(tmp_path / "good", settings=Settings(tiles=1)).save(tmp_path / "chest.ref")
    result = Reference.load(tmp_path / "chest.ref").check(tmp_path / "new")
    result.save_html(tmp_path / "report.html")
    assert (result.status, len(result.skipped)) == ("drift", 1)
    report, stored = (tmp_path / "report.html").read_text(), zipfile.ZipFile(tmp_path / "chest.ref")
    assert ("data:image/jpeg" in report) == (not tags)
    assert PATIENT not in report + repr([stored.read(name) for name in stored.namelist()])
