"""JSON-RPC on standard input and output.

DeerFlow pins a version of the ACP package that has no elicitation, so this uses the standard library.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import os
import threading
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

from .contract import Failure, Json, Refusal
from .redact import scrub

Handler = Callable[[Json], Awaitable[Any]]


class Connection:
    def __init__(self) -> None:
        """Takes the standard streams for itself, so that no library or child can read or spoil a message."""
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._inbox: asyncio.Queue[Json | None] = asyncio.Queue()
        self._ids = itertools.count()
        self._replies: dict[int, asyncio.Future[Json]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            for line in self._input:
                loop.call_soon_threadsafe(self._inbox.put_nowait, json.loads(line))
        finally:
            loop.call_soon_threadsafe(self.close)

    def close(self) -> None:
        self._inbox.put_nowait(None)

    async def receive(self) -> Json | None:
        """`None` once dtui has gone or asked this process to end."""
        return await self._inbox.get()

    def write(self, message: Json) -> None:
        line = json.dumps(message, ensure_ascii=False, default=str)
        # With dtui gone the input ends too, and that is what stops the process.
        with suppress(BrokenPipeError):
            # Half a surrogate pair becomes its JSON escape, which dtui reads as U+FFFD.
            self._output.write(line.encode(errors="backslashreplace") + b"\n")
            self._output.flush()

    def _send(self, **fields: Any) -> None:
        self.write({"jsonrpc": "2.0", **fields})

    def notify(self, method: str, params: Json) -> None:
        self._send(method=method, params=params)

    async def call(self, method: str, params: Json) -> Json:
        """The result of a request to dtui; empty if that failed."""
        number = next(self._ids)
        self._replies[number] = asyncio.get_running_loop().create_future()
        self._send(id=number, method=method, params=params)
        try:
            return await self._replies[number]
        finally:
            del self._replies[number]

    def background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def serve(self, handlers: Mapping[str, Handler]) -> None:
        while (message := await self.receive()) is not None:
            if "method" in message:
                self.background(self._handle(handlers.get(message["method"]), message))
            elif (reply := self._replies.get(message["id"])) and not reply.done():
                reply.set_result(message.get("result") or {})

    async def _handle(self, handler: Handler | None, message: Json) -> None:
        outcome: Json = {"error": {"code": -32601, "message": f"DeerFlow does not offer {message['method']}"}}
        try:
            if handler:
                outcome = {"result": await handler(message.get("params") or {})}
        except Failure as failure:
            data = {"dtui": {"unsent": isinstance(failure, Refusal)}}
            outcome = {"error": {"code": -32603, "message": scrub(str(failure)), "data": data}}
        except Exception as error:
            traceback.print_exc()
            outcome = {"error": {"code": -32603, "message": scrub(str(error) or type(error).__name__)}}
        if "id" in message:
            self._send(id=message["id"], **outcome)
