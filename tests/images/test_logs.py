"""Base64 cells, and the JSON Lines that endpoints capture."""

import base64
import gzip
import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from driftguard import DriftguardError, DriftguardWarning, read_table
from driftguard.images.finding import find_images
from driftguard.images.sources.source import key_of
from tests.images.reading import encoded, flat, levels, write
from tests.monitored_site import Site

NOON = "2024-03-05T12:00:00Z"
NOISE = encoded(Image.fromarray(np.random.default_rng(0).integers(0, 256, (999, 999), np.uint8)))


def b64(content):
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def sagemaker(data, encoding="BASE64"):
    output = {"data": b64(json.dumps({"p": [0.25, 0.75], "mask": b64(flat(99))}))}
    return {
        "captureData": {
            "endpointInput": {"mode": "INPUT", "data": data, "encoding": encoding},
            "endpointOutput": output | {"mode": "OUTPUT", "encoding": "BASE64"},
        },
        "eventMetadata": {"eventId": "e-1", "inferenceTime": NOON},
    }


SPELLINGS = {
    "plain": b64,
    "data URL": lambda content: f"data:image/png;base64,{b64(content)}",
    "URL-safe, unpadded": lambda content: base64.urlsafe_b64encode(content).decode().rstrip("="),
    "wrapped": lambda content: base64.encodebytes(content).decode(),
    "bytes": base64.b64encode,
}
CAPTURES = {
    "flat": lambda text: {"image": text, "time": NOON},
    "web log": lambda text: {"path": "/predict", "ts": NOON, "body": {"frame": text}},
    "chat": lambda text: {
        "timestamp": NOON,
        "messages": [{"content": [{"text": "?"}, {"image_url": {"url": f"data:;base64,{text}"}}]}],
    },
    "TensorFlow Serving": lambda text: {"@timestamp": NOON, "instances": [{"b64": text}]},
    "SageMaker, a file": sagemaker,
    "SageMaker, text": lambda text: sagemaker(text, "CSV"),
    "SageMaker, encoded text": lambda text: sagemaker(b64(text)),
    "SageMaker, JSON": lambda text: sagemaker(json.dumps({"inputs": text}), "JSON"),
    "SageMaker, encoded JSON": lambda text: sagemaker(b64(json.dumps({"inputs": text}))),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("column", ["image", "url", "image_base64", "payload"])
def test_a_base64_cell_is_the_file_that_it_encodes(tmp_path, spelling, column):
    frame = pd.DataFrame({"n": [1, 2], column: map(SPELLINGS[spelling], [NOISE, flat(2)])})
    frame.to_csv(tmp_path / "a.csv")
    frame.to_parquet(tmp_path / "a.parquet")
    for table in (frame, frame[column], tmp_path / "a.csv", tmp_path / "a.parquet"):
        items = list(find_images(table))
        assert [item.read() for item in items] == [NOISE, flat(2)]
        assert max(len(item.name) for item in items) < 200


def test_base64_needs_no_header(tmp_path):
    write(tmp_path, {"a.tsv": f"7\t{b64(NOISE)}\ta, b\n8\t{b64(flat(2))}\tc\n".encode()})
    assert [item.read() for item in find_images(tmp_path / "a.tsv")] == [NOISE, flat(2)]


def test_bad_base64_is_skipped_by_row():
    cells = [b64(flat(1))[:-9] + "!*", b64(NOISE)[:32_767], b64(b"words " * 999), b64(flat(4))]
    damaged, cut, other, sound = levels(pd.DataFrame({"image": cells}))
    assert (damaged, sound) == ("its base64 is damaged", 4)
    assert "Excel" in cut
    assert "not an image" in other


def test_base64_beside_a_path_is_not_taken_again_after_release_1(tmp_path):
    site = Site(tmp_path, source="log.csv", window=50)
    cells = [b64(encoded(image)) for image in site.pictures(3)]
    frame = pd.DataFrame({"path": ["old.png", "up.png", "up.png"], "image": cells})
    frame[:0].to_csv(tmp_path / "log.csv")
    site.run()
    key = key_of("old.png", None, None).hex()
    site.sql(f"INSERT INTO seen (monitor, key) VALUES ('line', x'{key}') RETURNING key")
    frame.to_csv(tmp_path / "log.csv")
    assert site.run().n_taken == 2


@pytest.mark.parametrize("form", CAPTURES)
def test_a_captures_image_and_time_are_found(tmp_path, form):
    records = [CAPTURES[form](b64(flat(level))) for level in (1, 2)]
    write(tmp_path, {"endpoint/2024/03/05/12/a.jsonl": lines(*records)})
    assert levels(tmp_path) == [1, 2]
    assert {item.time for item in find_images(tmp_path)} == {datetime(2024, 3, 5, 12, tzinfo=UTC)}


def test_nested_fields_can_be_named(tmp_path):
    write(tmp_path, {"a.jsonl": lines(sagemaker(b64(flat(1))))})
    output = "captureData.endpointOutput.data"
    named = {"id": "eventMetadata.eventId", "probabilities": f"{output}.p"}
    (item,) = read_table(tmp_path / "a.jsonl", **named)
    assert (item.logged().id, item.logged().prediction.confidence) == ("e-1", 0.75)
    assert levels(read_table(tmp_path / "a.jsonl", image=f"{output}.mask")) == [99]


def test_each_image_of_a_request_has_its_own_outputs(tmp_path):
    record = {"instances": [{"b64": b64(flat(n))} for n in (1, 2)], "p": [[1, 0], [0, 1]]}
    write(tmp_path, {"a.jsonl": lines(record)})
    items = list(read_table(tmp_path / "a.jsonl", probabilities="p"))
    assert (levels(items), [i.logged().prediction.predicted for i in items]) == ([1, 2], ["0", "1"])


TWO = [{"file_name": "a.png"}, {"image": b64(flat(2))}]
SAVED_AS = {
    "a.ndjson": b"\xef\xbb\xbf" + lines(*TWO).replace(b"\n", b"\r\n\r\n"),
    "a.jsonl": lines(*TWO).strip(),
    "A.JSONL.gz": gzip.compress(lines(*TWO)),
    "part-0.json": lines(*TWO),
    "list.json": json.dumps(TWO, indent=2).encode(),
    "a.csv.gz": gzip.compress(f"image\na.png\n{b64(flat(2))}\n".encode()),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_log_gives_the_same_however_it_was_saved(tmp_path, name):
    write(tmp_path, {name: SAVED_AS[name], "a.png": flat(1)})
    assert levels(tmp_path / name) == [1, 2]


def test_a_bad_line_is_skipped_alone(tmp_path):
    write(tmp_path, {"a.jsonl": lines({"ping": 1}, 7) + b"{broken\n" + lines(TWO[1]) + b'{"ima'})
    cut = "the line is cut short, or is not JSON"
    expected = ["the row names no image", "it is not a JSON object", cut, 2, cut]
    assert levels(tmp_path / "a.jsonl") == expected


def test_a_file_without_images_does_not_stop_the_others(tmp_path):
    write(tmp_path, {"1.jsonl": lines({"ping": 1}), "2.jsonl": lines(TWO[1])})
    with pytest.warns(DriftguardWarning, match=r"1\.jsonl has no field"):
        assert levels(tmp_path) == [2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", lines({"a": {"b": 1}}), r"no field that holds.*a, a\.b.*image=NAME"),
        ("a.jsonl", lines({"l": b64(flat(1)), "r": b64(flat(2))}), "several fields: l, r"),
        ("a.jsonl", b"path\na.png\n", "not JSON Lines"),
        ("a.jsonl", lines(*TWO).decode().encode("utf-16"), "not UTF-8"),
        ("a.jsonl.gz", gzip.compress(lines(*TWO))[:-9], "cut short"),
        ("a.json", b'{\n"images": [', "is not JSON"),
        ("a.json", b'{\n"a": 1}', "not JSON Lines, a list of records, or COCO"),
        ("a.csv", f"l,r\n{b64(flat(1))},{b64(flat(2))}".encode(), "several columns: l, r"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_log_of_images_names_the_cause(tmp_path, name, content, message):
    write(tmp_path, {name: content})
    with pytest.raises(DriftguardError, match=message):
        levels(tmp_path / name)


def test_a_monitor_follows_a_log_that_grows_and_is_rotated(tmp_path):
    site = Site(tmp_path, window=50, columns={"image": "frame"})
    pictures = [b64(encoded(image)) for image in site.pictures(3)]
    whole = lines(*({"frame": text, "thumb": pictures[0], "time": NOON} for text in pictures))
    log, passes = site.incoming / "log.jsonl", []
    for content in (whole[:-50], whole):
        log.write_bytes(content)
        passes.append(site.run())
    log.rename(site.incoming / "log-1.jsonl")
    passes.append(site.run())
    assert [(done.n_taken, done.n_skipped) for done in passes] == [(2, 0), (1, 0), (0, 0)]
