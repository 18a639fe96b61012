"""Everything about the machine that needs no Python environment."""

import threading

from diagnostics.probes.nvidia import probe_nvidia
from diagnostics.probes.system import probe_system
from diagnostics.probes.variables import probe_variables
from diagnostics.report.facts import Facts


def probe_machine(cancel: threading.Event | None = None) -> Facts:
    driver, gpus = probe_nvidia(cancel)
    return Facts(system=probe_system(), gpus=gpus, nvidia=driver, variables=probe_variables())
