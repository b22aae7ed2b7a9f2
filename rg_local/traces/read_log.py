"""How an input was read: what `preview` shows, and what `analyze` warns of."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class ReadLog:
    """Collects the formats, fields and warnings that come up while an input is read."""

    formats: set[str] = field(default_factory=set)
    layouts: set[str] = field(default_factory=set)
    fields: dict[str, set[str]] = field(default_factory=dict)
    """For each role, the fields that filled it."""
    markers: Counter[str] = field(default_factory=Counter)
    """How many traces had their reasoning separated from their answer in each way."""
    semicolons: bool = False
    """Whether this is a table from a region that writes decimal commas."""
    place: str = ""
    """The file and row that are being read now, for warnings."""
    file: str = ""
    """The path of that file within the input, if the input is a folder."""
    cautions: dict[str, None] = field(default_factory=dict)
    """The warnings that stay with the run, in the order in which they first came."""
    _warnings: dict[str, tuple[int, str]] = field(default_factory=dict)

    def warn(self, text: str) -> None:
        """Record a warning. Repeats are only counted, and the first one's place is kept."""
        count, first = self._warnings.get(text, (0, self.place))
        self._warnings[text] = count + 1, first

    def caution(self, text: str) -> None:
        """Record a sign of misreading. Statistics and reports repeat it, so quote no trace."""
        self.warn(text)
        self.cautions[f"{text}."] = None

    def warnings(self) -> list[str]:
        """Return each distinct warning once, with its count and where it first applied."""
        return [
            f"{text} ({first})." if count == 1 else f"{text} ({count} times, first at {first})."
            for text, (count, first) in self._warnings.items()
        ]
