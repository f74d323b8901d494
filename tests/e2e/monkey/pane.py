"""Stands in for each program in a pane. It runs nothing, and answers input with random output."""

import os
import random
import sys
import tty

TEXTS = ["word ", "a line that is long enough to wrap in a narrow pane ", "漢字", "😀", "e\u0301", "  "]
CONTROLS = ["\t", "\b", "\a", "\r", "\r\n", "\r\n" * 30]
SEQUENCES = ["\x1b[K", "\x1b[2J", "\x1b[3J", "\x1bM", "\x1b7", "\x1b8", "\x1bc", "\x1b]0;标题\a"]
MODES = [1, 6, 7, 25, 1000, 1002, 1003, 1004, 1006, 1049, 2004, 2026]


def output(dice: random.Random) -> str:
    kind = dice.randrange(8)
    if kind == 0:
        return f"\x1b[?{dice.choice(MODES)}{dice.choice('hll')}"
    if kind <= 2:
        return f"\x1b[{dice.randrange(50)};{dice.randrange(150)}{dice.choice('@ABCDGHLMPSTXbmr')}"
    return dice.choice(TEXTS + CONTROLS + SEQUENCES)


def main() -> None:
    tty.setraw(0)
    while typed := os.read(0, 4096):
        dice = random.Random(typed)
        sys.stdout.write("".join(output(dice) for _ in range(dice.randrange(12))))
        sys.stdout.flush()
        if typed.endswith(b"Q"):
            return


main()
