"""The history of a trace's answer: when it first came, how often it changed, and what was lost."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple

from rg_local.answers import chosen_options
from rg_local.answers.extract import gold_answer
from rg_local.answers.final import FinalAnswer
from rg_local.answers.history_record import AnswerHistory, HeldAnswer
from rg_local.answers.normalize import Value, value_of
from rg_local.answers.notation import comparable
from rg_local.answers.programs import answers_with_code
from rg_local.answers.reached import ResultFinder
from rg_local.answers.rivals import could_replace, rivals
from rg_local.answers.suppositions import Mention
from rg_local.traces.record import Trace
from rg_local.traces.sentences import sentence_texts, split_sentences
from rg_local.traces.typography import unstyled
from rg_local.traces.units import Span

METHOD = 5
"""Raise it when a change of code changes the results."""

MOST_RETURNS = 12
"""How many different answers of one trace are searched for again, after it has left them."""
MOST_EXPRESSIONS = 12
"""How many different expressions of one trace are compared by algebra, which is slow."""

Grader = Callable[[str, str], Awaitable[bool | None]]
"""Says whether two written answers are equal, or None if it cannot tell."""


@dataclass(frozen=True)
class Held:
    """An answer that one sentence holds."""

    span: Span
    position: float
    """The share of the reasoning up to the sentence's end."""
    value: Value


@dataclass(frozen=True)
class Mentions:
    """The answers that a trace's sentences hold, before they are compared."""

    final: Value | None = None
    gold: Value | None = None
    found: list[Held] = field(default_factory=list)
    """Those that are found without knowing the gold."""
    by_gold: Held | None = None
    """The one that was found only by looking for the gold."""


class Statements(NamedTuple):
    """What a trace calls its answer, in the reply and along the reasoning."""

    finder: ResultFinder
    option_values: Mapping[str, Value]
    final: Value | None
    stated: list[Mention]


def find_statements(trace: Trace) -> Statements | None:
    """Read the final answer and the sentences that state one. None if the answer is a program."""
    question = unstyled(trace.question)
    # What such a trace calls the answer is the output of a test, and its own has no value.
    is_open = len(trace.lettered_options) <= 2
    if is_open and answers_with_code(question, unstyled(trace.answer_text or "")):
        return None
    finder = ResultFinder(question, sentence_texts(trace.text))
    options = {letter: unstyled(text) for letter, text in trace.lettered_options.items()}
    values = chosen_options.option_values(options)
    # A model that stopped at its answer has it in the reasoning, and no reply.
    has_no_reply = trace.parts == "separate" and not (trace.answer or trace.truncated)
    final = comparable(FinalAnswer(trace, trace.reasoning if has_no_reply else None).value)
    final = _as_letter(final, values)

    kind = final.kind if final else "letter" if len(options) > 2 else "number"
    stated = _choices(finder, options, values, final) if kind == "letter" else finder.stated(kind)
    return Statements(finder, values, final, list(stated))


def find_mentions(trace: Trace) -> Mentions:
    """Find the answers that the reasoning holds, and where it first reaches the final one."""
    if (statements := find_statements(trace)) is None:
        return Mentions()
    finder, values, final, stated = statements
    gold = _as_letter(comparable(value_of(trace.gold and gold_answer(trace.gold))), values)
    found = _held(finder, stated, final, values)
    by_gold = None
    if gold and gold != final and gold not in found.values():
        places = _gold_reached(
            finder, values.get(gold.canonical, gold) if gold.kind == "letter" else gold, final
        )
        by_gold = next((place for place in places if place not in found), None)

    spans, ends = split_sentences(trace.text), _plain_ends(trace.text)

    def held(place: int, value: Value) -> Held:
        return Held(spans[place], ends[place] / ends[-1], value)

    return Mentions(
        final,
        gold,
        [held(place, found[place]) for place in sorted(found)],
        held(by_gold, gold) if gold and by_gold is not None else None,
    )


def _plain_ends(text: str) -> list[int]:
    """Where each sentence would end without typography, which must move no position."""
    spans = split_sentences(text)
    gaps = (max(text.count("\n", end, start), 1) for (_, end), (start, _) in pairwise(spans))
    lengths = zip([0, *gaps], map(len, sentence_texts(text)), strict=False)
    return list(accumulate(map(sum, lengths)))


def _as_letter(value: Value | None, values: Mapping[str, Value]) -> Value | None:
    """The letter of the option that has this value, or else the value itself."""
    return next((value_of(letter) for letter, own in values.items() if own == value), value)


