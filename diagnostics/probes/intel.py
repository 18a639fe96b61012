"""Intel's GPU runtime on Linux."""

from pathlib import Path

from diagnostics.probes.files import ROOT
from diagnostics.probes.linux import has_library

LEVEL_ZERO = ("libze_loader.so", "libze_intel_gpu.so")


def has_level_zero(root: Path = ROOT) -> bool | None:
    """The loader alone is not enough: the GPU's own driver is a second package."""
    found = [has_library(name, root) for name in LEVEL_ZERO]
    return None if None in found else all(found)
