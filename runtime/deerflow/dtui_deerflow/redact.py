"""Keeps the credentials of MCP servers out of errors and logs."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable

# A shorter value would match ordinary text.
SHORTEST = 8

_secrets: set[str] = set()


def remember(values: Iterable[object]) -> None:
    _secrets.update(value for value in values if isinstance(value, str) and len(value) >= SHORTEST)


def scrub(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text


def filter_output() -> Callable[[], None]:
    """Sends all that this process and its children print through `scrub` to stderr.

    Returns a function that waits for what was printed so far to get there.
    """
    reader, writer = os.pipe()
    stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding="utf-8")
    os.dup2(writer, 1)
    os.dup2(writer, 2)
    drained = threading.Event()

    def copy() -> None:
        with os.fdopen(reader, encoding="utf-8", errors="replace") as lines:
            for line in lines:
                if line.endswith("\0\n"):
                    drained.set()
                else:
                    stderr.write(scrub(line))

    def drain() -> None:
        os.write(writer, b"\n\0\n")
        drained.wait(1)

    threading.Thread(target=copy, daemon=True).start()
    return drain
