"""What the behaviour model knows of a sentence: its terms, its cues, and what surrounds it."""

import functools
import math
import re
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from rg_local.traces.sentences import sentence_texts, split_sentences
from rg_local.traces.typography import unstyled

Floats = NDArray[np.float64]

_CUES = {
    "checks": "check checking checked verify verifying confirm recheck sure double cross validate "
    "test testing sanity thorough ensure re",
    "agrees": "yes yep yeah correct right confirms confirmed matches match same consistent indeed "
    "solid confident good perfect holds works fits checks definitely satisfies agrees",
    "rejects": "incorrect wrong mistake mistakes error invalid contradiction contradicts false",
    "guesses": "maybe perhaps alternatively another might could possibly possibility suppose try "
    "different",
    "hesitates": "hmm wait okay hold oh ah think see confused confusing messy stuck tricky unsure",
    "announces": "let let's i'll we'll need start step next first goal plan",
    "cites": "problem question says states asking asks given asked options choices user provided",
    "answers": "answer boxed final conclusion option",
    "deduces": "since because means if must would formula definition theorem recall remember "
    "implies which therefore thus hence property",
    "computes": "= plus minus times divided multiply divide subtract add plugging substituting "
    "gives simplifies equals get becomes",
    "repeats": "again still too also earlier before",
    "asks": "?",
}
"""Words that share one weight, so that a word that the labelled traces lack still counts."""

_CUE_OF = {word: place for place, words in enumerate(_CUES.values()) for word in words.split()}
CHECKS, AGREES, ANSWERS = (list(_CUES).index(name) for name in ("checks", "agrees", "answers"))

_TOKEN = re.compile(r"[^\W\d_]+(?:'[a-z]+)?|\d+(?:\.\d+)?|[=?:+*/\u00d7\u2248]")


@dataclass(frozen=True)
class Described:
    """The sentences of one trace, as the model sees each by itself."""

    terms: list[list[str]]
    """Its distinct words, pairs of words and opening words."""
    own: Floats
    """A row of numbers for each sentence."""
    opens_paragraph: NDArray[np.bool_]


def describe(question: str, text: str) -> Described:
    """Find the terms and the numeric features of each sentence that `split_sentences` gives."""
    spans, asked = split_sentences(text), _tokens(unstyled(question))
    asked_words, asked_pairs = set(asked), set(pairwise(asked))
    seen: set[str] = set()
    terms, rows = [], []
    for sentence in sentence_texts(text):
        tokens = _tokens(sentence)
        words = list(map(_generalised, tokens))
        numbers = set(compress(tokens, map("0".__eq__, words)))
        opening = ["^" + " ".join(words[:count]) for count in (1, 2, 3)]
        pairs = map(" ".join, pairwise([*words, "$"]))
        terms.append(list({*words, *pairs, *opening}))
        cues = [0.0] * len(_CUES)
        for word in _CUE_OF.keys() & words:
            cues[_CUE_OF[word]] = 1
        size = len(tokens) or 1
        shares = [
            words.count("0") / size,
            sum(map(asked_words.__contains__, tokens)) / size,
            sum(map(asked_pairs.__contains__, pairwise(tokens))) / size,
        ]
        novelty = [bool(numbers - seen - asked_words), bool((numbers & seen) - asked_words)]
        rows.append([*cues, *shares, *novelty, size <= 4, math.log(min(size, 60)) / 3])
        seen |= numbers
    opens = [text.count("\n", before[1], after[0]) > 1 for before, after in pairwise(spans)]
    return Described(terms, np.array(rows, dtype=float), np.array([True, *opens]))


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


@functools.lru_cache(20_000)
def _generalised(token: str) -> str:
    """Every number becomes 0, and every variable x."""
    is_variable = len(token) == 1 and token.isalpha() and token not in "ai"
    return "0" if token[0].isdigit() else "x" if is_variable else token


def context(described: Described, probabilities: Floats) -> Floats:
    """Describe each sentence by the first pass's verdicts on it and on its neighbours."""
    count, own = len(probabilities), described.own
    place = np.arange(count)
    opener = np.maximum.accumulate(np.where(described.opens_paragraph, place, 0))
    # Fading sums, since "ever before" would be true nearly everywhere in a long trace.
    lately = _fading(own[:, [CHECKS, AGREES, ANSWERS]], 0.85)
    return np.column_stack(
        [
            np.log(probabilities + 0.01) / 2,
            _shifted(probabilities, 1),
            _shifted(probabilities, -1),
            _fading(probabilities, 0.7),
            _fading(probabilities[::-1], 0.7)[::-1],
            probabilities[opener] * ~described.opens_paragraph[:, None],
            2 * lately,
            _shifted(own[:, [CHECKS]], 1),
            described.opens_paragraph,
            np.exp(-place / 4),
            place / count,
        ]
    )


def _shifted(rows: Floats, by: int) -> Floats:
    """Give each row the values of the row `by` places before it, or zeros."""
    padded = np.pad(rows, ((1, 1), (0, 0)))
    return padded[1 - by : len(rows) + 1 - by]


def _fading(rows: Floats, rate: float) -> Floats:
    """Give each row a weighted sum of the rows before it, in which near ones count most."""
    kernel = np.append(0, (1 - rate) * rate ** np.arange(24))
    return np.column_stack([np.convolve(column, kernel)[: len(rows)] for column in rows.T])
