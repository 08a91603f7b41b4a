import os
import shutil
from functools import partial

import pytest
from commands import run_in
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The tests' own voice runs on ONNX Runtime.
if "PYTEST_XDIST_WORKER" in os.environ:  # With every core taken, a library's threads only wait for each other.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
for name in [name for name in os.environ if name.startswith("STORYREEL_") and name != "STORYREEL_CACHE_DIR"]:
    del os.environ[name]

from pages import browser, page, site  # noqa: E402, F401
from warm_decoders import decoders_stay_running, new_decoders  # noqa: E402, F401

from storyreel import Archive  # noqa: E402
from storyreel.core.settings import Settings  # noqa: E402
from storyreel.models.loading import Models  # noqa: E402
from storyreel.workflows.demo import make_films  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models():
    return Models(Settings())


@pytest.fixture(autouse=True)
def recognisers_stay_loaded(request, monkeypatch):
    """A run unloads them to save memory, and loading them again would take a third of each test of speech."""
    if not request.node.get_closest_marker("unloads_speech"):
        monkeypatch.setattr(Models, "unload_speech", lambda _: None)


@pytest.fixture
def videos(tmp_path):
    (tmp_path / "videos").mkdir()
    return tmp_path / "videos"


@pytest.fixture
def archive(tmp_path):
    """A new archive, on the real models."""
    with Archive(tmp_path / "test.storyreel") as opened:
        yield opened


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    """The demo's films."""
    folder = tmp_path_factory.mktemp("films")
    make_films(folder)
    return folder


@pytest.fixture(scope="session")
def demo(films, tmp_path_factory):
    """The demo's films, indexed. Tests must not change it."""
    with Archive(tmp_path_factory.mktemp("demo") / "demo.storyreel") as opened:
        assert opened.index([films]).ok
        yield opened


@pytest.fixture(scope="session")
def small_models(models, tmp_path_factory):
    """Settings for a SigLIP of one narrow layer and random weights, for tests that index hundreds of times."""
    folder = small_siglip(tmp_path_factory.mktemp("small-siglip"), models, seed=0, width=32)
    return {"picture_model": str(folder), "cache_dir": str(Settings().cache_dir)}


@pytest.fixture(scope="session")
def other_siglip(models, tmp_path_factory):
    return str(small_siglip(tmp_path_factory.mktemp("other-siglip"), models, seed=1, width=48))


def small_siglip(folder, models, seed, width):
    import torch
    from transformers import SiglipConfig, SiglipModel

    tower = {"hidden_size": width, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(seed)
    config = SiglipConfig(text_config={**tower, "vocab_size": 256_000}, vision_config={**tower, "image_size": 32})
    SiglipModel(config).save_pretrained(folder)
    shutil.copy(models.pictures.files.folder / "tokenizer.model", folder)
    return folder


@pytest.fixture
def small_archive(tmp_path, small_models):
    with Archive(tmp_path / "small.storyreel", **small_models) as opened:
        yield opened


@pytest.fixture
def storyreel(tmp_path):
    """Runs the real command."""
    return partial(run_in, tmp_path)


@pytest.fixture(scope="session")
def cluster_settings(needs):
    """From a server's name to the settings that reach it. `.ci/servers` starts them."""

    def settings_for(name):
        if name == "sqlite":
            return {}
        url = needs(os.environ.get(f"TEST_{name.upper()}_URL"), f"{name} (see .ci/servers)")
        return {"elasticsearch": url, "elasticsearch_ca": os.environ.get("TEST_CA")}

    return settings_for


def requirement(switch):
    """Without what it needs a test skips, or fails if this variable is set."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get(switch) else pytest.skip)(f"it needs {what}")
        return found

    return check


@pytest.fixture(scope="session")
def needs():
    return requirement("CI")


@pytest.fixture(scope="session")
def needs_gpu():
    return requirement("TEST_REQUIRE_GPU")
