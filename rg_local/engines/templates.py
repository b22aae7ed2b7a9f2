"""Corrects what chat templates do unasked: open a thinking block, or show today's date."""

import re
from datetime import date, timedelta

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
    # gpt-oss has to name a channel next, and would choose the one for thinking.
    "<|start|>assistant": "<|channel|>final<|message|>",
}


def closing_of(rendered: str) -> str:
    """The text that ends the thinking which a rendered prompt leaves open, or "" if it does not.

    R1's distills, QwQ and gpt-oss ignore the switch that turns thinking off. Without this, the
    grammar would force a judge's JSON into the place of its thoughts.
    """
    end = rendered.rstrip()
    return next((closing for opening, closing in _CLOSINGS.items() if end.endswith(opening)), "")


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
