"""Has an LLM judge label behaviours and the steps' roles, or answer the user's own questions.

Each prompt begins with the trace as the other prompts show it, so the engine has it cached.
"""

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from string import ascii_uppercase
from typing import Any, TypeVar

from rg_local.behaviours.records import (
    LABELS,
    ROLES,
    Behaviours,
    Label,
    QuestionAnswers,
    Role,
    StepRoles,
)
from rg_local.config.settings import OwnQuestion
from rg_local.engines.prompting.grammar import Grammar
from rg_local.engines.prompting.session import Query, Session
from rg_local.engines.prompting.shortening import largest_cap, shorten
from rg_local.method.asking.shown_trace import ShownStep, ShownTrace
from rg_local.method.step_records import Clustering
from rg_local.traces.record import Trace
from rg_local.traces.sentences import split_sentences
from rg_local.traces.units import unit_offsets
from rg_local.util.concurrency import gather

T = TypeVar("T")
Choice = TypeVar("Choice", bound=str)

METHOD = 1
"""Raise it when a change of code changes the results."""

SENTENCES_AT_ONCE = 12
"""Each number of sentences has a grammar of its own, which the engine must compile."""
ROLES_AT_ONCE = 60
"""One request covers all steps of a trace, unless the user gave it more than these."""
SENTENCE_CHARACTERS = 200
"""A sentence is only pointed to, since the prompt has its step above."""


@dataclass(frozen=True)
class _View(ShownTrace):
    """What a prompt shows of the trace, and whether that is only a part of it."""

    excerpt: bool = False


async def answer_question(
    question: OwnQuestion, trace: Trace, clustering: Clustering, session: Session
) -> QuestionAnswers:
    """Find the probability of each choice, for each step or for the whole trace."""
    letters = ascii_uppercase[: len(question.choices)]
    grammar: Grammar[str] = Grammar(regex=f"[{letters}]", longest=1, read=str)
    values = {"ask": question.ask, "choices": list(zip(letters, question.choices, strict=True))}

    def prompts(view: _View) -> list[Query[str, None]]:
        numbers = [step.number for step in view.steps] if question.per == "step" else [None]
        texts = (
            session.prompts.render("question", **vars(view), **values, number=n) for n in numbers
        )
        return [Query(text, grammar, None) for text in texts]

    async def voted(prompt: Query[str, None]) -> list[float]:
        count = session.settings.min_samples
        votes = await session.sample(prompt, "question", range(count))
        return [votes.count(letter) / count for letter in letters]

    views = await _views(trace, clustering, session, prompts, together=question.per == "trace")
    rows: list[list[float]] = []
    for asked in map(prompts, views):
        async with session.slot():
            if session.thinking_tokens:  # The first token is then no answer.
                rows += await gather(map(voted, asked))
            else:
                rows += await session.letter_probabilities(
                    [prompt.prompt for prompt in asked], letters
                )
    return QuestionAnswers(
        key=clustering.edges_key,
        choices=list(question.choices),
        probabilities=rows,
        shortened=views[0].excerpt,
        usage=session.usage,
    )


async def judge_behaviours(trace: Trace, clustering: Clustering, session: Session) -> Behaviours:
    """Label each sentence with the LLM, under greedy decoding."""
    spans, offsets = split_sentences(trace.text), unit_offsets(map(len, trace.units))
    step_starts = [offsets[step.first_unit] for step in clustering.steps]
    by_step = groupby(range(len(spans)), lambda place: bisect_right(step_starts, spans[place][0]))
    sentences_of = {number: list(places) for number, places in by_step}

    def prompt(view: _View, number: int, places: list[int]) -> Query[list[Label], list[int]]:
        texts = (" ".join(trace.text[slice(*spans[place])].split()) for place in places)
        shown = [shorten(text, SENTENCE_CHARACTERS) for text in texts]
        text = session.prompts.render("behaviours", **vars(view), number=number, sentences=shown)
        return Query(text, _choices_grammar(range(1, len(places) + 1), LABELS), places)

    def prompts(view: _View) -> list[Query[list[Label], list[int]]]:
        return [
            prompt(view, step.number, places[first : first + SENTENCES_AT_ONCE])
            for step in view.steps
            for places in [sentences_of.get(step.number, [])]
            for first in range(0, len(places), SENTENCES_AT_ONCE)
        ]

    labels: dict[int, Label] = {}
    for asked in map(prompts, await _views(trace, clustering, session, prompts, together=False)):
        async with session.slot():
            for query, reply in zip(asked, await session.most_likely_each(asked), strict=True):
                labels.update(zip(query.content, reply, strict=True))
    found = Behaviours.of(clustering.edges_key, trace.text, [labels[i] for i in range(len(spans))])
    return found.model_copy(update={"usage": session.usage})


