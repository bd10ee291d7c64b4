"""`driftguard labels`, and what `history` and `versions accept` make of them."""

import numpy as np
import pandas as pd
import pytest

from driftguard import Reference
from driftguard.monitoring.labelling import joining
from driftguard.monitoring.labelling.classes import ModelClasses
from driftguard.monitoring.monitor_pass import MonitorPass
from tests.classifier import CLASSES, classified
from tests.logged_site import COLUMNS, LoggedSite, labelled_reference
from tests.monitored_site import DAY, NOON, Site
from tests.release.commands import command

pytestmark = pytest.mark.usefixtures("quick_publishing")


@pytest.fixture
def site(tmp_path):
    return LoggedSite(tmp_path, window=10)


@pytest.fixture(params=["sqlite", "postgresql"])
def any_site(tmp_path, request):
    top = {} if request.param == "sqlite" else {"ledger": request.getfixturevalue("postgres_url")}
    return LoggedSite(tmp_path, top=top, window=10)


def logged(site, count, **options):
    """With the class that the model gave, which is often wrong."""
    rows = site.log(count, margin=1, **options)
    return rows.assign(predicted=np.stack(rows.p).argmax(axis=1))


def judged(site, count, **options):
    rows = logged(site, count, **options)
    site.run()
    return rows


def give(site, ids, labels, *options, exits=0):
    pd.DataFrame({"id": [*ids], "label": [*labels]}).to_csv(site.folder / "l.csv", index=False)
    return command("labels", site.path, site.folder / "l.csv", *options, exits=exits)


def counts(site):
    return [(window["n_labelled"], window["n_correct"]) for window in site.history()]


def expected(rows, size=10):
    right = (rows.truth == rows.predicted).to_numpy()
    return [(size, part.sum()) for part in right.reshape(-1, size)]


def test_history_shows_measured_accuracy_beside_the_estimate(site):
    rows = judged(site, 20)
    before = command("history", site.path).out
    assert ("Estimated accuracy" in before, "Measured" in before) == (True, False)

    assert give(site, rows.request, rows.truth) == ("line: new labels 20, in windows 2\n", "")
    assert counts(site) == expected(rows)
    first = command("history", site.path, "--json").json()[0]
    assert 0 < first["measured_accuracy"] == first["n_correct"] / 10 < 1
    assert f"{first['measured_accuracy']:.0%} (10 labels)" in command("history", site.path).out


def test_a_few_labels_do_not_pass_for_the_windows_accuracy(site):
    rows = judged(site, 10)[:3]
    give(site, rows.request, rows.predicted)
    (window,) = site.history()
    assert (window["measured_accuracy"], window["accuracy_of_labelled"]) == (None, 1)
    shown = command("history", site.path).out
    assert "3 of 3 labelled*" in shown
    assert "100% (3" not in shown


def test_labels_come_in_instalments_again_and_corrected(site):
    rows = judged(site, 10)
    give(site, rows.request[:4], rows.predicted[:4])
    names = [CLASSES[index].upper() for index in rows.predicted]
    assert "new labels 6, unchanged 4" in give(site, rows.request, names).out
    assert counts(site) == [(10, 10)]
    wrong = (rows.predicted[:2] + 1) % 4
    assert "new labels 0, corrected 2" in give(site, rows.request[:2], wrong).out
    assert counts(site) == [(10, 8)]


def test_labels_wait_for_their_images_and_the_latest_wins(any_site):
    site, rows = any_site, logged(any_site, 15)
    give(site, rows.request, ["owl"] * 15)
    site.run()
    told = give(site, rows.request[10:], rows.truth[10:])
    assert f"No judged image has these ids: {rows.request[10]}, " in told.err
    give(site, rows.request[:10], rows.truth[:10])
    later = logged(site, 5)
    give(site, later.request, later.truth)
    site.run()
    assert counts(site) == expected(pd.concat([rows, later]))
    assert site.sql("SELECT count(*) FROM waiting_labels") == [(0,)]


def test_a_window_that_a_pass_judges_meanwhile_gets_its_labels(any_site, monkeypatch):
    site, rows = any_site, logged(any_site, 10)
    with MonitorPass(site.config, "line") as steps:
        steps.pull()
        steps.score()
        monkeypatch.setattr(joining._Join, "check_classes", lambda _: steps.judge())
        give(site, rows.request, rows.truth)
    assert counts(site) == expected(rows)


def test_labels_that_were_logged_count_and_can_be_corrected(tmp_path):
    site = LoggedSite(tmp_path, window=10, columns=COLUMNS | {"label": "checked"})
    rows = judged(site, 10, columns={"checked": [0] * 9 + [None]})
    assert counts(site) == [(9, (rows.predicted[:9] == 0).sum())]
    give(site, rows.request, rows.predicted)
    assert counts(site) == [(10, 10)]


