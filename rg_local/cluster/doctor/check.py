"""The result of one check."""

from typing import Literal

from rg_local.util.records import Record


class Check(Record):
    name: str
    outcome: Literal["ok", "warning", "failed"]
    detail: str
    """What was found. Unless it is ok, this ends with the fix."""


def ok(name: str, detail: str) -> Check:
    return Check(name=name, outcome="ok", detail=detail)


def warning(name: str, detail: str) -> Check:
    return Check(name=name, outcome="warning", detail=detail)


def failed(name: str, detail: object) -> Check:
    return Check(name=name, outcome="failed", detail=str(detail))
