"""DeerFlow's events and stored messages as ACP session updates. Nothing here does I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .contract import Json

Updates = Iterator[Json]

KINDS = {
    "bash": "execute",
    "read_file": "read",
    "ls": "read",
    "view_image": "read",
    "write_file": "edit",
    "str_replace": "edit",
    "glob": "search",
    "grep": "search",
    "web_search": "fetch",
    "image_search": "fetch",
    "web_fetch": "fetch",
}
SUBAGENT_ENDINGS = {
    "task_completed": "completed",
    "task_failed": "failed",
    "task_cancelled": "cancelled",
    "task_timed_out": "timed out",
}
EXIT_CODE = re.compile(r"\n?Exit Code: (-?\d+)\s*\Z")


def facts(**known: Any) -> Json:
    """An update with what ACP has no words for."""
    return {"sessionUpdate": "session_info_update", "_meta": {"dtui": known}}


def notice(text: str, severity: str = "info") -> Json:
    return {"sessionUpdate": "notice", "severity": severity, "title": text}


def tool_call(call: Json) -> Json:
    name, arguments = call["name"], call.get("args") or {}
    title = {"task": arguments.get("description"), "ask_clarification": arguments.get("question")}.get(name)
    kind = KINDS.get(name, "other")
    return {
        "toolCallId": call["id"],
        "name": name,
        "title": title or name,
        "kind": kind,
        "rawInput": arguments,
    }


def tool_output(call: str, text: str, status: str) -> Json:
    content = [{"type": "content", "content": {"type": "text", "text": text}}]
    return {"sessionUpdate": "tool_call_update", "toolCallId": call, "status": status, "content": content}


def fallback_error(message: Json) -> str | None:
    """DeerFlow turns a provider's failure into an answer, and marks it."""
    marks = message.get("additional_kwargs") or {}
    if not marks.get("deerflow_error_fallback"):
        return None
    cause = f"error_type={marks.get('error_type')}, error_reason={marks.get('error_reason')}"
    return f"LLM request failed ({cause})"


def _blocks(content: Any, *kinds: str) -> str:
    """The text in a message's content, which is a string or a list of blocks."""
    mixed: list[Any] = [content] if isinstance(content, str) else content or []
    blocks: list[Json] = [{"type": "text", "text": part} if isinstance(part, str) else part for part in mixed]
    parts = (block.get(block["type"]) for block in blocks if block.get("type") in kinds)
    return "".join(part for part in parts if isinstance(part, str))


def _chunk(kind: str, text: str, message: Json) -> Json:
    return {"sessionUpdate": kind, "messageId": message.get("id"), "content": {"type": "text", "text": text}}


def _is_hidden(message: Json) -> bool:
    return bool((message.get("additional_kwargs") or {}).get("hide_from_ui"))


