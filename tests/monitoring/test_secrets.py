"""Secrets inside URLs, as those who read the URLs understand them."""

import re

import pytest
from apprise import Apprise
from sqlalchemy import make_url, text

from driftguard.monitoring.config.secrets import expand, expand_url
from driftguard.monitoring.ledger.database import Ledger
from driftguard.storage.errors import LoginRefused, StorageUnavailable
from driftguard.storage.names import public_name
from driftguard.storage.places import Place
from driftguard.storage.servers.ftp import FtpServer
from tests.monitored_site import Site
from tests.services import PASSWORD, USER

AWKWARD = ["p@ss", "a/b", "a#b", "100%", "50%de", "a@b%41", "a:b?c&d;e,f g+h[0]\\", "pä$$=word"]
ENCODED = {"p%40ss%2Fx": "p@ss/x", "a/b%40c": "a/b@c", "%2541": "%41"}


@pytest.mark.parametrize(("given", "meant"), [*((raw, raw) for raw in AWKWARD), *ENCODED.items()])
def test_a_password_arrives_as_it_was_meant(monkeypatch, given, meant):
    monkeypatch.setenv("SECRET", given)
    monkeypatch.setenv("BOTH", f"me:{given}")
    for account in ("me:${SECRET}", "${BOTH}"):
        hook = Apprise.instantiate(expand_url(f"json://{account}@hooks.example:81/in"))
        assert (hook.user, hook.password, hook.host) == ("me", meant, "hooks.example")
        ledger = make_url(expand(f"postgresql://{account}@db/drift"))
        assert (ledger.username, ledger.password, ledger.host) == ("me", meant, "db")


@pytest.mark.parametrize("token", ["a@b/c#d", "100%", "a&b;c+d=="])
def test_a_token_in_a_parameter_arrives_whole(monkeypatch, token):
    monkeypatch.setenv("SECRET", token)
    hook = Apprise.instantiate(expand_url("json://hooks.example/?+Key=Bearer ${SECRET}&:a=b"))
    assert (hook.headers, hook.payload_extras) == ({"Key": f"Bearer {token}"}, {"a": "b"})
    assert make_url(expand("postgresql://db/drift?password=${SECRET}")).query["password"] == token


def test_a_token_in_a_path_arrives_whole(monkeypatch):
    monkeypatch.setenv("SECRET", "a#b%")
    hook = Apprise.instantiate(expand_url("json://hooks.example/in/${SECRET}/x"))
    assert hook.fullpath == "/in/a%23b%25/x"


@pytest.mark.parametrize(
    ("setting", "secret"),
    [
        ("${SECRET}", "mailtos://me:p%40ss@example.com?to=a@example.com"),
        ("${SECRET}/more", "json://me:pass@host:81"),
        ("json://a/b, ${SECRET}", "json://me:pass@host/#x"),
        ("slack://${SECRET}", "T1/B2/c3/#alerts"),
        ("slack://${SECRET}/@someone", "T1/B2/c3"),
        ("tgram://${SECRET}/12", "123:abc"),
        ("json://me:pass@${SECRET}/in", "host:81"),
        ("mailto://${SECRET}?to=a@example.com", "me:pass@example.com"),
        ("json://host/${SECRET}", "a/b%20c?x=1&y=2"),
        ("json://host/?${SECRET}", "x=1&y=a%2Bb"),
        ("json://host/?x=${SECRET}", "1&y=2"),
    ],
)
def test_a_secret_that_stands_for_several_parts_is_left_alone(monkeypatch, setting, secret):
    monkeypatch.setenv("SECRET", secret)
    assert expand_url(setting) == setting.replace("${SECRET}", secret)


@pytest.mark.parametrize("setting", ["in/${SECRET}", "s3://bucket/${SECRET}"])
def test_a_folder_is_not_encoded(monkeypatch, setting):
    monkeypatch.setenv("SECRET", "line #2/100%@")
    assert expand(setting) == setting.replace("${SECRET}", "line #2/100%@")


@pytest.mark.parametrize(
    ("given", "meant"),
    [*((raw, raw) for raw in (*AWKWARD, "p@ss.com/x", "12/ab")), *ENCODED.items()],
)
@pytest.mark.parametrize("account", ["me:${SECRET}", "${BOTH}"])
def test_a_file_server_gets_its_password_at_the_first_try(monkeypatch, given, meant, account):
    monkeypatch.setenv("SECRET", given)
    monkeypatch.setenv("BOTH", f"me:{given}")
    tried = []

    def refuse(self, host, password, options):
        tried.append((host, options["username"], password))
        raise LoginRefused

    monkeypatch.setattr(FtpServer, "connect", refuse)
    with pytest.raises(StorageUnavailable, match=r"^Cannot read ftp://nas/in: "):
        Place.at(expand(f"ftp://{account}@nas/in")).details()
    assert tried[0] == ("nas", "me", meant)
    assert ("nas", "me", given) in tried or re.search("[/?#@]", given)


@pytest.mark.parametrize("start", ["smb://", "zip://a::sftp://", "tar://::https://"])
def test_no_store_shows_a_part_of_its_password(monkeypatch, start):
    monkeypatch.setenv("SECRET", "p@ss.com/x")
    assert public_name(expand(start + "me:${SECRET}@nas/a")) == f"{start}nas/a"


def test_a_ledger_opens_with_an_awkward_password(postgres_url, tmp_path, monkeypatch):
    name = postgres_url.rpartition("/")[2]
    monkeypatch.setenv("DB_PASSWORD", "p@ss/w#rd%")
    with Ledger(postgres_url) as ledger, ledger.begin() as session:
        session.execute(text(f"CREATE ROLE {name} SUPERUSER LOGIN PASSWORD 'p@ss/w#rd%'"))
    setting = postgres_url.replace(f"{USER}:{PASSWORD}", f"{name}:${{DB_PASSWORD}}")
    assert Site(tmp_path, {"ledger": setting}).sql("SELECT current_user") == [(name,)]
