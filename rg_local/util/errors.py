"""Errors whose message is meant for the user: each names the cause and, where known, the fix."""

import re

from pydantic import ValidationError


class RgLocalError(Exception):
    """An error that stops the whole command. Everything finished before it is saved."""


class TraceError(Exception):
    """An error in reading or judging one trace. The other traces go on."""


def describe_invalid(error: ValidationError) -> str:
    """Put pydantic's validation errors on one line, without its links and type codes."""
    findings = []
    for finding in error.errors():
        where = ".".join(str(part) for part in finding["loc"])
        message = finding["msg"].removeprefix("Value error, ")
        findings.append(f"{where}: {message}" if where else message)
    return "; ".join(findings)


def one_line(text: object, limit: int = 400) -> str:
    """Make untrusted text safe and short enough for one line of a terminal message."""
    line = "".join(c if c.isprintable() else "?" for c in " ".join(str(text).split()))
    return line if len(line) <= limit else line[:limit] + "..."


def printable(text: str) -> str:
    """Replace the control characters in untrusted text with "?", keeping newlines and tabs."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", "?", text)
