"""A bin in every format: its notes, its rights and its gaps, read back by other programs' readers."""

import csv
import json
from xml.etree import ElementTree

import av
import numpy as np
import opentimelineio as otio
import pytest
from media import Track, write
from numbered import counting, numbers_in, pips, sound_in
from PIL import Image

from storyreel import Archive

NOTE, RIGHTS = '=Open <b>wide</b> & "hold"', "© Pathé, UK only"
TITLES = ["kept.mp4", "removed.mp4", "offline.mp4", "radio.wav"]


@pytest.fixture(scope="module")
def exported(small_models, tmp_path_factory):
    """Four clips of a second each, from second 1 of their videos."""
    root = tmp_path_factory.mktemp("bin")
    paths = [counting(root / name, 3 + n) for n, name in enumerate(TITLES[:3])]
    paths.append(write(root / TITLES[3], tracks=[Track({0: pips(3)}, "pcm_s16le")]))
    paths[0].with_suffix(".info.json").write_text(json.dumps({"license": RIGHTS}))
    with Archive(root / "archive", **small_models) as archive:
        assert archive.index(paths, speech=False, screen=False).ok
        archive.bins.add("Cut", [(path, (1, 2)) for path in paths])
        archive.bins.annotate("Cut", 1, NOTE)
        archive.bins.annotate("Cut", 4, "voice\nover")
        archive.remove(paths[1])
        paths[2].unlink()

        def export(suffix, **options):
            archive.export(archive.bins["Cut"], file := root / f"cut{suffix}", **options)
            return file

        yield export


def markers_in(timeline):
    """By their second on the timeline."""
    found, start = {}, timeline.global_start_time
    for item in [timeline.tracks, *timeline.find_children(descended_from_type=otio.core.Item)]:
        for marker in item.markers:
            time = item.transformed_time(marker.marked_range.start_time, timeline.tracks)
            found[round(time.to_seconds() % (start.to_seconds() if start else 3600), 3)] = marker.name
    return [found.get(second, "") for second in range(4)]


@pytest.mark.parametrize("suffix", [".otio", ".xml"])
def test_notes_and_gaps_are_markers_and_the_rest_keeps_its_place(exported, suffix):
    timeline = otio.adapters.read_from_file(str(exported(suffix)))
    first, second, third, fourth = markers_in(timeline)
    assert (first, fourth) == (NOTE, "voice over")
    assert "Missing: removed.mp4" in second and "Missing: offline.mp4" in third
    places = {clip.name: clip.range_in_parent().start_time.to_seconds() for clip in timeline.find_clips()}
    assert places == {"kept.mp4": 0, "offline.mp4": 2, "radio.wav": 3}


def test_an_edl_has_locators_and_black(exported):
    text = exported(".edl").read_text()
    clips = otio.adapters.read_from_string(text, "cmx_3600", rate=25).video_tracks()[0].find_clips()
    assert clips[0].markers[0].name == NOTE and "offline.mp4" in clips[2].markers[0].name
    assert clips[1].media_reference.generator_kind == "black" and "removed.mp4" in clips[1].markers[0].name
    assert "* LOC: 01:00:03:00 YELLOW  voice over" in text


def test_fcpxml_has_a_gap(exported):
    spine = ElementTree.parse(exported(".fcpxml")).find(".//spine")
    assert [item.tag for item in spine] == ["asset-clip", "gap", "asset-clip", "asset-clip"]
    assert [item.get("offset") for item in spine] == [f"{90_000 + 25 * n}/25s" for n in range(4)]
    assert spine[0][-1].attrib == {"start": spine[0].get("start"), "duration": "1/25s", "value": NOTE}


def test_a_reel_has_a_silent_slate_for_each_gap(exported):
    reports = []
    file = str(exported(".mp4", progress=lambda *report: reports.append(report)))
    numbers = numbers_in(file)
    assert len(numbers) == 100 and numbers[:25] == list(range(25, 50))
    loudness = np.abs(sound_in(file)[: 4 * 48_000, 0]).reshape(4, -1)[:, 2400:-2400].max(axis=1)
    assert (loudness > 0.01).tolist() == [True, False, False, True]
    with av.open(file) as reel:
        chapters = [chapter["metadata"]["title"] for chapter in reel.chapters()]
        assert reel.metadata["copyright"] == RIGHTS and NOTE in chapters[0] and "Missing: removed.mp4" in chapters[1]
        brightest = [frame.to_ndarray(format="gray").max() for frame in reel.decode(video=0)]
    assert brightest[30] > 100 and brightest[60] > 100 and brightest[90] < 30
    assert reports == sorted(reports) and reports[0][0] < 1 and reports[-1] == pytest.approx((4, 4))


def test_an_export_that_is_stopped_leaves_no_file(exported):
    def stop(done, total):
        raise KeyboardInterrupt

    (file := exported(".mp4")).unlink()
    with pytest.raises(KeyboardInterrupt):
        exported(".mp4", progress=stop)
    assert not file.exists() and not list(file.parent.glob(".storyreel*"))


def test_clips_keep_their_numbers(exported):
    names = sorted(file.name for file in exported("").iterdir())
    assert ["Missing" in name for name in names] == [False, True, True, False] and names[3].startswith("04 radio")


@pytest.mark.parametrize("suffix", [".otio", ".xml", ".fcpxml", ".edl", ".html", ".md", ".csv", ".json"])
def test_every_format_names_the_rights_the_notes_and_the_gaps(exported, suffix):
    text = exported(suffix).read_text()
    assert "UK only" in text and "hold" in text and "no longer in the archive" in text
    assert suffix in (".otio", ".edl", ".csv", ".json") or "<b>" not in text


def test_a_note_is_no_formula(exported):
    rows = list(csv.DictReader(exported(".csv").open(encoding="utf-8-sig")))
    assert rows[0]["note"] == f"'{NOTE}" and rows[1]["source"] == "" and [row["title"] for row in rows] == TITLES


def test_a_contact_sheet_has_room_for_rights_and_notes(exported):
    sheet = np.asarray(Image.open(exported(".jpg")).convert("L"))
    assert (sheet[355:400, 20:420] < 160).any() and not (sheet[380:400, 1280:] < 160).any()
