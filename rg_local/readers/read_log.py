"""How an input was read: what `preview` shows, and what `analyze` warns of."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

from rg_local.config.settings import FieldName
from rg_local.util.errors import one_line


@dataclass(eq=False)
class ReadLog:
    """Collects the formats, fields and warnings that come up while a file is read."""

    formats: set[str] = field(default_factory=set)
    layouts: set[str] = field(default_factory=set)
    fields: dict[str, set[str]] = field(default_factory=dict)
    """For each role, the fields that filled it."""
    unused_golds: set[str] = field(default_factory=set)
    """The fields that look like a gold answer, and are not read as one."""
    scores: set[str] = field(default_factory=set)
    """The fields with a harness's verdict, which our own grade replaces."""
    names_model: bool = False
    """Whether the rows or the user named the model, so that its name is not only the file's."""
    markers: Counter[str] = field(default_factory=Counter)
    """How many traces had their reasoning separated from their answer in each way."""
    semicolons: bool = False
    """Whether this is a table from a region that writes decimal commas."""
    label: str = ""
    """The file's name, as messages give it."""
    place: str = ""
    """The file and row that are being read now, for warnings."""
    file: str = ""
    """The path of that file within the input, if the input is a folder."""
    cautions: dict[str, None] = field(default_factory=dict)
    """The warnings that stay with the run, in the order in which they first came."""
    counted: dict[str, tuple[int, str]] = field(default_factory=dict)
    """For each warning, how often it applied, and where it first did."""

    def warn(self, text: str, times: int = 1) -> None:
        """Record a warning. Repeats are only counted, and the first one's place is kept."""
        count, first = self.counted.get(text, (0, self.place))
        self.counted[text] = count + times, first

    def caution(self, text: str, times: int = 1) -> None:
        """Record a sign of misreading. Statistics and reports repeat it, so quote no trace."""
        self.warn(text, times)
        self.cautions[f"{text}."] = None

    def caution_once(self, text: str) -> None:
        """Record a caution that is about the whole file."""
        self.counted.setdefault(text, (1, self.label))
        self.cautions[f"{text}."] = None

    def merge(self, logs: Iterable["ReadLog"]) -> None:
        """Add the warnings and the cautions of other logs to this one's."""
        for log in logs:
            self.cautions |= log.cautions
            for text, (count, place) in log.counted.items():
                self.place = place
                self.warn(text, count)

    def warnings(self) -> list[str]:
        """Return each distinct warning once, with its count and where it first applied."""
        return [
            f"{text} ({first})." if count == 1 else f"{text} ({count} times, first at {first})."
            for text, (count, first) in self.counted.items()
        ]

    def field_lines(self) -> list[str]:
        """Say which field was read for each role, and which were passed over."""
        roles = (role for role in get_args(FieldName) if role in self.fields)
        lines = [f"{role} <- {_joined(self.fields[role])}" for role in roles]
        if self.scores:
            lines.append(f"not used as the verdict, since we grade: {_joined(self.scores)}")
        if unused := self.unused_golds - self.fields.get("gold", set()):
            lines.append(f"not used as the gold: {_joined(unused)}")
        return lines


def _joined(paths: set[str]) -> str:
    return one_line(", ".join(sorted(paths)), 200)
