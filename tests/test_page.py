"""The web page, in a real browser against the real service."""

import base64
import json
import re
import shutil

import numpy as np
import pytest
from lettered import RATE, footage, lettered
from media import film, scene
from numbered import counting, number_on, numbers_in
from PIL import Image
from playwright.sync_api import expect
from serving import TOKEN, serving

from storyreel import Archive

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>'
SPACE = "/?q=exploring+space"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(demo, tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    videos = root / "videos"
    marked = film(videos / "<b>.mp4", scene("brick") + scene("text"), (0, 2, "a zeppelin &lt;h1&gt;loud&lt;/h1&gt;"))
    marked.with_suffix(".info.json").write_text(json.dumps({"title": MARKUP, "description": MARKUP, "tags": [MARKUP]}))
    counting(videos / "master.mxf", 16, codec="mpeg2video", tracks=[])
    film(videos / "caption.mp4", lettered(footage(("gravel", 4)), "Ottoline Marchbanks", 1, 3), rate=RATE)
    film(videos / "gone.mp4", scene("coins"), (0, 2, "a submarine"))
    (videos / "broken <i>.mp4").write_text("not a video")
    with Archive(shutil.copytree(demo.path, root / "archive")) as archive:
        archive.index([videos])
        (videos / "gone.mp4").unlink()
        with serving(archive.path) as url:
            yield url, archive


@pytest.fixture
def page(browser, site):
    """No test may see a script error, an alert, or a request to anywhere else."""
    context, faults = browser.new_context(base_url=site[0], viewport={"width": 1280, "height": 900}), []
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request", lambda request: request.url.startswith((site[0], "blob:", "data:")) or faults.append(request.url)
    )
    yield page
    context.close()
    assert faults == []


def until(page, test):
    """Playwright's own wait uses eval, which the page's content policy forbids."""
    for _ in range(600):
        if page.evaluate(test):
            return
        page.wait_for_timeout(50)
    pytest.fail(f"never true: {test}")


def until_past(page, seconds):
    until(page, f"(video => video?.readyState > 2 && video.currentTime > {seconds})(document.querySelector('video'))")


def summary_titles(page):
    expect(page.locator(".storyboard:not([aria-busy]) .actions")).to_be_visible()
    return page.locator(".strip h3").all_inner_texts()


def test_search_play_and_follow_links_by_keyboard(page):
    page.goto("/")
    expect(page.locator(".lead")).to_contain_text("9 videos")
    page.keyboard.type("rockets on the pad")
    page.keyboard.press("Enter")
    first = page.locator(".results .card").first
    expect(first.locator("mark")).to_have_text(["pad", "rocket"])
    expect(first).to_contain_text(re.compile("0:05–0:.*Launch day.*words in speech"))
    for _ in range(40):
        if not page.evaluate("document.activeElement.matches('.results .card a')"):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    until_past(page, 5.3)
    expect(page.locator(".transcript [aria-current]")).to_contain_text("On the pad")
    page.locator(".transcript [aria-current]").press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator(".shots [aria-current]")).to_contain_text("0:00")
    page.evaluate("document.querySelector('video').pause()")
    link = page.locator("aside .card", has_text="Sunday morning")
    expect(link).to_contain_text("coffee")
    link.locator("a").press("Enter")
    expect(page.locator("h1")).to_have_text("Sunday morning")
    page.reload()
    page.get_by_role("link", name=re.compile("Launch day at 0:0")).click()
    expect(page.locator("h1")).to_have_text("Launch day")
    page.get_by_role("link", name="Results for").click()
    expect(first).to_contain_text("Launch day")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_summary_is_edited_kept_in_the_url_and_exported(page):
    page.goto(SPACE)
    first, second, third = summary_titles(page)
    page.get_by_label("Move 1 later").click()
    page.locator(".strip .card").nth(2).drag_to(page.locator(".strip .card").first)
    assert summary_titles(page) == [third, second, first]
    page.get_by_label("Remove 2").click()
    page.get_by_label("Pin 2").click()
    page.reload()
    assert summary_titles(page) == [third, first]
    page.locator(".storyboard").get_by_role("button", name="Export").click()
    page.get_by_label("Format").select_option("json")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert [row["title"] for row in json.loads(download.value.path().read_text())] == [third, first]
    page.get_by_label("Length").fill("1")
    page.get_by_label("Length").press("Enter")
    expect(page.locator(".strip h3")).to_have_text([first])
    page.locator(".results .card", has_text=second).first.get_by_role("button").click()
    expect(page.locator(".strip h3")).to_have_text([first, second])


