"""The check: the machine, the environments and their frameworks, all at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from diagnostics.backends import title_of
from diagnostics.errors import Cancelled
from diagnostics.probes.frameworks import probe_framework
from diagnostics.probes.interpreter import probe_default_interpreter, probe_interpreter
from diagnostics.probes.machine import probe_machine
from diagnostics.report.facts import Environment, Facts
from diagnostics.report.overview import framework_row, machine_rows
from diagnostics.runs.progress import Progress, Step


def find_environments(pythons: Sequence[str]) -> list[Environment]:
    found = [probe_interpreter(path) for path in pythons] or [probe_default_interpreter()]
    return list({(item.prefix, item.python_version): item for item in found}.values())


class Check:
    """Fills in `facts` as answers arrive, and calls `on_answer` after each."""

    def __init__(self, facts: Facts, progress: Progress, cancel: threading.Event, on_answer: Callable[[], None]):
        self._facts = facts
        self._progress = progress
        self._cancel = cancel
        self._on_answer = on_answer

    def run(self, pythons: Sequence[str], backends: Sequence[str]) -> None:
        with ThreadPoolExecutor(max_workers=8) as pool:
            self._facts.environments = find_environments(pythons)
            jobs = [pool.submit(self._machine, self._progress.add("This machine", weight=0.2))]
            for environment in self._facts.environments:
                for backend in backends:
                    step = self._progress.add(title_of(backend), weight=0.5)
                    jobs.append(pool.submit(self._framework, step, backend, environment))
        for environment in self._facts.environments:
            environment.frameworks.sort(key=lambda framework: backends.index(framework.backend))
        for job in jobs:
            job.result()
        if self._cancel.is_set():
            raise Cancelled

    def _machine(self, step: Step) -> None:
        self._progress.advance(step, "looking")
        machine, facts = probe_machine(self._cancel), self._facts
        facts.system, facts.gpus, facts.nvidia = machine.system, machine.gpus, machine.nvidia
        facts.variables = machine.variables
        self._progress.finish(step, "; ".join(f"{row.label}: {row.text}" for row in machine_rows(facts)[:-1]))
        self._on_answer()

    def _framework(self, step: Step, backend: str, environment: Environment) -> None:
        self._progress.advance(step, "loading, and trying each device")
        framework = probe_framework(backend, environment, self._cancel)
        environment.frameworks.append(framework)
        row = framework_row(framework, self._facts)
        self._progress.finish(step, ": ".join(filter(None, (row.text, row.detail))), row.tone)
        self._on_answer()
