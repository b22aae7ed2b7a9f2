"""Every setting of an analysis. Each is a keyword, a flag and a key of a config file."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from rg_local.config.spec import ModelSpec, Spec, with_model_name
from rg_local.util.errors import RgLocalError, describe_invalid, one_line

THINKING_SWITCHES = ("enable_thinking", "thinking")
"""They turn a template's thinking on. Qwen's reads the first, and DeepSeek's the second."""
SMALLEST_CONTEXT = 2048
SLURM = "slurm"
"""A section of any config, which only `submit` reads."""

Threshold = Annotated[float, Field(gt=0, le=1)]
NonNegative = Annotated[float, Field(ge=0)]
ChatPrompt = str | list[dict[str, str]]
"""One user message, or the turns of a conversation, each with its `role` and `content`."""


FieldName = Literal[
    "id",
    "problem_id",
    "question",
    "options",
    "response",
    "reasoning",
    "gold",
    "correct",
    "model",
    "condition",
    "step_starts",
    "probes",
    "finish_reason",
]


class ReadSettings(BaseModel):
    """How inputs are read. `preview` takes these alone."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )

    fields: dict[FieldName, str] = {}
    """Which field holds what, such as response=output.text. An empty value turns a role off."""
    think_start: str | None = Field(None, min_length=1)
    """Your own marker for where the reasoning begins."""
    think_end: str | None = Field(None, min_length=1)
    """Your own marker for where the reasoning ends."""
    unmarked_is_truncated: bool = False
    """Take every response with no markers as cut off, even if no other response has any."""
    no_cutoff_inference: bool = False
    """Take a trace as cut off only if the file says so, or its thinking is never closed."""
    model: str | None = None
    """The model that wrote the traces, for rows that do not say. Default: the file's name."""
    condition: str | None = None
    """The prompting condition, for rows that do not say."""
    path_pattern: str | None = None
    """Take the model and the condition from each file's path, as in {condition}/{model}/*.json."""
    problems: Path | None = None
    """A file of problems. Rows get the question and the gold answer that it has for their id."""
    encoding: str | None = None
    """The text's encoding, such as cp1252. Without it, UTF-8, UTF-16 and UTF-32 are recognised."""
    dataset_config: str | None = None
    """The configuration of a Hugging Face dataset."""
    split: str | None = None
    """The split of a Hugging Face dataset that has several."""

    @model_validator(mode="after")
    def _readable(self) -> Self:
        if self.think_start and self.think_end in (None, self.think_start):
            raise ValueError("think_start needs a think_end that differs from it")
        named = sorted(re.findall(r"\{[^{}]*\}", self.path_pattern or "{model}"))
        if named not in (["{condition}"], ["{model}"], ["{condition}", "{model}"]):
            raise ValueError(
                "path_pattern needs {model}, {condition} or both, once each, as in "
                "{condition}/{model}/response.json"
            )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"there is no text encoding named {self.encoding}") from None
        return self


@dataclass(frozen=True)
class EngineSettings:
    """How to run one LLM, whether it is a judge, a grader, a rewriter or a study's target.

    The other fields mean what the settings of the same names do.
    """

    spec: ModelSpec
    revision: str | None
    served_model: str | None
    context: int | None
    thinking_tokens: int
    reply_prefix: str | None
    engine_args: dict[str, JsonValue]
    in_flight: int
    concurrency: int
    timeout: float
    retries: int
    beside_encoder: bool
    """Whether a sentence encoder shares its GPU, as one does with a judge."""
    system: str | None = None
    """A target's system prompt."""
    template_args: dict[str, JsonValue] = field(default_factory=dict)
    """A target's further arguments for its chat template, such as `reasoning_effort`."""

    def messages(self, prompt: ChatPrompt) -> list[dict[str, str]]:
        """The chat that puts a prompt to this model. A conversation keeps its own system prompt."""
        turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        if self.system is None or turns[0]["role"] in ("system", "developer"):
            return turns
        return [{"role": "system", "content": self.system}, *turns]

    def template_options(self, thinking: bool) -> dict[str, Any]:
        """The chat template's arguments."""
        return {**dict.fromkeys(THINKING_SWITCHES, thinking), **self.template_args}

    @property
    def prompt_options(self) -> dict[str, JsonValue]:
        """What the user has changed in a judge's template, as a part of the model's identity."""
        return {} if self.reply_prefix is None else {"reply_prefix": self.reply_prefix}

    @property
    def wanted_revision(self) -> str | None:
        """The hub revision to load. One among the engine arguments outranks the setting."""
        return str(self.engine_args.get("revision", self.revision) or "") or None


