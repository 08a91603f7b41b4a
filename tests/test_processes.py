"""Which libraries meet in one process, under the real commands. FAISS and CTranslate2 can each clash with torch."""

import os
import subprocess
import sys
from typing import get_args

import httpx
import numpy as np
import pytest
from media import Track, clip, pattern, spoken, write
from planted import finish, plant
from serving import serving

from storyreel import Archive
from storyreel.core.records import SummaryMethod

# Python runs this at the start of every process. It writes at once, since a child may be killed.
WATCHER = """
import os, sys

def note(event, arguments):
    name = arguments[0] if event == "import" else ""
    library = "ctranslate2" if name == "ctranslate2._ext" else name.partition(".")[0].replace("ctranslate2", "")
    if library in watched and sys.modules.get(name, True):  # None there bars the import.
        watched.remove(library)
        with open(os.path.join(os.environ["WATCHER_FOLDER"], str(os.getpid())), "a") as file:
            print(library, file=file)

watched = {"torch", "transformers", "faiss", "ctranslate2", "ray", "numba", "scipy", "jinja2", "numpy"}
sys.addaudithook(note)
"""
QUERY = "a royal wedding"
QUERIES = [QUERY, "royal wedding", "the royal wedding", "royal weddings", "a royal wedding day", "a royal marriage"]
FOR_FITTING = {"torch", "transformers", "numba"}


class Watch:
    """Gives the libraries that each process loaded. CTranslate2 counts once its compiled part is loaded."""

    def __init__(self, folder):
        (folder / "sitecustomize.py").write_text(WATCHER)
        self._notes = folder / "notes"
        self._notes.mkdir()
        paths = os.pathsep.join([str(folder), *filter(None, sys.path)])
        self.environment = {"PYTHONPATH": paths, "WATCHER_FOLDER": str(self._notes), "STORYREEL_DEVICE": "cpu"}

    def run(self, *arguments):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        self.output = done.stdout
        return self.processes()

    def command(self, *arguments):
        return self.run("-m", "storyreel", *arguments)

    def processes(self):
        processes = []
        for file in self._notes.iterdir():
            processes.append(set(file.read_text().split()))
            file.unlink()
        assert processes, "the watcher saw nothing"
        assert not [each for each in processes if "torch" in each and each & {"faiss", "ctranslate2"}]
        return processes


@pytest.fixture
def watch(tmp_path_factory):
    return Watch(tmp_path_factory.mktemp("watch"))


@pytest.fixture(scope="module")
def weddings(tmp_path_factory, models):
    """More matches than a summary holds, so that there is a choice to make."""
    random = np.random.default_rng(0)
    with Archive(tmp_path_factory.mktemp("weddings") / "a") as archive:
        for number in range(4):
            pictures = random.normal(size=(8, 768)) / 768**0.5 + 0.5 * models.pictures.query(QUERY)
            plant(archive, f"/weddings/{number}.mp4", pictures, random.normal(size=(8, 384)))
        finish(archive)
        assert len(archive.summarize(QUERY, length=20).moments) > 12
        return archive.path


@pytest.mark.parametrize("arguments", [("-c", "import storyreel"), ("-m", "storyreel", "--help")])
def test_starting_loads_nothing_heavy(watch, arguments):
    assert watch.run(*arguments) == [{"numpy"}]


def test_the_indexer_has_speech_and_faiss_and_another_process_fits_the_link_models(watch, videos, tmp_path):
    sound = Track({0: spoken("The river flooded the old town during the night.")})
    write(videos / "spoken.mp4", frames=pattern(0, 4, rate=25), tracks=[sound])
    for seed in range(1, 9):  # Enough pairs of words and pictures for a BiDNN.
        clip(videos / f"{seed}.mp4", seed, (0, 1, f"Engineers will inspect bridge number {seed}."))
    processes = watch.command("index", videos, "--archive", tmp_path / "a")
    (indexer,) = (each for each in processes if "ctranslate2" in each)
    assert "faiss" in indexer and not indexer & FOR_FITTING
    assert any(each >= {"torch", "numba"} for each in processes)
    assert "river" in Archive(tmp_path / "a").video("spoken.mp4").transcript[0].text


def test_speech_models_are_prepared_without_torch(watch, tmp_path):
    script = """
import pathlib, sys
from storyreel.core.settings import Settings
from storyreel.models.speech.recognisers import DETECTOR, speech_files
from storyreel.models.speech.whisper import Whisper
Whisper(speech_files(str(speech_files(DETECTOR, Settings().cache_dir).folder), pathlib.Path(sys.argv[1])), streams=1)
"""
    assert not any("torch" in each for each in watch.run("-c", script, tmp_path))
    assert list(tmp_path.rglob("model.bin"))


@pytest.mark.parametrize("arguments", [("search", QUERY), ("query", QUERY), ("links", "/weddings/0.mp4", "--at", 5)])
def test_a_question_loads_only_numpy_and_faiss(watch, weddings, arguments):
    assert watch.command(*arguments, "--archive", weddings) == [{"numpy", "faiss"}]
    assert ".mp4" in watch.output


def test_training_gathers_and_learns_apart_and_no_method_then_needs_torch(watch, weddings):
    processes = watch.command("train", *QUERIES, "--form", "paper", "--steps", 2, "--archive", weddings)
    assert sorted(sorted(each & {"faiss", "torch"}) for each in processes) == [["faiss"], ["torch"]]
    script = f"""
import storyreel, sys
archive = storyreel.Archive(sys.argv[1])
for method in {get_args(SummaryMethod)}:
    assert len(archive.summarize({QUERY!r}, method=method).moments) == 8
assert archive.enrich({QUERY!r}, [["0.mp4"], ["1.mp4"]]).summary.moments
"""
    assert watch.run("-c", script, weddings) == [{"numpy", "faiss"}]


def test_the_service_warms_up_and_answers_without_torch(watch, weddings):
    with serving(weddings, **watch.environment) as url:
        reply = httpx.post(f"{url}/api/query", json={"q": QUERY}, timeout=120, trust_env=False)
    assert len(reply.json()["summary"]["moments"]) == 8, reply.text
    assert not set().union(*watch.processes()) & FOR_FITTING


def test_a_decoder_starts_without_the_archive_and_its_settings():
    script = "import sys, storyreel.indexer.decoder_main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "av" in loaded and not {"storyreel.archive", "pydantic_settings"} & set(loaded)
