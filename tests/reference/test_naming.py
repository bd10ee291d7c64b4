import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from driftguard.reference.naming import Names

MOMENTS = [datetime(2026, 3, 9, tzinfo=UTC) + step * timedelta(minutes=97) for step in range(120)]


def filled(template, kinds=("cat", "dog", "eel")):
    """`n` runs on through all the names, and `i` starts again with each kind."""
    each = len(MOMENTS) // len(kinds)
    return [
        template.format(n=n, i=n % each, t=t, unix=int(t.timestamp()), kind=kinds[n // each])
        for n, t in enumerate(MOMENTS)
    ]


@pytest.mark.parametrize(
    "template",
    [
        "/data/cam 2/frame_{n:05}.jpg",
        "s3://bucket/IMG{n}.JPG",
        "{n}_cam_image_array_.jpg",
        "C:\\line\\{n:06}.png",
        "/d/frame_{n}_{unix:x}.jpg",
        "/d/{unix}.jpg",
        "/d/{unix}123.jpg",
        "/d/east-{t:%Y%m%d%H%M%S}.jpg",
        "/d/{t:%Y%m%dT%H%M%SZ}.jpg",
        "/d/snapshot-{t:%Y-%m-%d_%H-%M-%S}.jpg",
        "/d/{t:%Y-%m-%d %H.%M.%S}.jpg",
        "/d/01_{t:%y%m%d%H%M%S}_{i}_crop.jpg",
        "/d/{t:%Y-%m-%d}/garden_{t:%H%M%S}.jpg",
        "/d/{t:%Y/%m/%d/%H}/{n}.jpg",
        "/d/{t:%Y/%-m/%-d}/{t:%H-%M-%S}.jpg",
        "/d/{t:%d.%m.%Y}/{n}.jpg",
        "/d/date={t:%Y-%m-%d}/hour={t:%H}/{n}.jpg",
        "/d/{t:%Y/%B/%d}/{n}.jpg",
        "/d/day{t.day}/{n}.jpg",
    ],
)
def test_a_running_number_or_timestamp_is_found(template):
    names = Names(filled(template))
    assert (names.sorted_by_kind, names.running) == (False, True)


@pytest.mark.parametrize(
    "kinds",
    [
        ("cat", "golden_retriever", "Übung"),
        ("0", "1", "2"),
        ("n01440764", "n01443537"),
        ("may", "x"),
    ],
)
@pytest.mark.parametrize(
    "template",
    [
        "/d/train/{kind}/{n:04}.jpg",
        "/d/{kind}/{t:%Y%m%d_%H%M%S}.jpg",
        "/d/{kind}/{unix:x}.jpg",
        "/d/2026-03-14/{kind}_{i:03}.jpg",
        "/d/{kind}_{n:03}.jpg",
        "/d/{kind}.{i}.jpg",
        "/d/img-{kind}-{t:%Y-%m-%dT%H%M%S}.png",
    ],
)
def test_folders_and_prefixes_are_kinds_whatever_the_numbers(template, kinds):
    assert Names(filled(template, kinds)).sorted_by_kind


@pytest.mark.parametrize("template", ["image {n}", "row {n}", "/d/2026-03-14.parquet, row {n}"])
def test_names_that_were_made_up_say_nothing(template):
    names = Names(filled(template))
    assert (names.sorted_by_kind, names.running) == (False, False)


def test_random_names_say_nothing():
    rng = random.Random(0)
    names = Names(sorted(f"/d/{uuid.UUID(int=rng.getrandbits(128)).hex}.jpg" for _ in range(300)))
    assert (names.sorted_by_kind, names.running) == (False, False)


def test_numbered_files_that_a_list_sorts_by_class_are_not_running():
    assert not Names([f"/d/{n:04}.jpg" for start in range(3) for n in range(start, 900, 3)]).running


def test_one_stray_file_makes_no_second_kind():
    assert Names([*filled("/d/frame_{n}.jpg"), "/d/latest.jpg"]).running


def test_folders_that_alternate_explain_nothing():
    assert not Names(
        [f"/d/{'ok' if n % 3 else 'reject'}/{n}.jpg" for n in range(90)]
    ).sorted_by_kind
