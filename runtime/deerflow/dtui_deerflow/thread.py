"""One open thread, and its turns."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from typing import Any

from . import clarify
from .contract import Engine, Failure, Json, Run
from .rpc import Connection
from .translate import Translator, facts, tool_call, tool_output

# These only talk to the user.
NEVER_ASKED = {"ask_clarification", "write_todos"}


class Thread:
    def __init__(self, id: str, options: Json, engine: Engine, connection: Connection) -> None:
        self.id = id
        self.options = options
        self.translator = Translator(id)
        self._engine = engine
        self._connection = connection
        self._always_allowed = set(NEVER_ASKED)
        self._stop = asyncio.Event()
        # The latest run. After an interrupt it goes on for a moment, unseen.
        self._run: asyncio.Task[str | None] | None = None

    def send(self, updates: Iterable[Json]) -> None:
        for update in updates:
            self._connection.notify("session/update", {"sessionId": self.id, "update": update})

    def cancel(self) -> None:
        self._stop.set()

    async def wait_for_run(self) -> None:
        if self._run:
            await asyncio.wait([self._run])

    async def prompt(self, content: str | list[Json]) -> Json:
        stop = self._stop = asyncio.Event()
        turn = asyncio.create_task(self._turn(content, stop))
        turn.add_done_callback(lambda _: stop.set())
        await stop.wait()
        finished = turn.done()
        turn.cancel()
        self.send([*self.translator.end(), facts(stale=["memory.list", "uploads.list"])])
        return turn.result() if finished else {"stopReason": "cancelled"}

    async def _turn(self, content: str | list[Json], stop: asyncio.Event) -> Json:
        """DeerFlow ends a run to ask a question, so a turn is as many runs as it takes."""
        translator = self.translator

        def emit(name: str, data: Any) -> None:
            if not stop.is_set():
                self.send(translator.event(name, data))

        await self.wait_for_run()
        while True:
            translator.begin()
            run = Run(self.id, content, dict(self.options), emit, self._approve, stop)
            self._run = asyncio.create_task(self._engine.run(run))
            error = await asyncio.shield(self._run)
            if translator.step_limit:
                limit = translator.step_limit.split(" reached")[0]
                reason = f"{limit} reached. Raise recursion_limit, or pass --recursion-limit."
                return {"stopReason": "max_turn_requests", "_meta": {"dtui": {"reason": reason}}}
            if failure := ": ".join(filter(None, (translator.failure, error))):
                raise Failure(failure)
            if not (question := translator.question):
                return {"stopReason": "end_turn"}
            reply = await self._connection.call(
                "elicitation/create", {"sessionId": self.id, **clarify.form(question)}
            )
            if reply.get("action") != "accept":
                self.send([tool_output(question["tool_call_id"], question["text"], "completed")])
                return {"stopReason": "end_turn"}
            content = clarify.answer(question, reply.get("content") or {}) or "No answer."
            self.send([tool_output(question["tool_call_id"], content, "completed")])

    async def _approve(self, call: Json, by_subagent: bool) -> bool:
        name = call["name"]
        if name in self._always_allowed:
            return True
        labels = {
            "allow_once": "Allow",
            "allow_always": f"Allow {name} in this session",
            "reject_once": "Reject",
        }
        options = [{"optionId": kind, "kind": kind, "name": label} for kind, label in labels.items()]
        params = {"sessionId": self.id, "toolCall": tool_call(call), "options": options}
        choice = (
            (await self._connection.call("session/request_permission", params))
            .get("outcome", {})
            .get("optionId")
        )
        allowed = choice in ("allow_once", "allow_always")
        if choice == "allow_always":
            self._always_allowed.add(name)
        if by_subagent:
            # Its result goes to the subagent, so the card that the request made ends here.
            verdict = ("Allowed for a subagent.", "completed") if allowed else ("Rejected.", "failed")
            self.send([tool_output(call["id"], *verdict)])
        return allowed
