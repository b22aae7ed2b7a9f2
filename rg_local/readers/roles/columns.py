"""One field of a file, as a sample of its rows shows it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from rg_local.config.settings import FieldName
from rg_local.readers.fields import MISSING, NAMES, normal
from rg_local.readers.messages import ASSISTANT, MESSAGE_KEYS, role_of
from rg_local.readers.outputs import Output, is_reply, listed, read_outputs
from rg_local.readers.read_log import ReadLog
from rg_local.readers.roles.words import GOLD, words_of
from rg_local.readers.values import is_flag, unpacked, value_at
from rg_local.traces.reasoning import has_markers
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.secrets import is_secret_name, text_without_secrets

LONGEST_BARE = 60
"""One line of up to this many characters may be just an answer."""
DEEPEST = 3
CHECKED_RESPONSES = 4
"""Of a row with many responses, only so many are searched for markers."""
MOST_INNER_FIELDS = 60
"""An object with more keys is keyed by data, such as token ids, and not by fields' names."""

Sample = Sequence[Mapping[str, object]]


@dataclass(frozen=True, eq=False)
class Column:
    """A field's path, with its value in each row of the sample, or None where a row has none."""

    path: str
    values: list[object]
    parent: str = ""
    """The path of the object, or of the list of objects, that it is a field of."""
    is_in_list: bool = False
    is_of_a_turn: bool = False
    """Whether it is a further field of one message, and so no part of the conversation's text."""

    @classmethod
    def at(cls, path: str, sample: Sample) -> "Column":
        """The column of a path that the user or a layout gave."""
        return cls(path, _values(path, sample), path.rpartition(".")[0])

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self.path.removeprefix(f"{self.parent}.") if self.parent else self.path

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of its name."""
        return frozenset(words_of(self.name))

    @cached_property
    def parent_words(self) -> frozenset[str]:
        """The words of the rest of its path."""
        return frozenset(words_of(self.parent))

    def rank(self, role: FieldName) -> int:
        """Its place among the usual names for a role. Any other name comes after all of those."""
        names, name = NAMES[role], normal(self.name)
        return names.index(name) if name in names else len(names)

    def is_usual(self, role: FieldName) -> bool:
        """Whether it has one of the usual names for a role."""
        return normal(self.name) in NAMES[role]

    @cached_property
    def filled(self) -> list[object]:
        """Its values that are not empty."""
        return [value for value in self.values if value not in (None, "", [], {})]

    @cached_property
    def items(self) -> list[object]:
        """Its values that are not empty, with each list replaced by its items."""
        lists = (v if isinstance(v, list) else [v] for v in map(unpacked, self.filled))
        return [item for items in lists for item in items if item not in (None, "")]

    @property
    def is_scalar(self) -> bool:
        """Whether no value is a list or an object."""
        return not any(isinstance(value, dict | list) for value in self.filled)

    @property
    def is_flag(self) -> bool:
        """Whether it has values, and each says yes or no."""
        return bool(self.items) and all(map(is_flag, self.items))

    @property
    def is_chat(self) -> bool:
        """Whether it holds messages with roles."""
        return any(
            role_of(item[0] if isinstance(item, list) and item else item) for item in self.items
        )

    @cached_property
    def outputs(self) -> list[list[Output]]:
        """For each row, the responses that it would give if it held the model's output."""
        return [_outputs(value) for value in self.values]

    @cached_property
    def texts(self) -> list[str]:
        """For each row, the thinking and the text of its first response."""
        firsts = (row[0] if row else Output(None) for row in self.outputs)
        return [
            "\n\n".join(filter(None, [first.reasoning, first.text])).strip() for first in firsts
        ]

    @cached_property
    def size(self) -> float:
        """The mean length of its texts."""
        return fmean([len(text) for text in self.texts if text] or [0])

    @cached_property
    def has_thinking(self) -> bool:
        """Whether any response sets its thinking apart, with markers or as a part of a message."""
        outputs = [output for row in self.outputs for output in row[:CHECKED_RESPONSES]]
        texts = {output.text: None for output in outputs if output.text}
        return any(output.reasoning for output in outputs) or any(map(has_markers, texts))

    @cached_property
    def is_bare(self) -> bool:
        """Whether nearly every value is no more than a number, a letter or a few words."""
        texts = [text for text in self.texts if text]
        long = sum(len(text) > LONGEST_BARE or "\n" in text for text in texts)
        return long <= len(texts) // 10 and not self.has_thinking

    def shared_texts(self, other: "Column") -> list[tuple[str, str]]:
        """The two columns' texts, in the rows where both have one."""
        return [pair for pair in zip(self.texts, other.texts, strict=True) if all(pair)]

    def contains(self, other: "Column") -> bool:
        """Whether the other's text is a part of this one's, in most rows that have both."""
        pairs = self.shared_texts(other)
        return 2 * sum(theirs in own for own, theirs in pairs) > len(pairs)

    def differs_from(self, other: "Column") -> bool:
        """Whether some row has both, and neither column only repeats the other."""
        return bool(self.shared_texts(other)) and not (self.contains(other) or other.contains(self))


