"""The sections of a config that say how to run a model: a target, or a study's helper."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from rg_local.config.settings import ENGINE_SETTINGS, EngineSettings, load_settings
from rg_local.config.spec import ModelSpec, Spec

Style = Literal["zero-shot", "minimal", "concise", "explanatory"]


def short_for(key: str) -> BeforeValidator:
    """Let a bare value in the config stand for the section `{key: value}`."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str | list | ModelSpec) else value
    )


ONE_OR_MORE = BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
Styles = Annotated[list[Style], ONE_OR_MORE, Field(min_length=1)]
Shots = Annotated[list[Annotated[int, Field(ge=0)]], ONE_OR_MORE, Field(min_length=1)]


class Section(BaseModel):
    """A part of a config. It refuses keys that it does not know."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class Sampling(Section):
    """The decoding parameters of a target model."""

    temperature: float = Field(0.6, ge=0, le=2)
    top_p: float = Field(0.95, gt=0, le=1)
    top_k: int = Field(0, ge=0)
    max_tokens: int = Field(32768, ge=1)


class _Model(Section):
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
    reply_prefix: str | None = None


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

    @property
    def sizes_its_context(self) -> bool:
        """Whether its context is sized to its prompts: it is local, and none is configured."""
        given = self.context or "max_model_len" in self.engine_options()["engine_args"]
        return not given and self.model.is_local

    def engine_settings(self) -> EngineSettings:
        """Build this target's engine settings, validating them and its reasoning markers."""
        # One reply can take an hour, and a server's queue counts towards the time-out.
        defaults = {"timeout": 4 * 3600, "in_flight": 256, "concurrency": 128}
        markers = self.model_dump(include={"think_start", "think_end"})
        settings = load_settings(None, defaults | markers | self.engine_options())
        engine = settings.engine_settings(self.model)
        return replace(engine, system=self.system, template_args=self.template_args)


Targets = Annotated[list[Annotated[Target, short_for("model")]], ONE_OR_MORE]


class Condition(Section):
    """A way to prompt a target: the style of the exemplars, and their number."""

    style: Style
    shots: int

    @property
    def name(self) -> str:
        return f"{self.style}-{self.shots}-shot" if self.shots else "zero-shot"

    @classmethod
    def named(cls, name: str) -> Self:
        """The condition that has this `name`."""
        if name == "zero-shot":
            return cls(style="zero-shot", shots=0)
        style, shots, _ = name.split("-")
        return cls.model_validate({"style": style, "shots": shots})
