"""What a study's config may hold."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from rg_local.config.settings import (
    ENGINE_SETTINGS,
    EngineSettings,
    ReadSettings,
    Settings,
    load_settings,
)
from rg_local.config.spec import ModelSpec, Spec
from rg_local.studies.problems.sources import Source

Style = Literal["zero-shot", "minimal", "concise", "explanatory"]


def _short_for(key: str) -> BeforeValidator:
    """Let a bare value in the config stand for the section `{key: value}`."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str | list | ModelSpec) else value
    )


_ONE_OR_MORE = BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
Styles = Annotated[list[Style], _ONE_OR_MORE, Field(min_length=1)]
Shots = Annotated[list[Annotated[int, Field(ge=0)]], _ONE_OR_MORE, Field(min_length=1)]
Dataset = Annotated[Source, _short_for("source")]


class _Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class Sampling(_Section):
    """The decoding parameters of a target model."""

    temperature: float = Field(0.6, ge=0, le=2)
    top_p: float = Field(0.95, gt=0, le=1)
    top_k: int = Field(0, ge=0)
    max_tokens: int = Field(32768, ge=1)


class _Model(_Section):
    """How to run one model. An omitted key takes the default of that setting of `analyze`."""

    model: Spec
    revision: str | None = None
    served_model: str | None = None
    context: int | None = None
    engine_args: dict[str, JsonValue] = {}
    in_flight: int | None = None
    concurrency: int | None = None
    timeout: float | None = None
    retries: int | None = None

    def engine_options(self) -> dict[str, Any]:
        """The engine settings that the config gives for this model."""
        values = self.model_dump(include=set(ENGINE_SETTINGS), exclude_defaults=True)
        values["engine_args"] = {k.replace("-", "_"): v for k, v in self.engine_args.items()}
        return values


class Helper(_Model):
    """The config of the judge, the grader or the rewriter."""

    thinking_tokens: int | None = None


class Target(_Model):
    """The config of a model under study. Its styles, shots and sampling override the study's."""

    name: str | None = Field(None, min_length=1)
    thinking: bool = True
    system: str | None = None
    template_args: dict[str, JsonValue] = {}
    think_start: str | None = None
    think_end: str | None = None
    styles: Styles | None = None
    shots: Shots | None = None
    sampling: Sampling = Sampling()

    @model_validator(mode="after")
    def _is_a_language_model(self) -> Self:
        if not self.model.is_llm:
            raise ValueError(
                f"write vllm:MODEL, hf:MODEL or http://HOST:PORT/v1, not {self.model.text!r}"
            )
        return self

    def engine_settings(self) -> EngineSettings:
        """Build this target's engine settings, validating them and its reasoning markers."""
        # One reply can take an hour, and a server's queue counts towards the time-out.
        defaults = {"timeout": 4 * 3600, "in_flight": 256, "concurrency": 128}
        markers = self.model_dump(include={"think_start", "think_end"})
        settings = load_settings(None, defaults | markers | self.engine_options())
        engine = settings.engine_settings(self.model)
        return replace(engine, system=self.system, template_args=self.template_args)


class Condition(_Section):
    """A way to prompt a target: the style of the exemplars, and their number."""

    style: Style
    shots: int

    @property
    def name(self) -> str:
        return f"{self.style}-{self.shots}-shot" if self.shots else "zero-shot"


class StudyConfig(_Section):
    """The validated contents of a study's config file. docs/study.md describes each key."""

    name: str | None = Field(None, min_length=1)
    dataset: Dataset
    limit: int | None = Field(None, ge=1)
    exemplars: Dataset | None = None
    borrowed_traces: str | None = None
    exemplar_attempts: int = Field(200, ge=1)
    exemplar_max_tokens: int | None = Field(None, ge=1)

    targets: Annotated[list[Annotated[Target, _short_for("model")]], _ONE_OR_MORE] = Field(
        min_length=1
    )
    styles: Styles = ["zero-shot", "minimal", "concise", "explanatory"]
    shots: Shots = [3]
    repeats: int = Field(1, ge=1)
    sampling: Sampling = Sampling()
    seed: int = 0

    judge: Annotated[Helper, _short_for("model")] = Helper(model=ModelSpec.parse("auto"))
    grader: Annotated[Helper, _short_for("model")] | None = None
    rewriter: Annotated[Helper, _short_for("model")] | None = None
    needs_llm_judge: bool = False
    analysis: dict[str, Any] = {}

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
