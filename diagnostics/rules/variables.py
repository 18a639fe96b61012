"""Environment variables whose values are ignored, or break a framework."""

import re
from collections.abc import Iterator

from diagnostics.knowledge import visibility
from diagnostics.report.facts import Facts
from diagnostics.rules import commands, context
from diagnostics.rules.registry import Diagnosis, Layer, rule

FRACTION = r"0?\.\d+|[01](\.0*)?|[1-9]\.\d+"
ALLOCATOR_OPTION = r"\s*(expandable_segments:(True|False)|(?!expandable_segments)\w+:(\[.*\]|[\w.]+))\s*"
# name: (the values that are understood, what happens to others, a value to suggest)
FORMS = {
    "TF_FORCE_GPU_ALLOW_GROWTH": ("true|false", "TensorFlow reads only lower-case true and false.", "true"),
    "TF_USE_LEGACY_KERAS": ("true|True|1|false|False|0|", "TensorFlow reads only 1, true and True as on.", "1"),
    "XLA_PYTHON_CLIENT_PREALLOCATE": (
        "(?i:true)|1|false|False|0|",
        "JAX reads only false, False and 0 as off.",
        "false",
    ),
    "XLA_PYTHON_CLIENT_ALLOCATOR": ("(?i)default|platform|bfc|cuda_async|vmm|address", "JAX raises on it.", None),
    "XLA_PYTHON_CLIENT_MEM_FRACTION": (FRACTION + "|", "JAX wants a share, such as 0.5.", None),
    "XLA_CLIENT_MEM_FRACTION": (FRACTION + "|", "JAX wants a share, such as 0.5.", None),
    "CUDA_DEVICE_ORDER": ("PCI_BUS_ID|FASTEST_FIRST", "CUDA knows only PCI_BUS_ID and FASTEST_FIRST.", "PCI_BUS_ID"),
    "HSA_OVERRIDE_GFX_VERSION": (r"\d+\.\d+\.\d+|", "ROCm wants three numbers, such as 10.3.0.", None),
    "PYTORCH_CUDA_ALLOC_CONF": (
        f"({ALLOCATOR_OPTION}(,|$))*",
        "PyTorch wants name:value pairs, with True and False.",
        None,
    ),
    "PYTORCH_ALLOC_CONF": (f"({ALLOCATOR_OPTION}(,|$))*", "PyTorch wants name:value pairs, with True and False.", None),
    "PYTORCH_ENABLE_MPS_FALLBACK": (r"\d+", "PyTorch wants 0 or 1.", "1"),
    "KERAS_BACKEND": (
        r"tensorflow|jax|torch|numpy|openvino|mlx|theano|cntk|\w+\.[\w.]+|",
        "Keras has no such backend.",
        None,
    ),
    "OMP_NUM_THREADS": (r"\s*([1-9]\d*,?)*\s*", "OpenMP wants a positive number.", None),
}


def problems(variables: dict[str, str]) -> Iterator[tuple[str, str, str | None]]:
    for name, value in variables.items():
        if name in visibility.AMD_VARIABLES and not visibility.is_well_formed(value):
            yield name, "It must be GPU numbers or UUIDs, each once, with commas between.", None
        elif name in FORMS and not re.fullmatch(FORMS[name][0], value[:200]):
            _, reason, suggestion = FORMS[name]
            means_off = value.lower() in ("0", "false", "no", "off", "") and suggestion != "false"
            yield name, reason, None if means_off else suggestion
    if variables.get("XLA_CLIENT_MEM_FRACTION") and variables.get("XLA_PYTHON_CLIENT_MEM_FRACTION"):
        yield "XLA_PYTHON_CLIENT_MEM_FRACTION", "JAX raises when XLA_CLIENT_MEM_FRACTION is set too.", None


@rule(
    "env-var-invalid",
    Layer.PYTHON,
    severity="warning",
    explains="framework-crashed gpu-memory-preallocated gpu-not-visible",
)
def env_var_invalid(facts: Facts) -> Iterator[Diagnosis]:
    """The frameworks accept only exact spellings in their variables. Anything else is ignored without a word, or
    stops them from starting."""
    signs, found = facts.signs("bad-variable"), list(problems(facts.variables))
    is_fatal = bool(context.matching(signs, "^(?!.*(could not be parsed|OMP_))"))
    is_harmful = is_fatal or bool(facts.signs("handle-failed"))
    for name, reason, suggestion in found:
        fix = "Set it like this" if suggestion else "Correct it or unset it"
        fix += ", also in the script or start-up file that sets it:"
        fix += commands.set_variable(facts, name, suggestion) if suggestion else commands.unset_variable(facts, name)
        yield Diagnosis(
            f"{name} has a value that is not understood",
            [context.variable_line(facts, name), reason, *signs[:1]],
            fix,
            severity="error" if is_harmful else None,
        )
    if signs and not found:
        fix = "Correct the variable that the message is about, or unset it."
        yield Diagnosis("A framework refuses one of its variables", signs, fix, severity="error" if is_fatal else None)
