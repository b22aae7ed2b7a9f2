"""The reply form for an adjacency matrix, or for a block of one."""

import re

from rg_local.engines.prompting.grammar import Grammar, integers

Pairs = dict[int, range]
"""The pairs in question: for each later step, the earlier steps that it is compared with."""

Relations = dict[tuple[int, int], int]
"""+1 or -1 for (source, target). The pairs in question that are absent are independent."""


def all_pairs(steps: int) -> Pairs:
    """Pair every step with all the steps before it."""
    return {target: range(target) for target in range(1, steps)}


def relations_grammar(pairs: Pairs) -> Grammar[Relations]:
    """Build the grammar of the JSON string `"2:1;3:;4:-3,1"`, with steps counted from 1.

    Step 2 builds on step 1, step 3 on none, and step 4 contradicts step 3 and builds on step 1.
    Decoding takes most of a graph's time, and an object with a key for each row would spend up to
    twice the tokens on syntax. Support, the commoner relation, has no sign for the same reason.

    Each row is named and each entry names its source, so the judge never has to count its way
    through a run of zeros. The grammar writes every row, with no more entries than it has sources.
    To forbid a repeat in any order would take 2^n states, so a row is read as a set.
    """
    rows, longest = [], len('""')
    for target, sources in pairs.items():
        entry = f"[-]?({integers(sources[0] + 1, sources[-1] + 1)})"
        rows.append(f"{target + 1}:({entry}(,{entry}){{0,{len(sources) - 1}}})?")
        longest += len(f"{target + 1}:") + len(sources) * len(f"-{sources[-1] + 1},")
    # A judge that ends the last row like the others must not be forced to add an entry instead.
    return Grammar(regex=f'"{";".join(rows)};?"', longest=longest, read=_read)


def _read(reply: str) -> Relations:
    relations: Relations = {}
    for target, entries in re.findall(r"([0-9]+):([-0-9,]+)", reply):
        for source in map(int, entries.split(",")):
            pair = abs(source) - 1, int(target) - 1
            # As the prompt says, a step that both uses and overturns another contradicts it.
            relations[pair] = min(relations.get(pair, 1), 1 if source > 0 else -1)
    return relations
