"""Runs the real command."""

import os
import subprocess
import sys


def run_in(folder, *arguments, prefix=(), **environment):
    command = [*prefix, sys.executable, "-m", "storyreel", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
