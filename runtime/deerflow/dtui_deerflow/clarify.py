"""DeerFlow's clarifying questions as ACP forms, and their answers as the next message."""

from __future__ import annotations

from typing import Any

from .contract import Json

TYPES = {"number": "number", "checkbox": "boolean", "multi_select": "array"}


def _property(field: Json) -> Json:
    schema: Json = {"type": TYPES.get(field["type"], "string"), "title": field["label"]}
    values = [option["value"] for option in field.get("options") or []]
    if schema["type"] == "array":
        schema["items"] = {"type": "string", "enum": values}
    elif values:
        schema["enum"] = values
    return schema


def form(question: Json) -> Json:
    """The parameters of `elicitation/create`."""
    if fields := question.get("fields"):
        properties = {field["name"]: _property(field) for field in fields}
        required = [field["name"] for field in fields if field.get("required")]
    else:
        answer: Json = {"type": "string", "_meta": {"dtui": {"free": True}}}
        if options := question.get("options"):
            answer["enum"] = [option["value"] for option in options]
        properties, required = {"answer": answer}, ["answer"]
    return {
        "mode": "form",
        "toolCallId": question["tool_call_id"],
        "message": "\n".join(filter(None, (question.get("context"), question["question"]))),
        "requestedSchema": {"type": "object", "properties": properties, "required": required},
    }


def _words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else str(value)


def answer(question: Json, content: Json) -> str:
    if fields := question.get("fields"):
        filled = (field for field in fields if field["name"] in content)
        return "\n".join(f"{field['label']}: {_words(content[field['name']])}" for field in filled)
    return _words(content.get("answer", ""))
