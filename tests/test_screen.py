"""Text on screen, planted in real photographs and read by the real models."""

import csv
import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lettered import RATE, footage, lettered
from media import film
from PIL import Image, ImageDraw

from storyreel import Archive, ModelError
from storyreel.models.reading import paddle
from storyreel.models.reading.boxes import TextBox, box_around, strip_of
from storyreel.models.reading.paddle import Reading
from storyreel.tracks.watching.following import Sighting
from storyreel.tracks.watching.settling import lines_from

HEADLINES = "Ferry strike enters a second week  -  Orchard blight spreads north  -  Museum returns the bronzes  -  "


@pytest.fixture(scope="module")
def newsroom(tmp_path_factory):
    folder = tmp_path_factory.mktemp("newsroom")
    frames = footage(("astronaut", 14), ("coffee", 8), ("rocket", 12), ("chelsea", 6))
    for start, end in ((2, 6), (9, 12)):
        frames = lettered(frames, "Ottoline Marchbanks\nHarbour pilot", start, end)
    frames = lettered(frames, "The lighthouse was closed for repairs", 15, 19, (100, 310), banner=None)
    frames = lettered(frames, "ROVERS 1 - 0 UNITED", 23, 28, (30, 30))
    frames = lettered(frames, "ROVERS 1 - 1 UNITED", 28, 33, (30, 30))
    for start in range(0, 40, 8):
        frames = lettered(frames, "KESTREL TV", start, start + 6.5, (490, 24), size=20, banner=None)
    film(folder / "news.mp4", frames, (14.5, 18, "Nobody in Portgarvie had been told."), rate=RATE)
    ticker = lettered(footage(("brick", 50)), HEADLINES * 5, 0, 50, (640, 320), size=20, speed=(-80, 0))
    film(folder / "ticker.mp4", ticker, rate=RATE)
    credits = "\n\n\n".join(("Directed by Imogen Thackeray", "Music by Bartholomew Finch", "Edited by Zuleika Ormsby"))
    rolling = lettered(footage(("gravel", 14)), credits, 0, 14, (120, 360), speed=(0, -40), banner="black")
    film(folder / "credits.mp4", rolling, rate=RATE)
    with Archive(tmp_path_factory.mktemp("archive") / "a") as archive:
        assert archive.index([folder]).ok
        yield archive


def spans_of(archive, name, text):
    return [(line.start, line.end) for line in archive.video(name).screen_text if line.text == text]


def matches(archive, query, **options):
    return [each for each in archive.search(query, **options) if not each.weak]


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("Ottoline Marchbanks", [(2, 6), (9, 12)]),
        ("Harbour pilot", [(2, 6), (9, 12)]),
        ("The lighthouse was closed for repairs", [(15, 19)]),
    ],
)
def test_a_line_has_the_spans_for_which_it_is_up(newsroom, text, spans):
    assert np.array(spans_of(newsroom, "news.mp4", text)) == pytest.approx(np.array(spans), abs=0.5)


def test_a_score_that_changes_is_another_line(newsroom):
    scores = [line for line in newsroom.video("news.mp4").screen_text if "ROVERS" in line.text]
    assert ["".join(filter(str.isdigit, line.text)) for line in scores] == ["10", "11"]
    assert [(line.start, line.end) for line in scores] == [
        pytest.approx(each, abs=0.5) for each in ((23, 28), (28, 33))
    ]


def test_a_line_that_stands_is_read_once_and_few_frames_are_searched(small_archive, videos, monkeypatch):
    calls = []
    for name in ("find", "read"):
        method = getattr(paddle.PaddleOcr, name)
        monkeypatch.setattr(
            paddle.PaddleOcr, name, lambda *a, name=name, method=method: calls.append(name) or method(*a)
        )
    plain = [np.full((360, 640, 3), 90, np.uint8)] * 60 * RATE
    small_archive.index(film(videos / "a.mp4", lettered(plain, "Minutes of the parish council", 5, 55), rate=RATE))
    assert spans_of(small_archive, "a.mp4", "Minutes of the parish council") == [(5, 55)]
    assert calls == ["find", "read"]


