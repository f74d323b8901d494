#!/usr/bin/env python3
"""Plays the demo's tour in tmux, and draws the screen as the README's SVG.

cargo build && scripts/screenshot.py target/debug/dtui docs/screenshot.svg
"""

import argparse
import itertools
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

CONFIG = 'return { theme = "dark" }'
COLUMNS, ROWS = 92, 27
WIDTH, HEIGHT, MARGIN = 9, 20, 14  # Of a cell, and around the screen, in pixels
FONTS = "ui-monospace,'SF Mono',Menlo,Consolas,'DejaVu Sans Mono',monospace"
# Box drawing leaves gaps between rows in most fonts, so it is drawn: a path from the cell's centre.
STROKES = {
    "─": "m-4.5 0h9",
    "│": "m0-10v20",
    "▎": "m-4-10v20m1 0v-20",
    "╭": "m0 10v-5.5q0-4.5 4.5-4.5",
    "╮": "m0 10v-5.5q0-4.5-4.5-4.5",
    "╰": "m0-10v5.5q0 4.5 4.5 4.5",
    "╯": "m0-10v5.5q0 4.5-4.5 4.5",
}


@dataclass(frozen=True)
class Pen:
    color: str = ""
    background: str = ""
    bold: bool = False
    italic: bool = False


Row = list[tuple[str, Pen]]


def play(dtui: Path, scratch: Path) -> str:
    """The screen, with its escapes, when the tour asks to run the tests."""
    project = scratch / "code" / "courier"
    project.mkdir(parents=True)
    (scratch / "init.lua").write_text(CONFIG)
    variables = {"HOME": str(scratch), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def tmux(*arguments: str) -> str:
        command = ["tmux", "-u", "-S", str(scratch / "tmux"), "-f", os.devnull, *arguments]
        return subprocess.check_output(command, cwd=project, env=variables, text=True)

    def wait_for(text: str) -> None:
        for _ in range(600):
            screen = tmux("capture-pane", "-p")
            if text in screen and "once you stop typing" not in screen:
                return
            time.sleep(0.1)
        raise TimeoutError(f"the demo never showed {text!r}:\n{screen}")

    size = ["-x", str(COLUMNS), "-y", str(ROWS)]
    demo = [str(dtui), "--config", str(scratch), "--agent", "demo", "tour"]
    tmux("new-session", "-d", *size, "env", "COLORTERM=truecolor", *demo)
    try:
        wait_for("How long may a retry wait?")
        tmux("send-keys", "Enter")
        wait_for("Run this command?")
        time.sleep(1)  # Syntax colours come a moment after the text.
        return tmux("capture-pane", "-p", "-e", "-N")
    finally:
        tmux("kill-server")


def restyle(pen: Pen, parameters: str) -> Pen:
    """`pen` after one SGR sequence."""
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code in (38, 48):
            _, red, green, blue = itertools.islice(codes, 4)
            color = f"#{red:02x}{green:02x}{blue:02x}"
            pen = replace(pen, color=color) if code == 38 else replace(pen, background=color)
        elif code in (1, 22):
            pen = replace(pen, bold=code == 1)
        elif code in (3, 23):
            pen = replace(pen, italic=code == 3)
        elif code in (39, 49):
            pen = replace(pen, color="") if code == 39 else replace(pen, background="")
        elif code == 0:
            pen = Pen()
    return pen


def parse(screen: str) -> Iterator[Row]:
    pen = Pen()
    for line in screen.splitlines():
        row: Row = []
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                row.append((character, pen))
            else:
                pen = restyle(pen, parameters)
        yield row


def runs(row: Row, key: Callable[[str, Pen], object]) -> Iterator[tuple[int, str, Pen]]:
    """The left edge, text and pen of each stretch of cells that agree on `key`."""
    for _, group in itertools.groupby(enumerate(row), lambda cell: key(*cell[1])):
        cells = list(group)
        column, (_, pen) = cells[0]
        yield column * WIDTH, "".join(character for _, (character, _) in cells), pen


def draw(row: Row, top: int, ground: str) -> Iterator[str]:
    for left, text, pen in runs(row, lambda _, pen: pen.background):
        if pen.background not in ("", ground):
            size = f'width="{len(text) * WIDTH}" height="{HEIGHT}"'
            yield f'<rect x="{left}" y="{top}" {size} fill="{pen.background}"/>'
    # Fonts differ in width, so each word and each symbol is placed by itself.
    for left, text, pen in runs(row, lambda character, pen: ("!" <= character <= "~" or character, pen)):
        if text[0] in STROKES:
            stroke = f"m-4.5 0h{len(text) * WIDTH}" if text[0] == "─" else STROKES[text[0]]
            yield f'<path d="M{left + WIDTH / 2} {top + HEIGHT // 2}{stroke}" stroke="{pen.color}"/>'
        elif text.strip():
            style = ' font-weight="bold"' * pen.bold + ' font-style="italic"' * pen.italic
            yield f'<text x="{left}" y="{top + 15}" fill="{pen.color}"{style}>{escape(text, False)}</text>'


def picture(rows: list[Row]) -> str:
    ground = rows[0][0][1].background
    size = f'width="{COLUMNS * WIDTH + 2 * MARGIN}" height="{ROWS * HEIGHT + 2 * MARGIN}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONTS}" font-size="15">',
        f'<rect {size} rx="10" fill="{ground}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" fill="none">',
        *("".join(draw(row, number * HEIGHT, ground)) for number, row in enumerate(rows)),
        "</g></svg>\n",
    ]
    return "\n".join(filter(None, lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dtui", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        screen = play(options.dtui.resolve(), Path(scratch).resolve())
    options.output.write_text(picture(list(parse(screen))), encoding="utf-8")


if __name__ == "__main__":
    main()
