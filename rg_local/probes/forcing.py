"""Stops a trace's thinking, closes it, and forces a short answer with its probability."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rg_local.answers import choices
from rg_local.engines.base import Branch, BranchReply, check_prompt
from rg_local.probes.target import TargetClient, Transcript
from rg_local.traces.options import LETTERS
from rg_local.traces.record import Probe, Trace
from rg_local.util.errors import RgLocalError, TraceError
from rg_local.util.records import Usage

ANSWER_TOKENS = 48
"""A forced answer that has not closed its box by then is no short answer, and counts as none."""

_BRACE = re.compile(r"\\.|[{}]", re.S)


class Forced(NamedTuple):
    """One forced answer, with the fields of a `Probe` that the model decides."""

    answer: str | None
    probability: float | None
    decoded: int


def option_letters(trace: Trace) -> list[str]:
    """The letters of a multiple-choice question's options. Any other question has none."""
    letters = list(trace.lettered_options)
    if len(letters) == len(LETTERS) and re.search(r"^\W*K[.):]", trace.question, re.M):
        return []  # There are more options than we read, so the model writes its letter freely.
    # The parts (a), (b) and (c) of one problem look like options too. The gold tells them apart.
    if trace.gold is not None:
        return letters if choices.gold_letter(trace) in letters else []
    if trace.answer_text:
        return letters if choices.choice_of(trace) in letters else []
    return letters if trace.options or re.search(r"\bC[.):]", trace.question) else []


async def force_answers(
    target: TargetClient, trace: Trace, transcript: Transcript, places: Mapping[int, bool]
) -> tuple[list[Probe], Usage]:
    """Probe a trace at the places of `Transcript.schedule`."""
    asker = _Asker(target, transcript, list(places))
    async with target.admission.reserved(len(transcript.prefix(-1))):
        letters = option_letters(trace)
        answers = await (asker.choices(letters) if letters else asker.boxed_answers())
    probes = [
        Probe(
            position=position_of(trace, units),
            tokens=transcript.lengths[units],
            scheduled=scheduled,
            **forced._asdict(),
        )
        for (units, scheduled), forced in zip(places.items(), answers, strict=True)
    ]
    return probes, asker.usage


def position_of(trace: Trace, units: int) -> float:
    """The share of the reasoning's characters up to the end of its first units."""
    return trace.unit_spans[units - 1][1] / trace.unit_spans[-1][1] if units else 0.0


