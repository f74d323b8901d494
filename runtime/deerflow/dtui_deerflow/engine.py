"""DeerFlow, set up as its Gateway sets it up, so that both see the same threads and runs.

Turns go through `run_agent`, the Gateway's runner. The documented `DeerFlowClient.stream` cuts tool
arguments short, sends reasoning after the answer, ignores goals and cannot be cancelled.
"""

from __future__ import annotations

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace
from typing import Any

from deerflow import runtime
from deerflow.agents.lead_agent.agent import make_lead_agent
from deerflow.client import DeerFlowClient
from deerflow.config.app_config import get_app_config
from deerflow.config.paths import get_paths
from deerflow.extensions import load_extensions, set_loaded_extensions
from deerflow.persistence.engine import close_engine, get_session_factory, init_engine_from_config
from deerflow.persistence.run import RunRepository
from deerflow.persistence.thread_meta import make_thread_store
from deerflow.runtime import goal
from deerflow.runtime.checkpoint_mode import (
    freeze_checkpoint_channel_mode,
    freeze_checkpoint_snapshot_frequency,
)
from deerflow.runtime.events.store import make_run_event_store
from deerflow.runtime.runs.store.memory import MemoryRunStore
from deerflow.runtime.user_context import DEFAULT_USER_ID, set_current_user
from deerflow.utils.thread_id import validate_thread_id
from langchain_core.messages import HumanMessage

from . import guard
from .catalog import DeerFlowCatalog, mcp_servers
from .contract import Json, Refusal, Run, Settings
from .locks import TAKEN, ThreadLocks, Workers

ASSISTANT = "lead_agent"
MOST_THREADS = 5000
# How a sidecar on this machine signs its runs.
OWNER = f"dtui:{socket.gethostname()}:"


class Relay:
    """A stream bridge that hands each event on at once. The stock one drops them if its reader lags."""

    def __init__(self, run: Run) -> None:
        self._emit = run.emit

    async def publish(self, run_id: str, event: str, data: Any) -> None:
        self._emit(event, data)

    async def publish_end(self, run_id: str) -> None:
        """The end of the run's task says this."""

    async def cleanup(self, run_id: str, *, delay: float = 0) -> None:
        """Nothing was kept."""


