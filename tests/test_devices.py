"""The GPU's code paths: on a real GPU where there is one, and as far as they go on a CPU."""

import importlib.metadata
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import torch
from media import Track, film, photograph, scene, spoken, write
from safetensors.torch import load_file, save_file

from storyreel import Archive, ModelError, UsageError
from storyreel.core.settings import Settings
from storyreel.media.images import square
from storyreel.models import devices
from storyreel.models.families.sentences import AnySentenceModel
from storyreel.models.files import WEIGHTS, ModelFiles
from storyreel.models.loading import Models
from storyreel.models.runtimes import gpu_memory, gpu_trials, on_gpu
from storyreel.models.runtimes.gpu_memory import Shrinking
from storyreel.models.runtimes.on_gpu import TorchPictureEncoder
from storyreel.models.usable import usable


@pytest.fixture(autouse=True)
def roomy_gpu(monkeypatch):
    monkeypatch.setattr(gpu_memory, "_turns", gpu_memory.Turns())


@pytest.fixture
def useless_card(monkeypatch):
    """The driver names a card, on which every library then truly fails."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(devices, "gpu_name", lambda: "Tesla K80")
    monkeypatch.setattr(devices, "trial_faults", cache(devices.trial_faults.__wrapped__))


def scaled(folder, to, tensor, factor):
    """A copy of a model with one tensor multiplied."""
    shutil.copytree(folder, to)
    weights = load_file(to / WEIGHTS)
    save_file(weights | {tensor: weights[tensor] * factor}, to / WEIGHTS, {"format": "pt"})
    return ModelFiles(str(to), to)


@pytest.fixture(params=["cpu", "cuda"])
def device(request, needs_gpu):
    if request.param == "cuda":
        needs_gpu(torch.cuda.is_available(), "a GPU")
    return request.param


def test_half_precision_vectors_mix_with_the_cpus(models, device):
    pictures = [square(photograph(name), 224) for name in ("chelsea", "camera", "page")]
    assert (TorchPictureEncoder(models.pictures.files, device)(pictures) * models.pictures.encode(pictures)).sum(
        axis=1
    ).min() > 0.98


def test_batches_shrink_when_memory_runs_out_and_stay_small():
    sizes, room = [], 5

    def model(items):
        sizes.append(len(items))
        if len(items) > room:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
        return [-item for item in items]

    shrinking = Shrinking(model)
    assert shrinking(list(range(18))) == [-item for item in range(18)] and shrinking([1] * 5) == [-1] * 5
    assert sizes == [18, 9, 4, 4, 4, 4, 2, 4, 1]
    room = 0
    with pytest.raises(ModelError, match="set device to cpu"):
        shrinking([1, 2])


def test_a_batch_does_not_fail_for_memory_that_another_batch_holds():
    holding, refused = threading.Event(), threading.Event()
    memory = threading.Lock()

    def model(items):
        if not memory.acquire(blocking=False):
            refused.set()
            raise RuntimeError("CUDA failed with error out of memory")
        holding.set()
        refused.wait(10)
        memory.release()
        return items

    with ThreadPoolExecutor() as pool:
        first = pool.submit(Shrinking(model), [1])
        holding.wait(10)
        assert Shrinking(model)([2]) == [2] and first.result() == [1] and refused.is_set()


def test_a_picture_model_that_overflows_in_float16_goes_on_in_float32(
    small_models, device, tmp_path, monkeypatch, caplog
):
    from transformers import SiglipVisionModel

    tensor, pictures = "vision_model.embeddings.patch_embedding.weight", [square(photograph("chelsea"), 32)]
    files = scaled(small_models["picture_model"], tmp_path / "loud", tensor, 1e6)
    plain, pixels = (
        SiglipVisionModel.from_pretrained(files.folder),
        torch.tensor(pictures[0] / 127.5 - 1).permute(2, 0, 1),
    )
    expected = plain(pixels[None].float()).pooler_output.detach().numpy()
    assert not plain.half()(pixels[None].half()).pooler_output.isfinite().any()

    monkeypatch.setattr(on_gpu, "half_precision", lambda device: torch.float16)
    encoder = TorchPictureEncoder(files, device)
    for _ in range(2):
        np.testing.assert_allclose(encoder(pictures), expected / np.linalg.norm(expected), atol=1e-3)
    assert caplog.text.count("overflows in half precision") == 1
    with pytest.raises(ModelError, match="broken gives vectors that are zero or not numbers"):
        TorchPictureEncoder(scaled(files.folder, tmp_path / "broken", tensor, np.nan), device)(pictures)


@pytest.fixture
def minilm():
    """A fifth of the default's size, for tests that copy it."""
    return Models(Settings(sentence_model="sentence-transformers/all-MiniLM-L6-v2")).sentences.files.folder


