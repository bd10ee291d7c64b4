"""Real FTP, SFTP and web servers on the loopback address, each serving one folder."""

import asyncio
import logging
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler

import asyncssh
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from tests.services import HOST, USER, http_server

PASSWORD = "hun/t@er2#x?y z"


@contextmanager
def ftp_server(folder, *, mlsd=True, connections=0, idle_seconds=300):
    """Gives the URL, with the password as it is."""

    class Handler(FTPHandler):
        authorizer, timeout, auth_failed_timeout = DummyAuthorizer(), idle_seconds, 0
        proto_cmds = {k: v for k, v in FTPHandler.proto_cmds.items() if mlsd or k[:3] != "MLS"}  # noqa: RUF012

    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())
    Handler.authorizer.add_user(USER, PASSWORD, str(folder), perm="elradfmw")
    server, over = FTPServer((HOST, 0), Handler, ioloop=IOLoop()), threading.Event()
    server.max_cons_per_ip = connections

    def serve():
        while not over.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield f"ftp://{USER}:{PASSWORD}@{HOST}:{server.address[1]}"
    finally:
        over.set()
        thread.join()


@contextmanager
def sftp_server(folder):
    connections = []

    class Server(asyncssh.SSHServer):
        def connection_made(self, connection):
            connections.append(connection)

        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return (username, password) == (USER, PASSWORD)

    async def start():
        return await asyncssh.listen(
            HOST,
            0,
            server_factory=Server,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            sftp_factory=partial(asyncssh.SFTPServer, chroot=str(folder)),
            gss_host=None,
        )

    async def stop():
        for each in (server, *connections):
            each.close()
        await asyncio.sleep(0.02)

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield f"sftp://{USER}:{PASSWORD}@{HOST}:{server.get_port()}"
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result()
        loop.call_soon_threadsafe(loop.stop)


def web_server(folder):
    class Handler(SimpleHTTPRequestHandler):
        def setup(self):
            self.server.socket.listen(128)  # or a client waits a second for each that is dropped
            super().setup()

        def log_message(self, *_):
            pass

    return http_server(partial(Handler, directory=folder))
