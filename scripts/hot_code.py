#!/usr/bin/env python3
"""Lists the functions that an ordinary session runs, which the build then links side by side.

Needs valgrind, tmux, a dsh in DTUI_DSH, and a release build that has its symbols:

cargo rustc --release --bin dtui -- -C strip=none
scripts/hot_code.py target/release/dtui > build/hot_code.txt
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# What changes with the compiler or a dependency: the hashes of both manglings, and a clone's suffix.
UNSTABLE = re.compile(
    r"(?<=17h)[0-9a-f]{16}E.*|(?<=Cs)[0-9A-Za-z]{10,11}(?=_)|\.(llvm|isra|part|constprop)\..*"
)
# A message, and the text that shows once it has been answered.
SESSION = [
    ("hello", "Echo: hello"),
    ('tool bash {"command": "ls", "description": "List"}', "Tool result"),
    (
        "say # Plan\n\n1. **Read** `main.rs`\n2. See [the docs](https://example.org)\n\n> Then *rest*.",
        "Then rest.",
    ),
    ("stream 300 100", "STREAM-END"),
]


def profile(dtui: Path, home: Path, model: str, steps: list[tuple[str, str]]) -> Iterator[set[str]]:
    """The functions of each thread of each process, the oldest first."""
    variables = {name: os.environ[name] for name in ("PATH", "DTUI_DSH")}
    variables |= {
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "DEEPSEEK_BASE_URL": model,
        "DEEPSEEK_API_KEY": "dummy",
    }

    def tmux(*arguments: str) -> str:
        command = ["tmux", "-u", "-S", str(home / "tmux"), "-f", os.devnull, *arguments]
        return subprocess.check_output(command, cwd=home / "project", env=variables, text=True)

    def wait_for(text: str) -> None:
        deadline = time.monotonic() + 60
        while text not in (screen := tmux("capture-pane", "-p")):
            if time.monotonic() > deadline:
                raise TimeoutError(f"dtui never showed {text!r}:\n{screen}")
            time.sleep(0.2)

    with tempfile.TemporaryDirectory() as profiles:
        options = [
            "--demangle=no",
            "--compress-strings=no",
            "--separate-threads=yes",
            f"--log-file={home}/log",
        ]
        valgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={profiles}/%p", *options]
        tmux(
            "new-session",
            "-d",
            "-x",
            "100",
            "-y",
            "30",
            "sh",
            "-c",
            '"$@"; echo ENDED; cat',
            "-",
            *valgrind,
            str(dtui),
        )
        try:
            wait_for("deepseek")
            tmux("send-keys", "x", "BSpace", "x", "y", "z")
            wait_for("xyz")
            tmux("send-keys", "C-u")
            for message, answer in steps:
                tmux("send-keys", f"\x1b[200~{message}\x1b[201~", "Enter")
                wait_for(answer)
            tmux("send-keys", "\x1b[200~/exit\x1b[201~", "Enter")
            wait_for("ENDED")
        finally:
            tmux("kill-server")
        for path in sorted(Path(profiles).glob("*-*")):
            yield set(re.findall(r"^fn=([\w$.]+)", path.read_text(errors="replace"), re.MULTILINE))


def main() -> None:
    dtui = Path(sys.argv[1]).absolute()
    symbols = set(re.findall(r" [tT] (\S+)", subprocess.check_output(["nm", dtui], text=True)))
    serve = [sys.executable, str(ROOT / "tests" / "fake_model.py"), "--controlled"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
    ):
        assert server.stdout
        home, model = Path(scratch), server.stdout.readline().strip()
        (home / "project").mkdir()
        # The very first launch does what no later one has to.
        _, *runs = (list(profile(dtui, home, model, steps)) for steps in ([], [], SESSION))
    names = (name for run in runs for thread in run for name in sorted(thread & symbols))
    print(*dict.fromkeys(UNSTABLE.sub("*", name) for name in names), sep="\n")


if __name__ == "__main__":
    main()
