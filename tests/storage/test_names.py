"""What is hidden in a location, what is ignored in a folder, and what ~ stands for."""

import random

import pytest

from driftguard import DriftguardError
from driftguard.monitoring.config.file import load_config
from driftguard.storage.names import public_name
from driftguard.storage.places import Place
from tests.images.reading import flat, levels, write

PASSWORDS = ["a/b", "a#b", "a@b", "a@b/c", "12/ab", "/ab", "a?b@c#d/e", "a:b", "@@", "a@b#c"]


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("host", ["nas", "nas.example.com", "10.0.0.5:2121"])
@pytest.mark.parametrize("path", ["", "/in/", "/in/a@2x.png"])
def test_no_part_of_a_password_is_shown(password, host, path):
    url, shown = f"sftp://me:{password}@{host}{path}", f"sftp://{host}{path}"
    assert public_name(url) == shown
    assert public_name(f"Cannot read {url}: ask a@b.org") == f"Cannot read {shown}: ask a@b.org"


def test_random_passwords_stay_secret_and_reach_only_their_host():
    rng = random.Random(0)
    for _ in range(2000):
        password = "".join(rng.choices("pQ7/#@?:%&=+!;, ", k=rng.randint(1, 12)))
        url = f"ftp://me:x{password}x@nas.example:21/in"
        place = Place.at(url)  # which connects to nothing yet
        assert (place.name, place.path) == ("ftp://nas.example:21/in", "/in"), password
        assert place.filesystem.storage_options["password"] == f"x{password}x"


def test_a_url_that_could_name_two_hosts_is_sent_to_neither():
    with pytest.raises(DriftguardError, match=r"^Cannot open ftp://nas/in: .*%40"):
        Place.at("ftp://me:p@ss/word@nas/in")


@pytest.mark.parametrize(
    "url",
    ["http://minio:9000/bob@example.com/a.png", "ftp://nas.example:21/a@b/c", "tar://::a@b.tar"],
)
def test_an_at_sign_in_a_path_is_no_password(url):
    assert public_name(url) == url


def test_the_bins_and_snapshots_of_network_drives_are_ignored(tmp_path):
    ignored = [
        *("#recycle", "#Recycle", "#snapshot", "@eaDir", "@Recycle", "@Recently-Snapshot"),
        *("$RECYCLE.BIN", "$Recycle.Bin", "RECYCLER", "~snapshot", ".snapshot", ".zfs"),
        *("@GMT-2024.01.01-00.00.00", "Network Trash Folder", "Recycle Bin", "trashbox"),
    ]
    kept = ["recycle", "snapshots", "recycle bin", "#2", "@home"]
    write(tmp_path, {f"a/{folder}/b.png": flat(9) for folder in ignored})
    write(tmp_path, {f"a/{folder}/b.png": flat(1) for folder in kept})
    assert levels(tmp_path) == levels(f"{tmp_path}/**/*.png") == [1] * len(kept)
    assert levels(tmp_path / "a/#recycle") == [9]


def test_the_home_of_a_user_who_does_not_exist_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DriftguardError, match="there is no user 'nouser'"):
        levels("~nouser/x")
    write(tmp_path, {"m.toml": b'[monitors.a]\nsource = "~nouser/x"\nreference = "a.ref"'})
    for path in ("~nouser/m.toml", "m.toml"):
        with pytest.raises(DriftguardError, match="there is no user 'nouser'"):
            load_config(path)
    write(tmp_path, {"~nouser/x/a.png": flat(1)})
    assert levels("~nouser/x") == [1]
