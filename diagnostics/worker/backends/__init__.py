"""One file per framework."""

from __future__ import annotations

import importlib
import time
from typing import Any

from ..channel import Channel
from ..interface import Backend


def load(request: dict[str, Any], channel: Channel) -> Backend:
    """Import the requested framework, and report how long that took."""
    started = time.perf_counter()
    backend: Backend = importlib.import_module(f".{request['backend']}_backend", __name__).BACKEND
    channel.send("imported", seconds=time.perf_counter() - started, **backend.describe())
    return backend
