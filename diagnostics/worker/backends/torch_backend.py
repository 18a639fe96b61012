"""PyTorch: eager mode, with `torch.nn` and `torch.optim` as a user would write them."""

from __future__ import annotations

import importlib.util
import traceback
from typing import Any

import torch

from ..interface import Backend, Job, Tensor, Trainer

nn = torch.nn
# Both HWIO conv kernels and the (height, width, channels, classes) dense kernel become torch's with this.
TO_TORCH, FROM_TORCH = (3, 2, 0, 1), (2, 3, 1, 0)


def to_torch(tensor: Tensor) -> Any:
    if hasattr(torch, "frombuffer"):
        return torch.frombuffer(tensor.values, dtype=torch.float32).reshape(tensor.shape)
    return torch.tensor(tensor.values.tolist()).reshape(tensor.shape)


def device_id(device: Any) -> str:
    return "mps" if device.type == "mps" else str(device).replace("privateuseone", "dml")


def torch_device(device: str) -> Any:
    if device.startswith("dml:"):
        return importlib.import_module("torch_directml").device(int(device[4:]))
    return torch.device(device)


def directml_devices() -> list[dict[str, Any]]:
    if importlib.util.find_spec("torch_directml") is None:
        return []
    try:
        plugin = importlib.import_module("torch_directml")
    except Exception:  # The rest of torch still works. The rules read the traceback.
        traceback.print_exc()
        return []
    names = (plugin.device_name(index).strip("\0 ") for index in range(plugin.device_count()))
    return [{"id": f"dml:{index}", "kind": "directml", "name": name} for index, name in enumerate(names)]


def is_available(module: Any) -> bool:
    return module is not None and bool(module.is_available())


def use_strict_float32() -> None:
    """Torch 2.9 renamed these switches, and raises if the two styles are mixed."""
    if hasattr(torch.backends, "fp32_precision"):
        torch.backends.cuda.matmul.fp32_precision = "ieee"
        torch.backends.cudnn.conv.fp32_precision = "ieee"
        torch.backends.cudnn.rnn.fp32_precision = "ieee"
    elif hasattr(torch.backends.cudnn, "allow_tf32"):
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False


def build_network(job: Job) -> Any:
    weights = iter(job.weights)
    modules = []
    for layer in job.layers:
        kind = layer["kind"]
        if kind in ("conv", "dense"):
            kernel, bias = to_torch(next(weights)).permute(TO_TORCH), to_torch(next(weights))
            if kind == "conv":
                module = nn.Conv2d(kernel.shape[1], len(kernel), 3, padding=layer["padding"])
            else:
                modules.append(nn.Flatten())
                module = nn.Linear(kernel[0].numel(), len(kernel))
            module.load_state_dict({"weight": kernel.reshape(module.weight.shape), "bias": bias})
        elif kind in ("avg_pool", "max_pool"):
            module = nn.AvgPool2d(2) if kind == "avg_pool" else nn.MaxPool2d(2)
        else:
            module = {"tanh": nn.Tanh, "relu": nn.ReLU}[kind]()
        modules.append(module)
    return nn.Sequential(*modules)


class TorchTrainer(Trainer):
    def __init__(self, device: str, job: Job) -> None:
        use_strict_float32()
        self.device = torch_device(device)
        self.shapes = [tensor.shape for tensor in job.weights]
        self.network = build_network(job).to(self.device)
        self.images = [to_torch(batch).permute(0, 3, 1, 2).contiguous().to(self.device) for batch in job.images]
        self.labels = [torch.tensor(batch).to(self.device) for batch in job.labels]
        self.make_optimizer(job)

    def make_optimizer(self, job: Job) -> None:
        self.optimizer = torch.optim.SGD(self.network.parameters(), lr=job.learning_rate)

    def update(self, batch: int) -> Any:
        self.optimizer.zero_grad()
        loss = nn.functional.cross_entropy(self.network(self.images[batch]), self.labels[batch])
        loss.backward()
        self.optimizer.step()
        return loss

    def step(self, batch: int) -> Any:
        loss = self.update(batch)
        # A kept CPU tensor would pin the heap, and spare this loop page faults that a user's loop pays.
        return loss.item() if self.device.type == "cpu" else loss.detach()

    def synchronize(self) -> None:
        if self.device.type in ("cuda", "xpu"):
            getattr(torch, self.device.type).synchronize(self.device)
        elif self.device.type == "mps" and hasattr(torch, "mps"):
            torch.mps.synchronize()
        elif self.device.type != "cpu":
            self.network[-1].bias.detach().cpu()  # With no call to wait, read what is updated last.

    def weights(self) -> list[Tensor]:
        tensors = []
        for shape, parameter in zip(self.shapes, self.network.parameters()):
            value = parameter.detach().cpu()
            if len(shape) == 4:
                value = value.reshape([shape[axis] for axis in TO_TORCH]).permute(FROM_TORCH)
            tensors.append(Tensor.of(shape, value.flatten().tolist()))
        return tensors

    def placement(self) -> str:
        return device_id(next(self.network.parameters()).device)

    def peak_device_bytes(self) -> int | None:
        if self.device.type in ("cuda", "xpu"):
            return int(getattr(torch, self.device.type).max_memory_allocated(self.device))
        if self.device.type == "mps" and hasattr(torch, "mps"):
            return int(torch.mps.driver_allocated_memory())
        return None


class TorchBackend(Backend):
    def describe(self) -> dict[str, Any]:
        versions = {"cuda": "cuda", "rocm": "hip", "xpu": "xpu"}
        build = {"accelerator": "cpu", "runtime": None}
        for accelerator, attribute in versions.items():
            runtime = getattr(torch.version, attribute, None)
            if runtime:
                build = {"accelerator": accelerator, "runtime": str(runtime)}
        if hasattr(torch.backends, "mps") and torch.backends.mps.is_built():
            build["accelerator"] = "metal"
        # Unlike torch.cuda.get_arch_list(), this answers when no GPU is usable.
        targets = getattr(torch._C, "_cuda_getArchFlags", lambda: None)()
        return {"version": str(torch.__version__), "build": {**build, "targets": targets.split() if targets else None}}

    def devices(self) -> list[dict[str, Any]]:
        devices: list[dict[str, Any]] = [{"id": "cpu", "kind": "cpu"}]
        for name in ("cuda", "xpu"):
            module = getattr(torch, name, None)
            for index in range(module.device_count() if module and is_available(module) else 0):
                devices.append(self._describe_gpu(name, index))
        if is_available(getattr(torch.backends, "mps", None)):
            devices.append({"id": "mps", "kind": "metal"})
        return devices + directml_devices()

    def _describe_gpu(self, name: str, index: int) -> dict[str, Any]:
        properties = getattr(torch, name).get_device_properties(index)
        kind = "rocm" if name == "cuda" and getattr(torch.version, "hip", None) else name
        device = {"id": f"{name}:{index}", "kind": kind, "name": properties.name}
        if kind == "cuda" and hasattr(properties, "uuid"):
            device["uuid"] = f"GPU-{properties.uuid}"
        return {**device, "memory_bytes": properties.total_memory}

    def exercise(self, device: str, matrix: Tensor) -> tuple[list[float], str]:
        values, ones = (tensor.to(torch_device(device)) for tensor in (to_torch(matrix), torch.ones(1, 1, 3, 3)))
        result = nn.functional.conv2d((values @ values)[None, None], ones)
        return result.cpu().flatten().tolist(), device_id(result.device)

    def trainer(self, device: str, job: Job) -> Trainer:
        return TorchTrainer(device, job)


BACKEND = TorchBackend()
