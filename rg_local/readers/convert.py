"""Converts one row of an input into traces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rg_local.config.settings import FieldName, ReadSettings
from rg_local.readers import values
from rg_local.readers.checks import api_error, check_attempt, check_text
from rg_local.readers.cutoffs import Draft
from rg_local.readers.fields import (
    KNOWN_NAMES,
    MISSING,
    NAMES,
    describe,
    key_for,
    lookup,
    normal,
    texts_in,
)
from rg_local.readers.joined import Problems, join
from rg_local.readers.layouts import recognise
from rg_local.readers.layouts.layout import Data, Layout
from rg_local.readers.outputs import Output, as_text, listed, read_outputs, read_question
from rg_local.readers.parts import separate
from rg_local.readers.probes import read_probes
from rg_local.readers.read_log import ReadLog
from rg_local.readers.roles.choose import FieldChoice, FieldChooser, root_key
from rg_local.readers.roles.labels import reason_says
from rg_local.readers.values import read_options
from rg_local.traces.options import LETTERS, options_in
from rg_local.traces.originals import Original
from rg_local.traces.reasoning import has_markers
from rg_local.traces.record import Trace
from rg_local.traces.units import split_units
from rg_local.util.errors import TraceError
from rg_local.util.records import digest
from rg_local.util.secrets import without_secrets

_TEXTS: tuple[FieldName, ...] = ("question", "options", "reasoning", "response", "gold")
_WHOLE_OUTPUT = re.compile(r"(full|raw)_")

Found = dict[FieldName, object]


@dataclass(frozen=True)
class Converter:
    """Converts the rows of one file."""

    chooser: FieldChooser
    settings: ReadSettings
    log: ReadLog
    default_model: str
    default_writer: str
    """What stands for an unnamed model when cut-offs are inferred."""
    problems: Problems | None = None

    def drafts(self, data: object) -> list[Draft | TraceError]:
        """Make a trace of each of the row's responses, or an error. A row of totals gives none."""
        if not isinstance(data, dict):
            raise TraceError("a row must be an object with named fields")
        row = values.clean(data)
        if values.loses_characters(data):
            self.log.caution(
                "Some characters are not valid Unicode, and were replaced. If the text is stored "
                "as bytes, give its --encoding"
            )
        layout = recognise(row, self.settings.fields, self.log)
        choice = self.chooser.choice(row, layout)
        found = self._find(row, layout, choice)
        outputs = read_outputs(listed(found.get("response")), self.log)
        has_output = found.get("reasoning") or any(
            output.text or output.reasoning for output in outputs
        )
        if not (has_output or check_attempt(row, found, choice.paths, self.log)):
            return []
        if not found.keys() & {"response", "reasoning"}:
            raise TraceError(_no_output(row))
        joined = join(row, choice.paths, found, self.problems, self.log) if self.problems else {}

        kept_row = self._without_secrets(data, choice)
        original = _original(kept_row, choice, found, outputs)
        metadata = without_secrets(self._metadata(row, layout, choice))
        drafts: list[Draft | TraceError] = []
        for draft in self._drafts(row, layout, choice, found | joined, outputs):
            # A score that stands inside the list of responses is in no field of the metadata.
            is_inside = choice.score_path and not root_key(metadata, choice.score_path)
            score = {"harness_score": draft.trace.label} if is_inside else {}
            kept = {"metadata": metadata | score, "original": (original, len(drafts))}
            trace = draft.trace.model_copy(update=kept)
            drafts.append(api_error(trace) or replace(draft, trace=trace))
            check_text(trace, self.log)
        self._record(layout, choice, found, has_joined_gold="gold" in joined)
        return drafts

    def _without_secrets(self, data: Data, choice: FieldChoice) -> Data:
        paths = [choice.paths[role] for role in _TEXTS if role in choice.paths]
        verbatim = {text for path in paths for text in texts_in(values.value_at(data, path))}
        kept = without_secrets(data, verbatim)
        for name in data:
            if kept.get(name, MISSING) is not data[name] and kept.get(name, MISSING) != data[name]:
                self.log.warn(f"What looks like a key or a password in `{name}` is not stored")
        return kept

    def _find(self, row: Data, layout: Layout, choice: FieldChoice) -> Found:
        found: Found = {}
        for role, path in choice.paths.items():
            value = layout.values[role] if role in layout.values else values.value_at(row, path)
            if value is not MISSING:
                found[role] = value
            elif role in self.settings.fields and role in ("response", "reasoning"):
                raise TraceError(f"there is no field `{path}`. {describe(row)}")
            elif role in self.settings.fields:
                self.log.warn(f"There is no field `{path}` to read as the {role}")
        # A whole output that has no markers is all reasoning, whatever a parser made of it.
        is_whole = _WHOLE_OUTPUT.match(normal(choice.paths.get("response", "")))
        if is_whole and found.get("reasoning") == "":
            del found["reasoning"]
        return found

    def _drafts(
        self, row: Data, layout: Layout, choice: FieldChoice, found: Found, outputs: list[Output]
    ) -> Iterator[Draft]:
        def label(role: FieldName) -> str | None:
            return (as_text(found.get(role), role) or "").strip() or None

        same_field = choice.paths.get("question") == choice.paths.get("response")
        question = read_question(listed(found.get("question")), same_field, self.log).strip()
        options = read_options(found.get("options"))
        gold = read_gold(found.get("gold"), self.log)
        if choice.first_index is not None and options and gold and gold.isdigit():
            gold = _option_at(int(gold) - choice.first_index, options, question) or gold
        name = label("id")
        problem = [question, sorted(options)] if question and options else question

        count = len(outputs)
        each = zip(
            outputs,
            _one_each(_thoughts(found.get("reasoning"), count), "reasoning", count),
            _one_each(values.unpacked(found.get("correct")), "correct", count),
            _scores(row, layout, choice, count),
            _said_cut_off(row, choice, count),
            self._models(found.get("model"), layout, choice, count),
            _probes_of_each(found.get("probes"), count),
            strict=True,
        )
        for index, (output, thought, correct, score, said, model, probes) in enumerate(each):
            if output.reasoning is None:
                output = replace(output, reasoning=as_text(thought, "reasoning"))
            is_cut = _combined([*said, reason_says(output.finish_reason)])
            parted = separate(output, "response" in found, is_cut, self.settings, self.log)
            split, starts = parted.split, found.get("step_starts")
            spans, split_by = split_units(split.reasoning, has_steps=starts not in (None, ""))
            if split_by != "paragraphs":
                self.log.warn(
                    f"A trace is not written in paragraphs, so it is split into {split_by}"
                )
            trace = Trace(
                id=f"{name}/{index}" if name and count > 1 else name,
                problem_id=label("problem_id") or digest(problem or name or split.reasoning),
                model=model or self.default_model,
                condition=label("condition") or self.settings.condition,
                question=question,
                options=options,
                reasoning=split.reasoning,
                unit_spans=spans,
                split_by=split_by,
                step_starts=values.read_step_starts(starts, len(spans)),
                tool_calls=parted.tool_calls,
                answer=split.answer,
                parts=parted.parts,
                truncated=split.truncated,
                gold=gold,
                # With no gold to grade by, a harness's score is all that is known.
                correct=score
                if gold is None and choice.score_path
                else values.read_correct(correct),
                harness_correct=None if gold is None else score,
                probes=read_probes(probes),
            )
            if trace.probes and not trace.probes[-1].is_at_the_end:
                self.log.caution(
                    "Some traces have no probe at their end, with which to compare the others. "
                    "Their measures from probes are null, and they count in no stopping rule"
                )
            self.log.names_model |= bool(model)
            yield Draft(trace, parted.marking, parted.is_decided, model or self.default_writer)

    def _models(
        self, value: object, layout: Layout, choice: FieldChoice, responses: int
    ) -> list[str | None]:
        """A row's `model` outranks the user's --model, and a field of an unusual name does not."""
        is_usual = normal(choice.paths.get("model", "")) in NAMES["model"]
        if self.settings.model and not (
            is_usual or layout.paths or "model" in self.settings.fields
        ):
            value = None
        each = value if isinstance(value, list) and len(value) == responses else [value] * responses
        return [(as_text(name, "model") or "").strip() or self.settings.model for name in each]

    def _metadata(self, row: Data, layout: Layout, choice: FieldChoice) -> dict[str, Any]:
        if layout.kept is not None:
            scores = filter(None, [choice.score_path and root_key(row, choice.score_path)])
            return {
                name: row[name] for name in (*layout.kept, *scores) if row.get(name) is not None
            }
        used: set[str | None] = set()
        for role, path in choice.paths.items():
            if role in ("response", "reasoning"):
                used.update(root_key(row, part) for part in (path, *path.split(",")))
            elif role != "options" and (
                role in ("question", "probes")
                or role in self.settings.fields
                or normal(path) in KNOWN_NAMES
            ):
                used.add(key_for(row, path))
        used |= {sign.path for sign in choice.cut_off_signs if normal(sign.path) in KNOWN_NAMES}
        used |= set(layout.dropped)
        return {key: value for key, value in row.items() if key not in used and value is not None}

    def _record(
        self, layout: Layout, choice: FieldChoice, found: Found, has_joined_gold: bool
    ) -> None:
        fields: list[tuple[str, str]] = [(role, choice.paths[role]) for role in found]
        fields += [("finish_reason", sign.path) for sign in choice.cut_off_signs]
        self.log.layouts.add(layout.name)
        for role, path in fields:
            self.log.fields.setdefault(role, set()).add(path)
        self.log.unused_golds.update(choice.unused_golds)
        self.log.scores.update(filter(None, [choice.score_path]))
        for caution in choice.cautions:
            if not (has_joined_gold and "gold" in caution):
                self.log.caution_once(caution)


