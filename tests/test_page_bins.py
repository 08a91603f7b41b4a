"""Gathering, cutting and sharing a bin in the page."""

import json

import pytest
from pages import MARKUP, SPACE, downloaded, drag_handle, pause_at, select_words, until, watched_page
from playwright.sync_api import expect
from serving import serving


def open_bin(page, site, *places, name="Cut"):
    bin = site[1].bins.add(name, places)
    page.goto(f"/?bin={bin.id}")
    expect(page.locator(".clip")).to_have_count(len(places))
    return bin


def ends_of(site):
    clip = site[1].bins["Cut"].clips[0]
    return clip.start, clip.end


def test_moments_of_every_kind_are_gathered_from_many_searches(page, site):
    def count_is(count):
        expect(page.locator(".chooser a")).to_contain_text(f"{count} clip")

    page.goto("/?q=a+cat")
    page.locator(".results .card").first.get_by_role("button", name="+ Bin").click()
    count_is(1)
    page.goto(SPACE)
    page.get_by_role("button", name="To bin").click()
    count_is(4)
    page.goto(f"/?v={site[1].video('talk.mp4').id}")
    pause_at(page, 30)
    page.get_by_role("button", name="Add this shot").click()
    count_is(5)
    select_words(page, "zebra", "Orléans")
    page.get_by_role("button", name="Add the selection").click()
    count_is(6)
    for time, key in ((10, "i"), (16, "o")):
        pause_at(page, time)
        page.keyboard.press(key)
    page.keyboard.press("b")
    count_is(7)
    page.goto(f"/?v={site[1].video('Sunday morning.mp4').id}")
    pause_at(page, 7)
    page.locator(".links .card", has_text="Launch day").first.get_by_role("button").click()
    count_is(8)
    *_, shot, words, marked, link = site[1].bins["My bin"].clips
    assert (shot.start, shot.end, marked.start, marked.end) == (25, 50, 10, 16)
    assert words.words == "zebra crossed at Orléans" and link.title == "Launch day"


def test_a_bin_is_ordered_annotated_undone_filled_played_and_exported(page, site):
    open_bin(page, site, ("The dig.mp4", (0, 1)), ("gone.mp4", (0, 1)), ("master.mxf", (9, 10)))
    titles = page.locator(".clip h3")
    expect(page.locator(".clip").nth(1)).to_contain_text("A gap. It is offline")
    page.get_by_label("Select 3").drag_to(page.locator(".clip").first)
    expect(titles).to_have_text(["master.mxf", "The dig", "gone.mp4"])
    page.get_by_label("Move 2 later").click()
    expect(titles).to_have_text(["master.mxf", "gone.mp4", "The dig"])
    page.get_by_label("Remove 1").dblclick(delay=100)
    expect(titles).to_have_text(["gone.mp4", "The dig"])
    page.keyboard.press("Control+z")
    expect(titles).to_have_count(3)
    page.get_by_role("button", name="Redo").click()
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="▶ Play").click()
    expect(page.locator(".reel .overlay")).to_contain_text("offline")
    expect(page.get_by_role("button", name="Play again")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_label("Note 1").fill(MARKUP)
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 clip will be marked as missing")
    assert [row["note"] for row in json.loads(downloaded(page, "json"))] == [MARKUP, "", ""]
    page.get_by_role("button", name="Fill in").click()
    page.get_by_label("Subject").fill("a cat")
    page.keyboard.press("Enter")
    expect(titles.filter(has_text="Sunday morning")).to_have_count(1)
    expect(titles.filter(has_not_text="Sunday morning")).to_have_text(["master.mxf", "gone.mp4", "The dig"])


def test_a_clip_is_trimmed_with_i_and_o_and_by_dragging(page, site):
    open_bin(page, site, ("talk.mp4", (20, 30)))
    for time, key in ((22, "i"), (27, "o")):
        pause_at(page, time)
        page.keyboard.press(key)
    until(page, lambda: ends_of(site) == (22, 27))
    expect(page.locator(".clip .time")).to_have_text("0:22–0:27")
    drag_handle(page, "In", -100)
    until(page, lambda: ends_of(site)[0] < 22)
    assert ends_of(site) == (
        pytest.approx(22 - 100 * 30 / (page.locator(".track").bounding_box()["width"]), abs=0.2),
        27,
    )
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("In", exact=True)).to_have_value("22")


def test_two_tabs_never_overwrite_each_other(page, site):
    open_bin(page, site, ("The dig.mp4", (0, 1)), ("talk.mp4", (0, 1)))
    (other := page.context.new_page()).goto(page.url)
    other.get_by_label("Note 1").fill("mine")
    page.get_by_label("Note 1").fill("theirs")
    page.get_by_label("Move 2 earlier").click()
    expect(other.locator(".clip h3")).to_have_text(["talk.mp4", "The dig"])
    other.get_by_label("Note 2").press("Enter")
    expect(other.locator(".clip .notice")).to_contain_text("Someone else wrote “theirs”")
    expect(other.get_by_label("Note 2")).to_have_value("mine")
    assert site[1].bins["Cut"].clips[1].note == "theirs"
    other.get_by_role("button", name="Keep mine").click()
    expect(page.get_by_label("Note 2")).to_have_value("mine")
    other.get_by_label("Delete the bin").click()
    other.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator("main")).to_contain_text("has been deleted")


def test_bins_are_made_renamed_and_chosen(page, site):
    site[1].bins.create("First")
    page.goto("/?view=bins")
    page.get_by_label("The new bin’s name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)
    page.get_by_label("Rename the bin").click()
    page.get_by_label("Name", exact=True).fill("first")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("already a bin")
    page.goto("/?q=a+cat")
    page.get_by_label("The bin to add to").select_option(label="First")
    page.locator(".results .card").first.get_by_role("button", name="+ Bin").click()
    expect(page.get_by_role("status")).to_contain_text("Added to “First”")


def test_a_read_only_service_shows_a_bin_and_offers_no_change(page, browser, site):
    bin = site[1].bins.add("Cut", ("talk.mp4", (1, 5)), note="a note")
    with serving(site[1].path, "--read-only") as url, watched_page(browser, url) as reader:
        reader.goto(f"/?bin={bin.id}")
        expect(reader.locator("main")).to_contain_text("read-only")
        expect(reader.locator(".clip")).to_contain_text("a note")
        expect(reader.locator("main button")).to_have_text(["Copy link", "Export", "▶ Play", "▶ This clip"])
