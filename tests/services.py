"""Real, throw-away servers on the loopback address."""

import functools
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

HOST = "127.0.0.1"
USER, PASSWORD = "tester", "dummy-secret-for-tests"
START_SECONDS = 120


def required_program(name):
    """The program's path. Without it the test is skipped, or fails under .ci/run."""
    folders = [
        *Path(__file__).parents[1].glob(".tools/*/bin"),
        *os.get_exec_path(),
        *Path("/usr/lib/postgresql").glob("*/bin"),  # Debian keeps the server off the PATH
        "/usr/sbin",
    ]
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def answers(url):
    try:
        urlopen(url, timeout=30).close()
    except OSError:
        return False
    return True


@contextmanager
def running(command, is_ready, stop=signal.SIGKILL, **options):
    """A server process, from when `is_ready()` until the block ends."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as server:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_ready():
                started = server.poll() is None and time.monotonic() < deadline
                assert started, f"{command[0]} did not start"
                time.sleep(0.1)
            yield server
        finally:
            server.send_signal(stop)


@contextmanager
def minio_server():
    """Gives the endpoint's URL."""
    address = f"{HOST}:{free_port()}"
    settings = {
        "MINIO_ROOT_USER": USER,
        "MINIO_ROOT_PASSWORD": PASSWORD,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    with TemporaryDirectory() as folder:
        command = [required_program("minio"), "server", "--quiet", "--address", address]
        with running(
            [*command, "--certs-dir", f"{folder}/certs", f"{folder}/data"],
            lambda: answers(f"http://{address}/minio/health/cluster"),
            env=os.environ | settings,
        ):
            yield f"http://{address}"


@functools.cache
def _s3_client(endpoint):
    from s3fs import S3FileSystem

    return S3FileSystem(endpoint_url=endpoint, key=USER, secret=PASSWORD, use_listings_cache=False)


class Bucket:
    """`url` is s3://NAME. `filesystem` is the test's own client, whatever the environment says."""

    def __init__(self, endpoint, name):
        self.endpoint, self.name, self.url = endpoint, name, f"s3://{name}"
        self.environment = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
        }
        self.filesystem = _s3_client(endpoint)
        self.filesystem.mkdir(name)

    def put(self, key, content):
        self.filesystem.pipe_file(f"{self.name}/{key}", content)
        return f"{self.url}/{key}"


@contextmanager
def postgres_server():
    """Gives the server's URL, without a database."""
    programs = Path(required_program("initdb")).resolve().parent
    port = str(free_port())
    with TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options["user"] = "nobody"
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, "nobody")
        create = [programs / "initdb", "data", "--no-sync", "--no-locale", "--encoding=UTF8"]
        account = [f"--username={USER}", "--pwfile=password", "--auth=scram-sha-256"]
        subprocess.run([*create, *account], check=True, stdout=subprocess.DEVNULL, **options)
        probe = [programs / "pg_isready", "-q", "-h", HOST, "-p", port, "-U", USER]
        with running(
            [programs / "postgres", "-D", "data", "-F", "-h", HOST, "-p", port, "-k", ""],
            lambda: subprocess.run(probe).returncode == 0,
            stop=signal.SIGQUIT,
            **options,
        ):
            yield f"postgresql://{USER}:{PASSWORD}@{HOST}:{port}"


@contextmanager
def pgbouncer(database_url, **settings):
    """Gives the URL of that database through it."""
    server, port = urlsplit(database_url), free_port()
    settings |= {"listen_addr": HOST, "listen_port": port, "unix_socket_dir": ""}
    settings |= {"auth_type": "scram-sha-256", "auth_file": "users"}
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"{USER}" "{PASSWORD}"\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n* = host={HOST} port={server.port}\n[pgbouncer]\n"
            + "".join(f"{name} = {value}\n" for name, value in settings.items())
        )
        command = [required_program("pgbouncer"), "--quiet", "pgbouncer.ini"]
        account = {"user": "nobody"} if os.geteuid() == 0 else {}
        with running(command, lambda: _listens(port), cwd=folder, **account):
            yield database_url.replace(f":{server.port}/", f":{port}/")


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def http_server(handler):
    """Gives the server's URL, without a closing slash."""
    with ThreadingHTTPServer((HOST, 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def trickling_server():
    """Gives the port of a server whose first line, be it of HTTP or SMTP, never ends."""
    over = threading.Event()

    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                while not over.wait(0.2):
                    self.request.sendall(b"2")

    with ThreadingTCPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            over.set()
            server.shutdown()


class Webhook:
    """Keeps the JSON that it accepts in `posts`. While `failing`, it keeps it in `refused`."""

    def __init__(self):
        self.posts, self.refused, self.failing = [], [], False
        self.http_url = None

    @property
    def url(self):
        """As Apprise spells it."""
        return self.http_url.replace("http://", "json://")

    @contextmanager
    def listening(self):
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                (webhook.refused if webhook.failing else webhook.posts).append(post)
                self.send_response(500 if webhook.failing else 200)
                self.send_header("Content-Length", "0")
                self.end_headers()

        with http_server(Handler) as url:
            self.http_url = f"{url}/"
            yield self
