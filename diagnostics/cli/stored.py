"""`results` and `export`."""

import os
import sys
from pathlib import Path

import click
import msgspec

from diagnostics.errors import InputError
from diagnostics.report.wording import counted
from diagnostics.sharing.export import FORMATS, export, file_name
from diagnostics.sharing.sources import load_report
from diagnostics.sharing.store import Store
from diagnostics.text import printable


def show_list(as_json: bool) -> None:
    summaries = Store().summaries()
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(summaries)))
    elif not summaries:
        click.echo("No report is stored yet. Run `rigcheck bench` to make one.")
    else:
        lines = (f"{s.id}  {s.created.astimezone():%Y-%m-%d %H:%M}  {s.kind:<11}  {s.verdict}" for s in summaries)
        click.echo(printable("\n".join(lines)))


def delete(names: tuple[str, ...]) -> None:
    Store().delete(*names)
    click.echo(f"Deleted {counted(len(set(names)), 'report')}.", err=True)


def export_report(name: str, file_format: str | None, output: Path | None, redacted: bool) -> None:
    report = load_report(name)
    ending = output.suffix[1:].lower() if output else ""
    file_format = file_format or (ending if ending in FORMATS else "html")
    content = export(report, file_format, redacted=redacted)
    if output is None and file_format == "html" and sys.stdout.isatty():
        output = Path(file_name(report, file_format))
    if output is None or str(output) == "-":
        click.echo(content, nl=False)
        return
    try:
        _write(output, content)
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {printable(str(output))}", err=True)


def _write(path: Path, content: bytes) -> None:
    """An earlier file is replaced only by a whole new one, even on a full disk."""
    if not path.is_file():
        path.write_bytes(content)
        return
    draft = path.resolve().with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)
