"""NVIDIA's driver and GPUs, through NVML."""

import os
import re
import threading
from pathlib import Path

import msgspec

from diagnostics.probes.files import ROOT, matches, read
from diagnostics.probes.linux import has_library
from diagnostics.processes.watchdog import hang_seconds
from diagnostics.processes.workers import own_python, run_worker
from diagnostics.report.facts import DriverState, Gpu, NvidiaDriver, System

LIBRARY_FOLDERS = ("usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib64", "usr/lib")
# Keyed by nvmlReturn_t.
NVML_ERRORS: dict[int, tuple[DriverState, str]] = {
    4: ("no-permission", "Insufficient Permissions"),
    9: ("not-loaded", "Driver Not Loaded"),
    12: ("no-library", "NVML Shared Library Not Found"),
    15: ("failed", "GPU is lost"),
    17: ("no-permission", "GPU access blocked by the operating system"),
    18: ("mismatch", "Driver/library version mismatch"),
}


def probe_nvidia(cancel: threading.Event | None = None) -> tuple[NvidiaDriver, list[Gpu]]:
    outcome = run_worker(own_python(), {"task": "nvml"}, cancel=cancel, patience=hang_seconds() / 2)
    gpus = [msgspec.convert({"vendor": "nvidia", **event["gpu"]}, Gpu) for event in outcome.all("gpu")]
    driver = NvidiaDriver(state="working")
    if answer := outcome.last("driver"):
        driver.version = answer["version"]
        if cuda := answer["cuda"]:
            driver.cuda_version = f"{cuda // 1000}.{cuda % 1000 // 10}"
    # A scheduler hides other jobs' GPUs by making them unreachable, so only all of them count.
    if refusal := outcome.last("unavailable") or (None if gpus else outcome.last("unreachable")):
        driver.state, driver.error = NVML_ERRORS.get(refusal["code"], ("failed", f"error {refusal['code']}"))
    elif outcome.failure:
        driver.state = "hung" if outcome.failure.kind == "hung" else "failed"
        driver.error = outcome.failure.summary
    return driver, gpus


def add_linux_driver(driver: NvidiaDriver, system: System, root: Path = ROOT) -> None:
    """What Linux's files say of the driver, even when NVML cannot start."""
    if module := re.search(r"\b\d{3}\.[\d.]+", read(root / "proc/driver/nvidia/version")):
        driver.kernel_module_version = module[0]
    libraries = [path for folder in LIBRARY_FOLDERS for path in matches(root / folder, "libcuda.so.[3-9][0-9][0-9].*")]
    if driver.state == "mismatch" and libraries:
        driver.version = libraries[-1].name.removeprefix("libcuda.so.")
    if driver.state == "working":
        driver.system_cudnn = has_library("libcudnn.so", root)
    if system.wsl == 2 and not system.container:
        driver.wsl_library = os.path.exists(root / "usr/lib/wsl/lib/libcuda.so.1")
        driver.linux_driver_in_wsl = bool(libraries)
    if driver.has_nvswitch and not system.container:
        names = (read(path) for path in matches(root / "proc", "[0-9]*/comm"))
        # With hidepid, other users' processes are missing from the list.
        if os.path.exists(root / "proc/1/comm"):
            driver.fabric_manager_runs = any(name.startswith("nv-fabricmanag") for name in names)
