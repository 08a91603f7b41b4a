"""The view of one video: its words, its matches, its links and its previews."""

import re
from urllib.parse import parse_qs, urlsplit

from pages import pause_at, until, until_past
from playwright.sync_api import expect

# As on an iPhone: no MediaSource, a source that opens only with remote playback off, and buffers that may be emptied.
MANAGED_ONLY = """{
  const Plain = MediaSource;
  delete window.MediaSource;
  window.ManagedMediaSource = class extends Plain {
    addSourceBuffer(type) {
      if (!document.querySelector("video").disableRemotePlayback) throw new Error("it would not open");
      const buffer = super.addSourceBuffer(type);
      window.evict = (start, end) => {
        const removedRanges = { length: 1, start: () => start, end: () => end };
        const tell = () => buffer.dispatchEvent(Object.assign(new Event("bufferedchange"), { removedRanges }));
        buffer.addEventListener("updateend", tell, { once: true });
        buffer.remove(start, end);
      };
      window.isFed = () => this.readyState === "ended";
      return buffer;
    }
  };
}"""


def watch(page, site, name, more=""):
    page.goto(f"/?v={site[1].video(name).id}{more}")


def test_the_words_sit_beside_the_player_and_follow_it(page, site):
    watch(page, site, "talk.mp4")
    word = site[1].video("talk.mp4").transcript[0].words[2]
    pause_at(page, (word.start + word.end) / 2)
    expect(page.locator("[data-spoken]")).to_have_text("crossed")
    stage, words = page.locator(".stage").bounding_box(), page.locator(".transcript").bounding_box()
    assert words["x"] > stage["x"] + stage["width"] and words["y"] + words["height"] < 800
    pause_at(page, 9)
    expect(page.locator(".transcript :is([aria-current], [data-spoken])")).to_have_count(0)
    page.get_by_text("Nobody").click()
    until_past(page, 12)


def test_words_are_found_within_the_video_and_matches_show_on_the_bar(page, site):
    watch(page, site, "talk.mp4", '&q="zebra"')
    bar = page.get_by_role("group", name="Matches in this video")
    expect(bar.get_by_role("button")).to_have_count(2)
    expect(page.locator(".transcript mark")).to_have_text(["zebra", "zebra"])
    whole, second = bar.bounding_box(), bar.get_by_role("button").last.bounding_box()
    assert 41.9 <= 50 * (second["x"] - whole["x"]) / whole["width"] <= 44
    bar.get_by_role("button").last.click()
    until_past(page, 42)
    page.get_by_label("Find in this video").fill("ORLEANS")
    expect(page.locator(".transcript li")).to_have_text(["0:02The zebra crossed at Orléans today."])
    page.get_by_label("Find in this video").fill('"nobody saw"')
    page.keyboard.press("Enter")
    expect(bar.get_by_role("button")).to_have_attribute("aria-label", re.compile("Match at 0:1[12]"))
    expect(page.locator(".transcript li")).to_have_text(["0:12Nobody saw it."])


def test_the_url_has_the_current_time_while_it_plays(page, site):
    watch(page, site, "talk.mp4", "&t=20")
    until_past(page, 22.5)
    assert page.evaluate("(({played}) => played.start(played.length - 1))(document.querySelector('video'))") > 19.9
    url, time = page.evaluate("[location.href, document.querySelector('video').currentTime]")
    assert time - 1.5 < float(parse_qs(urlsplit(url).query)["t"][0]) <= time


def test_a_filter_that_hides_the_links_says_so(page, site):
    watch(page, site, "Launch day.mp4", "&field=title&value=Launch+day")
    pause_at(page, 1)
    expect(page.locator(".links")).to_contain_text("The filters hide")
    page.get_by_role("link", name="Remove the filters").click()
    expect(page.locator(".links h3").first).to_have_text("Sunday morning")


def test_a_preview_that_fails_is_tried_again(page, site):
    page.route("**/preview/1", lambda route: route.abort(), times=1)
    watch(page, site, "master.mxf", "&t=3")
    until_past(page, 3.5)
    page.goto("about:blank")  # Or this player might fetch ahead, and use up the failure.
    page.route("**/preview/3", lambda route: route.fulfill(status=409, json={"error": "it is offline"}), times=1)
    watch(page, site, "master.mxf", "&t=10")
    page.get_by_role("button", name="Try again").click()
    until_past(page, 10.3)


def test_previews_play_with_only_a_managed_source_that_drops_what_it_holds(page, site):
    page.add_init_script(MANAGED_ONLY)
    watch(page, site, "master.mxf", "&t=7")
    pause_at(page, 9)
    until(page, "isFed()")
    page.evaluate("evict(9.6, 12.8), document.querySelector('video').play()")
    until_past(page, 10)


def test_a_recording_of_sound_plays_and_goes_into_a_bin(page, site):
    page.goto('/?q="wireless"')
    expect(page.locator(".results .frame")).to_have_text([re.compile("Sound only")])
    page.locator(".results .card a").click()
    pause_at(page, 2)
    expect(page.locator(".transcript [aria-current]")).to_contain_text("One zebra")
    page.get_by_role("button", name="Add this part to the bin").click()
    page.get_by_role("link", name="Open it").click()
    expect(page.locator(".clip")).to_contain_text("One zebra on the wireless.")
    page.get_by_role("button", name="▶ Play").click()
    expect(page.get_by_role("button", name="Play again")).to_be_visible()


def test_failed_and_offline_files_are_listed_and_an_offline_one_can_be_read(page):
    page.goto("/?view=archive")
    page.get_by_role("link", name="1 failed").click()
    expect(page.locator(".files li")).to_have_text([re.compile("failed.*broken")])
    expect(page.locator(".files a")).to_have_count(0)
    page.goto('/?q="submarine"')
    page.locator(".results .card a").click()
    expect(page.locator(".stage")).to_contain_text("It is offline")
    page.get_by_role("button", name="Add this shot to the bin").click()
    expect(page.locator(".chooser")).to_contain_text("1 clip")
