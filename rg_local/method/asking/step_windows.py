"""Prompts that together cover every pair of a trace too long to show at once. Pure functions.

The steps are cut into consecutive groups, and each two groups share one prompt. That prompt
shows them in full and all other steps condensed, so that the judge can still tell a direct
dependency from one that passes through the steps between.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from rg_local.engines.prompting.shortening import largest_cap, shorten
from rg_local.method.asking.matrix_grammar import Pairs, all_pairs
from rg_local.method.asking.shown_trace import ShownStep

MOST_STEPS_AT_ONCE = 60
"""A grammar's compile time grows with its pairs. This keeps it far inside the time-out."""

FRAME = len('<step number="100" title="" condensed="yes">\n\n</step>\n')
"""The characters that a prompt adds around each step, not counting its title."""
EXCERPT = 160
"""The characters set aside for the text of each step that a prompt does not ask about."""


@dataclass(frozen=True)
class Window:
    """The steps that one prompt shows, and the pairs that it asks about."""

    steps: list[ShownStep]
    pairs: Pairs


def asked_steps(pairs: Pairs) -> list[int]:
    """List the indexes of the steps that occur in any of the pairs."""
    return sorted({*pairs, *(source for sources in pairs.values() for source in sources)})


def plan_windows(
    texts: Sequence[str], titles: Sequence[str], budget: int, most: int
) -> list[Window]:
    """Cover all pairs with windows of about `budget` characters.

    Each asks about at most `most` steps.
    """
    frames = [FRAME + len(title) for title in titles]
    outline = min(sum(frames) + EXCERPT * len(texts), max(sum(frames), budget // 3))
    # If titles alone would take half of the budget, steps that are not asked about are omitted.
    omit = outline > budget // 2
    sizes = [len(text) + (frames[i] if omit else 0) for i, text in enumerate(texts)]
    groups = _groups(sizes, (budget if omit else budget - outline) // 2, most // 2)

    windows = []
    for pairs in _blocks(groups):
        asked = asked_steps(pairs)
        others = [] if omit else [i for i in range(len(texts)) if i not in asked]
        left = budget - sum(frames[i] for i in asked + others)
        asked_cap = largest_cap([len(texts[i]) for i in asked], left)
        left -= sum(min(len(texts[i]), asked_cap) for i in asked)
        other_cap = largest_cap([len(texts[i]) for i in others], left)
        steps = []
        for i in sorted(asked + others):
            text = shorten(texts[i], asked_cap if i in asked else other_cap)
            steps.append(ShownStep(i + 1, titles[i], text, condensed=text != texts[i]))
        windows.append(Window(steps, pairs))
    return windows


def _groups(sizes: Sequence[int], budget: int, most: int) -> list[range]:
    """Cut the steps into consecutive groups of at most `budget` characters and `most` steps."""
    groups, first = [], 0
    for i in range(1, len(sizes)):
        if sum(sizes[first : i + 1]) > budget or i - first >= most:
            groups.append(range(first, i))
            first = i
    return [*groups, range(first, len(sizes))]


def _blocks(groups: Sequence[range]) -> list[Pairs]:
    """Assign every pair to exactly one prompt.

    Pairs within a group are asked along with the group before it.
    """
    if len(groups) == 1:
        return [all_pairs(groups[0].stop)]
    blocks = []
    for earlier, later in combinations(groups, 2):
        if earlier.stop < later.start:
            blocks.append(dict.fromkeys(later, earlier))
        elif earlier.start == 0:
            blocks.append(all_pairs(later.stop))
        else:
            blocks.append({target: range(earlier.start, target) for target in later})
    return blocks
