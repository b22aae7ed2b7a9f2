"""Random walks through the grammars as outlines compiles them."""

import json
import random
import re
from itertools import combinations, pairwise, permutations, product

import pytest
from outlines_core import Guide, Index, Vocabulary

from rg_local.method.asking.matrix_grammar import all_pairs, relations_grammar
from rg_local.method.asking.step_grammars import TITLE_GRAMMAR, starts_grammar
from rg_local.method.scoring import step_ranges, target_steps

# Every byte, and tokens that span the grammar's parts as a real vocabulary's do.
TOKENS = [bytes([byte]) for byte in range(256)] + [
    text.encode()
    for text in (
        '{"',
        '":"',
        '","',
        ":-",
        ';"',
        ",-",
        '"}',
        "]}",
        ",1",
        " 1",
        "00",
        "é",
        "数",
        "\\n",
    )
]
TOKENS += [str(number).encode() for number in range(10, 1200, 7)]
END = len(TOKENS)
VOCABULARY = Vocabulary(END, {token: [i] for i, token in enumerate(TOKENS)})


def walks(grammar, count):
    """Replies of every length: each walk has its own reluctance to close a list or a string."""
    index, rng = Index(grammar.regex, VOCABULARY), random.Random(0)
    for _ in range(count):
        guide, reply, closing = Guide(index), b"", rng.choice([1e-9, 0.05, 1, 20])
        while (allowed := sorted(guide.get_tokens())) != [END]:
            odds = [closing if set(TOKENS[t]) & set(b'"];') else 1 for t in allowed]
            [token] = rng.choices(allowed, odds)
            guide.advance(token)
            reply += TOKENS[token]
        assert len(reply) <= grammar.longest
        assert re.fullmatch(grammar.regex, reply.decode())
        yield reply.decode()


EDGE_CASES = [1, 2, 3, 9, 10, 11, 99, 100, 101, 644, 999, 1000, 1001, 2500]


@pytest.mark.parametrize("units", [*EDGE_CASES, *random.Random(0).sample(range(4, 1000), 15)])
def test_every_walk_is_a_contiguous_complete_ordered_clustering(units):
    most = 2 * target_steps(units)
    grammar = starts_grammar(units, most)
    for reply in walks(grammar, 40):
        written = json.loads(reply)["starts"]
        starts = grammar.read(reply)
        assert {start + 1 for start in starts} == set(written)
        assert len(starts) <= most
        assert all(a < b for a, b in pairwise(starts))
        steps = step_ranges(starts, units)
        assert all(steps)
        assert [unit for step in steps for unit in step] == list(range(units))


def test_exactly_the_units_that_exist_are_admitted():
    for units in [*range(2, 130), 199, 200, 644, 999, 1000, 1001, 1100]:
        pattern = re.compile(starts_grammar(units, 2).regex)
        admitted = [n for n in range(2 * units + 20) if pattern.fullmatch(f'{{"starts":[1,{n}]}}')]
        assert admitted == list(range(2, units + 1))


def test_every_clustering_up_to_the_bound_can_be_written():
    pattern = re.compile(starts_grammar(11, 8).regex)
    for count in range(11):
        for later in combinations(range(2, 12), count):
            reply = json.dumps({"starts": [1, *later]}, separators=(",", ":"))
            assert bool(pattern.fullmatch(reply)) == (count < 8)


BLOCK = {target: range(8, 13) for target in range(98, 103)}


@pytest.mark.parametrize(
    "pairs", [*map(all_pairs, [2, 3, 9, 10, 11, 12, 21, 30, 31, 45, 60]), BLOCK], ids=len
)
def test_every_walk_is_a_ternary_relation_over_the_pairs_asked(pairs):
    grammar = relations_grammar(pairs)
    for reply in walks(grammar, 25):
        rows = [row.split(":") for row in json.loads(reply).removesuffix(";").split(";")]
        assert [int(name) - 1 for name, _ in rows] == list(pairs)
        relations = grammar.read(reply)
        written = [
            (abs(n) - 1, int(name) - 1, n < 0) for name, row in rows for n in json.loads(f"[{row}]")
        ]
        assert relations.keys() == {(i, j) for i, j, _ in written}
        assert {pair for pair, sign in relations.items() if sign < 0} == {
            (i, j) for i, j, contradicts in written if contradicts
        }
        assert all(source < target and source in pairs[target] for source, target in relations)


def test_every_matrix_can_be_written_and_reads_back():
    grammar = relations_grammar(all_pairs(4))
    pairs = list(combinations(range(4), 2))
    for signs in product((-1, 0, 1), repeat=6):
        matrix = {pair: sign for pair, sign in zip(pairs, signs, strict=True) if sign}
        rows = (
            [str((i + 1) * matrix[i, j]) for i in range(j) if (i, j) in matrix] for j in (1, 2, 3)
        )
        reply = '"2:{};3:{};4:{}"'.format(*map(",".join, rows))
        assert re.fullmatch(grammar.regex, reply)
        assert grammar.read(reply) == matrix


def test_a_row_may_name_a_near_step_before_a_far_one():
    grammar = relations_grammar({11: range(11)})
    for order in permutations(["11", "-2", "1", "10"]):
        reply = json.dumps("12:" + ",".join(order))
        assert re.fullmatch(grammar.regex, reply)
        assert grammar.read(reply) == {(10, 11): 1, (1, 11): -1, (0, 11): 1, (9, 11): 1}
    for wrong in ("12", "0", "-0", "--1", "1,", "1," * 11 + "1"):
        assert not re.fullmatch(grammar.regex, f'"12:{wrong}"')


def test_every_walk_is_a_short_title():
    for reply in walks(TITLE_GRAMMAR, 100):
        assert 1 <= len(json.loads(reply)["title"]) <= 60
