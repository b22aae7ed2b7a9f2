"""Writes the chosen traces as conversations or as preference pairs, in the layouts of TRL."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rg_local.behaviours.repetition import count_tokens
from rg_local.readers.conversation import Turns, output_of, prompt_of
from rg_local.results.result import WORDS
from rg_local.results.run import Run
from rg_local.selection.chat_template import ModelTemplate
from rg_local.selection.choice import KeptTraces
from rg_local.selection.cuts import Cut
from rg_local.selection.examples import TrainingExample, why_no_row
from rg_local.selection.input_rows import READ_AGAIN
from rg_local.selection.outcome import TRAINER_LENGTH, Shortened, TrainingRows
from rg_local.traces.prefixes import THINK_TAGS, Delimiters
from rg_local.util.errors import RgLocalError, TraceError

_UNCHECKED = "Many chat templates drop their thinking: --for MODEL makes sure that yours keeps it."


def without_rows(run: Run, needs_both_parts: bool) -> dict[int, str]:
    """Find the traces that cannot become training rows, with the reason for each position."""
    reasons = (
        why_no_row(trace, output_of(original, place), needs_both_parts)
        for trace, original, place in run.originals(range(len(run)))
    )
    return {position: why for position, why in enumerate(reasons) if why}


@dataclass(frozen=True)
class _Rendered:
    """One example in the form that a row holds."""

    prompt: Turns | str
    completion: Turns | str
    tokens: int
    """With the prompt."""


_Row = tuple[dict[str, Any], int]
"""A row, and the tokens of its longest side."""


class RowWriter:
    """Yields lines of JSON, and counts what its reader must be told."""

    def __init__(
        self,
        run: Run,
        choice: KeptTraces,
        cuts: Mapping[int, Cut],
        template: ModelTemplate | None,
        wording: str,
    ) -> None:
        self._run, self._choice, self._cuts = run, choice, cuts
        self._template, self._wording = template, wording
        self._count: Callable[[str], int] = template.count_tokens if template else count_tokens
        start, end = (run.markers.get(name, "") for name in ("think_start", "think_end"))
        self._usual = Delimiters(start, end) if end else THINK_TAGS
        self._lengths: list[int] = []
        self._notes, self._left_out = Counter[str](), Counter[str]()
        self._why_whole = Counter[str]()
        self._cut_traces = self._tokens_before = self._tokens_after = 0

    def messages(self) -> Iterator[str]:
        """A conversation for each kept trace, for supervised fine-tuning."""
        return self._lines(partial(self._message, *kept) for kept in self._choice.ids.items())

    def pairs(self) -> Iterator[str]:
        """A prompt with a chosen and a rejected reply, for each kept trace that has a rival."""
        if self._cuts:
            return self._lines(partial(self._cut_pair, *kept) for kept in self._choice.ids.items())
        pairs = self._choice.pairs()
        if unpaired := len(self._choice.ids) - len(pairs):
            self._left_out["no other trace of their problem is worse in that measure"] = unpaired
        return self._lines(partial(self._ranked_pair, *pair) for pair in pairs)

    @property
    def cautions(self) -> list[str]:
        """What was noticed in the lines so far."""
        # Not `format`, since a note may quote a user's marker that has braces.
        return [note.replace("{}", str(count), 1) for note, count in self._notes.items() if count]

    @property
    def rows(self) -> TrainingRows:
        """The counts of the rows, once all are written."""
        return TrainingRows(
            count=len(self._lengths),
            left_out=dict(self._left_out.most_common()),
            form=self._template.form if self._template else _UNCHECKED,
            too_long=sum(length > TRAINER_LENGTH for length in self._lengths),
            longest=max(self._lengths),
            tokenizer=self._template.name if self._template else WORDS,
        )

    def shortened(self, confirmed: bool) -> Shortened:
        """The counts of the cuts, once all rows are written."""
        return Shortened(
            traces=self._cut_traces,
            whole=dict(self._why_whole.most_common()),
            tokens_before=self._tokens_before,
            tokens_after=self._tokens_after,
            confirmed=confirmed,
        )

    def _lines(self, makers: Iterable[Callable[[], _Row]]) -> Iterator[str]:
        template = self._template
        options = template.options if template and template.takes_messages else {}
        for make in makers:
            try:
                row, tokens = make()
            except TraceError as error:
                self._left_out[str(error)] += 1
                continue
            self._lengths.append(tokens)
            yield json.dumps(row | ({"chat_template_kwargs": options} if options else {}))
        if not self._lengths:
            reasons = (self._why_whole or self._left_out).most_common()
            lines = (f"\n  {count:,}: {why}." for why, count in reasons)
            raise RgLocalError(f"None of the kept traces gives a row.{''.join(lines)}")

    def _message(self, position: int, name: str) -> _Row:
        whole = self._example(position)
        example = self._after_cut(position, whole)
        found = self._render(example)
        self._count_cut(position, whole, example)
        if isinstance(found.prompt, str) or isinstance(found.completion, str):
            return {
                "id": name,
                "prompt": found.prompt,
                "completion": found.completion,
            }, found.tokens
        return {"id": name, "messages": found.prompt + found.completion}, found.tokens

    def _cut_pair(self, position: int, name: str) -> _Row:
        whole = self._example(position)
        example = self._after_cut(position, whole)
        chosen = self._render(example)
        rejected = chosen if example is whole else self._render(whole)
        self._count_cut(position, whole, example)
        if example is whole:
            raise TraceError("a trace that stays whole has no shorter self to pair with")
        return _pair(chosen, rejected, name, name)

    def _ranked_pair(self, better: int, worse: int) -> _Row:
        candidates = self._choice.candidates
        chosen, rejected = (
            self._render(self._example(int(candidates.position[at]))) for at in (better, worse)
        )
        if chosen.prompt != rejected.prompt or chosen.completion == rejected.completion:
            raise TraceError("their pair has unlike prompts or equal replies")
        prefers_wrong = candidates.correct[better] < candidates.correct[worse]
        self._notes["In {} pairs, a wrong answer is chosen over a right one."] += int(prefers_wrong)
        return _pair(chosen, rejected, candidates.id[better], candidates.id[worse])

    def _example(self, position: int) -> TrainingExample:
        [(trace, original, place)] = self._run.originals([position])
        prompt, output = prompt_of(trace, original, self._wording), output_of(original, place)
        self._notes[
            "{} traces have no question, so their user turn is empty."
        ] += not trace.question
        if output is None and not self._template:
            rebuilt = f"{{}} outputs are put together in {self._usual.opening.strip()} tags"
            why = "their rows hold the reasoning apart from the answer."
            why = why if original else f"the run has no input rows for them. {READ_AGAIN}"
            self._notes[f"{rebuilt}, and are not exact: {why}"] += 1
        return TrainingExample(prompt, trace, output, len(trace.units))

    def _after_cut(self, position: int, whole: TrainingExample) -> TrainingExample:
        cut = self._cuts.get(position)
        return replace(whole, units=cut.places[0]) if cut and cut.places else whole

    def _count_cut(self, position: int, whole: TrainingExample, example: TrainingExample) -> None:
        if not self._cuts:
            return
        if example is whole:
            self._why_whole[self._cuts[position].why_whole] += 1
        else:
            self._cut_traces += 1
        reply, thinking = self._count(whole.trace.answer or ""), self._count(whole.thinking)
        self._tokens_before += thinking + reply
        self._tokens_after += (
            thinking if example is whole else self._count(example.thinking)
        ) + reply

    def _render(self, example: TrainingExample) -> _Rendered:
        """Raises TraceError if the example cannot be trained on."""
        if self._template is None:
            content = example.in_own_markers(self._usual)
            tokens = count_tokens(content, *(turn["content"] for turn in example.prompt))
            return _Rendered(example.prompt, [{"role": "assistant", "content": content}], tokens)
        reply = example.trace.answer or ""
        prompt, completion, text = self._template.row(example.prompt, example.thinking, reply)
        return _Rendered(prompt, completion, self._count(text))


def _pair(chosen: _Rendered, rejected: _Rendered, chosen_id: str, rejected_id: str) -> _Row:
    sides = {"prompt": chosen.prompt, "chosen": chosen.completion, "rejected": rejected.completion}
    names = {"chosen_id": chosen_id, "rejected_id": rejected_id}
    return sides | names, max(chosen.tokens, rejected.tokens)
