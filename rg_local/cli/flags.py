"""The flags that commands share. Those of settings are generated, so the two cannot drift apart."""

import argparse
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rg_local.config.settings import Settings, load_settings
from rg_local.results.run import Run, open_run


def add_run(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that select a run folder, its analysis and its edge thresholds."""
    add = parser.add_argument
    add("folder", metavar="RUN", help="The run folder.")
    add("--analysis", metavar="NAME", help="An analysis's name or id. Default: the latest.")
    add("--tau-pos", type=float, metavar="X", help="Another threshold for support.")
    add("--tau-neg", type=float, metavar="X", help="Another threshold for contradiction.")


def read_run(arguments: argparse.Namespace) -> Run:
    """Open the run that the arguments of `add_run` select."""
    return open_run(
        arguments.folder,
        analysis=arguments.analysis,
        tau_pos=arguments.tau_pos,
        tau_neg=arguments.tau_neg,
    )


def add_shard(parser: argparse.ArgumentParser) -> None:
    """Add --shard I/N, which is parsed into a pair of integers."""
    parser.add_argument(
        "--shard",
        type=_shard,
        metavar="I/N",
        help="Take part I of N, counting from 0. Shards may write to one folder at the same time.",
    )


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise argparse.ArgumentTypeError(f"write I/N, such as 0/4, not {text!r}")
    return int(match[1]), int(match[2])


def add_no_text(parser: argparse.ArgumentParser) -> None:
    """Add --no-text, for outputs that must not reveal questions or reasoning."""
    parser.add_argument(
        "--no-text",
        action="store_true",
        help="Leave out questions, reasoning, answers, titles and metadata, as GPQA's authors ask.",
    )


def add_where(parser: argparse.ArgumentParser) -> None:
    """Add --where, which filters the traces."""
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help='Take only such traces, as in "subject=law" or "repeated_share<0.3". Repeatable.',
    )


def add_counting(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say how statistics count tokens and cut-off traces."""
    parser.add_argument(
        "--tokenizer",
        metavar="MODEL",
        help="Count tokens with this model's tokenizer. Default: a study's, or an estimate.",
    )
    parser.add_argument(
        "--include-truncated", action="store_true", help="Count the graphs of cut-off traces."
    )


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    """Add --config, and a flag for each named setting, with its help text and default."""
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="Settings in YAML or TOML. Flags outrank it."
    )
    for name in names:
        field = Settings.model_fields[name]
        flag, text, default = "--" + name.replace("_", "-"), field.description, field.default
        options: dict[str, Any]
        if isinstance(default, dict):
            flag, text = flag.removesuffix("s"), f"{text} Repeat it for several."
            options = {"action": "append", "type": assignment, "metavar": "NAME=VALUE"}
        elif isinstance(default, bool):
            options = {"action": "store_true"}
        elif isinstance(default, tuple):
            text = f"{text} Default: {','.join(map(str, default))}."
            options = {"type": lambda value: value.split(","), "metavar": "X,Y,Z"}
        else:
            text = text if default is None else f"{text} Default: {default}."
            options = {"metavar": "SPEC" if name == "judge" else "VALUE"}
        parser.add_argument(flag, dest=name, default=argparse.SUPPRESS, help=text, **options)


def assignment(text: str) -> tuple[str, str]:
    """Parse a flag's NAME=VALUE."""
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name, value


def engine_value(text: str) -> object:
    """Parse a value as JSON, or else keep it as text.

    Python's spellings are accepted too, since the string "False" would mean true.
    """
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text


def read_settings(arguments: argparse.Namespace) -> Settings:
    """Build the settings from --config and the flags that were given, which override it."""
    given = {k: value for k, value in vars(arguments).items() if k in Settings.model_fields}
    for name in given.keys() & {"fields", "questions"}:
        given[name] = dict(given[name])
    if "engine_args" in given:
        given["engine_args"] = {
            name.replace("-", "_"): engine_value(value) for name, value in given["engine_args"]
        }
    return load_settings(arguments.config, given)
