"""`explain`."""

import sys
from pathlib import Path

import click

from diagnostics.cli import terminal
from diagnostics.pastes.reading import LARGEST_PASTE_BYTES
from diagnostics.runs.explaining import explain
from diagnostics.sharing.store import keep
from diagnostics.text import decode_text, read_text_file


def explain_and_show(file: Path, as_json: bool, redacted: bool) -> int:
    if str(file) == "-":
        if sys.stdin.isatty():
            click.echo(
                f"Paste the text, then press {'Ctrl-Z and Enter' if sys.platform == 'win32' else 'Ctrl-D'}.", err=True
            )
        text = decode_text(sys.stdin.buffer.read(LARGEST_PASTE_BYTES + 1), "The input", LARGEST_PASTE_BYTES)
    else:
        text = read_text_file(file, LARGEST_PASTE_BYTES)
    report = explain(text)
    terminal.show(report, as_json, redacted, keep(report))
    return int(report.has_error)
