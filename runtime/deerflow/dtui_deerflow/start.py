"""Starts DeerFlow, or says what stands in the way."""

from __future__ import annotations

import asyncio
import importlib.metadata
import json
import os
import signal
import sys
import traceback
from contextlib import AsyncExitStack
from typing import NoReturn

from . import headless, redact
from .agent import Agent
from .contract import Engine, Json, Refusal, Settings
from .rpc import Connection

SUPPORTED = "2.1"
INSTALL = (
    "Clone https://github.com/bytedance/deer-flow, run `make install` and `make setup` in it, "
    "and set agents.deerflow.root to that folder."
)


def main(settings: str) -> NoReturn:
    asyncio.run(_main(Settings(**json.loads(settings))))


async def _main(settings: Settings) -> NoReturn:
    connection = Connection()
    drain = redact.filter_output()
    if sys.platform != "win32":
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, connection.close)
    async with AsyncExitStack() as stack:
        try:
            engine = await _open(settings, stack)
        except Exception as error:
            await _refuse(settings, connection, _explain(error))
        else:
            await serve(engine, settings, connection)
    drain()
    # A normal exit would wait for the tools of interrupted runs.
    os._exit(0)


async def serve(engine: Engine, settings: Settings, connection: Connection) -> None:
    if settings.headless:
        await headless.serve(engine, settings, connection)
    else:
        await Agent(engine, settings, connection).serve()


async def _open(settings: Settings, stack: AsyncExitStack) -> Engine:
    try:
        version = importlib.metadata.version("deerflow-harness")
    except importlib.metadata.PackageNotFoundError:
        raise Refusal(f"DeerFlow is not installed for {sys.executable}. {INSTALL}") from None
    try:
        from .engine import DeerFlowEngine
    except (ImportError, AttributeError) as error:
        traceback.print_exc()
        raise Refusal(
            f"DeerFlow {version} is not supported ({error}); dtui needs {SUPPORTED}. {INSTALL}"
        ) from None
    engine = DeerFlowEngine(settings)
    await engine.open(stack)
    return engine


def _explain(error: Exception) -> str:
    # Pydantic's own message quotes the configuration, with its secrets filled in.
    if type(error).__name__ == "ValidationError" and (list_problems := getattr(error, "errors", None)):
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in list_problems())
        return f"its configuration is not valid: {'; '.join(problems)}"
    return str(error)


async def _refuse(settings: Settings, connection: Connection, reason: str) -> None:
    async def initialize(_: Json) -> NoReturn:
        raise Refusal(reason)

    if settings.headless:
        connection.write(headless.error_event(f"DeerFlow could not start: {reason}"))
    else:
        await connection.serve({"initialize": initialize})
