"""What the protocol side needs from DeerFlow."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

Json = dict[str, Any]


class Failure(Exception):
    """Something that can be expected to go wrong did, in words for the user."""


class Refusal(Failure):
    """Nothing was done, for a reason that the user can act on."""


@dataclass(frozen=True)
class Settings:
    """The agent entry in dtui's configuration."""

    project: str
    # DeerFlow's own project root.
    root: str
    headless: bool
    recursion_limit: int
    mount_project: bool
    ask_before_tools: bool
    # DeerFlow's own names for what a run may do, such as `thinking_enabled`.
    switches: dict[str, bool]


@dataclass
class Run:
    thread: str
    content: str | list[Json]
    # `model_name` and the switches.
    options: Json
    # Takes the name and the data of each of DeerFlow's events.
    emit: Callable[[str, Any], None]
    # Takes a tool call, and whether a subagent made it; says whether it may run.
    approve: Callable[[Json, bool], Awaitable[bool]]
    stop: asyncio.Event


class Catalog(Protocol):
    """Each of these may block."""

    def models(self) -> list[Json]: ...
    def skills(self) -> list[Json]: ...
    def tools(self, options: Json) -> Json: ...
    def memory(self) -> list[Json]: ...
    def uploads(self, thread: str) -> list[Json]: ...
    def describe(self) -> str: ...


class Engine(Protocol):
    @property
    def catalog(self) -> Catalog: ...

    async def run(self, run: Run) -> str | None:
        """Returns the run's error, if it had one. Raises `Refusal` if it cannot start."""

    def stream(self, thread: str, message: str, options: Json) -> AbstractAsyncContextManager[Iterator[Json]]:
        """A run as `StreamEvent`s, from an iterator that blocks."""

    async def state(self, thread: str) -> Json:
        """Empty if there is no such thread."""

    async def threads(self) -> list[Json]:
        """Rows of `threads_meta`, newest first."""

    async def set_goal(self, thread: str, objective: str | None) -> Json | None: ...
    async def rename(self, thread: str, title: str) -> None: ...
