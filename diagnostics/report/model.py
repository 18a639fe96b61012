"""The report: all that the terminal, the dashboard and the exported page render."""

import secrets
from datetime import UTC, datetime
from typing import Literal

import msgspec

from diagnostics import __version__
from diagnostics.report.facts import Facts, Record

FORMAT = 1
Severity = Literal["error", "warning", "info"]
Tone = Literal["good", "neutral", "warning", "error"]
Kind = Literal["check", "quick check", "bench", "explain", "setup", "fix"]


class Finding(Record, kw_only=True):
    """In `fix` and `confirm`, a line indented by four spaces is a command or code."""

    code: str
    severity: Severity
    title: str
    evidence: list[str] = []
    why: str = ""
    fix: str = ""
    confirm: str = ""
    backend: str | None = None
    environment: int | None = None
    symptoms: list["Finding"] = []


class Timing(Record, kw_only=True):
    """Block times are kept raw, in seconds."""

    steps_per_block: int
    warm_up_blocks: list[float]
    blocks: list[float]
    median_step_seconds: float
    spread: float | None = None


class UpdateCheck(Record, kw_only=True):
    """The relative error of each weight's update, against the oracle. None if it was not a number."""

    network: str
    tolerance: float
    errors: dict[str, float | None]

    @property
    def faults(self) -> dict[str, float | None]:
        return {name: error for name, error in self.errors.items() if error is None or error > self.tolerance}


class Measurement(Record, kw_only=True):
    suite: str
    backend: str
    device: str
    verified: bool | None = None
    note: str | None = None
    device_name: str | None = None
    version: str | None = None
    environment: int | None = None
    workload: str | None = None
    mode: str | None = None
    dtype: str | None = None
    batch_size: int | None = None
    samples_per_second: float | None = None
    import_seconds: float | None = None
    first_step_seconds: float | None = None
    epoch_seconds: float | None = None
    peak_memory_bytes: int | None = None
    timing: Timing | None = None
    noise: list[str] = []
    steps: int | None = None
    losses: list[float | None] = []
    final_loss: float | None = None
    updates: list[UpdateCheck] = []


class PlanStep(Record, kw_only=True):
    """A step for the user alone has no `command`, and its instructions in `manual`."""

    command: list[str] = []
    why: str
    title: str = "Install"
    manual: str | None = None
    code: str | None = None
    folder: str | None = None


class PlannedEnvironment(Record, kw_only=True):
    folder: str
    python: str
    backends: list[str]
    needed_bytes: int


class Plan(Record, kw_only=True):
    steps: list[PlanStep] = []
    notes: list[str] = []
    environments: list[PlannedEnvironment] = []

    @property
    def needed_bytes(self) -> int:
        return sum(environment.needed_bytes for environment in self.environments)


class Verdict(Record, kw_only=True):
    tone: Tone = "neutral"
    text: str = ""


class Report(Record, kw_only=True):
    format: int = FORMAT
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(6))
    created: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    rigcheck_version: str = __version__
    kind: Kind
    complete: bool = False
    redacted: bool = False
    seconds: float | None = None
    verdict: Verdict = msgspec.field(default_factory=Verdict)
    findings: list[Finding] = []
    measurements: list[Measurement] = []
    plan: Plan | None = None
    facts: Facts = msgspec.field(default_factory=Facts)

    @property
    def has_error(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)
