"""What a study's config may hold."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from rg_local.config.models import (
    Condition,
    Helper,
    Sampling,
    Section,
    Shots,
    Styles,
    Target,
    Targets,
    short_for,
)
from rg_local.config.probing import ProbeSettings
from rg_local.config.settings import (
    ENGINE_SETTINGS,
    EngineSettings,
    ReadSettings,
    Settings,
    load_settings,
)
from rg_local.config.spec import ModelSpec
from rg_local.studies.problems.sources import Source

Dataset = Annotated[Source, short_for("source")]
_ON_OR_OFF = BeforeValidator(
    lambda value: ({} if value else None) if type(value) is bool else value
)


class StudyConfig(Section):
    """The validated contents of a study's config file. docs/study.md describes each key."""

    name: str | None = Field(None, min_length=1)
    dataset: Dataset
    limit: int | None = Field(None, ge=1)
    exemplars: Dataset | None = None
    borrowed_traces: str | None = None
    exemplar_attempts: int = Field(200, ge=1)
    exemplar_max_tokens: int | None = Field(None, ge=1)

    targets: Targets = Field(min_length=1)
    styles: Styles = ["zero-shot", "minimal", "concise", "explanatory"]
    shots: Shots = [3]
    repeats: int = Field(1, ge=1)
    sampling: Sampling = Sampling()
    seed: int = 0

    judge: Annotated[Helper, short_for("model")] = Helper(model=ModelSpec.parse("auto"))
    grader: Annotated[Helper, short_for("model")] | None = None
    rewriter: Annotated[Helper, short_for("model")] | None = None
    needs_llm_judge: bool = False
    analysis: dict[str, Any] = {}
    probe: Annotated[ProbeSettings | None, _ON_OR_OFF] = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in (name.replace("-", "_") for name in self.analysis):
            if name in ENGINE_SETTINGS | {"judge"}:
                raise ValueError(f"`{name}` belongs under `judge`, not under `analysis`")
            if name in ReadSettings.model_fields:
                raise ValueError(f"`analysis.{name}` is for reading files, and has no use here")
        for target in self.targets:
            if self.repeats > 1 and self.sampling_of(target).temperature == 0:
                raise ValueError("repeats at temperature 0 would be copies; change one of the two")
        for helper in (self.grader, self.rewriter):
            if helper and not helper.model.is_llm:
                raise ValueError("a grader or a rewriter must name an LLM")
        return self

    def sampling_of(self, target: Target) -> Sampling:
        """Return the study's decoding parameters, with the target's overrides applied."""
        return self.sampling.model_copy(update=target.sampling.model_dump(exclude_unset=True))

    def conditions_of(self, target: Target) -> list[Condition]:
        """List a target's conditions: each of its styles with each of its shot counts.

        With no shots all styles give the same prompt, so they are one condition.
        """
        styles, shots = target.styles or self.styles, sorted(set(target.shots or self.shots))
        has_zero_shot = "zero-shot" in styles or 0 in shots
        zero = [Condition(style="zero-shot", shots=0)] if has_zero_shot else []
        return zero + [
            Condition(style=style, shots=count)
            for style in dict.fromkeys(styles)
            for count in shots
            if count and style != "zero-shot"
        ]

    def judge_settings(self) -> Settings:
        """The settings of the study's analysis, with its judge."""
        return self._analysis_with(self.judge.engine_options() | {"judge": self.judge.model})

    def engine_settings_of(self, helper: Helper) -> EngineSettings:
        """Build the engine settings of the study's own grader or rewriter."""
        return self._analysis_with(helper.engine_options()).engine_settings(helper.model)

    def _analysis_with(self, options: dict[str, Any]) -> Settings:
        analysis = {name.replace("-", "_"): value for name, value in self.analysis.items()}
        return load_settings(None, analysis | options)
