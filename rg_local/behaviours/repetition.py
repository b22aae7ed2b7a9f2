"""Measures that need only a trace's words: its length, its hesitations and its repetition."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, filterfalse

from rg_local.behaviours.records import Wording
from rg_local.traces.language import is_english
from rg_local.traces.record import Trace
from rg_local.traces.sentences import split_sentences
from rg_local.traces.typography import Unstyled, unstyled
from rg_local.traces.units import Span

METHOD = 2
"""Raise it when a change of code changes the results."""

# Chinese and Japanese put no spaces between words, so there each character counts.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\S")
_WAIT = {"wait", "hmm", "hmmm", "alternatively", "actually", "however", "maybe", "perhaps"}

MOST_NEW = 0.2
"""A sentence repeats an earlier one if at most this share of its tokens is new."""
NUMBER_WEIGHT = 3
"""A new number counts this many times, since the same calculation on other numbers is new work."""
LONGEST_PIECE = 400
"""Longer sentences are compared in pieces, so that a loop with no full stop is found too."""
_IGNORED = frozenset(".,;:!?*$\\(){}[]\"'#`")


def count_tokens(*texts: str) -> int:
    """Estimate a length in tokens with no tokenizer, by counting words and punctuation marks."""
    return sum(len(_TOKEN.findall(text)) for text in texts)


def wait_rate(text: str) -> float | None:
    """Count words such as "wait" for each thousand tokens, if the text is in English."""
    return _wait_rate(_TOKEN.findall(unstyled(text).lower())) if is_english(text) else None


def _wait_rate(tokens: list[str]) -> float:
    return 1000 * sum(map(_WAIT.__contains__, tokens)) / max(len(tokens), 1)


def measure_wording(trace: Trace) -> Wording:
    """Measure a trace's length, its rate of words such as "wait", and its repetition."""
    text, plain = trace.text, Unstyled(trace.text)
    pieces, english = list(_pieces(plain.text)), is_english(plain.text)
    tokens = [_TOKEN.findall(plain.text[start:end].lower()) for start, end in pieces]
    repeated = list(compress(pieces, _are_repeats(tokens)))
    merged: list[Span] = []
    for start, end in (plain.original_span(*piece) for piece in repeated):
        follows = bool(merged) and not text[merged[-1][1] : start].strip()
        merged.append((merged.pop()[0] if follows else start, end))
    return Wording(
        key=trace.key,
        tokens=sum(map(len, tokens)) + count_tokens(unstyled(trace.answer or "")),
        english=english,
        wait_rate=_wait_rate(list(chain.from_iterable(tokens))) if english else None,
        repeated=merged,
        repeated_share=sum(b - a for a, b in repeated) / sum(b - a for a, b in pieces),
    )


def _pieces(text: str) -> Iterator[Span]:
    for start, end in split_sentences(text):
        while end - start > LONGEST_PIECE:
            space = text.rfind(" ", start + LONGEST_PIECE // 2, start + LONGEST_PIECE)
            cut = space if space > 0 else start + LONGEST_PIECE
            yield start, cut
            start = cut
        yield start, end


def _are_repeats(pieces: list[list[str]]) -> Iterator[bool]:
    """Yield for each piece whether it says again what one earlier piece said."""
    earlier: set[tuple[str, ...]] = set()
    latest_with: dict[tuple[str, str, str], int] = {}
    wordings: list[tuple[str, ...]] = []
    for piece in pieces:
        tokens = tuple(filterfalse(_IGNORED.__contains__, piece))
        triples = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
        is_repeat = tokens in earlier
        sources = (
            [] if is_repeat else [at for at in map(latest_with.get, triples) if at is not None]
        )
        # Where few of its triples were seen, the comparison cannot succeed.
        if sources and 3 * len(sources) >= len(triples):
            likeliest = Counter(sources).most_common(3)
            is_repeat = any(_says_again(tokens, wordings[at]) for at, _ in likeliest)
        yield is_repeat
        earlier.add(tokens)
        latest_with.update(dict.fromkeys(triples, len(wordings)))
        wordings.append(tokens)


def _says_again(tokens: tuple[str, ...], source: tuple[str, ...]) -> bool:
    allowed = MOST_NEW * len(tokens)
    if len(set(tokens).difference(source)) > allowed:
        return False
    new = (Counter(tokens) - Counter(source)).items()
    return sum(n * (NUMBER_WEIGHT if token.isdigit() else 1) for token, n in new) <= allowed
