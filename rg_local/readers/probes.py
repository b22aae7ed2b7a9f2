"""Reads the probes that a row brings: answers that someone else forced along the trace."""

from itertools import pairwise

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from rg_local.readers.values import unpacked
from rg_local.traces.record import Probe
from rg_local.util.errors import TraceError, describe_invalid, one_line


class _Given(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    position: float = Field(ge=0, le=1)
    tokens: int = Field(ge=0)
    answer: str | None
    probability: float | None = Field(None, ge=0, le=1)
    # A table format such as Parquet has null where a probe lacks a field that another has.
    decoded: int | None = Field(None, ge=0)
    scheduled: bool | None = None


_LIST = TypeAdapter(list[_Given])


def looks_like_probes(item: object) -> bool:
    """Whether an item of a column named `probes` is meant as one of ours."""
    return isinstance(item, dict) and "answer" in item and bool({"position", "tokens"} & {*item})


def read_probes(value: object) -> list[Probe] | None:
    """Parse a row's probes, and put them in order. An empty value gives None."""
    if (items := unpacked(value)) in (None, "", []):
        return None
    try:
        given = sorted(_LIST.validate_python(items), key=lambda p: (p.position, p.tokens))
    except ValidationError as error:
        raise _invalid(one_line(describe_invalid(error), 160)) from None
    if any(a.tokens > b.tokens for a, b in pairwise(given)):
        raise _invalid("`tokens` falls where `position` rises")
    if len({probe.position for probe in given}) < len(given):
        raise _invalid("two of them have the same `position`")
    return [
        Probe(
            position=probe.position,
            tokens=probe.tokens,
            answer=probe.answer or None,
            probability=probe.probability,
            decoded=probe.decoded or 0,
            scheduled=probe.scheduled is not False,
        )
        for probe in given
    ]


def _invalid(cause: str) -> TraceError:
    return TraceError(
        f"its probes cannot be read ({cause}); each needs a `position` from 0 to 1, `tokens` and "
        "an `answer`, or leave them out with --field probes="
    )
