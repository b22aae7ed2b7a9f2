"""Reads the chosen traces of a run into arrays, in one pass."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rg_local.behaviours.records import BY_INITIAL, LABELS
from rg_local.results.columns import Columns, as_label, as_number, filtered
from rg_local.results.measures import Measure
from rg_local.results.probed import Probed
from rg_local.results.result import ENGINE, WORDS
from rg_local.results.row import THRESHOLD_SHIFTS, TIMELINE_PLACES, Row
from rg_local.results.run import Run
from rg_local.statistics.groups import DEFAULT_COLUMNS, Group, Grouping
from rg_local.statistics.lengths import token_counts
from rg_local.statistics.observations import Floats, Observations, codes_of
from rg_local.util.errors import RgLocalError, one_line

MOST_CHOSEN_GROUPS = 300


@dataclass(frozen=True)
class StatsOptions:
    """Which traces to describe, and how to group and count them."""

    by: Sequence[str] = DEFAULT_COLUMNS
    picked: Sequence[str] = ()
    """The measures and the metadata columns that the user named."""
    where: Sequence[str] = ()
    any_of: Mapping[str, Sequence[str]] = field(default_factory=dict)
    tokenizer: str | None = None
    include_truncated: bool = False


@dataclass
class Totals:
    """What is summed for one group as the rows go by."""

    origins: set[tuple[str, str | None]] = field(default_factory=set)
    """The models and conditions of its attempts."""
    statuses: Counter[str] = field(default_factory=Counter)
    timelines: list[str] = field(default_factory=list)
    transitions: Floats = field(default_factory=lambda: np.zeros((len(LABELS), len(LABELS))))

    def shares_along(self, parts: int) -> dict[str, list[float]]:
        """Each behaviour's mean share in each of some equal parts of the trace."""
        initials = np.frombuffer("".join(self.timelines).encode(), np.uint8)
        initials = initials.reshape(-1, parts, TIMELINE_PLACES // parts)
        return {
            label: (initials == ord(initial)).mean(axis=(0, 2)).tolist()
            for initial, label in BY_INITIAL.items()
        }


@dataclass(frozen=True)
class Collected:
    """A run's chosen attempts."""

    data: Observations
    grouping: Grouping
    totals: list[Totals]
    measures: list[Measure]
    """The run's, and the metadata columns that were picked."""
    at_other_thresholds: list[dict[str, Floats]]
    trace_keys: list[str]
    probed: list[Probed | None]
    tokenizer: str
    cautions: list[str]


def collect(run: Run, request: StatsOptions) -> Collected:
    """Read the rows that the request chooses."""
    columns = Columns(run.measures)
    reader = _Reader(run.measures, request, columns)
    positions = []
    for position, row in filtered(run.rows(retested=True), request.where, columns, request.any_of):
        positions.append(position)
        reader.add(row)
    if not positions:
        raise RgLocalError(" ".join(["There are no traces to describe.", *run.cautions()]))
    columns.check([*request.by, *request.picked])

    values = {name: np.array(column) for name, column in reader.values.items()}
    # All traces are counted with one tokenizer, so that their lengths are comparable.
    generated = values.pop("engine tokens")
    tokenizer = request.tokenizer or (WORDS if np.isnan(generated).any() else ENGINE)
    if tokenizer == ENGINE and np.isnan(generated).any():
        raise RgLocalError("Only a study's traces have an engine's count. Name another tokenizer.")
    if tokenizer == ENGINE:
        values["tokens"] = generated
    elif tokenizer != WORDS:
        values["tokens"] = np.array(token_counts(run, tokenizer), dtype=float)[positions]

    grouping = Grouping.of(request.by, reader.groups)
    if len(grouping.groups) > MOST_CHOSEN_GROUPS and tuple(request.by) != DEFAULT_COLUMNS:
        raise RgLocalError(
            f"--by gives {len(grouping.groups)} groups, and the limit is {MOST_CHOSEN_GROUPS}. "
            "To test a number that differs from trace to trace, name it with --measure."
        )
    place = {group: index for index, group in enumerate(grouping.groups)}
    codes = {name: codes_of(labels) for name, labels in reader.labels.items()}
    codes["group"] = np.array([place[group] for group in reader.groups])
    added = [
        Measure(name, name, "A column of the input", lambda result: None, topic="metadata")
        for name in reader.fields
    ]
    return Collected(
        data=Observations.of(values, codes),
        grouping=grouping,
        totals=[reader.totals[group] for group in grouping.groups],
        measures=[*run.measures, *added],
        at_other_thresholds=[
            {n: np.array(c) for n, c in shifted.items()} for shifted in reader.shifted
        ],
        trace_keys=reader.trace_keys,
        probed=reader.probed,
        tokenizer=tokenizer,
        cautions=[*columns.cautions, *reader.cautions()],
    )


def graph_values(
    other: Run, trace_keys: Sequence[str], include_truncated: bool
) -> dict[str, Floats]:
    """Another judge's measures of the same traces, with NaN where it has no graph."""
    names = ["steps", *(measure.name for measure in other.measures if measure.reads_edges)]
    found = {
        row.trace_key: [row.measures.get(name) for name in names]
        for row in other.rows()
        if include_truncated or not row.truncated
    }
    table = np.array([found.get(key, [None] * len(names)) for key in trace_keys], dtype=float)
    return dict(zip(names, table.T, strict=True))


class _Reader:
    """Appends each row's values to compact columns, since 100,000 rows would fill a gigabyte."""

    def __init__(
        self, measures: Sequence[Measure], request: StatsOptions, columns: Columns
    ) -> None:
        self._request, self._columns = request, columns
        self._names = [measure.name for measure in measures]
        self.fields = [name for name in request.picked if columns.is_metadata(name)]
        if unusable := set(request.picked) - {*self._names, *self.fields, "tokens"}:
            raise RgLocalError(f"{min(unusable)} is no measure. To group by it, give --by.")
        if taken := {"accuracy", "cut_off"}.intersection(self.fields):
            raise RgLocalError(f"For your own column of that name, give metadata.{min(taken)}.")
        self.values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.shifted = [
            {measure.name: array("d") for measure in measures if measure.reads_edges}
            for _ in THRESHOLD_SHIFTS
        ]
        self.labels: dict[str, list[object]] = {"problem": [], "model": [], "stratum": []}
        self.groups: list[Group] = []
        self.totals: dict[Group, Totals] = defaultdict(Totals)
        self.trace_keys: list[str] = []
        self.probed: list[Probed | None] = []
        self._numbers: Counter[str] = Counter()
        self._others: dict[str, list[str]] = defaultdict(list)

    def add(self, row: Row) -> None:
        by = self._request.by
        counted = row.status == "ok" and (self._request.include_truncated or not row.truncated)
        found = {name: row.measures.get(name) if counted else None for name in self._names}
        found |= {name: self._number(row, name) for name in self.fields}
        found |= {"accuracy": row.counted_correct, "tokens": row.estimated_tokens}
        found["cut_off"] = row.truncated
        found["engine tokens"] = row.tokens if row.tokenizer == ENGINE else None
        for name, value in found.items():
            self.values[name].append(np.nan if value is None else value)
        for place, columns in enumerate(self.shifted):
            for name, column in columns.items():
                value = row.at_other_thresholds[place][name] if counted else None
                column.append(np.nan if value is None else value)

        group = tuple(as_label(self._columns.value(row, name)) for name in by)
        # Within a group of right traces, nothing could go with correctness.
        controlled = [value for name, value in zip(by, group, strict=True) if name != "correct"]
        self.groups.append(group)
        self.trace_keys.append(row.trace_key)
        self.probed.append(row.probed)
        self.labels["problem"].append(row.problem_id)
        self.labels["model"].append(row.model)
        self.labels["stratum"].append((row.model, row.condition, *controlled))
        totals = self.totals[group]
        totals.origins.add((row.model, row.condition))
        totals.statuses.update(
            [row.status, *(n for n in ("truncated", "looping") if getattr(row, n))]
        )
        totals.statuses["not_english"] += row.english is False
        if counted and row.timeline:
            totals.timelines.append(row.timeline)
            totals.transitions += row.transitions

    def _number(self, row: Row, name: str) -> float | None:
        value = self._columns.value(row, name)
        number = as_number(value)
        if number is not None:
            self._numbers[name] += 1
        elif value not in (None, ""):
            self._others[name].append(one_line(value, 40))
        return number

    def cautions(self) -> list[str]:
        """Tell of values that are no numbers. A column with no number at all is an error."""
        for name, others in self._others.items():
            if not self._numbers[name]:
                raise RgLocalError(
                    f"The column {name!r} holds no numbers, but values such as {others[0]!r}. "
                    "To compare its groups, give --by."
                )
        return [
            f"{len(others)} values of {name}, such as {others[0]!r}, are no numbers and left out."
            for name, others in self._others.items()
        ]
