"""The flags that say how to run the model that wrote the traces, for `probe` and `select`."""

import argparse
import re
from typing import Any

from rg_local.cli.flags import assignment, engine_value
from rg_local.config.settings import Settings

_OF_THE_TARGET = {
    "system": "The system prompt that the model saw, if the rows do not have it.",
    "thinking": "Its template's switch, true or false. Default: true if the trace has markers.",
    "think_start": "The marker that opens its thinking, if it is not a known one.",
    "think_end": "The marker that closes its thinking.",
    "revision": "Its hub revision. For a server, a label for the weights that it runs.",
    "served_model": "Which of a server's models is the target, if it has several.",
    "context": "Its context in tokens. Default: a server's own, or as much as the traces need.",
    "in_flight": "How many traces it works on at once, on each server. Default: 64.",
    "concurrency": Settings.model_fields["concurrency"].description,
    "timeout": Settings.model_fields["timeout"].description,
    "retries": Settings.model_fields["retries"].description,
}
_MAPPINGS = {
    "engine_args": Settings.model_fields["engine_args"].description,
    "template_args": "An argument of its chat template, such as reasoning_effort=high.",
}


def add_target_options(parser: argparse.ArgumentParser) -> None:
    """Declare a flag for each key of a target."""
    add = parser.add_argument_group("The target").add_argument
    for name, text in _OF_THE_TARGET.items():
        add(flag_of(name), metavar="VALUE", help=text)
    for name, text in _MAPPINGS.items():
        options: dict[str, Any] = {"action": "append", "type": assignment, "metavar": "NAME=VALUE"}
        add(flag_of(name).removesuffix("s"), dest=name, help=f"{text} Repeatable.", **options)


def read_target_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keys of a target that those flags give."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    values = {name: given[name] for name in given.keys() & _OF_THE_TARGET}
    for name in given.keys() & _MAPPINGS:
        values[name] = {key: engine_value(value) for key, value in given[name]}
    return values


def flag_of(name: str) -> str:
    """The flag that stands for a setting."""
    return "--" + name.replace("_", "-")


def named_target(text: str) -> dict[str, str]:
    """Parse [NAME=]SPEC into the keys of a target."""
    named = re.fullmatch(r"(?!(?:vllm|hf|https?):)(.+?)=((?:vllm|hf|https?):.+)", text)
    return {"name": named[1], "model": named[2]} if named else {"model": text}
