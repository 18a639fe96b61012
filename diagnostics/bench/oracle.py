"""What one training step must do to the weights, worked out in float64."""

import math
from typing import NamedTuple

import numpy as np

from diagnostics.bench.method import UPDATE_TOLERANCE
from diagnostics.bench.workloads import BEGINNER, REFERENCE, Network, generate_images, initial_weights, job_of
from diagnostics.report.model import UpdateCheck
from diagnostics.worker.interface import Job, Tensor
from diagnostics.worker.numpy_network import Array, forward, loss_and_gradients, pooling_windows, to_numpy

BATCH_SIZE = 8
CANDIDATES = 64
# A whole step keeps float32 cancellation out of the update, and magnifies faults.
LEARNING_RATE = 1.0


class Trial(NamedTuple):
    """One step, and the update that it should make."""

    network: Network
    job: Job
    update: list[Array]

    def judge(self, weights_after: list[Tensor]) -> UpdateCheck:
        errors: dict[str, float | None] = {}
        names = self.network.weight_shapes()
        for name, before, after, expected in zip(names, self.job.weights, weights_after, self.update, strict=True):
            with np.errstate(all="ignore"):
                update = to_numpy(after).astype(np.float64) - to_numpy(before)
                error = float(np.linalg.norm(update - expected) / np.linalg.norm(expected))
            errors[name] = error if math.isfinite(error) else None
        return UpdateCheck(network=self.network.name, tolerance=UPDATE_TOLERANCE, errors=errors)


def trials(seed: int = 0) -> list[Trial]:
    return [_trial(network, np.random.default_rng([seed, 1])) for network in (REFERENCE, BEGINNER)]


def _trial(network: Network, random: np.random.Generator) -> Trial:
    weights = initial_weights(network, random)
    exact = [array.astype(np.float64) for array in weights]
    images, labels = generate_images(CANDIDATES, random)
    clearest = np.argsort(-_margins(network, exact, images), kind="stable")[:BATCH_SIZE]
    images, labels = images[clearest], labels[clearest]
    _, gradients = loss_and_gradients(network.layers, exact, images.astype(np.float64), labels.tolist())
    job = job_of(network, weights, images[None], labels[None], LEARNING_RATE)
    return Trial(network, job, [-LEARNING_RATE * gradient for gradient in gradients])


def _margins(network: Network, weights: list[Array], images: Array) -> Array:
    """How near each image comes to a tie in a ReLU or a max pool.

    Honest rounding can tip a near tie the other way, which changes the update far more than the rounding.
    """
    margins = np.full(len(images), np.inf)
    if not any(layer["kind"] in ("relu", "max_pool") for layer in network.layers):
        return margins
    outputs = [output for output, _ in forward(network.layers, weights, images.astype(np.float64))]
    for layer, values in zip(network.layers[1:], outputs, strict=False):
        if layer["kind"] == "relu":
            gaps = np.abs(values)
        elif layer["kind"] == "max_pool":
            ranked = np.sort(pooling_windows(values).transpose(0, 1, 3, 5, 2, 4).reshape(len(images), -1, 4))
            gaps = np.where(ranked[..., 3] > 0, ranked[..., 3] - ranked[..., 2], np.inf)
        else:
            continue
        margins = np.minimum(margins, gaps.reshape(len(images), -1).min(1))
    return margins
