"""The history of a trace's answer: when it first came, how often it changed, and what was lost."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from rg_local.answers import chosen_options
from rg_local.answers.extract import gold_answer
from rg_local.answers.final import FinalAnswer
from rg_local.answers.history_record import AnswerHistory, HeldAnswer
from rg_local.answers.normalize import Value, value_of
from rg_local.answers.reached import ResultFinder
from rg_local.traces.record import Trace
from rg_local.traces.sentences import split_sentences
from rg_local.traces.units import Span, offsets_in_reasoning

METHOD = 4
"""Raise it when a change of code changes the results."""

MOST_EXPRESSIONS = 12
"""How many different expressions of one trace are compared by algebra, which is slow."""

Grader = Callable[[str, str], Awaitable[bool | None]]
"""Says whether two written answers are equal, or None if it cannot tell."""


@dataclass(frozen=True)
class Mentions:
    """The answers that a trace's sentences hold, before they are compared."""

    final: Value | None
    gold: Value | None
    found: list[tuple[Span, Value]]
    by_gold: Span | None
    """The mention that was found only by looking for the gold."""


def find_mentions(trace: Trace) -> Mentions:
    """Find the stated answers, and where the final one and the gold are first reached."""
    # A model that stopped at its answer has it in the reasoning, and no reply.
    has_no_reply = trace.parts == "separate" and not (trace.answer or trace.truncated)
    final = FinalAnswer(trace, trace.reasoning if has_no_reply else None).value
    gold = value_of(trace.gold and gold_answer(trace.gold))
    spans = split_sentences(trace.text)
    sentences = [trace.text[start:end] for start, end in spans]
    results, options = ResultFinder(trace.question, sentences), trace.lettered_options
    numbers = chosen_options.option_values(options)
    if gold and gold.kind == "letter":  # A reply may give an option's number for its letter.
        final = next(
            (value_of(letter) for letter, number in numbers.items() if number == final), final
        )
    kind = known.kind if (known := final or gold) else "letter" if len(options) > 2 else "number"
    found = dict(
        chosen_options.chosen(sentences, options, final)
        if kind == "letter"
        else results.stated(kind)
    )
    by_gold = None
    for value in dict.fromkeys(filter(None, [final, gold])):
        # An option is reached as soon as its number is, before the letter is looked up.
        if sought := numbers.get(value.canonical) if value.kind == "letter" else value:
            stated_at = min(
                (place for place, stated in found.items() if stated == value), default=None
            )
            # Nothing vouches for a gold that is never stated, so there chance hits are likelier.
            # The same holds for an option's number, which the reasoning may only be quoting.
            strict = value != final or (sought != value and stated_at is not None)
            place = results.first_reached(sought, stated_at, strict)
            if place is not None and place not in found:
                found[place] = value
                by_gold = None if value == final else spans[place]
    return Mentions(final, gold, [(spans[at], found[at]) for at in sorted(found)], by_gold)


async def answer_history(trace: Trace, mentions: Mentions, grader: Grader) -> AnswerHistory:
    """Compare the mentions with each other, with the final answer and with the gold."""
    final, gold = mentions.final, mentions.gold
    verdicts: dict[tuple[Value, Value], bool | None] = {}

    async def same(one: Value | None, other: Value) -> bool | None:
        if one is None or (one.kind == "letter") != (other.kind == "letter"):
            return None
        if one == other or "expression" not in (one.kind, other.kind):
            return one == other
        if (one, other) not in verdicts and len(verdicts) < 3 * MOST_EXPRESSIONS:
            verdicts[one, other] = await grader(one.latex, other.latex)
        return verdicts.get((one, other))

    async def turns(found: list[tuple[Span, Value]]) -> list[HeldAnswer]:
        kept, previous = [], None
        for (start, end), value in found:
            if not await same(previous, value):
                grades = {"is_final": await same(final, value), "correct": await same(gold, value)}
                kept.append(HeldAnswer(start=start, end=end, answer=value.written, **grades))
            previous = value
        return kept

    candidates = await turns(mentions.found)
    position = changes = abandoned = None
    if first := next((held for held in candidates if held.is_final), None):
        [last_character] = offsets_in_reasoning([first.end - 1], trace.unit_spans)
        position = last_character / len(trace.reasoning)
    # What only the gold finds would add changes to wrong traces alone, and so predict correctness.
    if without_gold := await turns(
        [mention for mention in mentions.found if mention[0] != mentions.by_gold]
    ):
        # The answer may change once more after the reasoning has ended.
        changes = len(without_gold) - 1 + (without_gold[-1].is_final is False)
    if candidates:
        ends_right = await same(gold, final) if final else candidates[-1].correct
        if ends_right is not None:
            abandoned = not ends_right and any(held.correct for held in candidates)
    return AnswerHistory(
        key=trace.key,
        final=final and final.written,
        candidates=candidates,
        first_answer_position=position,
        changes=changes,
        abandoned_right_answer=abandoned,
    )
