"""What happened when a framework ran."""

from collections.abc import Iterator

from diagnostics.backends import BASELINE, title_of
from diagnostics.report.facts import Device, Facts, Failure, Framework
from diagnostics.report.wording import device_name, listed, short_gpu_name
from diagnostics.rules import commands
from diagnostics.rules.registry import Diagnosis, Layer, rule

SHOWN_LINES = 8


def devices_of(facts: Facts) -> Iterator[tuple[Framework, Device]]:
    for framework in (*facts.environment.frameworks, *filter(None, [facts.baseline])):
        for device in framework.devices or []:
            yield framework, device


def last_lines(failure: Failure, output: str | None) -> str:
    """The end of the story, without the worker's own frames."""
    kept = []
    is_own_frame = False
    for line in (failure.traceback or output or "").splitlines():
        if not line.startswith("    "):
            is_own_frame = "<frozen importlib" in line or "diagnostics/worker" in line.replace("\\", "/")
        if line.strip() and not is_own_frame and not line.startswith("Extension modules:"):
            kept.append(line[:300])
    return "\n".join(kept[-SHOWN_LINES:])


@rule("framework-missing", Layer.PYTHON, severity="info")
def framework_missing(facts: Facts) -> Iterator[Diagnosis]:
    """rigcheck examines one Python environment at a time, and each has its own packages."""
    frameworks = facts.environment.frameworks
    if frameworks and not facts.environment.present_frameworks:
        yield Diagnosis(
            "No deep-learning framework is installed in this environment",
            [f"{facts.environment.executable} has no {listed((title_of(f.backend) for f in frameworks), 'or')}."],
            "If you train in another environment, choose that one. Otherwise install PyTorch with the command "
            "that https://pytorch.org/get-started/locally/ gives for this machine.",
        )


@rule("wrong-results", Layer.RUN_TIME)
def wrong_results(facts: Facts) -> Iterator[Diagnosis]:
    """The device runs without complaint, but its answers differ from an exact calculation by far more than
    rounding explains. A model trained there may learn badly or not at all."""
    for framework, device in devices_of(facts):
        if device.wrong_results:
            title = title_of(framework.backend)
            hardware = "Undo any overclocking, and update the GPU's driver. " if device.is_gpu else ""
            yield Diagnosis(
                f"{title} computes wrong results on your {device_name(device, facts)}",
                device.wrong_results,
                f"Do not train on {device.id} with this set-up. {hardware}Try another release of {title} in a "
                f"new environment. If it is wrong there too, send this report to {title}'s maintainers.",
                framework.backend,
                confirm="The training should then be verified by:" + commands.lines("rigcheck bench"),
            )


@rule("silent-cpu-fallback", Layer.RUN_TIME)
def silent_cpu_fallback(facts: Facts) -> Iterator[Diagnosis]:
    """Work that was asked of the GPU ran on the CPU, with no error. The program looks as if it uses the GPU,
    and is many times slower."""
    for framework, device in devices_of(facts):
        if device.is_gpu and device.ran_on == "cpu":
            title = title_of(framework.backend)
            yield Diagnosis(
                f"{title} ran on the CPU when asked for your {device_name(device, facts)}",
                [f"Asked for {device.id}; the result was on {device.ran_on}."],
                f"Install a release of {title}, and of any GPU plug-in, that supports this GPU.",
                framework.backend,
            )


@rule("gpu-not-visible", Layer.UNEXPLAINED)
def gpu_not_visible(facts: Facts) -> Iterator[Diagnosis]:
    """The machine has a GPU, but the framework lists none, so it will train on the CPU."""
    for framework in facts.environment.frameworks:
        if facts.gpus and framework.devices is not None and not framework.gpus:
            title = title_of(framework.backend)
            yield Diagnosis(
                f"{title} cannot see your {short_gpu_name(facts.gpus[0].name)}",
                [f"{title} {framework.version} lists only the CPU."],
                "No known cause fits. Restart the computer, and check again.",
                framework.backend,
            )


@rule("framework-crashed", Layer.UNEXPLAINED)
def framework_crashed(facts: Facts) -> Iterator[Diagnosis]:
    """The framework is installed, but failed, crashed or hung when it was run. Your own programs would meet
    the same."""
    failures = [(item, item.failure, "") for item in facts.environment.frameworks if item.failure]
    failures += [
        (framework, device.failure, f" on your {device_name(device, facts)}")
        for framework, device in devices_of(facts)
        if device.failure
    ]
    for framework, failure, place in failures:
        title = title_of(framework.backend)
        verb = "failed" if failure.kind == "broken" else failure.kind
        story = last_lines(failure, framework.output)
        summary = failure.summary if failure.kind == "broken" else f"The process {failure.summary}."
        fix = f"Search for the last line above. Installing {title} into a new environment often cures it."
        if "SIGKILL" in failure.summary or "SIGTERM" in failure.summary:
            fix = "Something outside ended it, often the system when memory runs out. Free some, and try again."
        elif failure.kind == "hung":
            fix = (
                "If this machine or its disk is just very slow, set RIGCHECK_HANG_SECONDS to more than 30. "
                "Otherwise restart the computer: a stuck GPU driver makes every program hang."
            )
        elif framework.backend == BASELINE:
            fix = "Install rigcheck again, in a new environment."
        yield Diagnosis(
            f"{title} {verb}{place}" + (f" while {failure.during}" if failure.during else ""),
            [story, None if summary in story else summary],
            fix,
            framework.backend,
        )