ENGINE_SETTINGS = frozenset(EngineSettings.__dataclass_fields__) - {
    "spec",
    "beside_encoder",
    "system",
    "template_args",
}


class OwnQuestion(BaseModel):
    """A question with fixed choices, which the LLM judge answers for each step or each trace."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    ask: str = Field(min_length=1, max_length=4000)
    choices: tuple[str, ...] = Field(("yes", "no"), min_length=2, max_length=10)
    per: Literal["step", "trace"] = "step"

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        if isinstance(given, dict) and isinstance(choices := given.get("choices"), list):
            # YAML reads a bare yes or no as a boolean.
            words = [
                ("no", "yes")[choice] if isinstance(choice, bool) else choice for choice in choices
            ]
            return given | {"choices": words}
        return {"ask": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(map(slug, self.choices)) - {""}) < len(self.choices):
            raise ValueError("the choices must differ in their letters or digits")
        return self


def slug(choice: str) -> str:
    """A choice as it stands in the name of its measure."""
    return re.sub(r"\W+", "_", choice.lower()).strip("_")


QuestionName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]


class Settings(ReadSettings):
    """All settings of an analysis. A field's docstring is the help of its flag."""

    judge: Spec = ModelSpec.parse("auto")
    """vllm:MODEL, http://HOST:PORT/v1 (or several), hf:MODEL, attention, encoder or auto."""
    revision: str | None = None
    """The judge's hub revision. For a server, a label for the weights that it runs."""
    served_model: str | None = None
    """Which of a server's models is the judge, if it has several."""
    context: int | None = Field(None, ge=SMALLEST_CONTEXT)
    """The judge's context in tokens. Default: a server's own, else the model's, up to 32768."""
    thinking_tokens: int = Field(0, ge=0)
    """How long the judge may think before each reply. 0 turns thinking off."""
    reply_prefix: str | None = None
    """Text to put before the judge's reply, to end thinking that its chat template leaves on."""
    engine_args: dict[str, JsonValue] = {}
    """Passed to vLLM, or to transformers' from_pretrained."""
    prompts: Path | None = None
    """A folder with your own versions of any of the prompts, such as edges.jinja."""
    seed: int = 0
    """Every sample's seed derives from this and from the trace's text."""
    temperatures: tuple[Annotated[float, Field(ge=0, le=2)], ...] = Field(
        (0.3, 0.5, 0.7), min_length=1
    )
    """The judge's temperatures, used in turn."""

    candidates: int = Field(8, ge=1)
    """B, the number of clusterings sampled for each trace."""
    weights: tuple[NonNegative, NonNegative, NonNegative] = (0.4, 0.4, 0.2)
    """The weights of coherence, separation and length. They sum to 1."""
    min_target_steps: int = Field(3, ge=1)
    """The lower bound on the target number of steps."""
    max_target_steps: int = Field(30, ge=1)
    """The upper bound on the target number of steps."""
    encoder: str | None = None
    """The sentence encoder that scores an LLM judge's clusterings. Default: all-mpnet-base-v2."""

    edge_method: Literal["sampled", "direct"] = "sampled"
    """sampled draws whole matrices, as the paper does. direct reads each pair's probabilities."""
    min_samples: int = Field(4, ge=1)
    """Adjacency matrices drawn before the stopping rule is first checked."""
    max_samples: int = Field(16, ge=1)
    """The cap on adjacency matrices."""
    epsilon: NonNegative = 0.05
    """Sampling stops when no pair's standard error is above this."""
    tau_pos: Threshold = 0.4
    """A pair is a support edge when its weight is at least this."""
    tau_neg: Threshold = 0.3
    """A pair is a contradict edge when its weight is at most minus this."""

    behaviours: Literal["fitted", "judge"] = "fitted"
    """Who labels what each sentence does: a small fitted model, or the LLM judge."""
    questions: dict[QuestionName, OwnQuestion] = {}
    """A yes-or-no question that the LLM judge answers for each step, as in "hint=Is it used?"."""

    regrade: bool = False
    """Grade every row that has a gold answer, even if the file says whether it is correct."""
    tolerance: NonNegative = 0.01
    """The relative error allowed in a quantity with a unit. Plain numbers must be exact."""
    grade_timeout: float = Field(10, gt=0)
    """Seconds allowed for comparing two mathematical expressions."""

    in_flight: int = Field(16, ge=1)
    """How many traces, or windows of long traces, each copy of the judge works on at once."""
    concurrency: int = Field(128, ge=1)
    """The most requests open at once to a server, or to each of its data-parallel engines."""
    timeout: float = Field(1200, gt=0)
    """Seconds to wait for one reply from a server."""
    retries: int = Field(6, ge=0)
    """Further tries after a time-out, a lost connection, or HTTP 429 or 5xx."""
    encoder_device: str | None = None
    """Where the sentence encoder or the attention judge runs, such as cpu. Default: any GPU."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if abs(sum(self.weights) - 1) > 1e-6:
            raise ValueError("weights must sum to 1")
        if self.min_samples > self.max_samples:
            raise ValueError(
                f"min_samples ({self.min_samples}) is above max_samples ({self.max_samples}); "
                "set both"
            )
        if self.edge_method == "direct" and self.thinking_tokens:
            raise ValueError(
                "direct edges are read from the first token, so the judge cannot think"
            )
        if self.reply_prefix is not None and self.thinking_tokens:
            raise ValueError("reply_prefix skips the thinking, so leave thinking_tokens out")
        if self.min_target_steps > self.max_target_steps:
            raise ValueError("min_target_steps is above max_target_steps; set both")
        return self

    def engine_settings(self, spec: ModelSpec | None = None) -> EngineSettings:
        """The settings that an engine needs, for the judge or else for the model given."""
        options = {name: getattr(self, name) for name in ENGINE_SETTINGS}
        return EngineSettings(spec=spec or self.judge, beside_encoder=spec is None, **options)


def load_settings(
    config: Path | None, overrides: Mapping[str, Any], base: Settings | None = None
) -> Settings:
    """Merge settings. Overrides outrank the config file, which outranks `base` or the defaults."""
    from_file = _found_beside(read_config(config), config.parent) if config else {}
    from_file.pop(SLURM, None)
    values = {name: getattr(base, name) for name in base.model_fields_set} if base else {}
    for layer in (from_file, overrides):
        for name, value in layer.items():
            if isinstance(value, dict) and isinstance(values.get(name), dict):
                value = values[name] | value
            values[name] = value
    for name in values:
        if name not in Settings.model_fields:
            close = difflib.get_close_matches(name, Settings.model_fields, n=1)
            hint = f"Did you mean {close[0]}?" if close else "See rg-local analyze --help."
            raise RgLocalError(f"There is no setting named {name!r}. {hint}")
    try:
        return Settings(**values)
    except ValidationError as error:
        raise RgLocalError(f"Invalid setting: {describe_invalid(error)}.") from None


def _found_beside(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A ./PATH that the working directory lacks is looked for beside the config."""

    def located(path: str) -> str:
        is_beside = path.startswith("./") and not Path(path).exists() and (folder / path).exists()
        return str(folder.absolute() / path) if is_beside else path

    for name in values.keys() & {"judge", "encoder", "prompts", "problems"}:
        if isinstance(text := values[name], str):
            values[name] = with_model_name(text, located) if name == "judge" else located(text)
    return values


def read_config(path: Path) -> dict[str, Any]:
    """Read a YAML or TOML file into a dict, whose keys have underscores in place of hyphens."""
    import yaml

    class Loader(yaml.SafeLoader):
        def number(self, node: yaml.ScalarNode) -> int | str:
            """YAML would take a time such as 4:00:00 for the number 14400."""
            return str(node.value) if ":" in node.value else self.construct_yaml_int(node)

    Loader.add_constructor("tag:yaml.org,2002:int", Loader.number)
    try:
        if path.suffix.lower() == ".toml":
            values = tomllib.loads(path.read_text("utf-8-sig"))
        else:
            values = yaml.load(path.read_bytes(), Loader) or {}
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise RgLocalError(f"Cannot read the config file {path}: {one_line(error)}") from None
    if not isinstance(values, dict):
        raise RgLocalError(
            f"{path} must hold settings by name: `seed: 1` in YAML, or `seed = 1` in a .toml file."
        )
    return {str(name).replace("-", "_"): value for name, value in values.items()}
