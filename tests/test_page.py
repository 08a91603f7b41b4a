"""The web page, in a real browser against the real service."""

import base64
import json
import re

import numpy as np
import pytest
from numbered import number_on, numbers_in
from pages import MARKUP, SPACE, downloaded, summary_titles, until, until_past
from PIL import Image
from playwright.sync_api import expect


def test_search_play_and_follow_links_by_keyboard(page):
    page.goto("/")
    expect(page.locator(".lead")).to_contain_text("11 videos")
    page.keyboard.type("rockets on the pad")
    page.keyboard.press("Enter")
    first = page.locator(".results .card").first
    expect(first.locator("mark")).to_have_text(["pad", "rocket"])
    expect(first).to_contain_text(re.compile("0:05–0:.*Launch day.*words in speech"))
    for _ in range(6):
        page.keyboard.press("Tab")
    expect(first.locator("a")).to_be_focused()
    page.keyboard.press("Enter")
    until_past(page, 5.3)
    expect(page.locator(".transcript [aria-current]")).to_contain_text("On the pad")
    page.locator(".transcript [tabindex='0']").press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator(".shots [aria-current]")).to_contain_text("0:00")
    page.evaluate("document.querySelector('video').pause()")
    link = page.locator(".links > .grid .card", has_text="Sunday morning")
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
    assert [row["title"] for row in json.loads(downloaded(page, "json"))] == [third, first]
    page.get_by_label("Length").fill("1")
    page.get_by_label("Length").press("Enter")
    expect(page.locator(".strip h3")).to_have_text([first])
    page.locator(".results .card", has_text=second).first.get_by_role("button", name="+ Add").click()
    expect(page.locator(".strip h3")).to_have_text([first, second])


def test_a_weak_result_is_marked_in_the_summary_and_its_export(page):
    page.goto("/?q=a+cat")
    strong = len(summary_titles(page))
    page.locator(".results .card.weak").first.get_by_role("button", name="+ Add").click()
    expect(page.locator(".strip .card.weak")).to_have_count(1)
    page.reload()
    expect(page.locator(".strip .card.weak")).to_have_count(1)
    page.locator(".storyboard").get_by_role("button", name="Export").click()
    assert strong and downloaded(page, "html").count('class="weak"') == 1


@pytest.mark.parametrize("title", ["space", "दिल्ली में बाढ़", "น้ำท่วมที่กรุงเทพ"])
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
    expect(page.locator(".chips")).to_contain_text("At least 15 s")
    page.reload()
    expect(page.locator(".results .notice")).to_contain_text("Nothing matches well")
    assert set(page.locator(".results h3").all_inner_texts()) == {"master.mxf", "talk.mp4"}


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
    expect(page.get_by_role("alert")).to_contain_text("It is offline")
    expect(page.locator(".transcript")).to_contain_text("a submarine")


def test_the_openapi_page_needs_nothing_from_elsewhere(page):
    page.goto("/docs")
    expect(page.get_by_text("/api/enrich").first).to_be_visible()


def test_text_on_screen_shows_on_its_card_and_beside_its_video(page):
    page.goto("/?q=Marchbanks")
    expect(page.locator(".results .card .written mark").first).to_have_text("Marchbanks")
    page.locator(".results .card a").first.click()
    expect(page.get_by_role("list", name="Text on screen")).to_contain_text("0:01Ottoline Marchbanks")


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


def test_filters_offer_what_exists_and_alone_they_browse(page):
    page.goto("/")
    page.get_by_role("button", name="Filters").click()
    page.get_by_role("button", name="Sport 2").click()
    expect(page.locator(".results h3")).to_have_text(["talk.mp4", "radio.mp3"])
    expect(page.get_by_role("button", name="Football 1")).to_be_visible()
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Folder").fill("clips")
    page.get_by_label("Tags").fill("sport, football")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".chips li")).to_have_text(["Folder: clips ✕", "Tag: Sport ✕", "Tag: Football ✕"])
    expect(page.locator(".results h3")).to_have_text(["talk.mp4"])
    page.get_by_label("Remove the filter Tag: Football").click()
    expect(page.locator(".results .heading")).to_contain_text("2 videos")
    page.get_by_label("Tags").fill("curling")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("is called “curling”")
    page.get_by_role("button", name="CC BY 1").click()
    expect(page.locator(".results h3")).to_have_text(["talk.mp4"])


def test_results_preview_on_hover_and_group_by_video(page):
    page.goto('/?q="zebra"')
    page.get_by_role("button", name="Group by video").click()
    expect(page.locator(".group > h3")).to_have_count(2)
    group = page.locator(".group", has_text="talk.mp4")
    expect(group.locator(".time")).to_have_text([re.compile("^0:02"), re.compile("^0:4")])
    group.locator(".frame").last.hover()
    until_past(page, 40)
    assert page.evaluate("document.querySelector('video').muted")
    page.mouse.move(0, 0)
    expect(page.locator("video")).to_have_count(0)


def test_a_file_that_is_no_picture_does_not_spoil_the_next_search(page):
    page.goto("/")
    page.locator("[type=file]").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": b"text"})
    expect(page.get_by_role("status")).to_contain_text("not a picture")
    page.get_by_role("searchbox").fill("a cat")
    page.keyboard.press("Enter")
    expect(page.locator(".results h3").first).to_have_text("Sunday morning")
