"""The tables that every view shows, as plain text."""

from typing import NamedTuple

from diagnostics.backends import title_of
from diagnostics.report import wording
from diagnostics.report.facts import Device, Environment, Facts, Framework, Gpu
from diagnostics.report.model import Measurement, Tone

DRIVER_STATES = {
    "not-loaded": "not loaded",
    "mismatch": "its parts are of different versions",
    "no-permission": "no permission to use it",
    "hung": "not answering",
    "failed": "failing",
}
MEASUREMENT_COLUMNS = ("Images/s", "Spread", "Epoch", "Import", "First step", "Peak memory", "Loss (step)")


class Row(NamedTuple):
    label: str
    text: str
    detail: str = ""
    tone: Tone = "neutral"


def _joined(*parts: str | int | None) -> str:
    return ", ".join(str(part) for part in parts if part)


def machine_rows(facts: Facts) -> list[Row]:
    system, driver = facts.system, facts.nvidia
    rows = [Row("GPU", gpu.name or f"{gpu.vendor.upper()} GPU", _gpu_detail(gpu)) for gpu in facts.gpus]
    if not rows and system.cores:
        rows.append(Row("GPU", "None found", "Training will use the CPU"))
    if driver.state in DRIVER_STATES:
        rows.append(Row("NVIDIA driver", DRIVER_STATES[driver.state].capitalize(), tone="error"))
    elif driver.version:
        rows.append(
            Row("NVIDIA driver", driver.version, f"up to CUDA {driver.cuda_version}" * bool(driver.cuda_version))
        )
    if system.cpu or system.cores:
        memory = system.memory_bytes and f"{wording.size(system.memory_bytes)} of memory"
        cores = system.cores and wording.counted(system.cores, "core")
        rows.append(Row("CPU", system.cpu or "Unknown model", _joined(cores, memory)))
    if system.os:
        name = system.os_name or {"macos": "macOS"}.get(system.os, system.os.capitalize())
        rows.append(Row("System", name, _joined(system.architecture)))
    return rows


def _gpu_detail(gpu: Gpu) -> str:
    return _joined(
        gpu.memory_bytes and f"{wording.size(gpu.memory_bytes)} of memory",
        gpu.capability and "compute capability {}.{}".format(*gpu.capability),
    )


def environment_rows(environment: Environment, facts: Facts) -> list[Row]:
    rows = [framework_row(framework, facts) for framework in environment.present_frameworks]
    if environment.python_version or environment.executable:
        detail = _joined(environment.kind, environment.executable)
        rows.insert(0, Row("Python", environment.python_version or "Unknown version", detail))
    if absent := [title_of(item.backend) for item in environment.frameworks if item.state == "absent"]:
        rows.append(Row("Not installed", ", ".join(absent)))
    return rows


def framework_row(framework: Framework, facts: Facts) -> Row:
    title = title_of(framework.backend)
    if framework.state == "absent":
        return Row(title, "Not installed")
    if framework.failure:
        return Row(title, _joined(framework.version, framework.state), framework.failure.summary, "error")
    devices = framework.devices or []
    is_sound = all(device.runs and not device.wrong_results for device in devices)
    tone: Tone = "neutral" if framework.state == "installed" else "good" if is_sound else "error"
    detail = "; ".join(_device_state(device, facts) for device in devices)
    return Row(title, _joined(framework.version, framework.state), detail, tone)


def _device_state(device: Device, facts: Facts) -> str:
    name = wording.device_name(device, facts) + (f" ({device.id})" if device.is_gpu else "")
    if device.failure:
        return f"fails on {name}"
    if device.wrong_results:
        return f"wrong results on {name}"
    if device.ran_on is None:
        return f"sees {name}"
    return f"runs on {name}" if device.runs else f"sees {name} but ran on {device.ran_on}"


def measurement_cells(item: Measurement) -> tuple[str, ...]:
    spread = item.timing.spread if item.timing else None
    return (
        wording.rate(item.samples_per_second),
        "-" if spread is None else f"{spread:.1%}",
        wording.duration(item.epoch_seconds),
        wording.duration(item.import_seconds),
        wording.duration(item.first_step_seconds),
        wording.size(item.peak_memory_bytes),
        "-" if item.final_loss is None else f"{item.final_loss:.2f} ({item.steps})",
    )


def measurement_tone(item: Measurement) -> Tone:
    return "warning" if item.verified is None else "good" if item.verified else "error"


def measurement_notes(measurements: list[Measurement]) -> list[str]:
    notes = []
    for label, item in zip(wording.measurement_labels(measurements), measurements, strict=True):
        if item.note:
            notes.append(f"{label}: {item.note}")
        if item.noise:
            notes.append(f"{label}: the timing is noisy, as {wording.listed(item.noise)}.")
    return notes
