"""The trainings: which to run, and running them one at a time."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import filelock

from diagnostics.backends import BASELINE, title_of
from diagnostics.bench.train import Case, TrainSuite
from diagnostics.errors import Cancelled
from diagnostics.home import data_folder
from diagnostics.report import wording
from diagnostics.report.facts import Device, Environment, Facts, Framework
from diagnostics.report.model import Measurement
from diagnostics.report.overview import measurement_tone
from diagnostics.runs.progress import Progress


def answers_to(device: Device, name: str) -> bool:
    """`gpu` means every GPU, and `cuda:0` also means what TensorFlow calls `gpu:0`."""
    family, _, number = device.id.partition(":")
    families = {family, device.kind} | ({"gpu"} if device.is_gpu else set())
    families |= {"mps"} if device.kind == "metal" else set()
    wanted_family, _, wanted_number = name.lower().partition(":")
    return name in (device.id, device.own_id) or (wanted_family in families and wanted_number in ("", number or "0"))


def plan_cases(facts: Facts, backends: Sequence[str], devices: Sequence[str]) -> list[Case]:
    frameworks: list[tuple[int | None, Environment, Framework]] = [
        (index, environment, framework)
        for index, environment in enumerate(facts.environments)
        for framework in environment.frameworks
        if framework.state == "working" and (not backends or framework.backend in backends)
    ]
    if not backends or BASELINE in backends:
        cpu = Device(id="cpu", kind="cpu", ran_on="cpu")
        facts.baseline = facts.baseline or Framework(backend=BASELINE, state="working", devices=[cpu])
        frameworks.insert(0, (None, Environment(), facts.baseline))
    return [
        Case(
            Measurement(
                suite="train",
                backend=framework.backend,
                version=framework.version,
                device=device.id,
                device_name=wording.device_name(device, facts),
                environment=index,
            ),
            device,
            environment,
        )
        for index, environment, framework in frameworks
        for device in framework.devices or []
        if device.runs and (not devices or any(answers_to(device, name) for name in devices))
    ]


def unmet_choices(cases: list[Case], facts: Facts, backends: Sequence[str], devices: Sequence[str]) -> list[str]:
    """What the user asked for by name, and cannot have."""
    problems = []
    usable = {case.device.id for case in plan_cases(facts, backends, ())}
    for name in devices:
        if not any(answers_to(case.device, name) for case in cases):
            problems.append(
                f"No working device is called {name!r}. There is: {wording.listed(sorted(usable)) or 'none'}."
            )
    present = {item.backend for place in facts.environments for item in place.present_frameworks} | {BASELINE}
    problems += [f"{title_of(name)} is not installed there." for name in backends if name not in present]
    return problems


@contextlib.contextmanager
def alone(cancel: threading.Event, on_wait: Callable[[], None]) -> Iterator[None]:
    """Two rigchecks measuring at once would each time the other."""
    lock = filelock.FileLock(data_folder() / "measuring.lock")
    while True:
        try:
            lock.acquire(timeout=0.3)
            break
        except filelock.Timeout:
            on_wait()
            if cancel.is_set():
                raise Cancelled from None
        except (OSError, NotImplementedError):  # An unusable data folder is no reason not to measure.
            break
    try:
        yield
    finally:
        lock.release()


def measure(cases: list[Case], progress: Progress, cancel: threading.Event) -> Iterator[Measurement]:
    steps = [progress.add(label) for label in wording.measurement_labels([case.measurement for case in cases])]
    progress.unlisted = 0
    if not cases:
        return
    with alone(cancel, lambda: progress.advance(steps[0], "waiting for another rigcheck to finish measuring")):
        progress.advance(steps[0], "generating the images")
        suite = TrainSuite()
        for case, step in zip(cases, steps, strict=True):
            item = suite.measure(case, cancel, partial(progress.advance, step))
            speed = f", {wording.rate(item.samples_per_second)} images/s" if item.samples_per_second else ""
            progress.finish(step, wording.proof(item) + speed, measurement_tone(item))
            yield item
