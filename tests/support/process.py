"""Run code in a fresh interpreter."""

import os
import subprocess
import sys
from pathlib import Path

import sklm


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(sklm.__file__).parents[1],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
