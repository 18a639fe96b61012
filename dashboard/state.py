"""What outlives a page load: the run under way, and what is known of the machine."""

import logging
import threading
import time

from diagnostics.errors import InputError
from diagnostics.probes.machine import probe_machine
from diagnostics.report.facts import Facts
from diagnostics.report.model import Report
from diagnostics.runs.run import Request, Run
from diagnostics.sharing.store import Store

MACHINE_FRESH_SECONDS = 30


class Runner:
    """One run at a time for all tabs, in a thread that no reload can end."""

    def __init__(self) -> None:
        self.run: Run | None = None
        self.error: str | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, request: Request) -> None:
        with self._lock:
            if not self.is_busy:
                self.run, self.error = Run(request), None
                self._thread = threading.Thread(target=self._execute, args=(self.run,), daemon=True)
                self._thread.start()

    def stop(self) -> None:
        if self.run and self._thread:
            self.run.cancel.set()
            self._thread.join(10)

    def _execute(self, run: Run) -> None:
        try:
            run.execute()
        except InputError as error:
            self.error = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("The run failed")
            self.error = f"rigcheck itself failed ({error!r}). The details are in the terminal that started it."


RUNNER = Runner()
_machine: tuple[float, Facts] | None = None
_machine_lock = threading.Lock()


def machine() -> Facts:
    global _machine
    with _machine_lock:
        if _machine is None or time.monotonic() - _machine[0] > MACHINE_FRESH_SECONDS:
            facts = probe_machine()
            _machine = time.monotonic(), facts
        return _machine[1]


def find_report(name: str) -> tuple[Report, str | None]:
    """The report, and the reason if it could not be stored and so lives only in memory."""
    run = RUNNER.run
    if run and run.store_error and run.report.id == name:
        return run.report, run.store_error
    return Store().load(name), None
