"""The two settings that change DeerFlow's configuration, in memory only: the mount, and asking first."""

from __future__ import annotations

import asyncio
import inspect
import uuid
from typing import Any

from deerflow.config.app_config import get_app_config, set_app_config
from deerflow.config.guardrails_config import GuardrailProviderConfig
from deerflow.config.sandbox_config import VolumeMountConfig
from deerflow.guardrails.provider import GuardrailDecision, GuardrailReason, GuardrailRequest
from deerflow.reflection import resolve_variable

from .contract import Json, Run, Settings

PROJECT_MOUNT = "/mnt/project"

# The run of each busy thread, and the loop that it belongs to. DeerFlow builds `AskFirst` itself.
active: dict[str, tuple[Run, asyncio.AbstractEventLoop]] = {}


def apply(settings: Settings) -> None:
    if not (settings.mount_project or settings.ask_before_tools):
        # A configuration that was set is no longer reloaded when its file changes.
        return
    config = get_app_config()
    if settings.mount_project:
        mount = VolumeMountConfig(host_path=settings.project, container_path=PROJECT_MOUNT)
        config.sandbox.mounts = [*config.sandbox.mounts, mount]
    if settings.ask_before_tools:
        guardrails = config.guardrails
        own = guardrails.provider.model_dump() if guardrails.enabled and guardrails.provider else None
        guardrails.provider = GuardrailProviderConfig(use=f"{__name__}:AskFirst", config={"own": own})
        guardrails.enabled = guardrails.fail_closed = True
    set_app_config(config)


def _denied(reason: str) -> GuardrailDecision:
    return GuardrailDecision(allow=False, reasons=[GuardrailReason(code="user", message=reason)])


class AskFirst:
    """DeerFlow has room for one provider. The user's own decides first, and what it denies is not asked."""

    name = "dtui"

    def __init__(self, own: Json | None) -> None:
        self._own: Any = None
        if own:
            provider, arguments = resolve_variable(own["use"]), dict(own["config"])
            parameters = inspect.signature(provider.__init__).parameters.values()
            if any(
                parameter.name == "framework" or parameter.kind is parameter.VAR_KEYWORD
                for parameter in parameters
            ):
                arguments.setdefault("framework", "deerflow")
            self._own = provider(**arguments)

    def evaluate(self, request: GuardrailRequest) -> GuardrailDecision:
        """Only `--json` runs tools synchronously."""
        return _denied("It needs the user's approval, and nobody is there to give it.")

    async def aevaluate(self, request: GuardrailRequest) -> GuardrailDecision:
        if self._own and not (decision := await self._own.aevaluate(request)).allow:
            return decision
        if request.thread_id not in active:
            return self.evaluate(request)
        run, loop = active[request.thread_id]
        call = {
            "id": request.tool_call_id or str(uuid.uuid4()),
            "name": request.tool_name,
            "args": request.tool_input,
        }

        async def approve() -> bool:
            return not run.stop.is_set() and await run.approve(call, request.is_subagent)

        # A subagent has a loop of its own.
        allowed = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(approve(), loop))
        return GuardrailDecision(allow=True) if allowed else _denied("The user rejected it.")
