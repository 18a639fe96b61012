"""Take one request, run its task, and leave."""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import os
import signal
import sys

from .channel import Channel

# Ends a worker that is stuck in native code after rigcheck itself was killed.
LONGEST_LIFE_SECONDS = 900


def serve() -> None:
    channel = Channel()
    faulthandler.enable()
    faulthandler.dump_traceback_later(LONGEST_LIFE_SECONDS, exit=True)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, all_threads=False)
    request = channel.receive()
    task = importlib.import_module(".tasks." + request["task"], __package__)
    try:
        task.run(request, channel)
    except BaseException:  # A library that calls sys.exit() has failed too.
        channel.send_failure("failed")
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    channel.send("done")
    os._exit(0)  # Frameworks take seconds to shut down, and some crash on the way.
