"""The analysis of real footage with every track on: one file alone, and one for each worker."""

from unittest.mock import patch

from gpu_checks import FOOTAGE, Skipped
from gpu_checks.indexing import analyse_at_once
from gpu_checks.weights import model_for
from storyreel.core.settings import Settings
from storyreel.indexer.analysis import Analyser
from storyreel.models.loading import Models
from storyreel.models.speech import recognisers
from storyreel.tracks import TRACKS

ANALYSED = [TRACKS[name] for name in ("pictures", "speech", "screen")]


def times_real_time(analyser: Analyser, path: str, copies: int, tracks: list) -> str:
    done, speed = analyse_at_once(analyser, path, copies, tracks)
    assert all(each.footage.keyframes == done[0].footage.keyframes for each in done)
    assert all(each.observed["speech"].lines for each in done)
    return f"{speed:,.0f} × real time"


def check(work):
    if not (work / FOOTAGE).exists():
        raise Skipped("it needs --footage")
    settings, path = Settings(picture_model=model_for("picture_model", work)[0].name), str(work / FOOTAGE)
    parakeet, name = model_for("parakeet", work, recognisers.PARAKEET)
    detector, _ = model_for("whisper", work, recognisers.DETECTOR)
    analyser = Analyser(Models(settings).for_indexing(), settings)
    with patch.multiple(recognisers, PARAKEET=parakeet.name, DETECTOR=detector.name):
        times_real_time(analyser, path, 1, ANALYSED)
        yield f"{name}; one file: {times_real_time(analyser, path, 1, ANALYSED)}"
        yield f"{settings.workers} files: {times_real_time(analyser, path, settings.workers, ANALYSED)}"
        yield f"the same without the screen: {times_real_time(analyser, path, settings.workers, ANALYSED[:2])}"
    analyser.stop()
    analyser.close()
