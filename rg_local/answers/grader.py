"""Grades one trace: by rule, then by algebra, and by the judge where neither can tell."""

import json
import re

from rg_local.answers import choices, extract, rules, words
from rg_local.answers.final import FinalAnswer
from rg_local.answers.grade_record import Grade, Method, Verdict
from rg_local.answers.math_checker import MathChecker
from rg_local.answers.option_texts import Options, right_side
from rg_local.engines.prompting.grammar import Grammar
from rg_local.engines.prompting.session import ContextTooSmall, Query, Session
from rg_local.engines.prompting.shortening import shorten
from rg_local.traces.record import Trace

_VERDICTS: dict[str, Verdict] = {
    "same": "correct",
    "different": "incorrect",
    "none": "no_answer",
    "unclear": "ungradable",
}
VERDICT_GRAMMAR: Grammar[Verdict] = Grammar(
    regex=rf'\{{"verdict":"({"|".join(_VERDICTS)})"\}}',
    longest=len('{"verdict":"different"}'),
    read=lambda reply: _VERDICTS[json.loads(reply)["verdict"]],
)


async def grade(trace: Trace, checker: MathChecker, tolerance: float) -> Grade:
    """Grade a trace by rules and algebra alone.

    A result that is ungradable but has an extracted answer can go on to `ask_judge`.
    """

    def result(verdict: Verdict, answer: str | None = None, method: Method | None = None) -> Grade:
        return Grade(key=trace.grade_key, verdict=verdict, extracted=answer, method=method)

    final = FinalAnswer(trace)
    text, answer = final.text, final.stated
    gold, ending = extract.gold_answer(trace.gold or ""), text.strip()[-extract.LONGEST :]
    if extract.ends_in_open_box(text):
        # The box may lack digits, or only the brace at which a harness stopped the model.
        has_begun = not (trace.truncated or text.rstrip().endswith("\\boxed{"))
        return result("ungradable", ending) if has_begun else result("no_answer")
    if right := choices.gold_letter(trace):
        chosen = choices.stated_choice(trace)
        if chosen is None and answer and answer == extract.last_boxed(text):
            chosen = await _option_of_value(answer, trace.lettered_options, checker, tolerance)
        if chosen == choices.UNDECIDED and not trace.truncated:
            return result("ungradable", ending)
        if chosen and chosen != choices.UNDECIDED:
            return result("correct" if chosen == right else "incorrect", chosen, "choice")
    if answer is None and trace.parts == "reasoning_only" and not trace.truncated:
        # The model may well have answered. The file does not say what.
        return result("ungradable")
    guessed = answer is None
    if guessed:
        answer = final.guessed
    if answer is None:
        return result("no_answer")

    verdict, method = await compare(gold, answer, checker, tolerance)
    if (boxed := extract.last_boxed(text)) and boxed != answer and verdict != "correct":
        # A later statement may only restate the box: as its option's letter, or rounded.
        of_box = await compare(gold, boxed, checker, tolerance)
        if verdict != "incorrect" or (
            of_box[0] == "correct" and re.search(r"\.\d|≈|approx", answer)
        ):
            answer, (verdict, method) = boxed, of_box
    if verdict != "correct" and "," in gold and len(parts := extract.boxed_parts(text)) > 1:
        together = ", ".join(parts)
        if (of_parts := await compare(gold, together, checker, tolerance))[0] == "correct":
            return result("correct", together, of_parts[1])
    # Outside a box, the piece that was picked may not be the answer at all.
    unsure = guessed or (words.has_words(answer) and answer != extract.last_boxed(text))
    if guessed and verdict == "ungradable" and rules.lacks_a_number(gold, text):
        return result("no_answer")
    if (
        (guessed and verdict == "ungradable")
        or (guessed and method == "choice" and "\n" in ending)
        or (
            verdict == "incorrect"
            and unsure
            and "**" not in answer
            and rules.appears_in(gold, ending)
        )
        or (verdict == "incorrect" and "," in gold and extract.several_boxes(text))
        # Of a gold with several boxes that are no list, we have compared only the last.
        or (
            extract.several_boxes(trace.gold or "")
            and gold == extract.last_boxed(trace.gold or "")
            and ("," in answer or extract.several_boxes(text))
            and text.strip() != (trace.gold or "").strip()
        )
    ):
        return result("ungradable", ending)
    return result(verdict, answer, method)


async def _option_of_value(
    answer: str, options: Options, checker: MathChecker, tolerance: float
) -> str | None:
    """Return the letter of the one option that equals a value, by its units or by algebra."""
    value = right_side(answer)
    same = [
        letter
        for letter, text in options.items()
        if (await compare(right_side(text), value, checker, tolerance))[0] == "correct"
    ]
    return same[0] if len(same) == 1 else None


async def compare(
    gold: str, answer: str, checker: MathChecker, tolerance: float
) -> tuple[Verdict, Method | None]:
    """Compare two answers by rules, and then by algebra."""
    outcome = rules.compare(gold, answer, tolerance)
    if outcome == "open":
        return "ungradable", None
    if isinstance(outcome, rules.Decided):
        return "correct" if outcome.correct else "incorrect", outcome.method
    verdict = await checker.check(outcome.gold, outcome.answer, outcome.relative_error)
    if verdict == "incorrect" and not outcome.conclusive:
        return "ungradable", "math"
    return verdict, "math"


def is_for_judge(found: Grade) -> bool:
    """Whether an answer was found that neither the rules nor algebra could grade."""
    return found.verdict == "ungradable" and found.extracted is not None


async def ask_judge(trace: Trace, found: Grade, session: Session) -> Grade:
    """Have an LLM compare the answer with the gold. Returns `found` if the prompt cannot fit."""
    gold = extract.gold_answer(trace.gold or "")

    def ask(budget: int) -> Query[Verdict, None]:
        prompt = session.prompts.render(
            "grade",
            question=shorten(trace.question, budget),
            gold=gold,
            answer=found.extracted,
            tolerance=f"{session.settings.tolerance * 100:g}%",
        )
        return Query(prompt, VERDICT_GRAMMAR, None)

    size = len(trace.question)
    async with session.slot():
        try:
            [query] = await session.fit(ask(size), lambda budget: [ask(budget)], size)
        except ContextTooSmall:
            return found
        verdict = await session.most_likely(query)
    return found.model_copy(update={"verdict": verdict, "method": "judge", "usage": session.usage})
