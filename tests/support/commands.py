"""The commands of the environment under test."""

import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent


def command(program, *arguments, **options):
    return subprocess.run([BIN / program, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)
