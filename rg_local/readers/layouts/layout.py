"""What a layout says of a row."""

from dataclasses import dataclass, field
from typing import Any

from rg_local.config.settings import FieldName
from rg_local.readers.fields import Paths

Data = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """A kind of row, such as an Inspect sample, with the path of the field for each role."""

    name: str
    paths: Paths
    kept: tuple[str, ...] | None = None
    """The fields worth keeping as metadata. None keeps every field that has no role."""
    dropped: tuple[str, ...] = ()
    """Fields that only repeat the trace, and so are not kept."""
    values: dict[FieldName, object] = field(default_factory=dict)
    """Values that the layout had to work out. Each stands in for what is at the role's path."""
    is_harness: bool = False
    """Whether its `correct` is a script's score, which often misses a reasoning model's answer."""

    @property
    def is_complete(self) -> bool:
        """Whether it knows all of its fields. Otherwise `roles` looks for those that it lacks."""
        return self.kept is not None
