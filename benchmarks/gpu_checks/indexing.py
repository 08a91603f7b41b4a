"""The indexer's analysis as a whole: decoder processes, batches and the picture encoder, with NVDEC and without."""

import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

from gpu_checks import least_cosine
from gpu_checks.decoding import FORMATS, agree, common_keyframes, film_in
from gpu_checks.weights import model_for
from storyreel.core.settings import Settings
from storyreel.indexer.analysis import Analyser
from storyreel.models.loading import Models
from storyreel.tracks import TRACKS


def analyse_at_once(analyser: Analyser, path: str, copies: int, tracks: list):
    """Gives each copy's analysis, and the seconds of video done in a second."""
    began = time.perf_counter()
    with ThreadPoolExecutor(copies) as pool:
        done = list(pool.map(lambda _: analyser.analyse(path, (), tracks), range(copies)))
    return done, sum(each.media.duration for each in done) / (time.perf_counter() - began)


def analyse_copies(settings: Settings, path: str):
    """Gives one copy's analysis, and the speed once all has started."""
    analyser = Analyser(Models(settings).for_indexing(), settings)
    for _ in ("start", "measure"):
        done, speed = analyse_at_once(analyser, path, analyser.files_at_once, [TRACKS["pictures"]])
    analyser.stop()
    analyser.close()
    return done[0], speed


def check(work):
    files, _ = model_for("picture_model", work)
    settings, path = Settings(picture_model=files.name, device="cuda"), str(film_in(FORMATS["H.264"], work))
    hard, hard_speed = analyse_copies(settings, path)
    with patch.object(Analyser, "_run_with_nvdec", return_value=None):
        soft, soft_speed = analyse_copies(settings, path)
    assert agree(soft.footage, hard.footage)
    in_soft, in_hard = common_keyframes(soft.footage, hard.footage)
    cosine = least_cosine(hard.observed["pictures"].vectors[in_hard], soft.observed["pictures"].vectors[in_soft])
    assert cosine > 0.99, cosine
    yield (
        f"silent 1080p files of 16 s, {settings.workers} decoders: {hard_speed:,.0f} × real time with NVDEC and "
        f"{soft_speed:,.0f} × without; least cosine between them {cosine:.4f}"
    )
