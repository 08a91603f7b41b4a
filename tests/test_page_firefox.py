"""The page in Firefox, through Mozilla's own driver: Playwright needs a newer one than Debian's."""

import shutil
import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette
from pages import SPACE

# With no names to look up, it has nowhere to call but the service.
PREFERENCES = {"network.dns.disabled": True, "media.autoplay.default": 0}
VIDEO = "document.querySelector('video')"


class Firefox:
    def __init__(self, driver, url):
        self.driver, self.url = driver, url

    def open(self, path):
        self.driver.navigate(self.url + path)

    def run(self, script):
        return self.driver.execute_script(f"return {script}")

    def until(self, script, expected=True):
        Wait(self.driver, timeout=30).until(lambda _: self.run(script) == expected, message=f"{script} is {expected}")

    def shows(self, selector, texts):
        self.until(f"[...document.querySelectorAll({selector!r})].map(each => each.textContent)", texts)

    def find(self, xpath):
        return self.driver.find_element(By.XPATH, xpath)

    def drag(self, start, end):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*map(round, start)).pointer_down().pointer_move(*map(round, end), 100).pointer_up().perform()


@pytest.fixture
def firefox(site, needs, tmp_path):
    program = needs(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(bin=program, headless=True, port=port, prefs=PREFERENCES, gecko_log=str(tmp_path / "log"))
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=900)
        driver.timeout.implicit = 30
        yield Firefox(driver, site[0])
    finally:
        driver.cleanup()


def test_from_a_search_to_a_trimmed_bin(firefox, site):
    site[1].bins.create("Firefox")
    first, second, *rest = (moment.title for moment in site[1].summarize("exploring space").moments)
    firefox.open(SPACE)
    firefox.find("//button[@aria-label='Move 1 later']").click()
    firefox.shows(".strip h3", [second, first, *rest])
    for name, start in (("master.mxf", 6), ("talk.mp4", 12)):  # Through previews, and as it is.
        firefox.open(f"/?v={site[1].video(name).id}&t={start}")
        firefox.until(f"{VIDEO}?.currentTime > {start + 0.6} && {VIDEO}.currentTime < {start + 9}")
    firefox.run(f"{VIDEO}.pause(), {VIDEO}.currentTime = 2.1")
    firefox.shows("[data-spoken]", ["The"])

    start, end = (firefox.find(f"//span[.='{word}']").rect for word in ("zebra", "Orléans"))
    firefox.drag((start["x"] + 1, start["y"] + 5), (end["x"] + end["width"] - 1, end["y"] + 5))
    firefox.find("//button[starts-with(., 'Add the selection')]").click()
    firefox.find("//a[.='Open it']").click()
    firefox.shows(".clip .words", ["zebra crossed at Orléans"])

    firefox.until(f"{VIDEO}?.readyState > 2")
    kept = firefox.find("//i[@class='kept']").rect
    handle = kept["x"] + kept["width"], kept["y"] + 5
    firefox.drag(handle, (handle[0] + 100, handle[1]))
    firefox.shows(".clip .words", ["zebra crossed at Orléans today."])
    firefox.find("//button[.='▶ Play']").click()
    firefox.shows(".reel .controls button", ["Play again", "Close"])
