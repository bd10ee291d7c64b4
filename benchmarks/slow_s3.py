"""A local MinIO behind a relay that delays every request, as a distant server would."""

import asyncio
import multiprocessing
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.services import HOST, Bucket, minio_server


class SlowBucket(NamedTuple):
    url: str
    servers: list[psutil.Process]

    def processor_seconds(self) -> float:
        """Of MinIO and the relay, which a real store would spend on machines of its own."""
        return sum(sum(server.cpu_times()[:2]) for server in self.servers)


@contextmanager
def slow_bucket(folder: Path, delay: float) -> Iterator[SlowBucket]:
    """A bucket with the folder's files. Points this process's AWS settings at it."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with minio_server() as endpoint, socket.create_server((HOST, 0)) as listener:
        bucket = Bucket(endpoint, "photos")
        bucket.filesystem.put(f"{folder}/", bucket.name, recursive=True)
        port = int(endpoint.rpartition(":")[2])
        # Its own process, so that it does not compete for the scorer's interpreter.
        relay = multiprocessing.get_context("spawn").Process(
            target=_relay, args=(listener, port, delay), daemon=True
        )
        relay.start()
        delayed = f"http://{HOST}:{listener.getsockname()[1]}"
        os.environ.update(bucket.environment, AWS_ENDPOINT_URL=delayed)
        try:
            minio = [child for child in psutil.Process().children() if child.name() == "minio"]
            yield SlowBucket(bucket.url, [*minio, psutil.Process(relay.pid)])
        finally:
            relay.kill()


def _relay(listener: socket.socket, port: int, delay: float) -> None:
    async def forward(reader, writer, pause: float) -> None:
        with suppress(ConnectionError):
            while data := await reader.read(1 << 20):
                await asyncio.sleep(pause)
                writer.write(data)
        writer.close()

    async def connect(from_client, to_client) -> None:
        to_client.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        from_server, to_server = await asyncio.open_connection(HOST, port)
        await asyncio.gather(
            forward(from_client, to_server, delay), forward(from_server, to_client, 0)
        )

    async def serve() -> None:
        await (await asyncio.start_server(connect, sock=listener)).serve_forever()

    asyncio.run(serve())
