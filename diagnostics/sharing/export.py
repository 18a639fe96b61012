"""Every way out of the machine passes through here, and so through redaction."""

from diagnostics.report import codec
from diagnostics.report.model import Report
from diagnostics.report.redaction import redact

FORMATS = {"html": "text/html", "json": "application/json"}


def export(report: Report, file_format: str, *, redacted: bool = True) -> bytes:
    shared = redact(report) if redacted else report
    if file_format == "json":
        return codec.to_json(shared).encode()
    from diagnostics.sharing.page import to_html  # Brings plotly.

    return to_html(shared).encode()


def file_name(report: Report, file_format: str) -> str:
    """An id from someone else's file must not be able to name a folder."""
    return f"rigcheck-{''.join(filter(str.isalnum, report.id))[:32]}.{file_format}"
