#!/usr/bin/env python3
"""Checks an installed dtui: from an empty home folder, it runs one turn on the real harness.

Only the model is faked. dtui must find the harness by itself.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FAKE_MODEL = Path(__file__).resolve().parent.parent / "tests" / "fake_model.py"
TIMEOUT = 600


def environment(home: str, model: str) -> dict[str, str]:
    """Ours, which installers need for proxies and indexes, less whatever leads to another dsh or config."""
    ours = ("DTUI_", "DSH_", "DEEPSEEK_", "XDG_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    if os.name == "nt":
        # Windows finds its folders without HOME.
        folders = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "DSH_HOME")
        kept |= {name: str(Path(home, name)) for name in folders}
    return kept | {"HOME": home, "DEEPSEEK_BASE_URL": model, "DEEPSEEK_API_KEY": "dummy"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dtui", type=Path, help="the installed command")
    parser.add_argument("--setup", action="store_true", help="run `dtui setup` first")
    options = parser.parse_args()
    dtui = options.dtui.absolute()

    # The model ends when its standard input is closed.
    serve = [sys.executable, str(FAKE_MODEL), "--controlled"]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as model,
    ):
        assert model.stdout
        variables = environment(home, model.stdout.readline().strip())

        def run(*arguments: str) -> str:
            command = [str(dtui), *arguments]
            return subprocess.check_output(command, cwd=home, env=variables, text=True, timeout=TIMEOUT)

        if options.setup:
            run("setup")
        answer = run("--print", "hello").strip()

    if answer != "Echo: hello":
        sys.exit(f"{dtui} answered {answer!r}")
    print(f"{dtui} ran a real turn")


if __name__ == "__main__":
    main()
