"""A check or a bench that can be followed and cancelled, and keeps what it has found so far."""

import threading
import time
from typing import NamedTuple

from diagnostics.backends import FRAMEWORKS, builds_on
from diagnostics.errors import Cancelled
from diagnostics.report.model import Kind, Report
from diagnostics.runs.checking import Check
from diagnostics.runs.progress import Progress
from diagnostics.sharing.store import keep


class Request(NamedTuple):
    """An empty choice means the shell's Python, every backend and every device."""

    kind: Kind
    pythons: tuple[str, ...] = ()
    backends: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()


class Run:
    def __init__(
        self, request: Request, progress: Progress | None = None, cancel: threading.Event | None = None
    ) -> None:
        self.request = request
        self.progress = progress or Progress()
        self.report = Report(kind=request.kind)
        self.cancel = cancel or threading.Event()
        self.unmet_choices: list[str] = []
        self.store_error: str | None = None
        self._started = time.monotonic()
        self._judging = threading.Lock()

    def execute(self) -> Report:
        """Raises InputError for an interpreter that cannot be examined."""
        request = self.request
        wanted = {*request.backends, *map(builds_on, request.backends)}
        backends = [name for name in FRAMEWORKS if not wanted or name in wanted]
        is_training = request.kind in ("bench", "setup")
        self.progress.unlisted = 3 if is_training else 0
        try:
            Check(self.report.facts, self.progress, self.cancel, self._judge).run(
                request.pythons, backends, quick=request.kind == "quick check"
            )
            if is_training:
                self._measure()
            self.report.complete = True
        except Cancelled:
            pass
        self._keep()
        return self.report

    def _measure(self) -> None:
        from diagnostics.runs import measuring  # Brings NumPy, which a check does not need.

        facts, (_, _, backends, devices) = self.report.facts, self.request
        cases = measuring.plan_cases(facts, backends, devices)
        self.unmet_choices = measuring.unmet_choices(cases, facts, backends, devices)
        self._keep()
        for measurement in measuring.measure(cases, self.progress, self.cancel):
            self.report.measurements.append(measurement)
            self._keep()

    def _judge(self) -> None:
        from diagnostics.rules.engine import diagnose  # Loaded late, while the workers are already importing.

        with self._judging:
            self.report.findings = diagnose(self.report.facts)
        self.progress.found(self.report.findings)

    def _keep(self) -> None:
        """Stored after every result, so that even a kill loses only the one under way."""
        from diagnostics.report.verdict import verdict_of

        self._judge()
        self.report.seconds = time.monotonic() - self._started
        self.report.verdict = verdict_of(self.report)
        self.store_error = keep(self.report)
