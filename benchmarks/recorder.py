"""What a Recorder costs a service, and whether it keeps up from a cold start.

    python -m benchmarks.recorder [--seconds 4]

The service is FastAPI under uvicorn, with ResNet-18 on one thread for each request. It takes
under two minutes, and needs a machine that is otherwise idle.
"""

import argparse
import io
import multiprocessing
import os
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import httpx
import numpy as np
from PIL import Image

import driftguard

SIZES = {"640x480": (640, 480), "1920x1080": (1920, 1080)}
FORMS = ("nothing", "bytes", "PIL", "array", "tensor")
CLIENTS = 2
RATE, COLD_SECONDS = 50, 5
SPAWN = multiprocessing.get_context("spawn")


def photograph(size: tuple[int, int]) -> Image.Image:
    from sklearn.datasets import load_sample_image

    pixels = np.asarray(Image.fromarray(load_sample_image("china.jpg")).resize(size))
    grain = np.random.default_rng(0).normal(0, 2, pixels.shape)
    return Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8))


def jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def serve(listener: socket.socket, folder: Path) -> None:
    import safetensors.torch
    import torch
    import uvicorn
    from fastapi import Body, FastAPI, Request
    from huggingface_hub import hf_hub_download

    from benchmarks import resnet

    torch.set_num_threads(1)
    network = resnet.resnet18()
    head = safetensors.torch.load_file(
        hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI):
        with driftguard.Recorder(folder / "served", folder / "line.ref") as recorder:
            yield {"recorder": recorder}

    app = FastAPI(lifespan=lifespan)

    @app.post("/classify")
    def classify(request: Request, form: str, upload: Annotated[bytes, Body()]) -> float:
        image = Image.open(io.BytesIO(upload))
        array = np.array(image)
        forms = {"bytes": upload, "PIL": image, "array": array}
        forms["tensor"] = torch.from_numpy(array).permute(2, 0, 1)
        embedding = torch.from_numpy(resnet.embed(network, [resnet.resized(image)]))
        probabilities = (embedding @ head["fc.weight"].T + head["fc.bias"]).softmax(1)
        began = time.perf_counter()
        if form in forms:
            request.state.recorder.log(
                forms[form],
                id="request",
                probabilities=probabilities,
                embedding=embedding,
                metadata={"firmware": "2.1"},
            )
        return time.perf_counter() - began

    @app.post("/flush")
    def flush(request: Request) -> int:
        request.state.recorder.flush()
        return request.state.recorder.dropped

    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def load(
    client: httpx.Client, form: str, upload: bytes, seconds: float
) -> tuple[list[float], float]:
    """The time in `log` of each request, and requests a second with the backlog paid off."""
    began = time.monotonic()

    def keep_asking(_: int) -> list[float]:
        times, headers = [], {"content-type": "image/jpeg"}
        while time.monotonic() - began < seconds:
            answer = client.post(f"/classify?form={form}", content=upload, headers=headers)
            times.append(answer.raise_for_status().json())
        return times

    with ThreadPoolExecutor(CLIENTS) as pool:
        times = [each for some in pool.map(keep_asking, range(CLIENTS)) for each in some]
    client.post("/flush")
    return times, len(times) / (time.monotonic() - began)


def in_a_service(folder: Path, uploads: dict[str, bytes], seconds: float) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    service = SPAWN.Process(target=serve, args=(listener, folder))
    service.start()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(
        "| Frame | Logged as | Requests | `log`, median | `log`, p99 | Requests a second | Cost |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    try:
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
            for size, upload in uploads.items():
                load(client, "PIL", upload, 1)
                for form in FORMS:
                    times, rate = load(client, form, upload, seconds)
                    if form == "nothing":
                        alone = rate
                        print(f"| {size} | {form} | {len(times)} | | | {rate:.1f} | |")
                        continue
                    median, p99 = 1000 * np.percentile(times, [50, 99])
                    print(
                        f"| {size} | {form} | {len(times)} | {median:.2f} ms | {p99:.2f} ms "
                        f"| {rate:.1f} | {1 - rate / alone:.0%} |"
                    )
            print(f"\nDropped in the service: {client.post('/flush').json()}\n")
    finally:
        service.terminate()
        service.join()


def from_cold(folder: Path, size: str, upload: bytes, form: str, forked: bool) -> None:
    """In a process that has loaded neither torch nor the reference."""
    image = upload if form == "bytes" else np.array(Image.open(io.BytesIO(upload)))
    began = time.monotonic()
    with driftguard.Recorder(folder / "cold", folder / "line.ref") as recorder:
        ready = time.monotonic() - began
        if forked and (child := os.fork()):
            os.waitpid(child, 0)
            return
        times, began = [], time.monotonic()
        for number in range(RATE * COLD_SECONDS):
            time.sleep(max(0, began + number / RATE - time.monotonic()))
            start = time.perf_counter()
            recorder.log(image)
            times.append(time.perf_counter() - start)
    start = "In a forked child" if forked else f"Once made, in {ready:.1f} s"
    median, p99 = 1000 * np.percentile(times, [50, 99])
    print(
        f"| {size} | {form} | {start} | {recorder.dropped} of {recorder.logged} "
        f"| {median:.2f} ms | {p99:.2f} ms |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="of load, for each row")
    seconds = parser.parse_args().seconds
    uploads = {name: jpeg(photograph(size)) for name, size in SIZES.items()}
    with tempfile.TemporaryDirectory() as name:
        folder, photo = Path(name), photograph(SIZES["640x480"])
        corners = np.random.default_rng(0).integers(0, 350, (300, 2))
        crops = [photo.crop((*corner, *(corner + 128))) for corner in corners]
        driftguard.Reference.build(crops).save(folder / "line.ref")
        in_a_service(folder, uploads, seconds)
        print(f"| Frame | Logged as | {RATE} a second | Dropped | `log`, median | `log`, p99 |")
        print("|---|---|---|--:|--:|--:|", flush=True)
        for size, form, forked in (
            ("1920x1080", "bytes", False),
            ("1920x1080", "array", False),
            ("640x480", "array", True),
            ("1920x1080", "array", True),
        ):
            cold = SPAWN.Process(target=from_cold, args=(folder, size, uploads[size], form, forked))
            cold.start()
            cold.join()


if __name__ == "__main__":
    main()
