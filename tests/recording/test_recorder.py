"""A Recorder in this process. Each takes seconds to start, so a test tries several things."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import psutil
import pytest
import torch
from PIL import Image

import driftguard
from driftguard import DriftguardError, Recorder, Reference, Settings
from driftguard.recording import writer
from tests.classifier import CLASSES, outputs
from tests.images.reading import encoded
from tests.logged_site import labelled_reference
from tests.monitored_site import DAY, Site
from tests.pictures import blurred, scenes
from tests.recording.spools import write_part
from tests.services import HOST, free_port


def scoring_processes():
    children = psutil.Process().children()
    return [
        child
        for child in children
        if child.status() != psutil.STATUS_ZOMBIE and "recording.worker" in child.cmdline()[-1]
    ]


def forms_of(image):
    """By name: the image in each form, and a way to spoil it afterwards."""
    pixels = np.array(image)
    turned = image.copy()
    turned.getexif()[0x0112] = 6
    turned = Image.open(io.BytesIO(encoded(turned, "JPEG", exif=turned.getexif())))
    turned.load()
    arrays = {
        "array": pixels.copy(),
        "bgr": pixels[..., ::-1].copy()[..., ::-1],
        "crop": pixels.copy()[5:, 7:],
        "fortran": np.asfortranarray(pixels),
        "16 bits": pixels[..., 0].astype(">u2") * 257,
        "tensor": torch.from_numpy(pixels.copy()).permute(2, 0, 1),
        "floats": torch.from_numpy(pixels).permute(2, 0, 1).contiguous() / 255,
    }
    pictures = {mode: image.convert(mode) for mode in ("RGB", "L", "P", "RGBA")} | {"exif": turned}
    file, opened = bytearray(encoded(image, "PNG")), io.BytesIO(encoded(image, "JPEG"))
    return (
        {name: (a, lambda a=a: a.__setitem__(..., 0)) for name, a in arrays.items()}
        | {name: (p, lambda p=p: p.paste(0, (0, 0, 200, 200))) for name, p in pictures.items()}
        | {"bytearray": (file, file.clear), "opened": (Image.open(opened), opened.close)}
    )


def test_it_records_each_form_of_image_as_it_was_at_the_call(tmp_path):
    images = scenes(3, seed=5, size=(320, 240))  # large enough for buffers to be used again
    images[0].save(tmp_path / "file.png")
    threads, spool = torch.get_num_threads(), tmp_path / "spool"
    metadata, embedding = {"firmware": "2.1"}, np.ones(4, np.float32)
    then = datetime(2026, 3, 2, 12, tzinfo=UTC)
    with Recorder(spool, settings=Settings(tiles=3), classes=CLASSES) as recorder:
        for image in images:
            for name, (given, spoil) in forms_of(image).items():
                recorder.log(given, id=name)
                spoil()
            assert recorder.flush()
        logits = torch.tensor([[0.0, 9, 0, 0]], requires_grad=True)
        recorder.log(
            tmp_path / "file.png",
            id=7,
            logits=logits,
            label=1,
            metadata=metadata,
            embedding=embedding,
            group="clip",
            time=then,
        )
        metadata["firmware"], embedding[:] = "changed", 0

    scores = driftguard.score(spool)
    assert scores.fingerprint.tiles == 3
    assert (recorder.logged, recorder.written, scores.skipped) == (len(scores), len(scores), ())
    (row,) = scores[[scores.names.index("7")]].table.arrow.to_pylist()
    assert (row["id"], row["predicted"], row["label"]) == ("7", "dog", "dog")
    assert (row["metadata.firmware"], row["embedding"]) == ("2.1", [1] * 4)
    assert (row["group"], row["time"]) == ("clip", then)
    forms = [given for image in images for given, _ in forms_of(image).values()]
    direct = driftguard.score(forms, Settings(tiles=3))
    recorded = scores[[name != "7" for name in scores.names]]
    assert recorded.names == [*forms_of(images[0])] * 3
    for column in ("digest", "width", "preview"):
        assert recorded.table.values(column) == direct.table.values(column)
    np.testing.assert_allclose(recorded.table.block("tiles"), direct.table.block("tiles"), 1e-4)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == threads
    assert scoring_processes() == []


class Unprintable:
    def __str__(self):
        raise RuntimeError("no")


def test_a_monitor_takes_what_threads_log_and_hears_of_what_is_bad(tmp_path):
    site = Site(tmp_path, source="spool", window=100)
    labelled_reference().save(tmp_path / "line.ref")
    image, closed = scenes(2, seed=3)
    closed.close()
    bad = {
        "not an image": {"image": b"<html>"},
        "NoneType": {"image": None},
        "shape ()": {"image": np.float32(1)},
        "no pixels": {"image": np.zeros((0, 5, 3), np.uint8)},
        "does not hold pixels": {"image": np.array([["a"]])},
        "closed": {"image": closed},
        "does not exist": {"image": tmp_path / "gone.png"},
        "NaN": {"image": image, "probabilities": [np.nan] * 4},
        "class names": {"image": image, "probabilities": [0.5, 0.5]},
        "must be a dict": {"image": image, "metadata": 3},
        "RuntimeError": {"image": image, "id": Unprintable()},
        "is not a date": {"image": image, "time": "soon"},
    }
    images = [*site.pictures(100), *site.pictures(100, blur=True)]
    probabilities, _ = outputs(200, seed=2)
    options = {"classes": CLASSES, "keep_pixels": False}
    with Recorder(tmp_path / "spool", tmp_path / "line.ref", **options) as recorder:
        for call in bad.values():
            recorder.log(**call)
        for rows in (range(100), range(100, 200)):
            with ThreadPoolExecutor(4) as pool:
                for row in rows:
                    pool.submit(recorder.log, images[row], id=row, probabilities=probabilities[row])
    recorder.log(image)

    outcome = site.run()
    assert (recorder.written, recorder.skipped, recorder.dropped) == (200, len(bad), 1)
    assert (outcome.n_taken, outcome.n_skipped, outcome.n_unsettled) == (200, len(bad), 0)
    clean, drifted = (window.result for window in outcome.windows)
    assert (clean.status, drifted.status, drifted.causes[0].kind) == ("ok", "drift", "blur")
    assert clean.impact is not None
    reasons = [image.reason for image in clean.skipped]
    assert [r for words, r in zip(bad, reasons, strict=True) if words not in r] == []
    assert site.judged_names() == sorted(map(str, range(200)))
    assert site.run().n_taken == 0
    assert not driftguard.score(tmp_path / "spool", Settings()).table.filled("preview").any()


def test_it_outlasts_a_store_that_is_down_and_a_scoring_process_that_dies(tmp_path, monkeypatch):
    site = Site(tmp_path, source="disk/spool", window=100)
    (tmp_path / "disk").touch()  # so that no folder can be made
    with Recorder(tmp_path / "disk/spool", queue_images=20) as recorder:

        def log(count):
            for image in site.pictures(count):
                recorder.log(image)

        log(10)
        assert not recorder.flush(0.1)
        with monkeypatch.context() as patch:
            patch.setattr(writer, "MAX_UNWRITTEN_BYTES", 1)
            log(5)
            assert not recorder.flush(0.1)
        given_up = recorder.dropped
        assert (recorder.written, given_up in (5, 15)) == (0, True)
        (tmp_path / "disk").unlink()
        assert recorder.flush()

        (process,) = scoring_processes()
        process.kill()
        process.wait()
        log(50)

    assert recorder.dropped >= given_up + 29
    assert recorder.written >= 20
    assert recorder.written + recorder.dropped == recorder.logged == 65
    outcome = site.run()
    assert (outcome.n_taken, outcome.n_dropped) == (recorder.written, recorder.dropped)
    (incident,) = outcome.incidents
    assert incident.kind == "dropped"
    assert "the queue was full" in incident.detail
    assert "the store could not be written to" in incident.detail


def test_it_samples_prunes_and_follows_a_reference_without_pixels(minio, pool):
    spool, private = f"{minio.url}/service", Reference.build(pool[:300].without_pixels())
    old, _ = write_part(spool, pool[:5], at=datetime.now(UTC) - 3 * DAY)
    image = blurred(scenes(1, seed=4)[0])
    with Recorder(spool, private, sample=0.25, retention=2 * DAY, queue_bytes=2**24) as recorder:
        for _ in range(400):
            recorder.log(image)
        recorder_threads = [t for t in threading.enumerate() if t.name == "driftguard-pruner"]
    for thread in recorder_threads:
        thread.join()

    assert not minio.filesystem.exists(old)
    scores = driftguard.score(spool)
    assert 50 < len(scores) == recorder.logged < 150
    assert not scores.table.filled("preview").any()
    assert private.check(spool).status == "drift"


def test_closing_gives_up_on_a_store_that_stays_down_and_logs_no_secret(caplog):
    with Recorder(f"ftp://user:hunter2@{HOST}:{free_port()}/spool", queue_bytes=2**16) as recorder:
        recorder.log(scenes(1, seed=0)[0])
        recorder.log(np.zeros((300, 300), np.uint8))
        assert recorder.dropped == 1
        recorder.close(timeout=0.1)

    assert (recorder.logged, recorder.dropped) == (2, 2)
    assert "2 images could not be written" in caplog.text
    assert "hunter2" not in f"{caplog.text} {recorder}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reference": "missing.ref"}, "missing.ref is missing"),
        ({"reference": "."}, "is a folder"),
        ({"reference": "images/a.png"}, "is not a driftguard reference"),
        ({"reference": 3}, "a Reference or its location"),
        ({"reference": "a.ref", "settings": Settings()}, "not both"),
        ({"spool": "images"}, "a folder of its own"),
        ({"spool": "s3://key:secret@bucket"}, "cannot carry keys"),
        ({"sample": 10}, "share of images"),
        ({"retention": "7d"}, "timedelta"),
        ({"retention": timedelta(0)}, "timedelta"),
        ({"classes": "cat"}, "list of names"),
    ],
)
def test_a_wrong_argument_is_refused_at_once(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()
    scenes(1, seed=0)[0].save("images/a.png")
    with pytest.raises(DriftguardError, match=message):
        Recorder(**{"spool": "spool"} | arguments)
    assert scoring_processes() == []
