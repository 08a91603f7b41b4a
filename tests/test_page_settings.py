"""The page in other settings: a phone, a list of thousands, and behind a TLS proxy."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from pages import SPACE, until, until_past, watched_page
from planted import plant
from playwright.sync_api import expect
from serving import TOKEN, serving

from storyreel import Archive

PROXY = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; client_body_temp_path body;
    proxy_temp_path proxy; fastcgi_temp_path cgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location / {{
            proxy_pass {url}; proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Proto $scheme; proxy_set_header X-Forwarded-For $remote_addr;
        }}
    }}
}}"""


@contextmanager
def behind_tls(nginx, url, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    certify = "openssl req -x509 -newkey rsa:2048 -noenc -days 2 -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(PROXY.format(port=port, url=url))
    with subprocess.Popen([nginx, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as proxy:
        try:
            while not (folder / "nginx.pid").exists():
                assert proxy.poll() is None
            yield f"https://127.0.0.1:{port}"
        finally:
            proxy.terminate()


def test_the_token_behind_a_tls_proxy(browser, site, needs, tmp_path):
    nginx = needs(shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"), "nginx")
    with (
        serving(site[1].path, STORYREEL_TOKEN=TOKEN) as inner,
        behind_tls(nginx, inner, tmp_path) as url,
        watched_page(browser, url, ignore_https_errors=True) as page,
    ):
        page.goto(SPACE)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        page.locator(".results .card a").first.click()
        until_past(page, 0.1)
        page.get_by_role("button", name="Add this shot").click()
        expect(page.get_by_role("status")).to_contain_text("Added to")
        page.goto(f"/?v={site[1].video('master.mxf').id}")
        until_past(page, 0.1)
        (cookie,) = page.context.cookies()
        assert cookie["secure"] and cookie["httpOnly"] and TOKEN not in cookie["value"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_narrow_phone(browser, site, scheme):
    bin = site[1].bins.add(
        f"A rather long name for a {scheme} bin", [("talk.mp4", (1, 5)), ("<b>.mp4", 1)], note="x" * 99
    )
    phone = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "color_scheme": scheme}
    with watched_page(browser, site[0], **phone) as page:
        for url, part in (
            (f"{SPACE}&without=a+very+long+description+of+what+is+not+wanted+at+all", ".strip h3"),
            (f"/?v={site[1].video('<b>.mp4').id}", ".transcript li"),
            (f"/?v={site[1].video('Launch day.mp4').id}&q=rocket", ".links h3"),
            (f"/?bin={bin.id}", ".clip textarea"),
            ("/?view=bins", ".bins li"),
            ("/?view=archive", ".files li"),
        ):
            page.goto(url)
            expect(page.locator(part).first).to_be_visible()
            page.get_by_role("button", name="Filters").tap()
            expect(page.locator(".choices").first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 320, url
        red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
        assert (red < 50) == (scheme == "dark")


def test_a_list_of_thousands_keeps_its_length_and_its_place(browser, small_models, tmp_path):
    random, count = np.random.default_rng(0), 2100
    with Archive(tmp_path / "archive", **small_models) as archive:
        for n in range(3):
            words = [f"A zebra, number {line}." for line in range(count // 3)]
            plant(archive, f"/tv/{n}.mp4", None, random.normal(size=(count // 3, 384)), words, seconds=60)
    environment = {"STORYREEL_CACHE_DIR": small_models["cache_dir"], "STORYREEL_RERANK": "false"}
    with serving(archive.path, **environment) as url, watched_page(browser, url) as page:
        cards = page.locator(".results .card")
        page.goto('/?q="zebra"&pages=7')
        page.locator("button.more", has_text="Show more").click()
        expect(cards).to_have_count(count)
        late = cards.nth(2000)
        late.evaluate("card => card.scrollIntoView({block: 'center'})")
        until(page, "sessionStorage.length && Object.values(sessionStorage).includes(String(scrollY))")
        place, text = late.bounding_box(), late.inner_text()
        for leave, come_back in (
            (late.locator("a").click, page.go_back),
            (late.locator("a").click, page.locator(".trail a").click),
            (lambda: None, page.reload),
        ):
            leave()
            come_back()
            expect(cards).to_have_count(count)
            assert (late.bounding_box(), late.inner_text()) == (place, text)
