"""A model's first download, from a hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

FILES = {"config.json": b"{}", "model.safetensors": b"weights", "pytorch_model.bin": b"a pickle"}
COMMIT = "c" * 40
FETCH = (
    "import pathlib, sys; from storyreel.models.files import ModelFiles; "
    "print(ModelFiles('maker/model', pathlib.Path(sys.argv[1])).folder)"
)


class Hub(BaseHTTPRequestHandler):
    """It speaks HTTP/1.0, so that each request makes a connection of its own."""

    def do_HEAD(self):
        if "/resolve/" in self.path:
            body = FILES[self.path.rpartition("/")[2]]
        elif "/tree/" in self.path:
            listed = [{"type": "file", "path": name, "size": len(FILES[name]), "oid": name} for name in FILES]
            body = json.dumps(listed).encode()
        else:
            siblings = [{"rfilename": name} for name in FILES]
            body = json.dumps({"id": "maker/model", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_weights_download_and_no_pickle_does_however_long_the_timeout(hub, tmp_path):
    settings = {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_ETAG_TIMEOUT": str(2**31)}
    command = [sys.executable, "-c", FETCH, tmp_path]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    fetched = {file.name: file.read_bytes() for file in Path(done.stdout.strip()).iterdir()}
    assert fetched == {"config.json": b"{}", "model.safetensors": b"weights"}