def _choices(
    finder: ResultFinder,
    options: Mapping[str, str],
    values: Mapping[str, Value],
    final: Value | None,
) -> Iterable[Mention]:
    """The options that are chosen by letter or text, or whose value is called the answer."""
    chosen = {}
    for kind in sorted({value.kind for value in values.values()}):
        for mention in finder.stated(kind):
            letter = _as_letter(mention.value, values)
            if mention.is_firm and letter and letter.kind == "letter":
                chosen[mention.place] = mention._replace(value=letter)
    chosen |= {one.place: one for one in chosen_options.chosen(finder.sentences, options, final)}
    return [chosen[place] for place in sorted(chosen)]


def _held(
    finder: ResultFinder, stated: list[Mention], final: Value | None, values: Mapping[str, Value]
) -> dict[int, Value]:
    """The answer of each sentence that holds one. The gold must play no part in this."""
    found = {place: value for place, value, is_firm in stated if is_firm}
    if final:
        # A guess counts here, since the reasoning went on to adopt it.
        first = next((place for place, value, _ in stated if value == final), None)
        # An option is reached as soon as its value is, before the letter is looked up.
        if sought := values.get(final.canonical) if final.kind == "letter" else final:
            # But the reasoning may only be quoting that value.
            first = finder.first_reached(sought, first, sought != final and first is not None)
        if first is not None:
            found.setdefault(first, final)
            if final.kind == "number":
                found = {one.place: one.value for one in rivals(finder, final, first)} | found
    # A return to an earlier answer is often a conclusion, without the word "answer".
    since = {found[place]: place for place in sorted(found, reverse=True)}
    if len(since) > 1:
        for value in sorted(since, key=since.__getitem__)[:MOST_RETURNS]:
            if value.kind != "letter":
                places = finder.answers_to_question(value)
                returns = (at for at in places if at > since[value] and finder.concludes(at))
                found = dict.fromkeys(returns, value) | found
    return found


def _gold_reached(finder: ResultFinder, gold: Value, final: Value | None) -> list[int]:
    """Where a gold that is never called the answer is reached. Chance hits are likely here."""
    if gold.kind == "letter":
        return []
    places = finder.answers_to_question(gold)
    if places or not (final and final.kind == gold.kind == "number"):
        return places
    # A conclusion just beside the final answer is another try at the same quantity.
    number = Fraction(gold.canonical)
    if finder.is_given(number) or not could_replace(number, Fraction(final.canonical), 1.02):
        return []
    return [at for at, _, is_firm in finder.results(gold) if is_firm and finder.concludes(at)]


async def answer_history(trace: Trace, mentions: Mentions, grader: Grader) -> AnswerHistory:
    """Compare the mentions with each other, with the final answer and with the gold."""
    final, gold = mentions.final, mentions.gold
    verdicts: dict[tuple[Value, Value], bool | None] = {}

    # Each purpose has its own allowance, or comparing with the gold would use up the others'.
    asked: Counter[str] = Counter()

    async def same(one: Value | None, other: Value, purpose: str) -> bool | None:
        if one is None or (one.kind == "letter") != (other.kind == "letter"):
            return None
        if one == other or "expression" not in (one.kind, other.kind):
            return one == other
        if (one, other) not in verdicts and asked[purpose] < MOST_EXPRESSIONS:
            asked[purpose] += 1
            verdicts[one, other] = await grader(one.latex, other.latex)
        return verdicts.get((one, other))

    async def turns(found: list[Held]) -> list[HeldAnswer]:
        kept, previous = [], None
        for held in found:
            value, (start, end) = held.value, held.span
            if not await same(previous, value, "previous"):
                grades = {
                    "is_final": await same(final, value, "final"),
                    "correct": await same(gold, value, "gold"),
                }
                kept.append(HeldAnswer(start=start, end=end, answer=value.written, **grades))
            previous = value
        return kept

    candidates = await turns(mentions.found)
    position = changes = abandoned = None
    if first := next((held for held in candidates if held.is_final), None):
        position = next(held.position for held in mentions.found if held.span[0] == first.start)
    if candidates:
        # The answer may change once more after the reasoning has ended.
        changes = len(candidates) - 1 + (candidates[-1].is_final is False)
    # What only the gold finds would add changes to wrong traces alone, and so predict correctness.
    if mentions.by_gold and not await same(final, mentions.by_gold.value, "ending"):
        with_gold = sorted([*mentions.found, mentions.by_gold], key=lambda held: held.span)
        candidates = await turns(with_gold)
    if candidates:
        ends_right = await same(gold, final, "ending") if final else candidates[-1].correct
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
