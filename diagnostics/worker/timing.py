"""The timing loop: blocks of steps, with the device synchronised only at their edges."""

from __future__ import annotations

from time import perf_counter
from typing import Any, NamedTuple, Sequence

from .interface import Trainer

BLOCK_SECONDS = 0.1
WARM_UP_SECONDS = (0.5, 1.5)
STEADY_SECONDS = (2.0, 3.5)
ENOUGH_BLOCKS = 10
SETTLED = 0.05


def quantile(values: Sequence[float], share: float) -> float:
    """`statistics.quantiles` is not in Python 3.7."""
    ordered = sorted(values)
    position = share * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (ordered[above] - ordered[below]) * (position - below)


def spread(values: Sequence[float]) -> float:
    """The interquartile range as a share of the median."""
    return (quantile(values, 0.75) - quantile(values, 0.25)) / quantile(values, 0.5)


def drift(values: Sequence[float]) -> float:
    """How far the second half's median lies from the first half's."""
    half = len(values) // 2
    return abs(quantile(values[-half:], 0.5) / quantile(values[:half], 0.5) - 1)


class Loop:
    """Steps through the batches in order. Losses stay on the device until the timing is over."""

    def __init__(self, trainer: Trainer, batches: int, recorded_steps: int) -> None:
        self._trainer = trainer
        self._batches = batches
        self._recorded_steps = recorded_steps
        self.steps = 0
        self.first_losses: list[Any] = []
        self.last_loss: Any = None

    def run(self, steps: int) -> float:
        self._trainer.synchronize()
        started = perf_counter()
        for step in range(self.steps, self.steps + steps):
            self.last_loss = self._trainer.step(step % self._batches)
            if step < self._recorded_steps:
                self.first_losses.append(self.last_loss)
        self._trainer.synchronize()
        self.steps += steps
        return perf_counter() - started


class Timings(NamedTuple):
    steps_per_block: int
    warm_up_blocks: list[float]
    blocks: list[float]


def measure(loop: Loop, learning_steps: int, time_cap: float) -> Timings:
    deadline = perf_counter() + time_cap
    size, warm_up = _warm_up(loop)
    blocks = [loop.run(size)]
    while perf_counter() < deadline and (loop.steps < learning_steps or not _is_enough(blocks)):
        blocks.append(loop.run(size))
    return Timings(size, warm_up, blocks)


def _warm_up(loop: Loop) -> tuple[int, list[float]]:
    """Grow the block until it is long enough, then run until successive blocks agree."""
    shortest, longest = WARM_UP_SECONDS
    started = perf_counter()
    size = 1
    blocks: list[float] = []
    while True:
        seconds = loop.run(size)
        if seconds < BLOCK_SECONDS:
            size, blocks = size * 2, []
            continue
        blocks.append(seconds)
        elapsed = perf_counter() - started
        if elapsed >= longest or (elapsed >= shortest and len(blocks) > 1 and drift(blocks[-4:]) < SETTLED):
            return size, blocks


def _is_enough(blocks: list[float]) -> bool:
    shortest, longest = STEADY_SECONDS
    elapsed = sum(blocks)
    is_steady = elapsed >= shortest and spread(blocks) < SETTLED
    return len(blocks) >= ENOUGH_BLOCKS and (is_steady or elapsed >= longest)