def test_a_weak_result_is_marked_in_the_summary_and_its_export(page):
    page.goto("/?q=a+cat")
    strong = len(summary_titles(page))
    page.locator(".results .card.weak").first.get_by_role("button").click()
    expect(page.locator(".strip .card.weak")).to_have_count(1)
    page.reload()
    expect(page.locator(".strip .card.weak")).to_have_count(1)
    page.locator(".storyboard").get_by_role("button", name="Export").click()
    page.get_by_label("Format").select_option("html")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert strong and download.value.path().read_text().count('class="weak"') == 1


@pytest.mark.parametrize("title", ["space", "दिल्ली में बाढ़"])
def test_a_download_is_named_after_the_query(page, title):
    page.goto(f"/?q={title}")
    page.locator(".results").get_by_role("button", name="Export").click()
    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == f"{title}.csv"


def test_the_reel_plays_straight_through_whatever_the_format(page, site):
    ids = [site[1].video(name).id for name in ("Launch day.mp4", "gone.mp4", "master.mxf")]
    page.goto(f"/?q=x&edited=1&cut={ids[0]}_6_7_6&cut={ids[1]}_0_1_0&cut={ids[2]}_9_10_9")
    page.get_by_role("button", name="Play reel").click()
    until_past(page, 6)
    expect(page.locator(".reel .overlay")).to_contain_text("offline")
    expect(page.get_by_role("button", name="Play again")).to_be_visible()
    assert 9.9 < page.evaluate("document.querySelector('video').currentTime") < 11
    page.keyboard.press("Escape")
    expect(page.locator("video")).to_have_count(0)


def test_a_format_that_browsers_cannot_play_starts_seeks_and_ends(page, site, tmp_path):
    busy = {"status": 503, "headers": {"retry-after": "1"}, "json": {"error": "busy"}}
    page.route("**/preview/*", lambda route: route.fulfill(**busy), times=1)
    page.goto(f"/?v={site[1].video('master.mxf').id}&t=12")
    until(page, "document.querySelector('video')?.ended")
    page.evaluate("Object.assign(document.querySelector('video'), {currentTime: 4.02, controls: false})")
    until(page, "!document.querySelector('video').seeking")
    page.wait_for_timeout(300)
    page.locator("video").screenshot(path=tmp_path / "shown.png")
    assert number_on(np.asarray(Image.open(tmp_path / "shown.png"))) == 100
    page.get_by_role("button", name="Export this shot").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert 100 in numbers_in(str(download.value.path()))


def test_a_still_can_be_dropped_and_filters_apply(page, site):
    page.goto("/")
    still = base64.b64encode(site[1].search("a cat")[0].thumbnail.read_bytes()).decode()
    dropped = page.evaluate_handle(
        """data => { const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(data), c => c.charCodeAt(0))], "cat.jpg"));
        return transfer }""",
        still,
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator(".results .card").first).to_contain_text(re.compile("Sunday morning.*looks like the still"))
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Shortest").fill("15")
    page.get_by_role("button", name="Apply").click()
    page.reload()
    expect(page.locator(".results .notice")).to_contain_text("Nothing matches well")
    assert set(page.locator(".results h3").all_inner_texts()) == {"master.mxf"}


