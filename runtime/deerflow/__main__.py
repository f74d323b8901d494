"""dtui's sidecar for DeerFlow: `python FOLDER SETTINGS`, with the settings as JSON."""

import sys

from dtui_deerflow.start import main

main(sys.argv[1])
