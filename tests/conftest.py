import os
import uuid
from tempfile import TemporaryDirectory

import pytest

import driftguard
from driftguard import telemetry
from tests import services
from tests.pictures import blurred, scenes

# On import, as Prefect reads its settings when it is first imported. Subprocesses inherit all this.
_home = TemporaryDirectory(prefix="driftguard-tests-", ignore_cleanup_errors=True)
for _name in list(os.environ):
    if _name.startswith(("PREFECT_", "AWS_", "FSSPEC_", "EVIDENTLY_", "DO_NOT_TRACK")):
        del os.environ[_name]
os.environ.update(
    PREFECT_HOME=_home.name,
    PREFECT_PROFILES_PATH=f"{_home.name}/profiles.toml",
    PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS=str(services.START_SECONDS),
    FSSPEC_CONFIG_DIR=_home.name,
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
)
telemetry.opt_out()


def pytest_unconfigure():
    _home.cleanup()


@pytest.fixture(scope="session")
def required_program():
    return services.required_program


@pytest.fixture(scope="session")
def minio_endpoint():
    with services.minio_server() as endpoint:
        yield endpoint


@pytest.fixture
def minio(minio_endpoint, monkeypatch):
    """An empty bucket, with the environment set so that its s3:// URL works."""
    from s3fs import S3FileSystem

    bucket = services.Bucket(minio_endpoint, f"bucket-{uuid.uuid4().hex[:8]}")
    for name, value in bucket.environment.items():
        monkeypatch.setenv(name, value)
    yield bucket
    S3FileSystem.clear_instance_cache()  # a client keeps the keys that it first found


@pytest.fixture(scope="session")
def postgres_server():
    with services.postgres_server() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database. The URL holds a password."""
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture
def webhook():
    with services.Webhook().listening() as webhook:
        yield webhook


@pytest.fixture(scope="session")
def pool():
    """Scores of independent images from one source. `reference` holds the first 300."""
    return driftguard.score(scenes(900, seed=0))


@pytest.fixture(scope="session")
def reference(pool):
    return driftguard.Reference.build(pool[:300])


@pytest.fixture(scope="session")
def clean(pool):
    return pool[300:]


@pytest.fixture(scope="session")
def out_of_focus():
    return driftguard.score([blurred(image) for image in scenes(60, seed=1)])