class _Asker:
    """Asks one question at several places of one trace, and adds up the cost."""

    def __init__(self, target: TargetClient, transcript: Transcript, places: Sequence[int]) -> None:
        self._target, self._transcript, self._places = target, transcript, places
        thinking = transcript.thinking
        self._endings = [
            thinking.closing_after(thinking.text[: thinking.cuts[units]]) + target.lead_in
            for units in places
        ]
        self.usage = Usage()

    async def boxed_answers(self) -> list[Forced]:
        """Let the model fill the box greedily.

        It writes the opening brace too, since "{-" and "{\\\\" can be single tokens.
        """
        ends = self._target.box_ends
        own = {text: await self._target.engine.encode(text) for text in set(self._endings)}
        replies = await self._ask(
            [
                Branch(
                    self._transcript.prefix(n), own[text], ANSWER_TOKENS, ends.closing, ends.final
                )
                for n, text in zip(self._places, self._endings, strict=True)
            ]
        )
        return [await self._read_box(reply) for reply in replies]

    async def _read_box(self, reply: BranchReply) -> Forced:
        spellings = await self._target.vocabulary.spell(reply.tokens)
        if (found := box_end(spellings)) is None:
            return Forced(None, None, len(reply.tokens))
        last, inside = found
        text = await self._target.engine.decode(reply.tokens[: last + 1])
        answer = text.partition("{")[2].removesuffix(spellings[last][len(inside) - 1 :]).strip()
        # Without the closing brace, "1" would get the probability of "12" too. Whatever follows
        # that brace in its token makes no difference to the answer.
        options = reply.logprobs[last]
        texts = await self._target.vocabulary.spell(list(options))
        pairs = zip(options.values(), texts, strict=True)
        closing = sum(math.exp(value) for value, text in pairs if text.startswith(inside))
        before = sum(reply.logprobs[at][token] for at, token in enumerate(reply.tokens[:last]))
        probability = min(math.exp(before) * closing, 1.0)
        return Forced(answer, probability, last + 1) if answer else Forced(None, None, last + 1)

    async def choices(self, letters: Sequence[str]) -> list[Forced]:
        """Score each option's letter. The probabilities are then scaled to sum to 1."""
        spelled = {text: await self._spell_letters(text, letters) for text in set(self._endings)}
        # Usually all letters follow the same tokens, and a place needs only one request.
        wanted: dict[tuple[int, tuple[int, ...]], set[int]] = {}
        for units, text in zip(self._places, self._endings, strict=True):
            for before, token in (part for parts in spelled[text] for part in parts):
                wanted.setdefault((units, before), set()).add(token)
        replies = await self._ask(
            [
                Branch(self._transcript.prefix(units), list(before), 1, sorted(tokens))
                for (units, before), tokens in wanted.items()
            ]
        )
        logprobs = {asked: reply.logprobs[0] for asked, reply in zip(wanted, replies, strict=True)}
        answers = []
        for units, text in zip(self._places, self._endings, strict=True):
            scores = [
                sum(logprobs[units, before][token] for before, token in parts)
                for parts in spelled[text]
            ]
            best = max(scores)
            total = sum(math.exp(score - best) for score in scores)
            answers.append(Forced(letters[scores.index(best)], 1 / total, decoded=1))
        return answers

    async def _spell_letters(
        self, ending: str, letters: Sequence[str]
    ) -> list[list[tuple[tuple[int, ...], int]]]:
        """For each letter, the tokens in which its box differs from the others, after what."""
        boxes = [await self._target.engine.encode(f"{ending}{{{letter}") for letter in letters]
        shared = next(at for at, same in enumerate(zip(*boxes, strict=False)) if len({*same}) > 1)
        return [[(tuple(box[:at]), box[at]) for at in range(shared, len(box))] for box in boxes]

    async def _ask(self, branches: Sequence[Branch]) -> list[BranchReply]:
        self._target.check_fit(max(len(b.shared) + len(b.own) + b.max_tokens for b in branches))
        replies = await self._target.engine.continue_branches(branches)
        for branch, reply in zip(branches, replies, strict=True):
            check_reply(branch, reply)
            self.usage += Usage(
                requests=1,
                prompt_tokens=reply.prompt_tokens,
                cached_tokens=reply.cached_tokens,
                generated_tokens=len(reply.tokens),
            )
        return replies


def box_end(spellings: Sequence[str]) -> tuple[int, str] | None:
    """Find the token that closes the box, and its text up to that brace. None if none does."""
    text, depth = "".join(spellings), 0
    if not text.lstrip().startswith("{"):
        return None
    for brace in _BRACE.finditer(text):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            left = brace.end()
            for index, spelling in enumerate(spellings):
                if left <= len(spelling):
                    return index, spelling[:left]
                left -= len(spelling)
    return None


def check_reply(branch: Branch, reply: BranchReply) -> None:
    """Refuse a reply from which a probability would come out wrong."""
    if not reply.tokens or len(reply.logprobs) != len(reply.tokens):
        raise TraceError("the engine gave up on a request")
    check_prompt(len(branch.shared) + len(branch.own), reply.prompt_tokens)
    if not all(found.keys() >= set(branch.scored) for found in reply.logprobs):
        raise RgLocalError(
            "The engine ignores `logprob_token_ids`, which probing needs. Use vLLM 0.32 or later, "
            "with no speculative decoding and no proxy that drops fields."
        )
    values = [value for found in reply.logprobs for value in found.values()]
    if any(map(math.isnan, values)):
        raise TraceError("the model's log-probabilities are NaN; try another dtype")
    if max(values) > 1e-3:
        raise RgLocalError(
            "The engine gives logits in place of log-probabilities. Start it without "
            "--logprobs-mode."
        )
