"""Finds where a number or an expression is reached as a result, and not merely written."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from rg_local.answers.extract import last_boxed
from rg_local.answers.normalize import NUMBER, Value, number_of, plain, squeezed, value_of

ENOUGH_EVIDENCE = 2.5
"""What `_evidence` must reach. An intermediate result often equals a small answer by chance."""
NEAR = 4
"""Results within this many sentences belong to one arrival at the answer."""

_NUMBER = re.compile(rf"(?<![\w.^/√]){NUMBER}")
_HEDGE = r"(?:(?:about|approximately|exactly|just|indeed|still|also|only|then|simply|again|an?) )*"
_LEADS_TO = re.compile(
    r"(?:[=≈:→]|\b(?:is|are|be|was|were|equals?|gives?(?: us| me)?|gets?|got|yields?|makes?|made"
    r"|becomes?|leaves?|leaving|totals?|totaling|ha(?:s|ve|d)|needs?"
    r"|(?:comes?|equal|up|s|very close) to|total of|result(?:s|ing) in|left with|giving|making"
    r"|\w+(?:ifies|duces) to|so|thus|therefore|hence|\w+'s))[ ,]*" + _HEDGE + r"\Z",
    re.I,
)
_CONCLUDES = re.compile(r"\W*(?:so|thus|therefore|hence|finally|that means|in total)\b", re.I)
_OPERATES = re.compile(
    r"\w|\.\d|[\^!(√π]| \(\w\w?\W{1,2}[-+\w]"
    r"|\)? ?(?:[-+*/^=<>\u00f7]|(?:plus|minus|times|divided|multiplied|mod|x)\b)"
)
_SUPPOSES = re.compile(
    r"\b(?:if|whether|suppose|assum\w+|say|try|possible|example|unless|let \w|not|\w+n't)\b"
    r"[^,;:]*\Z",
    re.I,
)
_NAMES_ANSWER = re.compile(
    r"\banswer\b(?: to [^,.=]{0,30}?)?[ *]*(?::|=|is|(?:would|should|must|will|might|could|to) "
    rf"(?:\w+ )?be|(?:still|remains)(?: is)?)[ :*]*(?:(?:likely|probably) )?{_HEDGE}",
    re.I,
)
_TURNS_TO_CHECKING = re.compile(
    r"answer|double-check|check|verify|make sure|straightforward|that seems|is that|confirm"
    r"|mistake|that's it|recap|wait",
    re.I,
)
_CALCULATES = re.compile(
    r"\d ?[-+*/] ?\$?\d[^=]*=|\d (?:plus|minus|times|(?:divided|multiplied) by) \$?\d"
)
_SOLVES = re.compile(r"\b([A-Za-z]\w?) ?= ?(-?\d+)\W*\Z")
_QUOTES_OPTION = re.compile(r"(?:\b[A-J][:)]|(?i:option|choice) [A-J] is) \Z")
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELLING = {str(number): word for number, word in enumerate(_SPELLED.split())}
_ASKED_SUM = re.compile(r"(?i:find|compute|what is) (?:the value of )?(\w(?:\^?\w)?(?: ?\+ ?\w+)+)")
_WORD = re.compile(r"[a-z]{3,}")
_EMPTY_WORDS = """the and for that this with what how many much find does did will are was were has
have had her his she they their from all its number value answer your please step reason put final
within boxed can would where which such there each after therefore thus hence"""
_EMPTY = frozenset(_EMPTY_WORDS.split())


class ResultFinder:
    """Searches the sentences of one trace."""

    def __init__(self, question: str, sentences: Sequence[str]) -> None:
        self._sentences = sentences
        question = plain(question[-3000:])
        self._given = {number_of(found) for found in _NUMBER.findall(question)}
        parts = re.split(r"(?<=[.?]) ", question)
        asking = [p for p in parts if re.search(r"\?|(?i:find|compute|calculate|determine)", p)]
        self._asked_words = _stems((asking or parts)[-1])
        # As in "find m + n", after which any "m + n = 17" is a candidate.
        asked = _ASKED_SUM.findall(question)
        self._asked_sum = asked and re.compile(
            r"(?<![\w+*-])" + " ?".join(map(re.escape, asked[-1].replace(" ", "")))
            + r" ?(?:=|is|would be) ?"
        )  # fmt: skip

    def stated(self, kind: str) -> Iterator[tuple[int, Value]]:
        """Yield each sentence that boxes a value of this kind, or calls it the answer."""
        for place, sentence in enumerate(self._sentences):
            if "boxed" in sentence:
                found = value_of(last_boxed(sentence))
            elif "nswer" in sentence or (self._asked_sum and "+" in sentence):
                found = self._named(plain(sentence), kind)
            else:
                continue
            if found and (found.kind == kind or (kind, found.kind) == ("expression", "number")):
                yield place, found

    def _named(self, text: str, kind: str) -> Value | None:
        cue = (self._asked_sum and self._asked_sum.search(text)) or _NAMES_ANSWER.search(text)
        if not cue or _SUPPOSES.search(text, 0, cue.start()):
            return None
        clause = re.split(r"[,;] (?=[a-z]{2})|\?| (?:but|because|which|since)\b", text[cue.end() :])
        # In "the answer is 5 + 11 = 16", the value comes last.
        last = re.split(r"= ?", clause[0])[-1].strip()
        if kind == "expression":
            return None if _WORD.search(last) else value_of(last)
        number = _NUMBER.match(last)
        if not number or _OPERATES.match(last, number.end()):
            return None
        # Where m + n is asked for, "the answer is 25/8" is not one yet.
        return None if self._asked_sum and "/" in number[0] else value_of(number[0])

    def first_reached(self, value: Value, stated_at: int | None, strict: bool) -> int | None:
        """The first sentence that has the value as its result, given the first that states it."""
        places = list(self._with_result(value, stated_at))
        places += [] if stated_at is None else [stated_at]
        needed = ENOUGH_EVIDENCE + strict
        for index, place in enumerate(places):
            # If the final answer is never stated, the last result that equals it must be it.
            is_last = place == places[-1] and (stated_at is not None or not strict)
            if is_last or self._evidence(value, place, places[index + 1 : index + 2]) >= needed:
                return self._earliest_of_same(places[: index + 1])
        return None

    def _earliest_of_same(self, places: Sequence[int]) -> int:
        """Go back from the last place, to the calculation that it sums up or says again."""
        first = places[-1]
        same, equations = [self._gist(first)], _SOLVES.findall(self._sentences[first])
        for place in reversed(places[:-1]):
            gist, own = self._gist(place), _SOLVES.findall(self._sentences[place])
            solves_same = own and own == equations
            if first - place <= NEAR or solves_same or any(_alike(gist, other) for other in same):
                first, same = place, [*same[-NEAR:], gist]
        return first

    def _gist(self, place: int) -> tuple[set[str], set[str]]:
        sentence = self._sentences[place]
        return set(re.findall(r"\d+(?:\.\d+)?", sentence)), _stems(sentence)

    def _with_result(self, value: Value, before: int | None) -> Iterator[int]:
        is_whole = value.kind == "number" and "/" not in value.canonical
        # Most sentences can be passed over without rewriting their notation.
        digits = re.findall(r"\d+", value.canonical) if is_whole or value.kind != "number" else []
        hint = digits[-1][-3:] if digits else ""
        word = _SPELLING.get(value.canonical)
        for place, written in enumerate(self._sentences[:before]):
            sentence = written.replace(f" {word} ", f" {value.canonical} ") if word else written
            is_closing = place == len(self._sentences) - 1
            if hint in sentence and _has_result(plain(sentence), value, is_closing):
                yield place

    def _evidence(self, value: Value, place: int, following: Sequence[int]) -> float:
        """Weigh the signs that a result is the answer to the question, and no step towards it.

        `following` holds the next sentence that has this result, if there is one.
        """
        sentence = self._sentences[place]
        is_given = value.kind == "number" and Fraction(value.canonical) in self._given
        size = len(value.canonical.rstrip("0")) + value.canonical.endswith("0") / 2
        rarity = 0 if is_given else {1: 0, 1.5: 0.75, 2: 1.25, 2.5: 1.75}.get(size, 2.5)
        on_topic = len(self._asked_words & _stems(sentence)) / max(len(self._asked_words), 1)
        after = " ".join(self._sentences[place + 1 : place + 4])
        concludes = bool(_CONCLUDES.match(sentence))
        calculates = bool(_CALCULATES.search(sentence))
        # As in "So she can miss 4 classes", which has the question's words and no other number.
        sums_up = concludes and on_topic > 0 and len(_NUMBER.findall(sentence)) == 1
        return (
            rarity
            + min(3 * on_topic, 1.5)
            + 0.5 * concludes
            + 0.75 * (sums_up and not is_given)
            # A number of the question is more often restated than found.
            + is_given * (0.5 if calculates else 0 if concludes or "=" in sentence else -1)
            + 1.0 * bool(_TURNS_TO_CHECKING.search(after) or not after)
            + 0.5 * any(other - place <= NEAR for other in following)
        )


def _alike(one: tuple[set[str], set[str]], other: tuple[set[str], set[str]]) -> bool:
    """Whether two sentences have the same operands, or mostly the same words."""
    has_same_words = len(one[1] & other[1]) > 0.6 * len(one[1] | other[1])
    return (len(one[0]) > 2 and one[0] == other[0]) or has_same_words


def _stems(text: str) -> set[str]:
    words = (word for word in _WORD.findall(text.lower()) if word not in _EMPTY)
    return {re.sub(r"(?<=...)(?:ings?|ed|es|e|s)\Z", "", word)[:5] for word in words}


def _has_result(text: str, value: Value, is_closing: bool) -> bool:
    """Whether the sentence arrives at the value, and does not suppose it or calculate on."""
    if value.kind == "number":
        wanted = Fraction(value.canonical)
        found = [m for m in _NUMBER.finditer(text) if number_of(m[0]) == wanted]
    else:
        loose = r"[ *()]*".join(map(re.escape, re.sub(r"[()]", "", value.canonical)))
        found = list(re.finditer(rf"(?<![\w/^√])\(?{loose}\)?", text, re.I))
        found = [m for m in found if squeezed(m[0]).strip("()") == value.canonical.strip("()")]
    for match in found:
        before, after = text[max(match.start() - 200, 0) : match.start()], text[match.end() :]
        # A sentence that goes on to another equation has that one's result.
        is_operand = _OPERATES.match(after) or re.search(r"[\w)] ?[-+*] \Z", before)
        if is_operand or "=" in after or _SUPPOSES.search(before):
            continue
        concludes = _CONCLUDES.match(text) and not _NUMBER.search(after)
        if not _QUOTES_OPTION.search(before) and (
            is_closing or concludes or _LEADS_TO.search(before[-60:])
        ):
            return True
    return False
