"""Decides once for a file which field holds what, by the names' words and the fields' contents."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from rg_local.config.settings import FieldName
from rg_local.readers.fields import Paths, key_for, normal
from rg_local.readers.layouts import recognise
from rg_local.readers.layouts.layout import Data, Layout
from rg_local.readers.messages import USER, role_of
from rg_local.readers.probes import looks_like_probes
from rg_local.readers.read_log import ReadLog
from rg_local.readers.roles import golds, labels, texts, words
from rg_local.readers.roles.columns import Column, Sample, columns_of
from rg_local.readers.roles.labels import CutOffSign
from rg_local.readers.values import read_options
from rg_local.util.errors import TraceError

SAMPLED_ROWS = 200
_LABELS: tuple[FieldName, ...] = ("id", "problem_id", "model", "condition", "step_starts")


@dataclass(frozen=True)
class FieldChoice:
    """The field for each role in the rows of one file."""

    paths: Paths
    score_path: str | None = None
    """The field of a harness's own verdict, which is only compared with our grade."""
    cut_off_signs: list[CutOffSign] = field(default_factory=list)
    first_index: int | None = None
    """If the gold is the index of an option, the index of the first one."""
    unused_golds: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)


class FieldChooser:
    """Holds a file's sample, and gives every row the choice that was made from it."""

    def __init__(self, rows: Iterable[Data], named: Paths) -> None:
        """`named` has the fields that the user named, which outrank any choice of ours."""
        self._named = named
        self._samples: dict[str, list[Data]] = {}
        for row in rows:
            with suppress(TraceError):  # It is reported when the row is read.
                layout = recognise(row, named, ReadLog())
                if "response" in layout.values and "response" not in named:
                    row = row | {layout.paths["response"]: layout.values["response"]}
                self._samples.setdefault(layout.name, []).append(row)
        self._choices: dict[object, FieldChoice] = {}

    def choice(self, row: Data, layout: Layout) -> FieldChoice:
        """Return the choice for a row. Raises AmbiguousField if several fields fit a role."""
        kind = layout.name, *layout.paths.items()
        sample = self._samples.setdefault(layout.name, [row])
        if kind not in self._choices:
            self._choices[kind] = _choose(sample, layout, self._named)
        shape = kind, frozenset(row)
        if shape not in self._choices:
            self._choices[shape] = self._completed(self._choices[kind], row, layout, sample)
        return self._choices[shape]

    def _completed(
        self, choice: FieldChoice, row: Data, layout: Layout, sample: Sample
    ) -> FieldChoice:
        """Fill a row's empty roles from fields that the file's choice could not weigh.

        Those are the fields that the sample lacks, and in files that were joined, the fields that
        never stand beside the chosen one.
        """
        held = {role: path for role, path in choice.paths.items() if root_key(row, path)}
        lacking = [path for role, path in choice.paths.items() if role not in held]
        beside = [
            {k for other in sample if root_key(other, path) for k in other} for path in lacking
        ]
        beside.append({key for other in sample for key in other})
        new = {key for key in row if any(keys and key not in keys for keys in beside)}
        if not new or layout.is_complete:
            return choice
        kept = new | {root_key(row, path) for path in held.values()}
        alike = [other for other in sample if other.keys() == row.keys()] or [row]
        rows = [{key: value for key, value in other.items() if key in kept} for other in alike]
        own = _choose(rows, replace(layout, paths=layout.paths | held), self._named)
        return FieldChoice(
            paths=choice.paths | own.paths,
            score_path=choice.score_path or own.score_path,
            cut_off_signs=list(dict.fromkeys([*choice.cut_off_signs, *own.cut_off_signs])),
            first_index=choice.first_index if "gold" in held else own.first_index,
            unused_golds=[*choice.unused_golds, *own.unused_golds],
            cautions=choice.cautions if "gold" in held else [*choice.cautions, *own.cautions],
        )


def root_key(row: Mapping[str, object], path: str) -> str | None:
    """Return the row's key that a path begins with."""
    return (
        key_for(row, path) or key_for(row, path.split(".")[0]) or key_for(row, path.split(",")[0])
    )


def _choose(sample: Sample, layout: Layout, named: Paths) -> FieldChoice:
    given = layout.paths | named
    columns = [] if layout.is_complete else columns_of(sample)
    # First, or a probe's `answer` could be taken for the gold.
    probes = Column.at("probes", sample)
    if "probes" not in given and any(map(looks_like_probes, probes.items)):
        given = given | {"probes": probes.path}
    roles = _Roles(sample, columns, given)
    roles.choose_texts()
    roles.choose_answers()
    free = roles.of_each_response()
    for role in _LABELS:
        if role not in given and (path := labels.choose_label(role, free, roles["question"])):
            roles.paths[role] = path
    if "model" not in roles.paths and (reply := roles["response"]):
        own = (Column.at(f"{reply.path}.{name}", sample) for name in ("model", "modelVersion"))
        roles.paths["model"] = next((column.path for column in own if column.filled), "")
    paths: Paths = {role: path for role, path in roles.paths.items() if path}

    if "finish_reason" in given:
        signs = [CutOffSign(path) for path in [given["finish_reason"]] if path]
    else:
        signs = labels.choose_cut_off_signs(roles.of_each_response())
    score_path = None
    is_score = layout.is_harness or not roles.is_verdict_sure
    if is_score and "correct" not in named and (gold := roles["gold"]) and gold.size:
        score_path = paths.pop("correct", None)
    elif not roles.is_verdict_sure and "correct" in paths:
        roles.cautions.append(
            f"`{paths['correct']}` is read as saying whether a response is right. If it means "
            "something else, give --field correct="
        )
    first_index = None
    if (gold := roles["gold"]) and "options" in paths:
        options = list(map(read_options, Column.at(paths["options"], sample).values))
        first_index, caution = golds.index_base(gold, options)
        roles.cautions += filter(None, [caution])
    return FieldChoice(paths, score_path, signs, first_index, roles.unused_golds, roles.cautions)


