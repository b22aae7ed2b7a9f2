from types import SimpleNamespace

import pytest
from outlines_core import Index

from rg_local.answers.grader import VERDICT_GRAMMAR
from rg_local.engines.fast_grammars import Compiler, alphabet_of
from rg_local.method.asking.matrix_grammar import all_pairs, relations_grammar
from rg_local.method.asking.step_grammars import TITLE_GRAMMAR, starts_grammar
from tests.engines.prompting.test_grammars import TOKENS, VOCABULARY


def tokenizer(spell):
    return SimpleNamespace(decode=lambda tokens, **options: spell(TOKENS[tokens[0]].decode()))


@pytest.mark.parametrize("spell", [str, lambda text: text.removeprefix(" ")])
@pytest.mark.parametrize(
    "grammar", [starts_grammar(644, 52), relations_grammar(all_pairs(14)), VERDICT_GRAMMAR]
)
def test_fewer_tokens_give_the_same_automaton(grammar, spell):
    narrowed = Compiler(VOCABULARY, tokenizer(spell)).vocabulary_for(grammar.regex)
    assert len(narrowed) < len(VOCABULARY) - 200
    found, expected = (Index(grammar.regex, one) for one in (narrowed, VOCABULARY))
    assert found.get_transitions() == expected.get_transitions()
    assert found.get_final_states() == expected.get_final_states()


@pytest.mark.parametrize(
    "regex",
    [TITLE_GRAMMAR.regex, "a.", "[^a]", "[a-z]", "[+-9]", r"\d", "(?i)a", "[[:alpha:]]", "é"],
)
def test_a_pattern_that_admits_more_than_it_spells_keeps_every_token(regex):
    assert alphabet_of(regex) is None


def test_a_token_that_cannot_be_spelled_keeps_every_token():
    assert Compiler(VOCABULARY, tokenizer(lambda text: "?")).vocabulary_for("[01]") is VOCABULARY
