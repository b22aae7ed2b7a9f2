"""The reply forms for a clustering and for a step's title."""

import json

from rg_local.engines.prompting.grammar import Grammar, integers

TITLE_CHARACTERS = 60
# What JSON would have to escape, and what stands for half of a character.
_NOT_IN_TITLE = r'"\\\x00-\x1f\x7f' + "\N{REPLACEMENT CHARACTER}"


def starts_grammar(units: int, max_steps: int) -> Grammar[list[int]]:
    """Build the grammar of `{"starts":[1,6,13]}`: the units, counted from 1, that begin a step.

    Any such set that holds unit 1 is a contiguous, complete and ordered clustering. The grammar
    does not force the set to be written in ascending order: doing that and bounding its size takes
    units * max_steps states, which is minutes of compiling for one long trace.
    """
    further = min(max_steps, units) - 1
    rest = f"(,({integers(2, units)})){{0,{further}}}" if further else ""
    return Grammar(
        regex=rf'\{{"starts":\[1{rest}\]\}}',
        longest=len('{"starts":[1]}') + further * len(f",{units}"),
        read=lambda reply: sorted({start - 1 for start in json.loads(reply)["starts"]}),
    )


# Bounded text is slow to compile, so there is one request a title and all share this grammar.
TITLE_GRAMMAR: Grammar[str] = Grammar(
    regex=(
        rf'\{{"title":"[^ {_NOT_IN_TITLE}]'
        rf'[^{_NOT_IN_TITLE}]{{0,{TITLE_CHARACTERS - 1}}}"\}}'
    ),
    longest=len('{"title":""}') + 4 * TITLE_CHARACTERS,
    read=lambda reply: str(json.loads(reply)["title"]).strip(),
)