def test_a_sentence_model_that_overflows_in_float16_is_right_even_if_saved_so(minilm, device, tmp_path):
    from sentence_transformers import SentenceTransformer

    texts = ["The river flooded the old town.", "a cat"]
    files = scaled(minilm, tmp_path / "loud", "encoder.layer.0.output.dense.weight", 8000)
    half = SentenceTransformer(files.name, device="cpu").half()
    assert not np.isfinite(half.encode(texts)).all()
    half.save(str(tmp_path / "half"))
    encoder = AnySentenceModel(ModelFiles(str(tmp_path / "half"), tmp_path), device)
    np.testing.assert_allclose(encoder(texts), half.float().encode(texts, normalize_embeddings=True), atol=1e-4)


@pytest.mark.parametrize("row", [[0, 0], [1, np.nan], [np.inf, 1], [1e30, 1]])
def test_one_bad_vector_spoils_a_batch(models, row):
    with pytest.raises(ModelError, match="zero or not numbers"):
        usable(np.array([[3, 4], row]), models.sentences.files)


def test_a_sentence_model_that_gives_no_numbers_is_refused(minilm, tmp_path):
    files = scaled(minilm, tmp_path / "broken", "embeddings.LayerNorm.weight", np.nan)
    with pytest.raises(ModelError, match="broken gives vectors that are zero or not numbers"):
        AnySentenceModel(files)(["a cat"])


@pytest.mark.parametrize("part", ["torch", "speech"])
def test_the_trials_pass_on_a_device_that_works_and_notice_wrong_sums(part, monkeypatch):
    gpu_trials.TRIALS[part]("cpu")
    monkeypatch.setattr(gpu_trials, "MIN_COSINE", 1.01)
    with pytest.raises(RuntimeError, match="differ from the CPU's"):
        gpu_trials.TRIALS[part]("cpu")


def test_a_card_that_torch_cannot_use_leaves_the_work_to_the_cpu(
    useless_card, small_archive, small_models, videos, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)  # As it is for a card that is too old.
    cause, path = "torch fails on the Tesla K80", film(videos / "a.mp4", scene("brick"))
    assert small_archive.index([path]).ok and f"The CPU does the work, because {cause}" in caplog.text
    places = small_archive.overview().devices
    assert all(place.startswith("CPU") for place in places.values()) and cause in places["pictures"]
    with pytest.raises(UsageError, match=f"it is cuda, but {cause}"):
        Archive(tmp_path / "a", device="cuda", **small_models).index([path])


