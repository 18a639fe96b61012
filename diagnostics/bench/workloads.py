"""The networks and their generated data, described once for every backend."""

from typing import Any, NamedTuple

import numpy as np

from diagnostics.bench.method import BATCH_SIZE, BATCHES, CLASSES, IMAGE_SHAPE, LEARNING_RATE
from diagnostics.worker.interface import Job
from diagnostics.worker.numpy_network import Array, from_numpy


class Network(NamedTuple):
    name: str
    layers: list[dict[str, Any]]

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        height, width, channels = IMAGE_SHAPE
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in self.layers:
            if layer["kind"] == "conv":
                name, filters = f"conv{len(shapes) // 2 + 1}", layer["filters"]
                shapes |= {f"{name} kernel": (3, 3, channels, filters), f"{name} bias": (filters,)}
                lost = 2 - 2 * layer["padding"]
                height, width, channels = height - lost, width - lost, filters
            elif layer["kind"] == "dense":
                shapes |= {"dense kernel": (height, width, channels, CLASSES), "dense bias": (CLASSES,)}
            elif layer["kind"].endswith("_pool"):
                height, width = height // 2, width // 2
        return shapes


def _conv(filters: int, padding: int) -> dict[str, Any]:
    return {"kind": "conv", "filters": filters, "padding": padding}


TANH, RELU, DENSE = {"kind": "tanh"}, {"kind": "relu"}, {"kind": "dense"}
AVG_POOL, MAX_POOL = {"kind": "avg_pool"}, {"kind": "max_pool"}

# Smooth throughout, so that rounding cannot flip a decision and pass for a fault.
REFERENCE = Network(
    "reference", [layer for filters in (32, 64, 128) for layer in (_conv(filters, 1), TANH, AVG_POOL)] + [DENSE]
)
# A tutorial's first CNN. Some faults show only on this one.
BEGINNER = Network("beginner", [_conv(16, 0), RELU, _conv(32, 0), RELU, MAX_POOL, DENSE])


def initial_weights(network: Network, random: np.random.Generator) -> list[Array]:
    """Biases are not zero, so that a backend which drops them is caught."""
    return [
        random.standard_normal(shape, np.float32) * float(np.prod(shape[:-1]) ** -0.5 if shape[1:] else 0.05)
        for shape in network.weight_shapes().values()
    ]


def generate_images(count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Each class is a coarse colour pattern, at a varying strength under pixel noise."""
    patterns = random.standard_normal((CLASSES, 8, 8, IMAGE_SHAPE[2]), np.float32).repeat(4, 1).repeat(4, 2)
    labels = random.integers(CLASSES, size=count)
    strengths = random.uniform(0.3, 0.9, (count, 1, 1, 1)).astype(np.float32)
    return patterns[labels] * strengths + random.standard_normal((count, *IMAGE_SHAPE), np.float32), labels


def job_of(network: Network, weights: list[Array], images: Array, labels: Array, learning_rate: float) -> Job:
    """`images` and `labels` have one row per batch."""
    return Job(network.layers, [*map(from_numpy, weights)], [*map(from_numpy, images)], labels.tolist(), learning_rate)


def training_job(seed: int = 0) -> Job:
    random = np.random.default_rng(seed)
    weights = initial_weights(REFERENCE, random)
    images, labels = generate_images(BATCHES * BATCH_SIZE, random)
    batches = (BATCHES, BATCH_SIZE)
    return job_of(REFERENCE, weights, images.reshape(*batches, *IMAGE_SHAPE), labels.reshape(batches), LEARNING_RATE)
