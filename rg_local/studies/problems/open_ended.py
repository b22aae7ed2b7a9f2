"""Makes multiple-choice questions open-ended: keeps each, rewrites it, or leaves it out."""

import json
import re

from rg_local.engines.prompting.grammar import Grammar
from rg_local.engines.prompting.session import ContextTooSmall, Query, Session
from rg_local.traces.problem import Problem, Rewrite, plain
from rg_local.util.records import digest

_POINTS_TO_OPTIONS = re.compile(
    r"\bwhich\s+(?:(?:ones?|two|three)\s+)?(?:of|among)\s+(?:the\s+following|these|those)\b"
    r"|\b(?:the|following|given|these|answer)\s+(?:options?|choices)\b(?! of)",
    re.I,
)
_MAY_POINT_TO_OPTIONS = re.compile(
    r"\bwhich\b[^.?:]{0,20}\b(?:of|among|from)\s+the\s+(?:\w+\s+){1,2}(?:below|listed)\b"
    r"|\b(?:among|from)\s+the\s+following\b(?!\s+(?:reaction|data|information))"
    r"|\b(?:options?|choices)\b(?! of)"
    r"|\b(?:which|select|choose|identify|pick)\b[^.?]{0,30}\bstatements?\b"
    r"|\bexcept\W*\Z",
    re.I,
)
_NAMES_OPTIONS = re.compile(
    r"\b(?:all|none|both|neither|any)\s+of\s+(?:the\s+)?(?:above|these|them|others?|options)\b",
    re.I,
)
_DISCUSSES_OPTIONS = re.compile(r"\b(?:options?|choices?|distractors?|incorrect answers?)\b", re.I)


def rewrite_key(problem: Problem) -> str:
    """Return the cache key of a problem's rewrite."""
    return digest([problem.question, problem.answer, problem.wrong_options])


def needs_options(problem: Problem) -> bool:
    """Whether the wording of the question or the answer refers to the options.

    This misses a question such as "Which isomer is the most stable?".
    """
    patterns = _POINTS_TO_OPTIONS, _MAY_POINT_TO_OPTIONS
    points = any(pattern.search(problem.question) for pattern in patterns)
    return points or bool(_NAMES_OPTIONS.search(problem.answer))


def discusses_options(problem: Problem) -> bool:
    """Whether the worked solution mentions the options, and so would be a confusing exemplar."""
    return bool(problem.wrong_options and _DISCUSSES_OPTIONS.search(problem.solution or ""))


def by_rule(problem: Problem) -> Rewrite:
    """Decide without an LLM: leave the question out if it needs its options, or else keep it."""
    key = rewrite_key(problem)
    if needs_options(problem):
        reason = "it points to its options, and there is no LLM to rewrite it"
        return Rewrite(key=key, verdict="left_out", reason=reason, by="rule")
    return Rewrite(key=key, verdict="kept", by="rule")


def _verdicts(*allowed: str) -> Grammar[str]:
    return Grammar(
        regex=rf'\{{"verdict":"({"|".join(allowed)})"\}}',
        longest=len('{"verdict":"rewrite"}'),
        read=lambda reply: str(json.loads(reply)["verdict"]),
    )


async def by_judge(problem: Problem, session: Session, name: str) -> Rewrite:
    """Have an LLM keep, rewrite or drop a question. `name` is recorded as the deciding model."""

    def left_out(reason: str, by: str = name) -> Rewrite:
        return Rewrite(key=rewrite_key(problem), verdict="left_out", reason=reason, by=by)

    def cannot_split(budget: int) -> list[Query[str, None]]:
        raise ContextTooSmall(
            "the question does not fit the rewriter's context; raise its `context`"
        )

    async def ask(template: str, grammar: Grammar[str]) -> str:
        prompt = session.prompts.render(
            template,
            question=problem.question,
            answer=problem.answer,
            wrong_options=problem.wrong_options,
            may_keep=may_keep,
        )
        [query] = await session.fit(Query(prompt, grammar, None), cannot_split, len(prompt))
        return await session.most_likely(query)

    if _NAMES_OPTIONS.search(problem.answer):
        return left_out("its answer only refers to other options", by="rule")
    may_keep = not _POINTS_TO_OPTIONS.search(problem.question)
    allowed = ["keep", "rewrite", "drop"] if may_keep else ["rewrite", "drop"]
    async with session.slot():
        verdict = await ask("screen", _verdicts(*allowed))
        if verdict == "keep":
            return Rewrite(key=rewrite_key(problem), verdict="kept", by=name)
        if verdict == "drop":
            return left_out("it cannot be asked without its options")
        # Plain text and not JSON, in which a model's "\nu" would be a line break and a "u".
        longest = len(problem.question.encode()) + 400
        before = session.usage.generated_tokens
        text = await ask("rewrite", Grammar(r"[^\x00]+", longest, str.strip))
    if session.usage.generated_tokens - before >= longest + session.thinking_tokens:
        return left_out("the rewriting ran on without an end")
    text = text.removeprefix("<question>").removesuffix("</question>").strip()
    if may_keep and plain(text) == plain(problem.question):
        return Rewrite(key=rewrite_key(problem), verdict="kept", by=name)
    if flaw := _flaw(problem, text):
        return left_out(f"the rewriting {flaw}")
    return Rewrite(key=rewrite_key(problem), verdict="rewritten", question=text, by=name)


def _flaw(problem: Problem, text: str) -> str | None:
    """Say what makes a rewritten question unusable, or return None if nothing does."""
    answer = re.compile(rf"(?<![\w.]){re.escape(plain(problem.answer))}(?!\w|\.\d)")
    if answer.search(plain(text)) and not answer.search(plain(problem.question)):
        return "gave away the answer"
    if len(text) < len(problem.question) / 2:
        return "lost most of the question"
    if _POINTS_TO_OPTIONS.search(text):
        return "still points to the options"
    return None
