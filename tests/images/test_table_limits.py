"""Tables far past each limit, and tables that are damaged at random."""

import base64
import gzip
import json
import random
import tracemalloc
import warnings
from contextlib import suppress

import pytest

from driftguard import DriftguardError, read_table
from driftguard.images.finding import find_images
from driftguard.images.item import UnreadableImage
from driftguard.storage.names import public_name
from driftguard.storage.places import Place
from tests.images.reading import flat, write
from tests.images.test_limits import under_caps  # noqa: F401
from tests.images.test_logs import CAPTURES, b64, lines

MIB = 2**20


@pytest.mark.parametrize(
    ("name", "start", "filler", "message"),
    [
        ("a.jsonl.gz", b'{"image": "', b"A", "a line of over 33,554,432 characters"),
        ("a.jsonl.gz", b'{"a": [', b"[],", "1,048,576 characters that are not base64"),
        ("a.csv.gz", b"image\n", b"A", "a line of over 33,554,432 characters"),
        ("a.csv.gz", b'path\n"', b"A" * 999 + b"\n", "line 2 is not CSV"),
        ("a.json.gz", b"[\n", b" ", "past the limit of 256 MiB"),
        ("a.json.gz", b"[\n", b"[],", "5,000,000 lists and objects"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_gigabyte_is_refused_in_little_memory(tmp_path, under_caps, name, start, filler, message):  # noqa: F811
    piece = gzip.compress(filler * (MIB // len(filler)))
    write(tmp_path, {name: gzip.compress(start) + piece * 1024})
    (refusal,) = under_caps(tmp_path / name)
    assert message in refusal


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_memory_does_not_grow_with_a_log(tmp_path, name):
    text = b64(flat(1) + bytes(30_000))
    row = lines({"image": text}) if name == "a.jsonl" else f"{text}\n".encode()

    def peak(count):
        write(tmp_path, {name: b"image\n" * (name == "a.csv") + row * count})
        tracemalloc.start()
        assert sum(1 for _ in find_images(tmp_path / name)) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(50) * 1.5 > peak(500)


IMAGE = b64(flat(1))
SAMPLES = {
    "a.jsonl": lines(*(form(IMAGE) | {"p": [0.5, 0.5]} for form in CAPTURES.values())),
    "a.csv": f"id,image,time,xmin,ymin,p\n1,{IMAGE},2024-03-05,1,2,[1 0]\n2,a.png,,3,4,\n".encode(),
    "a.tsv": f"1\tdata:image/png;base64,{IMAGE}\n".encode(),
    "a.json": json.dumps({"images": [{"file_name": "a.png", "p": [1, 0]}] * 2}, indent=1).encode(),
}
PIECES = [*(bytes([c]) for c in b'{}[]",:;\n\r\t\0\\=~'), b"null", b"1e999", b"\\ud800", b"\\u0000"]
VALUES = [None, True, -1, 1e308, 10**30, "", "\ud800", "{", [], [[]], {}, {"bytes": 1}, [IMAGE, 1]]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        content[at : at + rng.choice([0, 1, 1, 30])] = rng.choice(PIECES)
    return bytes(content)


def with_an_odd_value(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice([*value] if isinstance(value, dict) else range(len(value)))
        value[key] = with_an_odd_value(value[key], rng)
        return value
    return rng.choice(VALUES)


def images_or_refusal(path):
    """Any other exception fails the test."""
    with suppress(DriftguardError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        items = list(find_images(path))
        for item in items:
            item.name.encode()
            with suppress(UnreadableImage):
                item.read()
        with suppress(DriftguardError):
            [item.logged and item.logged() for item in read_table(path, probabilities="p")]
        return len(items)
    return None


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_table_gives_images_or_a_refusal(tmp_path, name):
    rng, outcomes = random.Random(0), set()
    for _ in range(150):
        write(tmp_path, {name: mutated(SAMPLES[name], rng)})
        outcomes.add(images_or_refusal(tmp_path / name))
    assert len(outcomes) > 1


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_field_of_any_type_gives_images_or_a_refusal(tmp_path, name):
    rng, outcomes = random.Random(0), set()
    records = SAMPLES[name].splitlines() if name == "a.jsonl" else [SAMPLES[name]]
    for _ in range(200):
        write(tmp_path, {name: lines(with_an_odd_value(json.loads(rng.choice(records)), rng))})
        outcomes.add(images_or_refusal(tmp_path / name))
    assert {None, 1} <= outcomes


def test_json_may_nest_without_end(tmp_path):
    deep = base64.b64encode(b"[" * 100_000).decode()
    records = lines({"image": IMAGE, "body": {"encoding": "BASE64", "data": deep}})
    write(
        tmp_path,
        {"a.jsonl": b"[" * 100_000 + b"\n" + b'{"a":' * 500 + b"1" + b"}" * 500 + b"\n" + records},
    )
    assert images_or_refusal(tmp_path / "a.jsonl") == 3


def test_any_url_gives_a_place_or_a_refusal():
    rng, places = random.Random(0), 0
    for _ in range(2000):
        rest = "".join(rng.choices([*"a1:/@#?[]%. ", "://", "::"], k=rng.randint(0, 14)))
        url = f"{rng.choice(['ftp', 'sftp', 'http'])}://{rest}"
        assert len(public_name(url)) <= len(url)
        with suppress(DriftguardError):
            places += bool(Place.at(url))  # which connects to nothing yet
    assert places > 500
