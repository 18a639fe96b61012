"""A framework's build against the hardware."""

from collections.abc import Iterator

from diagnostics.backends import title_of
from diagnostics.report.facts import Facts
from diagnostics.report.wording import short_gpu_name
from diagnostics.rules.registry import Diagnosis, Layer, rule


@rule("cpu-only-build", Layer.BUILD, explains="gpu-not-visible")
def cpu_only_build(facts: Facts) -> Iterator[Diagnosis]:
    """A framework comes in several builds under one name. The CPU build holds no GPU code at all, so it
    trains on the CPU whatever driver or toolkit is installed, and says nothing about it."""
    for framework in facts.environment.present_frameworks:
        if facts.gpus and framework.build.accelerator == "cpu" and not framework.gpus:
            title = title_of(framework.backend)
            yield Diagnosis(
                f"This build of {title} cannot use your {short_gpu_name(facts.gpus[0].name)}",
                [f"{title} {framework.version} is a CPU-only build."],
                f"Uninstall it, and install the CUDA build that {title}'s install page names for your driver.",
                framework.backend,
            )
