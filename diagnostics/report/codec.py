"""Reports to and from JSON."""

import msgspec

from diagnostics.errors import InputError
from diagnostics.report.model import FORMAT, Report


class _Header(msgspec.Struct):
    format: int


def encode(report: Report) -> bytes:
    return msgspec.json.encode(report)


def to_json(report: Report) -> str:
    return msgspec.json.format(encode(report), indent=2).decode() + "\n"


def decode(content: bytes | str, source: str) -> Report:
    try:
        version = msgspec.json.decode(content, type=_Header).format
        if version > FORMAT:
            raise InputError(
                f"{source} is a format {version} report, and this rigcheck reads up to format {FORMAT}. "
                "Upgrade rigcheck to open it."
            )
        return msgspec.json.decode(content, type=Report)
    except (msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{source} is JSON, but not a rigcheck report: {error}.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{source} is cut short, or is not a rigcheck report: {error}.") from None
