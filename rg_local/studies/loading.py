"""Finds a study's config, a file or a preset, and reads it."""

import difflib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rg_local.config.settings import SLURM, read_config
from rg_local.config.spec import with_model_name
from rg_local.readers.sources import DATASET
from rg_local.studies.config import StudyConfig
from rg_local.studies.problems.sources import KNOWN
from rg_local.util.errors import RgLocalError, describe_invalid

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.yaml"))}


def load_config(given: str | os.PathLike[str], overrides: Mapping[str, Any]) -> StudyConfig:
    """Read and validate a study's config file or preset, with `overrides` replacing its keys."""
    values = read_values(given) | _anchored(overrides, Path.cwd())
    values.pop(SLURM, None)
    for name in values.keys() - StudyConfig.model_fields.keys():
        close = difflib.get_close_matches(name, StudyConfig.model_fields, n=1)
        hint = f"Did you mean {close[0]}?" if close else "docs/study.md lists the keys."
        raise RgLocalError(f"A study's config has no key {name!r}. {hint}")
    try:
        config = StudyConfig(**values)
    except ValidationError as error:
        raise RgLocalError(f"Invalid study config: {describe_invalid(error)}.") from None
    # Checked now, and not after the hours that the first target takes.
    config.judge_settings()
    for helper in filter(None, (config.grader, config.rewriter)):
        config.engine_settings_of(helper)
    for target in config.targets:
        target.engine_settings()
    return config


def read_values(given: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a config file or preset without validating it, merged over any that it `extends`."""
    return _read(os.fspath(given), Path.cwd(), ())


def _read(name: str, folder: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    path = folder / Path(name).expanduser()
    if not path.is_file():
        if name not in PRESETS:
            raise RgLocalError(f"There is no file {name}. The presets are {', '.join(PRESETS)}.")
        path = PRESETS[name]
    path = path.resolve()
    if path in seen:
        raise RgLocalError(f"{path} extends itself.")
    values = _anchored(read_config(path), path.parent)
    if (base := values.pop("extends", None)) is None:
        return values
    return _read(str(base), path.parent, (*seen, path)) | values


def _anchored(given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make a config's paths absolute, so that it means the same from any directory."""

    def model_folder(name: str) -> str:
        return os.path.normpath(folder / name) if name.startswith(("./", "../")) else name

    return with_paths(given, lambda name: str(folder / Path(name).expanduser()), model_folder)


def with_paths(
    given: Mapping[str, Any], of_file: Callable[[str], str], of_model: Callable[[str], str]
) -> dict[str, Any]:
    """Copy a config, mapping file paths through `of_file` and model names through `of_model`."""

    def file(value: Any) -> Any:
        if not isinstance(value, str | os.PathLike):
            return value
        name = os.fspath(value)
        return name if name in KNOWN or name.startswith(DATASET) else of_file(name)

    def model_folder(value: Any) -> Any:
        return of_model(value) if isinstance(value, str) else value

    def spec(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [spec(item) for item in value]
        if isinstance(value, dict):
            return {k: spec(v) if k == "model" else v for k, v in value.items()}
        return with_model_name(value, of_model) if isinstance(value, str) else value

    values = dict(given)
    for key in values.keys() & {"dataset", "exemplars", "borrowed_traces"}:
        if isinstance(value := values[key], dict):
            values[key] = {k: file(v) if k == "source" else v for k, v in value.items()}
        else:
            values[key] = file(value)
    for key in values.keys() & {"targets", "judge", "grader", "rewriter"}:
        values[key] = spec(values[key])
    if isinstance(analysis := values.get("analysis"), dict):
        readers = {"prompts": file, "encoder": model_folder}
        values["analysis"] = {k: readers[k](v) if k in readers else v for k, v in analysis.items()}
    return values
