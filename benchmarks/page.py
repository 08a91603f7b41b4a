"""What the page adds to the service's answer, and how soon each video starts to play: page.py ARCHIVE QUERY"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from common import row
from playwright.sync_api import sync_playwright
from serving import serving

from storyreel import Archive

# From submitting the form to the frame after the results are drawn, less the time that the service took.
ADDED = """query => new Promise(resolve => {
    const form = document.querySelector("form.box"), began = performance.now();
    const first = () => document.querySelector(".results .card a"), earlier = first();
    form.elements.q.value = query;
    form.requestSubmit();
    (function look() {
        if (!first() || first() === earlier) return requestAnimationFrame(look);
        requestAnimationFrame(() => {
            const request = performance.getEntriesByName(location.origin + "/api/search").at(-1);
            resolve(performance.now() - began - (request.responseEnd - request.requestStart));
        });
    })();
})"""
STARTED = """url => new Promise(resolve => {
    const began = performance.now();
    addEventListener("playing", () => resolve(performance.now() - began), {capture: true, once: true});
    history.pushState(null, "", url);
    dispatchEvent(new Event("popstate"));
})"""
QUIET = ["--disable-background-networking", "--disable-component-update", "--autoplay-policy=no-user-gesture-required"]

archive = Archive(sys.argv[1])
with tempfile.TemporaryDirectory() as cache, sync_playwright() as playwright:
    for kept in ("prepared", "downloads"):  # The models stay, and no preview has been made.
        Path(cache, kept).symlink_to(archive.settings.cache_dir / kept)
    with serving(archive.path, STORYREEL_CACHE_DIR=cache) as url:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.goto(url)
        added = []
        for number in range(9):
            page.wait_for_timeout(500)
            added.append(page.evaluate(ADDED, f"{sys.argv[2]} {number}"))
        row("added before results show", f"{statistics.median(added):.0f} ms", f"{max(added):.0f} ms at most")
        for file in archive.files(limit=8):
            page.goto(url)
            page.wait_for_timeout(2500)
            row(
                Path(file.path).name,
                f"{page.evaluate(STARTED, f'/?v={file.video_id}&t={file.duration * 0.6:.1f}') / 1000:.2f} s",
            )