@pytest.mark.parametrize(
    ("query", "why", "start"),
    [
        ("harbour pilots", "words in text on screen: harbour, pilots", 2),
        ("Otoline Marchbank", "words in text on screen: marchbank, “Ottoline”, which may be otoline", 2),
        ('"Marchbanks Harbour"', "“marchbanks harbour” in text on screen", 2),
        ("le phare est fermé pour travaux", "meaning of text on screen", 15),
    ],
)
def test_it_is_found_by_words_phrases_and_meaning(newsroom, query, why, start):
    first = matches(newsroom, query)[0]
    assert why in first.why and first.start == pytest.approx(start, abs=0.5) and first.end - first.start < 5


def test_words_on_screen_and_in_speech_make_one_match(newsroom):
    (moment,) = matches(newsroom, "Portgarvie lighthouse")
    assert {"words in speech: portgarvie", "words in text on screen: lighthouse"} <= set(moment.why)
    assert "lighthouse" in moment.on_screen and 14 <= moment.start < moment.end <= 19.5


def test_a_logo_is_found_once_and_is_no_key_word(newsroom):
    assert len(spans_of(newsroom, "news.mp4", "KESTREL TV")) >= 4
    assert len(matches(newsroom, "Kestrel", tracks="screen")) == len(newsroom.search('"Kestrel TV"')) == 1
    assert not [each for each in newsroom.video("news.mp4").segments if "kestrel" in each.words]


@pytest.mark.parametrize("headline", ["ferry strike", "orchard blight", "returns the bronzes"])
def test_a_ticker_gives_each_headline_on_its_first_round_only(newsroom, headline):
    found = newsroom.search(f'"{headline}"')
    assert found and max(each.end for each in found) < 25


@pytest.mark.parametrize("name", ["Imogen Thackeray", "Bartholomew Finch", "Zuleika Ormsby"])
def test_rolling_credits_are_read_once_each(newsroom, name):
    assert len([line for line in newsroom.video("credits.mp4").screen_text if name in line.text]) == 1


def test_photographs_hold_no_text(small_archive, videos):
    frames = footage(*((name, 2) for name in ("grass", "brick", "chelsea", "coffee", "gravel", "retina")))
    small_archive.index(film(videos / "a.mp4", frames, rate=RATE))
    assert small_archive.video("a.mp4").screen_text == []


def test_small_type_is_read_from_a_large_frame(small_archive, videos):
    frames = lettered(
        footage(("rocket", 2), size=(1920, 1080)), "Archive of the Quayside Trust", 0, 2, (90, 980), size=26
    )
    small_archive.index(film(videos / "a.mp4", frames, rate=RATE))
    assert [line.text for line in small_archive.video("a.mp4").screen_text] == ["Archive of the Quayside Trust"]


def test_it_is_shown_and_exported_as_text(newsroom, storyreel, tmp_path):
    assert (
        "Harbour pilot" in storyreel("show", "news.mp4", "--archive", newsroom.path).stdout.split("Text on screen")[1]
    )
    found = matches(newsroom, "Ottoline Marchbanks")
    for suffix in ("csv", "json", "html", "otio", "xml", "fcpxml"):
        newsroom.export(found, file := tmp_path / f"out.{suffix}")
        assert "Ottoline Marchbanks · Harbour pilot" in file.read_text("utf-8").replace("\\u00b7", "·"), suffix
    (row, _) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert row["on_screen"] == found[0].on_screen and row["language"] == "en"


@pytest.fixture
def captioned(videos):
    return film(videos / "a.mp4", lettered(footage(("coffee", 3)), "Ottoline Marchbanks", 0, 3), rate=RATE)


def test_a_later_run_makes_up_for_skipping_it(small_archive, small_models, captioned, storyreel):
    settings = {f"STORYREEL_{name.upper()}": value for name, value in small_models.items()}
    assert storyreel("index", captioned, "--no-screen", "--archive", small_archive.path, **settings).returncode == 0
    assert small_archive.video(captioned).screen_text == [] and "screen" not in small_archive.video(captioned).made_by
    small_archive.index(captioned)
    assert spans_of(small_archive, captioned, "Ottoline Marchbanks") == [(0, 3)] and small_archive.check() == []


