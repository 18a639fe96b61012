"""The registry of backends. Each has a file of its name in `worker/backends/`."""

from typing import NamedTuple


class BackendEntry(NamedTuple):
    title: str
    module: str


BASELINE = "numpy"
BACKENDS = {
    "numpy": BackendEntry("NumPy", "numpy"),
    "torch": BackendEntry("PyTorch", "torch"),
    "tensorflow": BackendEntry("TensorFlow", "tensorflow"),
}
FRAMEWORKS = tuple(name for name in BACKENDS if name != BASELINE)


def title_of(backend: str) -> str:
    """A report from elsewhere may name a backend that this version lacks."""
    return BACKENDS[backend].title if backend in BACKENDS else backend