def columns_of(sample: Sample) -> list[Column]:
    """List the sample's fields, and those of its objects and lists of objects, by their paths."""
    names = {name for row in sample for name in row}
    top = (Column(name, [row.get(name) for row in sample]) for name in sorted(names))
    return [column for outer in top for column in _with_inner(outer, sample, 1)]


def _with_inner(column: Column, sample: Sample, depth: int) -> Iterator[Column]:
    if is_secret_name(column.name):
        return
    yield column
    if column.is_chat and depth == 1:
        yield from _of_turns(column, sample)
    names = {name for value in column.filled for name in _inner_names(unpacked(value))}
    if depth == DEEPEST or len(names) > MOST_INNER_FIELDS:
        return
    is_in_list = column.is_in_list or any(isinstance(unpacked(v), list) for v in column.filled)
    for name in sorted(names):
        path = f"{column.path}.{name}"
        inner = Column(path, _values(path, sample), column.path, is_in_list, column.is_of_a_turn)
        yield from _with_inner(inner, sample, depth + 1)


def _of_turns(chat: Column, sample: Sample) -> Iterator[Column]:
    """Some data sets keep the gold in a field of the conversation's first or last message."""
    for turn in (f"{chat.path}.0", f"{chat.path}.-1"):
        messages = [message for message in _values(turn, sample) if isinstance(message, dict)]
        for name in sorted({name for message in messages for name in message} - MESSAGE_KEYS):
            path = f"{turn}.{name}"
            own = Column(path, _values(path, sample), turn, is_of_a_turn=True)
            yield from (c for c in _with_inner(own, sample, 2) if c.filled and c.words & GOLD)


def _values(path: str, sample: Sample) -> list[object]:
    return [None if (value := value_at(row, path)) is MISSING else value for row in sample]


def _inner_names(value: object) -> list[str]:
    """The names of the fields one level down, unless the value is a message or a reply."""
    first = value[0] if isinstance(value, list) and value else value
    if not isinstance(first, dict) or is_reply(first) or "type" in first:
        return []
    if first.keys() & {"action", "observation"}:  # An agent's steps are not several responses.
        return []
    if first.keys() & {*MESSAGE_KEYS, "message"} and not first.keys() & _OF_A_RESULT:
        return []
    return list(first)


_OF_A_RESULT = {*NAMES["correct"], *NAMES["gold"], *NAMES["question"]}


def _outputs(value: object) -> list[Output]:
    value = listed(value)
    first = value[0] if isinstance(value, list) and value else value
    is_user_alone = isinstance(first, dict) and role_of(value) not in ("", *ASSISTANT)
    if value is None or is_user_alone or _inner_names(value):
        return []
    try:
        return read_outputs(value, ReadLog())
    except TraceError:
        return []


class AmbiguousField(RgLocalError):
    """Several fields fit a role equally well, so the user has to say which one is meant."""

    def __init__(self, role: FieldName, candidates: Sequence[Column]) -> None:
        lines = [f"several fields could hold the {role}. Name the right one:"]
        for column in candidates:
            value = next(filter(None, column.texts), None) or next(iter(column.filled), None)
            shown = text_without_secrets(one_line(repr(value), 70))
            lines.append(f"  --field {role}={one_line(column.path, 80)}    such as {shown}")
        super().__init__("\n".join(lines))
