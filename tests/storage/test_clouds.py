"""Google Cloud Storage and Azure, against emulators. Skipped without the extra or the program.

The clients get the emulator's address and no way to look for other credentials.
"""

import base64
import os
import shutil
import socket
import subprocess
import uuid
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import fsspec
import pandas as pd
import pytest

from driftguard.images.finding import find_images
from driftguard.images.sources.files import list_image_files
from driftguard.storage.errors import NoSuchFile, StorageUnavailable
from driftguard.storage.files import read_bytes, write_atomically
from tests.images.reading import encoded, flat, levels
from tests.monitored_site import Site
from tests.services import HOST, free_port, running

KEY = base64.b64encode(b"dummy-key-for-tests").decode()
# gcsfs would otherwise ask a metadata server where it runs, and Google what kind a bucket is.
ALONE = {
    "NO_GCE_CHECK": "true",
    "GCSFS_NO_TELEMETRY": "1",
    "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
}
EMULATORS = {
    "gs": ("gcsfs", f"gcp-storage-emulator start --quiet --in-memory --host {HOST} --port"),
    "az": (
        "adlfs",
        "azurite-blob --silent --disableTelemetry --inMemoryPersistence --skipApiVersionCheck "
        f"--blobHost {HOST} --blobPort",
    ),
}


def settings(scheme, port, key=KEY):
    if scheme == "gs":
        return "gs", {"token": "anon", "endpoint_url": f"http://{HOST}:{port}", "project": "test"}
    account = f"DefaultEndpointsProtocol=http;AccountName=tester;AccountKey={key}"
    return "abfs", {"connection_string": f"{account};BlobEndpoint=http://{HOST}:{port}/tester;"}


@pytest.fixture(scope="module", params=EMULATORS)
def emulator(request, tmp_path_factory):
    package, command = EMULATORS[request.param]
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    port = free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((HOST, port)) == 0

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AZURE_", "GOOGLE_"))]:
            patch.delenv(name)
        for name, value in (ALONE | {"STORAGE_EMULATOR_HOST": f"http://{HOST}:{port}"}).items():
            patch.setenv(name, value)
        pytest.importorskip(package)
        patch.setitem(fsspec.config.conf, *settings(request.param, port))
        with running(
            [*command.split(), str(port)],
            listens,
            env=os.environ | {"AZURITE_ACCOUNTS": f"tester:{KEY}"},
            cwd=tmp_path_factory.mktemp("emulator"),
            stderr=subprocess.DEVNULL,
        ):
            yield SimpleNamespace(scheme=request.param, port=port)


@pytest.fixture
def bucket(emulator):
    name = f"bucket-{uuid.uuid4().hex[:8]}"
    fsspec.filesystem(emulator.scheme).mkdir(name)
    return f"{emulator.scheme}://{name}"


def test_folders_globs_and_tables_are_read(bucket):
    lake = pd.DataFrame({"image": [flat(7)]}).to_parquet()
    files = {"in/a 1.png": flat(1), "in/b/x[1].png": flat(2), "in/@eaDir/a.png": flat(9)}
    files |= {"list.csv": b"path\nin/a 1.png\ngone.png\n", "lake/segment=a/0.parquet": lake}
    for name, content in files.items():
        write_atomically(f"{bucket}/{name}", content)
    assert read_bytes(f"{bucket}/in/a 1.png") == flat(1)
    assert levels(f"{bucket}/in") == levels(f"{bucket}/in/**/*.png") == [1, 2]
    assert levels(f"{bucket}/list.csv") == [1, "the file does not exist"]
    assert [(i.segment, i.read()) for i in find_images(f"{bucket}/lake")] == [("a", flat(7))]
    for typo in (f"{bucket}/typo", f"{bucket}-typo/in"):
        with pytest.raises(NoSuchFile):
            levels(typo)


def test_a_monitor_sees_new_and_overwritten_objects(bucket, tmp_path):
    site = Site(tmp_path, source=f"{bucket}/in", window=50)
    taken = []
    for name, image in zip("aba", site.pictures(3), strict=True):
        write_atomically(f"{bucket}/in/{name}.bmp", encoded(image, "BMP"))
        taken += [site.run().n_taken, site.run().n_taken]
    assert taken == [1, 0] * 3
    for file in list_image_files(f"{bucket}/in"):
        assert abs(file.modified - datetime.now(UTC)) < timedelta(minutes=10)


def test_a_wrong_key_is_no_mistyped_path(emulator, bucket, monkeypatch):
    if emulator.scheme == "gs":
        pytest.skip("the emulator checks no credentials")
    write_atomically(f"{bucket}/in/a.png", flat(1))
    wrong = base64.b64encode(b"wrong").decode()
    monkeypatch.setitem(fsspec.config.conf, *settings("az", emulator.port, wrong))
    for source in (f"{bucket}/in", [f"{bucket}/in/a.png"], bucket):
        with pytest.raises(StorageUnavailable, match="Check the credentials") as raised:
            levels(source)
        assert wrong not in str(raised.value)
