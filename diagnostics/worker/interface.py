"""What a backend provides. Each file in `backends/` ends with `BACKEND = ItsBackend()`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from base64 import b64decode, b64encode
from typing import Any, Iterable, NamedTuple


class Tensor(NamedTuple):
    """Row-major float32 values, in a form that needs no NumPy."""

    shape: tuple[int, ...]
    values: array[float]

    @classmethod
    def of(cls, shape: Iterable[int], values: bytes | Iterable[float]) -> Tensor:
        return cls(tuple(shape), array("f", values))

    @classmethod
    def received(cls, fields: list[Any]) -> Tensor:
        """From a request. An answer uses `encode` and `decode`."""
        return cls(tuple(fields[0]), fields[1])

    @classmethod
    def decode(cls, message: dict[str, Any]) -> Tensor:
        return cls.of(message["shape"], b64decode(message["values"]))

    def encode(self) -> dict[str, Any]:
        return {"shape": self.shape, "values": b64encode(self.values.tobytes()).decode()}


class Job(NamedTuple):
    """A network to train with plain SGD on softmax cross-entropy.

    Layers are 3x3 `conv` (with `padding` 0 or 1), `tanh`, `relu`, 2x2 `avg_pool` and `max_pool`, and a
    last `dense`. Each conv and dense has a kernel, then a bias, in `weights`. Images are NHWC, conv
    kernels HWIO, and the dense kernel is (height, width, channels, classes).
    """

    layers: list[dict[str, Any]]
    weights: list[Tensor]
    images: list[Tensor]
    labels: list[list[int]]
    learning_rate: float

    @classmethod
    def received(cls, fields: list[Any]) -> Job:
        layers, weights, images, *rest = fields
        return cls(layers, [*map(Tensor.received, weights)], [*map(Tensor.received, images)], *rest)


class Trainer(ABC):
    """A job whose weights and batches are on one device."""

    mode = "eager"

    @abstractmethod
    def step(self, batch: int) -> Any:
        """Queue one update. Returns the loss as something that `float()` can read later."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait until every queued update has been applied."""

    @abstractmethod
    def weights(self) -> list[Tensor]:
        """The current weights, laid out as in `Job`."""

    @abstractmethod
    def placement(self) -> str:
        """The id of the device that the framework says holds the weights."""

    def peak_device_bytes(self) -> int | None:
        return None


class Backend(ABC):
    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """`version`, and `build` with the fields of `report.facts.Build` that apply."""

    @abstractmethod
    def devices(self) -> list[dict[str, Any]]:
        """Each with `id`, `kind` and, where known, the other fields of `report.facts.Device`."""

    @abstractmethod
    def exercise(self, device: str, matrix: Tensor) -> tuple[list[float], str]:
        """Square the matrix, then convolve it with 3x3 ones. Returns the values and where they are."""

    @abstractmethod
    def trainer(self, device: str, job: Job) -> Trainer:
        """Build the job in strict float32."""

    def build_model(self) -> None:  # noqa: B027 - optional
        """Use the high-level API once, where that is a separate package that can be broken."""
