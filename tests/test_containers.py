"""What can be known of the container files without an engine. Compose itself reads its files."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from storyreel.core.settings import Settings

DOCKER = Path(__file__).parents[1] / "docker"
GIVEN = {"VIDEOS": "/films", "ELASTIC_PASSWORD": "p", "STORYREEL_TOKEN": "t"}


@pytest.fixture
def compose(needs):
    program = needs(os.environ.get("TEST_COMPOSE") or shutil.which("docker-compose"), "docker-compose")

    def read(*files, **environment):
        command = [program, *(part for file in files for part in ("-f", DOCKER / file)), "config", "--format", "json"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return read


@pytest.mark.parametrize("files", [["compose.yaml"], ["compose.yaml", "compose.gpu.yaml"]])
def test_nothing_is_open_beyond_the_host_and_videos_are_read_only(compose, files):
    services = json.loads(compose(*files, **GIVEN).stdout)["services"]
    ours, cluster = services["storyreel"], services["elasticsearch"]
    assert [port["host_ip"] for each in services.values() for port in each.get("ports", [])] == ["127.0.0.1"]
    assert [each["read_only"] for each in ours["volumes"] if each["source"] == "/films"] == [True]
    assert ours["depends_on"]["elasticsearch"]["condition"] == "service_healthy" and cluster["healthcheck"]["test"]
    assert {name.removeprefix("STORYREEL_").lower() for name in ours["environment"]} <= Settings.model_fields.keys()
    assert ours["build"].get("args") == ({"KIND": "gpu"} if len(files) > 1 else None)


@pytest.mark.parametrize("missing", GIVEN)
def test_there_is_no_default_secret(compose, missing):
    done = compose("compose.yaml", **{name: value for name, value in GIVEN.items() if name != missing})
    assert done.returncode and missing in done.stderr


def test_the_image_copies_what_exists_and_does_not_run_as_root():
    recipe = (DOCKER / "Dockerfile").read_text()
    copied = [name for line in re.findall(r"^COPY (?!--from)(.*) \S+$", recipe, re.M) for name in line.split()]
    let_in = (DOCKER / "Dockerfile.dockerignore").read_text().split()
    assert copied and all((DOCKER.parent / name).exists() and f"!{name}" in let_in for name in copied)
    assert re.findall(r"^USER (.*)", recipe, re.M) == ["1000"] and "HEALTHCHECK" in recipe