def test_conflicts_are_left_out_and_other_classes_count_as_errors(site):
    rows = judged(site, 10)
    give(site, rows.request, rows.predicted)
    a, b, c, d = rows.request[:4]
    same = [rows.predicted[1], CLASSES[rows.predicted[1]]]
    told = give(site, [a, a, b, b, c, d], ["cat", "dog", *same, "yak", "NA"], exits=1)
    assert f"left out: {a} (cat or dog). " in told.err
    assert "errors: yak (1). Its classes: cat, dog, fox, owl." in told.err
    assert counts(site) == [(10, 9)]


def test_names_are_refused_for_a_model_that_has_only_indices(site):
    scores = labelled_reference().scores
    with pytest.warns(UserWarning, match="100 labels"):
        Reference.build(classified(scores[:100], labelled=True, classes=None)).save(
            site.folder / "line.ref"
        )
    rows = judged(site, 10)
    assert "No label was stored" in give(site, rows.request[:2], ["cat", "dog"], exits=1).err
    assert counts(site) == [(0, 0)]
    give(site, rows.request, rows.truth)
    assert counts(site) == expected(rows)


def test_classes_that_are_numbers_are_no_indices():
    assert [*map(ModelClasses(["1", "2", "3"]).meant_by, "013")] == ["0", "1", "3"]
    assert [*map(ModelClasses(["b", "B", "NA"]).meant_by, ["B", "0", "NA", "-1"])] == [
        *("B", "b", "NA", None)
    ]


def test_an_index_may_be_written_as_a_decimal():
    given = ["2.000000000000000000e+00", "1,0", "0.5"]
    assert [*map(ModelClasses(CLASSES).meant_by, given)] == ["fox", "dog", "0.5"]


def test_tables_as_people_save_them(site, tmp_path):
    ids = ["007", "7", "1e3", "=1+1", *"abcdef"]
    rows = judged(site, 10, columns={"request": ids})
    lines = [f'"{i}" ; {t}.0;' for i, t in zip(["007", "7.0", *ids[2:]], rows.truth, strict=True)]
    text = "\r\n".join(["Checked in March;;", "Request ID;True Class;", *lines, ";;"])
    (tmp_path / "l.csv").write_text(text, encoding="utf-8-sig")
    options = "--id-column", "request_id", "--label-column", "true class"
    assert command("labels", site.path, tmp_path / "l.csv", *options).err == ""
    assert counts(site) == expected(rows)

    pd.DataFrame({"ID": [7.0, None], "Label": [rows.truth[1], None]}).to_parquet(tmp_path / "l.pq")
    assert "unchanged 1," in command("labels", site.path, f"file://{tmp_path}/l.pq").out


def test_a_bad_table_changes_nothing(site, tmp_path):
    good = f"{judged(site, 10).request[0]},cat\n"
    for text, message in {
        f"id,label\n{good},dog\n": "line 3 has the label 'dog' and no id",
        f'id,label\n{good}x,"dog\ny,cat\n': "line 3 opens a quote",
        f"id,class\n{good}": "no column 'label'; name another with --label-column",
        "": "is empty",
    }.items():
        (tmp_path / "l.csv").write_text(text)
        assert message in command("labels", site.path, tmp_path / "l.csv", exits=1).err
    assert counts(site) == [(0, 0)]


def test_images_without_an_id_go_by_their_path(tmp_path):
    site = Site(tmp_path, window=5)
    paths = site.add(6, "east", at=NOON)
    (site.incoming / "west").mkdir()
    paths[4].rename(site.incoming / "west" / paths[3].name)
    give(site, [f"east\\{paths[0].name}"], ["early"])
    site.run()
    given = [paths[1], paths[2].name, paths[3].name, paths[5].name]
    told = give(site, given, ["whole", "name", "either", "waiting"], exits=1)
    assert f"fits several images, and was left out: {paths[3].name}." in told.err
    site.add(4, at=NOON + DAY)
    site.run()
    assert site.sql("SELECT name, label FROM images WHERE label IS NOT NULL ORDER BY time") == [
        (str(paths[at]), label)
        for at, label in {0: "early", 1: "whole", 2: "name", 5: "waiting"}.items()
    ]


def test_retention_deletes_labels_whose_images_never_came(site):
    give(site, ["old", "new"], ["cat", "cat"])
    site.sql("UPDATE waiting_labels SET received = '2020-01-01 00:00:00' RETURNING label")
    give(site, ["new"], ["dog"])
    judged(site, 1)
    assert site.sql("SELECT label FROM waiting_labels") == [("dog",)]


def test_accepted_windows_bring_their_late_labels(tmp_path):
    site = LoggedSite(tmp_path, window=60)
    rows = judged(site, 60)
    assert "can no longer estimate accuracy" in command("versions", "accept", site.path, 1).err

    give(site, rows.request[:30], rows.truth[:30])
    assert "Only 30 of these 60 images" in command("versions", "accept", site.path, 1).err

    give(site, rows.request, rows.truth)
    assert "labels" not in command("versions", "accept", site.path, 1).err.replace("60 labels", "")
    later = judged(site, 60)
    give(site, later.request, [CLASSES[index] for index in later.truth])
    first, second = site.history()
    assert second["impact"]["reference_accuracy"] == pytest.approx(first["measured_accuracy"])
    assert counts(site)[1:] == expected(later, 60)
