"""Keeps two runs off one thread, also while a tool of an interrupted run is still going.

DeerFlow frees a thread as soon as its run is cancelled, but a tool runs in a worker thread that cannot
be stopped. And it frees a killed process's thread only when a Gateway starts. A file lock that is held
until the workers are done, and that dies with its process, covers both.
"""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any, TypeVar

from .contract import Refusal

Result = TypeVar("Result")

# Enough for the short jobs that any interrupt leaves behind.
TIMEOUT_SECONDS = 0.5
STILL_RUNNING = "A tool from the interrupted turn is still running. Send again when it ends, or use /new."
TAKEN = "Another run is using this thread. Send again when it ends, or use /new."

_work: ContextVar[set[Future[Any]] | None] = ContextVar("work", default=None)


def _claim(lock: IO[str]) -> None:
    """Locks a file until it is closed. If it is taken, Windows raises PermissionError."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


class Workers(ThreadPoolExecutor):
    """The event loop's executor. It notes which run each job belongs to."""

    def submit(self, job: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future = super().submit(job, *args, **kwargs)
        if (work := _work.get()) is not None:
            work.add(future)
            future.add_done_callback(work.discard)
        return future


class ThreadLocks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._releasing: dict[str, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def hold(self, thread: str) -> AsyncIterator[None]:
        """`thread` must be a valid id: it names a file."""
        if (release := self._releasing.get(thread)) and (
            await asyncio.wait([release], timeout=TIMEOUT_SECONDS)
        )[1]:
            raise Refusal(STILL_RUNNING)
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = (self._folder / thread).open("a")
        try:
            _claim(lock)
        except (BlockingIOError, PermissionError):
            lock.close()
            raise Refusal(TAKEN) from None
        work: set[Future[Any]] = set()
        token = _work.set(work)
        try:
            yield
        finally:
            _work.reset(token)
            self._releasing[thread] = asyncio.create_task(self._release(thread, lock, work.copy()))

    async def _release(self, thread: str, lock: IO[str], work: set[Future[Any]]) -> None:
        with lock:
            await asyncio.gather(*map(asyncio.wrap_future, work), return_exceptions=True)
        del self._releasing[thread]
