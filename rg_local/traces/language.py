"""Tells whether a trace is in English, which our rules on wording and the behaviour model need.

The question is not which language it is, but whether English words carry its sentences. So this
counts English function words, which works on text that is mostly formulas or code too.
"""

import re

from rg_local.traces.formulas import replace_formulas

_ONLY_ENGLISH = """
the and that it this with if then not but which from there what need should would can you they their
each because since therefore thus now wait how get gives than when does into its these maybe answer
"""
_ENGLISH = frozenset(_ONLY_ENGLISH.split())
_ALSO_ELSEWHERE = frozenset(
    ["of", "to", "is", "for", "be", "are", "we", "by", "has", "let", "or", "at"]
)
"""Dutch, Danish or Polish has these too, so they count only beside one of the others."""

_LATIN_WORD = re.compile(r"(?<![\\\w])[a-z\u00df-\u024f\u1e00-\u1eff]{2,}\b")
# Two Chinese or Japanese characters are about one word. A Greek letter alone is a symbol.
_OTHER_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_a-z\u00aa-\u024f\u1e00-\u2fff]{3,}")
_CODE = re.compile(r"```(?s:.)*?```|`[^`\n]*`")

STRETCH = 60
"""Words in Latin letters are judged so many at a time, since a trace may change its language."""
FEWEST_WORDS = 12
"""A shorter text may lack function words by chance."""
LEAST_FUNCTION_SHARE = 0.05
MOST_FOREIGN_SHARE = 1 / 3


def is_english(text: str) -> bool:
    """Whether at most a third of the words outside formulas and code are of other languages."""
    prose = replace_formulas(_CODE.sub(" ", text), lambda formula: " ").lower()
    latin, foreign = _LATIN_WORD.findall(prose), len(_OTHER_WORD.findall(prose))
    total = len(latin) + foreign
    for start in range(0, len(latin), STRETCH):
        words = latin[start : start + STRETCH]
        # A list of data has no function words either, but it repeats the few words that it has.
        if len(set(words)) >= max(FEWEST_WORDS, len(words) / 3):
            if english := sum(word in _ENGLISH for word in words):
                english += sum(word in _ALSO_ELSEWHERE for word in words)
            foreign += len(words) * (english < LEAST_FUNCTION_SHARE * len(words))
    return foreign <= MOST_FOREIGN_SHARE * total