class Translator:
    """For one thread."""

    def __init__(self, thread: str) -> None:
        self.context_window = 0
        # How the last run ended, beyond what DeerFlow's record of it says.
        self.question: Json | None = None
        self.failure: str | None = None
        self.step_limit: str | None = None
        self._thread = thread
        self._tokens = {"inputTokens": 0, "outputTokens": 0, "cachedReadTokens": 0}
        # The latest of the model's messages, and how much of its two texts was sent.
        self._message: str | None = None
        self._sent: dict[str, list[str]] = {}
        self._open_calls: set[str] = set()
        self._subagents: dict[str, Json] = {}
        self._progress: dict[str, list[str]] = {}

    def begin(self) -> None:
        self.question = self.failure = self.step_limit = None
        self._open_calls.clear()

    def end(self) -> Updates:
        for task, subagent in list(self._subagents.items()):
            if subagent["running"]:
                yield self._subagent(task, "cancelled")

    def history(self, state: Json) -> Updates:
        for message in state.get("messages") or []:
            if _is_hidden(message):
                continue
            if message["type"] == "human":
                original = (message.get("additional_kwargs") or {}).get("original_user_content")
                yield _chunk("user_message_chunk", _blocks(original or message["content"], "text"), message)
            elif message["type"] == "ai":
                yield from self._step(message)
            elif message["type"] == "tool":
                yield from self._result(message, live=False)
        yield from self._state({**state, "goal": state.get("goal")})

    def event(self, name: str, data: Any) -> Updates:
        if name == "metadata":
            yield facts(accepted=True)
        elif name == "messages":
            yield from self._streamed(*data)
        elif name == "updates":
            for node, changes in data.items():
                for change in changes if isinstance(changes, list) else [changes or {}]:
                    yield from self._changed(node, change)
        elif name == "values":
            # Sent when a goal was judged. One that is met is no longer in the state.
            yield facts(goal=data.get("goal"))
        elif name == "custom" and isinstance(data, dict):
            yield from self._custom(data)
        elif name == "error" and data.get("name") == "GraphRecursionError":
            self.step_limit = data["message"]

    def _streamed(self, message: Json, metadata: Json) -> Updates:
        if message["type"] == "tool":
            yield from self._result(message)
        # Other nodes call models too, for titles and summaries.
        elif message["type"] == "AIMessageChunk" and metadata.get("langgraph_node") == "model":
            yield from self._texts(message, whole=False)

    def _changed(self, node: str, change: Json) -> Updates:
        messages = change.get("messages")
        for message in messages if isinstance(messages, list) else []:
            if message.get("type") == "tool" and node == "tools":
                yield from self._result(message)
            elif message.get("type") == "ai" and node == "model":
                yield from self._step(message)
            elif message.get("type") == "ai" and message.get("id") == self._message:
                # A middleware may add to an answer, to say why it stops the run.
                yield from self._texts(message, whole=True)
        yield from self._state(change)

    def _state(self, state: Json) -> Updates:
        if state.get("title"):
            yield {"sessionUpdate": "session_info_update", "title": state["title"]}
        if state.get("todos") is not None:
            yield {
                "sessionUpdate": "plan",
                "entries": [{"priority": "medium", **todo} for todo in state["todos"]],
            }
        if "goal" in state:
            yield facts(goal=state["goal"])

    def _texts(self, message: Json, whole: bool) -> Updates:
        if _is_hidden(message):
            return
        if message.get("id") != self._message:
            self._message, self._sent = message.get("id"), {}
        reasoning = (message.get("additional_kwargs") or {}).get("reasoning_content")
        for kind, text in (
            ("agent_thought_chunk", reasoning or _blocks(message["content"], "thinking", "reasoning")),
            ("agent_message_chunk", _blocks(message["content"], "text")),
        ):
            pieces = self._sent.setdefault(kind, [])
            if whole:
                sent = "".join(pieces)
                text = text[len(sent) :] if text.startswith(sent) else ""
            if text:
                pieces.append(text)
                yield _chunk(kind, text, message)

    def _step(self, message: Json) -> Updates:
        """A finished message of the model's: only this has whole tool arguments."""
        yield from self._texts(message, whole=True)
        self.failure = fallback_error(message)
        for call in message.get("tool_calls") or []:
            self._open_calls.add(call["id"])
            yield {"sessionUpdate": "tool_call", "status": "in_progress", **tool_call(call)}
        if usage := message.get("usage_metadata"):
            yield self._count(usage)
            yield {
                "sessionUpdate": "usage_update",
                "used": usage["total_tokens"],
                "size": self.context_window,
            }

    def _count(self, usage: Json) -> Json:
        cached = (usage.get("input_token_details") or {}).get("cache_read") or 0
        self._tokens["inputTokens"] += max(0, usage["input_tokens"] - cached)
        self._tokens["outputTokens"] += usage["output_tokens"]
        self._tokens["cachedReadTokens"] += cached
        return facts(tokens=dict(self._tokens))

    def _result(self, message: Json, live: bool = True) -> Updates:
        call, marks = message["tool_call_id"], message.get("additional_kwargs") or {}
        if call not in self._open_calls:
            return
        self._open_calls.remove(call)
        text, artifact = _blocks(message["content"], "text"), message.get("artifact")
        if live and isinstance(artifact, dict) and "human_input" in artifact:
            # The call goes on until the user has answered.
            self.question = {**artifact["human_input"], "tool_call_id": call, "text": text}
            return
        statuses = (message.get("status"), (marks.get("deerflow_tool_meta") or {}).get("status"))
        failed = "error" in statuses or marks.get("subagent_status", "completed") != "completed"
        update = tool_output(call, text, "failed" if failed else "completed")
        if message.get("name") == "bash" and (exited := EXIT_CODE.search(text)):
            raw: Json = {"output": text[: exited.start()], "exit_code": int(exited[1])}
            update = {**tool_output(call, raw["output"], "completed"), "rawOutput": raw}
        yield update
        if usage := marks.get("subagent_token_usage"):
            yield self._count(usage)

    def _custom(self, event: Json) -> Updates:
        kind, task = event.get("type"), event.get("task_id", "")
        if kind == "llm_retry":
            yield notice(event["message"], "warning")
        elif kind == "task_started":
            label = event.get("description") or "Subagent"
            self._subagents[task] = {
                "id": task,
                "parent": self._thread,
                "depth": 1,
                "label": label,
                "continuable": False,
            }
            self._progress[task] = []
            yield self._subagent(task, "running")
        elif kind == "task_running" and task in self._progress:
            message = event["message"]
            if message.get("type") == "ai":
                calls = (
                    f"→ {call['name']} {call['args'].get('description', '')}"
                    for call in message.get("tool_calls") or []
                )
                self._progress[task] += (
                    line.strip() + "\n" for line in (_blocks(message["content"], "text"), *calls) if line
                )
                yield tool_output(task, "".join(self._progress[task]), "in_progress")
        elif kind in SUBAGENT_ENDINGS and task in self._progress:
            yield self._subagent(task, SUBAGENT_ENDINGS[kind])

    def _subagent(self, task: str, status: str) -> Json:
        subagent = self._subagents[task] = {
            **self._subagents[task],
            "status": status,
            "running": status == "running",
        }
        if not subagent["running"]:
            del self._progress[task]
        activity = {"key": task, "text": f"{subagent['label']}: {status}"}
        return facts(subagents=list(self._subagents.values()), activity=activity)
