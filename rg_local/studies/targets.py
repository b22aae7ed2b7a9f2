"""A target model: checks its prompts, has it write what the run lacks, and makes traces of that."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from rg_local.config.models import Target
from rg_local.config.settings import SMALLEST_CONTEXT, EngineSettings
from rg_local.engines.base import SAMPLING, Engine, Rendered
from rg_local.engines.chat import SPACED, loses_spaces
from rg_local.engines.choose import open_engine
from rg_local.engines.model_process import in_model_process
from rg_local.engines.models import is_mistral, with_whole_context
from rg_local.engines.templates import check_can_think
from rg_local.store.records import Failure
from rg_local.store.store import Store, latest_reasons
from rg_local.store.study_records import Generation
from rg_local.studies.config import StudyConfig
from rg_local.studies.generation import Attempt, GenerationJob, Missing, generate
from rg_local.traces.originals import Original
from rg_local.traces.problem import Problem
from rg_local.traces.reasoning import UNMARKED, split_reasoning
from rg_local.traces.record import Trace
from rg_local.traces.units import split_units
from rg_local.util.concurrency import map_bounded
from rg_local.util.errors import RgLocalError, TraceError, one_line
from rg_local.util.records import digest

log = logging.getLogger(__name__)

METHOD = 1
"""A version number in the cache key. Raise it when a change of code changes what targets write."""


class TargetModel:
    """A model under study. No weights are loaded in this process."""

    def __init__(
        self, target: Target, config: StudyConfig, settings: EngineSettings, engine: Engine
    ) -> None:
        self.identity = engine.identity
        self.name = target.name or self.identity.model.rstrip("/").rpartition("/")[2]
        self.sampling = config.sampling_of(target)
        self.thinking = target.thinking
        self.conditions = config.conditions_of(target)
        # Two servers can report one path, such as /model, and have different weights.
        label = self.name if self.identity.revision is None else None
        # Only where given, so that a target without them keeps the key that it has in old runs.
        chat = target.model_dump(include={"system", "template_args"}, exclude_defaults=True)
        if is_mistral(settings):
            chat["template"] = "jinja"
        # The key omits the context length: every prompt gets all of max_tokens, so more context
        # changes nothing.
        self.key = digest(
            [
                self.identity.model_dump(exclude={"context"}),
                SAMPLING | self.sampling.model_dump(exclude={"max_tokens"}),
                target.thinking,
                label,
                METHOD,
                *([chat] if chat else []),
            ]
        )
        self._target, self._settings, self._engine = target, settings, engine

    @classmethod
    async def open(cls, target: Target, config: StudyConfig) -> Self:
        """Find the target's model or connect to its server, without loading weights."""
        settings = with_whole_context(target)
        engine = await open_engine(settings)
        return cls(target, config, settings, engine)

    async def close(self) -> None:
        await self._engine.close()

    async def check(self) -> None:
        """Raise on faults that would fail every prompt: a broken tokenizer or a short context."""
        limit, context = self.sampling.max_tokens, self.identity.context
        rendered = await self.render(SPACED)
        if SPACED not in rendered.text:
            raise loses_spaces(self.name)
        if self.thinking:
            check_can_think(rendered.text, self.name, self._target.template_args)
        # Only a warning, since some templates take switches such as /no_think out of it.
        if _bare(self._target.system or "") not in _bare(rendered.text):
            log.warning(
                "The chat template of %s drops all or part of `system`. --dry-run shows what the "
                "model sees.",
                one_line(self.name),
            )
        if len(rendered.tokens) + limit >= context:
            raise RgLocalError(
                f"{self.name} has a context of {context} tokens, which leaves no room for a prompt "
                f"beside max_tokens ({limit}). Lower `sampling: {{max_tokens: N}}`, or raise its "
                "context."
            )

    async def render(self, prompt: str) -> Rendered:
        """Apply the chat template, and check that it neither drops text nor doubles the BOS."""
        try:
            rendered = await self._engine.render(prompt, self._target.thinking)
        except TraceError as error:
            raise RgLocalError(f"{self.name} cannot tokenize a prompt: {error}") from None
        if _bare(prompt) not in _bare(rendered.text):
            raise RgLocalError(
                f"The chat template of {self.name} drops part of the prompt, so the model would "
                "not see what the study says it saw. Remove any reasoning markers from the "
                "problems and from problem.jinja, or correct the template."
            )
        if rendered.tokens[1:2] == rendered.tokens[:1]:
            raise RgLocalError(
                f"The prompts of {self.name} begin with the same token twice, a doubled BOS, "
                "which harms a model's output. Correct its chat template."
            )
        return rendered

    async def write(
        self, store: Store, attempts: Sequence[Attempt], show_progress: bool
    ) -> dict[str, Missing]:
        """Generate the attempts that the run lacks, and return those that got no generation.

        The model is started only if it has work.
        """
        done = store.generations(self.key)
        waiting = list({a.key: a for a in attempts if a.key not in done}.values())

        async def size(prompt: str) -> int:
            return len((await self.render(prompt)).tokens)

        prompts = list(dict.fromkeys(attempt.prompt for attempt in waiting))
        sizes = dict(zip(prompts, await map_bounded(size, prompts, 8), strict=True))
        needs = {attempt.key: sizes[attempt.prompt] + attempt.max_tokens for attempt in waiting}
        context = self.identity.context
        missing = {
            key: Missing(f"it needs a context of {need} tokens, and has {context}", too_long=True)
            for key, need in needs.items()
            if need > context
        }
        if missing:
            known = latest_reasons(store.failures(self.key))
            new = {key: why.reason for key, why in missing.items() if known.get(key) != why.reason}
            store.failures(self.key).add(Failure(key=key, reason=why) for key, why in new.items())
            log.warning(
                "%s: %d attempts are left out, because their prompt and max_tokens do not fit its "
                "context of %d tokens. All would fit in %d.",
                one_line(self.name),
                len(missing),
                context,
                max(needs.values()),
            )
        if fitting := [attempt for attempt in waiting if attempt.key not in missing]:
            settings = self._settings
            if self._target.sizes_its_context:
                # A model's whole context may need more memory than the card has.
                needed = max(SMALLEST_CONTEXT, *(needs[attempt.key] for attempt in fitting))
                settings = replace(settings, context=min(needed, context))
            job = GenerationJob(
                folder=store.folder,
                key=self.key,
                name=self.name,
                settings=settings,
                sampling=self.sampling,
                thinking=self._target.thinking,
                attempts=fitting,
                show_progress=show_progress,
            )
            missing |= await in_model_process(settings.spec, generate, job)
        return missing

    def trace(self, problem: Problem, condition: str, repeat: int, written: Generation) -> Trace:
        """Convert one generated output into a trace."""
        markers = self._target.think_start, self._target.think_end
        split = split_reasoning(written.text, *markers)
        # A model that stops by itself with its thinking still open was not cut off. It is treated
        # as unmarked, like a model whose template opened the thinking, so that the two are graded
        # alike.
        unmarked = split.how == UNMARKED or (split.truncated and not written.cut_off)
        spans, split_by = split_units(split.reasoning)
        trace = Trace(
            id=f"{self.name}/{condition}/{problem.id}/{repeat}",
            problem_id=problem.id,
            model=self.name,
            condition=condition,
            question=problem.question,
            reasoning=split.reasoning,
            unit_spans=spans,
            split_by=split_by,
            tool_calls=list(split.tool_calls),
            answer=split.answer,
            parts="unmarked" if unmarked else "separate",
            truncated=written.cut_off,
            gold=problem.answer,
            metadata=problem.metadata | {"repeat": repeat, "prompt_tokens": written.prompt_tokens},
            tokens=written.tokens,
        ).keyed()
        named = {"id", "problem_id", "model", "condition", "question", "gold"}
        row = trace.metadata | trace.model_dump(include=named) | {"response": written.text}
        row["finish_reason"] = "length" if written.cut_off else "stop"
        original = Original.of(row, [], "response").model_copy(update={"key": trace.key})
        return trace.model_copy(update={"original": (original, 0)})


def _bare(text: str) -> str:
    """Normalise text for comparison.

    A template may trim spaces, or a tokenizer respell a letter.
    """
    return "".join(unicodedata.normalize("NFKC", text).split())
