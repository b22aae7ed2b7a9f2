"""The settings of `probe`. Each is a keyword, a flag and a key of a config file."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, ValidationError, field_validator

from rg_local.config.models import ONE_OR_MORE, Section, Target, Targets
from rg_local.config.settings import SLURM, read_config
from rg_local.config.spec import with_model_name
from rg_local.util.errors import RgLocalError, describe_invalid

QUESTION = "{question}"
FEWEST_ROLLOUTS = 8
"""With fewer, no outcome could show a turn."""


class ProbeSettings(Section):
    """What to ask of which traces. It is also the section `probe` of a study's config."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    where: Annotated[list[str], ONE_OR_MORE] = []
    """Take only such traces, as in "correct=false"."""
    limit: int | None = Field(None, ge=1)
    """Take only the first N of those."""
    every: int = Field(256, ge=1)
    """The tokens of thinking from one scheduled probe to the next."""
    rollouts: int = Field(0, ge=0)
    """The rollouts to spend on each trace, to find the step that lost or won its answer."""
    seed: int = 0
    """Each rollout's seed derives from this, from the trace and from the step."""
    force: bool = False
    """Go on even if the target seems not to be the model that wrote the traces."""

    @field_validator("rollouts")
    @classmethod
    def _enough(cls, rollouts: int) -> int:
        if 0 < rollouts < FEWEST_ROLLOUTS:
            raise ValueError(f"give {FEWEST_ROLLOUTS} or more, since fewer cannot show a turn")
        return rollouts


class ProbeConfig(ProbeSettings):
    """All settings of one call of `probe`."""

    target: Targets = []
    """The models that wrote the traces. A study's run knows its own."""
    target_options: dict[str, Any] = {}
    """Keys of a target, such as `system`, that apply to all targets."""
    prompt: str = QUESTION
    """The user message that the model saw, with {question} in the place of the row's question."""
    prompts: Path | None = None
    """A folder with your own probe.jinja, the words that lead up to the forced answer."""

    @field_validator("prompt")
    @classmethod
    def _has_the_question(cls, prompt: str) -> str:
        if QUESTION not in prompt:
            raise ValueError(f"it must hold {QUESTION}")
        return prompt


TARGET_OPTIONS = Target.model_fields.keys() - {"model", "name", "styles", "shots"}


def load_probe_config(path: Path | None, overrides: Mapping[str, Any]) -> ProbeConfig:
    """Merge a config file with keywords or flags, which outrank it."""
    values = _found_beside(read_config(path), path.parent) if path else {}
    values.pop(SLURM, None)
    values |= overrides
    options = {name: values.pop(name) for name in values.keys() & TARGET_OPTIONS}
    values["target_options"] = values.get("target_options", {}) | options
    for name in values.keys() - ProbeConfig.model_fields.keys():
        close = difflib.get_close_matches(name, [*ProbeConfig.model_fields, *TARGET_OPTIONS], n=1)
        hint = f"Did you mean {close[0]}?" if close else "See rg-local probe --help."
        raise RgLocalError(f"Probing has no setting named {name!r}. {hint}")
    try:
        config = ProbeConfig(**values)
    except ValidationError as error:
        raise RgLocalError(f"Invalid setting: {describe_invalid(error)}.") from None
    for target in config.target:
        with_options(target, config.target_options).engine_settings()
    return config


def with_options(target: Target, options: Mapping[str, Any]) -> Target:
    """A target with some of its keys replaced. Mappings such as `engine_args` are merged."""
    values = target.model_dump(exclude_unset=True)
    for name, value in options.items():
        values[name] = values.get(name, {}) | value if isinstance(value, dict) else value
    try:
        return Target(**values)
    except ValidationError as error:
        raise RgLocalError(f"Invalid setting: {describe_invalid(error)}.") from None


def _found_beside(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A config's ./PATH starts from the config's own folder."""

    def located(path: str) -> str:
        return str(folder.absolute() / path) if path.startswith(("./", "../")) else path

    def target(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(target, value))
        if isinstance(value, dict):
            return {key: target(item) if key == "model" else item for key, item in value.items()}
        return with_model_name(value, located) if isinstance(value, str) else value

    if isinstance(values.get("prompts"), str):
        values["prompts"] = located(values["prompts"])
    return {name: target(value) if name == "target" else value for name, value in values.items()}
