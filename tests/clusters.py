"""The servers' names, plain requests to them, and a proxy on loopback that brings trouble on cue."""

import http.client
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx

CLUSTERS = ["elasticsearch8", "elasticsearch9", "opensearch"]
STORES = ["sqlite", *CLUSTERS]


def client(settings):
    trust = ssl.create_default_context(cafile=settings["elasticsearch_ca"])
    return httpx.Client(base_url=settings["elasticsearch"], verify=trust, trust_env=False, timeout=60)


def documents(settings, index):
    with client(settings) as server:
        return [hit["_source"] for hit in server.get(f"/{index}/_search?size=1000&sort=key").json()["hits"]["hits"]]


@contextmanager
def proxy(url):
    """`state.meddle(method, path, body, forward)` gives a status and a JSON answer, or None to hang up."""
    state = SimpleNamespace(meddle=lambda method, path, body, forward: forward(body), authorizations=set())

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            def forward(body):
                server = http.client.HTTPConnection(urlsplit(url).netloc)
                server.request(self.command, self.path, body, {"content-type": self.headers["content-type"]})
                with server.getresponse() as response:
                    return response.status, json.load(response)

            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            state.authorizations.add(self.headers["authorization"])
            if outcome := state.meddle(self.command, self.path, body, forward):
                self.send_response(outcome[0])
                self.send_header("content-type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(outcome[1]).encode())

        do_GET = do_POST = do_PUT = do_DELETE = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        yield state
        server.shutdown()