class DeerFlowEngine:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.catalog = DeerFlowCatalog()

    async def open(self, stack: AsyncExitStack) -> None:
        asyncio.get_running_loop().set_default_executor(Workers())
        set_current_user(SimpleNamespace(id=DEFAULT_USER_ID))
        mcp_servers()
        guard.apply(self._settings)
        config = get_app_config()
        set_loaded_extensions(load_extensions(config.plugins)[0])
        self._mode = freeze_checkpoint_channel_mode(config.database.checkpoint_channel_mode)
        self._frequency = freeze_checkpoint_snapshot_frequency(
            config.database.checkpoint_delta.snapshot_frequency
        )
        stack.push_async_callback(close_engine)
        await init_engine_from_config(config.database)
        self._checkpointer = await stack.enter_async_context(runtime.make_checkpointer(config))
        self._store = await stack.enter_async_context(runtime.make_store(config))
        # There is no SQL session with the memory database.
        sql = get_session_factory()
        self._threads = make_thread_store(sql, self._store)
        self._run_rows = RunRepository(sql) if sql else MemoryRunStore()
        self._events = make_run_event_store(config.run_events)
        self._runs = runtime.RunManager(
            store=self._run_rows, worker_id=f"{OWNER}{os.getpid()}", run_ownership_config=config.run_ownership
        )
        await self._runs.start_heartbeat()
        self._locks = ThreadLocks(get_paths().base_dir / "dtui-locks")
        graph = runtime.build_state_mutation_graph("dtui", self._mode, snapshot_frequency=self._frequency)
        self._states = runtime.CheckpointStateAccessor.bind(
            graph, self._checkpointer, store=self._store, mode=self._mode
        )

    @asynccontextmanager
    async def _own(self, thread: str) -> AsyncIterator[None]:
        async with self._locks.hold(validate_thread_id(thread)):
            for row in await self._run_rows.list_inflight():
                if row["thread_id"] != thread:
                    continue
                if not (row.get("owner_worker_id") or "").startswith(OWNER):
                    raise Refusal(TAKEN)
                # Its sidecar would hold the lock if it were alive.
                await self._run_rows.update_status(row["run_id"], "error", error="Its process was killed.")
            yield

    async def _admit(self, thread: str, model: str | None) -> Any:
        """A new run's record. The web UI lists the threads that have a row in `threads_meta`."""
        try:
            if await self._threads.get(thread) is None:
                await self._threads.create(thread, assistant_id=ASSISTANT, metadata={"source": "dtui"})
            return await self._runs.create_or_reject(
                thread, ASSISTANT, model_name=model, user_id=DEFAULT_USER_ID
            )
        except runtime.ConflictError:
            raise Refusal(TAKEN) from None
        except Exception as error:
            raise Refusal(f"The run could not start: {error}") from error

    async def run(self, run: Run) -> str | None:
        # The agent is built on the event loop, which must not be the one to wait for MCP servers.
        await asyncio.to_thread(self.catalog.tools, run.options)
        config = get_app_config()
        context = runtime.RunContext(
            checkpointer=self._checkpointer,
            store=self._store,
            event_store=self._events,
            run_events_config=config.run_events,
            thread_store=self._threads,
            app_config=config,
            checkpoint_channel_mode=self._mode,
            checkpoint_snapshot_frequency=self._frequency,
        )
        options = {"thread_id": run.thread, "user_id": DEFAULT_USER_ID, **run.options}
        async with self._own(run.thread):
            if run.stop.is_set():
                return None
            record = await self._admit(run.thread, run.options["model_name"])
            guard.active[run.thread] = (run, asyncio.get_running_loop())
            record.task = asyncio.create_task(
                runtime.run_agent(
                    Relay(run),
                    self._runs,
                    record,
                    ctx=context,
                    agent_factory=make_lead_agent,
                    graph_input={"messages": [HumanMessage(content=run.content)]},
                    config={
                        "configurable": options,
                        "context": dict(options),
                        "recursion_limit": self._settings.recursion_limit,
                    },
                    stream_modes=["messages-tuple", "updates", "custom"],
                )
            )
            stopped = asyncio.create_task(run.stop.wait())
            await asyncio.wait([record.task, stopped], return_when=asyncio.FIRST_COMPLETED)
            stopped.cancel()
            await self._runs.cancel(record.run_id)
            await asyncio.wait([record.task])
            del guard.active[run.thread]
            await self._runs.cleanup(record.run_id, delay=0)
        return str(record.error) if record.error else None

    @asynccontextmanager
    async def stream(self, thread: str, message: str, options: Json) -> AsyncIterator[Iterator[Json]]:
        client = DeerFlowClient(
            checkpointer=runtime.get_checkpointer(),
            model_name=options["model_name"],
            thinking_enabled=options["thinking_enabled"],
            subagent_enabled=options["subagent_enabled"],
            plan_mode=options["is_plan_mode"],
        )
        events = client.stream(message, thread_id=thread, recursion_limit=self._settings.recursion_limit)
        async with self._own(thread):
            record, status = await self._admit(thread, options["model_name"]), runtime.RunStatus.error
            try:
                yield ({"type": event.type, "data": event.data} for event in events)
                status = runtime.RunStatus.success
            finally:
                await self._runs.set_status(record.run_id, status)
                if title := (await self.state(thread)).get("title"):
                    await self._threads.update_display_name(thread, title)

    async def state(self, thread: str) -> Json:
        snapshot = await self._states.aget({"configurable": {"thread_id": thread}})
        return dict(runtime.serialize_channel_values_for_api(snapshot.values)) if snapshot.created_at else {}

    async def threads(self) -> list[Json]:
        rows = await self._threads.search(limit=MOST_THREADS)
        return sorted(rows, key=lambda row: row["updated_at"], reverse=True)

    async def set_goal(self, thread: str, objective: str | None) -> Json | None:
        state: Json | None = goal.build_goal_state(objective) if objective else None
        async with self._own(thread):
            await goal.write_thread_goal(self._checkpointer, thread, state, create_if_missing=True)
        return state

    async def rename(self, thread: str, title: str) -> None:
        """Each run copies the title from the thread's state to its row, so both change."""
        async with self._own(thread):
            await self._states.aupdate(
                {"configurable": {"thread_id": thread}}, {"title": title}, as_node="dtui"
            )
            await self._threads.update_display_name(thread, title)
