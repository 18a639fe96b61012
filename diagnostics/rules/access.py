"""A GPU that works, but that this process may not have."""

from collections.abc import Iterator

from diagnostics.knowledge import visibility
from diagnostics.knowledge.hardware import training_gpus
from diagnostics.report.facts import Facts
from diagnostics.report.wording import counted
from diagnostics.rules import commands, context
from diagnostics.rules.context import NO_GPU
from diagnostics.rules.registry import Diagnosis, Layer, rule

NO_DRIVER = f"{NO_GPU} driver-missing driver-too-old driver-stuck-after-suspend"


@rule(
    "scheduler-no-gpu-allocated",
    Layer.ACCESS,
    explains=f"{NO_DRIVER} gpu-hidden-by-env env-var-invalid gpu-permission-denied",
)
def scheduler_no_gpu_allocated(facts: Facts) -> Iterator[Diagnosis]:
    """Slurm gives a job only the GPUs that it asks for, and hides the rest. Choosing a GPU partition does not
    ask for one."""
    if facts.system.slurm is None or facts.system.slurm.gpus != 0 or context.reaches_gpu(facts):
        return
    evidence = [*context.unreachable_driver(facts), *facts.signs("no-devices-listed")]
    if facts.source == "paste":
        evidence += context.missed_gpu(facts)
    is_open = facts.nvidia.state == "working" and visibility.cuda_order(facts) and any(g.uuid for g in facts.gpus)
    is_fault = evidence or (facts.source == "machine" and training_gpus(facts) and not is_open)
    if is_fault or facts.source == "machine":
        yield Diagnosis(
            "This Slurm job asked for no GPU",
            [*evidence, "No GPU is among the job's resources."],
            "Submit it again with this line in its script, or with the same option to srun or salloc:"
            + commands.lines("#SBATCH --gres=gpu:1"),
            severity="error" if is_fault else "info",
        )


@rule("container-without-gpu", Layer.ACCESS, explains=f"{NO_DRIVER} cuda-library-missing")
def container_without_gpu(facts: Facts) -> Iterator[Diagnosis]:
    """A container sees a GPU only if it is handed one when it starts. The driver stays on the host, and must
    not be installed in the image."""
    system, refused = facts.system, facts.signs("container-has-no-runtime")
    if not (system.container or refused) or context.reaches_gpu(facts):
        return
    missed = context.missed_gpu(facts) if facts.source == "paste" else []
    mps = facts.signs("mps-unavailable", "built-without-mps")
    is_mac_host = (
        facts.gpus_of("apple")
        or system.os == "macos"
        or ("linuxkit" in (system.kernel or "") and system.architecture == "arm64")
    )
    if mps or (is_mac_host and (missed or refused or facts.signs("built-without-cuda", "no-nvidia-driver"))):
        yield Diagnosis(
            "A Linux container on a Mac cannot use its GPU",
            [*mps, *missed, *refused],
            "No option changes this. Install the framework on macOS itself, outside the container.",
            why="Containers on a Mac run in a Linux virtual machine, which has no access to Metal.",
        )
        return
    amd = [gpu for gpu in training_gpus(facts) if gpu.vendor == "amd"]
    evidence = [*refused, *context.unreachable_driver(facts), *facts.signs("no-compute-library", "no-kfd")]
    if amd and facts.runtimes.kfd is False:
        evidence += [context.gpu_line(amd[0]), "/dev/kfd is not in the container."]
    is_unexplained = facts.nvidia.state != "working" and not facts.signs(
        "no-permission", "driver-mismatch", "system-not-ready", "driver-too-old"
    )
    is_rocm = any(item.build.accelerator == "rocm" for item in facts.environment.frameworks)
    is_cpu_build = any(item.build.accelerator == "cpu" for item in facts.environment.frameworks)
    lost = facts.signs("nvml-unknown-error")
    if lost or (facts.nvidia.state == "failed" and facts.gpus_of("nvidia")):
        yield Diagnosis(
            "The container has lost its GPU",
            lost or [f"NVML: {facts.nvidia.error}"],
            "Restart the container. The host took the device away, which a `systemctl daemon-reload` can do.",
        )
    elif evidence or (missed and is_unexplained and not is_cpu_build and not facts.device_files):
        fix = (
            "Install the NVIDIA Container Toolkit on the host, and start the container with the option below. In "
            "Compose, reserve a device with capabilities [gpu, compute, utility]. Apptainer's option is --nv."
            + commands.lines("--gpus all")
        )
        if amd or is_rocm or facts.signs("no-kfd"):
            fix = "Start the container with:" + commands.lines("--device /dev/kfd --device /dev/dri --group-add video")
        shown = [context.variable_line(facts, f"NVIDIA_{name}") for name in ("VISIBLE_DEVICES", "DRIVER_CAPABILITIES")]
        yield Diagnosis("The container was not given the GPU", [*evidence, *missed, *shown], fix)