def _no_output(row: Data) -> str:
    answer = lookup(row, "answer")
    if isinstance(answer, str) and ("\n" in answer.strip() or len(answer) > 60):
        return (
            "no field is clearly the model's output. `answer` may be the gold answer or the "
            "model's output. Say which, with --field gold=answer or --field response=answer. "
            + describe(row)
        )
    return (
        "no field looks like the model's output; if one is, name it with --field response=NAME. "
        + describe(row)
    )


def _original(data: Data, choice: FieldChoice, found: Found, outputs: list[Output]) -> Original:
    """Keep the row as it came, with each output that holds its own reasoning."""
    whole = [
        output.text
        if output.text
        and (has_markers(output.text) or not (output.reasoning or found.get("reasoning")))
        else None
        for output in outputs
    ]
    field = key_for(data, choice.paths["response"]) if "response" in found else None
    is_field = field and whole[0] and whole == [values.clean(data[field])]
    return Original.of(data, whole, field if is_field else None, listed(found.get("question")))


def _option_at(index: int, options: list[str], question: str) -> str | None:
    """Return an option's letter, or its text if the question lists the options in another order."""
    if not 0 <= index < len(options):
        return None
    is_shuffled = (shown := options_in(question)) != options and sorted(shown) == sorted(options)
    return options[index] if is_shuffled else LETTERS[index]


