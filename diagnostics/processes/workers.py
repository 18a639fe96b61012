"""Run one worker task in some interpreter, and say how it ended."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from array import array
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import msgspec

from diagnostics.errors import Cancelled
from diagnostics.processes import child
from diagnostics.processes.watchdog import Watchdog, hang_seconds
from diagnostics.report.facts import Failure
from diagnostics.worker.channel import MARK

Event = dict[str, Any]
START = str(Path(__file__).parent.parent / "worker" / "start.py")
LONGEST_ANSWER_BYTES = 64_000_000
POLL_SECONDS = 0.1
WATCH_SECONDS = 0.5


@dataclass
class Outcome:
    events: list[Event] = field(default_factory=list)
    failure: Failure | None = None
    output: str = ""

    def all(self, name: str) -> list[Event]:
        return [event for event in self.events if event["event"] == name]

    def last(self, name: str) -> Event | None:
        return next(reversed(self.all(name)), None)


def own_python() -> list[str]:
    """rigcheck's interpreter, deaf to a PYTHONHOME or PYTHONPATH that it did not need itself."""
    package_folder = Path(msgspec.__file__).parent.parent
    search_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    is_needed = any(entry and Path(entry).resolve() == package_folder.resolve() for entry in search_path)
    return [sys.executable] if is_needed else [sys.executable, "-E"]


def run_worker(
    python: list[str],
    request: Mapping[str, Any],
    *,
    variables: Mapping[str, str] | None = None,
    cancel: threading.Event | None = None,
    on_event: Callable[[Event], None] = lambda event: None,
    patience: float | None = None,
) -> Outcome:
    """Raises Cancelled, with the worker gone, once `cancel` is set."""
    patience = patience or hang_seconds()
    outcome = Outcome()
    try:
        process = child.start([*python, START], variables)
    except OSError as error:
        return Outcome(failure=Failure(kind="crashed", summary=f"could not be started: {error.strerror}"))
    watchdog = Watchdog(process.pid, patience)
    try:
        output = child.Tail(process.stderr)
        answers: queue.SimpleQueue[Event] = queue.SimpleQueue()
        threading.Thread(target=_send, args=(process.stdin, request), daemon=True).start()
        threading.Thread(target=_receive, args=(process.stdout, answers), daemon=True).start()
        outcome.failure = _follow(process, answers, watchdog, cancel, outcome.events, on_event)
    finally:
        child.end(process, watchdog.descendants)
    outcome.output = output.text()
    if failed := outcome.last("failed"):
        outcome.failure = exception_in(failed)
    return outcome


def exception_in(event: Event) -> Failure:
    return Failure(kind="broken", summary=event["summary"], traceback=event["traceback"])


def _follow(
    process: "subprocess.Popen[bytes]",
    answers: "queue.SimpleQueue[Event]",
    watchdog: Watchdog,
    cancel: threading.Event | None,
    events: list[Event],
    on_event: Callable[[Event], None],
) -> Failure | None:
    started = last_watched = time.monotonic()
    has_exited = False
    while True:
        if cancel and cancel.is_set():
            raise Cancelled
        try:
            event = answers.get(timeout=POLL_SECONDS)
        except queue.Empty:
            event = None
        if event is not None:
            if event["event"] == "done":
                return None
            events.append(event)
            watchdog.heard()
            on_event(event)
        elif has_exited:  # Seen one round ago, so its last answers have had time to arrive.
            return Failure(kind="crashed", summary=child.describe_exit(process.returncode))
        elif process.poll() is not None:
            has_exited = True
        elif time.monotonic() - last_watched >= WATCH_SECONDS:
            last_watched = time.monotonic()
            if watchdog.is_hung():
                _ask_for_stack(process)
                waited = last_watched - started
                return Failure(kind="hung", summary=f"stopped making progress, and was ended after {waited:.0f} s")


def _ask_for_stack(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":
        process.send_signal(signal.SIGUSR1)
        time.sleep(0.2)


def _send(pipe: IO[bytes], request: Mapping[str, Any]) -> None:
    """The pipe stays open: the worker takes its closing to mean that rigcheck has died."""
    arrays: list[array[float]] = []

    def attach(values: "array[float]") -> dict[str, int]:
        arrays.append(values)
        return {"floats": len(values)}

    line = msgspec.json.encode(request, enc_hook=attach) + b"\n"
    with contextlib.suppress(OSError, ValueError):
        pipe.writelines([line, *arrays])
        pipe.flush()


def _receive(pipe: IO[bytes], answers: "queue.SimpleQueue[Event]") -> None:
    with pipe:
        while line := pipe.readline(LONGEST_ANSWER_BYTES):
            if line.startswith(MARK):
                with contextlib.suppress(msgspec.DecodeError):  # Cut short by a crash.
                    answers.put(msgspec.json.decode(line[len(MARK) :]))
