"""Finds the paragraphs with which a trace's thinking could have ended."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction

from rg_local.answers.history import Statements, find_statements
from rg_local.answers.history_record import AnswerHistory
from rg_local.answers.notation import NUMERAL, amount, typed
from rg_local.traces.record import Trace
from rg_local.traces.sentences import sentence_texts, split_sentences
from rg_local.traces.typography import unstyled
from rg_local.traces.units import unit_offsets

MOST_MISSING = 0.2
"""The share of the reply's intermediate results that the kept thinking may lack.

It is above 0 because a reply often ends with a check of its own.
"""

_LEAVES_OPEN = re.compile(
    r"\?|[:,]\Z|\b(?:but|however|though|although|maybe|perhaps|might|unless|alternatively)\b"
    r"|\b(?:let me|let's|to|should|I'll) (?:\w+[ -])?(?:re)?(?:check|verify|confirm|make sure)",
    re.I,
)
_AGREES = re.compile(
    r"\b(?:right|correct|straightforward|that's (?:it|all|the answer)|makes sense|checks out"
    r"|confident|same|consistent|matches|confirm(?:s|ed)|reasonable|yes|yep|yeah|okay|good)\b",
    re.I,
)
_OBJECTS = re.compile(r"\b(?:wait|no|not|let|now|next|first)\b|n't|\d", re.I)
_GOES_ON = re.compile(
    r"\W*(?:now|next|then|finally|after that)\b(?!.{0,60}(?:check|verif|sure))", re.I
)
_RECALLS = re.compile(
    r"\b(?:I (?:\w+ )?(?:recall|remember)|guess\w*|from memory|hunch|gut)\b", re.I
)
_CALCULATES = re.compile(r"\d.{0,200}(?:=|\b(?:plus|minus|times|divided|multipl|add|subtract))")
_OPERATOR = re.compile(r"[-+*/\u00f7]")


def concluding_units(trace: Trace, history: AnswerHistory) -> list[int]:
    """Each number of units after which the thinking has derived its final answer, and rests on it.

    The last of those units ends by giving that answer, and no other answer is held later.
    """
    statements = find_statements(trace)
    if not (statements and history.candidates and history.candidates[-1].is_final):
        return []
    spans, sentences = split_sentences(trace.text), statements.finder.sentences
    since = history.candidates[-1].start
    giving = {place for place in _giving_the_answer(trace, statements) if spans[place][1] > since}
    # A stored history also knows an expression that only algebra shows to be the final answer.
    giving |= {
        one.place for one in statements.stated if one.is_firm and spans[one.place][0] == since
    }

    last_sentence = {end: place for place, (_, end) in enumerate(spans)}
    ends = [start - len("\n\n") for start in unit_offsets(map(len, trace.units))[1:]]
    derived = _units_of_derivation(trace, statements)
    # A reply that shows no working says nothing of where the derivation is.
    if len(_numbers(trace.answer or "")) < 2 and (at := _first_calculation(statements)) is not None:
        derived = max(derived, bisect_left(ends, spans[at][1]) + 1)
    return [
        count
        for count, end in enumerate(ends, 1)
        if count >= derived
        and end in last_sentence
        and _rests_on_answer(sentences, last_sentence[end], giving)
        and not _GOES_ON.match("".join(trace.units[count : count + 1]))
    ]


def _giving_the_answer(trace: Trace, statements: Statements) -> set[int]:
    """The sentences that give the final answer, and not as a guess or a question."""
    finder, _, final, stated = statements
    places = {one.place for one in stated if one.is_firm and one.value == final}
    # An option's value is no choice yet, since its letter has still to be looked up.
    if final is None or final.kind == "letter":
        return places
    results = {one.place for one in finder.results(final) if one.is_firm}
    if final.kind != "number":
        return places | results
    answer = Fraction(final.canonical)
    if _is_also_a_step(answer, trace.answer or ""):
        return places

    def ends_with_answer(place: int) -> bool:
        numbers = _amounts(finder.typed(place))
        return [n for n in numbers if n == answer or not finder.is_given(n)][-1:] in ([], [answer])

    return places | set(filter(ends_with_answer, results))


def _is_also_a_step(answer: Fraction, reply: str) -> bool:
    """Whether the reply calculates with this number on its way to it, as in 20 - 10 = 10.

    Then a result of that value is the answer only where the thinking calls it so.
    """
    was_operand = False
    for sentence in sentence_texts(reply):
        *left, result = typed(sentence).split("=")
        calculations = (side for side in left if _OPERATOR.search(side))
        # As a product, since 24/4 would be read as the one number 6.
        was_operand |= any(answer in _amounts(side.replace("/", " * ")) for side in calculations)
        if was_operand and left and _amounts(result)[:1] == [answer]:
            return True
    return False


def _rests_on_answer(sentences: Sequence[str], last: int, giving: set[int]) -> bool:
    """Whether the text up to a sentence ends with the answer, and at most words of agreement."""
    for place in range(last, -1, -1):
        sentence = sentences[place]
        if _LEAVES_OPEN.search(sentence):
            return False
        if place in giving:
            return not any(map(_RECALLS.search, sentences[max(place - 1, 0) : place + 1]))
        if _OBJECTS.search(sentence) or not _AGREES.search(sentence):
            return False
    return False


def _units_of_derivation(trace: Trace, statements: Statements) -> int:
    """The fewest units that hold nearly all of the numbers that the reply takes from the thinking.

    A model may guess or recall its answer, or hit on it by chance, and derive it only later.
    """
    wanted = {n for n in _numbers(trace.answer or "") if not statements.finder.is_given(n)}
    firsts: list[int] = []
    for count, unit in enumerate(trace.units, 1):
        found = wanted & _numbers(unit)
        firsts += [count] * len(found)
        wanted -= found
    return firsts[-1 - int(MOST_MISSING * len(firsts))] if firsts else 0


def _first_calculation(statements: Statements) -> int | None:
    """The first sentence that calculates the answer, if any does."""
    finder, final = statements.finder, statements.final
    results = finder.results(final) if final and final.kind != "letter" else []
    return next((at for at, _, _ in results if _CALCULATES.search(finder.typed(at))), None)


def _numbers(text: str) -> set[Fraction]:
    """Those up to ten are left out, since they also count steps and items."""
    return {number for number in _amounts(typed(unstyled(text))) if number not in range(11)}


def _amounts(text: str) -> list[Fraction]:
    return [number for number in map(amount, NUMERAL.findall(text)) if number is not None]
