"""The environment variables that matter. No other is ever read into a report."""

import os

from diagnostics.text import printable

ALLOWED = """
    CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER NVIDIA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES
    OMP_NUM_THREADS MKL_NUM_THREADS OMP_WAIT_POLICY
""".split()


def probe_variables() -> dict[str, str]:
    return {name: printable(os.environ[name]) for name in ALLOWED if name in os.environ}
