"""The result of one check."""

from typing import Literal

from rg_local.util.records import Record


class Check(Record):
    """One line of the doctor's output: what was checked, the outcome and the details."""

    name: str
    outcome: Literal["ok", "warning", "failed"]
    detail: str
    """What was found. Unless it is ok, this ends with the fix."""


def ok(name: str, detail: str) -> Check:
    """Report a check that passed."""
    return Check(name=name, outcome="ok", detail=detail)


def warning(name: str, detail: str) -> Check:
    """Report a problem that does not make `doctor` fail."""
    return Check(name=name, outcome="warning", detail=detail)


def failed(name: str, detail: object) -> Check:
    """Report a problem that makes `doctor` fail. `detail` may be an exception."""
    return Check(name=name, outcome="failed", detail=str(detail))
