"""The storyboard page, in a real browser."""

import json

import pytest
from media import film, scene

from storyreel import StoryreelError


def test_the_page_is_self_contained_and_fits_a_phone(browser, demo, tmp_path):
    answer = demo.query("exploring space")
    demo.export(answer, tmp_path / "a.html")
    page, requests = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "a.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "a.html").as_uri()]
    assert page.locator(".chosen h3").all_inner_texts() == [each.title for each in answer.summary.moments]
    assert page.locator(".links h3").all_inner_texts() == [link.title for links in answer.links for link in links]
    assert set(page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")) == {400}
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_users_text_stays_text_and_a_click_plays_the_moment(browser, archive, videos, tmp_path):
    markup = '"><img src=x onerror=alert(1)><script>alert(2)</script> {{ 7*7 }}'
    path = film(videos / 'a "b" #1?.mp4', scene("brick") + scene("chelsea"), (2, 4, "a cat &lt;h1&gt;loud&lt;/h1&gt;"))
    path.with_suffix(".info.json").write_text(json.dumps({"title": markup}))
    archive.index([videos])
    archive.export(archive.query(query := "a tabby cat </title><b>"), tmp_path / "a.html")
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    assert (page.inner_text("h1"), page.inner_text(".chosen h3")) == (query, markup)
    assert "<h1>loud</h1>" in page.inner_text(".chosen .words") and page.locator("script, b, [onerror]").count() == 0
    page.click(".chosen a")
    page.wait_for_function("document.querySelector('video')?.currentTime >= 2")
    assert page.url == f"{path.as_uri()}#t=2.00,4.00"


def test_a_failed_export_leaves_nothing(demo, tmp_path):
    (tmp_path / "a.html").mkdir()
    with pytest.raises(StoryreelError, match=r"a.html: Is a directory"):
        demo.export(demo.search("a cat"), tmp_path / "a.html")
    assert [each.name for each in tmp_path.iterdir()] == ["a.html"]