@rule("gpu-permission-denied", Layer.ACCESS, explains=f"{NO_DRIVER} intel-runtime-missing opencl-runtime-missing")
def gpu_permission_denied(facts: Facts) -> Iterator[Diagnosis]:
    """Programs reach a GPU through its files in /dev. Without the right to open them, they see no GPU."""
    vendors = {gpu.vendor for gpu in training_gpus(facts)}
    is_paste, signs = facts.source == "paste", facts.signs("no-permission", "works-as-root")
    closed = [file for file in facts.device_files if not file.accessible and (is_paste or file.vendor in vendors)]
    is_refused = facts.nvidia.state == "no-permission" and not facts.system.wsl
    if (signs or closed or is_refused) and not context.reaches_gpu(facts):
        stated = [sign.details["group"] for sign in signs if sign.details.get("group", "").isalnum()]
        groups = [file.group for file in closed if file.group and file.group != "root"] or ([] if closed else stated)
        fix = "Join the group that owns the files, then log out and in again:" + commands.lines(
            f"sudo usermod -aG {commands.quote(','.join(dict.fromkeys(groups or ['render', 'video'])), 'bash')} $USER"
        )
        if any(file.group in (None, "root") for file in closed):
            fix = (
                f"Only root may use {closed[0].path}, so joining a group will not help. Have the administrator add "
                "a udev rule that gives it mode 0660 and the render group, and put you in that group."
            )
        lines = [f"{file.path} (group {file.group or 'none'}) is closed to this user." for file in closed]
        yield Diagnosis(
            "You have no permission to use the GPU",
            [*signs, *lines, f"NVML: {facts.nvidia.error}" if is_refused else None],
            fix,
        )


@rule("gpu-hidden-by-env", Layer.ACCESS, explains=f"{NO_GPU} env-var-invalid")
def gpu_hidden_by_env(facts: Facts) -> Iterator[Diagnosis]:
    """These variables choose which GPUs a program may see, numbered from 0. An empty value, a word, or a number
    that no GPU has leaves it none, and it trains on the CPU."""
    missed = context.missed_gpu(facts)
    vendor = "amd" if context.only_other_vendors(facts) or "HIP" in "".join(facts.variables) else "nvidia"
    if facts.source == "machine":
        vendor = next((gpu.vendor for gpu in training_gpus(facts)), "")
    gpus = [gpu for gpu in facts.gpus if gpu.vendor == vendor]
    names = {"nvidia": ("CUDA_VISIBLE_DEVICES",), "amd": visibility.AMD_VARIABLES}.get(vendor, ())
    is_relevant = missed or (facts.source == "machine" and gpus) or (gpus and facts.signs("cuda-unavailable"))
    for name in (
        [name for name in names if name in facts.variables] if is_relevant and not context.reaches_gpu(facts) else []
    ):
        entries = visibility.entries(facts.variables[name])
        left = visibility.select(facts.variables[name], gpus) if gpus else None
        is_beyond = left is None and gpus and entries and isinstance(entries[0], int) and entries[0] >= len(gpus)
        if name == "CUDA_VISIBLE_DEVICES" and vendor == "amd" and "HIP_VISIBLE_DEVICES" in facts.variables:
            continue
        if (
            not entries
            or left == []
            or (is_beyond and missed)
            or (vendor == "amd" and gpus and visibility.rocm_order(facts) == [])
        ):
            count = f"The machine has {counted(len(gpus), 'GPU')}, numbered from 0." if gpus else None
            yield Diagnosis(
                f"{name} hides {context.your_gpu(facts)}",
                [context.variable_line(facts, name), count, *missed],
                "Unset it, and remove it from the script or start-up file that sets it:"
                + commands.unset_variable(facts, name),
            )
            break
    for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        if facts.variables.get(name) == "cpu" and facts.environment.framework("jax") and training_gpus(facts, "jax"):
            fix = "Unset it:" + commands.unset_variable(facts, name)
            yield Diagnosis(f"{name} keeps JAX off the GPU", [context.variable_line(facts, name)], fix, "jax")


@rule("gpu-number-invalid", Layer.RUN_TIME)
def gpu_number_invalid(facts: Facts) -> Iterator[Diagnosis]:
    """The program asks for a GPU number that it does not have. The visible GPUs are always numbered from 0,
    whatever CUDA_VISIBLE_DEVICES calls them."""
    if signs := facts.signs("bad-ordinal"):
        yield Diagnosis(
            "The program asks for a GPU number that does not exist",
            [*signs, context.variable_line(facts, "CUDA_VISIBLE_DEVICES")],
            "Use cuda:0 for the first visible GPU, and start no more processes than there are GPUs.",
        )
