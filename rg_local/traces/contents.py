"""Tells from what a field holds whether it could be a model's output."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from rg_local.traces.fields import NAMES, normal, select, texts_in
from rg_local.traces.messages import MESSAGE_KEYS, USER, role_of
from rg_local.traces.outputs import is_reply
from rg_local.traces.reasoning import has_markers
from rg_local.traces.values import unpacked

LONGEST_BARE = 60
"""One line of up to this many characters may be just an answer."""

_PROMPT = re.compile(rf"(^|_)(system|template|format|{'|'.join(NAMES['question'])})s?(_text)?$")
_PROBLEM = re.compile(
    r"(^|_)(solution|answer|gold|gt|reference|target|truth|explanation|rationale|cot_content|hint"
    r"|context|passage|doc|document|article|story|table|choice|option|test|rubric|grader"
    r"|judge|judge?ment|critic|critique|evaluation|verifier|review"
    r"|feedback|image|error|url|path|hash|signature)s?(_|$)"
)


@dataclass(frozen=True)
class Text:
    """A field, or a field one level down, as a candidate for the response."""

    path: str
    value: object

    @cached_property
    def texts(self) -> list[str]:
        """Its strings. Of a conversation, those that the user and the system did not write."""
        return list(_written(unpacked(self.value)))

    @property
    def size(self) -> int:
        """The length of its longest string."""
        return max(map(len, self.texts), default=0)

    @cached_property
    def has_markers(self) -> bool:
        """Whether any of its strings has reasoning markers."""
        return any(map(has_markers, self.texts))

    @property
    def is_readable(self) -> bool:
        """Whether it can be read as outputs as it is, and not only by naming a part of it."""
        return not _inner_names(unpacked(self.value))

    @property
    def is_bare(self) -> bool:
        """Whether it is no more than a number, a letter or a few words."""
        value = unpacked(self.value)
        items = value if isinstance(value, list) else [value]
        return not (self.has_markers or any(isinstance(i, dict | list) for i in items)) and all(
            len(text) <= LONGEST_BARE and "\n" not in text.strip() for text in self.texts
        )

    @property
    def is_prompt(self) -> bool:
        """Whether it is named like a prompt, which may well show the markers to use."""
        return bool(_PROMPT.search(normal(self.path.split(".")[-1])))

    def holds(self, other: "Text") -> bool:
        """Whether it is the other's text with more before it, such as the prompt."""
        return other.size < self.size and any(
            own.endswith(text) for own in self.texts[:1] for text in other.texts[:1]
        )


def is_about_the_problem(path: str) -> bool:
    """Whether the name is that of something that a data set gives, such as a worked solution."""
    parent, _, name = normal(path).rpartition(".")
    if re.search("judge|grader|critic|verifier|reference", parent):
        return True
    return name not in NAMES["response"] and bool(_PROMPT.search(name) or _PROBLEM.search(name))


def texts_of(row: Mapping[str, object]) -> Iterator[Text]:
    """Yield the row's fields that hold text, and those of its objects and lists of objects."""
    for key, value in row.items():
        value = unpacked(value)
        names = _inner_names(value)
        found = [Text(f"{key}.{name}", select(value, name)) for name in names] or [Text(key, value)]
        yield from (text for text in found if text.size and text.is_readable)


def _inner_names(value: object) -> list[str]:
    """The names of the fields one level down, unless the value is a message or a reply."""
    first = value[0] if isinstance(value, list) and value else value
    if not isinstance(first, dict) or is_reply(first) or "type" in first:
        return []
    if first.keys() & {*MESSAGE_KEYS, "message"} and not first.keys() & {*NAMES["correct"]}:
        return []
    return list(first)


def _written(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _written(item)
    elif role_of(value) not in ("system", "developer", *USER):
        yield from texts_in(value)
