import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.environments import Venv


def pytest_ignore_collect(collection_path, config):
    """A GPU machine may have only the command line's dependencies, which the other test files exceed."""
    if config.option.markexpr == "gpu" and collection_path.match("test_*.py"):
        return "mark.gpu" not in collection_path.read_text(encoding="utf-8") or None
    return None


@pytest.fixture(autouse=True)
def data_home(tmp_path, monkeypatch):
    monkeypatch.setenv("RIGCHECK_HOME", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def empty(tmp_path):
    return Venv.create(tmp_path / "ün env")


@pytest.fixture(scope="session")
def frameworks():
    return Venv.prepared("frameworks")


@pytest.fixture(scope="session")
def nvml_folder(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("the NVML stand-in needs Linux and a C compiler")
    folder = tmp_path_factory.mktemp("nvml")
    source = Path(__file__).parent / "support" / "nvml_stand_in.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source], check=True)
    return folder


@pytest.fixture
def stand_in_gpu(nvml_folder, monkeypatch):
    """An RTX 4090 on driver 580, unless told otherwise."""

    def plug_in(**settings):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(nvml_folder))
        for name, value in settings.items():
            monkeypatch.setenv(f"STAND_IN_{name.upper()}", str(value))

    return plug_in
