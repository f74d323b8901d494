"""The methods of the Agent Client Protocol, and dtui's own under `_dtui/`."""

from __future__ import annotations

import asyncio
import uuid

from .contract import Engine, Json, Refusal, Settings
from .rpc import Connection, Handler
from .thread import Thread
from .translate import facts, notice

SWITCHES = {
    "thinking_enabled": ("Thinking", "Reason before answering, if the model can"),
    "is_plan_mode": ("Todos", "Keep a list of steps for long tasks"),
    "subagent_enabled": ("Subagents", "Hand parts of a task to subagents"),
}
DESCRIBE = {
    "name": "deerflow",
    "description": "Show DeerFlow's configuration",
    "_meta": {"dtui": {"run": True}},
}
# How long the runs get to record that they were interrupted. dtui kills the process soon after.
SHUTDOWN_SECONDS = 1.2


class Agent:
    def __init__(self, engine: Engine, settings: Settings, connection: Connection) -> None:
        self._engine = engine
        self._catalog = engine.catalog
        self._settings = settings
        self._connection = connection
        self._threads: dict[str, Thread] = {}
        self._extensions: dict[str, Handler] = {
            "command.run": self._describe,
            "goal.set": self._set_goal,
            "sessions.rename": self._rename,
            "skills.list": lambda _: asyncio.to_thread(self._catalog.skills),
            "tools.list": lambda params: asyncio.to_thread(self._catalog.tools, self._thread(params).options),
            "memory.list": lambda _: asyncio.to_thread(self._catalog.memory),
            "uploads.list": lambda params: asyncio.to_thread(self._catalog.uploads, self._thread(params).id),
        }

    async def serve(self) -> None:
        handlers: dict[str, Handler] = {
            "initialize": self._initialize,
            "session/new": lambda _: self._open(str(uuid.uuid4()), {}),
            "session/load": self._load,
            "session/list": self._list,
            "session/prompt": self._prompt,
            "session/cancel": self._cancel,
            "session/close": self._close,
            "session/set_config_option": self._set_option,
        }
        await self._connection.serve(
            handlers | {f"_dtui/{name}": method for name, method in self._extensions.items()}
        )
        if closing := [asyncio.create_task(self._close({"sessionId": id})) for id in self._threads]:
            await asyncio.wait(closing, timeout=SHUTDOWN_SECONDS)

    def _thread(self, params: Json) -> Thread:
        if thread := self._threads.get(params["sessionId"]):
            return thread
        raise Refusal("That thread is not open.")

    async def _initialize(self, _: Json) -> Json:
        capabilities = {
            "loadSession": True,
            "promptCapabilities": {"image": True},
            "sessionCapabilities": {"list": {}, "close": {}},
            "_meta": {"dtui": {"methods": list(self._extensions)}},
        }
        return {"protocolVersion": 1, "agentCapabilities": capabilities}

    async def _load(self, params: Json) -> Json:
        if state := await self._engine.state(params["sessionId"]):
            return await self._open(params["sessionId"], state)
        raise Refusal("no thread has that id or title")

    async def _open(self, id: str, state: Json) -> Json:
        models = self._catalog.models()
        if not models:
            raise Refusal("DeerFlow has no model. Add one under `models` in its config.yaml.")
        skills = await asyncio.to_thread(self._catalog.skills)
        options = {"model_name": models[0]["name"], **self._settings.switches}
        thread = self._threads[id] = Thread(id, options, self._engine, self._connection)
        commands = [DESCRIBE, *({**skill, "input": {"hint": "task"}} for skill in skills)]
        thread.send([{"sessionUpdate": "available_commands_update", "availableCommands": commands}])
        described = self._configured(thread)
        thread.send(thread.translator.history(state))
        return {"sessionId": id, **described}

    def _model(self, thread: Thread) -> Json:
        return next(
            (model for model in self._catalog.models() if model["name"] == thread.options["model_name"]), {}
        )

    def _configured(self, thread: Thread) -> Json:
        """Brings up to date what depends on the thread's options, and describes them."""
        thread.translator.context_window = self._model(thread).get("context_window") or 0
        self._connection.background(self._count(thread))
        models = [
            {"value": model["name"], "name": model["display_name"] or model["name"]}
            for model in self._catalog.models()
        ]
        options: list[Json] = [
            {"id": "model_name", "name": "Model", "category": "model", "type": "select", "options": models}
        ]
        options += (
            {"id": id, "name": name, "description": about, "type": "boolean"}
            for id, (name, about) in SWITCHES.items()
        )
        return {
            "configOptions": [{**option, "currentValue": thread.options[option["id"]]} for option in options]
        }

    async def _count(self, thread: Thread) -> None:
        """Listing tools starts the MCP servers, so the session does not wait for this."""
        skills = await asyncio.to_thread(self._catalog.skills)
        tools = await asyncio.to_thread(self._catalog.tools, thread.options)
        inventory = {"skills": len(skills), "tools": len(tools["tools"]), "root": self._settings.root}
        thread.send([facts(inventory=inventory, stale=["tools.list"])])

    async def _set_option(self, params: Json) -> Json:
        thread = self._thread(params)
        thread.options[params["configId"]] = params["value"]
        return self._configured(thread)

    async def _list(self, _: Json) -> Json:
        # A thread belongs to no folder, so each is listed under this one.
        cwd = self._settings.project
        rows = await self._engine.threads()
        return {
            "sessions": [
                {
                    "sessionId": row["thread_id"],
                    "cwd": cwd,
                    "title": row["display_name"],
                    "updatedAt": row["updated_at"],
                }
                for row in rows
            ]
        }

    async def _prompt(self, params: Json) -> Json:
        thread, blocks = self._thread(params), params["prompt"]
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        urls = [
            f"data:{block['mimeType']};base64,{block['data']}" for block in blocks if block["type"] == "image"
        ]
        if urls and not self._model(thread).get("supports_vision"):
            raise Refusal(f"The model {thread.options['model_name']} does not take images.")
        images: list[Json] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        return await thread.prompt([{"type": "text", "text": text}, *images] if images else text)

    async def _cancel(self, params: Json) -> None:
        self._thread(params).cancel()

    async def _close(self, params: Json) -> Json:
        if thread := self._threads.pop(params["sessionId"], None):
            thread.cancel()
            await thread.wait_for_run()
        return {}

    async def _rename(self, params: Json) -> None:
        id, title = params["id"] or params["sessionId"], params["title"]
        await self._engine.rename(id, title)
        if thread := self._threads.get(id):
            thread.send([{"sessionUpdate": "session_info_update", "title": title}])

    async def _set_goal(self, params: Json) -> None:
        thread = self._thread(params)
        thread.send([facts(goal=await self._engine.set_goal(thread.id, params["objective"]))])

    async def _describe(self, params: Json) -> None:
        thread = self._thread(params)
        if params["line"].split()[0] != f"/{DESCRIBE['name']}":
            raise Refusal(f"DeerFlow does not offer {params['line']}")
        thread.send([notice(f"{self._catalog.describe()}\nThread: {thread.id}")])
