"""Runs the real `storyreel serve` on a free port of this machine."""

import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager

TOKEN = "a-token-for-the-tests"


@contextmanager
def service_process(archive, *arguments, command="serve", **environment):
    """Gives the process and its URL."""
    words = [sys.executable, "-m", "storyreel", command, "--archive", archive, "--port", "0", *arguments]
    with subprocess.Popen(words, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(found[1] for line in process.stderr if (found := re.search(r"Serving http.*:(\d+)", line)))
            threading.Thread(target=lambda: sys.stderr.writelines(process.stderr), daemon=True).start()
            yield process, f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait()


@contextmanager
def serving(archive, *arguments, **environment):
    with service_process(archive, *arguments, **environment) as (_, url):
        yield url
