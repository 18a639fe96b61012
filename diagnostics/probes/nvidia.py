"""NVIDIA's driver and GPUs, through NVML."""

import threading

import msgspec

from diagnostics.processes.watchdog import hang_seconds
from diagnostics.processes.workers import own_python, run_worker
from diagnostics.report.facts import DriverState, Gpu, NvidiaDriver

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
