"""The commands and their options."""

import sys
from pathlib import Path
from typing import Any

import click

from diagnostics import __version__
from diagnostics.backends import BACKENDS
from diagnostics.errors import InputError
from diagnostics.text import printable

PYTHON_HELP = "An interpreter, or an environment's folder. Default: the `python` of your shell."
json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, and nothing else.")
redact_option = click.option(
    "--no-redact", "redacted", flag_value=False, default=True, help="Keep names, home paths and hardware ids."
)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"rigcheck: {printable(str(error))}", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            sys.exit(130)


@click.group(cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next free one.")
@click.option("--no-browser", is_flag=True, help="Only print the dashboard's link.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Another name by which it is reached.")
@click.version_option(__version__, prog_name="rigcheck")
@click.pass_context
def main(context: click.Context, port: int | None, no_browser: bool, host: str, allow_host: tuple[str, ...]) -> None:
    """Is your GPU really training? If not, why, what fixes it, and how fast is it?

    With no command, this opens the dashboard.
    """
    if context.invoked_subcommand is None:
        context.obj(host=host, port=port, allowed_hosts=allow_host, open_browser=not no_browser)


@main.command()
@click.option("--python", metavar="PATH", help=PYTHON_HELP)
@click.option("--quick", is_flag=True, help="Read the files only, and import no framework.")
@json_option
@redact_option
def check(python: str | None, quick: bool, as_json: bool, redacted: bool) -> None:
    """Diagnose this machine and a Python environment."""
    from diagnostics.cli.running import run_and_show
    from diagnostics.runs.run import Request

    sys.exit(
        run_and_show(
            Request("quick check" if quick else "check", () if python is None else (python,)), as_json, redacted
        )
    )


@main.command()
@click.argument("file", type=click.Path(path_type=Path))
@json_option
@redact_option
def explain(file: Path, as_json: bool, redacted: bool) -> None:
    """Diagnose an error, a log or a tool's output. `-` reads standard input."""
    from diagnostics.cli.explaining import explain_and_show

    sys.exit(explain_and_show(file, as_json, redacted))


@main.command()
@click.argument("suite", type=click.Choice(["train"]), default="train")
@click.option("--python", multiple=True, metavar="PATH", help=PYTHON_HELP + " Repeat it to compare several.")
@click.option("--backend", multiple=True, type=click.Choice(list(BACKENDS)), help="Only these backends.")
@click.option("--device", multiple=True, metavar="NAME", help="Only these devices: cpu, gpu, cuda:0, mps...")
@json_option
@redact_option
def bench(
    suite: str,
    python: tuple[str, ...],
    backend: tuple[str, ...],
    device: tuple[str, ...],
    as_json: bool,
    redacted: bool,
) -> None:
    """Check, then time and verify a real training on every device."""
    from diagnostics.cli.running import run_and_show
    from diagnostics.runs.run import Request

    sys.exit(run_and_show(Request("bench", python, backend, device), as_json, redacted))


@main.command()
@click.option("--delete", multiple=True, metavar="ID", help="Delete this report, or `latest`.")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def results(delete: tuple[str, ...], as_json: bool) -> None:
    """List or delete stored reports."""
    from diagnostics.cli import stored

    if delete:
        stored.delete(delete)
    else:
        stored.show_list(as_json)


@main.command()
@click.argument("report")
@click.option(
    "--format", "file_format", type=click.Choice(["html", "json"]), help="Default: by FILE's ending, or html."
)
@click.option("-o", "--output", metavar="FILE", type=click.Path(path_type=Path), help="`-` is standard output.")
@redact_option
def export(report: str, file_format: str | None, output: Path | None, redacted: bool) -> None:
    """Write a redacted copy of REPORT: a stored id, `latest` or a file."""
    from diagnostics.cli import stored

    stored.export_report(report, file_format, output, redacted)
