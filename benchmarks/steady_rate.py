"""rigcheck's steady rate against a hand-written loop's, in fresh processes that take turns."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from diagnostics.probes.interpreter import locate

ROOT = Path(__file__).parent.parent


def output_of(*command: str | Path) -> str:
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(command, env=os.environ | {"RIGCHECK_HOME": home}, capture_output=True, text=True).stdout


def by_rigcheck(python: Path, backend: str, device: str) -> float:
    options = ("--json", "--python", python, "--backend", backend, "--device", device)
    (measurement,) = json.loads(output_of(sys.executable, ROOT / "rigcheck.py", "bench", *options))["measurements"]
    return float(measurement["samples_per_second"])


def by_hand(python: Path, backend: str, device: str) -> float:
    return float(output_of(python, ROOT / "benchmarks" / "plain_loop.py", backend, device))


@click.command(help=__doc__)
@click.option("--python", default=str(ROOT / ".venv-frameworks"), help="The environment with the frameworks.")
@click.option("--backend", "backends", multiple=True, default=("torch", "tensorflow"))
@click.option("--device", default="cpu")
@click.option("--rounds", default=7)
def main(python: str, backends: tuple[str, ...], device: str, rounds: int) -> None:
    ratios = []
    for backend in backends:
        sides: dict[str, Callable[[], float]] = {
            "rigcheck": partial(by_rigcheck, locate(python), backend, device),
            "by hand": partial(by_hand, locate(python), backend, device),
        }
        rates: dict[str, list[float]] = {name: [] for name in sides}
        for number in range(rounds):
            for name in list(sides)[:: -1 if number % 2 else 1]:
                rates[name].append(sides[name]())
        for name, values in rates.items():
            click.echo(f"{backend:<11}{name:<9} images/s: {' '.join(f'{value:.0f}' for value in values)}")
        ratios.append(statistics.median(rates["rigcheck"]) / statistics.median(rates["by hand"]))
        click.echo(f"{backend:<11}ratio of medians: {ratios[-1]:.3f}")
    sys.exit(not all(0.95 <= ratio <= 1.05 for ratio in ratios))


if __name__ == "__main__":
    main()
