"""The operating system, the CPU and the memory."""

import contextlib
import os
import platform
import re
import sys
from pathlib import Path

import psutil

from diagnostics.processes.child import run_briefly
from diagnostics.report.facts import Shell, System

ARCHITECTURES = {"amd64": "x86_64", "x64": "x86_64", "aarch64": "arm64", "i386": "x86", "i686": "x86"}
SHELLS: dict[str, Shell] = {
    "bash": "bash",
    "zsh": "zsh",
    "fish": "fish",
    "pwsh": "powershell",
    "powershell": "powershell",
    "cmd": "cmd",
}


def architecture_named(machine: str) -> str:
    return ARCHITECTURES.get(machine.lower(), machine.lower())


def probe_system() -> System:
    system = System(
        kernel=platform.release(),
        architecture=architecture_named(platform.machine()),
        cores=psutil.cpu_count(logical=False) or os.cpu_count(),
        memory_bytes=psutil.virtual_memory().total,
        shell=_shell(),
    )
    {"win32": _add_windows, "darwin": _add_macos}.get(sys.platform, _add_linux)(system)
    return system


def _shell() -> Shell | None:
    with contextlib.suppress(psutil.Error):
        for parent in psutil.Process().parents():
            if shell := SHELLS.get(parent.name().lower().removesuffix(".exe").lstrip("-")):
                return shell
    return SHELLS.get(Path(os.environ.get("SHELL", "")).name)


def _add_linux(system: System) -> None:
    system.os = "linux"
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        system.os_name, system.os_version = release["PRETTY_NAME"], release.get("VERSION_ID")
    with contextlib.suppress(OSError):
        model = re.search(r"(?m)^(?:model name|Model)\s*: (.+)", Path("/proc/cpuinfo").read_text())
        system.cpu = model[1] if model else None


def _add_macos(system: System) -> None:
    system.os, system.os_version = "macos", platform.mac_ver()[0]
    system.os_name = f"macOS {system.os_version}"
    with contextlib.suppress(OSError):
        system.cpu = run_briefly(["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]).output.strip() or None


def _add_windows(system: System) -> None:
    system.os, system.os_version = "windows", platform.version()
    # Windows 11 still calls itself 10.0, and Python 3.11 believes it.
    is_eleven = platform.release() == "10" and int(system.os_version.split(".")[2]) >= 22000
    system.os_name = f"Windows {'11' if is_eleven else platform.release()}"
    if sys.platform == "win32":
        import winreg

        path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
        with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            system.cpu = winreg.QueryValueEx(key, "ProcessorNameString")[0].strip()
