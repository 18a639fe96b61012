"""OpenCL's devices, asked for in a worker since a bad driver can crash the caller."""

import threading

import msgspec

from diagnostics.processes.workers import own_python, run_worker
from diagnostics.report.facts import OpenClDevice, Runtimes


def add_opencl(runtimes: Runtimes, cancel: threading.Event | None = None) -> None:
    if answer := run_worker(own_python(), {"task": "opencl"}, cancel=cancel).last("opencl"):
        runtimes.opencl = msgspec.convert(answer["devices"], list[OpenClDevice])
        runtimes.opencl_link = answer["has_link"]
