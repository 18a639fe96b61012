"""The `train` suite: the reference training on one device, timed and verified."""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

from diagnostics.backends import BASELINE
from diagnostics.bench import method, oracle
from diagnostics.bench.statistics import OtherLoad, noise_in, summarise
from diagnostics.bench.workloads import training_job
from diagnostics.probes.interpreter import variables_for
from diagnostics.processes.workers import Event, Outcome, own_python, run_worker
from diagnostics.report.facts import Device, Environment
from diagnostics.report.model import Measurement, UpdateCheck
from diagnostics.worker.interface import Tensor

# Each would lower the precision, or move work off the device, for one backend and not the others.
UNFAIR_VARIABLES = (
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
    "NVIDIA_TF32_OVERRIDE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "DNNL_DEFAULT_FPMATH_MODE",
    "TF_SET_ONEDNN_FPMATH_MODE",
    "TF_ENABLE_AUTO_MIXED_PRECISION",
    "PYTORCH_ENABLE_MPS_FALLBACK",
)
STAGES = {"imported": "first step", "stepped": "timing", "timed": "verifying"}


class Case(NamedTuple):
    """`measurement` says what is to be measured, and is filled in. What goes wrong is noted on `device`."""

    measurement: Measurement
    device: Device
    environment: Environment


class TrainSuite:
    def __init__(self, seed: int = 0, time_cap: float = method.TIME_CAP_SECONDS) -> None:
        self._trials = {trial.network.name: trial for trial in oracle.trials(seed)}
        self._request = {
            "task": "train",
            "job": training_job(seed),
            "trials": {name: trial.job for name, trial in self._trials.items()},
            "learning_steps": method.LEARNING_STEPS,
            "recorded_steps": method.RECORDED_STEPS,
            "time_cap": time_cap,
        }

    def measure(
        self, case: Case, cancel: threading.Event | None = None, on_stage: Callable[[str], None] = lambda stage: None
    ) -> Measurement:
        measurement, device, environment = case
        is_baseline = measurement.backend == BASELINE
        load, other_load = OtherLoad(), None

        def follow(event: Event) -> None:
            nonlocal load, other_load
            if event["event"] == "stepped":
                load = OtherLoad()
            elif event["event"] == "timed":
                other_load = load.share()
            if event["event"] in STAGES:
                on_stage(STAGES[event["event"]])

        on_stage("importing")
        outcome = run_worker(
            own_python() if is_baseline else [environment.executable or ""],
            {**self._request, "backend": measurement.backend, "device": device.id},
            variables=_variables(environment, device),
            cancel=cancel,
            on_event=follow,
        )
        self._read(outcome, case)
        if measurement.timing:
            # A GPU needs one core, so it suffers only when nearly all are taken.
            matters = not device.is_gpu or (other_load or 0) > 0.75
            measurement.noise = noise_in(measurement.timing, other_load if matters else None)
        _judge(outcome, case)
        return measurement

    def _read(self, outcome: Outcome, case: Case) -> None:
        item = case.measurement
        item.workload, item.dtype, item.batch_size = method.WORKLOAD, "float32", method.BATCH_SIZE
        if imported := outcome.last("imported"):
            item.version, item.import_seconds = imported["version"], imported["seconds"]
        if stepped := outcome.last("stepped"):
            item.first_step_seconds, item.mode = stepped["seconds"], stepped["mode"]
            case.device.ran_on = stepped["placement"]
        if timed := outcome.last("timed"):
            item.timing = summarise(timed["steps_per_block"], timed["warm_up_blocks"], timed["blocks"])
            item.samples_per_second = method.BATCH_SIZE / item.timing.median_step_seconds
            item.epoch_seconds = method.EPOCH_IMAGES / item.samples_per_second
            item.peak_memory_bytes = timed["peak_device_bytes" if case.device.is_gpu else "peak_process_bytes"] or None
            losses = [loss if math.isfinite(loss) else None for loss in Tensor.decode(timed["losses"]).values]
            item.steps, item.losses, item.final_loss = timed["steps"], losses[:-1], losses[-1]
        item.updates = [
            self._trials[event["network"]].judge([Tensor.decode(tensor) for tensor in event["weights"]])
            for event in outcome.all("updated")
        ]


def _variables(environment: Environment, device: Device) -> dict[str, str]:
    variables = {name: value for name, value in variables_for(environment).items() if name not in UNFAIR_VARIABLES}
    if not device.is_gpu:
        variables |= {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}
    return variables


def _judge(outcome: Outcome, case: Case) -> None:
    item, device, _ = case
    if outcome.failure:
        device.failure = outcome.failure
        device.failure.during = "training"
        device.failure.traceback = device.failure.traceback or outcome.output[-8000:]
        item.verified, item.note = False, f"the training failed: {outcome.failure.summary}"
        return
    if device.ran_on != device.id:
        item.verified, item.note = False, f"it was asked of {device.id}, but ran on {device.ran_on}."
        item.samples_per_second = item.epoch_seconds = None
        return
    faults = [_describe(check) for check in item.updates if check.faults]
    has_learned = item.final_loss is not None and item.final_loss < method.LOSS_TARGET
    if item.final_loss is None:
        faults.append("The loss became infinite or not a number.")
    elif not has_learned and (item.steps or 0) >= method.LEARNING_STEPS:
        faults.append(
            f"After {item.steps} steps the loss is {item.final_loss:.2f}, not below {method.LOSS_TARGET:.2f}."
        )
    if faults:
        device.wrong_results = [*device.wrong_results, *faults]
        item.verified, item.note = False, "its results are wrong, so its speed is no guide."
    elif has_learned:
        item.verified = True
    else:
        item.note = f"its updates are right, but only {item.steps} steps fitted in the time cap, too few to learn."


def _describe(check: UpdateCheck) -> str:
    def distance(error: float | None) -> str:
        return "not a number" if error is None else f"{error:.0%} off" if error < 2 else f"{error:.0f}-fold off"

    weights = ", ".join(f"{name} ({distance(error)})" for name, error in check.faults.items())
    return f"On the {check.network} network, one step's update is outside {check.tolerance:.0%} for {weights}."
