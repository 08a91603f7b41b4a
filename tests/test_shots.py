"""Shots and keyframes, on footage whose edits are planted."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import RATE, blend, dissolve, flat, scene, write
from PIL import Image, ImageDraw, ImageFilter

from storyreel.indexer.decoding import decode
from storyreel.indexer.events import DecodeRequest, Picture

NAMES = ["astronaut", "coffee", "rocket", "chelsea", "camera", "retina"]


@pytest.fixture(scope="module")
def analyse(tmp_path_factory):
    def run(frames, **options):
        path, events = write(tmp_path_factory.mktemp("shots") / "a.mp4", frames, **options), []
        decoded = decode(DecodeRequest(str(path), picture_side=32, listen=False), events.append)
        assert sum(isinstance(event, Picture) for event in events) == len(decoded.keyframes)
        return decoded

    return run


def starts(decoded):
    return [shot.start for shot in decoded.shots]


@settings(max_examples=12)
@given(st.permutations(NAMES), st.lists(st.integers(13, 130), min_size=1, max_size=5))
def test_cuts_are_found_to_the_frame_and_keyframes_tile_the_shots(analyse, names, lengths):
    decoded = analyse(
        [frame for name, count in zip(names, lengths, strict=False) for frame in scene(name, count / RATE, pan=0.1)]
    )
    assert starts(decoded) == pytest.approx(np.cumsum([0, *lengths[:-1]]) / RATE)
    assert {keyframe.shot for keyframe in decoded.keyframes} == set(range(len(lengths)))
    assert decoded.keyframes[0].start == 0 and decoded.keyframes[-1].end == pytest.approx(sum(lengths) / RATE)
    assert all(a.end == b.start for a, b in pairwise(decoded.keyframes))
    for keyframe in decoded.keyframes:
        shot = decoded.shots[keyframe.shot]
        assert shot.start <= keyframe.start <= keyframe.time < keyframe.end <= shot.end


@pytest.mark.parametrize("frames", [8, 25, 50])
@pytest.mark.parametrize("names", [("astronaut", "coffee"), ("rocket", "chelsea")])
def test_a_dissolve_is_one_boundary_and_gives_no_keyframe(analyse, frames, names):
    decoded = analyse(dissolve(*(scene(name, 5) for name in names), frames))
    first, last = 5 - frames / RATE, 5
    assert len(decoded.shots) == 2 and first - 0.1 <= decoded.shots[1].start <= last + 0.1
    third = (last - first) / 3
    assert not [each for each in decoded.keyframes if first + third < each.time < last - third]


def test_a_fade_through_black_is_one_boundary_and_gives_no_keyframe(analyse):
    decoded = analyse(dissolve(dissolve(scene("coffee", 4), flat(0, 2.4), 25), scene("rocket", 4), 25))
    assert len(decoded.shots) == 2 and 3.5 < decoded.shots[1].start < 5
    assert not [each for each in decoded.keyframes if 3.3 < each.time < 5.1]


def test_a_fast_pan_is_one_shot_with_several_keyframes(analyse):
    decoded = analyse(scene("astronaut", 8, pan=0.7))
    assert len(decoded.shots) == 1 and len(decoded.keyframes) >= 3


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("footage", [scene("coffee", 4), flat(48, 4)], ids=["photograph", "flat"])
def test_a_flash_is_neither_a_cut_nor_a_keyframe(analyse, frames, footage):
    lit = [blend(frame, 255, 0.8) if 25 <= n < 25 + frames else frame for n, frame in enumerate(footage)]
    decoded = analyse(lit)
    assert len(decoded.shots) == 1
    assert (
        [each for each in decoded.keyframes if not 25 <= round(each.time * RATE) < 25 + frames]
        == decoded.keyframes
        != []
    )


@pytest.mark.parametrize("footage", [flat((255, 0, 0)), flat(0), scene("camera", 30, pan=0), scene("camera", 0.04)])
def test_an_unchanging_picture_has_one_shot_and_one_keyframe(analyse, footage):
    decoded = analyse(footage)
    assert (len(decoded.shots), len(decoded.keyframes)) == (1, 1)


def test_black_gives_no_keyframe(analyse):
    assert [each.time > 3 for each in analyse(flat(0, 3) + scene("coffee", 2)).keyframes] == [True]


def test_a_long_black_after_a_fade_is_a_shot_of_its_own(analyse):
    decoded = analyse(dissolve(dissolve(scene("coffee", 4), flat(0, 7), 25), scene("rocket", 4), 25))
    assert starts(decoded) == pytest.approx([0, 4, 9], abs=0.3)
    assert {each.shot for each in decoded.keyframes} == {0, 2}


def test_the_sharp_frame_is_chosen(analyse):
    frames = scene("astronaut", 2, pan=0)
    blurred = np.asarray(Image.fromarray(frames[0]).filter(ImageFilter.GaussianBlur(2)))
    (keyframe,) = analyse([frame if 33 <= n < 42 else blurred for n, frame in enumerate(frames)]).keyframes
    assert 33 <= keyframe.time * RATE < 42


def test_each_slide_of_a_lecture_gets_a_keyframe(analyse):
    slide, frames = Image.new("RGB", (640, 360), "white"), []
    for number in range(4):
        ImageDraw.Draw(slide).text((40, 40 + 70 * number), f"Point number {number} of the talk", "black", font_size=30)
        frames += [np.array(slide)] * 30
    assert [int(each.time // 6) for each in analyse(frames, rate=5).keyframes] == [0, 1, 2, 3]


def slide(*lines, speaker=None, caption=""):
    picture = Image.new("RGB", (640, 360), "white")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, 640, 40), "navy")
    for number, line in enumerate(lines):
        draw.text((30, 60 + 45 * number), line, "black", font_size=26)
    if caption:
        draw.rectangle((0, 290, 480, 340), "darkred")
        draw.text((20, 300), caption, "white", font_size=26)
    if speaker is not None:
        picture.paste(Image.fromarray(speaker), (500, 260))
    return np.array(picture)


RIVERS = ("Rivers of the northern plain", "They flood in early spring", "Silt", "Where the boats cannot pass")
TRADE = ("Trade", "Salt came up from the coast by mule", "Wool went down the same road", "Tolls")


def test_a_change_of_slide_is_a_cut_to_the_frame_beside_a_speaker_who_moves(analyse):
    speaker = scene("astronaut", 8, size=(140, 100), pan=0.6)
    frames = [slide(*(RIVERS if n < 93 else TRADE), speaker=each) for n, each in enumerate(speaker)]
    assert starts(analyse(frames)) == pytest.approx([0, 93 / RATE])


def test_slides_that_are_a_frame_each_are_shots(analyse):
    frames = [slide(*RIVERS), slide(*TRADE), slide(*RIVERS), slide(*RIVERS)]
    assert starts(analyse(frames, times=[0, 7, 12, 20])) == pytest.approx([0, 7, 12])


def test_a_point_that_is_added_or_a_caption_that_comes_and_goes_is_no_cut(analyse):
    slides = slide(*RIVERS[:1]), slide(*RIVERS[:2]), slide(*RIVERS[:2], caption="Ada Quill"), slide(*RIVERS)
    assert len(analyse([each for each in slides for _ in range(15)], rate=5).shots) == 1


@pytest.mark.parametrize("frames", [12, 25])
def test_a_wipe_is_one_boundary(analyse, frames):
    before, after = scene("astronaut", 4), scene("rocket", 4)
    edges = np.linspace(0, before[0].shape[1], frames).astype(int)
    wipe = [np.hstack([after[n][:, :edge], before[n - frames][:, edge:]]) for n, edge in enumerate(edges)]
    _, start = starts(analyse(before[:-frames] + wipe + after[frames:]))
    assert 4 - frames / RATE <= start <= 4


def test_a_dissolve_between_pans_is_one_boundary(analyse):
    _, start = starts(analyse(dissolve(scene("astronaut", 4, pan=0.3), scene("rocket", 4, pan=0.3), 16)))
    assert 3.3 <= start <= 4


def test_a_cut_between_two_shaking_cameras_is_found(analyse):
    shifts = np.random.default_rng(0).integers(-10, 10, (100, 2))
    frames = scene("astronaut", 2, pan=0) + scene("coffee", 2, pan=0)
    assert starts(analyse([np.roll(*each, (0, 1)) for each in zip(frames, shifts, strict=True)])) == [0, 2]


def test_a_variable_frame_rate_is_timed_by_timestamps(analyse):
    frames = flat((255, 0, 0), 2, rate=5) + flat((0, 0, 255), 2, rate=50)
    decoded = analyse(frames, times=[n / 5 for n in range(10)] + [2 + n / 50 for n in range(100)])
    assert starts(decoded) == pytest.approx([0, 2.0])
