"""A report by its stored id, as `latest`, or from a file."""

import os
from pathlib import Path

from diagnostics.errors import InputError
from diagnostics.report import codec
from diagnostics.report.model import Report
from diagnostics.sharing.store import Store
from diagnostics.text import read_text_file

LARGEST_FILE_BYTES = 20 * 2**20
EMBEDDED = '<script type="application/json" id="rigcheck-report">'


def load_report(name: str) -> Report:
    if not (os.path.isfile(name) or any(mark in name for mark in "./\\")):
        return Store().load(name)
    text = read_text_file(Path(name), LARGEST_FILE_BYTES)
    if not text.strip():
        raise InputError(f"{name} is empty.")
    if EMBEDDED in text:
        text = text.partition(EMBEDDED)[2].partition("</script>")[0]
    return codec.decode(text, name)