def _thoughts(value: object, responses: int) -> object:
    """A list of texts beside one response is its thinking in several pieces."""
    thoughts = listed(value)
    if responses == 1 and isinstance(thoughts, list) and all(isinstance(t, str) for t in thoughts):
        return "\n\n".join(thoughts)
    return thoughts


def _one_each(value: object, role: FieldName, responses: int) -> list[object]:
    """Return a field's value for each response. Several responses need a list of that length."""
    if isinstance(value, list) and len(value) == responses:
        return value
    if value is not None and responses > 1:
        raise TraceError(f"the {responses} responses need one `{role}` value each")
    return [value] * responses


def _probes_of_each(value: object, responses: int) -> list[object]:
    """Several responses need a list of probes each."""
    listed_probes = values.unpacked(value) or None
    return [listed_probes] if responses == 1 else _one_each(listed_probes, "probes", responses)


def _for_each(value: object, responses: int) -> list[object]:
    """Like `_one_each`, for a field that is only evidence: if it does not fit, it says nothing."""
    value = values.unpacked(None if value is MISSING else value)
    if isinstance(value, list) and len(value) == responses:
        return value
    return [value if responses == 1 else None] * responses


def _scores(row: Data, layout: Layout, choice: FieldChoice, responses: int) -> list[bool | None]:
    value = layout.values.get("correct", values.value_at(row, choice.score_path or ""))
    scores = _for_each(value if choice.score_path else None, responses)
    return [values.is_yes(score) if values.is_flag(score) else None for score in scores]


def _said_cut_off(row: Data, choice: FieldChoice, responses: int) -> list[list[bool | None]]:
    """For each response, what each of the file's signs says."""
    said: list[list[bool | None]] = [[] for _ in range(responses)]
    for sign in choice.cut_off_signs:
        limit = lookup(row, sign.limit_path) if sign.limit_path else None
        for own, value in zip(
            said, _for_each(values.value_at(row, sign.path), responses), strict=True
        ):
            own.append(sign.says(value, limit))
    return said


def _combined(said: list[bool | None]) -> bool | None:
    """One sign of a cut-off outweighs a "stop", which some harnesses always write."""
    return True if True in said else False if False in said else None


def read_gold(value: object, read_log: ReadLog) -> str | None:
    """Return a gold answer as text, or None if it is empty or is not a single value."""
    value = listed(value)
    if isinstance(value, list) and len(set(map(str, value))) == 1:
        value = value[0]
    if isinstance(value, list | dict):
        read_log.caution(
            "A gold answer is a list or an object, so it is not used. See --field gold=A.B"
        )
        return None
    gold = "" if value is None else str(value).strip()
    if read_log.semicolons and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", gold):
        read_log.caution(
            "A gold answer such as 1,234 or 1.234 is read the English way, with a decimal point. "
            "If this table means the other, write it without a thousands mark and with a point"
        )
    return gold or None
