"""NVIDIA's driver."""

from collections.abc import Iterator

from diagnostics.report.facts import Facts
from diagnostics.rules.registry import Diagnosis, Layer, rule


@rule("driver-library-mismatch", Layer.DRIVER, explains="gpu-not-visible")
def driver_library_mismatch(facts: Facts) -> Iterator[Diagnosis]:
    """The driver's kernel module and its libraries must be of one version. An update replaces the libraries
    at once, but the old module stays loaded, and no program can use the GPU until it is replaced too."""
    if facts.nvidia.state == "mismatch":
        yield Diagnosis(
            "The NVIDIA driver was updated, but the old one is still running",
            [f"NVML: {facts.nvidia.error}"],
            "Restart the computer.",
        )
