"""List OpenCL's devices through the system's loader."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from ..channel import Channel

LOADERS = {"win32": "OpenCL.dll", "darwin": "/System/Library/Frameworks/OpenCL.framework/OpenCL"}
PLATFORM_NAME, DEVICE_TYPE, DEVICE_NAME, DEVICE_VERSION = 0x0902, 0x1000, 0x102B, 0x102F
GPU, ALL_TYPES, MOST = 1 << 2, 0xFFFFFFFF, 64


def load(name: str) -> Any:
    try:
        return ctypes.CDLL(name)
    except OSError:
        return None


def handles(lister: Any, *arguments: Any) -> list[ctypes.c_void_p]:
    found, count = (ctypes.c_void_p * MOST)(), ctypes.c_uint()
    failed = lister(*arguments, MOST, found, ctypes.byref(count))
    return [] if failed else [ctypes.c_void_p(handle) for handle in found[: count.value]]


def ask(getter: Any, handle: ctypes.c_void_p, what: int) -> bytes:
    answer = ctypes.create_string_buffer(1024)
    getter(handle, what, ctypes.c_size_t(len(answer)), answer, None)
    return answer.value


def run(request: dict[str, Any], channel: Channel) -> None:
    library = load(LOADERS.get(sys.platform, "libOpenCL.so.1"))
    devices = [
        {
            "platform": ask(library.clGetPlatformInfo, platform, PLATFORM_NAME).decode(errors="replace"),
            "name": ask(library.clGetDeviceInfo, device, DEVICE_NAME).decode(errors="replace"),
            "version": ask(library.clGetDeviceInfo, device, DEVICE_VERSION).decode(errors="replace"),
            "is_gpu": bool(int.from_bytes(ask(library.clGetDeviceInfo, device, DEVICE_TYPE), "little") & GPU),
        }
        for platform in (handles(library.clGetPlatformIDs) if library else [])
        for device in handles(library.clGetDeviceIDs, platform, ctypes.c_uint64(ALL_TYPES))
    ]
    channel.send("opencl", devices=devices, has_link=bool(load(LOADERS.get(sys.platform, "libOpenCL.so"))))
