"""Import a framework, list its devices, and compute something on each."""

from __future__ import annotations

from typing import Any

from .. import backends
from ..channel import Channel
from ..interface import Tensor


def run(request: dict[str, Any], channel: Channel) -> None:
    backend = backends.load(request, channel)
    devices = backend.devices()
    channel.send("devices", devices=devices)
    for device in devices:
        channel.send("exercising", device=device["id"])
        try:
            values, placement = backend.exercise(device["id"], Tensor.received(request["matrix"]))
        except Exception:
            channel.send_failure("device_failed", device=device["id"])
        else:
            channel.send("exercised", device=device["id"], result=encoded(values), placement=placement)
    channel.send("building")
    backend.build_model()


def encoded(values: list[float]) -> dict[str, Any]:
    """As raw bytes, because a faulty device's NaN has no form in JSON."""
    return Tensor.of([len(values)], values).encode()
