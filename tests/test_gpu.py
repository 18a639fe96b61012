"""The NVIDIA path on real hardware. Needs only the command line's dependencies and pytest.

It examines RIGCHECK_TEST_PYTHON, or else the shell's `python`, which must hold a CUDA build of a framework.
"""

import os

import pytest

from diagnostics.probes.nvidia import probe_nvidia
from tests.support.processes import alarms, report_of

pytestmark = pytest.mark.gpu
CHOICE = ["--python", os.environ["RIGCHECK_TEST_PYTHON"]] if "RIGCHECK_TEST_PYTHON" in os.environ else []


@pytest.fixture(scope="module", autouse=True)
def gpus():
    return probe_nvidia()[1] or pytest.skip("no NVIDIA GPU")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    home = {"RIGCHECK_HOME": str(tmp_path_factory.mktemp("data"))}
    return report_of("bench", *CHOICE, "--no-redact", env=home)


def cuda_framework(report, backend):
    framework = next(item for item in report["facts"]["environments"][0]["frameworks"] if item["backend"] == backend)
    if framework["state"] == "absent" or framework["build"]["accelerator"] == "cpu":
        pytest.skip(f"no CUDA build of {backend} in the examined environment")
    return framework


def test_nvml_describes_the_gpu(report):
    assert report["facts"]["nvidia"]["state"] == "working"
    for gpu in report["facts"]["gpus"]:
        assert gpu["uuid"].startswith("GPU-")
        assert gpu["capability"] >= [3, 0]


@pytest.mark.parametrize("backend", ["torch", "tensorflow", "jax", "fastai"])
def test_training_on_the_gpu_is_verified_and_five_times_the_cpu(report, backend):
    assert cuda_framework(report, backend)["state"] == "working"
    measurements = [item for item in report["measurements"] if item["backend"] == backend]
    on_cpu, *on_gpus = measurements
    assert on_cpu["device"] == "cpu"
    assert on_gpus
    assert all(item["verified"] for item in measurements)
    assert max(item["samples_per_second"] for item in on_gpus) >= 5 * on_cpu["samples_per_second"]
    assert all(0 < item["peak_memory_bytes"] < 4 * 2**30 for item in on_gpus)
    assert "faster than your CPU" in report["verdict"]["text"]
    assert not [finding for finding in alarms(report) if finding["backend"] in (backend, None)]


def test_torchs_devices_are_nvmls(report):
    devices = [device for device in cuda_framework(report, "torch")["devices"] if device["kind"] == "cuda"]
    assert devices
    assert {device["name"] for device in devices} <= {gpu["name"] for gpu in report["facts"]["gpus"]}
    assert all(device["ran_on"] == device["id"] for device in devices)


def test_a_hidden_gpu_is_an_error(report):
    cuda_framework(report, "torch")
    hidden = report_of("check", *CHOICE, env={"CUDA_VISIBLE_DEVICES": ""})
    assert hidden["findings"][0]["severity"] == "error"
    assert "cannot see" in hidden["verdict"]["text"]
