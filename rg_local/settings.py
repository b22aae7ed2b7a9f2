"""Every setting of an analysis. Each is a keyword, a flag and a key of a config file."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from rg_local.errors import RgLocalError, describe_invalid, one_line

Threshold = Annotated[float, Field(gt=0, le=1)]
NonNegative = Annotated[float, Field(ge=0)]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )

    judge: str = "auto"
    """vllm:MODEL, http://HOST:PORT/v1, hf:MODEL or auto."""
    revision: str | None = None
    """The judge's hub revision. For a server, a label for the weights that it runs."""
    served_model: str | None = None
    """Which of a server's models is the judge, if it has several."""
    context: int | None = Field(None, ge=2048)
    """The judge's context in tokens. Default: a server's own, else the model's, up to 32768."""
    thinking_tokens: int = Field(0, ge=0)
    """How long the judge may think before each reply. 0 turns thinking off."""
    engine_args: dict[str, JsonValue] = {}
    """Passed to vLLM, or to transformers' from_pretrained."""
    prompts: Path | None = None
    """A folder with your own steps.jinja, title.jinja or edges.jinja."""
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
    encoder: str = "sentence-transformers/all-mpnet-base-v2"
    """The sentence encoder that scores clusterings: a hub name or a folder."""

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

    model: str | None = None
    """The model that wrote the traces, for rows that do not say. Default: the file's name."""
    condition: str | None = None
    """The prompting condition, for rows that do not say."""

    in_flight: int = Field(16, ge=1)
    """How many traces, or windows of long traces, the judge works on at once."""
    concurrency: int = Field(128, ge=1)
    """The most requests open to a server at once."""
    timeout: float = Field(1200, gt=0)
    """Seconds to wait for one reply from a server."""
    retries: int = Field(6, ge=0)
    """Further tries after a time-out, a lost connection, or HTTP 429 or 5xx."""
    encoder_device: str | None = None
    """Where the encoder runs, such as cpu or cuda:1. Default: the GPU, if there is one."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if abs(sum(self.weights) - 1) > 1e-6:
            raise ValueError("weights must sum to 1")
        if self.min_samples > self.max_samples:
            raise ValueError(
                f"min_samples ({self.min_samples}) is above max_samples ({self.max_samples}); "
                "set both"
            )
        if self.min_target_steps > self.max_target_steps:
            raise ValueError("min_target_steps is above max_target_steps; set both")
        return self


def load_settings(config: Path | None, overrides: Mapping[str, Any]) -> Settings:
    """The defaults, under the config file's values, under the overrides."""
    from_file = _read_config(config) if config else {}
    values = {**from_file, **overrides}
    engine_args = from_file.get("engine_args"), overrides.get("engine_args")
    if isinstance(engine_args[0], dict) and isinstance(engine_args[1], dict):
        values["engine_args"] = engine_args[0] | engine_args[1]
    for name in values:
        if name not in Settings.model_fields:
            close = difflib.get_close_matches(name, Settings.model_fields, n=1)
            hint = f"Did you mean {close[0]}?" if close else "See rg-local analyze --help."
            raise RgLocalError(f"There is no setting named {name!r}. {hint}")
    try:
        return Settings(**values)
    except ValidationError as error:
        raise RgLocalError(f"Invalid setting: {describe_invalid(error)}.") from None


def _read_config(path: Path) -> dict[str, Any]:
    import yaml

    try:
        if path.suffix.lower() == ".toml":
            values = tomllib.loads(path.read_text("utf-8-sig"))
        else:
            values = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise RgLocalError(f"Cannot read the config file {path}: {one_line(error)}") from None
    if not isinstance(values, dict):
        raise RgLocalError(
            f"{path} must hold settings by name: `seed: 1` in YAML, or `seed = 1` in a .toml file."
        )
    return {str(name).replace("-", "_"): value for name, value in values.items()}