def test_another_model_is_a_folder_and_an_upgrade(small_archive, small_models, captioned, tmp_path):
    small_archive.index(captioned)
    (folder := tmp_path / "own").mkdir()
    with Archive(small_archive.path, screen_model=str(folder), **small_models) as archive:
        with pytest.raises(ModelError, match="must hold one file named like"):
            archive.upgrade()
        for file in Path(find_spec("rapidocr").origin).parent.glob("models/PP-OCRv6_*_small.onnx"):
            shutil.copy(file, folder)
        assert [step.tracks for step in archive.upgrade().steps] == [("screen",)]
        assert archive.video(captioned).made_by["screen"] == str(folder) and archive.search('"Ottoline"')


@pytest.mark.parametrize("server", ["elasticsearch8", "opensearch"])
def test_a_cluster_holds_it(server, cluster_settings, small_models, captioned, tmp_path):
    with Archive(tmp_path / "a", **small_models, **cluster_settings(server)) as archive:
        archive.index(captioned)
        assert archive.search('"Ottoline"', dsl={"match": {"screen_text": "marchbanks"}}) and archive.check() == []
        assert archive.search('"Ottoline"', dsl=json.dumps({"match": {"screen_text": "thackeray"}})) == []
        archive.migrate("sqlite")


@pytest.mark.parametrize("degrees", [0, 12, -20])
def test_the_models_read_as_the_reference_runtime_does(models, degrees):
    import onnxruntime

    ImageDraw.Draw(picture := Image.new("L", (640, 352), 30)).text((130, 150), "Crossing 1947, 3 km", 230, font_size=34)
    picture = picture.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=30)
    (box,) = models.screen.find(np.asarray(picture))
    assert models.screen.read(strip_of(picture, box, picture.size)).text == "Crossing 1947, 3 km"

    file = Path(find_spec("rapidocr").origin).with_name("models") / "PP-OCRv6_det_small.onnx"
    colours = np.repeat(np.asarray(picture, np.float32)[None, None] / 127.5 - 1, 3, axis=1)
    (reference,) = paddle.boxes_in(onnxruntime.InferenceSession(file).run(None, {"x": colours})[0][0, 0])
    assert box.corners == pytest.approx(reference.corners, abs=2)


@given(st.floats(-0.7, 0.7), st.integers(60, 300), st.integers(4, 20))
def test_a_box_lies_along_its_core(angle, length, height):
    grid = np.mgrid[:length, :height].reshape(2, -1).T - (length / 2, height / 2)
    points = grid @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) + (320, 180)
    box = box_around(points)
    assert (box.x, box.y, box.angle) == (
        pytest.approx(320, abs=1),
        pytest.approx(180, abs=1),
        pytest.approx(angle, abs=0.021),
    )
    assert box.length > length and box.height > height


def seen(start, end, text, sureness=0.99):
    return Sighting(start, end, TextBox(200, 300, 300, 30), Reading(text, sureness))


@pytest.mark.parametrize(
    ("sightings", "texts"),
    [
        ([seen(0, 0.5, "Ottol"), seen(0.5, 4, "Ottoline Marchbanks")], ["Ottoline Marchbanks"]),
        ([seen(0, 3, "Anna Berg"), seen(3, 6, "Anna Borg")], ["Anna Berg", "Anna Borg"]),
        ([seen(0, 3, "Anna Berg"), seen(3, 6, "Anna Bcrg", 0.9)], ["Anna Berg"]),
        ([seen(0, 1, "10:00:04:12"), seen(3, 4, "34:06 ENG 1-0")], ["ENG 1-0"]),
        ([seen(0, 9, "Doors open at 19:30")], ["Doors open at 19:30"]),
        ([seen(0, 9, "Xq#rlm", 0.6), seen(0, 9, "7")], []),
    ],
)
def test_sightings_settle_into_lines(sightings, texts):
    assert [line.text for line in lines_from(sightings)] == texts
