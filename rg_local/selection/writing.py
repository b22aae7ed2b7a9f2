"""Writes the chosen traces as their input rows, as chats, or as preference pairs for TRL."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rg_local.results.run import Run
from rg_local.selection.candidates import Candidates
from rg_local.statistics.observations import Floats
from rg_local.traces.originals import Original
from rg_local.traces.record import Trace
from rg_local.util.errors import RgLocalError
from rg_local.util.secrets import without_secrets

FORMATS = ("original", "messages", "pairs")

_READ_AGAIN = "To add them, give `analyze` the same inputs and --out again."


class Writer:
    """Yields lines of JSON, and counts what its reader must be told."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._notes: Counter[str] = Counter()

    @property
    def cautions(self) -> list[str]:
        """What was noticed in the lines so far."""
        return [note.format(count) for note, count in self._notes.items() if count]

    def originals(self, positions: Sequence[int]) -> Iterator[str]:
        """Each input row that has a kept trace, once."""
        if lacking := self._run.lacking_originals(positions):
            raise RgLocalError(
                f"The run lacks the input rows of {lacking} of these traces, since an earlier "
                f"release read them. {_READ_AGAIN} `--format messages` works without them."
            )
        previous: tuple[str, int] = ("", 0)
        for trace, original, place in self._run.originals(positions):
            assert original is not None
            if original.key != previous[0] or place <= previous[1]:
                note = "{} rows hold several responses. Each is written whole, if any was kept."
                self._notes[note] += len(original.outputs) > 1
                yield _without_secrets(original, trace)
            previous = original.key, place

    def messages(self, positions: Sequence[int], ids: Sequence[str]) -> Iterator[str]:
        """A conversation for each kept trace, for supervised fine-tuning."""
        for name, found in zip(ids, self._run.originals(positions), strict=True):
            prompt, reply = self._turns(*found)
            yield json.dumps({"id": name, "messages": [*prompt, reply]})

    def pairs(self, candidates: Candidates, pairs: Sequence[tuple[int, int]]) -> Iterator[str]:
        """A prompt with a chosen and a rejected reply, for each pair of candidates."""
        found = self._run.originals(candidates.position[place] for pair in pairs for place in pair)
        for better, worse in pairs:
            (prompt, chosen), (other_prompt, rejected) = (self._turns(*next(found)) for _ in "ab")
            if prompt != other_prompt or chosen == rejected:
                self._notes["{} pairs are left out, for unlike prompts or equal replies."] += 1
                continue
            self._notes["{} pairs are written."] += 1
            prefers_wrong = candidates.correct[better] < candidates.correct[worse]
            self._notes["In {} pairs, a wrong answer is chosen over a right one."] += int(
                prefers_wrong
            )
            names = {"chosen_id": candidates.id[better], "rejected_id": candidates.id[worse]}
            yield json.dumps({"prompt": prompt, "chosen": [chosen], "rejected": [rejected]} | names)

    def _turns(self, trace: Trace, original: Original | None, place: int) -> tuple[list[Any], Any]:
        prompt = (original and original.prompt) or [{"role": "user", "content": trace.question}]
        self._notes[
            "{} traces have no question, so their user turn is empty."
        ] += not trace.question
        output = original.output(place) if original else None
        if output is None:
            rebuilt = "{} outputs are put together in <think> tags, and are not exact: "
            if original:
                self._notes[rebuilt + "their rows hold the reasoning apart from the answer."] += 1
            else:
                self._notes[f"{rebuilt}an earlier release kept no rows. {_READ_AGAIN}"] += 1
            closing = (
                f"\n</think>\n\n{trace.answer or ''}" if trace.answer or not trace.truncated else ""
            )
            is_plain = trace.parts == "unmarked"
            output = trace.reasoning if is_plain else f"<think>\n{trace.reasoning}{closing}"
        return prompt, {"role": "assistant", "content": output}


def _without_secrets(original: Original, trace: Trace) -> str:
    """A stored row may be from a release that kept its keys. They are in its metadata."""
    row = json.loads(original.row)
    kept = without_secrets({name: row[name] for name in trace.metadata if name in row})
    names = (name for name in row if name in kept or name not in trace.metadata)
    return json.dumps({name: kept.get(name, row[name]) for name in names})


def preference_pairs(candidates: Candidates, scores: Floats, most: int) -> list[tuple[int, int]]:
    """Pair each problem's best trace with its worst, then the next two, and so on."""
    ranks, sizes = candidates.ranks(scores), np.bincount(candidates.problem)
    by_rank = np.lexsort((ranks, candidates.problem))
    last = (sizes.cumsum() - 1)[candidates.problem]
    pairs = ((int(at), int(by_rank[last[at] - ranks[at]])) for at in np.flatnonzero(ranks < most))
    return [(better, worse) for better, worse in pairs if scores[better] > scores[worse]]
