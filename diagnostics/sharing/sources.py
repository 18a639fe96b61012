"""A report by its stored id, as `latest`, or from a file."""

import os
import re
from pathlib import Path

from diagnostics.errors import InputError
from diagnostics.report import codec
from diagnostics.report.facts import Facts
from diagnostics.report.model import Report
from diagnostics.sharing.store import Store
from diagnostics.text import read_text_file

LARGEST_FILE_BYTES = 20 * 2**20
EMBEDDED = '<script type="application/json" id="rigcheck-report">'


def load_report(name: str) -> Report:
    if not (os.path.isfile(name) or any(mark in name for mark in "./\\")):
        return Store().load(name)
    return _report_in(read_text_file(Path(name), LARGEST_FILE_BYTES), name)


def _report_in(text: str, name: str) -> Report:
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if EMBEDDED in text:
        text = text.partition(EMBEDDED)[2].partition("</script>")[0]
    return codec.decode(text, name)


def load_facts(path: Path) -> Facts:
    """Someone's machine, from their report or from any paste."""
    from diagnostics.pastes.reading import read_paste

    text = read_text_file(path, LARGEST_FILE_BYTES)
    if EMBEDDED in text or re.match(r'\s*\{\s*"format"', text):
        return _report_in(text, str(path)).facts
    facts = read_paste(text)
    if not (facts.system.os or facts.gpus):
        raise InputError(f"{path} shows neither a system nor a GPU. Add the output of nvidia-smi, or of collect_env.")
    return facts
