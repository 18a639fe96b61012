"""Import some modules, one after another."""

from __future__ import annotations

import importlib
from typing import Any

from ..channel import Channel


def run(request: dict[str, Any], channel: Channel) -> None:
    for package, module in request["modules"].items():
        try:
            importlib.import_module(module)
        except Exception:
            channel.send_failure("imported", package=package)
        else:
            channel.send("imported", package=package)