def test_blank_filters_are_not_sent(page):
    with page.expect_request("**/api/search") as asked:
        page.goto(f"{SPACE}&from=&folder=+&field=&value=&shortest=0")
    assert asked.value.post_data_json.keys() - {"q", "image", "limit", "offset"} == {"min_duration"}
    expect(page.locator(".results .card a").first).to_be_visible()
    page.goto(f"{SPACE}&field=rights")
    expect(page.get_by_role("alert")).to_contain_text("both the field and its value")


def test_users_text_stays_text(page):
    page.goto("/")
    page.get_by_role("searchbox").fill("zeppelin </title><b>")
    page.keyboard.press("Enter")
    expect(page.locator(".results h3").first).to_have_text(MARKUP)
    page.locator(".results .card a").first.click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".transcript")).to_contain_text("<h1>loud</h1>")
    page.get_by_text("Only loosely related").first.click()
    page.locator("aside .card a").first.click()
    expect(page.locator(".trail")).to_contain_text(MARKUP[:40])
    page.get_by_role("link", name="Archive", exact=True).click()
    expect(page.locator(".files li").first).to_contain_text(re.compile("failed.*broken <i>.mp4.*not a video"))
    assert page.locator("main :is(script, b, i, [onerror])").count() == 0


def test_empty_offline_and_error_states(page):
    page.goto('/?q="no such phrase"')
    expect(page.locator(".blank")).to_contain_text("Nothing matches")
    page.goto("/?q=x&folder=/no/such/folder")
    expect(page.locator(".blank")).to_contain_text("/no/such/folder")
    page.goto("/?q=x&from=1/2/2020")
    expect(page.get_by_role("alert")).to_contain_text("day or the month first")
    page.route("**/api/search", lambda route: route.abort(), times=1)
    page.goto('/?q="submarine"')
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_role("button", name="Try again").click()
    page.locator(".results .card a").click()
    expect(page.get_by_role("alert")).to_contain_text("it is offline")
    expect(page.locator(".transcript")).to_contain_text("a submarine")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_phone(page, site, scheme):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme=scheme)
    for url, part in (
        (SPACE, ".strip h3"),
        (f"/?v={site[1].video('<b>.mp4').id}", "aside summary"),
        (f"/?v={site[1].video('Launch day.mp4').id}", "aside h3"),
        ("/?view=archive", ".files li"),
    ):
        page.goto(url)
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 50) == (scheme == "dark")


def test_the_openapi_page_needs_nothing_from_elsewhere(page):
    page.goto("/docs")
    expect(page.get_by_text("/api/enrich").first).to_be_visible()


def test_the_page_asks_for_the_token_and_then_plays(browser, demo):
    with serving(demo.path, STORYREEL_TOKEN=TOKEN) as url, browser.new_context() as context:
        (page := context.new_page()).goto(url + SPACE)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        page.locator(".results .card a").first.click()
        until_past(page, 0.1)


def test_text_on_screen_shows_on_its_card_and_beside_its_video(page):
    page.goto("/?q=Marchbanks")
    expect(page.locator(".results .card .written mark").first).to_have_text("Marchbanks")
    page.locator(".results .card a").first.click()
    expect(page.get_by_role("list", name="Text on screen")).to_contain_text("0:01Ottoline Marchbanks")
    page.get_by_label("Find in this video").fill("a submarine")
    page.keyboard.press("Enter")
    expect(page.locator(".results .heading")).to_contain_text("in one video")
    assert set(page.locator(".results .card h3").all_text_contents()) == {"caption.mp4"}
    page.get_by_role("link", name="Search them all").click()
    expect(page.locator(".results .card h3").first).to_have_text("gone.mp4")


def test_a_search_is_narrowed_to_a_track_and_leaves_something_out(page):
    page.goto('/?q="a submarine"')
    page.get_by_role("button", name="Filters").click()
    for track, without, shown in (
        ("screen", "", "Nothing matches"),
        ("speech", "", "gone.mp4"),
        ("speech", "old coins", "Nothing matches"),
    ):
        page.get_by_label("Look in").select_option(track)
        page.get_by_label("Without").fill(without)
        page.get_by_role("button", name="Apply").click()
        expect(page.locator(".results")).to_contain_text(shown)
