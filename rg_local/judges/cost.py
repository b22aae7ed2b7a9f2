"""Estimates what judging a trace asks of an LLM, from the real prompts and with no model."""

from dataclasses import astuple, dataclass
from os.path import commonprefix
from typing import Self

from rg_local.behaviours.asking import SENTENCES_AT_ONCE
from rg_local.engines.prompting.session import LlmClient, Session
from rg_local.method.asking.clusterings import plan_clusterings
from rg_local.method.asking.matrices import plan_matrices
from rg_local.method.asking.titles import plan_titles
from rg_local.method.direct_edges import plan_pairs
from rg_local.method.scoring import step_ranges, target_steps
from rg_local.method.step_records import Step
from rg_local.traces.record import Trace
from rg_local.traces.sentences import split_sentences
from rg_local.util.progress import Progress

# Typical replies, with a tokenizer that spells numbers digit by digit.
TOKENS_A_START, TOKENS_A_TITLE, TOKENS_A_ROW, TOKENS_A_LABEL = 4, 12, 10, 6

UNCACHED_END = 16
"""The tokens at the end of a cached prompt that each request computes again: one block on a GPU."""
ROLE_INSTRUCTIONS = 200
"""The tokens that follow the trace in the prompt that asks for the steps' roles."""


@dataclass(frozen=True)
class Cost:
    """The requests for some traces, the prompt tokens that no cache holds, and the replies'."""

    requests: float = 0
    computed: float = 0
    generated: float = 0

    def __add__(self, other: Self) -> "Cost":
        return Cost(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, factor: float) -> "Cost":
        return Cost(*(factor * value for value in astuple(self)))


async def cost_of(trace: Trace, llm: LlmClient, progress: Progress) -> tuple[Cost, Cost]:
    """The cost with the fewest samples of the matrix, and with the most.

    It assumes that the judge makes the target number of steps, and uses all of its thinking.
    """
    session, settings, units = Session(llm, trace.text_key, progress), llm.settings, trace.units
    count_tokens = llm.engine.count_tokens

    sent: list[str] = []

    async def reading(prompt: str) -> Cost:
        """Count the tokens that follow what this prompt shares with the one before it."""
        cached = commonprefix([sent[-1], prompt]) if sent else ""  # noqa: RUF071 (not paths)
        sent.append(prompt)
        if not cached:
            return Cost(computed=await count_tokens(prompt))
        return Cost(computed=await count_tokens(prompt[len(cached) :]) - await count_tokens(""))

    def replies(count: int, tokens: float) -> Cost:
        return Cost(1, UNCACHED_END, tokens + session.thinking_tokens) * count

    target = target_steps(len(units), settings.min_target_steps, settings.max_target_steps)
    starts = trace.step_starts or [step * len(units) // target for step in range(target)]
    cost = Cost()
    if trace.step_starts is None and len(units) > 1:
        windows = await plan_clusterings(trace, session, target)
        for window in windows:
            cost += await reading(window.prompt)
            cost += replies(settings.candidates, TOKENS_A_START * (1 + target / len(windows)))

    ranges = step_ranges(starts, len(units))
    titles = await plan_titles(trace, ranges, session)
    cost += replies(len(titles), TOKENS_A_TITLE)
    for title in titles:
        cost += await reading(title.prompt)

    steps = [Step(title="A step's title", first_unit=r[0], last_unit=r[-1]) for r in ranges]
    is_direct = settings.edge_method == "direct"
    planned = await (plan_pairs if is_direct else plan_matrices)(trace, steps, session)
    sample = Cost()
    for question in planned:
        cost += await reading(question.prompt)
        if is_direct:
            cost += replies(len(question.content.pairs), 1)
        else:
            sample += replies(1, TOKENS_A_ROW * len(question.content.rows))

    # A trace that does not fit the context is read anew for each of these.
    text = min(await count_tokens(trace.text), session.context)
    uncached = Cost(computed=text if len(planned) > 1 else 0)
    cost += uncached + Cost(computed=ROLE_INSTRUCTIONS) + replies(1, TOKENS_A_LABEL * len(steps))
    votes = settings.min_samples if session.thinking_tokens else 1
    for own in settings.questions.values():
        cost += uncached + Cost(computed=await count_tokens(" ".join([own.ask, *own.choices])))
        cost += replies(votes * (len(steps) if own.per == "step" else 1), 1)
    if settings.behaviours == "judge":
        sentences = len(split_sentences(trace.text))
        requests = max(len(steps), sentences // SENTENCES_AT_ONCE + len(steps) // 2)
        cost += uncached + Cost(computed=await count_tokens(trace.text))  # Each sentence is quoted.
        cost += replies(requests, TOKENS_A_LABEL * sentences / requests)
    return cost + sample * settings.min_samples, cost + sample * settings.max_samples
