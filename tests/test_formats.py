"""An archive of each released format opens whole. The ones in `archives/` are never made again.

format-1 holds three films of drawn shapes, with made-up subtitles and a catalogue, and no video files.
"""

import shutil
from pathlib import Path

import pytest
from media import clip

from storyreel import Archive, Line, Metadata, Shot


@pytest.fixture
def old(tmp_path):
    with Archive(shutil.copytree(Path(__file__).with_name("archives") / "format-1", tmp_path / "old")) as archive:
        yield archive


def test_everything_in_it_can_be_read(old):
    assert [(file.path, file.status) for file in old.status()] == [
        ("/videos/empty.mp4", "failed"),
        ("/videos/one.mp4", "done"),
        ("/videos/three.mp4", "done"),
        ("/videos/two.mp4", "done"),
    ]
    video = old.video("one.mp4")
    assert video.shots == [Shot(0, 2), Shot(2, 4)]
    assert video.transcript == [
        Line(0, 2, "The harbour was closed by the storm."),
        Line(2, 4, "Boats stayed at their moorings."),
    ]
    assert video.metadata == Metadata(
        "A-1", "Weather report", date="1987-10", tags=("storm", "sea"), fields={"desk": "Home"}
    )
    assert old.check() == []


def test_it_can_be_searched(old):
    (first,) = old.search("a red circle", limit=1)
    assert (first.path.name, first.start, first.end) == ("one.mp4", 0, 2) and first.thumbnail.is_file()
    assert old.search("a green triangle")[0].path.name == "two.mp4"
    assert [each.path.name for each in old.search('"the storm"', date_to="1987", tags="sea")] == ["one.mp4"]
    assert old.search("a gale stopped the ships")[0].path.name in ("one.mp4", "two.mp4")
    assert "harbour" in {link.path.name: link.reason for link in old.links("one.mp4", 1)}["two.mp4"]
    assert old.summarize("a red circle").moments


def test_it_takes_new_videos(old, videos):
    assert old.index([clip(videos / "new.mp4", 1, (0, 1, "After the storm"))]).ok
    assert {each.path.name for each in old.search('"the storm"')} == {
        "one.mp4",
        "two.mp4",
        "new.mp4",
    } and old.check() == []
