"""TensorFlow 2: one `tf.function` graph a step, without XLA."""

from __future__ import annotations

import contextlib
import importlib.util
import os
from typing import Any

import tensorflow as tf

from ..interface import Backend, Job, Tensor, Trainer

# Otherwise TensorFlow reserves all memory of every GPU. It is read when the first device starts.
os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"


def to_tensorflow(tensor: Tensor) -> Any:
    """Decoded on the CPU, which alone has the kernel, and copied to the current device."""
    with tf.device("/CPU:0"):
        values = tf.reshape(tf.io.decode_raw(tensor.values.tobytes(), tf.float32), tensor.shape)
    return tf.identity(values)


def device_id(tensor: Any) -> str:
    spec = tf.DeviceSpec.from_string(tensor.device)
    return "cpu" if spec.device_type == "CPU" else f"{spec.device_type.lower()}:{spec.device_index}"


def device_name(device: str) -> str:
    return "CPU:0" if device == "cpu" else device.upper()


def forward(layers: list[dict[str, Any]], variables: list[Any], values: Any) -> Any:
    weights = iter(variables)
    for layer in layers:
        kind = layer["kind"]
        if kind == "conv":
            padding = "SAME" if layer["padding"] else "VALID"
            values = tf.nn.bias_add(tf.nn.conv2d(values, next(weights), 1, padding), next(weights))
        elif kind == "dense":
            kernel = next(weights)
            rows = tf.reshape(values, (values.shape[0], -1))
            values = tf.nn.bias_add(rows @ tf.reshape(kernel, (-1, kernel.shape[-1])), next(weights))
        elif kind in ("avg_pool", "max_pool"):
            values = getattr(tf.nn, kind + "2d")(values, 2, 2, "VALID")
        else:
            values = getattr(tf.nn, kind)(values)
    return values


class TensorFlowTrainer(Trainer):
    mode = "graph"

    def __init__(self, device: str, job: Job) -> None:
        if hasattr(tf.config.experimental, "enable_tensor_float_32_execution"):
            tf.config.experimental.enable_tensor_float_32_execution(False)
        self.device = device_name(device)
        with tf.device(self.device):
            self.variables = [tf.Variable(to_tensorflow(tensor)) for tensor in job.weights]
            self.images = [to_tensorflow(batch) for batch in job.images]
            self.labels = [tf.identity(tf.constant(batch, tf.int64)) for batch in job.labels]

        def update(images: Any, labels: Any) -> Any:
            with tf.device(self.device):
                with tf.GradientTape() as tape:
                    logits = forward(job.layers, self.variables, images)
                    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
                for variable, gradient in zip(self.variables, tape.gradient(loss, self.variables)):
                    variable.assign_sub(job.learning_rate * gradient)
            return loss

        # A fixed signature rules out retracing inside the timed blocks.
        signature = [tf.TensorSpec.from_tensor(batches[0]) for batches in (self.images, self.labels)]
        self.update = tf.function(update, input_signature=signature, autograph=False)

    def step(self, batch: int) -> Any:
        return self.update(self.images[batch], self.labels[batch])

    def synchronize(self) -> None:
        # A read queues behind the updates on every kind of device; plug-ins lack sync_devices().
        self.variables[-1].numpy()

    def weights(self) -> list[Tensor]:
        return [Tensor.of(variable.shape, variable.numpy().tobytes()) for variable in self.variables]

    def placement(self) -> str:
        return device_id(self.variables[0])

    def peak_device_bytes(self) -> int | None:
        if self.device != "CPU:0":
            with contextlib.suppress(AttributeError, ValueError):  # Old releases and plug-ins keep no count.
                return int(tf.config.experimental.get_memory_info(self.device)["peak"]) or None
        return None


class TensorFlowBackend(Backend):
    def __init__(self) -> None:
        if not tf.executing_eagerly():
            tf.compat.v1.enable_eager_execution()

    def describe(self) -> dict[str, Any]:
        info: dict[str, Any] = getattr(tf.sysconfig, "get_build_info", dict)()
        accelerator = "cuda" if tf.test.is_built_with_cuda() else "cpu"
        runtime = str(info.get("cuda_version", ""))
        build = {
            "accelerator": "rocm" if info.get("is_rocm_build") else accelerator,
            "runtime": runtime if "." in runtime else None,  # Windows builds give a DLL suffix instead.
            "targets": list(info.get("cuda_compute_capabilities", [])) or None,
        }
        return {"version": tf.__version__, "build": build}

    def devices(self) -> list[dict[str, Any]]:
        devices: list[dict[str, Any]] = [{"id": "cpu", "kind": "cpu"}]
        built_for = self.describe()["build"]["accelerator"]
        for family in ("GPU", "XPU"):
            for index, device in enumerate(tf.config.experimental.list_physical_devices(family)):
                details: Any = getattr(tf.config.experimental, "get_device_details", lambda _: {})(device)
                name = details.get("device_name")
                if family == "XPU":
                    kind = "xpu"
                elif name == "METAL":
                    kind, name = "metal", None
                else:
                    kind = "plugin" if built_for == "cpu" else built_for
                devices.append({"id": f"{family.lower()}:{index}", "kind": kind, "name": name})
        return devices

    def exercise(self, device: str, matrix: Tensor) -> tuple[list[float], str]:
        with tf.device(device_name(device)):
            values = to_tensorflow(matrix)
            result = tf.nn.conv2d((values @ values)[None, :, :, None], tf.ones((3, 3, 1, 1)), 1, "VALID")
        return result.numpy().ravel().tolist(), device_id(result)

    def trainer(self, device: str, job: Job) -> Trainer:
        return TensorFlowTrainer(device, job)

    def build_model(self) -> None:
        if importlib.util.find_spec("keras") is not None:
            with tf.device("/CPU:0"):
                tf.keras.Sequential([tf.keras.layers.Dense(1)]).build((1, 1))


BACKEND = TensorFlowBackend()
