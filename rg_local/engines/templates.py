"""Corrects what chat templates do unasked: open a thinking block, or show today's date."""

import re
from collections.abc import Mapping
from datetime import date, timedelta

from rg_local.util.errors import RgLocalError

TEMPLATE_DATE = date(2026, 1, 1)
"""Every template is told that this is today, so that a seed gives the same output on any day."""

_NOW = re.compile(r"""strftime_now\(\s*(["'])([^"'\\]*)\1\s*\)""")
_DATE_FORMATS = ("%d %B %Y", "%d %b %Y", "%Y-%m-%d", "%B %d, %Y")

_CLOSINGS = {
    "<think>": "\n</think>\n\n",
    "<thought>": "\n</thought>\n\n",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    # Inkling has to name the kind of its content next, and would choose thinking.
    "<|message_model|>": "<|content_text|>",
}

# gpt-oss has to name a channel next, and Muse a recipient. Only their system prompts differ.
_HEADER_START = "<|start|>assistant"
_HEADER_ENDS = {
    "# Valid channels": "<|channel|>final<|message|>",
    "# Valid recipients": " to=user<|message|>",
}


def closing_of(rendered: str) -> str:
    """The text that ends the thinking which a rendered prompt leaves open, or "" if it does not.

    R1's distills, QwQ and gpt-oss ignore the switch that turns thinking off. Without this, the
    grammar would force a judge's JSON into the place of its thoughts.
    """
    end = rendered.rstrip()
    if end.endswith(_HEADER_START):
        return next((header for sign, header in _HEADER_ENDS.items() if sign in rendered), "")
    return next((closing for opening, closing in _CLOSINGS.items() if end.endswith(opening)), "")


def check_can_think(rendered: str, name: str, template_args: Mapping[str, object]) -> None:
    """Refuse a target's template that was told to think and still turns thinking off.

    Mistral's recent templates ignore the usual switches. A higher effort is not passed to every
    template, because it would change how long gpt-oss and Qwen think.
    """
    if '"reasoning_effort": "none"' in rendered and "reasoning_effort" not in template_args:
        raise RgLocalError(
            f"The chat template of {name} turns thinking off unless it is given an effort. In the "
            "target's config, set `template_args: {reasoning_effort: high}` or `thinking: false`."
        )


def with_fixed_date(template: str) -> str:
    """Replace a Jinja template's calls of `strftime_now` with the fixed date."""
    return _NOW.sub(lambda call: f'"{TEMPLATE_DATE.strftime(call[2])}"', template)


def without_today(rendered: str, own_text: str = "") -> str:
    """Replace today's date in what a server rendered, whose template we cannot edit.

    A date that the user's `own_text` holds stays as it is.
    """
    for days in (-1, 0, 1):  # The server may be in another time zone.
        for form in _DATE_FORMATS:
            today = (date.today() + timedelta(days)).strftime(form)
            if today not in own_text:
                rendered = rendered.replace(today, TEMPLATE_DATE.strftime(form))
    return rendered