def test_status_imports_no_torch_where_there_is_a_card(demo):
    script = f"""
import sys, storyreel.models.devices
storyreel.models.devices.gpu_name = lambda: "a card"
assert "a card" in storyreel.Archive({str(demo.path)!r}).overview().devices["pictures"]
assert not {{"torch", "ctranslate2"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("behaviour", "seconds", "fault"),
    [
        ("import os; os.write(2, b'Faiss assertion failed'); os.abort()", 300, "it crashed: Faiss assertion failed"),
        ("import time; time.sleep(60)", 1, "it gave no answer in 1 s"),
    ],
)
def test_a_library_that_aborts_or_hangs_costs_only_its_trial(
    useless_card, tmp_path, monkeypatch, behaviour, seconds, fault
):
    (tmp_path / "faiss.py").write_text(behaviour)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(devices, "TRIAL_SECONDS", seconds)
    assert devices.trial_faults("vectors") == {"vectors": fault}


@pytest.mark.parametrize("library", ["libcublas.so.12", "cublas64_12.dll"])
def test_without_cublas_only_whisper_leaves_the_gpu_and_says_why(models, monkeypatch, caplog, library):
    """CTranslate2 looks for cuBLAS only once it has a card, so its words are given here."""
    from scipy.signal import resample_poly

    from storyreel.models.speech import parakeet
    from storyreel.models.speech.clips import Clip, Passage
    from storyreel.models.speech.voices import find_voices

    def on_card(files, device):
        raise InterruptedError(device)

    faults = {"torch": "", "speech": f"Library {library} is not found or cannot be loaded"}
    monkeypatch.setattr(devices, "gpu_name", lambda: "T4")
    monkeypatch.setattr(devices, "trial_faults", lambda *parts: faults)
    monkeypatch.setattr("storyreel.models.loading.accept_cpu_once", cache(devices.accept_cpu))
    cause, indexing = "cuBLAS 12 is not installed (pip install nvidia-cublas-cu12)", Models(Settings()).for_indexing()
    sound = resample_poly(spoken("The river flooded the old town."), 1, 3)
    passage = Passage(0, sound, tuple(find_voices(sound)))
    assert indexing.speech.language_of(passage) == "en"
    monkeypatch.setattr(parakeet, "TorchEncoder", on_card)
    with pytest.raises(InterruptedError, match="cuda"):
        indexing.speech.transcribe([Clip((passage,), "en")])
    assert caplog.text.count(f"The CPU runs Whisper, because {cause}") == 1
    assert devices.describe_devices(Settings())["speech"] == f"GPU (T4) for Parakeet; for Whisper, CPU, because {cause}"
    with pytest.raises(UsageError, match="it is cuda, but cuBLAS 12 is not installed"):
        _ = Models(Settings(device="cuda")).for_indexing().speech


@pytest.mark.parametrize("file", ["nvidia/cublas/lib/libcublas.so.12", "nvidia/cublas/bin/cublas64_12.dll"])
def test_cublas_is_loaded_from_a_wheel_and_float16_is_asked_for_only_where_it_exists(tmp_path, monkeypatch, file):
    import psutil
    import Stemmer

    (library := tmp_path / file).parent.mkdir(parents=True)
    shutil.copy(Stemmer.__file__, library)  # Any shared library will do.
    monkeypatch.syspath_prepend(tmp_path)
    assert on_gpu.prepare_ctranslate2("cpu") == "float32"
    assert str(library) in [each.path for each in psutil.Process().memory_maps()]


def test_status_says_what_runs_where_and_cuda_can_be_insisted_on(demo, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "gpu_name", lambda: "")
    assert demo.overview().devices["pictures"] == "CPU, because there is no NVIDIA GPU"
    with pytest.raises(UsageError, match="it is cuda, but there is no NVIDIA GPU"):
        Archive(tmp_path / "a", device="cuda").index([film(videos / "a.mp4", scene("brick"))])


def test_two_builds_of_faiss_get_a_clear_message(demo, tmp_path, monkeypatch):
    for name in ("faiss_cpu", "faiss_gpu"):
        (tmp_path / f"{name}-1.15.dist-info").mkdir()
        (tmp_path / f"{name}-1.15.dist-info" / "METADATA").write_text(f"Name: {name}\nVersion: 1.15\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert importlib.metadata.version("faiss-gpu") == "1.15"
    assert "pip uninstall -y faiss-cpu faiss-gpu" in demo.overview().devices["vectors"]


def test_a_failing_hardware_decoder_gives_way_to_software(small_archive, videos, monkeypatch):
    """Torch's encoder stands in on the CPU. Where there is no GPU, NVDEC truly fails."""
    monkeypatch.setattr(Models, "on_gpu", True)
    monkeypatch.setattr(Models, "whisper_on_gpu", False)
    frames = scene("rocket", 6, (1280, 720), rate=2) + scene("coffee", 6, (1280, 720), rate=2)
    assert small_archive.index([film(videos / "a.mp4", frames, rate=2)]).ok
    assert [shot.start for shot in small_archive.video("a.mp4").shots] == [0, 6]


def test_one_archive_takes_videos_from_a_gpu_and_a_cpu(needs_gpu, videos, tmp_path):
    needs_gpu(torch.cuda.is_available(), "a GPU")
    voice = [Track({0: spoken("The river flooded the old town.")})]
    cat, rocket = (
        write(videos / "cat.mp4", scene("chelsea", 12, (1280, 720)), tracks=voice),
        write(videos / "rocket.mp4", scene("rocket")),
    )
    for path, device in ((cat, "cuda"), (rocket, "cpu")):
        with Archive(tmp_path / "a", device=device) as archive:
            assert archive.index([path]).ok
    with Archive(tmp_path / "a") as archive:
        assert [archive.search(text)[0].path for text in ("a cat", "a rocket", '"the river"')] == [cat, rocket, cat]
        assert np.isclose(archive.video(cat).duration, 12, atol=0.1) and "GPU" in archive.overview().devices["pictures"]
