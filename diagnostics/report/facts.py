"""What is known about a machine. A fact that is not known is None, never 0 or False."""

from typing import Literal

import msgspec

OperatingSystem = Literal["linux", "windows", "macos"]
Vendor = Literal["nvidia", "amd", "intel", "apple"]
Shell = Literal["bash", "zsh", "fish", "powershell", "cmd"]
Capability = tuple[int, int]


class Record(msgspec.Struct, kw_only=True):
    pass


class System(Record, kw_only=True):
    os: OperatingSystem | None = None
    os_name: str | None = None
    os_version: str | None = None
    kernel: str | None = None
    architecture: str | None = None
    cpu: str | None = None
    cores: int | None = None
    memory_bytes: int | None = None
    shell: Shell | None = None


class GpuProcess(Record, kw_only=True):
    pid: int
    memory_bytes: int | None = None


class Gpu(Record, kw_only=True):
    vendor: Vendor
    name: str | None = None
    index: int | None = None
    uuid: str | None = None
    pci_address: str | None = None
    memory_bytes: int | None = None
    memory_used_bytes: int | None = None
    capability: Capability | None = None
    mig_devices: list[str] | None = None
    exclusive: bool | None = None
    processes: list[GpuProcess] | None = None


DriverState = Literal["working", "no-library", "not-loaded", "mismatch", "no-permission", "hung", "failed"]


class NvidiaDriver(Record, kw_only=True):
    state: DriverState | None = None
    error: str | None = None
    version: str | None = None
    cuda_version: str | None = None


class Build(Record, kw_only=True):
    """What a package was compiled for: `cpu`, `cuda`, `rocm`, `xpu` or `metal`."""

    accelerator: str | None = None
    runtime: str | None = None
    targets: list[str] | None = None


class Failure(Record, kw_only=True):
    kind: Literal["broken", "crashed", "hung"]
    summary: str
    traceback: str | None = None
    during: str | None = None


class Device(Record, kw_only=True):
    """A device as one framework sees it. `id` is that framework's own spelling."""

    id: str
    kind: str
    name: str | None = None
    uuid: str | None = None
    memory_bytes: int | None = None
    ran_on: str | None = None
    wrong_results: list[str] = []
    failure: Failure | None = None

    @property
    def is_gpu(self) -> bool:
        return self.kind != "cpu"

    @property
    def runs(self) -> bool:
        return self.ran_on == self.id and self.failure is None


FrameworkState = Literal["absent", "broken", "crashed", "hung", "working", "installed"]


class Framework(Record, kw_only=True):
    """`installed` means that it is there, but has not been run."""

    backend: str
    state: FrameworkState
    version: str | None = None
    build: Build = msgspec.field(default_factory=Build)
    origin: str | None = None
    import_seconds: float | None = None
    devices: list[Device] | None = None
    failure: Failure | None = None
    output: str | None = None

    @property
    def gpus(self) -> list[Device]:
        return [device for device in self.devices or [] if device.is_gpu]


class Environment(Record, kw_only=True):
    executable: str | None = None
    prefix: str | None = None
    kind: Literal["venv", "conda", "system"] | None = None
    python_version: str | None = None
    architecture: str | None = None
    bits: int | None = None
    search_path: list[str] = []
    standard_library: str | None = None
    frameworks: list[Framework] = []

    @property
    def present_frameworks(self) -> list[Framework]:
        return [framework for framework in self.frameworks if framework.state != "absent"]


class Facts(Record, kw_only=True):
    system: System = msgspec.field(default_factory=System)
    gpus: list[Gpu] = []
    nvidia: NvidiaDriver = msgspec.field(default_factory=NvidiaDriver)
    variables: dict[str, str] = {}
    environments: list[Environment] = []
    baseline: Framework | None = None

    @property
    def environment(self) -> Environment:
        """Rules are given one environment at a time."""
        return self.environments[0] if self.environments else Environment()

    def gpus_of(self, vendor: Vendor) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.vendor == vendor]
