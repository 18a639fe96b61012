"""Ask NVIDIA's driver about its GPUs. Runs in rigcheck's interpreter, apart, since a sick driver hangs."""

from __future__ import annotations

from typing import Any

import pynvml

from ..channel import Channel


def ask(query: str, *arguments: Any) -> Any:
    """Old drivers and consumer cards lack many queries; the answer is then unknown."""
    try:
        return getattr(pynvml, "nvml" + query)(*arguments)
    except (pynvml.NVMLError, UnicodeDecodeError):
        return None


def run(request: dict[str, Any], channel: Channel) -> None:
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        channel.send("unavailable", code=error.value)
        return
    channel.send("driver", version=ask("SystemGetDriverVersion"), cuda=ask("SystemGetCudaDriverVersion"))
    for index in range(pynvml.nvmlDeviceGetCount()):
        try:
            handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        except pynvml.NVMLError as error:
            channel.send("unreachable", index=index, code=error.value)
        else:
            channel.send("gpu", gpu={"index": index, **describe(handle)})


def describe(handle: Any) -> dict[str, Any]:
    memory, pci = ask("DeviceGetMemoryInfo", handle), ask("DeviceGetPciInfo", handle)
    capability, mig = ask("DeviceGetCudaComputeCapability", handle), ask("DeviceGetMigMode", handle)
    processes = ask("DeviceGetComputeRunningProcesses", handle)
    compute_mode = ask("DeviceGetComputeMode", handle)
    return {
        "name": ask("DeviceGetName", handle),
        "uuid": ask("DeviceGetUUID", handle),
        "pci_address": f"{pci.domain:04x}:{pci.bus:02x}:{pci.device:02x}.0" if pci else None,
        "memory_bytes": memory.total if memory else None,
        "memory_used_bytes": memory.used if memory else None,
        "capability": capability,
        "mig_devices": mig_devices(handle) if mig and mig[0] else None,
        "exclusive": None if compute_mode is None else compute_mode != pynvml.NVML_COMPUTEMODE_DEFAULT,
        "processes": None
        if processes is None
        else [{"pid": process.pid, "memory_bytes": process.usedGpuMemory} for process in processes],
    }


def mig_devices(handle: Any) -> list[str]:
    slots = range(ask("DeviceGetMaxMigDeviceCount", handle) or 0)
    devices = (ask("DeviceGetMigDeviceHandleByIndex", handle, slot) for slot in slots)
    return [ask("DeviceGetUUID", device) or "" for device in devices if device]
