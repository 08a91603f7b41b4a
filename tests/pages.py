"""Real browsers, and a real service for them to look at."""

import json
import shutil
from contextlib import contextmanager

import pytest
from lettered import RATE, footage, lettered
from media import Track, film, scene, srt, write
from numbered import counting, pips
from playwright.sync_api import expect, sync_playwright
from serving import serving

from storyreel import Archive

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>'
SPACE = "/?q=exploring+space"
TALK = [(2, 6, "The zebra crossed at Orléans today."), (12, 15, "Nobody saw it."), (42, 46, "A zebra is back.")]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def browser(needs):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    # Otherwise a page that is opened by its URL plays only if the test happens to have touched it first.
    options = [*quiet, "--autoplay-policy=no-user-gesture-required"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs(shutil.which("chromium"), "chromium"), args=options)


def described(path, cues, **facts):
    path.with_suffix(".srt").write_text(srt(*cues), encoding="utf-8")
    path.with_suffix(".info.json").write_text(json.dumps(facts))


@pytest.fixture(scope="session")
def site(demo, tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    videos = root / "videos"
    marked = film(videos / "<b>.mp4", scene("brick") + scene("text"))
    described(marked, [(0, 2, "a zeppelin &lt;h1&gt;loud&lt;/h1&gt;")], title=MARKUP, description=MARKUP, tags=[MARKUP])
    counting(videos / "master.mxf", 16, codec="mpeg2video", tracks=[])
    film(videos / "caption.mp4", lettered(footage(("gravel", 4)), "Ottoline Marchbanks", 1, 3), rate=RATE)
    film(videos / "gone.mp4", scene("coins"), (0, 2, "a submarine"))
    talk = film(videos / "clips/talk.mp4", scene("horse", 25, rate=5) + scene("page", 25, rate=5), rate=5)
    described(talk, TALK, tags=["Sport", "Football"], license="CC BY", upload_date="20221122")
    radio = write(videos / "clips/radio.mp3", tracks=[Track({0: pips(8)}, "libmp3lame")])
    described(radio, [(1, 4, "One zebra on the wireless.")], tags=["Sport"])
    (videos / "broken <i>.mp4").write_text("not a video")
    with Archive(shutil.copytree(demo.path, root / "archive")) as archive:
        archive.index([videos, radio])
        (videos / "gone.mp4").unlink()
        with serving(archive.path) as url:
            yield url, archive


@contextmanager
def watched_page(browser, url, **options):
    """No test may see a script error, an alert, or a request to anywhere else."""
    faults = []

    def watch(page):
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda sent: sent.url.startswith((url, "blob:", "data:")) or faults.append(sent.url))

    with browser.new_context(**{"base_url": url, "viewport": {"width": 1280, "height": 800}} | options) as context:
        context.on("page", watch)
        yield context.new_page()
    assert faults == []


@pytest.fixture
def page(browser, site):
    for each in site[1].bins:
        site[1].bins.delete(each)
    with watched_page(browser, site[0]) as opened:
        yield opened


def until(page, test):
    """A function, or JavaScript. Playwright's own wait uses eval, which the page's content policy forbids."""
    for _ in range(600):
        if found := test() if callable(test) else page.evaluate(test):
            return found
        page.wait_for_timeout(50)
    pytest.fail(f"never true: {test}")


def until_past(page, seconds):
    video = "document.querySelector(':not([hidden]) > video')"
    until(page, f"(video => video?.readyState > 2 && video.currentTime > {seconds})({video})")


def pause_at(page, seconds):
    until(page, "document.querySelector('video')?.readyState > 2")
    page.evaluate(f"(video => (video.pause(), video.currentTime = {seconds}))(document.querySelector('video'))")
    until(page, "!document.querySelector('video').seeking")


def summary_titles(page):
    expect(page.locator(".storyboard:not([aria-busy]) .actions")).to_be_visible()
    return page.locator(".strip h3").all_inner_texts()


def downloaded(page, format):
    """From the export dialog."""
    page.get_by_label("Format").select_option(format)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    return download.value.path().read_text()


def select_words(page, first, last):
    """With the mouse."""
    start, end = (page.locator(".transcript .word", has_text=word).first.bounding_box() for word in (first, last))
    page.mouse.move(start["x"] + 1, start["y"] + 5)
    page.mouse.down()
    page.mouse.move(end["x"] + end["width"] - 1, end["y"] + 5, steps=4)
    page.mouse.up()


def drag_handle(page, label, pixels):
    slider = page.get_by_label(label, exact=True)
    box, thumb = slider.bounding_box(), 14
    share = slider.evaluate("input => (input.value - input.min) / (input.max - input.min)")
    x, y = box["x"] + thumb / 2 + share * (box["width"] - thumb), box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + pixels, y, steps=4)
    page.mouse.up()
