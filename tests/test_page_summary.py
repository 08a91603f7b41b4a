"""Editing a summary in the page: the screen, the URL, the reel and the export always agree, and no edit is lost."""

import json
import re

import psutil
import pytest
from pages import SPACE, downloaded, summary_titles, until
from playwright.sync_api import expect


def edit_of(site, *places):
    keys = [f"{site[1].video(name).id}_{start}_{end}_{start}" for name, start, end in places]
    return "&edited=1" + "".join(f"&cut={key}" for key in keys)


def exported_titles(page):
    return [row["title"] for row in json.loads(downloaded(page, "json"))]


@pytest.mark.parametrize("button", ["Pin 3", "Remove 1", "Export", "Play reel"])
def test_a_click_straight_after_a_new_length_acts_on_the_new_summary(page, site, button):
    page.goto(SPACE)
    before, held = summary_titles(page), []
    page.route("**/api/summary", lambda route: held.append(route), times=1)
    page.get_by_label("Length").fill("2")
    page.locator(".storyboard").get_by_role("button", name=button).click()
    expect(page.locator(".storyboard[aria-busy]")).to_be_visible()
    held[0].continue_()
    if button == "Play reel":
        expect(page.locator(".reel .bars button")).to_have_count(2)
    elif button == "Export":
        assert exported_titles(page) == summary_titles(page) and len(summary_titles(page)) == 2
    else:
        expect(page).to_have_url(re.compile("(pin|drop)="))
        shown = summary_titles(page)
        assert len(shown) <= 2 and (before[2] in shown if button == "Pin 3" else before[0] not in shown)
        page.reload()
        page.locator(".storyboard").get_by_role("button", name="Export").click()
        assert exported_titles(page) == summary_titles(page) == shown


def test_a_double_click_removes_one_and_a_new_length_keeps_the_order(page):
    page.goto(SPACE)
    first, second, third = summary_titles(page)
    page.get_by_label("Move 3 earlier").click()
    page.get_by_label("Move 2 earlier").click()
    page.get_by_label("Length").fill("7")
    page.keyboard.press("Enter")
    expect(page).not_to_have_url(re.compile("edited"))
    assert summary_titles(page) == [third, first, second]
    page.get_by_label("Remove 1").dblclick(delay=50)
    assert summary_titles(page) == [first, second]


def test_a_result_that_overlaps_the_summary_is_merged(page, site):
    page.goto('/?q="zebra crossed"' + edit_of(site, ("talk.mp4", 1, 3), ("The dig.mp4", 0, 5), ("talk.mp4", 5, 9)))
    add = page.locator(".results .card").first.get_by_role("button", name="+ Add")
    add.click()
    expect(page.locator(".strip .time")).to_have_text(["0:01–0:09", "0:00–0:05"])
    expect(page.locator(".strip .card").first).to_contain_text("The zebra crossed")
    add.click()
    expect(page.get_by_role("status")).to_contain_text("already in the summary")


def test_an_edit_that_failed_to_load_is_not_overwritten(page, site):
    page.route("**/api/moments", lambda route: route.abort(), times=2)
    page.goto('/?q="zebra crossed"' + edit_of(site, ("The dig.mp4", 0, 5)))
    expect(page.locator(".storyboard")).to_contain_text("cannot be reached")
    add, url = page.locator(".results .card").first.get_by_role("button", name="+ Add"), page.url
    add.click()
    expect(page.get_by_role("status")).to_contain_text("cannot be reached")
    assert page.url == url
    add.click()
    expect(page.locator(".strip h3")).to_have_text(["The dig", "talk.mp4"])


def test_a_spoilt_link_gives_a_plain_message_and_the_rest_works(page, site):
    good = edit_of(site, ("The dig.mp4", 0, 5))
    for tail, message in [
        (f"{good}&cut=3fa9c", "Part of this link is cut off"),
        (f"{good}&cut={'0' * 32}_1_2_1", "not in this archive: 1 of the 2"),
        (f"&length=-3&pin={'0' * 32}_1_2_1", "length is from 1 to 200"),
    ]:
        page.goto(SPACE + tail)
        expect(page.locator(".storyboard")).to_contain_text(message)
        assert len(summary_titles(page)) == (1 if "edited" in tail else 3)
    page.goto("/?v=3fa9c")
    expect(page.locator("main")).to_contain_text("This link is cut off")


@pytest.mark.parametrize("leaving", ["Search", "Apply", "Clear", "Archive"])
def test_an_edit_is_kept_when_the_user_moves_on(page, leaving):
    page.goto(SPACE)
    rest = summary_titles(page)[1:]
    page.get_by_label("Remove 1").click()
    page.get_by_role("button", name="Filters").click()
    page.get_by_role("searchbox").fill("a cat")
    page.locator("header").get_by_text(leaving, exact=True).click()
    expect(page).not_to_have_url(re.compile("edited"))
    page.reload()
    page.get_by_role("link", name="Back to your edit of “exploring space”").click()
    assert summary_titles(page) == rest


def test_clips_of_two_folders_are_all_remapped(page, site):
    page.goto(SPACE + edit_of(site, ("talk.mp4", 1, 3), ("master.mxf", 0, 5)))
    page.locator(".storyboard").get_by_role("button", name="Export").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Length: 0:07.*CC BY \(1\); not stated \(1\)"))
    page.get_by_text("at another path").click()
    page.get_by_label("Path on my machine").fill("/Volumes/Media")
    sources = [row["source"] for row in json.loads(downloaded(page, "json"))]
    assert sources == ["/Volumes/Media/clips/talk.mp4", "/Volumes/Media/master.mxf"]


def test_a_long_export_shows_its_progress_and_cancel_stops_it(page, site):
    page.goto(SPACE + edit_of(site, *[("master.mxf", n / 100, 16) for n in range(150)]))
    page.locator(".storyboard").get_by_role("button", name="Export").click()
    with page.expect_request("**/api/export") as asked:
        page.get_by_role("button", name="Download").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Length: 38:08.*Rendered \d+:\d\d of 38:08"))
    progress = f"/api/export/{asked.value.post_data_json['ticket']}"
    assert 0 < page.request.get(progress).json()["done"] < 2000
    page.get_by_role("button", name="Cancel").click()
    until(page, lambda: page.request.get(progress).json()["total"] == 0)
    until(page, lambda: not any("renderer_main" in " ".join(each.cmdline()) for each in service_children()))


def service_children():
    family = psutil.Process().children(recursive=True)
    return [each for each in family if each.name().startswith("python") and each.status() != psutil.STATUS_ZOMBIE]
