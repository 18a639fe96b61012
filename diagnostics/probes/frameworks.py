"""Run a framework in a worker, and turn what happened into facts."""

import math
import threading
from typing import Any

import msgspec

from diagnostics.pastes.signs import find_signs
from diagnostics.probes.interpreter import variables_for
from diagnostics.processes.workers import Outcome, exception_in, run_worker
from diagnostics.report.facts import Device, Environment, Framework
from diagnostics.text import printable
from diagnostics.worker.interface import Tensor

# Small whole numbers, so that the answer is exact at any precision that a GPU may use by default.
MATRIX = [[1, 2, 0, -1], [3, -2, 1, 0], [0, 1, 2, 3], [-1, 0, 4, 1]]
KEPT_OUTPUT = 8000
STAGES = {"imported": "listing its devices", "exercising": "computing on {device}", "building": "building a model"}


def expected_answer() -> list[int]:
    span = range(len(MATRIX))
    square = [[sum(MATRIX[row][k] * MATRIX[k][column] for k in span) for column in span] for row in span]
    return [sum(sum(row[left : left + 3]) for row in square[top : top + 3]) for top in (0, 1) for left in (0, 1)]


def probe_framework(installed: Framework, environment: Environment, cancel: threading.Event | None = None) -> Framework:
    """What its files showed stands until the run says otherwise. Known messages join the environment's signs."""
    backend = installed.backend
    request = {
        "task": "check",
        "backend": backend,
        "matrix": Tensor.of((4, 4), [value for row in MATRIX for value in row]),
    }
    python = [environment.executable or ""]
    outcome = run_worker(python, request, variables=variables_for(environment), cancel=cancel)
    framework = msgspec.structs.replace(installed, state="working", output=kept_output(outcome))
    if imported := outcome.last("imported"):
        framework.version, framework.import_seconds = imported["version"], imported["seconds"]
        known = {name: value for name, value in imported["build"].items() if value}
        framework.build = msgspec.structs.replace(framework.build, **known)
    if listing := outcome.last("devices"):
        framework.devices = [_device(fields, outcome) for fields in listing["devices"]]
        framework.sees_gpu = bool(framework.gpus)
    if outcome.failure:
        stages = [STAGES[event["event"]].format(**event) for event in outcome.events if event["event"] in STAGES]
        outcome.failure.during = stages[-1] if stages else "being imported"
        framework.state, framework.failure = outcome.failure.kind, outcome.failure
    failures = filter(None, [framework.failure, *(device.failure for device in framework.devices or [])])
    story = "\n".join([outcome.output, *(f"{failure.traceback or ''}\n{failure.summary}" for failure in failures)])
    environment.signs += find_signs(story, backend)
    return framework


def kept_output(outcome: Outcome) -> str | None:
    return printable(outcome.output)[-KEPT_OUTPUT:].strip() or None


def _device(fields: dict[str, Any], outcome: Outcome) -> Device:
    device = msgspec.convert(fields, Device)
    for event in outcome.all("device_failed"):
        if event["device"] == device.id:
            device.failure = exception_in(event)
            device.failure.during = "computing a small convolution"
    for event in outcome.all("exercised"):
        if event["device"] == device.id:
            device.ran_on = event["placement"]
            answer, expected = Tensor.decode(event["result"]).values.tolist(), expected_answer()
            pairs = zip(answer, expected, strict=False)
            if len(answer) != len(expected) or not all(math.isclose(*pair, abs_tol=0.1) for pair in pairs):
                device.wrong_results = [f"A small matrix product and convolution gave {answer}, not {expected}."]
    return device
