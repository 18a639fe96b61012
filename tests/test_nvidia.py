"""NVML through the real binding, on the C stand-in."""

import pytest

from diagnostics.probes.nvidia import probe_nvidia
from tests.support.processes import assert_nothing_left


def test_gpus_are_described(stand_in_gpu):
    stand_in_gpu(count=2, used_mb=2048)
    driver, gpus = probe_nvidia()
    assert (driver.state, driver.version, driver.cuda_version) == ("working", "580.65.06", "13.0")
    assert [(gpu.index, gpu.pci_address) for gpu in gpus] == [(0, "0000:01:00.0"), (1, "0000:02:00.0")]
    gpu = gpus[0]
    assert (gpu.name, gpu.capability, gpu.memory_bytes) == ("NVIDIA GeForce RTX 4090", (8, 9), 24 * 2**30)
    assert [(process.pid, process.memory_bytes) for process in gpu.processes] == [(4242, 2**31)]
    assert (gpu.mig_devices, gpu.exclusive) == (None, None)  # Not supported, and no such function.


def test_mig_devices_are_listed(stand_in_gpu):
    stand_in_gpu(mig=2)
    assert [name[:12] for name in probe_nvidia()[1][0].mig_devices] == ["MIG-abc00064", "MIG-abc00065"]


def test_one_forbidden_gpu_does_not_hide_the_others(stand_in_gpu):
    stand_in_gpu(count=2, forbidden=0)
    driver, gpus = probe_nvidia()
    assert (driver.state, [gpu.index for gpu in gpus]) == ("working", [1])


@pytest.mark.parametrize(
    ("settings", "state"),
    [
        ({"error": 9}, "not-loaded"),
        ({"error": 18}, "mismatch"),
        ({"error": 4}, "no-permission"),
        ({"forbidden": 0}, "no-permission"),
        ({"error": 999}, "failed"),
        ({"crash": 1}, "failed"),
        ({"hang": 1}, "hung"),
    ],
)
def test_a_sick_driver_is_a_fact(stand_in_gpu, monkeypatch, settings, state):
    stand_in_gpu(**settings)
    monkeypatch.setenv("RIGCHECK_HANG_SECONDS", "3")
    driver, gpus = probe_nvidia()
    assert (driver.state, gpus) == (state, [])
    assert_nothing_left()
