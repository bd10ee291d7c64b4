"""Starting the servers that are missing, and running the deployments until told to stop."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress

import httpx
from prefect.client.orchestration import get_client
from prefect.exceptions import PrefectException
from prefect.runner import Runner
from prefect.settings import (
    PREFECT_API_URL,
    PREFECT_UI_URL,
    get_current_settings,
    temporary_settings,
)

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.config.secrets import describe_error
from driftguard.pipeline.serving.deployments import deploy
from driftguard.pipeline.serving.servers import HOST, Server, evidently_ui, prefect_server
from driftguard.storage.names import is_url, public_name


def serve(
    config: Config, prefect_port: int, evidently_port: int, on_ready: Callable[[str, str], None]
) -> None:
    """`on_ready` is given the addresses of Prefect's UI and of Evidently's."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until the runner sets its own
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        starting: list[Server] = []
        if not get_current_settings().api.url:
            starting.append(prefect := stack.enter_context(prefect_server(prefect_port)))
            stack.enter_context(
                temporary_settings(
                    {PREFECT_API_URL: f"{prefect.url}/api", PREFECT_UI_URL: prefect.url}
                )
            )
            _bypass_proxy_on_loopback()
        dashboard = public_name(config.workspace)
        if not is_url(config.workspace):
            starting.append(stack.enter_context(evidently_ui(evidently_port, config.workspace)))
            dashboard = starting[-1].url
        for server in starting:
            server.wait_until_ready()
        prefect_ui = public_name(get_current_settings().ui_url or "")
        try:
            asyncio.run(_run_deployments(config, lambda: on_ready(prefect_ui, dashboard)))
        except* (httpx.HTTPError, PrefectException, RuntimeError) as errors:
            raise DriftguardError(
                f"cannot work with the Prefect server at {prefect_ui}: "
                f"{describe_error(errors.exceptions[0])}"
            ) from None


async def _run_deployments(config: Config, on_ready: Callable[[], None]) -> None:
    # A tick that is claimed early would collide with a pass that ends before the tick is due.
    runner = Runner(name="driftguard", prefetch_seconds=0)
    async with get_client() as client:
        for monitor in config.monitors.values():
            await deploy(runner, client, config, monitor)
    on_ready()
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    await runner.start()


def _bypass_proxy_on_loopback() -> None:
    others = os.environ.get("no_proxy", os.environ.get("NO_PROXY"))
    if others != "*":
        os.environ["no_proxy"] = ",".join(filter(None, (others, HOST)))
