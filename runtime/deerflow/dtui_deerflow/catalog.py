"""What DeerFlow has: models, skills, tools, memory and uploads. Of an MCP server, only its name and state."""

from __future__ import annotations

import threading

from deerflow.client import DeerFlowClient
from deerflow.config.app_config import AppConfig, get_app_config
from deerflow.config.extensions_config import ExtensionsConfig
from deerflow.config.runtime_paths import project_root
from deerflow.tools import get_available_tools
from deerflow.tools.mcp_metadata import is_mcp_tool

from . import redact
from .contract import Json

SUMMARIES = {
    "user": {"topOfMind": "Top of mind", "workContext": "Work", "personalContext": "Personal"},
    "history": {
        "recentMonths": "Recent months",
        "earlierContext": "Earlier",
        "longTermBackground": "Background",
    },
}


def mcp_servers() -> list[Json]:
    servers = ExtensionsConfig.from_file().mcp_servers
    for server in servers.values():
        oauth = [server.oauth.client_secret, server.oauth.refresh_token] if server.oauth else []
        headers = [value.removeprefix("Bearer ") for value in server.headers.values()]
        redact.remember([*server.env.values(), *headers, *oauth, server.url])
    return [{"name": name, "enabled": server.enabled} for name, server in servers.items()]


class DeerFlowCatalog:
    def __init__(self) -> None:
        # The first listing of tools starts the MCP servers, and a second beside it would do so again.
        self._listing = threading.Lock()

    def models(self) -> list[Json]:
        fields = {"name", "display_name", "supports_vision", "context_window"}
        return [model.model_dump(include=fields) for model in get_app_config().models]

    def skills(self) -> list[Json]:
        skills = DeerFlowClient().list_skills(enabled_only=True)["skills"]
        return [{"name": skill["name"], "description": skill["description"]} for skill in skills]

    def tools(self, options: Json) -> Json:
        servers = mcp_servers()
        with self._listing:
            tools = get_available_tools(
                model_name=options["model_name"], subagent_enabled=options["subagent_enabled"]
            )
        rows = [
            {"name": tool.name, "description": tool.description.strip().partition("\n")[0]} for tool in tools
        ]
        for tool, row in zip(tools, rows, strict=True):
            owners = [server["name"] for server in servers if tool.name.startswith(server["name"] + "_")]
            if is_mcp_tool(tool):
                row["server"] = max(owners, key=len, default="MCP")
        return {"tools": rows, "servers": servers}

    def memory(self) -> list[Json]:
        memory = DeerFlowClient().get_memory()
        rows = [
            {"title": title, "text": memory.get(part, {}).get(key, {}).get("summary")}
            for part, titles in SUMMARIES.items()
            for key, title in titles.items()
        ]
        rows += (
            {"title": fact.get("category", "fact").capitalize(), "text": fact["content"]}
            for fact in memory.get("facts", [])
        )
        return [row for row in rows if row["text"]]

    def uploads(self, thread: str) -> list[Json]:
        files = DeerFlowClient().list_uploads(thread)["files"]
        return [{"name": file["filename"], "bytes": int(file["size"])} for file in files]

    def describe(self) -> str:
        config = get_app_config()
        lines = [
            f"Configuration: {AppConfig.resolve_config_path()}",
            f"Project root: {project_root()}",
            f"Database: {config.database.backend}",
            f"Sandbox: {config.sandbox.use.rpartition(':')[2]}",
            *(f"Mount: {mount.host_path} at {mount.container_path}" for mount in config.sandbox.mounts),
        ]
        return "\n".join(lines)
