"""Annotation files as lists of images."""

import json

import pandas as pd
import pytest
from PIL import Image

from driftguard import DriftguardWarning, read_table
from tests.images.reading import flat, levels, write
from tests.monitored_site import Site

NAMES = ["a.png", "b.png", "a.png", "./a.png"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write(tmp_path, {"a.png": flat(1), "b.png": flat(2)})
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "header",
    [
        "filename,width,height,class,xmin,ymin,xmax,ymax",
        "image,x1,y1,x2,y2,time",
        "image_name,label_name,bbox_x,bbox_y,bbox_width,bbox_height",
        "filename,file_size,region_count,region_id,region_shape_attributes",
        "path,id,Center X,Center Y,w,h",
        "file,bbox",
        "path,label",
    ],
)
def test_a_file_counts_once_however_many_boxes_it_has(folder, header):
    first, *others = header.split(",")
    cells = {name: "2024-03-05" if name == "time" else range(4) for name in others}
    frame = pd.DataFrame({first: NAMES} | cells)
    frame.to_csv("boxes.csv")
    frame.to_parquet("boxes.parquet")
    frame.to_json("boxes.jsonl", orient="records", lines=True)
    for table in (frame, "boxes.csv", "boxes.parquet", "boxes.jsonl"):
        assert levels(table) == [1, 2]


def test_so_does_an_image_that_each_row_holds():
    assert levels(pd.DataFrame({"image": [flat(1), flat(1), flat(2)], "bbox": "1 2"})) == [1, 2]


def test_a_label_makes_no_repeats_of_frozen_frames_or_of_a_frames_index():
    assert levels(pd.DataFrame({"image": [flat(1)] * 3, "label": "ok"})) == [1, 1, 1]
    images = [Image.new("L", (8, 6), level) for level in (1, 2)]
    for beside in ("label", "bbox"):
        joined = pd.concat(pd.DataFrame({"image": [image], beside: "1"}) for image in images)
        assert levels(joined) == [1, 2]


def test_the_repeated_rows_of_a_log_all_count(folder):
    times = pd.date_range("2024-03-05", periods=4, freq="min")
    boxes = pd.DataFrame({"path": NAMES, "xmin": 0, "ymin": 0})
    assert levels(boxes.assign(time=times)) == [1, 2, 1, 1]
    assert levels(read_table(boxes.assign(request=range(4)), id="request")) == [1, 2, 1, 1]
    assert levels(pd.DataFrame({"image": [flat(1)] * 3})) == [1, 1, 1]
    with pytest.warns(DriftguardWarning, match=r"named again by 2 of the rows.*a\.png"):
        assert levels(pd.DataFrame({"path": NAMES, "request_id": range(4)})) == [1, 2, 1, 1]


def coco(names, **options):
    images = [
        {"id": n, "file_name": name, "date_captured": 0, "flickr_url": "elsewhere/x.jpg"}
        for n, name in enumerate(names)
    ]
    boxes = [{"id": n, "image_id": 0, "category_id": 1, "bbox": [0, 0, 2, 2]} for n in range(5)]
    return json.dumps({"annotations": boxes, "images": images}, **options).encode()


@pytest.mark.parametrize(
    ("file", "images"),
    [
        ("train/_annotations.coco.json", "train"),
        ("labels.json", "data"),
        ("annotations/instances_val2017.json", "val2017"),
        ("annotations/instances_default.json", "images/default"),
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_coco_lists_its_images_wherever_tools_put_them(tmp_path, file, images, indent):
    write(tmp_path / images, {"a.png": flat(1), "b.png": flat(2), "unlisted.png": flat(3)})
    write(tmp_path, {file: coco(["gone.png", *NAMES], indent=indent)})
    assert levels(tmp_path / file) == ["the file does not exist", 1, 2]


def test_a_monitor_takes_a_coco_files_images_once(tmp_path):
    site = Site(tmp_path, source="incoming/labels.json", window=50)
    paths = site.add(3, "data")
    write(site.incoming, {"labels.json": coco(path.name for path in paths)})
    assert site.run().n_taken == 3
    for path in paths:
        path.unlink()
    again = site.run()
    assert (again.n_taken, again.n_unsettled) == (0, 0)