async def judge_roles(trace: Trace, clustering: Clustering, session: Session) -> StepRoles:
    """Ask whether each step was kept, was abandoned or only checks, under greedy decoding."""

    def prompt(view: _View, numbers: range) -> Query[list[Role], None]:
        text = session.prompts.render("roles", **vars(view), first=numbers[0], last=numbers[-1])
        return Query(text, _choices_grammar(numbers, ROLES), None)

    def prompts(view: _View) -> list[Query[list[Role], None]]:
        numbers = range(1, len(view.steps) + 1)
        starts = range(0, len(numbers), ROLES_AT_ONCE)
        return [prompt(view, numbers[start : start + ROLES_AT_ONCE]) for start in starts]

    # What became of a step shows only at the end, so a long trace is shortened and not split.
    [view] = await _views(trace, clustering, session, prompts, together=True)
    async with session.slot():
        replies = await session.most_likely_each(prompts(view))
    return StepRoles(
        key=clustering.edges_key,
        roles=[role for reply in replies for role in reply],
        shortened=view.excerpt,
        usage=session.usage,
    )


def _choices_grammar(numbers: range, choices: Sequence[Choice]) -> Grammar[list[Choice]]:
    """Build the grammar of an object with one of the choices for each number."""
    entries = (f'"{number}":"({"|".join(choices)})"' for number in numbers)
    return Grammar(
        regex=r"\{" + ",".join(entries) + r"\}",
        longest=len(f'"{numbers[-1]}":"{max(choices, key=len)}",') * len(numbers) + 2,
        read=lambda reply: list(json.loads(reply).values()),
    )


async def _views(
    trace: Trace,
    clustering: Clustering,
    session: Session,
    prompts: Callable[[_View], Sequence[Query[T, Any]]],
    together: bool,
) -> list[_View]:
    """Show the whole trace if it fits. Otherwise split it, or with `together` shorten each step."""
    whole = _View.whole(trace, [step.units for step in clustering.steps])
    texts = [step.text for step in whole.steps]

    def longest(view: _View) -> Query[T, _View]:
        # A step that is only the rest of a long sentence has nothing to ask about.
        asked = prompts(view) or prompts(replace(view, steps=[ShownStep(1, "", "", False)]))
        grammar = max((prompt.grammar for prompt in asked), key=lambda grammar: grammar.longest)
        return Query(max((prompt.prompt for prompt in asked), key=len), grammar, view)

    def excerpt(problem: str, places: Sequence[int], cap: int) -> Query[T, _View]:
        steps = [ShownStep(i + 1, "", shorten(texts[i], cap), condensed=False) for i in places]
        return longest(_View(problem, steps, excerpt=True))

    def split(budget: int) -> list[Query[T, _View]]:
        problem = shorten(trace.question, budget // 4)
        room = budget - len(problem)
        if together:
            return [excerpt(problem, range(len(texts)), largest_cap(list(map(len, texts)), room))]
        return [excerpt(problem, places, room) for places in _runs(texts, room)]

    if await session.fits(longest(whole)):
        return [whole]
    size = len(trace.question) + sum(map(len, texts))
    queries = await session.fit(longest(whole.step_by_step()), split, size)
    return [query.content for query in queries]


def _runs(texts: Sequence[str], room: int) -> list[list[int]]:
    """Group consecutive steps, so that each group has at most `room` characters or one step."""
    runs: list[list[int]] = []
    for place, text in enumerate(texts):
        if runs and sum(len(texts[other]) for other in runs[-1]) + len(text) <= room:
            runs[-1].append(place)
        else:
            runs.append([place])
    return runs
