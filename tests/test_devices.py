"""The GPU's code paths: on a real GPU where there is one, and as far as they go on a CPU."""

import importlib.metadata

import numpy as np
import pytest
import torch
from media import Track, film, photograph, scene, spoken, write

from storyreel import Archive, ModelError, UsageError, devices
from storyreel.encoders.on_gpu import Shrinking, TorchPictureEncoder
from storyreel.images import square


@pytest.fixture(params=["cpu", "cuda"])
def device(request, needs_gpu):
    if request.param == "cuda":
        needs_gpu(torch.cuda.is_available(), "a GPU")
    return request.param


def test_half_precision_vectors_mix_with_the_cpus(models, device):
    pictures = [square(photograph(name), 224) for name in ("chelsea", "camera", "page")]
    assert (TorchPictureEncoder(models.picture_files, device)(pictures) * models.pictures(pictures)).sum(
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
    from storyreel.encoders.models import Models

    monkeypatch.setattr(Models, "on_gpu", True)
    monkeypatch.setattr(Models, "speech_on_gpu", False)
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
