import numpy as np
import pandas as pd
import pytest

from driftguard import DriftguardWarning
from tests.containers.making import aged, counting, film, names_in, numbered, pack
from tests.images.reading import encoded, flat, levels, write
from tests.monitored_site import Site

pytestmark = pytest.mark.filterwarnings("error::driftguard.DriftguardWarning")


def with_others(folder):
    aged(film(folder / "a.mp4", counting(10)))
    pack(folder / "a.tar", {"member.png": flat(2)})
    np.save(folder / "a.npy", np.zeros((20, 20), np.uint8))
    write(folder, {"a.dcm": flat(3), "b.dicom": flat(4)})


def test_beside_images_other_files_are_read_only_if_asked_for(tmp_path):
    with_others(tmp_path)
    write(tmp_path, numbered(1))
    assert names_in(tmp_path) == names_in(tmp_path / "*") == ["0.png"]
    asked = [names_in(tmp_path / f"**/*.{suffix}") for suffix in ("mp4", "tar", "npy", "dcm")]
    assert asked == [["a.mp4#t=0.000"], ["member.png"], ["a.npy"], ["a.dcm"]]
    (tmp_path / "0.png").unlink()
    with pytest.warns(DriftguardWarning, match=r"Ignored.* 1 \.dcm file"):
        assert names_in(tmp_path) == ["member.png"]
    for name in ("a.mp4", "a.tar", "a.npy"):
        (tmp_path / name).unlink()
    assert names_in(tmp_path) == ["a.dcm", "b.dicom"]


def test_the_tables_that_describe_shards_are_not_read_in_their_place(tmp_path):
    pack(tmp_path / "00000.tar", numbered(2))
    pd.DataFrame({"path": ["/elsewhere/a.png"]}).to_parquet(tmp_path / "00000.parquet")
    assert levels(tmp_path) == [0, 1]


def test_a_folder_that_is_named_like_a_file_is_a_folder(tmp_path):
    write(tmp_path / "run.mp4", numbered(2))
    assert levels(tmp_path / "run.mp4") == [0, 1]


def test_a_monitor_of_images_ignores_other_files_even_while_it_has_no_image(tmp_path):
    site = Site(tmp_path)
    paths = site.add(3)
    with_others(site.incoming)
    assert site.run().n_taken == 3
    for path in paths:
        path.unlink()
    assert ((outcome := site.run()).n_taken, outcome.n_skipped, outcome.warnings) == (0, 0, [])
    site.configure(source="incoming/*.mp4")
    assert site.run().n_taken == 1


def test_a_monitor_of_clips_says_when_images_hide_them(tmp_path):
    site = Site(tmp_path)
    film(site.incoming / "1.mp4", counting(20))
    assert site.run().n_taken == 2
    (thumbnail,) = site.add(1)
    film(site.incoming / "2.mp4", counting(30))
    assert "/**/*.mp4" in site.run().warnings[0]
    site.configure(frame_rate=1)
    assert (site.run().n_taken, thumbnail.exists()) == (3, True)


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("JPEGImages", "SegmentationClass"),
        ("JPEGImages", "SegmentationObject"),
        ("train/images", "train/masks"),
        ("bottle/test/good", "bottle/ground_truth"),
        ("leftImg8bit/train", "gtFine"),
        ("images/training", "annotations"),
        ("imagesTr", "labelsTr"),
        ("img_dir", "ann_dir"),
    ],
)
def test_masks_beside_their_images_are_left_out_and_named(tmp_path, images, masks):
    files = numbered(2, prefix=f"{images}/") | numbered(2, 100, f"{masks}/")
    write(tmp_path / "set", files)
    for source in (tmp_path / "set", pack(tmp_path / "set.zip", files)):
        with pytest.warns(DriftguardWarning, match=f"2 files in {masks}/ were left out"):
            assert levels(source) == [0, 1]
    assert levels(tmp_path / "set" / masks) == levels(tmp_path / f"s*/{masks}/*") == [100, 101]


@pytest.mark.parametrize("names", [("mask/1.png", "no_mask/1.png"), ("1.png", "1_mask.png")])
def test_what_only_may_be_masks_is_read_with_a_warning(tmp_path, names):
    write(tmp_path, dict.fromkeys(names, flat(1)))
    with pytest.warns(DriftguardWarning, match="mask.* are read as images"):
        assert levels(tmp_path) == [1, 1]


def test_a_monitor_leaves_masks_out(tmp_path):
    site = Site(tmp_path)
    site.add(3, "images"), site.add(3, "masks")
    assert (outcome := site.run()).n_taken == 3
    assert "masks/ were left out" in outcome.warnings[0]


def test_unknown_suffixes_are_counted_and_can_be_asked_for(tmp_path):
    site = Site(tmp_path)
    write(site.incoming, {f"{n}.frame": encoded(im) for n, im in enumerate(site.pictures(3))})
    with pytest.warns(DriftguardWarning, match=r"only 3 \.frame files.*\*\.frame"):
        assert levels(site.incoming) == []
    assert "3 .frame files" in site.run().warnings[0]
    site.configure(source="incoming/**/*.frame")
    assert site.run().n_taken == 3


def test_files_without_a_suffix_are_read_by_content(tmp_path):
    write(tmp_path, {"README": b"words"})
    with pytest.warns(DriftguardWarning, match="1 suffixless file"):
        assert levels(tmp_path) == []
    (tmp_path / "README").unlink()
    write(tmp_path, {"1.2.840.7": flat(1), "IM0002": flat(2), "notes.txt": b""})
    assert levels(tmp_path) == [1, 2]


@pytest.mark.parametrize("name", ["depth", "1st_manual", "road_masks"])
def test_a_folder_that_may_hold_other_maps_is_named(tmp_path, name):
    write(tmp_path, numbered(1, prefix="rgb/") | numbered(1, prefix=f"{name}/"))
    with pytest.warns(DriftguardWarning, match=f"{name}/ are read as images"):
        assert levels(tmp_path) == [0, 0]


def test_a_monitor_with_a_frame_rate_says_that_it_leaves_images(tmp_path):
    site = Site(tmp_path, frame_rate=1)
    site.add(1)
    assert any("only video is read" in warning for warning in site.run().warnings)
