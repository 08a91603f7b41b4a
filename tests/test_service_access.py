"""Who the application answers, whichever server runs it. Peers are given in the ASGI scope, so nothing connects."""

import socket

import pytest
from fastapi import FastAPI
from serving import TOKEN
from starlette.testclient import TestClient
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from storyreel import Archive, UsageError
from storyreel.interfaces.http.server import run
from storyreel.interfaces.http.service import create_app

OTHER_PEER = "192.0.2.7"


def status(app, peer, path="/api/files", **headers):
    client = TestClient(app, base_url="http://localhost", client=peer and (peer, 50000))
    return client.get(path, headers={name.replace("_", "-"): value for name, value in headers.items()}).status_code


def mounted(app):
    (outer := FastAPI()).mount("/video", app)
    return outer


@pytest.fixture(scope="module")
def app(demo):
    return create_app(demo)


@pytest.mark.parametrize(
    ("peer", "expected"),
    [
        *((peer, 200) for peer in ("127.0.0.1", "127.8.9.10", "::1", "::ffff:127.0.0.1")),
        *((peer, 403) for peer in (OTHER_PEER, f"::ffff:{OTHER_PEER}", "2001:db8::1", "testclient", None)),
    ],
)
def test_with_no_token_only_loopback_peers_are_answered(app, peer, expected):
    assert status(app, peer) == status(app, peer, "/") == status(mounted(app), peer, "/video/api/files") == expected


@pytest.mark.parametrize(
    "header",
    ["Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via", "CF-Connecting-IP"],
)
def test_with_no_token_forwarded_requests_are_refused(app, header):
    assert status(app, "127.0.0.1", **{header: "127.0.0.1"}) == status(app, "127.0.0.1", **{header: ""}) == 403


def test_a_server_that_believes_proxy_headers_does_not_open_it(app):
    trusting = ProxyHeadersMiddleware(app, trusted_hosts="*")
    assert status(trusting, OTHER_PEER, x_forwarded_for="127.0.0.1") == 403 and status(trusting, "127.0.0.1") == 200


def test_a_token_lets_in_any_peer_through_any_proxy(demo):
    with Archive(demo.path, token=TOKEN) as archive:
        app = mounted(create_app(archive))
        for peer in (OTHER_PEER, None, "127.0.0.1"):
            assert status(app, peer, "/video/api/files", via="1.1 proxy", authorization=f"Bearer {TOKEN}") == 200
            assert (status(app, peer, "/video/api/files"), status(app, peer, "/video/api/health")) == (401, 200)


@pytest.mark.parametrize("token", ["x" * 15, " " * 16, "é" * 16, f"{TOKEN}\n"])
def test_a_weak_token_is_refused(tmp_path, token):
    with pytest.raises(UsageError, match="16 or more"):
        create_app(Archive(tmp_path / "archive", token=token))


@pytest.mark.parametrize(
    ("host", "token", "cause"), [("0.0.0.0", "", "others could read"), ("127.0.0.1", "short", "16 or more")]
)
def test_serve_refuses_before_it_listens(tmp_path, monkeypatch, host, token, cause):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would have listened"))
    with pytest.raises(UsageError, match=cause):
        run(create_app(Archive(tmp_path / "archive", token=token)), host, 0)
