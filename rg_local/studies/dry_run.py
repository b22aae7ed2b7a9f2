"""Shows what a study would do. It loads no weights and leaves no file."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rg_local.config.models import Target
from rg_local.config.probing import ProbeSettings
from rg_local.config.spec import ModelSpec
from rg_local.engines.base import Rendered
from rg_local.engines.prompting.few_shot import write_prompt
from rg_local.engines.prompting.prompts import Prompts
from rg_local.judges.choose import opened_judge
from rg_local.pipeline.estimate import Speed, TraceSample, describe_judging
from rg_local.statistics.formats import markdown_table
from rg_local.statistics.tables import Table
from rg_local.store.store import Store
from rg_local.studies.config import StudyConfig
from rg_local.studies.exemplars import Chooser, ExemplarRequirements
from rg_local.studies.helper_models import HelperModel, check_judge, resolved_judge
from rg_local.studies.materials import Materials, gather_materials
from rg_local.studies.problems.open_ended import by_rule, needs_options, rewrite_key
from rg_local.studies.targets import TargetModel
from rg_local.traces.problem import Exemplar
from rg_local.traces.record import Trace
from rg_local.traces.units import split_units
from rg_local.util.errors import RgLocalError, one_line, printable

log = logging.getLogger(__name__)

CHARACTERS_A_TOKEN = 4
UNWRITTEN = "[the target's own reasoning]"

PARAGRAPH_TOKENS = 50
PARAGRAPH = " ".join(["and"] * (PARAGRAPH_TOKENS - 1))
"""It has about the number of tokens that a reasoning model's paragraphs have."""


async def describe(config: StudyConfig, speed: Speed) -> str:
    """Return a Markdown preview of a study: its grid, token estimates and sample prompts."""
    judge = config.judge_settings().judge
    if not judge.is_auto:
        check_judge(config, judge)
    materials = gather_materials(config)
    lines = [f"Problems: {len(materials.problems)}. Repeats: {config.repeats}."]
    if doubtful := sum(bool(p.wrong_options) and needs_options(p) for p in materials.problems):
        lines.append(f"At least {doubtful} need their options, and will be rewritten or left out.")
    lines.append(f"The judge is {one_line(config.judge.model)}.")
    if config.probe:
        lines.append(_probing(config.probe))
    questions = [*materials.problems, *materials.pool]
    pool = materials.open_ended({rewrite_key(p): by_rule(p) for p in questions}).pool
    plan = _Plan(config, Materials(materials.problems, pool, materials.borrowed))
    for target in config.targets:
        await plan.add(target)
    table = Table(
        "The grid",
        f"In all, {plan.attempts:,} attempts, about {plan.read:,} prompt tokens and at most "
        f"{plan.written:,} generated ones. Reasoning that a target "
        "has yet to write for its exemplars is counted at its limit, and the exemplars may change "
        "with what it solves.",
        ["Model", "Condition", "Attempts", "Longest prompt", "Max tokens", "Context", "Fits"],
        plan.rows,
        labels=2,
    )
    shown = [f"## {title}\n\n{printable(text)}" for title, text in plan.samples.values()]
    judging = f"## Judging\n\n{await _judging(config, plan, speed)}"
    return "\n\n".join([" ".join(lines), markdown_table(table), judging, *shown])


def _probing(settings: ProbeSettings) -> str:
    text = "Each target then probes its traces, which reads them once more."
    if settings.rollouts:
        text += (
            f" The rollouts write about {settings.rollouts // 2} times the tokens of each trace "
            "that gets them."
        )
    return text


async def _judging(config: StudyConfig, plan: "_Plan", speed: Speed) -> str:
    """Estimate the judge's work on traces that are yet to be written."""
    if speed.pilot:
        like, assumed = speed.pilot.workload, "The traces are taken to be like the pilot's."
    else:
        paragraphs = max(1, plan.written // plan.attempts // PARAGRAPH_TOKENS)
        reasoning = "\n\n".join([PARAGRAPH] * paragraphs)
        spans, _ = split_units(reasoning)
        trace = Trace(
            id=None, problem_id="", model="", question="", reasoning=reasoning, unit_spans=spans
        )
        like = TraceSample.of([trace])
        assumed = "Every trace is taken to reach max_tokens, so most studies need far less."
    try:
        async with opened_judge(resolved_judge(config)) as judge:
            return (
                f"{assumed} {await describe_judging(like.repeated_to(plan.attempts), speed, judge)}"
            )
    except RgLocalError as error:  # A dry run is often made on a machine without the judge.
        return f"There is no estimate, since the judge cannot be used here: {one_line(error)}"


class _Plan:
    """Accumulates the preview's rows, token totals and sample prompts, one target at a time."""

    def __init__(self, config: StudyConfig, materials: Materials) -> None:
        self._config, self._materials = config, materials
        # A dry run loads no model, so borrowed traces are graded by the rules alone.
        no_llm = ModelSpec.parse("encoder")
        self._rules = config.judge_settings().model_copy(update={"judge": no_llm})
        self._prompts = Prompts(self._rules.prompts)
        self.rows: list[list[str]] = []
        self.samples: dict[str, tuple[str, str]] = {}
        self.attempts = self.read = self.written = 0

    async def add(self, target: Target) -> None:
        try:
            model = await TargetModel.open(target, self._config)
        except RgLocalError as error:
            log.warning("%s\nIts tokens are estimated from characters.", error)
            await self._add(target, None)
            return
        try:
            await self._add(target, model)
        finally:
            await model.close()

    async def _add(self, target: Target, model: TargetModel | None) -> None:
        config, problems = self._config, self._materials.problems
        name = one_line(model.name if model else target.name or target.model)
        limit, conditions = config.sampling_of(target).max_tokens, config.conditions_of(target)
        exemplars = await self._exemplars(ExemplarRequirements(conditions, self._materials))

        async def render(prompt: str) -> Rendered:
            guess = Rendered(prompt, [0] * (len(prompt) // CHARACTERS_A_TOKEN))
            return await model.render(prompt) if model else guess

        for condition in conditions:
            prompts = [write_prompt(self._prompts, p, condition, exemplars) for p in problems]
            longest = max(prompts, key=len)
            tokens = len((await render(longest)).tokens)
            unwritten = longest.count(UNWRITTEN) * (config.exemplar_max_tokens or limit)
            mean = tokens * sum(map(len, prompts)) / len(prompts) / len(longest) + unwritten
            count, context = len(prompts) * config.repeats, model and model.identity.context
            if not context:
                fits = "unknown"
            elif tokens + limit > context:
                fits = "no"
            else:
                fits = "yes" if tokens + unwritten + limit <= context else "perhaps"
            sizes = [f"{size:,}" for size in (count, tokens + unwritten, limit)]
            self.rows.append(
                [name, condition.name, *sizes, f"{context:,}" if context else "", fits]
            )
            self.attempts += count
            self.read += round(mean * count)
            self.written += limit * count
            if condition.style not in self.samples:
                title = f"A prompt of {name}, {condition.name}"
                self.samples[condition.style] = title, (await render(prompts[0])).text

    async def _exemplars(self, requirements: ExemplarRequirements) -> Sequence[Exemplar]:
        if not self._materials.borrowed:
            return [
                e.model_copy(update={"reasoning": UNWRITTEN})
                for e in requirements.without_reasoning()
            ]
        with tempfile.TemporaryDirectory() as folder:
            grader = HelperModel.of(self._config, None, self._rules)
            store = Store.create(Path(folder))
            chooser = Chooser(store, self._config, self._materials, self._prompts, grader, False)
            return await chooser.choose(requirements, None)
