"""From raw block times to a rate, and the reasons to doubt it."""

import contextlib
import time

import psutil

from diagnostics.report.model import Timing
from diagnostics.worker.timing import drift, quantile, spread

FEWEST_BLOCKS = 4
NOISY = 0.10
BUSY_SHARE = 0.15


def summarise(steps_per_block: int, warm_up_blocks: list[float], blocks: list[float]) -> Timing:
    return Timing(
        steps_per_block=steps_per_block,
        warm_up_blocks=warm_up_blocks,
        blocks=blocks,
        median_step_seconds=quantile(blocks, 0.5) / steps_per_block,
        spread=spread(blocks) if len(blocks) >= FEWEST_BLOCKS else None,
    )


def noise_in(timing: Timing, other_load: float | None = None) -> list[str]:
    reasons = []
    if timing.spread is None:
        reasons.append("too few blocks fitted in the time cap to know their spread")
    else:
        if timing.spread >= NOISY:
            reasons.append(f"its blocks varied by {timing.spread:.0%}")
        if (change := drift(timing.blocks)) >= NOISY:
            reasons.append(f"its speed moved by {change:.0%} during the run")
    if other_load is not None and other_load >= BUSY_SHARE:
        reasons.append(f"other programs used {other_load:.0%} of the CPU")
    return reasons


class OtherLoad:
    """The share of the whole CPU that went to anything but this process's children."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._busy_seconds = self._others_seconds()

    def share(self) -> float:
        available = (time.monotonic() - self._started) * (psutil.cpu_count() or 1)
        return min(max((self._others_seconds() - self._busy_seconds) / available, 0), 1)

    def _others_seconds(self) -> float:
        times = psutil.cpu_times()
        seconds = times.user + times.system + float(getattr(times, "nice", 0))
        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                seconds -= sum(child.cpu_times()[:2])
        return seconds
