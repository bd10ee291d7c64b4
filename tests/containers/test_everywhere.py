"""Containers on every kind of server, in a backtest, and named by flags and keys."""

import base64
import json
import tomllib
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pytest

from driftguard import DriftguardError
from driftguard.backtest.advice import configuration
from driftguard.backtest.findings import Trial
from driftguard.backtest.footage import Footage, frame_of
from driftguard.backtest.request import Request
from driftguard.cli.sources import grouped_images, named_roles
from driftguard.images.sources.chained import Chained
from driftguard.images.sources.kinds import source_at
from tests.containers.making import aged, counting, film, names_in, number_in, numbered, pack, pngs
from tests.images.reading import encoded, levels, write
from tests.images.test_dicom import GREY, dicom
from tests.monitored_site import Site
from tests.storage.servers import ftp_server, sftp_server, web_server


@pytest.mark.parametrize("server", [ftp_server, sftp_server, web_server])
def test_shards_and_clips_on_a_server(tmp_path, server, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # for known_hosts
    site = Site(tmp_path)
    pack(site.incoming / "shards" / "a.tar.gz", numbered(2))
    film(site.incoming / "clips" / "a.mp4", counting(20))
    with server(site.incoming) as url:
        assert levels(f"{url}/shards") == [0, 1]
        assert names_in(f"{url}/clips/a.mp4") == ["a.mp4#t=0.000", "a.mp4#t=1.000"]
        monkeypatch.setenv("SOURCE", f"{url}/clips")
        site.configure(source="${SOURCE}")
        assert [site.run().n_taken for _ in range(2)] == [2, 0]


@pytest.mark.parametrize("server", [ftp_server, web_server])
def test_an_array_that_is_overwritten_on_a_server_counts(tmp_path, server):
    site = Site(tmp_path, window=50)
    with server(site.incoming) as url:
        site.configure(source=f"{url}/")
        for seconds in (7200, 3600):
            np.save(site.incoming / "latest.npy", np.stack(site.pictures(2)))
            aged(site.incoming / "latest.npy", seconds)
            assert site.run().n_taken == 2


@pytest.mark.parametrize("within", ["v1.x", "v1.x/?.png", "v1.x/[01].png"])
def test_any_folder_or_glob_in_a_tar_file_is_read_in_one_pass(tmp_path, within):
    location = f"tar://{within}::{pack(tmp_path / 'a.tar.gz', numbered(2, prefix='v1.x/'))}"
    assert (type(source_at(location)), levels(location)) == (Chained, [0, 1])
    assert type(source_at(f"simplecache::tar://::{tmp_path}/a.tar.gz")) is Chained


def test_a_monitor_goes_on_taking_a_folder_of_dicom_files(tmp_path):
    site = Site(tmp_path)
    for name in ("1.dcm", "2.dicom"):
        write(site.incoming, {name: dicom(GREY)})
        assert site.run().n_taken == 1
    write(tmp_path / "export", {"IM0001": dicom(GREY)})
    assert levels(tmp_path / "export") == levels(site.incoming)[:1]


def test_a_backtest_has_frames_by_their_times(tmp_path):
    film(tmp_path / "b_20260301_0800.mkv", counting(20), g=10)
    film(tmp_path / "a_20260301_0801.mkv", counting(20), g=10)
    since = datetime(2026, 3, 1, 7, 0, 1, tzinfo=UTC)
    request = Request(str(tmp_path), frame_rate=10, since=since, timezone="Europe/Berlin")
    footage = Footage.of(request)
    assert [number_in(item.read()) for item in footage.items] == [*range(10, 20), *range(20)]
    assert frame_of(footage.items[0]).name == "b_20260301_0800.mkv#t=1.000"
    trial = Trial(**dict.fromkeys(Trial.__dataclass_fields__, 10))
    advised = tomllib.loads(configuration(request, footage, trial, None, None))
    assert advised["monitors"]["camera"]["frame_rate"] == 10
    with pytest.raises(DriftguardError, match="has no past"):
        Footage.of(Request("rtsp://127.0.0.1:1/live"))


def test_a_backtests_configuration_reads_what_the_backtest_read(tmp_path):
    np.savez(tmp_path / "a.npz", before=counting(2), after=counting(3))
    roles = named_roles(["image=after"], "cat,dog")
    request = Request(str(tmp_path / "a.npz"), roles=roles, frame_rate=2)
    trial = Trial(**dict.fromkeys(Trial.__dataclass_fields__, 10))
    advised = tomllib.loads(configuration(request, Footage.of(request), trial, None, None))
    assert advised["monitors"]["camera"]["columns"] == {"image": "after", "classes": ["cat", "dog"]}
    assert "frame_rate" not in advised["monitors"]["camera"]


def test_a_backtest_holds_no_images_in_memory(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(200, dtype=np.uint8).repeat(2**17).reshape(200, 512, 256))
    tracemalloc.start()
    footage = Footage.of(Request(str(tmp_path / "a.npy"), capture_time=False))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak < 4e6, footage.items[150].read()[0, 0]) == (True, 150)


def test_a_flag_and_a_key_name_the_field_or_array_of_the_images(tmp_path):
    site = Site(tmp_path, columns={"image": "after"})
    before, after = site.pictures(2), site.pictures(3)
    np.savez(tmp_path / "a.npz", before=np.stack(before), after=np.stack(after))
    cells = [base64.b64encode(content).decode() for content in pngs(after).values()]
    same = base64.b64encode(encoded(before[0])).decode()
    lines = (json.dumps({"before": same, "after": cell}) + "\n" for cell in cells)
    (tmp_path / "a.jsonl").write_text("".join(lines))
    for name in ("a.npz", "a.jsonl"):
        found = grouped_images(str(tmp_path / name), None, None, named_roles(["image=after"], None))
        assert levels(found) == [image.getpixel((0, 0))[0] for image in after]
        site.configure(source=name)
        assert site.run().n_taken == 3
