#!/bin/sh
# Draws the panel from a recorded session and compares it with what is expected.
set -eu
cd "$(dirname "$0")/.."
drawn=$(dtui render --plugin . --name NAME --allow events,composer --log test/session.jsonl --panel NAME --size 40x6)
printf '%s\n' "$drawn" | diff test/expected.txt -
echo passed
