"""How an input was read: what `preview` shows, and what `analyze` warns of."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class ReadLog:
    formats: set[str] = field(default_factory=set)
    layouts: set[str] = field(default_factory=set)
    fields: dict[str, set[str]] = field(default_factory=dict)
    """For each role, the fields that filled it."""
    markers: Counter[str] = field(default_factory=Counter)
    """How the reasoning was told from the answer, with counts."""
    semicolons: bool = False
    """Whether this is a table from a region that writes decimal commas."""
    place: str = ""
    """What is being read now."""
    _warnings: dict[str, tuple[int, str]] = field(default_factory=dict)

    def warn(self, text: str) -> None:
        """Each warning is given once, with how often and where it first applied."""
        count, first = self._warnings.get(text, (0, self.place))
        self._warnings[text] = count + 1, first

    def warnings(self) -> list[str]:
        return [
            f"{text} ({first})." if count == 1 else f"{text} ({count} times, first at {first})."
            for text, (count, first) in self._warnings.items()
        ]