class _Roles:
    """The roles as they are filled one after another. A field that has one gets no other."""

    def __init__(self, sample: Sample, columns: list[Column], given: Paths) -> None:
        self.paths = dict(given)
        self.cautions: list[str] = []
        self.unused_golds: list[str] = []
        self.is_verdict_sure = True
        self._sample, self._columns = sample, columns

    def __getitem__(self, role: FieldName) -> Column | None:
        if not (path := self.paths.get(role)):
            return None
        known = (column for column in self._columns if normal(column.path) == normal(path))
        return next(known, None) or Column.at(path, self._sample)

    @property
    def free(self) -> list[Column]:
        """The columns that have no role, and that neither hold nor are a part of one that has."""
        taken = {normal(part) for path in self.paths.values() for part in path.split(",") if part}
        return [
            column
            for column in self._columns
            if (column.is_of_a_turn and normal(column.path) not in taken)
            or not any(
                f"{a}.".startswith(f"{b}.")
                for path in taken
                for a, b in ((normal(column.path), path), (path, normal(column.path)))
            )
        ]

    def of_each_response(self) -> list[Column]:
        """The free columns, without the fields of any list but that of the responses."""
        output = self["response"] or self["reasoning"]
        parent = output.parent if output else ""
        return [column for column in self.free if not column.is_in_list or column.parent == parent]

    def _set(self, role: FieldName, column: Column | None) -> None:
        if column:
            self.paths[role] = column.path

    def choose_texts(self) -> None:
        if "question" not in self.paths:
            self._set("question", texts.choose_question(self.free))
        if "options" not in self.paths and (path := golds.choose_options(self.free)):
            self.paths["options"] = path
        if "response" not in self.paths and (path := texts.numbered_outputs(self.free)):
            self.paths["response"] = path
        if "reasoning" not in self.paths:
            self._set("reasoning", texts.choose_thinking(self.free, self["response"]))
        if "response" not in self.paths:
            named = [*filter(golds.names_a_gold, self.free), *filter(None, [self["gold"]])]
            # An `answer` that only repeats the gold is no reply.
            free = [
                column
                for column in self.free
                if self["reasoning"]
                or normal(column.path) != "answer"
                or not any(column.texts == gold.texts for gold in named)
            ]
            reply, caution = texts.choose_reply(free, self["reasoning"], bool(named))
            self._set("response", reply)
            self.cautions += filter(None, [caution])
        if "question" not in self.paths:
            chats = [
                column for column in [self["response"], *self.free] if column and column.is_chat
            ]
            self._set("question", next((chat for chat in chats if _has_user(chat)), None))
        self._name_longer_text()

    def _name_longer_text(self) -> None:
        used = [column for column in (self["response"], self["reasoning"]) if column]
        size = sum(output.size for output in used)
        others = words.MATERIAL | words.ANSWER | words.QUESTION | words.GOLD | words.GRADER
        others |= words.MAYBE_GOLD | {"cot", "label"}
        for column in self.free if used else []:
            is_rival = (column.words & words.OUTPUT and not column.is_bare) or column.has_thinking
            is_long = column.size >= max(200, 2 * size)
            is_other = all(column.differs_from(output) for output in used if output.size)
            is_named = (column.words | column.parent_words) & (others | words.ABOUT)
            if (is_rival or is_long) and is_other and not is_named:
                self.cautions.append(
                    f"The field `{column.path}` has other text than the response, and is not "
                    f"used. If it is the model's output, give --field response={column.path}"
                )

    def choose_answers(self) -> None:
        output = self["response"] or self["reasoning"]
        if "correct" not in self.paths:
            verdict, self.is_verdict_sure = labels.choose_verdict(self.of_each_response(), output)
            self._set("correct", verdict)
        if "gold" in self.paths:
            self.unused_golds = [column.path for column in self.free if golds.names_a_gold(column)]
            return
        # A field of thinking that has markers holds the reply too.
        reply = self["response"] or (output if output and output.has_thinking else None)
        has_options = "options" in self.paths
        found = golds.choose_gold(self.free, reply, self["correct"], has_options)
        self._set("gold", found.column)
        self.unused_golds = [column.path for column in found.unused]
        self.cautions += found.cautions
        if has_options and not (found.column or found.unused):
            self.unused_golds = [
                column.path for column in self.free if golds.points_to_options(column)
            ]
            self.cautions += [
                f"`{path}` may say which option is right. If it does, give --field gold={path}"
                for path in self.unused_golds[:3]
            ]


def _has_user(chat: Column) -> bool:
    turns = (turn for item in chat.items for turn in (item if isinstance(item, list) else [item]))
    return any(role_of(turn) in USER for turn in turns)
