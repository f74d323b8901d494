"""`--json`: one run, as the `StreamEvent` lines of DeerFlow's own client."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Iterator

from .contract import Engine, Failure, Json, Refusal, Settings
from .redact import scrub
from .rpc import Connection
from .translate import fallback_error


def error_event(message: str) -> Json:
    return {"type": "error", "data": {"message": scrub(message)}}


async def serve(engine: Engine, settings: Settings, connection: Connection) -> None:
    """Serves one request, `{message, model, resume, latest}`. The last line is an `end` or an `error`."""
    if request := await connection.receive():
        run = asyncio.create_task(_run(engine, settings, connection, request))
        run.add_done_callback(lambda _: connection.close())
        await connection.receive()
        run.cancel()
        await asyncio.wait([run])


async def _run(engine: Engine, settings: Settings, connection: Connection, request: Json) -> None:
    try:
        models = [model["name"] for model in engine.catalog.models()]
        if request["model"] and request["model"] not in models:
            raise Refusal(f'No model "{request["model"]}"; try {", ".join(models)}')
        options = {"model_name": request["model"], **settings.switches}
        async with engine.stream(await _thread(engine, request), request["message"], options) as events:
            if failure := await asyncio.to_thread(_relay, events, connection):
                raise Failure(failure)
    except Exception as error:
        connection.write(error_event(str(error) or type(error).__name__))


def _relay(events: Iterator[Json], connection: Connection) -> str | None:
    """Returns the provider's failure, if that is what the run's last answer is."""
    failure = None
    for event in events:
        connection.write(event)
        # Only `values` tells this run's messages from those that a resumed thread sends again.
        if event["type"] == "values" and (messages := event["data"]["messages"]):
            failure = fallback_error(messages[-1])
    return failure


async def _thread(engine: Engine, request: Json) -> str:
    name = request["resume"]
    if name is None and not request["latest"]:
        return str(uuid.uuid4())
    if name and await engine.state(name):
        return str(name)
    for row in await engine.threads():
        if name is None or (row["display_name"] or "").lower() == name.lower():
            return str(row["thread_id"])
    raise Refusal(f'No thread has the id or title "{name}".' if name else "There is no thread to continue.")
